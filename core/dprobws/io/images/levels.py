"""Describing a reader's frames or chunks as a `StoredLevel`."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import Box
from dprobws.errors import InputError
from dprobws.io.images.image_file import MAX_BYTES, SIZE_LIMIT, Index, StoredLevel, box_of
from dprobws.runtime.memory import require_memory
from dprobws.runtime.progress import report

_ORDINARY_CHUNK_BYTES = 2**28
_TINY_CHUNK = 256
_MAX_TINY_CHUNKS = 20_000


def framed_level(
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    frame_chunks: tuple[int, ...],
    read: Callable[[tuple[int, ...], Box], NDArray[Any]],
    is_compressed: bool = True,
) -> StoredLevel:
    """An array that is read one frame at a time.

    A frame is the last axes, as many as `frame_chunks` has. ``read(position, box)`` gives a box
    of the frame at a position along the other axes. Unless it `is_compressed`, a frame may be of
    any size, and the box may have steps.
    """
    outer = len(shape) - len(frame_chunks)
    if is_compressed:
        check_chunk(shape, frame_chunks, dtype)

    def load(index: Index) -> NDArray[Any]:
        box, result_shape = box_of(shape, index)
        count = math.prod(map(len, box[:outer]))
        frames = np.empty((count, *map(len, box[outer:])), dtype)
        inner = tuple(slice(taken.start, taken.stop, taken.step) for taken in box[outer:])
        for number, position in enumerate(product(*box[:outer]) if frames.size else ()):
            report("Reading the image", number / count)
            frames[number] = read(position, inner)
        return frames.reshape(result_shape)

    return StoredLevel(shape, (*[1] * outer, *frame_chunks) if is_compressed else None, load)


def chunked_level(
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    chunks: tuple[int, ...] | None,
    read: Callable[[Index], NDArray[Any]],
) -> StoredLevel:
    """An array whose reader takes any index. Chunks that would exhaust it are refused."""
    if chunks:
        check_chunk(shape, chunks, dtype)
        size = math.prod(chunks)
        if size < _TINY_CHUNK and math.prod(shape) > size * _MAX_TINY_CHUNKS:
            raise InputError(
                f"its chunks of shape {chunks} are too small for so large an image: "
                f"save it with chunks of at least {_TINY_CHUNK} values"
            )

    def load(index: Index) -> NDArray[Any]:
        _, result_shape = box_of(shape, index)
        return np.empty(result_shape, dtype) if 0 in result_shape else np.asarray(read(index))

    return StoredLevel(shape, chunks, load)


def check_chunk(shape: tuple[int, ...], chunks: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuse pieces that are far larger than the image, or than can be decoded."""
    count = math.prod(chunks)
    size, whole = count * dtype.itemsize, math.prod(shape) * dtype.itemsize
    if size > MAX_BYTES:
        raise InputError(f"the image is too large, in pieces of shape {chunks}: {SIZE_LIMIT}")
    if size > max(whole, _ORDINARY_CHUNK_BYTES):
        raise InputError(f"it is stored in pieces of shape {chunks}, which are too large for it")
    require_memory(size, count, "Decoding one piece of it", "values")
