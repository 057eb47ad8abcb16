"""Finding the sides of a working region that its open objects reach."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from dprobws.blocks import block_centres, repeat_blocks, shrink_seeds
from dprobws.features.pyramid import Features
from dprobws.pipeline.solution import Inputs, Solution

# A block is like an object if it is within this many standard deviations of its mean colour.
_ALIKE = 2.0
# An object has no outline if at least this share of the blocks around it are like it.
_OPEN_OUTLINE = 0.6


def reached_sides(
    solution: Solution, inputs: Inputs, features: Features
) -> dict[tuple[int, int], list[int]]:
    """The open objects on each side that has any, by its axis and its end, 0 or -1."""
    labels = solution.result.labels
    open_ids = [id for id in inputs.seeds.ids() if id != inputs.background]
    on_edge = {id for ids in _ids_by_side(labels, open_ids).values() for id in ids}
    maps = list(_seeded_parts(solution, inputs, on_edge))
    if (inputs.background or 0) not in inputs.seeds:
        maps += _continuations(solution, inputs, features, open_ids)
    sides: dict[tuple[int, int], list[int]] = defaultdict(list)
    for each in maps:
        for side, ids in _ids_by_side(each, open_ids).items():
            sides[side] += ids
    return {side: ids for side, ids in sides.items() if ids}


def _ids_by_side(labels: NDArray[Any], among: list[int]) -> dict[tuple[int, int], list[int]]:
    sides = ((axis, end) for axis in range(labels.ndim) for end in (0, -1))
    return {
        (axis, end): np.intersect1d(labels.take(end, axis), among).tolist() for axis, end in sides
    }


def _seeded_parts(solution: Solution, inputs: Inputs, ids: set[int]) -> Iterator[NDArray[Any]]:
    """For each label, a map of its parts that hold a seed. Others must not grow the region."""
    if not ids:
        return
    seeds = inputs.seeds.read()
    for id in ids:
        own = solution.result.labels == id
        seeded = shrink_seeds((seeds == id).view(np.uint8), solution.step) != 0
        yield ndimage.binary_propagation(seeded, mask=own) * id


def _continuations(
    solution: Solution, inputs: Inputs, features: Features, open_ids: list[int]
) -> Iterator[NDArray[Any]]:
    """For each object that ends without an outline, a coarse map of where its colour goes on.

    Without seeds of its own, the background starts from the region's edge. So an object
    that is larger than the region stops short of that edge, and has to be recognised by its colour.
    """
    colours, step = features.coarse.features, features.coarse_step
    labels, shape = solution.result.labels, features.full.shape
    if solution.step != step:
        labels = block_centres(repeat_blocks(labels, [solution.step] * len(shape), shape), step)
    seeds = shrink_seeds(inputs.seeds.read(), step)
    is_free = (labels == inputs.background) & (seeds == 0)
    for id in open_ids:
        own = (labels == id) | (seeds == id)
        if not own.any():
            continue
        around = ndimage.binary_dilation(own, iterations=2) & is_free
        mean, spread = colours[:, own].mean(1), colours[:, own].var(1).sum()
        distances = np.square(np.moveaxis(colours, 0, -1) - mean).sum(-1)
        alike = is_free & (distances <= _ALIKE**2 * spread + 1e-6)
        if around.any() and alike[around].mean() >= _OPEN_OUTLINE:
            yield ndimage.binary_propagation(own, mask=alike) * id
