"""OME-Zarr up to version 0.5, and bare Zarr arrays. The images of a plate or a set are series."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path
from posixpath import join
from typing import Any

import numpy as np

from dprobws.errors import InputError
from dprobws.image import guess_axes
from dprobws.io.images.calibration import Calibration, from_scales
from dprobws.io.images.image_file import ImageFile, check_series
from dprobws.io.images.zarr_store import Store

_BY_TYPE = {"channel": "C", "time": "T"}


@contextmanager
def open_zarr(path: Path, series: int) -> Iterator[ImageFile]:
    store = Store(path)
    if store.is_array(""):
        yield _bare_array(store)
        return
    images = _images(store)
    if not images:
        raise InputError("this Zarr folder has no OME metadata: open one of the arrays inside it")
    check_series(series, len(images))
    notes = store.attributes(images[series])
    pyramid = notes["multiscales"][0]
    nodes = [join(images[series], dataset["path"]) for dataset in pyramid["datasets"]]
    arrays = {node: store.array(node) for node in nodes}
    full = arrays[nodes[0]]
    # Versions before 0.4 give only the axes' names, or always have all five.
    axes = [{"name": one} if isinstance(one, str) else one for one in pyramid.get("axes", "tczyx")]
    letters = _letters(axes)
    if len(letters) != full.ndim or len(set(letters)) < full.ndim or not {"Y", "X"} <= {*letters}:
        raise InputError(f"its axes {letters} do not fit shape {full.shape}")
    yield ImageFile.of(
        [
            store.level(node, array)
            for node, array in arrays.items()
            if (array.ndim, array.dtype) == (full.ndim, full.dtype)
        ],
        letters,
        full.dtype,
        series=len(images),
        calibration=_calibration(pyramid, letters, axes),
        channel_names=tuple(
            str(channel.get("label") or "")
            for channel in notes.get("omero", {}).get("channels", ())
        ),
        holds_ids=True,
        identifying_files=store.sample_of_files(nodes[0], full),
    )


def _bare_array(store: Store) -> ImageFile:
    array = store.array("")
    return ImageFile.of(
        [store.level("", array)],
        guess_axes(array.shape),
        array.dtype,
        guessed=True,
        holds_ids=True,
        identifying_files=store.sample_of_files("", array),
    )


def _images(store: Store) -> list[str]:
    """The groups that are images. Labels count only where there is nothing else."""
    notes = store.attributes("")
    if "multiscales" in notes:
        return [""]
    if "plate" in notes or "well" in notes:
        wells = [well["path"] for well in notes["plate"]["wells"]] if "plate" in notes else [""]
        return [
            join(well, image["path"])
            for well in dict.fromkeys(wells)
            for image in store.attributes(well)["well"]["images"]
        ]
    if "bioformats2raw.layout" in notes:
        return list(takewhile(store.attributes, map(str, count())))
    if "labels" in notes:
        return notes["labels"]
    return [join("labels", name) for name in store.attributes("labels").get("labels", ())]


def _letters(axes: list[dict[str, Any]]) -> str:
    """Axes may have any names. Those in space that are not x, y or z are known by their order."""
    unnamed = iter("ZYX"[-sum(axis.get("type") == "space" for axis in axes) :])
    letters = ""
    for axis in axes:
        name, kind = axis["name"].upper(), axis.get("type", "")
        fallback = next(unnamed) if kind == "space" else "Q"
        letters += _BY_TYPE.get(kind, name if name in (*"TCZYX",) else fallback)
    return letters


def _calibration(pyramid: dict[str, Any], letters: str, axes: list[dict[str, Any]]) -> Calibration:
    scale = np.ones(len(letters))
    for owner in pyramid["datasets"][0], pyramid:
        for transform in owner.get("coordinateTransformations") or ():
            scale *= transform.get("scale", 1)
    steps = {
        letter: (float(step), axis.get("unit") or "")
        for letter, step, axis in zip(letters, scale, axes, strict=True)
    }
    calibration = from_scales({axis: steps[axis] for axis in "XYZ" if axis in steps})
    step, unit = steps.get("T", (None, ""))
    return calibration.with_time(step, unit) if unit else calibration
