"""Geometry of label maps whose objects are numbered from 1, with 0 between them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from dprobws.boxes import padded
from dprobws.features.distance_transform import squared_distances
from dprobws.features.ranges import Mask

Regions = NDArray[np.int32]
Spacing = Sequence[float]


def ball_volume(radius: float, ndim: int) -> float:
    return math.pi * radius**2 if ndim == 2 else 4 / 3 * math.pi * radius**3


def ball_radius(volume: Any, ndim: int) -> Any:
    return (volume / ball_volume(1, ndim)) ** (1 / ndim)


def sizes(regions: Regions, count: int = 0) -> NDArray[np.intp]:
    """The pixels in each region, indexed by its number. There are at least `count` regions."""
    return np.bincount(regions.ravel(), minlength=count + 1)


def means(regions: Regions, values: NDArray[Any]) -> NDArray[np.float64]:
    """The mean of `values` in each region, indexed by its number. Entry 0 is 0."""
    inside = regions > 0
    numbers = regions[inside]
    totals = np.bincount(numbers, values[inside], 1)
    return totals / np.maximum(np.bincount(numbers, minlength=1), 1)


def maxima(regions: Regions, values: NDArray[Any]) -> NDArray[Any]:
    """The greatest of `values`, which are not negative, in each region."""
    greatest = np.zeros(regions.max() + 1, values.dtype)
    np.maximum.at(greatest, regions.ravel(), values.ravel())
    return greatest


def keep(regions: Regions, kept: Mask) -> Regions:
    """The regions for whose numbers `kept` is true, numbered from 1 in the same order."""
    kept = kept & (np.arange(len(kept)) > 0)
    return (np.cumsum(kept) * kept).astype(np.int32)[regions]


def distance_to(mask: Mask, spacing: Spacing) -> NDArray[np.float32]:
    """Each pixel's distance from `mask`; the image's diagonal if that is empty."""
    if not mask.any():
        return np.full(mask.shape, math.hypot(*np.multiply(mask.shape, spacing)), np.float32)
    squares = squared_distances(mask, spacing)
    return np.sqrt(squares, out=squares).astype(np.float32)


def depths(regions: Regions, spacing: Spacing) -> NDArray[np.float32]:
    """Each pixel's distance from the nearest pixel of another region, or of none."""
    found = np.zeros(regions.shape, np.float32)
    for number, box in enumerate(ndimage.find_objects(regions), 1):
        if box:
            box = padded(box, 1, regions.shape)
            own = regions[box] == number
            found[box][own] = distance_to(~own, spacing)[own]
    return found


def relative_depths(regions: Regions, spacing: Spacing) -> NDArray[np.float32]:
    """`depths`, scaled so that each region's deepest pixel has 1."""
    found = depths(regions, spacing)
    return found / np.maximum(maxima(regions, found), 1e-6)[regions]
