"""What the network is asked. Positions run from 0 to 1 across the view that it has encoded."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import Box, bounding_box

INPUT_SIDE = 1024
MASK_SIDE = 256


class Kind(IntEnum):
    """As the network numbers them."""

    OUTSIDE = 0
    INSIDE = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


class PromptPoint(NamedTuple):
    y: float
    x: float
    kind: Kind


Prompt = tuple[PromptPoint, ...]


def points(places: NDArray[np.floating], kind: Kind = Kind.INSIDE) -> Prompt:
    return tuple(PromptPoint(y, x, kind) for y, x in np.reshape(places, (-1, 2)).tolist())


def box(corners: NDArray[np.floating]) -> Prompt:
    return points(corners[0], Kind.TOP_LEFT) + points(corners[1], Kind.BOTTOM_RIGHT)


def corners_of(window: Box) -> NDArray[np.float64]:
    return np.array([[side.start for side in window], [side.stop for side in window]], float)


def bounds(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The two corners of the box around a mask that is not empty."""
    return corners_of(bounding_box(mask)) / mask.shape
