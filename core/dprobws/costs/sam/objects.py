"""From the seeds to each object's logits: on the whole picture, then closer where that helps."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dprobws.blocks import shrink_seeds
from dprobws.boxes import Box
from dprobws.costs.sam.corrections import corrected
from dprobws.costs.sam.encoding import Encoding, encoding_of
from dprobws.costs.sam.marks import Mark, Places, by_label, find_marks, joined
from dprobws.costs.sam.masks import ObjectMask, first_mask, leading_places, preview_mask, sharpened
from dprobws.costs.sam.pixels import Patch
from dprobws.costs.sam.prompts import MASK_SIDE, bounds, corners_of
from dprobws.costs.sam.views import Views
from dprobws.costs.sam.windows import FEWEST_CELLS, choose_windows
from dprobws.features.filters import Floats
from dprobws.runtime.progress import report

_STAGE = "Finding the objects"
# In a window below this share of the picture's side, the first outline is too blurred to follow.
_MUCH_CLOSER = 0.25


class PlacedSeeds(NamedTuple):
    """The seeds, with places across the whole picture.

    Attributes
    ----------
    taken
        A sample of the pixels of accepted objects.
    """

    marks: list[Mark]
    background: int | None
    taken: Places

    def others(self, label: int) -> Places:
        """The places that a mask of `label` should not cover, apart from corrections."""
        marks = [mark for mark in self.marks if mark.label != label and not mark.is_correction]
        return np.concatenate([joined(marks), self.taken])


class ObjectFinder:
    def __init__(self, folder: Path, views: Views) -> None:
        self._folder, self._views = folder, views
        self._shape = corners_of(views.whole)[1]
        self.whole = encoding_of(folder, views.rgb(views.whole))
        self._last_started: Encoding | None = None

    def patches(self, placed: PlacedSeeds, seeds: NDArray[Any] | None) -> Iterator[Patch]:
        """Each object's logits. `seeds` are at full resolution, or None for a preview."""
        groups = by_label([mark for mark in placed.marks if mark.label != placed.background])
        leading, masks = {}, {}
        for done, (label, own) in enumerate(groups.items()):
            report(_STAGE, done / len(groups))
            others = placed.others(label)
            leading[label] = leading_places(self.whole, own, others)
            find = preview_mask if seeds is None else first_mask
            masks[label] = find(self.whole, leading[label], others)
        windows = {}
        if seeds is not None:
            boxes = {label: _box(masks[label], leading[label]) * self._shape for label in groups}
            windows = choose_windows(boxes, seeds.shape)
        for done, (label, mask) in enumerate(masks.items()):
            report(_STAGE, done / len(groups))
            logits = corrected(self.whole, mask, label, placed.marks, math.sqrt(2) * MASK_SIDE)
            patch = Patch(label, logits, corners_of(self._views.whole), mask.expected_iou)
            if seeds is not None and label in windows:
                closer = self._closer(windows[label], label, mask, leading[label], placed, seeds)
                corners = corners_of(windows[label])
                patch = patch._replace(closer=patch._replace(logits=closer, corners=corners))
            yield patch

    def _closer(
        self,
        window: Box,
        label: int,
        mask: ObjectMask,
        leading: Places,
        placed: PlacedSeeds,
        seeds: NDArray[Any],
    ) -> Floats:
        encoding = self._encoded(window)
        corners = corners_of(window) / self._shape
        size = corners[1] - corners[0]

        def in_window(places: Places) -> Places:
            moved = (places - corners[0]) / size
            return moved[((moved >= 0) & (moved <= 1)).all(1)]

        step = math.ceil(max(seeds[window].shape) / (2 * MASK_SIDE))
        cell = np.divide(step, seeds[window].shape)
        marks = find_marks(shrink_seeds(seeds[window], step), cell, placed.background)
        rough = mask._replace(logits=_enlarged(mask.logits, corners), inside=in_window(mask.inside))
        own = [mark for mark in marks if mark.label == label]
        is_much_closer = size < _MUCH_CLOSER
        is_tiny = np.ptp(_box(mask, leading), axis=0) * MASK_SIDE < FEWEST_CELLS
        is_empty = rough.logits.max() <= 0
        if own and (is_empty or (is_tiny & is_much_closer).any()):
            others = in_window(placed.others(label))
            mask = first_mask(encoding, leading_places(encoding, own, others), others)
        else:
            mask = rough if is_empty else sharpened(encoding, rough, not is_much_closer.any())
        return corrected(encoding, mask, label, marks, MASK_SIDE * math.hypot(*(1 / size)))

    def _encoded(self, window: Box) -> Encoding:
        encoding = encoding_of(self._folder, self._views.rgb(window))
        if not encoding.is_ready:
            # A window that an edit has made useless must not hold this one up.
            previous, self._last_started = self._last_started, encoding
            if previous:
                previous.stop()
            encoding.wait("Taking a closer look")
        return encoding


def _box(mask: ObjectMask, seeds: Places) -> Places:
    """The corners of the box around a mask and its seeds."""
    inside = mask.logits > 0
    places = np.concatenate([bounds(inside), seeds]) if inside.any() else seeds
    return np.array([places.min(0), places.max(0)])


def _enlarged(logits: Floats, corners: Places) -> Floats:
    """The part of a mask between two corners, as a mask of its own."""
    (top, left), (bottom, right) = corners * MASK_SIDE
    image, size = Image.fromarray(logits), (MASK_SIDE, MASK_SIDE)
    return np.array(image.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom)))
