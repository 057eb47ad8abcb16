"""What the pixel classifier reads: filter responses that do not depend on orientation."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from dprobws.features.filters import Floats
from dprobws.features.regions import Spacing
from dprobws.runtime.threads import run_all

STAGE = "Finding objects"

_FINEST_BLUR = 0.7
# In radii.
_BLURS = (0.14, 0.28, 0.56)
_WINDOWS = (0.7, 1.5)
_TRUNCATE = 3.0
FEATURE_REACH = _TRUNCATE * _BLURS[-1]
"""In radii, how far a pixel's features look, apart from a few pixels for derivatives."""


def pixel_features(planes: Floats, weights: Floats, radius: float, spacing: Spacing) -> Floats:
    """``(features, *shape)``: colour, slope, curvature and extremes, at several scales.

    All but the colours are of the one plane that `weights` mixes. Scaling `planes` scales every
    feature alike. The blurs are exact, so that a tile has the same features as the whole image.
    """
    sigmas = [_FINEST_BLUR, *(max(share * radius, 1.0) for share in _BLURS)]
    per_scale = len(planes) + 3
    features = np.empty((len(sigmas) * per_scale + 2 * len(_WINDOWS) + 1, *planes.shape[1:]), "f4")

    def smooth(values: Floats, sigma: float) -> Floats:
        return ndimage.gaussian_filter(values, np.divide(sigma, spacing), truncate=_TRUNCATE)

    def at_scale(index: int) -> None:
        sigma, rows = sigmas[index], features[index * per_scale :][:per_scale]
        rows[:-3] = [smooth(plane, sigma) for plane in planes]
        mixed = np.einsum("c,c...->...", weights, rows[:-3])
        rows[-3:] = _derivatives(mixed, np.divide(max(sigma, 1.0), spacing))
        if index == 0:
            extremes = features[len(sigmas) * per_scale :]
            for row, share in enumerate(_WINDOWS):
                window = [int(share * radius / step) | 1 for step in spacing]
                extremes[2 * row] = ndimage.maximum_filter(mixed, window)
                extremes[2 * row + 1] = ndimage.minimum_filter(mixed, window)
            # Texture, which tells apart areas of the same colour.
            detail = np.abs(planes - rows[:-3]).mean(0)
            extremes[-1] = 4 * smooth(detail, sigmas[2])

    run_all(at_scale, range(len(sigmas)), STAGE)
    return features


def colour_rows(channel_count: int) -> NDArray[np.intp]:
    """``(scales, channels)``: where `pixel_features` puts the blurred planes."""
    return np.arange(len(_BLURS) + 1)[:, None] * (channel_count + 3) + np.arange(channel_count)


def _derivatives(values: Floats, lengths: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
    """The slope, the Laplacian, and how much the curvature differs between directions."""

    def along(plane: Floats, axis: int) -> Floats:
        if plane.shape[axis] < 2:
            return np.zeros_like(plane)
        return np.gradient(plane, axis=axis) * np.float32(lengths[axis])

    slopes = [along(values, axis) for axis in range(values.ndim)]
    trace, squares = np.zeros_like(values), np.zeros_like(values)
    for first, second in combinations_with_replacement(range(values.ndim), 2):
        curvature = along(slopes[first], second)
        if first == second:
            trace += curvature
        squares += np.square(curvature) * (1 if first == second else 2)
    anisotropy = np.sqrt(np.maximum(squares - np.square(trace) / values.ndim, 0))
    return 2 * np.sqrt(sum(map(np.square, slopes))), 2 * trace, 3 * anisotropy
