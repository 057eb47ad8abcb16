"""A label id for each pixel, as sparse immutable tiles. Seeds and objects are both held this way.

An edit makes a new `LabelTiles` that shares every tile it did not touch (copy on write). So a
snapshot copies no pixels, an undo step holds only what changed, and two versions are compared
without reading the tiles that they share. An index from ids to tiles makes the work on one label
independent of how many others there are.
"""

from __future__ import annotations

import hashlib
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dprobws.boxes import (
    Box,
    bounding_box,
    box_shape,
    corner,
    disjoint,
    enclosing,
    moved,
    overlap,
    padded,
    whole_box,
)
from dprobws.errors import InputError
from dprobws.runtime.cache import cached_property
from dprobws.runtime.persistent import PersistentMap

TileIndex = tuple[int, ...]

SEED_TYPE = np.int32
TILE_SIDES = {2: 128, 3: 32}
MAX_ARRAY_PIXELS = 160_000_000
_TILE_OVERHEAD = 200  # Bytes for the array object around a tile's pixels.


def check_array_size(shape: tuple[int, ...]) -> None:
    """Refuse a map of more pixels than any image that is held in memory."""
    if math.prod(shape) > MAX_ARRAY_PIXELS:
        raise InputError(
            f"this needs {math.prod(shape):,} pixels in memory at once, and the limit is "
            f"{MAX_ARRAY_PIXELS:,}: it is not available for an image of this size"
        )


class Pixels(NamedTuple):
    """A set of pixels: those of `box` where `mask` is true."""

    box: Box
    mask: NDArray[np.bool_]

    @classmethod
    def of(cls, mask: NDArray[np.bool_], box: Box | None = None) -> Pixels:
        """In the smallest box. `mask` is not empty, and covers `box` or the whole picture."""
        tight = bounding_box(mask)
        return cls(moved(tight, corner(box)) if box else tight, mask[tight])


@dataclass(frozen=True, eq=False, repr=False)
class LabelTiles:
    """One version of a label map. Versions compare by identity; tiles that are all 0 are absent."""

    shape: tuple[int, ...]
    _tiles: PersistentMap[TileIndex, NDArray[Any]] = field(default_factory=PersistentMap)
    _places: PersistentMap[int, tuple[TileIndex, ...]] = field(default_factory=PersistentMap)
    """The tiles that hold each id."""

    @classmethod
    def of(cls, ids: NDArray[Any]) -> LabelTiles:
        empty = cls(ids.shape)
        return empty.with_tiles((at, ids[empty.box(at)]) for at in empty._indices(empty.whole))

    def __bool__(self) -> bool:
        return bool(self._tiles)

    def __contains__(self, id: int) -> bool:
        return self._places.get(id) is not None

    @property
    def whole(self) -> Box:
        return whole_box(self.shape)

    @property
    def count(self) -> int:
        """How many labels have pixels."""
        return len(self._places)

    def ids(self) -> list[int]:
        """The labels that have pixels, ascending."""
        return sorted(self._places)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The smallest type that holds every id."""
        return np.min_scalar_type(max(self._places, default=0))

    def read(self, box: Box | None = None, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """A new array of the ids in `box`, or of all; by default int32 if that holds them."""
        box = box or self.whole
        check_array_size(box_shape(box))
        held = self._held(box)
        if dtype is None:
            large = (tile for _, tile in held if tile.itemsize >= 4)
            fits = all(tile.max() <= np.iinfo(SEED_TYPE).max for tile in large)
            dtype = SEED_TYPE if fits else np.uint64
        ids = np.zeros(box_shape(box), dtype)
        for at, tile in held:
            place = self.box(at)
            ids[overlap(box, place)] = tile[overlap(place, box)]
        return ids

    def at(self, pixel: Iterable[int]) -> int:
        """The id of one pixel."""
        return int(self.read(tuple(slice(at, at + 1) for at in pixel)).item())

    def tiles(self, box: Box | None = None) -> Iterator[tuple[Box, NDArray[Any]]]:
        """The tiles that meet `box` and are not all 0, in reading order. Do not write to them."""
        return ((self.box(at), tile) for at, tile in self._held(box or self.whole))

    def ids_in(self, box: Box) -> list[int]:
        """The labels that have pixels in `box`, ascending."""
        parts = (tile[overlap(place, box)] for place, tile in self.tiles(box))
        return sorted({id for part in parts for id in _ids_in(part)})

    def cropped(self, box: Box) -> LabelTiles:
        return LabelTiles.of(self.read(box)) if self._held(box) else LabelTiles(box_shape(box))

    def checksum(self, box: Box) -> bytes:
        """Equal for two versions only if they hold the same ids in `box`."""
        digest = hashlib.sha256()
        for at, tile in self._held(box):
            digest.update(f"{at} {tile.dtype}".encode() + tile.tobytes())
        return digest.digest()

    def boxes_with(self, id: int) -> list[Box]:
        return [self.box(at) for at in self._places.get(id, ())]

    def bounds(self, id: int) -> Box:
        """The smallest box of a label that has pixels. Only its outermost tiles are read."""
        places = np.array(self._places[id])
        is_outer = ((places == places.min(0)) | (places == places.max(0))).any(1)
        outer = (tuple(at) for at in places[is_outer].tolist())
        return enclosing(Pixels.of(self._tiles[at] == id, self.box(at)).box for at in outer)

    def pixels(self, id: int) -> Pixels:
        """The pixels of a label that has some."""
        box = enclosing(self.boxes_with(id))
        return Pixels.of(self.read(box) == id, box)

    def pieces(self, id: int) -> list[Pixels]:
        """A label's pixels in sets that do not touch, so that parts far apart cost no more."""
        groups = disjoint(padded(box, 1, self.shape) for box in self.boxes_with(id))
        return [Pixels.of(self.read(box) == id, box) for box in groups]

    def occupied_slices(self, axis: int) -> NDArray[np.intp]:
        """The positions along `axis` that hold an id."""
        occupied = np.zeros(self.shape[axis], bool)
        others = tuple(other for other in range(len(self.shape)) if other != axis)
        for box, tile in self.tiles():
            occupied[box[axis]] |= tile.any(axis=others)
        return np.flatnonzero(occupied)

    def written(self, writes: Iterable[tuple[Pixels, int | NDArray[Any]]]) -> LabelTiles:
        """The version in which each set of pixels has an id, or those of an array over its box."""
        edited: dict[TileIndex, NDArray[Any]] = {}
        for (box, mask), ids in writes:
            for at in self._indices(box):
                place = self.box(at)
                part = overlap(box, place)
                if not mask[part].any():
                    continue
                is_covered = mask[part].shape == box_shape(place) and mask[part].all()
                if is_covered and not isinstance(ids, np.ndarray):
                    edited[at] = _uniform(int(ids), box_shape(place))
                    continue
                if at not in edited:
                    edited[at] = self.read(place, SEED_TYPE)
                elif not edited[at].flags.writeable:
                    edited[at] = edited[at].copy()
                values = ids[part] if isinstance(ids, np.ndarray) else ids
                np.copyto(edited[at][overlap(place, box)], values, "unsafe", mask[part])
        return self.with_tiles(edited.items())

    def filled(self, sets: Iterable[Pixels], id: int) -> LabelTiles:
        return self.written((pixels, id) for pixels in sets)

    def overlaid(self, other: LabelTiles) -> LabelTiles:
        """With the ids of `other` wherever it has one."""
        if not self:
            return other
        return self.written((Pixels(box, tile != 0), tile) for box, tile in other.tiles())

    def outside(self, other: LabelTiles) -> LabelTiles:
        """With 0 wherever `other` has an id."""
        return self.filled((Pixels(box, other.read(box) != 0) for box, _ in self.tiles()), 0)

    def relabelled(self, new_ids: Mapping[int, int]) -> LabelTiles:
        """With each of these ids replaced by another, all at once. A new id of 0 erases."""
        edited: dict[TileIndex, NDArray[Any]] = {}
        for old, new in new_ids.items():
            for at in self._places.get(old, ()):
                if is_uniform(tile := self._tiles[at]):
                    edited[at] = _uniform(new, tile.shape)
                    continue
                if at not in edited:
                    edited[at] = tile.astype(SEED_TYPE)
                edited[at][tile == old] = new
        return self.with_tiles(edited.items())

    def only(self, id: int) -> LabelTiles:
        """With 0 in place of all other ids."""
        own = ((at, self._tiles[at]) for at in self._places.get(id, ()))
        return LabelTiles(self.shape).with_tiles(
            (at, tile if is_uniform(tile) else np.where(tile == id, tile, 0)) for at, tile in own
        )

    def without(self, ids: Iterable[int]) -> LabelTiles:
        return self.relabelled(dict.fromkeys(ids, 0))

    def with_tiles(self, tiles: Iterable[tuple[TileIndex, NDArray[Any]]]) -> LabelTiles:
        """The version with copies of these whole tiles; this one if they change nothing."""
        changed: dict[TileIndex, NDArray[Any] | None] = {}
        entered: dict[int, set[TileIndex]] = defaultdict(set)
        left: dict[int, set[TileIndex]] = defaultdict(set)
        for at, pixels in tiles:
            old, new = self._tiles.get(at), _stored(pixels)
            if new is old or (new is not None and old is not None and np.array_equal(new, old)):
                continue
            changed[at] = new
            before, after = _ids_in(old), _ids_in(new)
            for id in after - before:
                entered[id].add(at)
            for id in before - after:
                left[id].add(at)
        if not changed:
            return self
        places = {
            id: tuple(sorted(set(self._places.get(id, ())) - left[id] | entered[id])) or None
            for id in entered.keys() | left.keys()
        }
        return LabelTiles(self.shape, self._tiles.updated(changed), self._places.updated(places))

    def differences(self, other: LabelTiles) -> list[Box]:
        """The boxes outside which two versions are certainly equal."""
        return [self.box(at) for at in self._tiles.differing_keys(other._tiles)]

    def equals(self, other: LabelTiles) -> bool:
        """Whether both versions hold the same ids, however they came about."""
        return all(
            np.array_equal(self._tiles.get(at), other._tiles.get(at))
            for at in self._tiles.differing_keys(other._tiles)
        )

    def bytes_beyond(self, other: LabelTiles) -> int:
        """The memory that this version takes and does not share with `other`."""
        own = map(self._tiles.get, self._tiles.differing_keys(other._tiles))
        sizes = (0 if is_uniform(tile) else tile.nbytes for tile in own if tile is not None)
        pixels = sum(size + _TILE_OVERHEAD for size in sizes)
        maps = self._tiles.bytes_beyond(other._tiles) + self._places.bytes_beyond(other._places)
        return pixels + maps

    def box(self, index: TileIndex) -> Box:
        """The pixels that a tile covers."""
        side = TILE_SIDES[len(self.shape)]
        return tuple(
            slice(at * side, min((at + 1) * side, size))
            for at, size in zip(index, self.shape, strict=True)
        )

    def _spans(self, box: Box) -> list[range]:
        side = TILE_SIDES[len(self.shape)]
        return [range(part.start // side, math.ceil(part.stop / side)) for part in box]

    def _indices(self, box: Box) -> Iterator[TileIndex]:
        return itertools.product(*self._spans(box))

    def _held(self, box: Box) -> list[tuple[TileIndex, NDArray[Any]]]:
        """Found by going through the box or through the tiles, whichever is less."""
        spans, places = self._spans(box), self._indices(box)
        if math.prod(map(len, spans)) > len(self._tiles):
            places = (at for at in sorted(self._tiles) if all(map(range.__contains__, spans, at)))
        return [(at, tile) for at in places if (tile := self._tiles.get(at)) is not None]


def is_uniform(tile: NDArray[Any]) -> bool:
    """Whether a tile holds one id throughout, which is then stored once."""
    return not any(tile.strides)


@lru_cache(64)
def _uniform(id: int, shape: tuple[int, ...]) -> NDArray[Any]:
    return np.broadcast_to(np.array(id, np.min_scalar_type(id)), shape)


def _stored(pixels: NDArray[Any]) -> NDArray[Any] | None:
    """A copy in the smallest type; None if it is all 0."""
    largest = pixels.flat[0] if is_uniform(pixels) else pixels.max()
    if not largest:
        return None
    if is_uniform(pixels) or pixels.min() == largest:
        return _uniform(int(largest), pixels.shape)
    return pixels.astype(np.min_scalar_type(largest))


def _ids_in(tile: NDArray[Any] | None) -> set[int]:
    if tile is None:
        return set()
    if is_uniform(tile):
        return {int(tile.flat[0])} - {0}
    pixels = tile.ravel()
    run_starts = pixels[1:][pixels[1:] != pixels[:-1]]
    return {*run_starts.tolist(), int(pixels[0])} - {0}
