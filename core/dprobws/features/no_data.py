"""Pixels that show nothing of the scene: NaN, sentinel values, transparency and flat margins.

Images here have their channels last. Nothing here loads numba.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.features.margins import find_margin
from dprobws.features.ranges import Mask, is_plain, sample_places
from dprobws.image import full_scale

_SAMPLES = 2**14

# A sentinel is a value that stands for no data. It is negative, or at least this.
_LEAST_HIGH_SENTINEL = 9999
# Its distance from all other values is at least this multiple of their range.
_SENTINEL_GAP = 2.0
# No saturated object is this many ranges brighter than its background.
_CERTAIN_GAP = 1e4
_MOST_SENTINELS = 2

# The last of two or four channels is opacity if this share of it is this near to full scale.
_OPAQUE_SHARE = 0.25
_NEARLY_OPAQUE = 0.98


class Content(NamedTuple):
    """What an image shows.

    Attributes
    ----------
    values
        The channels without alpha. Sentinels and transparent pixels are NaN; a margin is as it was.
    valid
        False where there is no data, and in a margin. None if it would be true everywhere.
    opaque
        None unless some pixels are transparent.
    """

    values: NDArray[Any]
    valid: Mask | None
    opaque: Mask | None


def find_content(image: NDArray[Any], has_alpha: bool) -> Content:
    opaque = None
    if has_alpha:
        image, alpha = image[..., :-1], image[..., -1]
        visible = alpha >= alpha.max() / 2
        if not visible.all():
            opaque, image = visible, np.where(visible[..., None], image, np.float32(np.nan))
    image = _without_sentinels(image)
    valid = ~margin if (margin := find_margin(image)) is not None else None
    if image.dtype.kind == "f" and not (finite := np.isfinite(image)).all():
        valid = finite.any(-1) if valid is None else finite.any(-1) & valid
    return Content(image, valid if valid is not None and valid.any() else None, opaque)


def looks_like_alpha(image: NDArray[Any]) -> bool:
    """Whether the last channel of a bare array is opacity: no stain saturates so many pixels."""
    if image.shape[-1] not in (2, 4) or image.dtype.kind not in "iuf":
        return False
    last = _sample(image[..., -1])
    top = last.max(initial=0)
    scales = 255, 65535, full_scale(image.dtype)  # That of floats is 1.
    return any(
        top <= scale and np.mean(last >= _NEARLY_OPAQUE * scale) >= _OPAQUE_SHARE
        for scale in scales
    )


def _sample(plane: NDArray[Any]) -> NDArray[np.float64]:
    return plane.flat[sample_places(plane.size, _SAMPLES)].astype(np.float64)


def _without_sentinels(image: NDArray[Any]) -> NDArray[Any]:
    """`image` with NaN for values such as -9999 or the lowest float. It is copied only for that."""
    if image.dtype.itemsize == 1:
        return image
    cleaned = image
    for channel, _ in itertools.product(range(image.shape[-1]), range(_MOST_SENTINELS)):
        if (marked := _find_sentinel(cleaned[..., channel])) is not None:
            if cleaned is image:
                cleaned = image.astype(np.promote_types(image.dtype, np.float32))
            cleaned[..., channel][marked] = np.nan
    return cleaned


def _find_sentinel(plane: NDArray[Any]) -> Mask | None:
    """The pixels of the lowest or highest value, if it lies far from all the others."""
    sample = _sample(plane)
    sample = sample[np.isfinite(sample)]
    if not len(sample):
        return None
    lowest, highest = float(sample.min()), float(sample.max())
    rest = sample[(sample != lowest) & (sample != highest)]
    if not len(rest):
        return None
    with np.errstate(all="ignore"):
        span = float(np.ptp(np.quantile(rest, [0.001, 0.999], method="nearest")))
    for value, gap in (lowest, float(rest.min()) - lowest), (highest, highest - float(rest.max())):
        if 0 <= value < _LEAST_HIGH_SENTINEL or not 0 < _SENTINEL_GAP * span < gap:
            continue
        marked = plane == value
        # A small object has other values near its extreme, which the sample may have missed.
        with np.errstate(all="ignore"):
            near = np.abs(np.subtract(plane, value, dtype=np.float64)) < gap / 2
        if np.count_nonzero(near) > np.count_nonzero(marked):
            continue
        # Alone on a plain background, the highest value is a saturated object.
        if value < 0 or gap > _CERTAIN_GAP * span or not is_plain(np.where(marked, np.nan, plane)):
            return marked
    return None
