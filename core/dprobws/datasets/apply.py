"""Applying what some projects teach to every image of a folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dprobws.datasets.completion import with_the_rest
from dprobws.datasets.large_images import segment_to_table, table_path
from dprobws.datasets.review import (
    OBJECTS_NAME,
    ImageReview,
    check_tables,
    object_columns,
    write_tables,
)
from dprobws.datasets.targets import Target, find_targets
from dprobws.datasets.work import IMAGE_FAILURES, cause_of, shown_variant
from dprobws.errors import InputError
from dprobws.io.atomic import PathLike, make_folder
from dprobws.runtime.progress import step
from dprobws.session.folder import Folder
from dprobws.session.loading import InputFiles, Overrides
from dprobws.session.old_store import take_over_folder
from dprobws.session.session import Session
from dprobws.session.snapshot import Snapshot
from dprobws.teaching.recipe import Recipe
from dprobws.tiling.files import needs_tiles, open_for_tiles
from dprobws.tiling.run import TileOptions


@dataclass
class ApplyReport:
    """How a folder came out.

    Attributes
    ----------
    table : Path
        The CSV file of all objects. ``review.csv`` is beside it.
    reviews : list of ImageReview
        Each `image` with its `project`, `doubt` and `object_ids`, the most doubtful first.
    failed : dict of Path to str
        Why each of the other images is left out.
    notes : list of str
        Other things to tell the user.
    """

    table: Path
    reviews: list[ImageReview]
    failed: dict[Path, str]
    notes: list[str]


def apply_to_folder(
    folder: PathLike, like: Sequence[Session | Snapshot], output: PathLike | None = None
) -> ApplyReport:
    """Segment a folder's images like some others, and write their projects and one table.

    An image that has work of the user's, or is marked done, is measured as it is. But a taught
    image in which only some objects are marked is measured with the rest, though it is not changed.
    An earlier proposal that nobody has edited is replaced. If the job is cancelled, the projects so
    far stay.
    An image of over 32 megapixels, or that does not fit in memory, is segmented in tiles. It gets
    ``NAME-labels.ome.zarr`` and ``NAME-objects.csv`` in place of a project.

    Parameters
    ----------
    folder : str or Path
        The images.
    like : sequence of Session
        Segmented pictures of the same kind, as in `propose_seeds`. One that shows an image of the
        folder is that image's work, even if it is not saved.
    output : str or Path, optional
        The folder for the projects, ``objects.csv`` and ``review.csv``; by default the images' own.

    Returns
    -------
    ApplyReport
        The `table`'s path, `reviews` with the most doubtful image first, and what `failed`.

    Raises
    ------
    InputError
        If there are no images or nothing to learn from, or a table may not be written.

    Examples
    --------
    >>> rows, columns = np.indices((60, 90))
    >>> image = np.hypot(rows % 30 - 15, columns % 30 - 15) < 8
    >>> np.save("a.npy", image[:, :60])
    >>> session = dprobws.Session(image)
    >>> session.paint([(30, 0), (30, 89)], label=1, radius=1)
    >>> session.paint([(15, 15)], label=2, radius=2)
    >>> (review,) = dprobws.apply_to_folder(".", like=[session]).reviews
    >>> review.project.name, len(review.object_ids)
    ('a.dprobws', 4)
    """
    snapshots = [one.snapshot() if isinstance(one, Session) else one for one in like]
    source = Folder(Path(folder))
    if not source.images:
        raise InputError(f"{folder}: there are no images")
    place = source.project_folder if output is None else Path(output).resolve()
    make_folder(place)
    check_tables(place)
    take_over_folder(source.path)
    recipe = Recipe.of(snapshots)
    taught = {one.picture.path.resolve(): one for one in snapshots if one.picture.path}
    targets = list(find_targets(source.images, place, Overrides()))
    reviews, failed = [], {}
    for position, target in enumerate(targets):
        with step(target.image.name, position, len(targets)):
            try:
                reviews.append(_apply(recipe, target, taught.get(target.image.resolve()), place))
            except IMAGE_FAILURES as error:
                failed[target.image] = cause_of(error, target.image)
    notes = [target.note for target in targets if target.note]
    return ApplyReport(place / OBJECTS_NAME, write_tables(place, reviews), failed, notes)


def _apply(recipe: Recipe, target: Target, taught: Snapshot | None, place: Path) -> ImageReview:
    files = InputFiles(target.image)
    if not (taught or target.is_the_users) and needs_tiles(recipe, files, Overrides()):
        return _apply_in_tiles(recipe, target.image, place)
    snapshot, doubt = (
        (with_the_rest(taught), None) if taught else target.load(recipe, files, Overrides())
    )
    result = snapshot.solve(shown_variant(snapshot)).result
    if doubt:
        target.save(snapshot, doubt)
    objects = object_columns(target.image, snapshot, result, doubt)
    project = target.destination if doubt else target.own
    return ImageReview(target.image, project, doubt.image if doubt else None, objects)


def _apply_in_tiles(recipe: Recipe, image: Path, place: Path) -> ImageReview:
    picture, recipe = open_for_tiles(recipe, image, Overrides())
    labels = place / f"{image.name}-labels.ome.zarr"
    run = segment_to_table(picture, recipe, place, [labels], TileOptions())
    return ImageReview.of_table(image, table_path(place, image), run.doubt)
