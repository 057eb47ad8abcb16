"""What segmented pictures teach, as the start of the work on another picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from dprobws.costs.settings import CostSettings
from dprobws.errors import InputError, naming_file
from dprobws.io.labels.reading import same_plane
from dprobws.labels import class_of, default_label
from dprobws.pipeline.pipeline import Pipeline
from dprobws.session import checks
from dprobws.session.loading import (
    InputFiles,
    Overrides,
    is_project,
    load_picture,
    with_overrides,
    with_spacing,
)
from dprobws.session.session import Session
from dprobws.session.snapshot import Snapshot
from dprobws.session.state import State
from dprobws.teaching.examples import read_examples
from dprobws.teaching.teacher import Proposal, Teacher
from dprobws.teaching.training import teach, teach_examples
from dprobws.tiles import LabelTiles


class Doubt(NamedTuple):
    """From 0 to 1, for an image and for its objects by id. It ranks, and is no probability."""

    image: float
    objects: dict[int, float]


@dataclass(frozen=True, eq=False)
class Recipe:
    """A teacher, with the first taught project's settings. It holds no picture."""

    teacher: Teacher
    costs: CostSettings
    mu: float | None
    plane: dict[str, int]
    axes: str | None
    is_volume: bool

    @classmethod
    def of(cls, snapshots: Sequence[Snapshot]) -> "Recipe":
        return cls._like(teach(snapshots), snapshots[0])

    @classmethod
    def of_projects(cls, paths: Sequence[Path]) -> "Recipe":
        """As `of`. An error names the project at fault."""
        snapshots, examples = [], []
        for path in paths:
            if not is_project(path):
                raise InputError(f"{path}: only a .dprobws project can teach")
            snapshots.append(Session.open(path).snapshot())
            with naming_file(path):
                examples += read_examples(snapshots[-1])
        return cls._like(teach_examples(examples), snapshots[0])

    @classmethod
    def _like(cls, teacher: Teacher, first: Snapshot) -> "Recipe":
        # Every similar region gets seeds of its own, so links would only join separate objects.
        costs = replace(first.state.costs, boundary_map=None, link_similar=False)
        picture = first.picture
        return cls(teacher, costs, first.state.mu, picture.plane, picture.axes, picture.is_volume)

    def reading(self, files: InputFiles, overrides: Overrides) -> Overrides:
        """With the plane and axes that read an image as the taught one was read."""
        image = files.source
        if files.seeds or is_project(image):
            raise InputError(f"{files.seeds or image}: with --like, give an image and no seeds")
        plane = same_plane(image, self.plane) if overrides.plane is None else overrides.plane
        return replace(overrides, plane=plane, axes=overrides.axes or self.axes)

    def load(self, files: InputFiles, overrides: Overrides) -> tuple[Snapshot, Doubt]:
        """Read an image as the taught one was read, and propose its seeds."""
        image = files.source
        stored, source = load_picture(image, self.reading(files, overrides), self.is_volume)
        with naming_file(image):
            picture = with_spacing(stored, overrides)
            proposal = self.teacher.propose(picture)
            state = self.state(proposal)
        snapshot = Snapshot(picture, state, Pipeline(picture), source)
        doubts = {one.id: 1 - one.confidence for one in proposal.objects}
        return with_overrides(snapshot, files, overrides), Doubt(1 - proposal.confidence, doubts)

    def state(self, proposal: Proposal) -> State:
        """Proposed seeds with their labels, and the taught settings."""
        teacher = self.teacher
        checks.label_count(1 + len(teacher.areas) + len(proposal.objects))
        seeds = proposal.seeds
        if not seeds.any():  # Nothing stands out, so all of it is background.
            seeds.flat[0] = teacher.background.id
        labels = [
            replace(teacher.background, background=True),
            *teacher.areas,
            *(
                replace(default_label(one.id), class_name=class_of(one.like))
                for one in proposal.objects
            ),
        ]
        labels.sort(key=lambda label: label.id)
        return State(LabelTiles.of(seeds), tuple(labels), self.costs, self.mu)
