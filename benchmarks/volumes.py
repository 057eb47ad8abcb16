"""`segment` on volumes: error, accuracy and time beside scikit-image's walker, and peak memory.

python -m benchmarks.volumes DATA [--side 128] [--large-side 256]

The headline figures alone, in about two minutes. `cg_j` takes most of the time, and five times as
long with a label per nucleus:

python -m benchmarks.volumes DATA --only time memory --labellings one
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage
from skimage.segmentation import random_walker

from benchmarks.harness import in_new_process, peak_gib, seconds
from dprobws import Problem, image_graph, segment
from dprobws.metrics import label_ious
from dprobws.solvers.iterative import solve_iteratively

MU = 1.0
TOLERANCE = 1e-3
LABELLINGS = {"one": "nuclei as one label", "each": "a label per nucleus"}


def scene(
    data: Path, side: int | None, labelling: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The stack, seeds and truth, stretched to `side`. The background is label 1.

    Seeds come from the truth: a dot on one slice of each nucleus, and two background lines on each
    of three slices.
    """
    image, nuclei = (
        tifffile.imread(data / "volumes" / f"plantseg_nuclei{ending}.tif").squeeze()
        for ending in ("", "_labels")
    )
    if side:
        zoom = side / np.array(image.shape)
        image, nuclei = ndimage.zoom(image, zoom, order=1), ndimage.zoom(nuclei, zoom, order=0)
    truth = np.searchsorted(np.unique(nuclei), nuclei).astype(np.uint8) + 1
    seeds, length = np.zeros_like(truth), len(truth)
    for z in length // 4, length // 2, 3 * length // 4:
        seeds[z, length // 3] = seeds[z, :, 2 * length // 3] = 1
    seeds[ndimage.binary_dilation(truth > 1)] = 0
    for label, box in enumerate(ndimage.find_objects(truth)[1:], start=2):
        depth = ndimage.distance_transform_edt(np.pad(truth[box] == label, 1))[1:-1, 1:-1, 1:-1]
        z, y, x = np.unravel_index(depth.argmax(), depth.shape)
        dot = z, slice(max(y - 1, 0), y + 2), slice(max(x - 1, 0), x + 2)
        seeds[box][dot][depth[dot] > 0] = label
    if labelling == "one":
        return image, seeds.clip(0, 2), truth.clip(0, 2)
    return image, seeds, truth


def peer(image: np.ndarray, seeds: np.ndarray, beta: float = 130) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return random_walker(image / image.max(), seeds, beta=beta, mode="cg_j")


def print_errors(data: Path, labellings: list[str]) -> None:
    print("\n| 32³ | mu × | Largest error against elimination |\n|---|---|---|")
    for labelling in labellings:
        image, seeds, _ = scene(data, 32, labelling)
        problem = Problem(image_graph(image, seeds), seeds)
        for factor in 0.1, 1, 4:
            mu, count = MU * factor, len(problem.label_ids)
            exact = problem.solve(mu=mu).probabilities.reshape(count, -1)
            found = solve_iteratively(
                problem.graph, problem.node_labels, count, mu, True, TOLERANCE
            ).table
            print(f"| {LABELLINGS[labelling]} | {factor} | {np.abs(found - exact).max():.1e} |")


def print_accuracy(data: Path, labellings: list[str]) -> None:
    print("\n| Mean IoU | segment | cg_j | cg_j, beta 3000 |\n|---|---|---|---|")
    for labelling in labellings:
        image, seeds, truth = scene(data, None, labelling)
        answers = segment(image, seeds).labels, peer(image, seeds), peer(image, seeds, 3000)
        means = [np.mean([*label_ious(labels, truth).values()][1:]) for labels in answers]
        print(f"| {LABELLINGS[labelling]} |", " | ".join(f"{mean:.3f}" for mean in means), "|")


def print_times(data: Path, labellings: list[str], side: int) -> None:
    print(f"\n| {side}³ | segment, s | cg_j, s | Ratio |\n|---|---|---|---|")
    for labelling in labellings:
        image, seeds, _ = scene(data, side, labelling)
        segment(image, seeds)  # Loads the kernels.
        ours = seconds(partial(segment, image, seeds), 3)
        theirs = seconds(partial(peer, image, seeds), 1)
        print(f"| {LABELLINGS[labelling]} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} |")


def time_and_peak(data: Path, side: int, labelling: str) -> tuple[float, float]:
    image, seeds, _ = scene(data, side, labelling)
    return seconds(partial(segment, image, seeds), 1), peak_gib()


def print_memory(data: Path, labellings: list[str], side: int) -> None:
    print(f"\n| {side}³ | segment, s | Peak of the process, GiB |\n|---|---|---|")
    for labelling in labellings:
        taken, peak = in_new_process(time_and_peak, data, side, labelling)
        print(f"| {LABELLINGS[labelling]} | {taken:.0f} | {peak:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds volumes/")
    parser.add_argument("--side", type=int, default=128, help="for the race")
    parser.add_argument("--large-side", type=int, default=256, help="for peak memory")
    parts = "error", "accuracy", "time", "memory"
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--labellings", nargs="+", choices=LABELLINGS, default=[*LABELLINGS])
    arguments = parser.parse_args()
    if "error" in arguments.only:
        print_errors(arguments.data, arguments.labellings)
    if "accuracy" in arguments.only:
        print_accuracy(arguments.data, arguments.labellings)
    if "time" in arguments.only:
        print_times(arguments.data, arguments.labellings, arguments.side)
    if "memory" in arguments.only:
        print_memory(arguments.data, arguments.labellings, arguments.large_side)


if __name__ == "__main__":
    main()
