"""`solve` beside other walkers, sparse solvers and watersheds, and in its slow corners.

python -m benchmarks.solvers DATA [--sides 512 1024] [--photos 5] [--no-walker] [--no-corners]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage import color, filters
from skimage.segmentation import watershed

from benchmarks import pardiso
from benchmarks.harness import exact_walker, photo_scenes, seconds
from dprobws import CostSettings, Graph, image_graph, solve
from dprobws.result import METHODS
from dprobws.solvers.warm_up import warm_up

MU = 1.0


def time_methods(graph: Graph, seeds: np.ndarray, mu: float = MU) -> list[float]:
    return [seconds(partial(solve, graph, seeds, method, mu)) for method in METHODS]


def time_pardiso(graph: Graph, seeds: np.ndarray) -> tuple[float, float]:
    """Its time, without building the matrix, and the largest difference from our probabilities."""
    work = partial(pardiso.solve_system, *pardiso.linear_system(graph, seeds, MU))
    ours = solve(graph, seeds, mu=MU).probabilities[:-1, seeds == 0]
    difference = np.abs(work().T - ours).max()  # This also warms it up.
    return seconds(work, 1), difference


def time_watersheds(image: np.ndarray, seeds: np.ndarray) -> dict[str, float]:
    gradient = filters.sobel(color.rgb2gray(image))
    return {
        "scikit-image `watershed`": seconds(partial(watershed, gradient, seeds)),
        # It overwrites its markers, so each call gets a copy.
        "OpenCV `watershed`": seconds(lambda: cv2.watershed(image, seeds.astype(np.int32))),
    }


def beside_peers(data: Path, side: int, count: int, with_walker: bool) -> None:
    times, differences = defaultdict(list), []
    for image, seeds in photo_scenes(data, (side, side), count):
        graph, exact = image_graph(image, seeds), {}
        ours = time_methods(graph, seeds)
        floods = time_watersheds(image, seeds)
        if with_walker:
            exact["scikit-image `random_walker`"] = seconds(partial(exact_walker, image, seeds), 1)
        if pardiso.IS_INSTALLED:
            exact["PARDISO"], difference = time_pardiso(graph, seeds)
            differences.append(difference)
        for method, own in zip(METHODS, ours, strict=True):
            for peer, time in (exact if method == "dprobws" else floods).items():
                times[method, peer].append((own, time))
    for (method, peer), pairs in times.items():
        own, other = np.transpose(pairs)
        ratios = other / own
        print(
            f"| {side}² | {method} | {peer} | {1e3 * np.median(own):.0f} "
            f"| {1e3 * np.median(other):.0f} "
            f"| {np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f}) |"
        )
    if differences:
        print(f"At {side}², probabilities differ from PARDISO's by at most {max(differences):.1e}")


def corners(data: Path) -> Iterator[tuple[str, Graph, np.ndarray, float]]:
    rng = np.random.default_rng(0)
    image, seeds = next(photo_scenes(data, (512, 512), 1))
    usual = image_graph(image, seeds)
    for factor in 1, 10, 1000:
        yield f"mu × {factor}", usual, seeds, MU * factor
    yield "8 neighbours", image_graph(image, seeds, CostSettings(neighbours=8)), seeds, MU
    yield "8 cost levels", image_graph(image, seeds, CostSettings(levels=8)), seeds, MU
    dots = np.zeros_like(seeds)
    dots.flat[rng.choice(seeds.size, 100, replace=False)] = np.arange(1, 101)
    crowded = solve(usual, seeds, mu=MU).labels * (rng.random(seeds.shape) < 0.95)
    scenes = {
        "100 labels": (image, dots),
        "95% seeded": (image, crowded),
        "flat image": (np.zeros(seeds.shape), seeds),
        "noise": (rng.random(seeds.shape), seeds),
        "16 × 16,384": next(photo_scenes(data, (16, 16_384), 1)),
    }
    for name, scene in scenes.items():
        yield name, image_graph(*scene), scene[1], MU


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds photos/")
    parser.add_argument("--photos", type=int, default=5)
    parser.add_argument("--sides", type=int, nargs="*", default=[512, 1024], help="image sizes")
    parser.add_argument("--no-walker", action="store_true", help="skip the slowest peer")
    parser.add_argument("--no-corners", action="store_true", help="skip the slow corners")
    arguments = parser.parse_args()
    warm_up()
    if not pardiso.IS_INSTALLED:
        print("PARDISO is left out: pypardiso is not installed.")
    print("| Size | Method | Peer | Ours, ms | Peer, ms | Speed ratio: median (range) |")
    for side in arguments.sides:
        beside_peers(arguments.data, side, arguments.photos, not arguments.no_walker)
    if arguments.no_corners:
        return
    print(f"\n| 262,144 pixels, ms | {' | '.join(METHODS)} |")
    for name, *problem in corners(arguments.data):
        print(f"| {name} | {' | '.join(f'{1e3 * time:.0f}' for time in time_methods(*problem))} |")


if __name__ == "__main__":
    main()
