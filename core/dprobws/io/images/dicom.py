"""DICOM, through pydicom: one file with its frames, or a folder whose files are slices."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

from dprobws.boxes import Box
from dprobws.errors import InputError
from dprobws.io.images import dicom_jpeg
from dprobws.io.images.calibration import Calibration, from_lengths
from dprobws.io.images.formats import dicom_files
from dprobws.io.images.image_file import MAX_PLANES, ImageFile, check_series
from dprobws.io.images.levels import framed_level
from dprobws.io.images.values import rescaled, rescaled_type
from dprobws.runtime.progress import report

_UNEVEN = 0.01  # The share by which the gaps between slices may differ, as positions are rounded.
_LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])

dicom_jpeg.register()


class _Frame(NamedTuple):
    path: Path
    header: Any
    number: int

    def get(self, group: str, name: str, default: Any = None) -> Any:
        """An attribute, which a multi-frame file may give for each frame, or for all in a group."""
        own = self.header.get("PerFrameFunctionalGroupsSequence") or ()
        shared = self.header.get("SharedFunctionalGroupsSequence") or ()
        holders = [*own[self.number : self.number + 1], *shared]
        places = [item for holder in holders for item in holder.get(f"{group}Sequence") or ()]
        values = (place.get(name) for place in (*places, self.header))
        return next((value for value in values if value not in (None, "")), default)

    def position(self) -> NDArray[np.float64]:
        return np.array(self.get("PlanePosition", "ImagePositionPatient", [np.nan] * 3), float)

    def directions(self) -> NDArray[np.float64]:
        """The directions in the patient of x, y and the normal, as rows."""
        stated = self.get("PlaneOrientation", "ImageOrientationPatient", [np.nan] * 6)
        across, down = np.array(stated, float).reshape(2, 3)
        return np.array([across, down, np.cross(across, down)])

    def line(self) -> tuple[float, float]:
        get = partial(self.get, "PixelValueTransformation")
        return float(get("RescaleSlope", 1)), float(get("RescaleIntercept", 0))

    def decode(self) -> NDArray[Any]:
        header = self.header
        is_deflated = header.file_meta.TransferSyntaxUID.is_deflated
        source = pydicom.dcmread(self.path) if is_deflated else self.path
        values = pixel_array(source, index=self.number)
        if header.PhotometricInterpretation == "MONOCHROME1":  # The lowest value is white.
            is_unsigned = values.dtype.kind == "u"
            values = (2**header.BitsStored - 1 if is_unsigned else -1) - values
        return rescaled(values, *self.line())


@contextmanager
def open_dicom(path: Path, series: int) -> Iterator[ImageFile]:
    stacks = _folder_series(path) if path.is_dir() else [_frames(path)]
    if not any(stacks):
        raise InputError("this DICOM data holds no image: open a slice, or the folder of slices")
    check_series(series, len(stacks))
    frames = stacks[series]
    header = frames[0].header
    _check_supported(header)
    stored = _stored_type(header)
    dtype = rescaled_type(stored, map(_Frame.line, frames))
    size = header.Rows, header.Columns, header.SamplesPerPixel

    times = _time_points(frames)

    def read(position: tuple[int, ...], box: Box) -> NDArray[Any]:
        return times[position[0]][position[1]].decode().reshape(size)[box]

    calibration, affine = _geometry(times[0])
    members = (
        tuple(dict.fromkeys(frame.path.absolute() for frame in frames)) if path.is_dir() else ()
    )
    yield ImageFile.of(
        [framed_level((len(times), len(times[0]), *size), dtype, size, read)],
        "TZYXS",
        dtype,
        series=len(stacks),
        palette=_palette(header, stored),
        calibration=calibration.with_time(header.get("FrameTime"), "ms"),
        affine=affine,
        lossy=header.get("LossyImageCompression") == "01",
        holds_ids=header.SamplesPerPixel == 1,
        files=members,
        identifying_files=members[:: len(members) // 32 + 1],
    )


def _frames(path: Path) -> list[_Frame]:
    header = pydicom.dcmread(path, stop_before_pixels=True)
    count = int(header.get("NumberOfFrames") or 1) if "Rows" in header else 0
    if count > MAX_PLANES:
        raise InputError(f"it has too many frames: the limit is {MAX_PLANES:,}")
    return [_Frame(path, header, number) for number in range(count)]


def _folder_series(folder: Path) -> list[list[_Frame]]:
    """The slices of each series, in their order in space. A scout view is a series of its own."""
    groups, paths = defaultdict(list), list(dicom_files(folder))
    for count, path in enumerate(paths):
        report("Reading the headers", count / len(paths))
        for frame in _frames(path):
            get, plane = frame.header.get, np.nan_to_num(frame.directions()).round(2)
            kind = get("Rows"), get("Columns"), _stored_type(frame.header), *plane.flat
            groups[get("SeriesInstanceUID"), *kind].append(frame)

    def order(frame: _Frame) -> tuple[float, int]:
        height = np.nan_to_num(frame.position() @ frame.directions()[2])
        return float(height), int(frame.header.get("InstanceNumber") or 0)

    return [sorted(frames, key=order) for frames in groups.values()]


def _time_points(frames: list[_Frame]) -> list[list[_Frame]]:
    """The slices at each time. A series in which every place recurs equally often is in time."""
    header = frames[0].header
    if "FrameTime" in header or "FrameTimeVector" in header:
        return [[frame] for frame in frames]
    has_own_places = "PerFrameFunctionalGroupsSequence" in header or frames[-1].number == 0
    if has_own_places and np.isfinite(frames[0].position()).all():
        by_place = defaultdict(list)
        for frame in frames:
            by_place[tuple(frame.position().round(2))].append(frame)
        if len(set(map(len, by_place.values()))) == 1:
            return [list(slices) for slices in zip(*by_place.values(), strict=True)]
    return [frames]


def _check_supported(header: Any) -> None:
    if "TotalPixelMatrixColumns" in header:
        raise InputError("DICOM whole-slide images are not supported: convert it to OME-TIFF")
    syntax = header.file_meta.TransferSyntaxUID
    with suppress(NotImplementedError):
        if get_decoder(syntax).is_available:
            return
    raise InputError(f"DICOM compression {syntax.name!r:.100} is not supported")


def _stored_type(header: Any) -> np.dtype[Any]:
    # Only floating-point pixels have no representation.
    kind = {0: "u", 1: "i", None: "f"}[header.get("PixelRepresentation")]
    return np.dtype(f"{kind}{max(1, header.BitsAllocated // 8)}")


def _palette(header: Any, stored: np.dtype[Any]) -> NDArray[np.uint8] | None:
    if header.PhotometricInterpretation != "PALETTE COLOR":
        return None
    colours = apply_color_lut(np.arange(2 ** min(16, header.BitsStored), dtype=stored), header)
    colours = colours[:, :3] >> 8 if colours.max() > 255 else colours[:, :3]
    return np.pad(colours, ((0, 0), (0, 1)), constant_values=255).astype(np.uint8)


def _geometry(frames: list[_Frame]) -> tuple[Calibration, NDArray[np.float64] | None]:
    """The pixel size and NIfTI's affine. Slices that are unevenly spaced have neither."""
    first = frames[0]
    size = first.get("PixelMeasures", "PixelSpacing") or first.header.get("ImagerPixelSpacing")
    if not size:
        return Calibration(), None
    down, across = map(float, size)
    directions, positions = first.directions(), np.array([frame.position() for frame in frames])
    if offsets := len(frames) > 1 and first.header.get("GridFrameOffsetVector"):
        positions = positions[0] + np.outer(np.array(offsets, float) - offsets[0], directions[2])
    gaps = np.diff(positions, axis=0)
    if np.isfinite(gaps).all() and gaps.any():
        step = gaps.mean(axis=0)
        is_even = np.abs(gaps - step).max() <= _UNEVEN * np.linalg.norm(step)
        step = step if is_even else np.full(3, np.nan)
        depth = abs(step @ directions[2])
    else:
        thickness = first.get("PixelMeasures", "SliceThickness", 1 if len(frames) == 1 else np.nan)
        depth = float(first.get("PixelMeasures", "SpacingBetweenSlices", thickness))
        step = directions[2] * depth
    affine = np.eye(4)
    affine[:3] = np.column_stack([directions[0] * across, directions[1] * down, step, positions[0]])
    lengths = {"X": (across, "mm"), "Y": (down, "mm"), "Z": (depth, "mm")}
    return from_lengths(lengths), _LPS_TO_RAS @ affine if np.isfinite(affine).all() else None
