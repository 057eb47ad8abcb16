"""What an opener learns from a file's header, before it spends memory on the pixels."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.errors import InputError
from dprobws.image import size_text
from dprobws.io.images.calibration import Calibration

MAX_PIXELS = 160_000_000
MAX_BYTES = 4 * 2**30
MAX_CHANNELS = 4096
MAX_PLANES = 100_000
SIZE_LIMIT = f"the limit is {MAX_PIXELS:,} pixels and {MAX_BYTES // 2**30} GiB"
TRUNCATED = "the file is truncated: it ends before its pixels do"
BEST_DEFLATE_RATIO = 1032
OUR_MARK = "dprobws"
"""The "Software" entry of the PNG and TIFF files that we write."""

Index = tuple[int | slice, ...]
"""For each axis of a file, one position or a slice."""


class StoredLevel(NamedTuple):
    """One resolution of an image, of which any box can be decoded by itself.

    Attributes
    ----------
    chunks
        The shape of the pieces that are decoded whole. None if the values are not compressed.
    load
        Decodes what an index selects. Its slices may be empty, and have steps if `chunks` is None.
    """

    shape: tuple[int, ...]
    chunks: tuple[int, ...] | None
    load: Callable[[Index], NDArray[Any]]


@dataclass(frozen=True)
class ImageFile:
    """One image of an open file.

    Attributes
    ----------
    axes
        A letter for each axis of `shape`: Y and X; C for channels and S for the samples of a
        colour; Z, T and others for stacks; "1" for an unnamed axis of length 1.
    load
        Decodes the part that an index into `shape` selects. Its slices are whole axes.
    guessed
        The file does not name its axes, so `axes` rests on the shape alone.
    series
        How many separate images the file holds.
    palette
        ``(entries, 4)`` RGBA colours, if the values are indices.
    value_table
        The measured quantity that each stored value stands for, if they differ.
    no_data
        The value that marks a pixel as not measured.
    orientation
        As in EXIF, from 1 to 8. It is a function because a PNG may give it after the pixels.
    lossy
        The compression has changed the values.
    holds_ids
        The file cannot have come from a paint program.
    files
        The other members of a set of files.
    own_plane
        The position that this member holds in its set, such as ``{"t": 3}``.
    levels
        The image at full resolution, and then its pyramid. Empty if it is only decoded whole.
    affine
        As in `Picture`.
    identifying_files
        For a folder, a sample of its files by which to recognise it.
    """

    shape: tuple[int, ...]
    axes: str
    dtype: np.dtype[Any]
    load: Callable[[Index], NDArray[Any]]
    guessed: bool = False
    series: int = 1
    has_alpha: bool = False
    palette: NDArray[Any] | None = None
    value_table: NDArray[Any] | None = None
    no_data: float | None = None
    orientation: Callable[[], int] = lambda: 1
    calibration: Calibration = field(default_factory=Calibration)
    icc_profile: bytes | None = None
    channel_names: tuple[str, ...] = ()
    lossy: bool = False
    holds_ids: bool = False
    files: tuple[Path, ...] = ()
    own_plane: dict[str, int] = field(default_factory=dict)
    levels: tuple[StoredLevel, ...] = ()
    affine: NDArray[np.float64] | None = None
    identifying_files: tuple[Path, ...] = ()

    @classmethod
    def of(
        cls, levels: list[StoredLevel], axes: str, dtype: np.dtype[Any], **known: Any
    ) -> "ImageFile":
        """An image that can be read in parts, from its levels."""
        return cls(levels[0].shape, axes, dtype, levels[0].load, levels=tuple(levels), **known)


def box_of(shape: tuple[int, ...], index: Index) -> tuple[list[range], tuple[int, ...]]:
    """The positions that `index` selects along each axis, and the shape of what it gives."""
    pairs = list(zip(shape, index, strict=True))
    box = [range(n)[at] if isinstance(at, slice) else range(at, at + 1) for n, at in pairs]
    kept = (len(taken) for taken, at in zip(box, index, strict=True) if isinstance(at, slice))
    return box, tuple(kept)


def chunks_in(box: list[range], chunk_shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """The place in the grid of each chunk that a box touches. The box must not be empty."""
    sides = zip(box, chunk_shape, strict=True)
    return product(*(range(taken[0] // size, taken[-1] // size + 1) for taken, size in sides))


def paste(out: NDArray[Any], box: list[range], piece: NDArray[Any], corner: Iterable[int]) -> None:
    """Copy what lies inside `box`, which `out` holds, of a piece that starts at `corner`."""
    into, out_of = [], []
    for taken, start, length in zip(box, corner, piece.shape, strict=True):
        first = max(taken.start, start)
        stop = max(first, min(taken.stop, start + length))
        into.append(slice(first - taken.start, stop - taken.start))
        out_of.append(slice(first - start, stop - start))
    out[tuple(into)] = piece[tuple(out_of)]


def fits_limits(spatial_shape: tuple[int, ...], channels: int, dtype: np.dtype[Any]) -> bool:
    count = math.prod(spatial_shape)
    return count <= MAX_PIXELS and count * channels * dtype.itemsize <= MAX_BYTES


def check_size(spatial_shape: tuple[int, ...], channels: int, dtype: np.dtype[Any]) -> None:
    count = math.prod(spatial_shape)
    if count <= 0 or channels <= 0:
        raise InputError("the image is empty")
    if channels > MAX_CHANNELS:
        raise InputError(f"{channels:,} channels are too many: the limit is {MAX_CHANNELS:,}")
    if not fits_limits(spatial_shape, channels, dtype):
        raise InputError(f"the image is too large, at {size_text(spatial_shape)}: {SIZE_LIMIT}")


def check_series(series: int, count: int) -> None:
    if not 0 <= series < count:
        raise InputError(f"there is no series {series}: they run from 0 to {count - 1}")
