"""Nikon ND2, through nd2. Stage positions are series."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nd2
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from dprobws.boxes import Box
from dprobws.errors import InputError
from dprobws.io.images.calibration import Calibration, from_lengths
from dprobws.io.images.image_file import TRUNCATED, ImageFile, check_series
from dprobws.io.images.levels import framed_level


@contextmanager
def open_nd2(path: Path, series: int) -> Iterator[ImageFile]:
    with nd2.ND2File(path) as file:
        sizes, stored = file.sizes, file.attributes
        loops = {axis: length for axis, length in sizes.items() if axis not in "CYXS"}
        check_series(series, loops.get("P", 1))
        stacks = [axis for axis in loops if axis != "P"]
        frame = tuple(sizes.get(axis, 1) for axis in "CYXS")

        def read(position: tuple[int, ...], box: Box) -> NDArray[Any]:
            place = {"P": series} | dict(zip(stacks, position, strict=True))
            number = (
                np.ravel_multi_index([place[axis] for axis in loops], [*loops.values()])
                if loops
                else 0
            )
            if number >= stored.sequenceCount:  # The experiment was stopped early.
                return np.broadcast_to(np.zeros((), file.dtype), frame)[box]
            values = _frame(file, int(number)).reshape(frame)[box].copy()
            # The file is mapped, and every page that was read counts as memory until it is closed.
            file.close()
            file.open()
            return values

        is_compressed = file.is_legacy or stored.compressionType is not None
        frame_bytes = math.prod(frame) * file.dtype.itemsize
        if not is_compressed and stored.sequenceCount * frame_bytes > path.stat().st_size:
            raise InputError(TRUNCATED)  # The reader would give zeros.
        shape = (*(loops[axis] for axis in stacks), *frame)
        channels = file.metadata.channels or []
        yield ImageFile.of(
            [framed_level(shape, file.dtype, frame, read, is_compressed)],
            "".join(stacks) + "CYXS",
            file.dtype,
            series=loops.get("P", 1),
            calibration=_pixel_size(channels).with_time(_seconds_per_frame(file), "s"),
            channel_names=tuple(channel.channel.name for channel in channels),
            holds_ids=True,
        )


def _frame(file: nd2.ND2File, number: int) -> NDArray[Any]:
    """Channels, rows, columns and RGB. Components that are no colours come before the rows."""
    stored, count = file.attributes, file.components_per_channel
    values = file.read_frame(number).reshape(-1, stored.heightPx, stored.widthPx or 1, count)
    if len(values) > 1 and values.strides[0] == values.itemsize:
        # In padded rows, nd2 steps from one channel to the next as if each had one component.
        values = as_strided(values, strides=(count * values.itemsize, *values.strides[1:]))
    return values[..., ::-1] if count == 3 else np.moveaxis(values, -1, 1)


def _pixel_size(channels: list[Any]) -> Calibration:
    if not channels:
        return Calibration()
    volume = channels[0].volume
    steps = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
    return from_lengths({axis: (step, "um") for axis, step, is_known in steps if is_known})


def _seconds_per_frame(file: nd2.ND2File) -> float | None:
    """None unless all phases of the experiment agree. With no delay set, it is the mean."""
    phases: list[Any] = []
    for loop in file.experiment:
        if loop.type == "TimeLoop":
            phases.append(loop.parameters)
        elif loop.type == "NETimeLoop":
            phases += loop.parameters.periods
    periods = {phase.periodMs or phase.periodDiff.avg for phase in phases}
    return periods.pop() / 1000 if len(periods) == 1 else None
