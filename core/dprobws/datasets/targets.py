"""Deciding, for each image that a recipe is applied to, whose work counts and where it is saved.

A project that holds proposed seeds says so in its manifest. Saving an edit drops that entry, so
from then on the project is the user's. So it is once its image is marked done.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from dprobws.datasets.progress import Progress
from dprobws.errors import InputError
from dprobws.runtime.progress import report
from dprobws.session.folder import PROPOSAL, Folder
from dprobws.session.image_record import plane_key
from dprobws.session.loading import InputFiles, Overrides, load_picture, with_overrides
from dprobws.session.session import Session
from dprobws.session.snapshot import Snapshot
from dprobws.teaching.recipe import Doubt, Recipe


@dataclass(frozen=True)
class Target:
    """One image.

    Attributes
    ----------
    own
        The user's project, if there is one. It is used as it is, and never written.
    is_done
        Whether the user has marked the image as finished.
    destination
        Where proposed work is saved.
    revision
        The revision of the earlier proposal that is there; empty if the name is free.
    note
        Why a project of the image's name is not used.
    """

    image: Path
    own: Path | None
    is_done: bool
    destination: Path
    revision: str = field(default="", repr=False)
    note: str | None = field(default=None, repr=False)

    @property
    def is_the_users(self) -> bool:
        return self.own is not None or self.is_done

    def load(
        self, recipe: Recipe, files: InputFiles, overrides: Overrides
    ) -> tuple[Snapshot, Doubt | None]:
        """The user's work, about which there is no doubt; or else proposed work."""
        if not self.is_the_users:
            return recipe.load(files, overrides)
        snapshot = Session.open(self.own).snapshot() if self.own else None
        if snapshot is None or not snapshot.state.has_work:
            picture = (
                snapshot.picture
                if snapshot
                else load_picture(self.image, overrides, recipe.is_volume)[0]
            )
            empty = Session(picture, np.ones(picture.spatial_shape, np.uint8))
            empty.set_background(1)
            snapshot = empty.snapshot()
        # A self-contained project takes the file of its image's name beside it to be that image.
        snapshot = replace(snapshot, picture=replace(snapshot.picture, path=self.image))
        calibration = Overrides(spacing=overrides.spacing, unit=overrides.unit)
        return with_overrides(snapshot, replace(files, boundary_map=None), calibration), None

    def save(self, snapshot: Snapshot, doubt: Doubt) -> None:
        """Raises `ConflictError` if the user has saved work there in the meantime."""
        ranked = sorted(doubt.objects, key=lambda id: -doubt.objects[id])
        notes: dict[str, Any] = {PROPOSAL: {"doubt": doubt.image, "doubtful_first": ranked}}
        snapshot.save(self.destination, self.revision, False, **notes)


def find_targets(
    images: Sequence[Path], project_folder: Path | None, overrides: Overrides
) -> Iterator[Target]:
    """A target for each image. Proposals go to `project_folder`, by default beside their images."""
    folders = {path: Folder(path, project_folder) for path in {image.parent for image in images}}
    progress = {path: Progress(Folder(path)) for path in folders}
    taken: set[str] = set()
    for position, image in enumerate(images):
        report("Looking for projects", position / len(images))
        folder, is_done = folders[image.parent], progress[image.parent].is_done(image)
        found = folder.all_matches(image)
        if isinstance(overrides.plane, dict):
            found = [
                one for one in found if plane_key(one.image.plane) == plane_key(overrides.plane)
            ]
        edited = (one.path for one in found if one.doubt is None and _has_work(one.path))
        own = next(edited, found[0].path if found and is_done else None)
        proposed = (one for one in found if one.doubt is not None)
        earlier = next((one for one in proposed if one.path.parent == folder.project_folder), None)
        if earlier:
            yield Target(image, own, is_done, earlier.path, earlier.revision)
            continue
        destination = folder.free_name(image.stem, taken)
        taken.add(destination.name.casefold())
        problem = None if own else next(iter(folder.problems(image)), None)
        yield Target(image, own, is_done, destination, note=problem and f"not used: {problem}")


def _has_work(project: Path) -> bool:
    """A damaged project counts, so that its image fails rather than hides it."""
    try:
        return Session.open(project).snapshot().state.has_work
    except InputError:
        return True
