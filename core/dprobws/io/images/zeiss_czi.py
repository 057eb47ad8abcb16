"""Zeiss CZI, through Zeiss's own pylibCZIrw. Scenes are series, and mosaics are stitched."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from pylibCZIrw import czi

from dprobws.boxes import Box
from dprobws.errors import InputError
from dprobws.io.images.calibration import Calibration, from_lengths
from dprobws.io.images.czi_checks import BlockChecker
from dprobws.io.images.image_file import ImageFile, check_series
from dprobws.io.images.levels import framed_level

# Block, view, phase, illumination and rotation; then time, slices and channels.
_STACKS = "BVHIRTZC"
_TYPES = {"8": "u1", "24": "u1", "16": "u2", "48": "u2", "32Float": "f4", "96Float": "f4"}
_LEAST_CHUNK = 1024
_CACHE_BYTES = 2**26  # For decoded blocks, since a mosaic's blocks do not line up with chunks.


class _Blocks:
    """What the directory says of the blocks of one scene.

    Attributes
    ----------
    positions
        Along each stack. They need not start at 0, nor be the same in every scene.
    kinds
        The type of pixel in each channel.
    largest
        The most rows and columns that a block stores.
    """

    def __init__(self, reader: czi.CziReader, scene: int | None) -> None:
        found: dict[str, set[int]] = defaultdict(set)
        self.kinds: dict[int, str] = {}
        self.largest, self.has_pyramid, count = (1, 1), False, 0

        def note(_: int, block: Any) -> bool:
            nonlocal count
            place, size = block.coordinate.to_dict(), block.physicalSize
            if place.get("S", scene) == scene:
                count += 1
                for axis, position in place.items():
                    found[axis].add(position)
                self.kinds.setdefault(place.get("C", 0), block.pixelType.name)
                self.largest = max(self.largest[0], size.h), max(self.largest[1], size.w)
                self.has_pyramid |= size.w < block.logicalRect.w
            return True

        reader.enumerate_subblocks(note)
        self.positions = {
            axis: range(min(found[axis]), max(found[axis]) + 1) for axis in _STACKS if found[axis]
        }
        if not count or any(len(taken) > count for taken in self.positions.values()):
            raise InputError("the file is damaged: most of its planes are missing")


@contextmanager
def open_czi(path: Path, series: int) -> Iterator[ImageFile]:
    checker = BlockChecker(path)
    cache = czi.CacheOptions(max_memory_usage=_CACHE_BYTES)
    with czi.open_czi(str(path), cache_options=cache) as reader:
        scenes = sorted(reader.scenes_bounding_rectangle_no_pyramid.items())
        scenes = scenes or [(None, reader.total_bounding_rectangle_no_pyramid)]
        check_series(series, len(scenes))
        scene, area = scenes[series]
        blocks = _Blocks(reader, scene)
        stacks = {axis: len(taken) for axis, taken in blocks.positions.items() if len(taken) > 1}
        dtype, samples = _pixel_type(set(blocks.kinds.values()))

        def read(factor: int, position: tuple[int, ...], box: Box) -> NDArray[Any]:
            (top, height), (left, width) = ((one.start, one.stop - one.start) for one in box[:2])
            region = area.x + left * factor, area.y + top * factor, width * factor, height * factor
            counted = dict(zip(stacks, position, strict=True))
            plane = {axis: taken[counted.get(axis, 0)] for axis, taken in blocks.positions.items()}
            kind = blocks.kinds.get(plane.get("C", 0), min(blocks.kinds.values()))
            checker.check(reader, plane, region, factor)
            return reader.read(region, plane, scene, 1 / factor, kind)[..., ::-1][..., box[2]]

        # A block is decoded whole, so no chunk is smaller.
        chunk = [max(_LEAST_CHUNK, side) for side in blocks.largest]
        # The reader scales from the file's own pyramid, whatever its factors.
        count = (max(area.h, area.w) // _LEAST_CHUNK).bit_length() if blocks.has_pyramid else 0
        levels = [
            framed_level(
                (*stacks.values(), math.ceil(area.h / factor), math.ceil(area.w / factor), samples),
                dtype,
                (*chunk, samples),
                partial(read, factor),
            )
            for factor in (2**level for level in range(count + 1))
        ]
        notes = ElementTree.fromstring(reader.raw_metadata)
        channels = notes.iterfind("Metadata/Information/Image/Dimensions/Channels/Channel")
        yield ImageFile.of(
            levels,
            "".join(stacks) + "YXS",
            dtype,
            series=len(scenes),
            calibration=_calibration(notes),
            channel_names=tuple(channel.get("Name", "") for channel in channels),
            holds_ids=True,
        )


def _pixel_type(kinds: set[str]) -> tuple[np.dtype[Any], int]:
    """A type that holds every channel, and the samples of each."""
    depths = [kind.removeprefix("Gray").removeprefix("Bgr") for kind in kinds]
    colours = {kind.startswith("Bgr") for kind in kinds}
    if len(colours) > 1 or not set(depths) <= _TYPES.keys():
        raise InputError(f"CZI pixels of type {' with '.join(sorted(kinds))} are not supported")
    return np.result_type(*(_TYPES[depth] for depth in depths)), 3 if colours.pop() else 1


def _calibration(notes: ElementTree.Element) -> Calibration:
    """Lengths are in metres, and times in seconds."""
    lengths = {
        distance.get("Id", ""): (float(distance.findtext("Value") or 0) * 1e6, "um")
        for distance in notes.iterfind("Metadata/Scaling/Items/Distance")
    }
    step = notes.findtext("Metadata/Information/Image/Dimensions/T/Positions/Interval/Increment")
    return from_lengths(lengths).with_time(step, "s")
