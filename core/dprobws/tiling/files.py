"""Deciding whether an image file is segmented in tiles, and opening it for that."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dprobws.errors import InputError, naming_file
from dprobws.image import Picture
from dprobws.io.export.formats import ZARR, choose_format, suffix_of
from dprobws.io.images.large import SMALL_PIXELS
from dprobws.io.images.planes import select
from dprobws.io.images.reading import open_image, open_picture
from dprobws.pipeline.pipeline import require_room
from dprobws.session import checks
from dprobws.session.loading import InputFiles, Overrides, checked_plane, with_spacing
from dprobws.teaching.recipe import Recipe

TILED_OUTPUTS = "labels as .ome.zarr, or measurements as .csv"


def takes_tiles(path: Path, format: str | None) -> bool:
    """Whether this output can be written tile by tile."""
    name = choose_format(path, format).name
    return name == "measurements" or (name == "labels" and suffix_of(path) in ZARR)


def obstacle_to_tiles(
    recipe: Recipe,
    files: InputFiles,
    overrides: Overrides,
    outputs: Iterable[tuple[Path, str | None]],
    methods: tuple[str, ...],
    only: tuple[int, ...] | None,
) -> str | None:
    """What, if anything, needs the whole image at once. `outputs` are paths with formats."""
    if not all(takes_tiles(*output) for output in outputs):
        return f"write only {TILED_OUTPUTS}"
    obstacles = {
        "--method all": len(methods) > 1,
        "--only": only is not None,
        "--boundary-map": files.boundary_map is not None,
        "--background": overrides.background not in (None, recipe.teacher.background.id),
        "--link-similar": overrides.costs.get("link_similar"),
    }
    return next((f"do not take {name}" for name, is_given in obstacles.items() if is_given), None)


def needs_tiles(
    recipe: Recipe,
    files: InputFiles,
    overrides: Overrides,
    obstacle: str | None = None,
    is_asked: bool = False,
) -> bool:
    """True for an image that is large or does not fit in memory. No pixel is read.

    With an `obstacle`, which says what tiles cannot do, the image has to fit.
    """
    if is_asked and obstacle:
        raise InputError(f"{files.source}: runs in tiles {obstacle}")
    reading = recipe.reading(files, overrides)
    plane = checked_plane(files.source, reading, recipe.is_volume)
    with open_image(files.source, plane, reading.axes) as file:
        shape = select(file, plane).shape
    try:
        require_room(shape)
    except InputError as error:
        if obstacle:
            raise InputError(f"{files.source}: {error}; runs in tiles {obstacle}") from error
        return True
    return is_asked or (math.prod(shape) > SMALL_PIXELS and not obstacle)


def open_for_tiles(recipe: Recipe, image: Path, overrides: Overrides) -> tuple[Picture, Recipe]:
    """The image, read as the taught one was, and the recipe with the overrides' settings."""
    reading = recipe.reading(InputFiles(image), overrides)
    picture = open_picture(image, checked_plane(image, reading, recipe.is_volume), reading.axes)
    costs = replace(recipe.costs, **overrides.costs)
    with naming_file(image):
        picture = with_spacing(picture, overrides)
        checks.costs(costs, picture.cropped((slice(0, 1),) * len(picture.spatial_shape)))
    mu = recipe.mu if overrides.mu is None else overrides.mu
    return picture, replace(recipe, costs=costs, mu=mu)
