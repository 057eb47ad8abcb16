"""The two tables of a folder that a recipe was applied to, with the most doubtful rows first."""

import csv
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from dprobws.datasets.classes import ClassList
from dprobws.datasets.writers import check_derived, create_derived
from dprobws.errors import reading_file
from dprobws.io.atomic import Transaction
from dprobws.io.export.measurements import Columns, csv_columns, joined, with_image
from dprobws.io.export.object_table import measure_objects
from dprobws.io.export.sparse_table import measure_sparse
from dprobws.io.tables.spreadsheet import append_table, is_ascii_table, write_columns, write_csv
from dprobws.large_result import LargeResult
from dprobws.result import Result
from dprobws.session.folder import Folder
from dprobws.session.snapshot import Snapshot
from dprobws.teaching.recipe import Doubt

OBJECTS_NAME = "objects.csv"
REVIEW_NAME = "review.csv"
LISTED_OBJECTS = 10


class LongTable(NamedTuple):
    """A CSV file of objects that is never read into memory."""

    path: Path
    row_count: int
    most_doubtful: list[int]


@dataclass(frozen=True, eq=False)
class ImageReview:
    """How one image came out.

    Attributes
    ----------
    doubt
        From 0 to 1; None if the work is the user's own.
    objects
        The image's part of the table of objects, the most doubtful first.
    long_table
        For an image that was segmented in tiles, the file that has its rows. `objects` then has
        only the columns.
    """

    image: Path
    project: Path | None
    doubt: float | None
    objects: Columns
    long_table: LongTable | None = None

    @classmethod
    def of_table(cls, image: Path, table: Path, doubt: float | None = None) -> "ImageReview":
        """Without a `doubt` for the image, it has the mean of its objects'."""
        with reading_file(table), table.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file)
            pairs = ((int(row["label"]), float(row["doubt"] or "nan")) for row in reader)
            ids, doubts = np.fromiter(pairs, np.dtype((float, 2))).T
            columns = {name: np.zeros(0, bool) for name in reader.fieldnames or ()}
        ranked = ids[np.argsort(-doubts, kind="stable")[:LISTED_OBJECTS]].astype(int).tolist()
        if doubt is None:
            doubt = float(np.nansum(doubts) / max(np.isfinite(doubts).sum(), 1))
        return cls(image, None, doubt, columns, LongTable(table, len(ids), ranked))

    @property
    def object_count(self) -> int:
        return self.long_table.row_count if self.long_table else len(self.objects["label"])

    @property
    def object_ids(self) -> list[int]:
        """The most doubtful first. Of an image that was segmented in tiles, only the first ten."""
        return self.long_table.most_doubtful if self.long_table else self.objects["label"].tolist()


def object_columns(image: Path, snapshot: Snapshot, result: Result, doubt: Doubt | None) -> Columns:
    picture = snapshot.picture
    labels = ClassList(Folder(image.parent)).with_current_names(snapshot.state.labels)
    if isinstance(result, LargeResult):
        table = measure_sparse(result, picture, [one for one in labels if not one.background])
    else:
        table = measure_objects(result.labels, picture, labels, result.confidence)
    columns = csv_columns(table, picture)
    doubts = doubt.objects if doubt else {}
    columns["doubt"] = np.array([doubts.get(id, np.nan) for id in columns["label"].tolist()], float)
    order = np.argsort(-columns["doubt"], kind="stable")
    return with_image(
        {name: one[order] for name, one in columns.items()}, image.name, picture.plane
    )


def check_tables(folder: Path) -> None:
    """Refuse a file that is in the way, before the long work."""
    for name in OBJECTS_NAME, REVIEW_NAME:
        check_derived(folder / name)


def write_tables(folder: Path, reviews: Sequence[ImageReview]) -> list[ImageReview]:
    """Write both tables, and return the reviews in their order."""
    ranked = sorted(reviews, key=lambda one: 1 if one.doubt is None else -one.doubt)
    header = "image", "source", "objects", "doubt", "most_doubtful_objects", "project"
    rows = (
        (
            one.image.name,
            "yours" if one.doubt is None else "proposed",
            one.object_count,
            one.doubt,
            "" if one.doubt is None else " ".join(map(str, one.object_ids[:LISTED_OBJECTS])),
            _relative(one.project, folder.resolve()) if one.project else None,
        )
        for one in ranked
    )
    with Transaction() as transaction:
        with create_derived(transaction, folder / OBJECTS_NAME) as file:
            _write_objects(file, ranked)
        with create_derived(transaction, folder / REVIEW_NAME) as file:
            write_csv(file, header, rows)
    return ranked


def _write_objects(file: BinaryIO, reviews: Sequence[ImageReview]) -> None:
    """The rows that are in files come last, and are never all in memory."""
    tables = [one.long_table.path for one in reviews if one.long_table]
    columns = joined([one.objects for one in reviews])
    write_columns(file, columns, all(map(is_ascii_table, tables)))
    for table in tables:
        append_table(file, columns, table)


def _relative(path: Path, folder: Path) -> str:
    return os.path.relpath(path, folder) if path.drive == folder.drive else str(path)
