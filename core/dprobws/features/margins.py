"""Finding a margin of one colour around a scene. Images have their channels last."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.features.ranges import Mask

# This share of a margin lies outside the convex hull of what it surrounds.
_LEAST_OUTSIDE_HULL = 0.9
_LEAST_MARGIN_SHARE = 0.01
# What a margin surrounds has many values, and correlated neighbours, unlike a flat or noisy object.
_FEWEST_SCENE_VALUES = 16
_LEAST_CORRELATION = 0.5
# The step from the margin to the scene is this share of the scene's range, and this many mean
# steps within it. A background whose noise is clipped or rounded away is no margin.
_LEAST_RIM_SHARE = 0.03
_LEAST_RIM_STEPS = 2.0
_MARGIN_GRID_SIDE = 256
# In grey levels: JPEG leaves a black or white margin not quite flat.
_COMPRESSION_ERROR = 4


def find_margin(image: NDArray[Any]) -> Mask | None:
    """A border of one colour around a convex scene: padding, a letterbox, or a round aperture."""
    shape = image.shape[:-1]
    step = math.ceil(max(shape) / _MARGIN_GRID_SIDE)
    small = image[(slice(None, None, step),) * len(shape)]
    corners = [image[at] for at in itertools.product((0, -1), repeat=len(shape))]
    colours = {corner.tobytes(): corner for corner in corners}.values()
    for colour, tolerance in itertools.product(colours, (0, _COMPRESSION_ERROR)):
        if tolerance and not (image.dtype == np.uint8 and _is_black_or_white(colour)):
            continue
        if _surrounds_a_scene(small, colour, tolerance):
            return ~_between_ends(_differs(image, colour, tolerance))
    return None


def _is_black_or_white(colour: NDArray[np.uint8]) -> bool:
    return bool(np.minimum(colour, 255 - colour).max() <= _COMPRESSION_ERROR)


def _differs(image: NDArray[Any], colour: NDArray[Any], tolerance: int) -> Mask:
    differs = np.zeros(image.shape[:-1], bool)
    for channel, value in enumerate(colour.tolist()):
        plane = image[..., channel]
        differs |= ~((plane >= value - tolerance) & (plane <= value + tolerance))
    return differs


def _surrounds_a_scene(image: NDArray[Any], colour: NDArray[Any], tolerance: int) -> bool:
    differs = _differs(image, colour, tolerance)
    if differs.mean() > 1 - _LEAST_MARGIN_SHARE:
        return False
    inside = _between_ends(differs)
    outer_corners = sum(not inside[at] for at in itertools.product((0, -1), repeat=inside.ndim))
    if inside.mean() > 1 - _LEAST_MARGIN_SHARE or outer_corners < 2:
        return False
    pairs = inside[..., 1:] & inside[..., :-1]
    with np.errstate(all="ignore"):
        grey = image.mean(-1, dtype=np.float64)
        pairs &= np.isfinite(grey[..., 1:] + grey[..., :-1])
        left, right = grey[..., :-1][pairs], grey[..., 1:][pairs]
        if len(np.unique(left)) < _FEWEST_SCENE_VALUES:
            return False
        if not np.corrcoef(left, right)[0, 1] > _LEAST_CORRELATION:
            return False
        from scipy.ndimage import binary_erosion  # Slow to import, and seldom needed.

        rim = grey[inside & ~binary_erosion(inside, border_value=1)]
        step = np.median(np.abs(rim - colour.mean(dtype=np.float64))) if len(rim) else 0
        usual = max(_LEAST_RIM_SHARE * np.ptp(left), _LEAST_RIM_STEPS * np.abs(left - right).mean())
        if not step > usual + tolerance:
            return False
    return _is_convex(inside.reshape(-1, *inside.shape[-2:]).max(0))


def _between_ends(marked: Mask) -> Mask:
    """The pixels that have a marked one on both sides, along every axis."""
    between = np.ones_like(marked)
    for axis in range(marked.ndim):
        between &= np.logical_or.accumulate(marked, axis)
        between &= np.flip(np.logical_or.accumulate(np.flip(marked, axis), axis), axis)
    return between


def _is_convex(region: Mask) -> bool:
    from skimage.morphology import convex_hull_image

    outside = np.count_nonzero(~convex_hull_image(region, offset_coordinates=False))
    return bool(outside >= _LEAST_OUTSIDE_HULL * np.count_nonzero(~region))
