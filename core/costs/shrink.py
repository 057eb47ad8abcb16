"""Smaller copies of seeds, on a grid of blocks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def shrink_seeds(seeds: NDArray[Any], step: int) -> NDArray[Any]:
    """Seeds on the grid of ``ceil(shape / step)`` blocks. A block with any seed is a seed."""
    small = np.zeros([-(-size // step) for size in seeds.shape], seeds.dtype)
    where = np.nonzero(seeds)
    small[tuple(axis // step for axis in where)] = seeds[where]
    return small
