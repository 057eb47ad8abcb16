"""Reading ImageJ ROIs, with the pixels that ImageJ 1.53 and later give them."""

import logging
import zipfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
from roifile import ImagejRoi

from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.labels.descriptions import FIELD, Description, from_extra_field, id_in_name
from dprobws.io.labels.roi_shapes import roi_patch
from dprobws.io.labels.shapes import BoxedMask, ImportedObjects, Shape, flatten
from dprobws.io.logged_damage import refusing_logged_damage

MAX_ROI_BYTES = 2**29
_DAMAGED = "a ROI is truncated or damaged"
# The second header follows the outline. Old versions of ImageJ wrote this much of it.
_SECOND_HEADER_OFFSET = slice(60, 64)
_SECOND_HEADER_BYTES = 52


def read_rois(path: Path, picture: Picture) -> ImportedObjects:
    """A ``.roi`` file, or a zip of them."""
    size = picture.spatial_shape

    def shapes() -> Iterator[Shape]:
        for position, (entry, data) in enumerate(_entries(path)):
            second_header = int.from_bytes(data[_SECOND_HEADER_OFFSET], "big")
            if second_header + _SECOND_HEADER_BYTES > len(data):
                raise InputError(_DAMAGED)
            roi = ImagejRoi.frombytes(data)
            if _is_on_plane(roi, picture):
                description = _description(roi, Path(entry).stem)
                patch = roi_patch(roi, size[-2:])
                if patch and picture.is_volume:
                    patch = _in_volume(patch, roi, size[0])
                key = position if description.id is None else (description.id,)
                yield Shape(key, description, patch)

    with refusing_logged_damage("roifile", _is_cut_short, _DAMAGED):
        return flatten(shapes(), size, smaller_on_top=True)


def _is_cut_short(record: logging.LogRecord) -> bool:
    return "exceeds data size" in record.getMessage()


def _entries(path: Path) -> Iterator[tuple[str, bytes]]:
    if not zipfile.is_zipfile(path):
        _check_bytes(path.stat().st_size)
        yield path.name, path.read_bytes()
        return
    with zipfile.ZipFile(path) as archive:
        # macOS adds a hidden file of its own for each one that it zips.
        members = [
            member
            for member in archive.infolist()
            if member.filename.lower().endswith(".roi") and "__MACOSX/" not in member.filename
        ]
        if archive.infolist() and not members:
            raise InputError("there are no ImageJ ROIs in this zip file")
        _check_bytes(sum(member.file_size for member in members))
        yield from ((member.filename, archive.read(member)) for member in members)


def _check_bytes(count: int) -> None:
    if count > MAX_ROI_BYTES:
        raise InputError(f"its ROIs are too large: the limit is {MAX_ROI_BYTES >> 20} MiB")


def _description(roi: ImagejRoi, entry_name: str) -> Description:
    name = roi.name or entry_name
    for line in roi.props.splitlines():
        if line.startswith(f"{FIELD}: "):
            own = from_extra_field(dict(parse_qsl(line.removeprefix(f"{FIELD}: "))))
            return own._replace(id=int(own.id), name=name)
    return Description(id_in_name(name), name, f"Group {roi.group}" if roi.group else None)


def _slice(roi: ImagejRoi) -> int:
    """Counted from 1; 0 means every slice."""
    return max(roi.z_position or roi.position, 0)


def _is_on_plane(roi: ImagejRoi, picture: Picture) -> bool:
    """Whether the ROI belongs to the picture's place in its stack."""
    stated = {"z": roi.z_position, "t": roi.t_position}
    picked = [axis for axis in stated if axis in picture.plane]
    if picked and not picture.is_volume and not any(stated.values()):
        stated[picked[0]] = roi.position  # A plain stack does not say what its axis is.
    return all(stated[axis] in (0, picture.plane[axis] + 1) for axis in picked)


def _in_volume(patch: BoxedMask, roi: ImagejRoi, depth: int) -> BoxedMask:
    position = _slice(roi)
    if position > depth:
        raise InputError(f"it has a ROI on slice {position}, but the image has {depth} slices")
    first, stop = (position - 1, position) if position else (0, depth)
    mask = np.broadcast_to(patch.mask, (stop - first, *patch.mask.shape))
    return BoxedMask((slice(first, stop), *patch.box), mask)
