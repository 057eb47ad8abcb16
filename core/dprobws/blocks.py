"""Label maps: on a grid of blocks, at the border, and in connected pieces."""

import math
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray


def block_counts(shape: Sequence[int], steps: Sequence[int]) -> tuple[int, ...]:
    return tuple(-(-size // step) for size, step in zip(shape, steps, strict=True))


def least_step(shape: Sequence[int], most_blocks: float) -> int:
    """The side of the smallest square blocks of which `shape` has at most `most_blocks`."""
    return next(
        step
        for step in count(1)
        if math.prod(block_counts(shape, [step] * len(shape))) <= most_blocks
    )


def block_centres(values: NDArray[Any], step: int | Sequence[int]) -> NDArray[Any]:
    """The value in the middle of each block. Unlike `shrink_seeds`, this keeps an object's size."""
    middles = (
        np.minimum(np.arange(0, size, side) + side // 2, size - 1)
        for size, side in zip(values.shape, np.broadcast_to(step, values.ndim), strict=True)
    )
    return values[np.ix_(*middles)]


def shrink_seeds(seeds: NDArray[Any], step: int | Sequence[int]) -> NDArray[Any]:
    """Seeds on the grid of ``ceil(shape / step)`` blocks. A block with any seed is a seed.

    Where labels share a block the one with the fewest pixels takes it, so that a thin stroke
    survives beside a thick one. Position settles ties, so the labels' numbers do not matter.
    """
    steps = np.broadcast_to(step, seeds.ndim).tolist()
    if max(steps) == 1:
        return seeds.copy()
    small = np.zeros(block_counts(seeds.shape, steps), seeds.dtype)
    # Only where a run of one label enters a block, which spares most of a wide stroke.
    entering = np.ones(seeds.shape, bool)
    entering[..., 1:] = seeds[..., 1:] != seeds[..., :-1]
    entering[..., :: steps[-1]] = True
    starts = np.flatnonzero(entering)
    seeded = np.flatnonzero(seeds.take(starts))
    lengths, starts = np.diff(starts, append=seeds.size)[seeded], starts[seeded]
    labels, places = seeds.take(starts), np.unravel_index(starts, seeds.shape)
    blocks = np.ravel_multi_index([p // s for p, s in zip(places, steps, strict=True)], small.shape)
    flat = small.ravel()
    flat[blocks] = labels

    shared = np.zeros(small.size, bool)
    shared[blocks[flat[blocks] != labels]] = True
    if shared.any():
        labels, lengths, blocks = (part[shared[blocks]] for part in (labels, lengths, blocks))
        ids, positions = np.unique(labels, return_inverse=True)
        pairs = blocks * len(ids) + positions
        _, firsts, which = np.unique(pairs, return_index=True, return_inverse=True)
        rarest_first = firsts[np.lexsort((firsts, np.bincount(which, lengths)))]
        winners = rarest_first[np.unique(blocks[rarest_first], return_index=True)[1]]
        flat[blocks[winners]] = labels[winners]
    return small


def repeat_blocks(small: NDArray[Any], steps: Sequence[int], shape: Sequence[int]) -> NDArray[Any]:
    """Give every pixel of `shape` the value of its block."""
    for axis, (step, size) in enumerate(zip(steps, shape, strict=True)):
        if step > 1:
            small = small.take(np.arange(size) // step, axis)
    return small


def border_mask(shape: Sequence[int]) -> NDArray[np.bool_]:
    """The outermost pixels. An axis of one or two pixels has no border, unless all are so."""
    border = np.ones(shape, bool)
    if max(shape) > 2:
        border[tuple(slice(1, -1) if size > 2 else slice(None) for size in shape)] = False
    return border


def connected_pieces(mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Number the connected parts of `mask` from 1. Diagonal neighbours are connected."""
    from scipy import ndimage  # Slow to import.

    pieces: NDArray[np.int32] = ndimage.label(mask, np.ones((3,) * mask.ndim))[0]
    return pieces
