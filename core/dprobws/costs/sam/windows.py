"""Where to take a closer look: the window around a small object that is encoded again."""

import math

import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import Box, box_key, box_size
from dprobws.costs.sam.prompts import corners_of

FEWEST_CELLS = 12
"""An object that spans fewer cells of the whole picture's mask is too small to be seen there."""
# In pixels. A mask then has a cell for each pixel, so a smaller window would show nothing new.
_LEAST_SIDE = 256
# Around the object, as a share of its longer side: the network needs to see its surroundings.
_MARGIN = 0.1
_MOST_STRETCH = 2
# A window must be smaller than this share of the picture to be worth an encoding.
_MOST_AREA = 0.5
# Each window takes an encoding. A picture gets one more per megapixel, up to the limit.
_FEWEST_WINDOWS = 2
_MOST_WINDOWS = 8
# Windows come in few sizes and places, so that a small edit or a neighbour finds the same one.
_SIZES_PER_DOUBLING = 3
_PLACES_PER_SIDE = 8


def choose_windows(boxes: dict[int, NDArray[np.float64]], shape: tuple[int, ...]) -> dict[int, Box]:
    """A window for each label that gets one, from the corners of its box. The smallest go first."""
    most = min(_FEWEST_WINDOWS + math.prod(shape) // 10**6, _MOST_WINDOWS)
    chosen: dict[int, Box] = {}
    for label in sorted(boxes, key=lambda label: np.ptp(boxes[label], axis=0).max()):
        if own := window_around(boxes[label], shape):
            there = [*{box_key(window): window for window in chosen.values()}.values()]
            if shared := [window for window in there if _holds(window, boxes[label])]:
                chosen[label] = shared[0]
            elif len(there) < most:
                chosen[label] = own
    return chosen


def window_around(corners: NDArray[np.float64], shape: tuple[int, ...]) -> Box | None:
    """A window that holds the box with these corners, in pixels. None if it would be too large."""
    extent = corners[1] - corners[0]
    needed = extent + 2 * _MARGIN * extent.max()
    needed = np.maximum(needed, max(needed.max() / _MOST_STRETCH, _LEAST_SIDE))
    window = tuple(map(_snapped, corners.mean(0), needed, shape))
    return window if box_size(window) < _MOST_AREA * math.prod(shape) else None


def _holds(window: Box, box: NDArray[np.float64]) -> bool:
    (start, stop), margin = corners_of(window), _MARGIN * np.ptp(box, axis=0).max()
    return bool((start <= box[0] - margin).all() and (box[1] + margin <= stop).all())


def _snapped(centre: float, needed: float, size: int) -> slice:
    exponent = math.ceil(_SIZES_PER_DOUBLING * math.log2(needed)) / _SIZES_PER_DOUBLING
    side = min(round(2**exponent), size)
    stride = side / _PLACES_PER_SIDE
    start = min(max(round(round((centre - side / 2) / stride) * stride), 0), size - side)
    return slice(start, start + side)
