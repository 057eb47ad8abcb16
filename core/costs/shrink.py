"""Label maps on a grid of blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def block_counts(shape: Sequence[int], steps: Sequence[int]) -> tuple[int, ...]:
    return tuple(-(-size // step) for size, step in zip(shape, steps, strict=True))


def shrink_seeds(seeds: NDArray[Any], step: int | Sequence[int]) -> NDArray[Any]:
    """Seeds on the grid of ``ceil(shape / step)`` blocks. A block with any seed is a seed.

    Where labels share a block the one with the fewest pixels takes it, so that a thin stroke
    survives beside a thick one. Position settles ties, so the labels' numbers do not matter.
    """
    steps = np.broadcast_to(step, seeds.ndim).tolist()
    if max(steps) == 1:
        return seeds.copy()
    small = np.zeros(block_counts(seeds.shape, steps), seeds.dtype)
    seeded = seeds != 0
    labels = seeds[seeded]
    places = np.unravel_index(np.flatnonzero(seeded), seeds.shape)
    blocks = np.ravel_multi_index([p // s for p, s in zip(places, steps, strict=True)], small.shape)
    flat = small.ravel()
    flat[blocks] = labels

    shared = np.zeros(small.size, bool)
    shared[blocks[flat[blocks] != labels]] = True
    if shared.any():
        labels, blocks = labels[shared[blocks]], blocks[shared[blocks]]
        ids, positions = np.unique(labels, return_inverse=True)
        pairs = blocks * len(ids) + positions
        _, firsts, counts = np.unique(pairs, return_index=True, return_counts=True)
        rarest_first = firsts[np.lexsort((firsts, counts))]
        winners = rarest_first[np.unique(blocks[rarest_first], return_index=True)[1]]
        flat[blocks[winners]] = labels[winners]
    return small


def repeat_blocks(small: NDArray[Any], steps: Sequence[int], shape: Sequence[int]) -> NDArray[Any]:
    """Give every pixel of `shape` the value of its block."""
    for axis, (step, size) in enumerate(zip(steps, shape, strict=True)):
        if step > 1:
            small = small.take(np.arange(size) // step, axis)
    return small
