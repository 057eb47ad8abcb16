"""Compile the kernels of the usual jobs into the disk cache. `run.py` calls this after installing.

python -m dprobws_app.warm_up           compile
python -m dprobws_app.warm_up --list    rewrite the list of the kernels of a first result
"""

import json
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import dprobws
from dprobws.result import METHODS
from dprobws.runtime import signatures
from dprobws.runtime.compiling import FIRST_KERNELS
from dprobws.runtime.kernels import KERNELS
from dprobws.runtime.threads import thread_count
from dprobws.solvers.warm_up import warm_up
from dprobws_app.bundled import SAMPLE_IMAGES


def _sample(name: str) -> dprobws.Session:
    picture = dprobws.read_image(SAMPLE_IMAGES / f"{name}.png")
    return dprobws.Session(picture, dprobws.read_labels(SAMPLE_IMAGES / f"{name}-seeds.png"))


def _solve_and_edit(session: dprobws.Session, *formats: str) -> None:
    shape = session.picture.spatial_shape
    for method in METHODS:
        session.preview(method)
        session.preview(method, region=tuple(slice(side // 4, side // 2) for side in shape))
        session.result(method)
    result = session.result()
    result.probability(2)
    with TemporaryDirectory() as folder:
        for format in "probabilities.tif", "measurements.csv", *formats:
            path = Path(folder, format)
            dprobws.export(path, result, session.picture, format=path.stem)
    session.accept(2)
    session.result()
    session.split(2, np.argwhere(result.labels == 2)[[0, -1]])


def _photograph() -> None:
    _solve_and_edit(_sample("coffee"))
    warm_up()


def _volume() -> None:
    """One that is eliminated, and one that is large enough for the iterative solver."""
    for side in 16, 40:
        noise = np.random.default_rng(0).normal(0, 0.1, (side,) * 3)
        distances = np.linalg.norm(np.indices(noise.shape) - side / 2, axis=0)
        seeds = np.select([distances > 0.7 * side, distances < 2], [1, 2])
        session = dprobws.Session(noise + (distances < side / 4), seeds)
        session.preview(plane=dprobws.Plane(0, side // 2))
        _solve_and_edit(session)


def _micrograph() -> None:
    session = _sample("coins")
    dprobws.propose_seeds(session.picture, like=[session])
    _solve_and_edit(session, "cutout.png")


JOBS: tuple[Callable[[], None], ...] = (_photograph, _volume, _micrograph)


def compiled() -> dict[str, int]:
    """Each kernel and signature that this process has used, as JSON, with the size of its code."""
    return {
        json.dumps([signatures.name_of(kernel.py_func), signatures.encode(signature)]): len(
            result.library._get_module_for_linking().as_bitcode()
        )
        for kernel in KERNELS
        for signature, result in kernel.overloads.items()
    }


def first_kernels() -> dict[str, list[Any]]:
    """What each method adds on a photograph, largest first. Call it in a new process."""
    session, groups = _sample("coffee"), {}
    for method in METHODS:
        before = compiled()
        session.result(method)
        sizes = compiled()
        added = sorted(sizes.keys() - before.keys(), key=lambda entry: (-sizes[entry], entry))
        groups[method] = [json.loads(entry) for entry in added]
    return groups


def _write_list() -> None:
    groups = (
        f'"{method}": [\n' + ",\n".join(map(json.dumps, entries)) + "\n]"
        for method, entries in first_kernels().items()
    )
    FIRST_KERNELS.write_text("{" + ",\n".join(groups) + "}\n", newline="\n")


def _run_jobs() -> None:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(thread_count(), len(JOBS)), context) as pool:
        for future in [pool.submit(job) for job in JOBS]:
            future.result()


if __name__ == "__main__":
    if "--list" in sys.argv:
        _write_list()
    else:
        _run_jobs()
