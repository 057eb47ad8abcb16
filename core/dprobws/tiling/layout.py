"""Dividing an image into tiles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from dprobws.boxes import Box, padded
from dprobws.image import Picture
from dprobws.pipeline.pipeline import BYTES_PER_PIXEL
from dprobws.runtime.memory import GIB
from dprobws.teaching.teacher import Teacher

SMALLEST_TILE = 32
CHUNK_SLICES = 8
# Two workers, the program and the cache of chunks then stay within 2 GiB.
BYTES_PER_WORKER = 0.73 * GIB
# Tiles that would be mostly margin take the memory of two workers instead, and fewer run at once.
_MOST_TILE_BYTES = 1.4 * GIB
_BYTES_PER_CHANNEL = 28
_SIDE_STEP = 8
_LARGEST_CHUNK = 512
# By the number of axes.
_TILE_SIDE = {2: 768, 3: 128}
# A tile's margin is a share of the context that the teacher asks for. Up to this width, all of it.
_CHEAP_MARGIN = {2: 128, 3: 16}
# Wider contexts are cut to that width, but not below this share, which still holds a whole object.
_LEAST_SHARE = 0.45
# The limit for tiles of the default side. It grows in proportion for larger ones.
_WIDEST_MARGIN = {2: 512, 3: 40}


@dataclass(frozen=True)
class Layout:
    """Tiles that cover an image without overlap, and are numbered in reading order.

    Attributes
    ----------
    size
        Of a tile. Its rows and columns are a multiple of `chunk`, and its slices of `CHUNK_SLICES`,
        so that tiles share no chunk.
    margin
        How far a tile's window reaches into its neighbours.
    alignment
        A window starts at a multiple of this.
    pixel_bytes
        The most memory that a window's pixel takes while it is solved.
    """

    shape: tuple[int, ...]
    size: tuple[int, ...]
    chunk: int
    margin: tuple[int, ...]
    alignment: tuple[int, ...]
    pixel_bytes: int

    @classmethod
    def of(cls, picture: Picture, teacher: Teacher, side: int | None = None) -> "Layout":
        """Without a `side`, the largest tiles up to the usual size whose memory is in bounds."""
        if side:
            return cls._with_side(picture, teacher, side)
        for side in range(_TILE_SIDE[len(picture.spatial_shape)], SMALLEST_TILE - 1, -_SIDE_STEP):
            layout = cls._with_side(picture, teacher, side)
            is_mostly_margin = side < 2 * max(layout.margin)
            if layout.tile_bytes <= (_MOST_TILE_BYTES if is_mostly_margin else BYTES_PER_WORKER):
                break
        return layout

    @classmethod
    def _with_side(cls, picture: Picture, teacher: Teacher, side: int) -> "Layout":
        shape, context = picture.spatial_shape, teacher.context(picture)
        chunks = math.ceil(side / _LARGEST_CHUNK)
        chunk = math.ceil(side / chunks)
        widest = _WIDEST_MARGIN[len(shape)] * max(side / _TILE_SIDE[len(shape)], 1)
        share = max(_CHEAP_MARGIN[len(shape)] / max(context), _LEAST_SHARE)
        share = min(share, widest / max(context), 1)
        margin = tuple(max(math.ceil(share * length), 2) for length in context)
        size = [chunk * chunks] * 2
        if picture.is_volume:
            # In proportion to their margins, tiles overlap least.
            share = min(margin[0] / margin[1], 1)
            depth = CHUNK_SLICES * max(round(share * side / CHUNK_SLICES), 2)
            size.insert(0, shape[0] if shape[0] <= depth + 2 * margin[0] else depth)
        pixel_bytes = BYTES_PER_PIXEL[len(shape)] + _BYTES_PER_CHANNEL * (picture.channel_count - 1)
        return cls(shape, tuple(size), chunk, margin, teacher.alignment(picture), pixel_bytes)

    @property
    def counts(self) -> tuple[int, ...]:
        """The tiles along each axis."""
        return tuple(math.ceil(n / size) for n, size in zip(self.shape, self.size, strict=True))

    def __len__(self) -> int:
        return math.prod(self.counts)

    def box(self, tile: int) -> Box:
        """The pixels that the tile decides."""
        sides = zip(self._place(tile), self.size, self.shape, strict=True)
        return tuple(slice(at * size, min((at + 1) * size, n)) for at, size, n in sides)

    def window(self, tile: int) -> Box:
        """The pixels that are solved for it. A narrow last tile looks further back."""
        around = padded(self.box(tile), self.margin, self.shape)
        return tuple(
            slice(max(min(part.start, part.stop - size), 0) // step * step, part.stop)
            for part, size, step in zip(around, self.size, self.alignment, strict=True)
        )

    def compared(self, tile: int) -> Box:
        """Where its labels are compared with others: the tile, and the inner half of its margin."""
        sides = zip(self.margin, self.size, strict=True)
        return padded(self.box(tile), [min(by // 2, size) for by, size in sides], self.shape)

    def neighbours(self, tile: int) -> Iterator[int]:
        """The tiles that touch it, even at a corner."""
        sides = zip(self._place(tile), self.counts, strict=True)
        for place in product(*(range(max(at - 1, 0), min(at + 2, n)) for at, n in sides)):
            if (other := int(np.ravel_multi_index(place, self.counts))) != tile:
                yield other

    @property
    def window_pixels(self) -> int:
        sides = zip(self.size, self.margin, self.shape, strict=True)
        return math.prod(min(size + 2 * margin, n) for size, margin, n in sides)

    @property
    def tile_bytes(self) -> int:
        return self.window_pixels * self.pixel_bytes

    def _place(self, tile: int) -> list[int]:
        return [int(at) for at in np.unravel_index(tile, self.counts)]
