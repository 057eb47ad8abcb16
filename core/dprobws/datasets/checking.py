"""Checking a folder's proposals: what is left to look at, and the table with the corrections."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dprobws.datasets.apply import ApplyReport
from dprobws.datasets.large_images import earlier_review
from dprobws.datasets.progress import Progress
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
from dprobws.io.project import field, open_project, read_revision
from dprobws.runtime.progress import step
from dprobws.session.folder import PROPOSAL, Folder
from dprobws.session.loading import Overrides
from dprobws.session.session import Session

Measured = Mapping[tuple[Path, str | None], ImageReview]
"""Reviews by image and by the revision of the project that they were measured from."""


class Unchecked(NamedTuple):
    """A proposal that nobody has edited or marked done, with its most doubtful objects first."""

    image: Path
    project: Path
    doubt: float
    object_ids: list[int]


def unchecked(path: Path) -> list[Unchecked]:
    """The most doubtful first."""
    folder, found = Folder(path), []
    progress = Progress(folder)
    for image in folder.images:
        newest = next(iter(folder.matches(image)), None)
        if newest and newest.doubt is not None and not progress.is_done(image):
            with open_project(newest.path) as project:
                ids = field(project.manifest[PROPOSAL], "doubtful_first", list)
            ids = [id for id in ids if isinstance(id, int)]
            found.append(Unchecked(image, newest.path, newest.doubt, ids))
    return sorted(found, key=lambda each: -each.doubt)


def measured(report: ApplyReport) -> Measured:
    """A report's proposals, which `update_tables` need not solve again unless they are edited."""
    proposals = (each for each in report.reviews if each.doubt is not None)
    return {(one.image, read_revision(one.project)): one for one in proposals if one.project}


def update_tables(path: Path, known: Measured) -> ApplyReport:
    """Write a folder's tables from its projects as they are now. It proposes nothing."""
    folder = Folder(path)
    check_tables(folder.project_folder)
    targets = list(find_targets(folder.images, folder.project_folder, Overrides()))
    reviews, failed = [], {}
    for position, target in enumerate(targets):
        with step(f"Measuring {target.image.name}", position, len(targets)):
            try:
                reviews += _review(folder, target, known)
            except IMAGE_FAILURES as error:
                failed[target.image] = cause_of(error, target.image)
    place = folder.project_folder
    return ApplyReport(place / OBJECTS_NAME, write_tables(place, reviews), failed, [])


def _review(folder: Folder, target: Target, known: Measured) -> list[ImageReview]:
    """Empty for an image that is marked done with nothing in it."""
    project = target.own or (target.destination if target.revision else None)
    session = None
    review = known.get((target.image, read_revision(project))) if project else None
    if review:
        return [replace(review, doubt=None) if target.is_the_users else review]
    if project:
        session = Session.open(project)
    if session is None or not session.state.has_work:
        if target.is_done:
            return []
        if in_tiles := earlier_review(folder.project_folder, target.image):
            return [in_tiles]
        raise InputError("it has no seeds yet")
    snapshot = session.snapshot()
    result = snapshot.solve(shown_variant(snapshot)).result
    doubts = (info.doubt for info in folder.all_matches(target.image) if info.path == project)
    doubt = None if target.is_the_users else next(doubts, None)
    objects = object_columns(target.image, snapshot, result, None)
    return [ImageReview(target.image, project, doubt, objects)]
