"""What the pipeline keeps of the stages that depend on seeds."""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from dprobws.pipeline.objects import Objects
from dprobws.pipeline.solution import Inputs
from dprobws.result import Result
from dprobws.runtime.cache import LastValueCache, cached_property
from dprobws.seeds import check_seeds

if TYPE_CHECKING:  # These load numba, which the window must not wait for.
    from dprobws.costs.model import Seeding
    from dprobws.costs.terms import CostTerms
    from dprobws.graph import Graph
    from dprobws.solvers.problem import Problem


class Maps(NamedTuple):
    """The open labels' seeds, and the ids of the objects if there are any, on one grid."""

    seeds: NDArray[Any]
    objects: NDArray[Any] | None = None

    def seeding(self, inputs: Inputs, is_preview: bool) -> Seeding:
        from dprobws.costs.model import Seeding

        excluded = None if self.objects is None else self.objects != 0
        seeds, link_similar = check_seeds(self.seeds), inputs.costs.link_similar
        return Seeding(seeds, inputs.background, link_similar, excluded, is_preview)


@dataclass
class SeededGraph:
    graph: Graph
    seeding: Seeding
    _result: LastValueCache[Result] = field(default_factory=LastValueCache)

    def result(self, method: str, mu: float) -> Result:
        """Kept, since the preview of a box starts from the coarse one."""
        return self._result.get((method, mu), lambda: self.problem.solve(method, mu))

    @cached_property
    def problem(self) -> Problem:
        from dprobws.solvers.problem import Problem

        return Problem(self.graph, self.seeding.seeds)

    @cached_property
    def contraction_seconds(self) -> float:
        """Timed apart, since the forest and the power watershed share the contraction."""
        problem, started = self.problem, time.perf_counter()
        _ = problem.contraction
        return time.perf_counter() - started


@dataclass
class GridCaches:
    """The stages that depend on seeds, at one resolution. Graphs are kept by `directed`."""

    objects: LastValueCache[Objects] = field(default_factory=LastValueCache)
    fit: LastValueCache[tuple[CostTerms, Seeding]] = field(default_factory=LastValueCache)
    graphs: dict[bool, LastValueCache[SeededGraph]] = field(
        default_factory=lambda: defaultdict(LastValueCache)
    )
