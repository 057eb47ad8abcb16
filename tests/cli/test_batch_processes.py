"""Workers, clusters, signals and redirected output."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

import dprobws
from dprobws.session.loading import InputFiles, Overrides
from dprobws_app.cli.batching import executors, memory
from dprobws_app.cli.batching.job import ImageJob

PATIENCE = 60  # Seconds, after which a process counts as hung.
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


class Fatal:
    """Ends the worker that receives it, as running out of memory would."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_worker_that_dies_fails_only_its_own_job(disc, tmp_path):
    files = InputFiles(tmp_path / "image.png", tmp_path / "absent.png")
    sound = ImageJob("sound", files, Overrides(), ("forest",), ())
    jobs = [replace(sound, name="fatal", only=Fatal()), sound]
    errors = {job.name: outcome.error for job, outcome in executors.run_locally(jobs, 2)}
    assert "died" in errors["fatal"] and "absent.png" in errors["sound"]


def test_a_worker_ends_when_its_pool_terminates_it():
    """From Python 3.12 on, a broken pool blocks `submit` until its other workers have ended."""
    with executors._process_pool(1) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        worker.terminate()
        with pytest.raises(BrokenExecutor):
            pool.submit(time.sleep, PATIENCE).result()


@pytest.mark.parametrize(("platform", "count"), [("win32", 61), ("linux", 128)])
def test_the_number_of_workers_suits_the_system(monkeypatch, platform, count):
    monkeypatch.setenv("DPROBWS_THREADS", "128")
    monkeypatch.setattr(sys, "platform", platform)
    assert executors.process_count(None, 500) == executors.process_count(128, 500) == count


@pytest.mark.parametrize(("free_gib", "count"), [(1, 1), (5, 1), (9, 2), (30, 4)])
def test_by_default_only_as_many_workers_start_as_fit(tmp_path, monkeypatch, free_gib, count):
    """A job of 12 megapixels takes nearly 4 GiB."""
    Image.new("1", (4000, 3000)).save(tmp_path / "a.png")
    job = ImageJob("a", InputFiles(tmp_path / "a.png"), Overrides(), ("forest",), ())
    monkeypatch.setenv("DPROBWS_THREADS", "4")
    monkeypatch.setattr(memory, "BYTES_PER_PIXEL", {2: 330})
    free = psutil.virtual_memory()._replace(available=free_gib * 2**30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: free)
    pools = []
    monkeypatch.setattr(executors, "run_job", lambda job: None)
    monkeypatch.setattr(
        executors, "_process_pool", lambda n: pools.append(n) or ThreadPoolExecutor(1)
    )
    jobs = [replace(job, name=str(number)) for number in range(6)]
    assert len(list(executors.run_locally(jobs, None))) == 6
    assert pools == ([count] if count > 1 else [])


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    private = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    private["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **private) as cluster:
        sockets = psutil.Process().net_connections()
        assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
        yield cluster


def test_a_dask_cluster_runs_the_same_jobs(folders, run, cluster):
    run(f"batch images seeds -o out --scheduler {cluster.scheduler_address}")
    assert cluster.workers[0].state.executed_count == 2
    for name, labels in folders.items():
        np.testing.assert_array_equal(dprobws.read_labels(f"out/{name}.png"), labels)


def test_a_cancelled_task_fails_only_its_image(folders, run, summary, cluster, monkeypatch):
    from distributed import get_worker

    from dprobws_app.cli.batching import job

    load, finished, scheduler = job.load_snapshot, threading.Event(), cluster.scheduler

    def cancel_the_first(files, overrides):
        if files.source.name == "a.png":
            key = get_worker().get_current_task()
            (client,) = scheduler.tasks[key].who_wants
            scheduler.loop.add_callback(
                scheduler.stimulus_cancel, [key], client.client_key, True, "test", "cancelled"
            )
            finished.wait(PATIENCE)
            raise InterruptedError
        return load(files, overrides)

    monkeypatch.setattr(job, "load_snapshot", cancel_the_first)
    try:
        run(f"batch images seeds -o out --scheduler {cluster.scheduler_address}", 1)
    finally:
        finished.set()
    rows = summary()
    assert "cancelled" in rows["a.png"]["error"] and rows["é.TIF"]["status"] == "done"


def test_redirected_output_survives_a_legacy_encoding(folders, summary):
    Path("images/é.TIF").unlink()
    for folder in "images", "seeds":
        shutil.move(f"{folder}/a.png", f"{folder}/cell_10μm.png")
    ended = subprocess.run(
        [sys.executable, "-m", "dprobws", "batch", "images", "seeds", "-o", "out_μ"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert rb"cell_10\u03bcm.png" in ended.stdout
    assert summary("out_μ")["cell_10μm.png"]["status"] == "done"


# A batch whose jobs never end, and, like compiled kernels, never let a signal handler run.
STUCK = """
import os, signal, sys, threading
from dprobws_app.cli.batching import job
from dprobws_app.cli.main import main

def never_load(*_):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    os.write(1, b"working\\n")
    threading.Event().wait()

job.load_snapshot = never_load
if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.exit(main())
"""


@contextmanager
def stuck_batch(jobs):
    """Gives the process once its jobs have begun, and then checks that no child outlives it."""
    Path("stuck.py").write_text(STUCK)
    command = [sys.executable, "stuck.py", "batch", "images", "seeds", "-o", "out", f"-j{jobs}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, start_new_session=True, **pipes) as process:

        def kill():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

        watchdog = threading.Timer(PATIENCE, kill)
        watchdog.start()
        try:
            assert [process.stdout.readline() for _ in range(jobs)] == ["working\n"] * jobs
            yield process
            process.stdout.read()  # It ends when the last child has exited.
            assert watchdog.is_alive()
        finally:
            watchdog.cancel()
            kill()


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_one_interruption_stops_the_workers(folders, number):
    with stuck_batch(2) as process:
        os.killpg(process.pid, number)
        assert process.wait() == 130
        assert process.stderr.read() == "dprobws: interrupted\n"


@posix_only
def test_ctrl_c_is_answered_during_a_kernel_and_a_second_one_quits(folders):
    with stuck_batch(1) as process:
        process.send_signal(signal.SIGINT)
        assert process.stderr.readline() == "dprobws: interrupted\n"
        process.send_signal(signal.SIGINT)
        # On a busy machine the first signal can precede the wait, and the second then meets a
        # process that is already exiting. A shell reports that as 130 too.
        assert process.wait() in (130, -signal.SIGINT)


@posix_only
def test_workers_end_with_a_killed_parent(folders):
    with stuck_batch(2) as process:
        children = process.children()
        process.kill()
    assert len(children) >= 2
