"""Decoding only the pages, strips and tiles of a TIFF that are asked for, and safely."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, TIFF

from dprobws.errors import InputError
from dprobws.io.images.image_file import (
    MAX_BYTES,
    SIZE_LIMIT,
    TRUNCATED,
    Index,
    StoredLevel,
    box_of,
    chunks_in,
    paste,
)
from dprobws.io.images.integrity import check_jpeg_end, check_lzw, is_jpeg_2000, stated_values

# Some writers fill a short strip up to whole blocks, or add channels to grey.
_MOST_PADDING = 4
_SPARE_VALUES = 2**22
# These are rare, so they are simply tried with a buffer of the right size, which they respect.
_DECODED_INTO_BUFFER = {
    COMPRESSION.JPEGXL,
    COMPRESSION.JPEGXL_DNG,
    COMPRESSION.JPEGXR,
    COMPRESSION.JPEGXR_NDPI,
    COMPRESSION.LERC,
    COMPRESSION.PNG,
    COMPRESSION.WEBP,
}

FindPages = Callable[[list[int]], Generator[tuple[int, Any], None, None]]
"""Takes page numbers, and yields each page with its position among them, in any order."""


def paged_level(find_pages: FindPages, first: Any, shape: tuple[int, ...]) -> StoredLevel:
    """An array of `shape` that is stored in pages, all of which must be like `first`."""
    outer = next(n for n in range(len(shape) + 1) if math.prod(shape[n:]) <= first.size)
    inner = shape[outer:]
    # tifffile gives every page five axes. This pairs the array's own with them, if it can.
    own, five = ([at for at, n in enumerate(one) if n > 1] for one in (inner, first.shaped))
    is_reshaped = [inner[at] for at in own] != [first.shaped[at] for at in five]
    pairs = {} if is_reshaped else dict(zip(own, five, strict=True))
    segment = _segment_shape(first)
    chunks = (segment[pairs[at]] if at in pairs else n for at, n in enumerate(inner))

    def load(index: Index) -> NDArray[Any]:
        box, result_shape = box_of(shape, index)
        if 0 in result_shape:
            return np.empty(result_shape, first.dtype)
        numbers = np.ravel_multi_index(np.ix_(*box[:outer]), shape[:outer]) if outer else 0
        page_box = [range(length) for length in first.shaped]
        for at, place in pairs.items():
            page_box[place] = box[outer + at]
        size = [np.size(numbers), *map(len, page_box)]
        if math.prod(size) * first.dtype.itemsize > MAX_BYTES:
            raise InputError(f"the image is too large: {SIZE_LIMIT}")
        planes = np.empty(size, first.dtype)
        with closing(find_pages(np.ravel(numbers).tolist())) as pages:
            for position, page in pages:
                if page is None or (page.shape, page.dtype) != (first.shape, first.dtype):
                    raise InputError(
                        "some planes of this image are missing, or differ in size or type"
                    )
                _decode(page, page_box, planes[position])
        if is_reshaped:
            planes = planes.reshape(-1, *inner)[(slice(None), *index[outer:])]
        return planes.reshape(result_shape)

    return StoredLevel(shape, (*[1] * outer, *chunks), load)


def _segment_shape(page: Any) -> tuple[int, ...]:
    """Of a strip or tile, as planar samples, slices, rows, columns and interleaved samples."""
    samples = page.shaped[-1]
    if page.is_tiled:
        return 1, page.tiledepth, page.tilelength, page.tilewidth, samples
    return 1, 1, page.rowsperstrip or page.imagelength, page.imagewidth, samples


def _decode(page: Any, box: list[range], out: NDArray[Any]) -> None:
    key, offsets, lengths = page.keyframe, page.dataoffsets, page.databytecounts
    if out.shape == key.shaped:
        for offset, length in zip(offsets, lengths, strict=True):
            _checked_segment(page, offset, length)
        page.asarray(out=out.reshape(key.shape))
        return
    sizes = _segment_shape(key)
    counts = [math.ceil(length / size) for length, size in zip(key.shaped, sizes, strict=True)]
    out[...] = key.nodata  # What a sparse file leaves out.
    for place in chunks_in(box, sizes):
        number = int(np.ravel_multi_index(place, counts))
        offset, length = offsets[number], lengths[number]
        if offset and length:
            data = _checked_segment(page, offset, length) or _bytes(page, offset, length)
            values, corner, _ = key.decode(
                data, number, jpegtables=page.jpegtables, jpegheader=key.jpegheader
            )
            paste(out, box, values[None], corner)


def _checked_segment(page: Any, offset: int, length: int) -> bytes | None:
    """Check a strip or tile. Gives its bytes if they had to be read for that."""
    key = page.keyframe
    if offset + length > page.parent.filehandle.size:
        raise InputError(TRUNCATED)
    is_image = key.compression in TIFF.IMAGE_COMPRESSIONS or key.compression == COMPRESSION.LERC
    if not (offset and length) or not (is_image or key.compression == COMPRESSION.LZW):
        return None
    data = _bytes(page, offset, length)
    if is_image:
        _check_image(key, data)
    else:
        from imagecodecs import bitorder_decode

        check_lzw(bytes(bitorder_decode(data)) if key.fillorder == 2 else data)
    return data


def _check_image(key: Any, data: bytes) -> None:
    """A strip or tile that is an image file states its own size, which its decoder would trust."""
    if key.compression == COMPRESSION.JPEG or is_jpeg_2000(data):
        check_jpeg_end(data)
    most = _MOST_PADDING * math.prod(key.chunks) + _SPARE_VALUES
    if key.compression in _DECODED_INTO_BUFFER:
        buffer = np.empty(most * key.dtype.itemsize, np.uint8)
        TIFF.DECOMPRESSORS[key.compression](data, out=buffer.data)
    elif stated_values(data) > most:
        raise InputError("the file is damaged: a strip or tile is larger than its place")


def _bytes(page: Any, offset: int, length: int) -> bytes:
    page.parent.filehandle.seek(offset)
    return page.parent.filehandle.read(length)
