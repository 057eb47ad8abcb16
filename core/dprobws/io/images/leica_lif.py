"""Leica LIF, whose layout liffile finds. Its images are series, and tiles are the stack ``m``."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import liffile
import numpy as np
from numpy.typing import NDArray

from dprobws.errors import InputError
from dprobws.io.images.arrays import mapped
from dprobws.io.images.calibration import Calibration, from_lengths
from dprobws.io.images.image_file import TRUNCATED, ImageFile, Index, StoredLevel, check_series

# liffile's names for emission and excitation wavelength, and for a second axis of channels.
_LETTERS = {"λ": "E", "Λ": "W", "C0": "K"}
_DESCRIPTION = "Data/Image/ImageDescription/"
_BLUE = "3"


@contextmanager
def open_lif(path: Path, series: int) -> Iterator[ImageFile]:
    with liffile.LifFile(path) as lif:
        if lif.type != liffile.LifFileType.LIF:  # The other kinds refer to further files.
            raise InputError(f"Leica's {lif.type.name} format is not supported: save it as LIF")
        images = [one for one in lif.images if not one.is_flim and {"Y", "X"} <= {*one.dims}]
        if not images:
            raise InputError("it holds no image, or only lifetime data or line scans")
        check_series(series, len(images))
        image = images[series]
        channels = image.xml_element.findall(f"{_DESCRIPTION}Channels/ChannelDescription")
        channels.sort(key=lambda channel: int(channel.attrib["BytesInc"]))
        axes = "".join(_LETTERS.get(name, name) for name in image.dims)
        names = tuple(map(_channel_name, channels))
        spectra = [name for name in image.dims if name in "λΛ"]
        if len(spectra) == len(channels) == 1:  # The bands of a spectrum serve as channels.
            axes = axes.replace(_LETTERS[spectra[0]], "C")
            names = tuple(f"{metres * 1e9:.4g} nm" for metres in image.coords.get(spectra[0], ()))
        yield ImageFile.of(
            [_level(path, image, is_bgr=channels[0].get("ChannelTag") == _BLUE)],
            axes,
            image.dtype,
            series=len(images),
            calibration=_calibration(image),
            channel_names=() if "S" in axes else names,
            holds_ids=True,
        )


def _level(path: Path, image: Any, is_bgr: bool) -> StoredLevel:
    """LIF is never compressed, so any box can be read, even of a stitched scan."""
    stored = dict(image.sizes)
    if "S" in stored:  # Rows of colours may be padded.
        row_bytes = int(_dimension(image, "Y").get("BytesInc"))
        stored["X"] = row_bytes // (stored["S"] * image.dtype.itemsize)
    shape, block = tuple(stored.values()), image.memory_block
    if block.offset < 0 or math.prod(shape) * image.dtype.itemsize > block.size:
        raise InputError(TRUNCATED)

    def load(index: Index) -> NDArray[Any]:
        values = mapped(path, image.dtype, block.offset, shape)[tuple(map(slice, image.shape))]
        return np.array((values[..., ::-1] if is_bgr and "S" in stored else values)[index])

    return StoredLevel(image.shape, None, load)


def _dimension(image: Any, axis: str) -> Any:
    number = "XYZT".index(axis) + 1
    return image.xml_element.find(f"{_DESCRIPTION}Dimensions/*[@DimID='{number}']")


def _channel_name(channel: ElementTree.Element) -> str:
    """The dye if it is known, and otherwise the colour in which the channel is shown."""
    dye = channel.findtext("ChannelProperty[Key='DyeName']/Value")
    return (dye or channel.get("LUTName", "")).removeprefix("Leica/")


def _calibration(image: Any) -> Calibration:
    """An axis's length runs from the centre of its first pixel to that of its last."""
    steps = {}
    for axis, unit in zip("XYZT", "mmms", strict=True):
        if axis in image.sizes and (found := _dimension(image, axis)).get("Unit") == unit:
            steps[axis] = float(found.get("Length")) / (image.sizes[axis] - 1)
    seconds = steps.pop("T", None)
    lengths = {axis: (metres * 1e6, "um") for axis, metres in steps.items()}
    return from_lengths(lengths).with_time(seconds, "s")
