"""What ``--like`` adds to a batch. It is taught once, and every job carries what was learnt."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from dprobws.datasets.completion import with_the_rest
from dprobws.datasets.review import (
    OBJECTS_NAME,
    REVIEW_NAME,
    ImageReview,
    check_tables,
    object_columns,
    write_tables,
)
from dprobws.datasets.targets import Target, find_targets
from dprobws.result import Result
from dprobws.session.loading import InputFiles, Overrides
from dprobws.session.snapshot import Snapshot
from dprobws.teaching.recipe import Doubt, Recipe
from dprobws_app.cli.batching.job import ImageJob, Outcome, plain_columns
from dprobws_app.cli.batching.large_images import is_large
from dprobws_app.cli.batching.pairing import Listing
from dprobws_app.cli.batching.stamps import digest


@dataclass(frozen=True)
class Lesson:
    """One job's share. `key` changes with the taught projects, so that the journal sees it."""

    target: Target
    key: str
    recipe: Recipe = field(repr=False)
    is_taught: bool
    table_names = (OBJECTS_NAME, REVIEW_NAME)

    def load(
        self, files: InputFiles, overrides: Overrides
    ) -> tuple[Snapshot, Doubt | None, str | None]:
        """The work to report, the doubt if it is proposed, and a note on where it is from."""
        snapshot, doubt = self.target.load(self.recipe, files, overrides)
        if not self.target.own:
            return snapshot, doubt, self.target.note
        counted = with_the_rest(snapshot) if self.is_taught else snapshot
        note = f"it is reported from your project {self.target.own.name}"
        if counted is not snapshot:
            note += ", with the like objects that are not marked there"
        return counted, doubt, note

    def finish(
        self, snapshot: Snapshot, result: Result, doubt: Doubt | None, only: Collection[int] | None
    ) -> dict[str, Any]:
        """Save proposed work, and return what `Outcome.review` holds."""
        target = self.target
        if doubt:
            target.save(snapshot, doubt)
        project = target.destination if doubt else target.own
        columns = object_columns(target.image, snapshot, result, doubt)
        rows = slice(None) if only is None else np.isin(columns["label"], list(only))
        return {
            "project": project and str(project),
            "doubt": doubt and doubt.image,
            "objects": plain_columns(columns, rows),
        }


class BatchTeaching:
    """A table in the way, or a project that cannot teach, is refused on creation."""

    def __init__(
        self, like: list[Path], listing: Listing, folder: Path, overrides: Overrides
    ) -> None:
        if folder.is_dir():
            check_tables(folder)
        self._folder, self._key, self._recipe = folder, digest(like), Recipe.of_projects(like)
        self._like = {path.resolve() for path in like}
        images = {one.name: one.files.source for one in listing.pairings if not one.problem}
        targets = find_targets([*images.values()], folder, overrides)
        self._targets = dict(zip(images, targets, strict=True))

    def prepare(self, job: ImageJob) -> ImageJob:
        target = self._targets[job.name]
        is_taught = target.own is not None and target.own.resolve() in self._like
        return replace(job, lesson=Lesson(target, self._key, self._recipe, is_taught))

    def by_size(self, jobs: list[ImageJob]) -> tuple[list[ImageJob], list[ImageJob]]:
        """The jobs that are solved whole, and those whose images are too large for that."""
        large = {job.name: job for job in jobs if is_large(job)}
        return [job for job in jobs if job.name not in large], list(large.values())

    def write_tables(self, outcomes: Mapping[str, Outcome]) -> None:
        reviews = [
            _restored(target.image, review)
            for name, target in self._targets.items()
            if (review := outcomes[name].review)
        ]
        write_tables(self._folder, reviews)
        count = sum(review.object_count for review in reviews)
        print(f"{count:,} objects: see {self._folder / OBJECTS_NAME} and {REVIEW_NAME}")


def _restored(image: Path, review: dict[str, Any]) -> ImageReview:
    """From what `Outcome.review` holds."""
    if "table" in review:
        return ImageReview.of_table(image, Path(review["table"]), review["doubt"])
    objects = {key: np.array(values, kind) for key, (kind, values) in review["objects"].items()}
    return ImageReview(
        image, review["project"] and Path(review["project"]), review["doubt"], objects
    )
