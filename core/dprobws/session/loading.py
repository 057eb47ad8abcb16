"""Loading a project, or an image with a file of seeds, into a `Snapshot`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from dprobws.costs.settings import CostSettings
from dprobws.errors import InputError, OptionNeeded, naming_file
from dprobws.image import Picture, axes_matching, proportions
from dprobws.io.images.calibration import plain_unit
from dprobws.io.images.planes import AxisLayout, PlaneChoice, named_plane
from dprobws.io.images.reading import read_image, read_layout
from dprobws.io.labels.mask_values import LabelImage
from dprobws.io.labels.reading import (
    check_same_size,
    read_boundary_map,
    read_seeds,
    read_truth,
    same_plane,
)
from dprobws.io.project import SUFFIX
from dprobws.labels import default_label
from dprobws.pipeline.pipeline import Pipeline
from dprobws.rendering.lookup import look_up
from dprobws.session import checks
from dprobws.session.image_record import Source, read_source
from dprobws.session.objects import with_label
from dprobws.session.snapshot import Snapshot
from dprobws.session.state import PixelSize, State
from dprobws.tiles import LabelTiles


class NoSeedsError(InputError):
    """The file is sound, but nothing is marked in it."""


@dataclass(frozen=True)
class InputFiles:
    """The files of one segmentation. `source` is an image or a project."""

    source: Path
    seeds: Path | None = None
    boundary_map: Path | None = None
    truth: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in vars(self).values() if path]


@dataclass(frozen=True)
class Overrides:
    """Values to use in place of those in the files, or of the defaults. None changes nothing.

    Attributes
    ----------
    costs
        Fields of `CostSettings`, by name.
    background
        The id of the background label; 0 for none.
    seed_ids
        A new id for each id in the file of seeds, if they are to be renumbered.
    """

    costs: Mapping[str, Any] = field(default_factory=dict)
    mu: float | None = None
    plane: PlaneChoice = None
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    background: int | None = None
    seed_ids: Mapping[int, int] | None = None


def is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def load_snapshot(files: InputFiles, overrides: Overrides) -> Snapshot:
    """Read the files and apply the overrides. Every `InputError` names the file at fault.

    A project's saved labels stand unless an override changes what they were solved from.
    """
    snapshot = (_load_project if is_project(files.source) else _load_image)(files, overrides)
    if not snapshot.state.has_work:
        raise NoSeedsError(f"{files.seeds or files.source}: there are no seeds in it")
    return with_overrides(snapshot, files, overrides)


def load_picture(image: Path, overrides: Overrides, is_volume: bool) -> tuple[Picture, Source]:
    """An image without seeds."""
    return read_source(image, checked_plane(image, overrides, is_volume), overrides.axes)


def checked_plane(image: Path, overrides: Overrides, is_volume: bool) -> dict[str, int]:
    """Where an image without seeds lies in its file. Of a stack, it is a plane or the volume."""
    layout, plane = _layout_and_plane(image, overrides)
    with naming_file(image):
        _require_plane(layout, plane, is_volume, takes_seeds=False)
    return plane


def with_overrides(snapshot: Snapshot, files: InputFiles, overrides: Overrides) -> Snapshot:
    """Apply the overrides, and read the boundary map and the truth."""
    picture, state, seeds_file = snapshot.picture, snapshot.state, files.seeds or files.source
    costs = replace(state.costs, **overrides.costs)
    if path := files.boundary_map:
        costs = replace(costs, boundary_map=read_boundary_map(path, picture))
    with naming_file(files.source):
        state = replace(state, costs=checks.costs(costs, picture))
    if path := files.truth:
        truth = read_truth(path, picture.spatial_shape, same_plane(path, picture.plane))
        state = replace(state, truth=truth)
    if overrides.mu is not None:
        state = replace(state, mu=overrides.mu)
    if overrides.background is not None:
        with naming_file(seeds_file):
            state = _with_background(state, overrides.background)
    if overrides.spacing:
        with naming_file(files.source):
            picture = with_spacing(picture, overrides)
        assert picture.spacing
        state = replace(state, pixel_size=PixelSize(picture.spacing, picture.unit))
        if not np.allclose(proportions(picture), proportions(snapshot.picture)):
            state = replace(state, saved_results=None)  # They were solved for other proportions.
        return Snapshot(picture, state, Pipeline(picture, snapshot.in_regions), snapshot.source)
    return replace(snapshot, state=state)


def seeds_plane(image: Path, seeds: Path, overrides: Overrides) -> dict[str, int]:
    """The plane of a file of seeds that goes with the chosen plane of its image."""
    return same_plane(seeds, _layout_and_plane(image, overrides)[1])


def _load_project(files: InputFiles, overrides: Overrides) -> Snapshot:
    from dprobws.session.session import Session

    if files.seeds or overrides.plane is not None or overrides.axes:
        raise InputError(f"{files.source}: a project has its own seeds, plane and axes")
    return Session.open(files.source).snapshot()


def _load_image(files: InputFiles, overrides: Overrides) -> Snapshot:
    image, axes = files.source, overrides.axes
    layout, plane = _layout_and_plane(image, overrides)
    if files.seeds is None:
        raise InputError(f"{image}: give a file of seeds after the image, or a {SUFFIX} project")
    mask = read_seeds(files.seeds, plane=same_plane(files.seeds, plane))
    if overrides.seed_ids:
        mask = _renumbered(mask, overrides.seed_ids)
    shape = mask.ids.shape

    # The shape of the seeds settles the axes of a file that does not name them, and makes a volume
    # of planes that the file calls time points or channels.
    stacks_as_z = len(shape) == 3 and "z" not in layout.stacks and not axes
    stored_shape = tuple(length for length in layout.shape if length > 1)
    if (layout.guessed or stacks_as_z) and not plane:
        axes = axes_matching(stored_shape, shape) or axes
        if "t" in layout.stacks and stacks_as_z and axes and overrides.spacing:
            raise InputError(
                f"{image}: its planes are time points, and time is not a length: leave out "
                f"--spacing, or add --axes {axes} if they are slices"
            )
        layout = read_layout(image, None, axes)
    with naming_file(image):
        _require_plane(layout, plane, is_volume=len(shape) == 3)
    picture = read_image(image, plane, axes)
    check_same_size(files.seeds, shape, picture.spatial_shape)
    state = State(LabelTiles.of(mask.ids), mask.labels, CostSettings())
    return Snapshot(picture, state, Pipeline(picture))


def _layout_and_plane(image: Path, overrides: Overrides) -> tuple[AxisLayout, dict[str, int]]:
    layout = read_layout(image, overrides.plane, overrides.axes)
    with naming_file(image):
        return layout, named_plane(layout, overrides.plane)


def _require_plane(
    layout: AxisLayout, plane: dict[str, int], is_volume: bool, takes_seeds: bool = True
) -> None:
    """Refuse a stack that the seeds do not cover and that `plane` does not pick from."""
    unpicked = {
        axis: length
        for axis, length in layout.stacks.items()
        if axis not in plane and not (axis == "z" and is_volume)
    }
    if not unpicked:
        return
    stacks = " and ".join(f"{length} planes along {axis}" for axis, length in unpicked.items())
    example = ",".join(f"{axis}={plane.get(axis, 0)}" for axis in plane | unpicked)
    remedies = [f"pick one, as in --plane {example}"]
    if "z" in unpicked and takes_seeds:
        remedies.append("give a stack of seeds")
    if layout.guessed:
        remedies.append("name its axes with --axes")
    unlike = "" if takes_seeds else ", unlike the image that teaches"
    raise OptionNeeded(f"it has {stacks}{unlike}: {', or '.join(remedies)}")


def _renumbered(mask: LabelImage, new_ids: Mapping[int, int]) -> LabelImage:
    labels = (
        replace(default_label(new_ids[label.id]), colour=label.colour) for label in mask.described
    )
    return LabelImage(look_up(mask.ids, dict(new_ids), "int32"), tuple(labels))


def _with_background(state: State, id: int) -> State:
    """0 takes the mark off the present background."""
    labels = state.label_table.including([checks.label_id(id, 0)])
    label = labels.get(id or state.background or 0)
    return with_label(state, replace(label, background=id != 0)) if label else state


def with_spacing(picture: Picture, overrides: Overrides) -> Picture:
    spacing, unit, axes = overrides.spacing, overrides.unit, len(picture.spatial_shape)
    if not spacing:
        return picture
    if len(spacing) not in (1, axes):
        raise InputError(f"--spacing takes one size, or one for each of its {axes} axes")
    steps = spacing * axes if len(spacing) == 1 else spacing
    return replace(picture, spacing=steps, unit=plain_unit(unit or ""))
