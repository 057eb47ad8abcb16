"""A CZI block with a negative count of dimensions would crash the reader, and the process with it.

The count stands in the directory, and again at the start of the block.
"""

import struct
from pathlib import Path
from typing import Any, BinaryIO

from dprobws.errors import InputError
from dprobws.io.images.image_file import TRUNCATED

_DIRECTORY_START = struct.Struct("<84xq")
_ENTRY_COUNT = struct.Struct("<32xI124x")
_ENTRY = struct.Struct("<6xq14xi")  # The block's place in the file, and its count of dimensions.
_ENTRY_IN_BLOCK = 48
_DIMENSION_BYTES = 20
_MOST_DIMENSIONS = 40
_SCALE_SLACK = 1.05


class BlockChecker:
    """Checks the directory at once. Blocks are checked as they are needed, since they lie apart."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unchecked: dict[int, int] = {}
        with path.open("rb") as file:
            (start,) = _DIRECTORY_START.unpack(file.read(_DIRECTORY_START.size))
            if not 0 < start < path.stat().st_size:
                raise InputError(TRUNCATED)
            file.seek(start)
            (count,) = _ENTRY_COUNT.unpack(file.read(_ENTRY_COUNT.size))
            for number in range(count):
                self._unchecked[number] = _read_entry(file)

    def check(self, reader: Any, plane: dict[str, int], region: Any, factor: int) -> None:
        """The blocks from which `reader` may shrink a region by `factor`, and the coarser ones."""
        scales = {}

        def note(number: int, block: Any) -> bool:
            scales[number] = block.logicalRect.w / max(block.physicalSize.w, 1)
            return True

        reader.enumerate_subblocks_subset(note, plane or None, region)
        used = max((one for one in scales.values() if one <= factor * _SCALE_SLACK), default=0)
        with self._path.open("rb") as file:
            for number, scale in scales.items():
                if scale * 2 * _SCALE_SLACK >= used and number in self._unchecked:
                    file.seek(self._unchecked[number] + _ENTRY_IN_BLOCK)
                    _read_entry(file)
                    del self._unchecked[number]


def _read_entry(file: BinaryIO) -> int:
    """The place of the block that it describes."""
    place, dimensions = _ENTRY.unpack(file.read(_ENTRY.size))
    if not 2 <= dimensions <= _MOST_DIMENSIONS:
        raise InputError("the file is damaged: the description of a block cannot be read")
    file.read(dimensions * _DIMENSION_BYTES)
    return int(place)
