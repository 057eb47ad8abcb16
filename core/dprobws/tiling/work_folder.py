"""The hidden folder in which a run keeps its finished tiles, so that it can resume."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from dprobws.errors import InputError
from dprobws.io.atomic import atomic_file, make_folder
from dprobws.io.export.region_measures import RegionMeasures

_TILES_PER_FOLDER = 256


class SolvedTile(NamedTuple):
    """One tile's result, in numbers of its own: 0 for the background, the areas, then its objects.

    Attributes
    ----------
    checksum
        Of the pixels and of all else that the result depends on.
    labels
        In `Layout.compared`. Objects that have no pixel in the tile itself are 0.
    classes, doubts
        Of each object.
    doubt
        Of the whole window.
    """

    checksum: NDArray[np.str_]
    labels: NDArray[Any]
    classes: NDArray[np.str_]
    doubts: NDArray[np.float64]
    doubt: NDArray[np.float64]


@dataclass(frozen=True)
class WorkFolder:
    """Any worker may use it. A tile's file appears whole or not at all."""

    path: Path

    @classmethod
    def beside(cls, output: Path) -> "WorkFolder":
        return cls(output.with_name(f".{output.name}.tiles"))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out. The folder is removed if the block succeeds, or finishes no tile."""
        make_folder(self.path)
        try:
            lock = FileLock(self.path / "lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path}: another run is writing the same output") from None
        is_done = False
        try:
            with lock:
                yield
            is_done = True
        finally:
            if is_done or not any(self.path.glob("*/*.npz")):
                shutil.rmtree(self.path, ignore_errors=True)

    def save(self, tile: int, solved: SolvedTile, measures: RegionMeasures) -> None:
        make_folder(self._file(tile).parent)
        with atomic_file(self._file(tile)) as file:
            np.savez_compressed(file, **solved._asdict(), **measures._asdict())

    def finished(self, tile: int, checksum: str) -> SolvedTile | None:
        """The tile as an earlier run left it, if that is undamaged and has this checksum."""
        with suppress(OSError, EOFError, KeyError, ValueError, BadZipFile, zlib.error):
            if self.read(tile, "checksum")[0] == checksum:
                self.measures(tile)
                return SolvedTile(*self.read(tile, *SolvedTile._fields))
        return None

    def read(self, tile: int, *names: str) -> list[NDArray[Any]]:
        with self._file(tile).open("rb") as file, np.load(file) as arrays:
            return [arrays[name] for name in names]

    def measures(self, tile: int) -> RegionMeasures:
        """Of the pixels in the tile itself, by its own numbers, and without boundaries."""
        return RegionMeasures(*self.read(tile, *RegionMeasures._fields))

    def save_boundaries(self, tile: int, boundaries: NDArray[np.float64]) -> None:
        with atomic_file(self._file(tile).with_suffix(".npy")) as file:
            np.save(file, boundaries)

    def boundaries(self, tile: int) -> NDArray[np.float64]:
        """By the tile's own numbers."""
        return np.asarray(np.load(self._file(tile).with_suffix(".npy")))

    def _file(self, tile: int) -> Path:
        return self.path / str(tile // _TILES_PER_FOLDER) / f"{tile}.npz"
