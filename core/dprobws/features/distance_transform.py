"""The exact Euclidean distance transform, in less time and memory than SciPy's takes for volumes.

References
----------
Felzenszwalb and Huttenlocher, "Distance Transforms of Sampled Functions" (2012).
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dprobws.features.filters import CHUNK, STAGE
from dprobws.features.ranges import Mask
from dprobws.runtime.kernels import kernel
from dprobws.runtime.threads import run_ranges


def squared_distances(mask: Mask, spacing: Sequence[float]) -> NDArray[np.float64]:
    """The square of each pixel's distance from `mask`; infinite if that is empty."""
    squares = np.full(mask.shape, np.inf)
    squares[mask] = 0
    for axis, (length, distance) in enumerate(zip(mask.shape, spacing, strict=True)):
        lines = squares.reshape(math.prod(mask.shape[:axis]), length, -1)
        transform = partial(_transform_lines, lines, float(distance) ** 2)
        run_ranges(transform, mask.size // length, max(1, CHUNK // length), STAGE)
    return squares


@kernel
def _transform_lines(squares: NDArray[np.float64], weight: float, start: int, stop: int) -> None:
    """Along the middle axis, set entry ``i`` to the least ``squares[j] + weight * (i - j) ** 2``.

    That is the lower envelope of one parabola for each ``j``. The range counts the lines.
    """
    _, length, width = squares.shape
    centres, heights, begins = np.empty(length), np.empty(length), np.empty(length)
    for line in range(start, stop):
        outer, inner, count = line // width, line % width, 0
        for j in range(length):
            height, begin = squares[outer, j, inner], -np.inf
            if height == np.inf:
                continue
            while count:
                apart = j - centres[count - 1]
                begin = j - apart / 2 + (height - heights[count - 1]) / (2 * weight * apart)
                if begin > begins[count - 1]:
                    break
                count -= 1
            centres[count], heights[count], begins[count] = j, height, begin
            count += 1
        lowest = 0
        for i in range(length if count else 0):
            while lowest + 1 < count and begins[lowest + 1] < i:
                lowest += 1
            squares[outer, i, inner] = heights[lowest] + weight * (i - centres[lowest]) ** 2
