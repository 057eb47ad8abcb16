"""Labels as OME-Zarr 0.4, written chunk by chunk so that they need not fit in memory.

The pyramid is the label image ``labels/objects``. The root lists the same arrays as its image, so
that viewers which need an image open the folder too.
"""

import math
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dprobws.boxes import Box, moved, padded, whole_box
from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.atomic import PathLike
from dprobws.io.images.formats import needing_formats_extra
from dprobws.io.provenance import FOLDER_MARK
from dprobws.labels import Label
from dprobws.runtime.progress import report
from dprobws.tiles import LabelTiles

_LABELS = "labels/objects"
_OWN_FILES = re.compile(
    r"\.dprobws|(.*/)?(\.z(group|attrs|array)|\.DS_Store|Thumbs\.db)|labels/objects(/\d+)+"
)
_COMPRESSOR: Any = {"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": 1}
_UNITS = {
    **{"pm": "picometer", "Å": "angstrom", "nm": "nanometer", "um": "micrometer"},
    **{"mm": "millimeter", "cm": "centimeter", "m": "meter", "inch": "inch"},
}


@dataclass(frozen=True)
class LabelStore:
    """Labels on their way to `destination`. It may be pickled, and used by many workers at once.

    After `create`, `write` the full resolution. Then, for one level after another, `reduce` all
    of it. Until `finish`, all is in a hidden folder beside the destination.
    """

    destination: Path
    shape: tuple[int, ...]
    chunks: tuple[int, ...]

    @classmethod
    def create(
        cls,
        path: PathLike,
        picture: Picture,
        dtype: DTypeLike = np.uint32,
        *,
        chunk: int = 512,
        depth: int = 1,
        inputs: Iterable[PathLike] = (),
    ) -> "LabelStore":
        """Start labels of 0 for `picture`, in chunks of `depth` slices of `chunk` pixels a side."""
        with needing_formats_extra("the OME-Zarr format"):
            import zarr

        check_folder_output(path, filter(None, (*inputs, picture.path)))
        shape = picture.spatial_shape
        store = cls(Path(path).resolve(), shape, (depth, chunk, chunk)[-len(shape) :])
        with store._writing():
            store.discard()
            root = zarr.create_group(store.folder, zarr_format=2)
            root.attrs["multiscales"] = store._multiscales(picture, f"{_LABELS}/")
            root.create_group("labels").attrs["labels"] = ["objects"]
            group = root.create_group(_LABELS)
            group.attrs["multiscales"] = store._multiscales(picture, "")
            for level in range(store.level_count):
                group.create_array(
                    str(level),
                    shape=store.shape_at(level),
                    chunks=store.chunks,
                    dtype=np.dtype(dtype),
                    fill_value=0,
                    compressors=_COMPRESSOR,
                    chunk_key_encoding={"name": "v2", "separator": "/"},
                )
        return store

    @property
    def folder(self) -> Path:
        """Where the labels are until they are finished."""
        return self.destination.with_name(f".{self.destination.name}.unfinished")

    @property
    def level_count(self) -> int:
        """Rows and columns are halved until one chunk holds them."""
        return (math.ceil(max(self.shape[-2:]) / self.chunks[-1]) - 1).bit_length() + 1

    def write(self, region: Box, ids: NDArray[Any], level: int = 0) -> None:
        """Write whole chunks, so that workers share none. Each appears whole or not at all."""
        for part, size, length in zip(region, self.chunks, self.shape_at(level), strict=True):
            start, stop, _ = part.indices(length)
            if start % size or (stop % size and stop != length):
                raise ValueError(f"{region} does not consist of whole chunks of {self.chunks}")
        with self._writing():
            array = self._array(level)
            if int(ids.max()) > np.iinfo(array.dtype).max:
                raise InputError(
                    f"{self.destination}: id {ids.max()} does not fit in {array.dtype}"
                )
            array[region] = ids

    def read(self, region: Box, level: int = 0) -> NDArray[Any]:
        return self._array(level)[region]

    def reduce(self, region: Box, level: int) -> None:
        """Fill a region of a level from the level before. Ids are picked, never averaged."""
        finer = (*region[:-2], *(slice(2 * part.start, 2 * part.stop) for part in region[-2:]))
        self.write(region, self.read(finer, level - 1)[..., ::2, ::2], level)

    def write_tiles(self, tiles: LabelTiles) -> None:
        """Write every level, but only the chunks that lie over one of the tiles."""
        boxes = [box for box, _ in tiles.tiles()]
        for level in range(self.level_count):
            sides = np.multiply(self.chunks, (1, 2**level, 2**level)[-len(self.shape) :]).tolist()
            chunks = {
                index
                for box in boxes
                for index in product(
                    *(
                        range(part.start // side, math.ceil(part.stop / side))
                        for part, side in zip(box, sides, strict=True)
                    )
                )
            }
            for count, index in enumerate(sorted(chunks)):
                report("Building the pyramid" if level else "Exporting", count / len(chunks))
                start = moved(whole_box(self.chunks), np.multiply(index, self.chunks).tolist())
                region = padded(start, 0, self.shape_at(level))
                if level:
                    self.reduce(region, level)
                else:
                    self.write(region, tiles.read(region, tiles.dtype))

    def finish(self, labels: Iterable[Label] = ()) -> None:
        """Add the labels' names and colours, and put the folder in its place."""
        import zarr

        notes: dict[str, Any] = {"version": "0.4", "source": {"image": "../../"}}
        if labels := list(labels):
            notes["colors"] = [
                {"label-value": label.id, "rgba": [*bytes.fromhex(label.colour[1:7]), 255]}
                for label in labels
            ]
            notes["properties"] = [{"label-value": one.id, "name": one.name} for one in labels]
        check_folder_output(self.destination)
        old = self.folder.with_suffix(".replaced")
        with self._writing():
            zarr.open_group(self.folder / _LABELS, zarr_format=2).attrs["image-label"] = notes
            for leftover in self.folder.rglob("*.partial"):  # Of workers that were killed.
                leftover.unlink()
            (self.folder / FOLDER_MARK).write_text("dprobws made this folder.\n")
            shutil.rmtree(old, ignore_errors=True)
            with ExitStack() as on_failure:
                if self.destination.exists():
                    self.destination.rename(old)
                    on_failure.callback(old.rename, self.destination)
                self.folder.rename(self.destination)
                on_failure.pop_all()
        shutil.rmtree(old, ignore_errors=True)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def shape_at(self, level: int) -> tuple[int, ...]:
        return (*self.shape[:-2], *(math.ceil(length / 2**level) for length in self.shape[-2:]))

    def _array(self, level: int) -> Any:
        import zarr

        return zarr.open_array(self.folder / _LABELS / str(level), mode="r+", zarr_format=2)

    def _multiscales(self, picture: Picture, prefix: str) -> list[Any]:
        *depth, height, width = picture.spacing or (1.0,) * len(self.shape)
        unit = {"unit": _UNITS.get(picture.unit, picture.unit)} if picture.unit else {}
        datasets = [
            {
                "path": f"{prefix}{level}",
                "coordinateTransformations": [
                    {"type": "scale", "scale": [*depth, height * 2**level, width * 2**level]}
                ],
            }
            for level in range(self.level_count)
        ]
        axes = [{"name": name, "type": "space", **unit} for name in "zyx"[-len(self.shape) :]]
        return [{"version": "0.4", "name": "objects", "axes": axes, "datasets": datasets}]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"{self.destination}: cannot be written: {cause}") from error


def write_label_folders(
    outputs: Iterable[tuple[Path, NDArray[Any] | LabelTiles, Iterable[Label]]], picture: Picture
) -> None:
    """Write each path's ids and labels. No folder appears until all are complete."""
    with ExitStack() as cleanup:
        complete = []
        for path, ids, labels in outputs:
            tiles = ids if isinstance(ids, LabelTiles) else LabelTiles.of(ids)
            store = LabelStore.create(path, picture, tiles.dtype)
            cleanup.callback(store.discard)
            store.write_tiles(tiles)
            complete.append((store, labels))
        for store, labels in complete:
            store.finish(labels)


def check_folder_output(
    path: PathLike, inputs: Iterable[PathLike] = (), *, derived: bool = False
) -> None:
    """Raise `InputError` unless `path` is free, empty, or holds only what dprobws put there.

    Under a `derived` name, which the user did not give, that must also be unchanged.
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {Path(path).parent} does not exist")
    if any(Path(one).resolve().is_relative_to(target) for one in inputs):
        raise InputError(f"{path}: this is or holds one of the inputs, so choose another name")
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not (target / FOLDER_MARK).is_file():
        raise InputError(f"{path}: dprobws did not make this, so it is not replaced")
    finished = (target / FOLDER_MARK).stat().st_mtime_ns
    for folder, _, names in os.walk(target):
        for file in (Path(folder, name) for name in names):
            name = file.relative_to(target).as_posix()
            if not _OWN_FILES.fullmatch(name) or (derived and file.stat().st_mtime_ns > finished):
                raise InputError(f"{path}: {name} was added or changed, so this is not replaced")
