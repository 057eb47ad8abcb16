"""The images of a folder that are segmented in tiles. They get a table in place of a project."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dprobws.datasets.review import OBJECTS_NAME, ImageReview
from dprobws.datasets.writers import check_derived, create_derived
from dprobws.image import Picture
from dprobws.io.atomic import Transaction
from dprobws.io.export.measurements import Columns, with_image
from dprobws.teaching.recipe import Recipe
from dprobws.tiling.run import TiledRun, TileOptions, solved


def table_path(folder: Path, image: Path) -> Path:
    return folder / f"{image.name}-{OBJECTS_NAME}"


def segment_to_table(
    picture: Picture,
    recipe: Recipe,
    folder: Path,
    outputs: Sequence[Path],
    options: TileOptions,
    inputs: Iterable[Path] = (),
) -> TiledRun:
    """Write `outputs`, and the image's rows of the folder's table to its `table_path`."""
    assert picture.path
    name, table = picture.path.name, table_path(folder, picture.path)
    check_derived(table)

    def extend(columns: Columns, doubts: NDArray[Any]) -> Columns:
        return with_image(columns | {"doubt": doubts}, name, picture.plane)

    with (
        solved(picture, recipe, outputs, options, inputs, derived=True) as run,
        Transaction() as transaction,
        create_derived(transaction, table) as file,
    ):
        run.write_table(file, extend, is_ascii=name.isascii())
    return run


def earlier_review(folder: Path, image: Path) -> ImageReview | None:
    """From the image's table, unless that is missing or older than the image."""
    table = table_path(folder, image)
    if not table.is_file() or table.stat().st_mtime < image.stat().st_mtime:
        return None
    return ImageReview.of_table(image, table)
