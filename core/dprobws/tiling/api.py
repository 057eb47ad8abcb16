"""A run in tiles in one call."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.session import checks
from dprobws.session.loading import Overrides
from dprobws.session.session import Session
from dprobws.teaching.api import taught_sessions


def segment_in_tiles(
    image: str | PathLike[str] | Picture | ArrayLike,
    like: Sequence[Session],
    output: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    method: str = "dprobws",
    tile: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Segment an image of any size like some others, tile by tile, and write the result.

    Each tile is solved exactly, with a margin, but the image is not solved as one graph. An object
    that crosses tiles gets one id. An output appears only when it is complete, and the same call
    resumes a run that was stopped.

    Parameters
    ----------
    image : str, Path, Picture or array_like
        A file is read with the plane and axes of the first taught one, and region by region if it
        is large. For another plane, give a picture from `open_picture`.
    like : sequence of Session
        Segmented pictures of the same kind, as in `propose_seeds`. The first gives the settings.
    output : str or Path, or several
        A name that ends in ``.ome.zarr`` for labels, or in ``.csv`` for the table of objects.
    method : str
        As in `segment`.
    tile : int, optional
        A tile's rows and columns: by default 768, or 128 in a volume, or less to save memory.
    workers : int, optional
        Tiles at a time on this machine: by default one for each core, as far as memory allows.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the files at the same paths.

    Returns
    -------
    int
        The number of objects.

    Raises
    ------
    InputError
        If there is nothing to learn from, the image does not suit, or an output cannot be written.

    Examples
    --------
    >>> rows, columns = np.indices((60, 90))
    >>> image = np.hypot(rows % 30 - 15, columns % 30 - 15) < 8
    >>> session = dprobws.Session(image)
    >>> session.paint([(30, 0), (30, 89)], label=1, radius=1)
    >>> session.paint([(15, 15)], label=2, radius=2)
    >>> dprobws.segment_in_tiles(np.tile(image, (2, 2)), [session], "discs.csv", tile=100)
    24
    """
    # These load SciPy and scikit-image.
    from dprobws.teaching.recipe import Recipe
    from dprobws.tiling.files import TILED_OUTPUTS, open_for_tiles, takes_tiles
    from dprobws.tiling.run import TileOptions, solved

    options = TileOptions(method, tile, workers, scheduler)
    outputs = [Path(output)] if isinstance(output, str | PathLike) else [*map(Path, output)]
    if not outputs or not all(takes_tiles(path, None) for path in outputs):
        raise InputError(f"runs in tiles write only {TILED_OUTPUTS}")
    recipe = Recipe.of([session.snapshot() for session in taught_sessions(like)])
    if isinstance(image, str | PathLike):
        picture, _ = open_for_tiles(recipe, Path(image), Overrides())
    else:
        picture = (
            image if isinstance(image, Picture) else checks.picture(image, recipe.is_volume, None)
        )
    with solved(picture, recipe, list(dict.fromkeys(outputs)), options) as run:
        return run.object_count
