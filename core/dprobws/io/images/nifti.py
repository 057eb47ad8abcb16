"""NIfTI-1 and NIfTI-2, whose header nibabel reads.

Its first index varies fastest, so it is x: `pixels` is the transpose of nibabel's array.
"""

import gzip
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import Box
from dprobws.errors import InputError
from dprobws.io.images.arrays import mapped
from dprobws.io.images.calibration import Calibration, from_scales
from dprobws.io.images.image_file import (
    BEST_DEFLATE_RATIO,
    TRUNCATED,
    ImageFile,
    Index,
    StoredLevel,
)
from dprobws.io.images.integrity import ends_in_zeros
from dprobws.io.images.levels import framed_level
from dprobws.io.images.values import rescaled, rescaled_type

_GZIP = b"\x1f\x8b"
_AXES = "XYZTCUV"


@contextmanager
def open_nifti(path: Path, series: int) -> Iterator[ImageFile]:
    with path.open("rb") as raw:
        is_zipped = raw.read(2) == _GZIP
    if is_zipped and ends_in_zeros(path):  # Its checksum is tested only at the last plane.
        raise InputError(TRUNCATED)
    with gzip.open(path) if is_zipped else path.open("rb") as file:
        header = _read_header(file.read(nibabel.Nifti2Header.sizeof_hdr))
        lengths = tuple(map(int, header.get_data_shape()))
        if len(lengths) < 2 or min(lengths) < 1:
            raise InputError(f"an array of shape {lengths} is not an image")
        stored = header.get_data_dtype()
        samples = len(stored.names or "S")  # RGB is a record of three bytes.
        stored = stored[0] if stored.names else stored
        shape, start = (*lengths[::-1], samples), header.get_data_offset()
        start = start or header.single_vox_offset
        end = start + math.prod(shape) * stored.itemsize
        if end > path.stat().st_size * (BEST_DEFLATE_RATIO if is_zipped else 1):
            raise InputError(TRUNCATED)
        slope, intercept = header.get_slope_inter()
        line = (slope, intercept) if slope and samples == 1 else (1, 0)
        dtype = rescaled_type(stored, [line])
        frame = shape[-3:]
        size = math.prod(frame) * stored.itemsize

        def unzip(position: tuple[int, ...], box: Box) -> NDArray[Any]:
            number = int(np.ravel_multi_index(position, shape[:-3])) if position else 0
            file.seek(start + number * size)
            if len(data := file.read(size)) < size:
                raise InputError(TRUNCATED)
            if file.tell() == end:
                file.read(1)  # Reaching the end tests the checksum.
            return rescaled(np.frombuffer(data, stored).reshape(frame)[box], *line)

        def load(index: Index) -> NDArray[Any]:
            return np.array(rescaled(mapped(path, stored, start, shape)[index], *line), dtype)

        yield ImageFile.of(
            [
                framed_level(shape, dtype, frame, unzip)
                if is_zipped
                else StoredLevel(shape, None, load)
            ],
            _AXES[: len(lengths)][::-1] + "S",
            dtype,
            has_alpha=samples == 4,
            calibration=_calibration(header),
            affine=header.get_best_affine(),
            holds_ids=samples == 1,
        )


def _read_header(head: bytes) -> Any:
    """The header alone. The extensions that may follow it say nothing of the pixels."""
    for kind in nibabel.Nifti1Header, nibabel.Nifti2Header:
        if kind.may_contain_header(head):
            header = kind(head[: kind.sizeof_hdr], check=False)
            if header["magic"] != kind.single_magic:
                raise InputError("a pair of .hdr and .img files is not supported: save it as .nii")
            if header["pixdim"][0] == 0:  # The standard says to read this sign as 1.
                header["pixdim"][0] = 1
            return header
    raise InputError("this is damaged, or not a NIfTI file: unpack it if it is an archive")


def _calibration(header: Any) -> Calibration:
    length, time = header.get_xyzt_units()
    steps = dict(zip(_AXES, (float(str(step)) for step in header.get_zooms()), strict=False))
    unit = "" if length == "unknown" else length
    calibration = from_scales({axis: (steps[axis], unit) for axis in "XYZ" if axis in steps})
    return calibration.with_time(steps.get("T"), time) if time in ("sec", "msec") else calibration
