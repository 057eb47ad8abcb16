"""Solving a session's snapshots, doing each piece of work once.

    picture + settings -> CostModel -> (+ seeds) graph and Problem -> (+ method, mu) Answer

Each stage keeps its latest value only, apart for the directed graph and its undirected twin.
Previews run down a chain of their own, so they neither wait for an exact solve nor affect it.
"""

from __future__ import annotations

import math
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from dprobws.core.costs.settings import CostSettings
from dprobws.core.editing.answer import Answer, Variant
from dprobws.core.editing.latest import Latest
from dprobws.core.editing.plane import Plane
from dprobws.core.editing.tiles import SeedTiles
from dprobws.core.files.picture import Picture
from dprobws.core.lazy import cached_property
from dprobws.core.seeds import check_seeds

if TYPE_CHECKING:
    from dprobws.core.costs.model import CostModel
    from dprobws.core.editing.previews import Previewer
    from dprobws.core.graph import Graph
    from dprobws.core.solvers.problem import Problem


class Job(NamedTuple):
    """All that an answer depends on, beside the picture."""

    variant: Variant
    seeds: SeedTiles
    costs: CostSettings
    mu: float


@dataclass
class _Posed:
    graph: Graph
    problem: Problem

    @cached_property
    def contraction_seconds(self) -> float:
        """Timed apart, or whichever limit method came second would seem to be free."""
        started = time.perf_counter()
        _ = self.problem.contraction
        return time.perf_counter() - started


class Workshop:
    """Safe to call from several threads. The solvers load on first use, which takes a while."""

    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self._models: dict[bool, Latest[CostModel]] = defaultdict(Latest)
        self._problems: dict[bool, Latest[_Posed]] = defaultdict(Latest)
        self._previewers: dict[bool, Latest[Previewer]] = defaultdict(Latest)
        self._answers: dict[Variant, Latest[Answer]] = defaultdict(Latest)

    def solve(self, job: Job) -> Answer:
        def build() -> Answer:
            posed = self._posed(job)
            is_walker = job.variant.method == "dprobws" and job.mu < math.inf
            shared = 0 if is_walker else posed.contraction_seconds
            started = time.perf_counter()
            result = posed.problem.solve(job.variant.method, job.mu)
            return Answer(job.variant, result, shared + time.perf_counter() - started)

        return self._answers[job.variant].get(job, build)

    def graph(self, job: Job) -> Graph:
        return self._posed(job).graph

    def preview(self, job: Job, plane: Plane | None) -> Answer:
        previewer = self.previewer(job)
        started = time.perf_counter()
        result, step = previewer.solve(job.seeds, job.variant.method, job.mu, plane)
        return Answer(job.variant, result, time.perf_counter() - started, True, step, plane)

    def previewer(self, job: Job) -> Previewer:
        from dprobws.core.editing.previews import Previewer

        return self._previewers[job.variant.directed].get(
            job.costs, lambda: Previewer(self._picture, self._model(job))
        )

    def _model(self, job: Job) -> CostModel:
        from dprobws.core.costs.model import CostModel
        from dprobws.core.segment import require_room

        def build() -> CostModel:
            picture = self._picture
            require_room(picture.spatial_shape)
            return CostModel(picture.pixels, picture.spatial_shape, job.costs, picture.spacing)

        return self._models[job.variant.directed].get(job.costs, build)

    def _posed(self, job: Job) -> _Posed:
        from dprobws.core.solvers.problem import Problem

        def build() -> _Posed:
            seeds = check_seeds(job.seeds.read())
            graph = self._model(job).graph(seeds)
            return _Posed(graph, Problem(graph, seeds))

        return self._problems[job.variant.directed].get((job.seeds, job.costs), build)
