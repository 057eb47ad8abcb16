"""Fit the constants of the costs for objects on a background, or for cells between walls.

    python -m benchmarks.fit_instances DATA {objects,cells} [--evaluations 120] [--step 0.25]

A trust-region search starts from the present constants, and prints those that it ends on. It raises
the mean IoU while the probabilities stay honest. The scores on `plates` only validate.
"""

import argparse
import dataclasses
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage, optimize

from dprobws import Picture, solve
from dprobws.costs import cell_costs, object_costs
from dprobws.costs.model import Seeding
from dprobws.costs.seed_colours import SeedColours
from dprobws.features.level import Level
from dprobws.features.pyramid import Features
from dprobws.metrics import label_ious

BACKGROUND = 1
# Larger micrographs of nuclei are cropped, to keep the search short.
SIDE = 360
HONEST_RATIO = (0.7, 1.3)
MOST_SURE = 0.12
# The price of moving a constant by a factor of e, so that one that hardly matters stays put.
RESTRAINT = 5e-4


class Case(NamedTuple):
    level: Level
    seeding: Seeding
    heights: np.ndarray
    truth: np.ndarray


def read_cases(folder: Path, background: int | None, careless: bool = False) -> Iterator[Case]:
    """A careless user's dots are off centre, and miss a third of the objects on a background."""
    rng = np.random.default_rng(0)
    for path in sorted((folder / "images").iterdir())[:: 3 if careless else 1]:
        image, seeds, truth = (
            np.array(Image.open(folder / part / path.name)) for part in ("images", "seeds", "truth")
        )
        level = Features(Picture(image)).full
        if careless:
            seeds, truth = careless_seeds(seeds, truth, background, rng)
        colours = SeedColours.of(level, seeds)
        heights = level.features[0]
        if background:
            heights = colours.on_background(colours.rank(background))[0].heights(level)
            box = busiest_box(seeds > background)
            level = Level(level.features[:, *box].copy(), level.spacing, level.neighbours)
            seeds, truth, heights = seeds[box].copy(), truth[box], heights[box]
            truth = np.where(np.isin(truth, np.append(seeds, background)), truth, 0)
        yield Case(level, Seeding(seeds, background), heights, truth)


def busiest_box(marked: np.ndarray) -> tuple[slice, ...]:
    density = ndimage.uniform_filter(marked.astype(float), SIDE, mode="constant")
    centre = np.unravel_index(density.argmax(), marked.shape)
    corner = np.minimum(np.subtract(centre, SIDE // 2), np.subtract(marked.shape, SIDE)).clip(0)
    return tuple(slice(start, start + SIDE) for start in corner)


def careless_seeds(
    seeds: np.ndarray, truth: np.ndarray, background: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    seeds, truth = np.where(seeds == background, seeds, 0), truth.copy()
    for label, box in enumerate(ndimage.find_objects(truth), start=1):
        if box is None or label == background:
            continue
        region = truth[box] == label
        if background and rng.random() < 1 / 3:
            truth[box][region] = background
            continue
        depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
        centre = rng.choice(np.argwhere(depth >= 0.5 * depth.max()))
        offsets = np.abs(np.indices(region.shape) - centre[:, None, None]).max(0)
        seeds[box][region & (offsets <= 1)] = label
    return seeds, truth


def scores(
    cases: list[Case], terms: Callable[..., Any], constants: Any, method: str = "dprobws"
) -> np.ndarray:
    """The mean IoU, expected over real error, and the share of wrong pixels above 0.99."""
    ious, expected, wrong = [], 0.0, []
    for level, seeding, heights, truth in cases:
        graph = terms(level, seeding, heights, constants).graph(level, seeding.seeds, 1.0, None)
        result, scored = solve(graph, seeding.seeds, method), truth != 0
        by_label = label_ious(result.labels, truth, scored)
        ious.append(np.mean([iou for at, iou in by_label.items() if at != seeding.background]))
        expected += np.sum(1 - result.confidence[scored])
        wrong.append(result.confidence[scored & (result.labels != truth)])
    confidences = np.concatenate(wrong)
    return np.array([np.mean(ious), expected / len(confidences), np.mean(confidences > 0.99)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with nuclei/, plates/ and membranes/")
    parser.add_argument("model", choices=["objects", "cells"])
    parser.add_argument("--evaluations", type=int, default=120)
    parser.add_argument("--step", type=float, default=0.25, help="the first step, as a logarithm")
    options = parser.parse_args()
    best: Any
    terms: Callable[..., Any]
    if options.model == "objects":
        best, terms = object_costs.FITTED, object_costs.object_terms
        folder, background = options.data / "nuclei", BACKGROUND
    else:
        best, terms = cell_costs.FITTED, cell_costs.cell_terms
        folder, background = options.data / "membranes", None
    careful, careless = (list(read_cases(folder, background, way)) for way in (False, True))

    def merit(constants: Any) -> tuple[float, np.ndarray]:
        iou, ratio, sure = scores(careful, terms, constants)
        careless_iou = scores(careless, terms, constants)[0]
        forest_iou = scores(careful[1::4], terms, constants, "forest")[0]
        dishonesty = abs(math.log(ratio / np.clip(ratio, *HONEST_RATIO))) + max(sure - MOST_SURE, 0)
        worth = iou + 0.3 * careless_iou + 0.2 * forest_iou - 0.1 * dishonesty**2
        return worth, np.array([iou, ratio, sure, careless_iou, forest_iou])

    start = dataclasses.asdict(best)

    def scaled(steps: np.ndarray) -> Any:
        values = np.array([*start.values()]) * np.exp(steps)
        return type(best)(*(float(f"{value:.3g}") for value in values))

    def loss(steps: np.ndarray) -> float:
        return RESTRAINT * steps @ steps - merit(scaled(steps))[0]

    np.set_printoptions(suppress=True, precision=4)
    print("IoU, expected over real error, wrong and sure, careless IoU, forest IoU")
    print(merit(best)[1], flush=True)
    limits = {"maxfev": options.evaluations, "initial_tr_radius": options.step}
    best = scaled(optimize.minimize(loss, np.zeros(len(start)), method="COBYQA", options=limits).x)
    print(merit(best)[1])
    print(best)
    for plate in sorted((options.data / "plates").iterdir()) if background else []:
        print(plate.name, scores(list(read_cases(plate, background)), terms, best).round(3))


if __name__ == "__main__":
    main()
