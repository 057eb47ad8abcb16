import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

import dprobws
from dprobws.errors import Cancelled
from dprobws.runtime.progress import watching
from dprobws.runtime.threads import thread_count
from dprobws.teaching.recipe import Recipe
from dprobws.tiling import schedulers
from dprobws.tiling.run import TileOptions, solved
from dprobws.tiling.schedulers import on_threads
from dprobws.tiling.solving import TileSolver
from tests.teaching.scenes import marked, nuclei
from tests.tiling.outputs import assert_same_objects, labels_in, rows_in

PATIENCE = 120  # Seconds, after which something counts as hung.
LINE = "segment slide.tif --like taught.dprobws -o out.ome.zarr --tile 110"

# Ends as a kill does, without any tidying, as it starts on the third tile.
KILLED = """
import os, sys
from dprobws.tiling.solving import TileSolver
from dprobws_app.cli.main import main

def solve(self, tile, *arguments, original=TileSolver.solve, started=[]):
    started.append(tile)
    return os._exit(9) if len(started) == 3 else original(self, tile, *arguments)

TileSolver.solve = solve
main(sys.argv[1:])
"""


def test_a_killed_run_leaves_no_output_and_resumes(slide, run):
    killed = subprocess.run([sys.executable, "-c", KILLED, *LINE.split(), "-j", "1"], check=False)
    assert killed.returncode == 9 and not Path("out.ome.zarr").exists()
    assert run(LINE).out == "36 objects in 4 tile(s) (2 from an earlier run)\n"
    assert_same_objects(labels_in("out.ome.zarr"), slide[1] - 1, 0.6)
    assert not list(Path().glob(".out*"))


def test_only_tiles_of_the_same_pixels_and_recipe_are_resumed(slide, taught):
    def stop_before_writing(stage, fraction):
        if stage == "Writing the table":
            raise Cancelled

    def resumed(image, recipe, method="dprobws"):
        """Finish every tile but leave no output. Gives how many were there already."""
        before = {path: path.stat().st_ino for path in Path().rglob("*.npz")}
        options = TileOptions(method, tile=110)
        with pytest.raises(Cancelled), watching(stop_before_writing):
            solved(dprobws.Picture(image), recipe, [Path("out.csv")], options).__enter__()
        assert not Path("out.csv").exists()
        return sum(path.stat().st_ino == inode for path, inode in before.items())

    image, recipe = slide[0][:100].copy(), Recipe.of([taught.snapshot()])
    resumed(image, recipe)
    assert resumed(image, recipe) == 2
    damaged = next(Path().rglob("0.npz"))
    damaged.write_bytes(damaged.read_bytes()[:-40])
    assert resumed(image, recipe) == 1
    image[0, -1] += 1
    assert resumed(image, recipe) <= 1
    assert resumed(image, recipe, "forest") == 0
    other, _, centres = nuclei(5)
    assert resumed(image, Recipe.of([marked(other, centres).snapshot()]), "forest") == 0


def test_tiles_start_in_reading_order():
    started = []
    with on_threads(1) as schedule:
        schedule("Test", (partial(started.append, tile) for tile in range(120)), 120)
    assert started == list(range(120))


def test_each_worker_keeps_to_one_thread(monkeypatch):
    monkeypatch.setenv("DPROBWS_THREADS", "4")
    together = threading.Barrier(2, timeout=PATIENCE)

    def task():
        together.wait()
        return thread_count()

    with schedulers.on_threads(2) as schedule:
        assert schedule("Counting", [task, task], 2) == [1, 1]
    assert thread_count() == 4


def test_a_lost_worker_costs_only_time(slide, run, monkeypatch):
    from distributed import LocalCluster, get_worker

    solve, lost, finished = TileSolver._solve_and_save, [], threading.Event()

    def lose_the_first_worker(self, *arguments):
        if not lost or lost[0] is get_worker():
            lost.append(worker := get_worker())
            worker.loop.add_callback(worker.close, executor_wait=False)
            finished.wait(PATIENCE)
            raise InterruptedError
        return solve(self, *arguments)

    monkeypatch.setattr(TileSolver, "_solve_and_save", lose_the_first_worker)
    private = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    private["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    private["worker_dashboard_address"] = "127.0.0.1:0"
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **private) as cluster:
        sockets = psutil.Process().net_connections()
        assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
        try:
            run(f"{LINE} --scheduler {cluster.scheduler_address}")
            run(f"{LINE.replace('ome.zarr', 'csv')} --scheduler {cluster.scheduler_address}")
            assert len(cluster.scheduler.workers) == 1
        finally:
            finished.set()
    ids = labels_in("out.ome.zarr")
    assert_same_objects(ids, slide[1] - 1, 0.6)
    areas = [int(row["area_px"]) for row in rows_in("out.csv")]
    assert areas == np.bincount(ids.ravel())[2:].tolist()
