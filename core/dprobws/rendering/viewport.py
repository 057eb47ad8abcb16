"""The part of a picture that is on screen, so that drawing costs no more than the screen holds."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import Box
from dprobws.image import Picture
from dprobws.plane import Plane, box_on_plane, on_plane, slice_shape

_STRIDE_TOLERANCE = 0.25  # The stride rounds down if it is within this of a whole number.


@dataclass(frozen=True)
class Viewport:
    """Every `stride`-th pixel of a rectangle. Values are sampled: ids cannot be averaged."""

    rows: range
    columns: range
    plane: Plane | None = None

    @classmethod
    def covering(
        cls,
        shape: tuple[int, ...],
        top: float = 0,
        left: float = 0,
        bottom: float = math.inf,
        right: float = math.inf,
        pixels_per_screen_pixel: float = 1,
        plane: Plane | None = None,
    ) -> Viewport:
        """The part of a picture of `shape` within these edges; pixel 0 runs from 0 to 1.

        Samples lie at multiples of the stride, so that the picture does not shimmer as it pans.
        """
        stride = max(1, math.ceil(pixels_per_screen_pixel - _STRIDE_TOLERANCE))

        def span(low: float, high: float, size: int) -> range:
            start = int(min(max(low, 0), size - 1)) // stride * stride
            return range(start, max(math.ceil(min(high, size)), start + 1), stride)

        height, width = slice_shape(shape, plane)
        return cls(span(top, bottom, height), span(left, right, width), plane)

    @property
    def stride(self) -> int:
        return self.rows.step

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def flat(self) -> Viewport:
        """The same rectangle, for a map that holds only this slice."""
        return Viewport(self.rows, self.columns)

    @property
    def box(self) -> Box:
        """The pixels of the picture that the rectangle covers."""
        rows, columns = (slice(span.start, span.stop) for span in (self.rows, self.columns))
        return box_on_plane(rows, columns, self.plane)

    def within(self, box: Box) -> tuple[Box, Viewport] | None:
        """Which samples lie in `box`, and those as a viewport of a map that covers only it."""
        parts, plane = list(box), self.plane
        if plane:
            across = parts.pop(plane.axis)
            if not across.start <= plane.position < across.stop:
                return None
            plane = Plane(plane.axis, plane.position - across.start)
        place, local = [], []
        for span, part in zip((self.rows, self.columns), parts, strict=True):
            first, last = (
                len(range(span.start, end, span.step)) for end in (part.start, part.stop)
            )
            if not (own := span[first:last]):
                return None
            place.append(slice(first, first + len(own)))
            local.append(range(own[0] - part.start, own[-1] + 1 - part.start, own.step))
        return tuple(place), Viewport(local[0], local[1], plane)

    def read(self, picture: Picture) -> NDArray[Any]:
        """The picture's values on screen. From a file, they come from its pyramid."""
        if picture.is_in_memory:
            return self.sample(picture.channels)
        level, box = self.stride.bit_length() - 1, list(self.box)
        axes = [axis for axis in range(len(box)) if not self.plane or axis != self.plane.axis]
        picks = []
        for axis, span in zip(axes, (self.rows, self.columns), strict=True):
            if axis < len(box) - 2:  # Levels keep every slice.
                box[axis] = slice(span.start, span.stop, span.step)
                picks.append(np.arange(len(span)))
            else:  # From a multiple of the level's step, so that the picture does not shimmer.
                box[axis] = slice(span.start >> level << level, span.stop)
                picks.append((np.array(span) >> level) - (span.start >> level))
        values = picture.read(tuple(box), level)
        values = values.squeeze(self.plane.axis) if self.plane else values
        return values.take(picks[0], axis=0).take(picks[1], axis=1)

    def sample(self, array: NDArray[Any], step: int = 1) -> NDArray[Any]:
        """The values on screen, from a map with one value per block of `step` pixels a side."""
        flat = on_plane(array, self.plane and self.plane.coarser(step))
        if step == 1:
            return flat[tuple(slice(r.start, r.stop, r.step) for r in (self.rows, self.columns))]
        rows, columns = (
            np.arange(r.start, r.stop, r.step) // step for r in (self.rows, self.columns)
        )
        return flat.take(columns, axis=1).take(rows, axis=0)
