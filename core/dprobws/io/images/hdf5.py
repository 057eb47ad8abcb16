"""HDF5, through h5py. Each dataset that could be an image is a series, in order of name."""

import io
import json
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from imagecodecs import deflate_decode
from numpy.typing import NDArray

from dprobws.errors import InputError
from dprobws.image import guess_axes
from dprobws.io.images.calibration import from_lengths
from dprobws.io.images.image_file import (
    BEST_DEFLATE_RATIO,
    ImageFile,
    Index,
    box_of,
    check_series,
    chunks_in,
)
from dprobws.io.images.levels import chunked_level

_DEFLATE = 1
_SZIP = 4
_LZF = 32000
# With shuffle, checksum, n-bit and scale-offset. Any other would load a plug-in.
_BUILT_IN_FILTERS = {_DEFLATE, _SZIP, _LZF, 2, 3, 5, 6}
_CHECKSUM = 3
_HARMLESS_BYTES = 2**26
_SPARE_BYTES = 1024  # For the headers that filters add.
_HEAP_START = b"GCOL\1\0\0\0"
_HEAP_HEADER = struct.Struct("<H6xQ")  # An object's number and size. The heap's size lies alike.


class _HeapCheckingFile(io.BufferedReader):
    """HDF5 loops for ever over a damaged heap of texts, so each is checked as it is read."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), super().readinto(buffer)
        if bytes(memoryview(buffer)[: len(_HEAP_START)]) == _HEAP_START:
            self._check_heap(start)
            self.seek(start + count)
        return count

    def _check_heap(self, start: int) -> None:
        end, at = start + self._header_at(start)[1], start + _HEAP_HEADER.size
        while at + _HEAP_HEADER.size <= end:
            number, size = self._header_at(at)
            # Number 0 is the free space, whose size includes its header.
            step = _HEAP_HEADER.size + size + -size % 8 if number else size
            at += step
            if not step or at > end:
                raise InputError("the file is damaged: its attributes cannot be read")

    def _header_at(self, position: int) -> tuple[int, ...]:
        self.seek(position)
        return _HEAP_HEADER.unpack(self.read(_HEAP_HEADER.size))


@contextmanager
def open_hdf5(path: Path, series: int) -> Iterator[ImageFile]:
    with _HeapCheckingFile(path) as raw, h5py.File(raw, "r") as file:
        names = []

        def note(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset) and (_is_elsewhere(item) or _is_image(item)):
                names.append(name)

        file.visititems(note)  # It follows no link to another file.
        if not names:
            raise InputError(
                "it holds no dataset of numbers with 2 to 5 axes (linked files are not read)"
            )
        check_series(series, len(names))
        data = file[names[series]]
        _check_safe(data)
        may_grow = _DEFLATE in _filters(data) and _could_harm(data.id.get_storage_size())
        read = partial(_read_deflated, data) if may_grow else data.__getitem__
        sizes = np.ravel(_attribute(data, "element_size_um"))
        named = _stated_axes(data)
        yield ImageFile.of(
            [chunked_level(data.shape, data.dtype, data.chunks, read)],
            named or _guessed_axes(data.shape, len(sizes)),
            data.dtype,
            guessed=not named,
            series=len(names),
            calibration=from_lengths(
                {axis: (size, "um") for axis, size in zip("XYZ", sizes[::-1], strict=False)}
            ),
            holds_ids=True,
        )


def _is_elsewhere(data: h5py.Dataset) -> bool:
    """Ask this first: even the shape of a virtual dataset may open other files."""
    return bool(data.is_virtual or data.external)


def _is_image(data: h5py.Dataset) -> bool:
    return 2 <= data.ndim <= 5 and data.dtype.kind in "biuf" and data.size > 0


def _check_safe(data: h5py.Dataset) -> None:
    if _is_elsewhere(data):
        raise InputError(
            f"the dataset {data.name!r:.80} is stored in other files, which are not read"
        )
    filters = _filters(data)
    if others := set(filters) - _BUILT_IN_FILTERS:
        raise InputError(
            f"HDF5 filter {min(others)} needs a plug-in, which is not run: save the file with gzip"
        )
    before_last = [one for one in filters if one != _CHECKSUM][:-1]
    if {_DEFLATE, _SZIP, _LZF} & set(before_last):
        raise InputError("filters after the compression are not supported: save the file with gzip")


def _filters(data: h5py.Dataset) -> list[int]:
    """In the order in which they were applied."""
    settings = data.id.get_create_plist()
    return [settings.get_filter(at)[0] for at in range(settings.get_nfilters())]


def _could_harm(deflated_bytes: int) -> bool:
    return deflated_bytes * BEST_DEFLATE_RATIO > _HARMLESS_BYTES


def _read_deflated(data: h5py.Dataset, index: Index) -> NDArray[Any]:
    """HDF5 inflates a chunk to any size, so those that could grow large are tried first."""
    size = math.prod(data.chunks) * data.dtype.itemsize
    buffer = np.empty(2 * size + _SPARE_BYTES, np.uint8)  # A longer chunk is an error.
    skipped = 1 << _filters(data).index(_DEFLATE)
    for place in chunks_in(box_of(data.shape, index)[0], data.chunks):
        corner = tuple(np.multiply(place, data.chunks).tolist())
        try:
            filter_mask, stored = data.id.read_direct_chunk(corner, out=buffer)
        except RuntimeError:  # It was never written. Asking first would search all chunks.
            continue
        if _could_harm(len(stored)) and not filter_mask & skipped:
            deflate_decode(stored, out=size + _SPARE_BYTES)
    return data[index]


def _attribute(data: h5py.Dataset, name: str) -> Any:
    """Empty unless it holds numbers or text. Reading another type could crash, if it is damaged."""
    if name not in data.attrs:
        return ()
    dtype = data.attrs.get_id(name).dtype
    return data.attrs[name] if dtype.kind in "iuf" or h5py.check_string_dtype(dtype) else ()


def _stated_axes(data: h5py.Dataset) -> str | None:
    """From ilastik's ``axistags``, or else from HDF5's own labels of dimensions."""
    if "axistags" in data.attrs:
        names = [axis["key"] for axis in json.loads(_attribute(data, "axistags"))["axes"]]
    else:
        names = [
            one.decode() if isinstance(one, bytes) else one
            for one in _attribute(data, "DIMENSION_LABELS")
        ]
    axes = "".join(names).upper()
    fits = len(axes) == len(set(axes)) == data.ndim and {"Y", "X"} <= set(axes) <= set("TZCYX")
    return axes if fits else None


def _guessed_axes(shape: tuple[int, ...], spatial_count: int) -> str:
    """Tools that give three element sizes, such as PlantSeg, put channels before the slices."""
    axes = guess_axes(shape)
    if spatial_count == 3 and axes in ("TZYX", "TZCYX"):
        return "TCZYX"[-len(shape) :]
    return axes
