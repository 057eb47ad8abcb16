"""The files of a dataset in each format. They all take their places together, or none does."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from dprobws.datasets.yolo import data_yaml, yolo_text
from dprobws.errors import InputError
from dprobws.io.atomic import (
    Transaction,
    check_output,
    is_in_the_way,
    make_folder,
    refusal_to_replace,
)
from dprobws.io.export.annotations import CocoFile, is_plain_file
from dprobws.io.export.rasters import PNG_LEVEL, write_ids
from dprobws.io.export.segmentation import Segmentation
from dprobws.io.tables.spreadsheet import write_csv
from dprobws.rendering.contrast import Contrast
from dprobws.rendering.lookup import look_up

_SERIES = "dataset"
_COPIED_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp")


def check_derived(path: Path) -> None:
    """A name that the user did not give replaces only an earlier output that is unchanged."""
    check_output(path)
    if is_in_the_way(path, _SERIES):
        raise refusal_to_replace([path])


def create_derived(transaction: Transaction, path: Path) -> AbstractContextManager[BinaryIO]:
    check_derived(path)
    return transaction.create(path, _SERIES)


class Writer:
    """A dataset in the folder `output`."""

    subfolders: tuple[str, ...] = ()
    holds_volumes = False

    def __init__(self, output: Path, transaction: Transaction) -> None:
        self.output, self._transaction = output, transaction
        self.table_path = output / "objects.csv"
        self._written: set[Path] = set()

    def prepare(self) -> None:
        """Refuse now what would be refused after the long work."""
        for name in self.subfolders:
            make_folder(self.output / name)
        check_derived(self.table_path)

    def add(self, image: str, stem: str, found: Segmentation, class_ids: Mapping[int, int]) -> None:
        """Write one image. `class_ids` has an entry for the id of each label."""
        raise NotImplementedError

    def finish(self, class_names: Mapping[int, str]) -> None:
        self._transaction.remove_outdated(self._left_over(), _SERIES)

    def create(self, path: Path) -> AbstractContextManager[BinaryIO]:
        self._written.add(path)
        return create_derived(self._transaction, path)

    def _left_over(self) -> Iterator[Path]:
        for name in self.subfolders:
            yield from set((self.output / name).iterdir()) - self._written


class CocoWriter(Writer):
    """Here `output` is the JSON file."""

    def __init__(self, output: Path, transaction: Transaction) -> None:
        super().__init__(output, transaction)
        self.table_path = output.with_name(f"{output.stem}-objects.csv")
        self._coco = CocoFile("Segmented with dprobws")

    def prepare(self) -> None:
        if self.output.suffix.lower() != ".json":
            raise InputError(f"{self.output}: for coco, end the name in .json")
        super().prepare()

    def add(self, image: str, stem: str, found: Segmentation, class_ids: Mapping[int, int]) -> None:
        self._coco.add(image, found, class_ids)

    def finish(self, class_names: Mapping[int, str]) -> None:
        with self._transaction.create(self.output) as file:
            self._coco.write(file, class_names)


class YoloWriter(Writer):
    subfolders = ("images/train", "labels/train")

    def prepare(self) -> None:
        super().prepare()
        check_derived(self.output / "data.yaml")

    def add(self, image: str, stem: str, found: Segmentation, class_ids: Mapping[int, int]) -> None:
        images, labels = (self.output / name for name in self.subfolders)
        picture, source = found.picture, found.picture.path
        if source and source.suffix.lower() in _COPIED_SUFFIXES and is_plain_file(picture):
            with (
                self.create(images / (stem + source.suffix)) as file,
                source.open("rb") as original,
            ):
                shutil.copyfileobj(original, file)
        else:
            shown = Contrast.automatic(picture).apply(picture.channels)[..., :3]
            with self.create(images / f"{stem}.png") as file:
                Image.fromarray(shown).save(file, "PNG", compress_level=PNG_LEVEL)
        with self.create(labels / f"{stem}.txt") as file:
            file.write(yolo_text(found, class_ids).encode())

    def finish(self, class_names: Mapping[int, str]) -> None:
        with self.create(self.output / "data.yaml") as file:
            file.write(data_yaml(class_names).encode())
        super().finish(class_names)


class MasksWriter(Writer):
    subfolders = ("instances", "classes")
    holds_volumes = True

    def add(self, image: str, stem: str, found: Segmentation, class_ids: Mapping[int, int]) -> None:
        instances, classes = (self.output / name for name in self.subfolders)
        fits_png = not found.picture.is_volume and max(class_ids, default=0) < 2**16
        suffix = ".png" if fits_png else ".tif"
        with self.create(instances / (stem + suffix)) as file:
            write_ids(file, suffix, found.ids, found.picture, found.labels)
        with self.create(classes / (stem + suffix)) as file:
            write_ids(file, suffix, look_up(found.ids, class_ids, np.uint16), found.picture, ())

    def finish(self, class_names: Mapping[int, str]) -> None:
        with self.create(self.output / "classes.csv") as file:
            write_csv(file, ("id", "name"), class_names.items())
        super().finish(class_names)


WRITERS: dict[str, type[Writer]] = {"coco": CocoWriter, "yolo": YoloWriter, "masks": MasksWriter}
