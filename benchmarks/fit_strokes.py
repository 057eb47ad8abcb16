"""Fit the constants of the stroke model, in `dprobws/costs/strokes/constants.py`.

    python -m benchmarks.fit_strokes DATA [--only posterior corrections pixels] [--half 0]

Each group is fitted by least squares on the probabilities: the Brier score, which rewards accuracy
and calibration together. Fitting starts from the present values, and is drawn gently toward them.
With `--half`, every other image is held out, and both halves' IoU is printed.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.image_sets import Case, read_cases
from benchmarks.peers import Array
from benchmarks.scores import deepest_error, with_dot
from dprobws import Picture, solve
from dprobws.blocks import repeat_blocks
from dprobws.costs.model import Seeding
from dprobws.costs.strokes.constants import Constants
from dprobws.costs.strokes.corrections import corrected
from dprobws.costs.strokes.pixels import pixel_terms
from dprobws.costs.strokes.posterior import SeedCues, posterior
from dprobws.costs.strokes.region_graph import RegionGraph
from dprobws.costs.strokes.sorted_seeds import SortedSeeds
from dprobws.features.pyramid import Features

SET_WEIGHTS = {"photos, sparse": 1.0, "photos, dense": 2.0, "outdoors": 1.5, "scenes": 0.6}
# Each image is also fitted with half of its strokes, and with none on the background.
FEWER_STROKES_WEIGHT = 0.15
CORRECTIONS_PER_IMAGE = 6
PULL, DIFFERENCE_STEP = 0.01, 0.05

Residuals = Callable[[Any], Array]


class Example:
    """One image with one set of seeds."""

    def __init__(self, case: Case, weight: float, background: int | None = None) -> None:
        self.case, self.features = case, Features(Picture(case.image))
        self.graph = RegionGraph(self.features)
        self.seeds = self.sort(Seeding(case.seeds, background))
        self.cues = SeedCues.of(self.graph, self.seeds)
        steps = self.features.coarse_steps(self.features.full)
        self.index = repeat_blocks(self.graph.regions.index, steps, case.truth.shape)
        size = len(self.graph.regions)
        areas = np.stack(
            [np.bincount(self.index[case.truth == id], None, size) for id in self.seeds.ids]
        )
        self.areas, self.shares = areas.sum(0), areas / np.maximum(areas.sum(0), 1)
        # Errors count against the objects' area, as they do in IoU.
        objects = np.sum(~np.isin(case.truth, (0, case.background)))
        self.weight = weight / (objects**0.8 * case.truth.size**0.2)

    def sort(self, seeding: Seeding) -> SortedSeeds:
        coarse = seeding.on_coarse_grid(self.features)
        return SortedSeeds.of(self.graph, self.features.coarse, coarse)

    def errors(self, probabilities: Array) -> Array:
        return ((probabilities - self.shares) * np.sqrt(self.weight * self.areas)).ravel()

    def labels(self, probabilities: Array) -> Array:
        return self.seeds.ids[probabilities.argmax(0)][self.index]


def with_fewer_strokes(case: Case, weight: float, rng: np.random.Generator) -> Iterator[Example]:
    seeds, is_background = case.seeds, case.seeds == case.background
    along = np.tensordot(rng.normal(size=2), np.indices(seeds.shape), 1)
    halved = np.where(is_background & (along > np.median(along[is_background])), 0, seeds)
    yield Example(case._replace(seeds=halved), weight)
    yield Example(case._replace(seeds=seeds * ~is_background), weight, case.background)


def posterior_residuals(example: Example, _constants: Constants) -> Residuals:
    return lambda c: example.errors(posterior(example.graph, example.seeds, example.cues, c)[0])


def correction_residuals(example: Example, constants: Constants) -> Residuals:
    graph, (_, seeds, truth, _) = example.graph, example.case
    prior, _ = posterior(graph, example.seeds, example.cues, constants.posterior)
    rounds, latest = [], prior
    for _ in range(CORRECTIONS_PER_IMAGE):
        if point := deepest_error(np.where(seeds, seeds, example.labels(latest)), truth):
            seeds = with_dot(seeds, truth, point)
            sorted_seeds = example.sort(Seeding(seeds))
            if not np.array_equal(np.sort(sorted_seeds.ids), np.sort(example.seeds.ids)):
                break
            ranks = [example.seeds.ids.tolist().index(id) for id in sorted_seeds.ids]
            small = [mark._replace(label=ranks[mark.label]) for mark in sorted_seeds.small]
            rounds.append(example.seeds._replace(small=small))
            latest = corrected(graph, rounds[-1], prior, constants.corrections)
    return lambda c: np.ravel([example.errors(corrected(graph, each, prior, c)) for each in rounds])


def solved(example: Example, learnt: Any, c: Any) -> Any:
    """Unrounded, so that the probabilities vary smoothly with the constants."""
    features, seeds = example.features, example.case.seeds
    terms = pixel_terms(features, example.graph, features.full, example.seeds.ids, learnt, c)
    return solve(replace(terms, quantum=0).graph(features.full, seeds, 1.0, None), seeds)


def pixel_residuals(example: Example, constants: Constants) -> Residuals:
    learnt = posterior(example.graph, example.seeds, example.cues, constants.posterior)
    truth = example.case.truth[::2, ::2]

    def residuals(c: Any) -> Array:
        result = solved(example, learnt, c)
        errors = result.probabilities[:, ::2, ::2] - (truth == result.label_ids[:, None, None])
        return 2 * np.sqrt(example.weight) * errors[:, truth != 0].ravel()

    return residuals


GROUPS = {
    "posterior": posterior_residuals,
    "corrections": correction_residuals,
    "pixels": pixel_residuals,
}


def gauss_newton(parts: list[Residuals], start: NamedTuple, rounds: int) -> Any:
    """The normal equations are summed image by image, since the Jacobian is too large."""
    first = values = np.array(start)

    def named(values: Array) -> Any:
        return start._make(values.tolist())

    def loss(values: Array) -> float:
        errors = sum(np.square(part(named(values))).sum() for part in parts)
        return errors + PULL * np.square(values - first).sum()

    for _ in range(rounds):
        hessian, gradient = PULL * np.eye(len(values)), PULL * (values - first)
        for part in parts:
            errors = part(named(values))
            moves = DIFFERENCE_STEP * np.eye(len(values))
            jacobian = (
                np.stack([part(named(values + move)) - errors for move in moves]) / DIFFERENCE_STEP
            )
            hessian += jacobian @ jacobian.T
            gradient += jacobian @ errors
        step = np.linalg.solve(hessian, gradient)
        tried = [(loss(values - length * step), length) for length in (0, 0.5, 1.5)]
        values = values - min(tried)[1] * step
        print(f"{tried[0][0]:.3f} -> {min(tried)[0]:.3f}", named(values.round(2)), flush=True)
    return named(values.round(2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with photos/, outdoors/ and scenes/")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--half", type=int, choices=(0, 1))
    arguments, constants, rng = parser.parse_args(), Constants(), np.random.default_rng(0)
    sets = {
        name: [Example(case, weight) for case in read_cases(arguments.data, name)]
        for name, weight in SET_WEIGHTS.items()
    }
    part = slice(None) if arguments.half is None else slice(arguments.half, None, 2)
    for group in arguments.only:
        examples = [example for each in sets.values() for example in each[part]]
        if group == "posterior":
            cases = (e.case for name in sets if "dense" not in name for e in sets[name][part])
            for case in cases:
                examples += with_fewer_strokes(case, FEWER_STROKES_WEIGHT, rng)
        parts = [GROUPS[group](example, constants) for example in examples]
        fitted = gauss_newton(parts, getattr(constants, group), arguments.rounds)
        constants = constants._replace(**{group: fitted})
    for name, examples in sets.items() if arguments.half is not None else ():
        ious = [
            e.case.score(
                solved(
                    e, posterior(e.graph, e.seeds, e.cues, constants.posterior), constants.pixels
                ).labels
            )
            for e in examples
        ]
        print(
            f"{name}: IoU {np.mean(ious[::2]):.3f} on half 0, {np.mean(ious[1::2]):.3f} on half 1"
        )


if __name__ == "__main__":
    main()
