"""Recovering the brush colours, or inks, from strokes as a paint program saves them.

A soft edge blends an ink with the ground, so in colour space it lies on the ray from the ground to
the ink, and in the picture it lies beside stronger pixels. The inks are the colours that do not.
"""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.core.errors import InputError

Colour = tuple[int, int, int, int]
BLACK: Colour = (0, 0, 0, 255)
WHITE: Colour = (255, 255, 255, 255)
CLEAR: Colour = (0, 0, 0, 0)

MAX_HARD_COLOURS = 65_535
MAX_SOFT_INKS = 64
_FEW_COLOURS = 16
_MOST_BLENDS = 200_000
# Distances in 8-bit colour space.
_FAINTEST_INK = 40
_SAME_INK = 10
# How far off its ray a blend may lie, as a share of its strength. Blending in linear light bends
# it, and so does blurring a layer together with the colours under its transparent pixels.
_BEND, _BEND_ON_CLEAR = 0.25, 0.4
_UNCLEAR = (
    "its colours cannot be told apart as labels: it looks like a photograph, or has been through "
    "JPEG. Save the strokes alone, on a black, white or transparent ground, as PNG"
)


class Painting:
    """The pixels of an 8-bit RGBA image that differ from its ground, grouped by colour."""

    def __init__(self, rgba: NDArray[np.uint8], ground: Colour) -> None:
        self.ground, self.shape = ground, rgba.shape[:-1]
        self._bend = _BEND_ON_CLEAR if ground == CLEAR else _BEND
        codes = colour_codes(rgba).ravel()
        blank = rgba[..., 3].ravel() == 0 if ground == CLEAR else codes == colour_codes(ground)
        self.places = np.flatnonzero(~blank)
        codes = codes[self.places]
        distinct, self.counts = np.unique(codes, return_counts=True)
        self.kinds = np.searchsorted(distinct, codes)
        self.colours = distinct.view(np.uint8).reshape(-1, 4)
        # Premultiplied, a fading stroke runs straight to the ground on any of the three.
        self.vectors = self.colours.astype(np.float32)
        self.vectors[:, :3] *= self.vectors[:, 3:] / 255
        self.vectors -= np.array(ground, np.float32)
        self.strengths = np.linalg.norm(self.vectors, axis=1)

    @cached_property
    def is_soft(self) -> bool:
        """Whether most colours occur only as the fringe of stronger ones."""
        if len(self.colours) < 2:
            return False
        if self.ground == CLEAR:
            return bool(np.ptp(self.colours[:, 3]))
        grey = np.all(self.colours[:, :3] == self.colours[:, :1])
        # Greys may be plain ids, or a band of doubt round an object, so they need more evidence.
        sparse = len(self.places) < np.prod(self.shape) / 2
        if grey and not (
            sparse and len(self.colours) > 3 and self.strengths.max() > 3 * _FAINTEST_INK
        ):
            return False
        fringe = self._share(self._slopes > 0) >= 0.9
        if grey and self.counts[~fringe].max() < 4:
            return False
        return bool(fringe.mean() >= 0.5)

    def strokes(self) -> tuple[NDArray[np.uint16], NDArray[np.uint8]]:
        """Each pixel's ink, counting from 1 with 0 for none, and the RGB colour of each ink."""
        inks, numbers = np.arange(len(self.colours)), self.kinds + 1
        if self.is_soft and (softened := self._soft_strokes()):
            inks, numbers = softened
        elif len(inks) > (_FEW_COLOURS if self.is_soft else MAX_HARD_COLOURS):
            raise InputError(_UNCLEAR)
        image = np.zeros(self.shape, np.uint16)
        image.ravel()[self.places] = numbers
        return image, self.colours[inks, :3]

    def _soft_strokes(self) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """The inks and each pixel's number, or None if the pixels are not blends of a few inks."""
        crowded = len(self.places) > 0.9 * np.prod(self.shape) or len(self.colours) > _MOST_BLENDS
        inks = None if crowded else self._inks()
        if inks is None:
            return None
        shares, misses = _along(self.vectors, self.vectors[inks])
        # Of the inks on one ray, such as red and dark red, the nearest is taken.
        fitting = misses <= misses.min(axis=1, keepdims=True) + 2
        nearest = np.where(fitting, np.abs(shares - 1), np.inf).argmin(axis=1)
        each = np.arange(len(nearest))
        share, miss = shares[each, nearest], misses[each, nearest]
        fits, faint = miss <= self._bend * self.strengths + 2, self.strengths < _FAINTEST_INK
        # JPEG leaves specks of every hue round a stroke.
        specks = np.count_nonzero((self._slopes < 0) & (faint & ~fits)[self.kinds])
        if np.average(fits | faint, weights=self.counts) < 0.9 or specks > 8 + len(self.places) / 500:
            return None

        # The fringe of red passes through dark red, so there only the crest can be trusted.
        ink_shares, ink_misses = _along(self.vectors[inks], self.vectors[inks])
        overshadowed = np.any((ink_misses < _SAME_INK) & (ink_shares < 0.99), axis=1)
        sure = fits & (share >= 0.5) & ~overshadowed[nearest]
        sure_on_crest = fits & (share >= 0.2)  # A hairline never reaches half strength.
        kept = sure[self.kinds] | (sure_on_crest[self.kinds] & (self._slopes <= 0))
        return inks, np.where(kept, nearest[self.kinds] + 1, 0)

    def _inks(self) -> NDArray[np.intp] | None:
        """The colours of crests, strongest first, without those that a stronger ink explains."""
        crests = (self._share(self._slopes > 0) < 0.25) & (self.strengths >= _FAINTEST_INK)
        flat = np.bincount(self.kinds[self._flat], minlength=len(crests)) > 0
        waiting = np.flatnonzero(crests)
        waiting = waiting[np.lexsort((-self.strengths[waiting], ~flat[waiting]))]
        inks: list[int] = []
        while len(waiting) and len(inks) < MAX_SOFT_INKS:
            inks.append(waiting[0])
            shares, misses = (
                part[:, 0] for part in _along(self.vectors[waiting], self.vectors[inks[-1:]])
            )
            same_tone = (np.abs(shares - 1) < 0.15) | (self.ground == CLEAR)
            bends = np.minimum(0.06 + 0.6 * np.abs(1 - shares), self._bend)  # Full ink is not bent.
            explained = np.where(
                flat[waiting],
                (misses < _SAME_INK) & same_tone,
                misses < bends * self.strengths[waiting],
            )
            waiting = waiting[~explained]
        return np.array(inks) if inks and not len(waiting) else None

    def _share(self, marked: NDArray[np.bool_]) -> NDArray[np.float64]:
        return np.bincount(self.kinds[marked], minlength=len(self.counts)) / self.counts

    @cached_property
    def _surroundings(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """How much stronger than each pixel its strongest and its weakest neighbour are."""
        own = self.strengths[self.kinds]
        field = np.zeros(self.shape, np.float32)
        field.ravel()[self.places] = own
        margin = [(0, 0)] * (field.ndim - 2) + [(1, 1)] * 2
        field, inked = np.pad(field, margin), np.flatnonzero(np.pad(field > 0, margin))
        most, least = np.zeros_like(own), own.copy()
        for down, across in product((-1, 0, 1), repeat=2):
            if down or across:
                beside = field.ravel()[inked + (down * field.shape[-1] + across)]
                np.maximum(most, beside, out=most)
                np.minimum(least, beside, out=least)
        return most - own, least - own

    @property
    def _slopes(self) -> NDArray[np.float32]:
        return self._surroundings[0]

    @property
    def _flat(self) -> NDArray[np.bool_]:
        return (self._surroundings[0] == 0) & (self._surroundings[1] == 0)


def colour_codes(rgba: Any) -> NDArray[np.uint32]:
    return np.ascontiguousarray(rgba, np.uint8).view(np.uint32)[..., 0]


def _along(vectors: NDArray[Any], rays: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each vector and ray: how far along the ray it lies, as a share, and how far off it."""
    lengths = np.linalg.norm(rays, axis=1)
    reach = vectors @ (rays / lengths[:, None]).T
    squares = np.sum(vectors**2, axis=1, keepdims=True)
    return reach / lengths, np.sqrt(np.maximum(squares - reach**2, 0))
