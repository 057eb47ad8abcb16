"""A kernel that traces a mask's smoothed outline. Unlike scikit-image's, it releases the GIL."""

import numpy as np
from numpy.typing import NDArray

from dprobws.features.ranges import Mask
from dprobws.runtime.kernels import kernel, subkernel

Points = NDArray[np.float64]

_REACH = 4
_GAUSSIAN = np.exp(-0.5 * np.arange(-_REACH, _REACH + 1) ** 2)
_GAUSSIAN /= _GAUSSIAN.sum()


@kernel
def smooth_outline(mask: Mask) -> Points:
    """The longest closed line on which the mask, blurred by one pixel, is a half.

    It has a row and a column for each pair of pixels that it passes between, as in marching
    squares. It is empty if the blur leaves nothing.
    """
    height, width = mask.shape[0] + 2, mask.shape[1] + 2  # The border stays below a half.
    across, values = np.zeros((height, width)), np.zeros((height, width))
    for row in range(1, height - 1):
        for column in range(width):
            for at in range(max(column - _REACH, 1), min(column + _REACH + 1, width - 1)):
                across[row, column] += _GAUSSIAN[at - column + _REACH] * mask[row - 1, at - 1]
    for row in range(height):
        for at in range(max(row - _REACH, 0), min(row + _REACH + 1, height)):
            for column in range(width):
                values[row, column] += _GAUSSIAN[at - row + _REACH] * across[at, column]

    is_seen = np.zeros((height, width), np.bool_)
    longest, start = 0, (0, 0)
    for row in range(1, height - 1):
        for column in range(1, width - 1):
            if values[row, column - 1] <= 0.5 < values[row, column] and not is_seen[row, column]:
                length = _trace(values, row, column, is_seen, np.empty((0, 2)))
                if length > longest:
                    longest, start = length, (row, column)
    points = np.empty((longest, 2))
    if longest:
        _trace(values, start[0], start[1], is_seen, points)
    return points


@subkernel
def _trace(values: Points, row: int, column: int, is_seen: Mask, points: Points) -> int:
    """Go round from the left side of a pixel, fill `points` unless it is empty, and count them.

    The pixel is always inside, and its neighbour at ``(down, right)`` outside. `is_seen` marks
    the pixels whose left side has been passed.
    """
    start, down, right, count = (row, column), 0, -1, 0
    while count == 0 or (row, column) != start or right != -1:
        is_seen[row, column] |= right == -1
        if len(points):
            inside, outside = values[row, column], values[row + down, column + right]
            share = (inside - 0.5) / (inside - outside)
            points[count, 0], points[count, 1] = row - 1 + share * down, column - 1 + share * right
        count += 1
        ahead_down, ahead_right = -right, down
        if values[row + ahead_down, column + ahead_right] <= 0.5:
            down, right = ahead_down, ahead_right
        elif values[row + ahead_down + down, column + ahead_right + right] > 0.5:
            row, column = row + ahead_down + down, column + ahead_right + right
            down, right = -ahead_down, -ahead_right
        else:
            row, column = row + ahead_down, column + ahead_right
    return count
