"""Pieces of an image that stand for all of it, from which its intensities are normalised."""

import math
from dataclasses import replace

import numpy as np

from dprobws.features.ranges import is_plain
from dprobws.image import Picture
from dprobws.runtime.progress import report
from dprobws.tiling.layout import Layout

_SAMPLED_PIXELS = 2**22
_PIECE_SIDE = {2: 256, 3: 64}
_FEWEST_PIECES = 4
# A slide may be almost empty. Then more places are tried, until this share of the pieces show more
# than noise.
_SHARE_WITH_OUTLINES = 1 / 8
_MOST_TRIES = 2048
_GOLDEN_TURN = (5**0.5 - 1) / 2


def sample_pieces(picture: Picture, layout: Layout) -> list[Picture]:
    """Evenly spread pieces at full resolution. Those of a small image cover it."""
    size = tuple(max(_PIECE_SIDE[len(layout.shape)], 2 * margin) for margin in layout.margin)
    grid = replace(layout, size=size)
    pixels = math.prod(map(min, size, layout.shape))
    wanted = max(_SAMPLED_PIXELS // pixels, _FEWEST_PIECES)
    pieces: list[Picture] = []
    with_outlines = 0
    for tried, number in enumerate(_spread(len(grid), _MOST_TRIES)):
        report("Measuring the brightness", min(tried / wanted, 1))
        piece = picture.cropped(grid.box(number))
        has_outlines = not all(map(is_plain, np.moveaxis(piece.channels, -1, 0)))
        with_outlines += has_outlines
        if has_outlines or len(pieces) < wanted:
            pieces.append(piece)
        if len(pieces) >= wanted and with_outlines >= _SHARE_WITH_OUTLINES * wanted:
            break
    return pieces


def _spread(count: int, most: int) -> list[int]:
    """Distinct numbers below `count`, of which any first few are evenly spread."""
    step = max(round(_GOLDEN_TURN * count), 1)
    while math.gcd(step, count) > 1:
        step += 1
    return [turn * step % count for turn in range(min(count, most))]
