"""A soft edge for a cut-out: closed-form matting on a band along the outline.

The band is a few pixels wide, and wider where the result is in doubt. It is solved in overlapping
tiles, so time and memory follow the outline's length and not the picture's area.
"""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu

from dprobws.boxes import Box, overlap, padded
from dprobws.image import full_scale
from dprobws.io.export.matting_library import Floats, foreground_colours, matting_laplacian
from dprobws.result import Result
from dprobws.runtime.progress import report
from dprobws.runtime.threads import run_all

Mask = NDArray[np.bool_]

_STAGE = "Softening the edge"
_TILE = 192
# How far the band always reaches from the outline: a share of the diagonal, limited in pixels.
_BAND_SHARE = 0.008
_NARROWEST_BAND = 3.0
_WIDEST_BAND = 12.0
# Pixels with less confidence than this join the band, up to this many times as far out.
_SURE = 0.998
_DOUBT_REACH = 4
# The colour variance below which a window counts as flat, with colours from 0 to 1.
_EPSILON = 1e-5
# The pull toward the hard edge, one band from the outline, where both sides have like colours.
_PULL = 20.0
_LEAST_PULL = 1e-3
# Alpha this near to 0 or 1 is noise, which would leave a haze and change opaque pixels.
_NOISE = 0.04
# Each side's colours are taken from a box this many bands wide, mostly from outside the band.
_COLOUR_BOX = 10
_BAND_WEIGHT = 0.01


def soften(rgba: NDArray[Any], kept: Mask, result: Result) -> None:
    """Multiply alpha by the matte of `kept`, in place, and clean the colours of partial pixels."""
    band = float(np.clip(_BAND_SHARE * math.hypot(*kept.shape), _NARROWEST_BAND, _WIDEST_BAND))
    margin, scale = math.ceil(_DOUBT_REACH * band), full_scale(rgba.dtype)
    changes: list[tuple[Box, Mask, NDArray[Any]]] = []

    def solve(tile: Box) -> None:
        window = padded(tile, margin, kept.shape)
        within = overlap(window, tile)
        inside, visible = kept[window], rgba[window][..., 3] != 0
        depth = _outline_distance(inside, visible) / band
        unknown = visible & _in_band(depth, result, window)
        if not unknown[within].any():
            return
        pixels = rgba[window] / np.float32(scale)
        rgb = pixels[..., :3]
        weights = visible * np.where(unknown, _BAND_WEIGHT, np.float32(1))
        ambiguity = _ambiguity(rgb, inside, weights, round(_COLOUR_BOX * band) | 1)
        alpha = _alpha(rgb, inside, unknown, _LEAST_PULL + _PULL * (ambiguity * depth) ** 2)
        alpha[:] = np.rint(alpha * scale) / scale  # A pixel that rounds to opaque keeps its colour.
        mixed = (alpha > 0) & (alpha < 1)
        if mixed[within].any():
            rgb[mixed] = foreground_colours(rgb, alpha)[mixed]
        pixels[..., 3] *= alpha
        values = np.rint(pixels[within][unknown[within]] * scale).astype(rgba.dtype)
        changes.append((tile, unknown[within], values))

    report(_STAGE)
    corners = product(*(range(0, size, _TILE) for size in kept.shape))
    tiles = [tuple(slice(at, at + _TILE) for at in corner) for corner in corners]
    if min(kept.shape) >= 3:  # The Laplacian's windows are 3 pixels a side.
        mixed = [tile for tile in tiles if _is_mixed(kept[padded(tile, margin, kept.shape)])]
        run_all(solve, mixed, _STAGE)
    rgba[..., 3] *= kept
    for tile, unknown, values in changes:
        rgba[tile][unknown] = values


def _is_mixed(kept: Mask) -> bool:
    return bool(kept.any() and not kept.all())


def _outline_distance(kept: Mask, visible: Mask) -> NDArray[np.float64]:
    """1 beside the outline. Where the picture itself turns clear, its edge is left as it is."""
    outline = ndimage.maximum_filter(kept & visible, 3) & ndimage.maximum_filter(~kept & visible, 3)
    if not outline.any():
        return np.full(kept.shape, np.inf)
    return ndimage.distance_transform_edt(~outline) + 1


def _in_band(depth: NDArray[np.float64], result: Result, window: Box) -> Mask:
    """The pixels whose alpha the colours decide. Seeds are never among them."""
    in_band = depth <= np.where(result.confidence[window] < _SURE, _DOUBT_REACH, 1)
    return in_band if result._is_seed is None else in_band & ~result._is_seed[window]


def _ambiguity(rgb: Floats, kept: Mask, weights: Floats, side: int) -> Floats:
    """From 0 where a pixel's colour tells its alpha, to 1 where matting would only make a haze.

    Along the line between the two sides' local mean colours, it is the variance within the sides
    over all variance. It falls for a pixel that is unlike its own side, such as a stray hair.
    """

    def means(values: Floats, weights: Floats) -> Floats:
        sums = ndimage.uniform_filter(values * weights[..., None], side, axes=(0, 1))
        return sums / np.maximum(ndimage.uniform_filter(weights, side), 1e-6)[..., None]

    sides = weights * kept, weights * ~kept
    inner, outer = (means(rgb, each) for each in sides)
    line = inner - outer
    deviation = np.einsum("yxc,yxc->yx", rgb - np.where(kept[..., None], inner, outer), line) ** 2
    inner_spread, outer_spread = (means(deviation[..., None], each)[..., 0] for each in sides)
    within = np.maximum(inner_spread + outer_spread, _EPSILON**2)
    between = np.einsum("yxc,yxc->yx", line, line) ** 2
    return within / (within + between) * np.sqrt(within / (within + deviation))


def _alpha(rgb: Floats, kept: Mask, unknown: Mask, pull: NDArray[Any]) -> Floats:
    """Minimise ``alpha' L alpha + sum(pull (alpha - kept)²)`` over the unknown pixels."""
    rows = matting_laplacian(rgb, ~unknown, _EPSILON)[unknown.ravel()]
    system = rows[:, unknown.ravel()] + sparse.diags(pull[unknown])
    # The system is positive definite, so it needs no pivoting.
    factors = splu(system.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    alpha = kept.astype(np.float32)
    solved = alpha[unknown] - factors.solve(rows @ alpha.ravel())
    alpha[unknown] = np.clip((solved - _NOISE) / (1 - 2 * _NOISE), 0, 1)
    return alpha
