"""TIFF: finding a file's images and their axes, and choosing the dialect of its metadata."""

import math
import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from dprobws.errors import InputError
from dprobws.image import full_scale, guess_axes
from dprobws.io.images import imagej, ome
from dprobws.io.images.arrays import mapped
from dprobws.io.images.calibration import Calibration, from_lengths
from dprobws.io.images.formats import CAMERA_RAW
from dprobws.io.images.image_file import TRUNCATED, ImageFile, StoredLevel, check_series
from dprobws.io.images.tiff_decoding import paged_level
from dprobws.io.images.tiff_pages import describe, noticing_damage, open_pages

_SAMPLED_SIDE = 2048
_UNNAMED = "IQ"
"""tifffile's letters for an axis that the file does not name."""


@contextmanager
def open_tiff(path: Path, series: int) -> Iterator[ImageFile]:
    with ExitStack() as stack:
        with noticing_damage():
            tiff = stack.enter_context(open_pages(path))
            if _is_camera_raw(tiff.pages.first):
                raise CAMERA_RAW.refusal()
            file = ome.open_member(path, tiff, series) or _open_series(tiff, series)
        yield file


def _is_camera_raw(first: Any) -> bool:
    """Most raw files begin with a preview, and keep the sensor's values in a page below it."""
    sensor = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
    pages = (first, *(first.pages or ()))
    return first.is_dng or any(page.photometric in sensor for page in pages)


def _open_series(tiff: Any, position: int) -> ImageFile:
    notes = tiff.imagej_metadata or {}
    if imagej.is_imitation(notes):
        tiff.is_imagej = False  # tifffile would call it corrupt, or misorder its planes.
    images = _images(tiff)
    check_series(position, len(images))
    series = images[position]
    page = series.keyframe
    shape, stored_axes = imagej.stack_axes(notes, series)
    axes, guessed = _named_axes(stored_axes.upper(), shape)
    if notes:
        measured = not notes.get("8bitcolor")
    else:
        measured = tiff.is_lsm or tiff.is_stk or tiff.pages.first.is_ome or "C" in stored_axes
    smaller = [
        one for one in series.levels[1:] if (one.ndim, one.dtype) == (len(shape), page.dtype)
    ]
    levels = [_level(series, shape), *(_level(one, one.shape) for one in smaller)]
    file = describe(page, levels, axes, measured)
    file = replace(file, guessed=guessed, series=len(images))
    if notes:
        return imagej.with_metadata(file, notes, page)
    if file.has_alpha and page.software == "tifffile.py" and not _is_real_alpha(file):
        return replace(file, has_alpha=False, guessed=True)
    if tiff.is_lsm:
        return _with_lsm_metadata(file, tiff.lsm_metadata or {})
    if tiff.is_svs and (microns := re.search(r"\|MPP = ([\d.]+)", page.description)):
        return replace(file, calibration=Calibration(dict.fromkeys("XY", float(microns[1])), "um"))
    return file


def _is_real_alpha(file: ImageFile) -> bool:
    """tifffile saves any array with an axis of four as RGBA, so the values have to tell.

    Interleaved bytes are RGBA by convention. Otherwise most of what shows must be fully opaque.
    """
    if file.axes[-1] == "S" and file.dtype == np.uint8:
        return True
    middle = {
        axis: slice(max(length - _SAMPLED_SIDE, 0) // 2, (length + _SAMPLED_SIDE) // 2)
        for axis, length in zip(file.axes, file.shape, strict=True)
        if axis in "YX"
    }
    index: dict[str, int | slice] = {"S": file.shape[file.axes.index("S")] - 1, **middle}
    alpha = file.load(tuple(index.get(axis, 0) for axis in file.axes))
    return bool(2 * np.count_nonzero(alpha == full_scale(file.dtype)) > np.count_nonzero(alpha))


def _images(tiff: tifffile.TiffFile) -> list[Any]:
    """The file's separate images, without thumbnails."""
    images = [
        series
        for series in tiff.series
        if not series.keyframe.is_reduced and (series.kind, series.name) != ("svs", "Thumbnail")
    ] or tiff.series
    first = images[0]
    alike = all(
        len(one) == 1 and (one.shape, one.dtype) == (first.shape, first.dtype) for one in images
    )
    if len(images) > 1 and alike and first.shape == first.keyframe.shape:
        # A stack that was written one page at a time.
        pages = [series[0] for series in images]
        shape, axes = (len(pages), *first.shape), "I" + first.axes
        return [tifffile.TiffPageSeries(pages, shape, first.dtype, axes, parent=tiff)]
    return images


def _named_axes(axes: str, shape: tuple[int, ...]) -> tuple[str, bool]:
    """A name for every axis, and whether any is guessed."""
    has_plane = {"Y", "X"} <= set(axes)
    if has_plane and not set(axes) & set(_UNNAMED):
        return axes, False
    # Planar samples among unnamed axes are most likely tifffile's default for 3 or 4 planes.
    is_bare = set(axes) <= set(_UNNAMED + "SYX") and not axes.endswith("S")
    if not has_plane or (is_bare and len(axes) <= 5):
        return guess_axes(shape), True
    # From the innermost outwards, unnamed axes are slices, then time, then other stacks.
    free = [letter for letter in "QITZ" if letter in _UNNAMED or letter not in axes]
    letters = list(axes)
    unnamed = [at for at, axis in enumerate(axes) if axis in _UNNAMED]
    for at in reversed(unnamed):
        letters[at] = free.pop() if shape[at] > 1 else "1"
    return "".join(letters), any(shape[at] > 1 for at in unnamed)


def _level(series: Any, shape: tuple[int, ...]) -> StoredLevel:
    if series.dataoffset is not None:  # Uncompressed and in one piece, perhaps with no page list.
        dtype = series.dtype.newbyteorder(series.parent.byteorder)
        place = Path(series.parent.filehandle.path), dtype, series.dataoffset, shape
        return StoredLevel(shape, None, lambda index: np.array(mapped(*place)[index]))

    def find_pages(numbers: list[int]) -> Generator[tuple[int, Any], None, None]:
        if len(series) * series.keyframe.size < math.prod(shape):
            raise InputError(TRUNCATED)
        return ((at, series[number]) for at, number in enumerate(numbers))

    return paged_level(find_pages, series.keyframe, shape)


def _with_lsm_metadata(file: ImageFile, notes: dict[str, Any]) -> ImageFile:
    """Zeiss gives lengths in metres and times in seconds."""
    lengths = {axis: (notes[f"VoxelSize{axis}"] * 1e6, "um") for axis in "XYZ"}
    return replace(
        file,
        calibration=from_lengths(lengths).with_time(notes.get("TimeIntervall"), "s"),
        channel_names=tuple(notes.get("ChannelColors", {}).get("ColorNames", ())),
    )
