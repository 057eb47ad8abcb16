"""DProbWS as the absorption probabilities of a random walk, by elimination or by iteration.

With symmetric costs this is the random walker of Grady, "Random Walks for Image Segmentation"
(2006).
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dprobws.errors import ConvergenceError
from dprobws.graph import Graph
from dprobws.result import Probabilities, ProbabilityRows, Summary
from dprobws.runtime.cache import cached_property
from dprobws.solvers.arrays import Indices
from dprobws.solvers.direct.accuracy import LONGEST_SINGLE_PATH, PrecisionLoss
from dprobws.solvers.direct.grid import GridSystem, fits_grid
from dprobws.solvers.direct.sparse import MAX_BREADTH, Pattern, SparseSystem
from dprobws.solvers.direct.system import System
from dprobws.solvers.simd.vectors import DOUBLE, EXTENDED, SINGLE

# All probabilities are kept for this few labels, or this few entries.
_LABELS_KEPT = 4
_SMALL_TABLE = 2**21
# Elimination takes about the cube of the widest separator.
_DIRECT_BREADTH = 2500
_DIRECT_VOXELS = 40_000
_VOLUME_TOLERANCE = 1e-3
_GRAPH_TOLERANCE = 1e-5


@dataclass(eq=False)
class AbsorptionSolver:
    """Chooses the solver, and keeps its symbolic factorisation from one `mu` to the next.

    The graph has no self-loops, and no edges into nodes that reach no seed. If it `is_planar`, or
    nearly so, it is eliminated at any size.
    """

    graph: Graph
    node_labels: Indices
    label_count: int
    is_planar: bool = False
    tries_single: bool = True
    """False saves an attempt in float32 that is known to fail its checks."""
    stands_for_volume: bool = False
    """Whether a graph without a grid comes from a volume, and so has its tolerance."""

    def solve(self, mu: float) -> tuple[Summary, ProbabilityRows]:
        """Solve for a finite `mu`. A large table of probabilities is left until it is asked for."""
        count = self.label_count
        keep = count <= _LABELS_KEPT or count * self.graph.node_count <= _SMALL_TABLE
        summary = self._summarise(mu, keep)
        if len(summary.table):
            return summary, partial(_kept_rows, summary.table)
        # A new solver, so that the result does not keep this one's factorisation alive.
        return summary, partial(replace(self)._solve_rows, mu)

    def _solve_rows(self, mu: float, position: int | None) -> Probabilities:
        if position is None:
            return replace(self)._summarise(mu, keep=True).table
        labels = self.node_labels
        against_the_rest = np.where(labels >= 0, labels != position, labels)
        solver = replace(self, node_labels=against_the_rest, label_count=2)
        return solver._summarise(mu, keep=True).table[0]

    def _summarise(self, mu: float, keep: bool) -> Summary:
        summary = self._by_best_solver(mu, keep)
        for probabilities in summary.confidence, summary.table:
            np.minimum(probabilities, 1, out=probabilities)  # Rounding can pass 1.
        return summary

    def _by_best_solver(self, mu: float, keep: bool) -> Summary:
        graph, is_volume = self.graph, len(self.graph.shape) == 3
        if is_volume:
            is_direct = graph.node_count <= _DIRECT_VOXELS
        else:
            is_planar = self.is_planar or self._on_grid
            is_direct = is_planar or self._pattern.breadth() <= _DIRECT_BREADTH
        if is_direct:
            return self._eliminate(mu, keep)
        from dprobws.solvers.iterative import solve_iteratively

        tolerance = _VOLUME_TOLERANCE if is_volume or self.stands_for_volume else _GRAPH_TOLERANCE
        try:
            return solve_iteratively(graph, self.node_labels, self.label_count, mu, keep, tolerance)
        except ConvergenceError:
            if self._pattern.breadth() > MAX_BREADTH:
                raise
        return self._eliminate(mu, keep)

    def _eliminate(self, mu: float, keep: bool) -> Summary:
        """Try the number formats from the fastest on; each checks its own accuracy."""
        graph, system = self.graph, self._system
        single = self.tries_single and self._on_grid and sum(graph.shape) <= LONGEST_SINGLE_PATH
        for number in (SINGLE, DOUBLE) if single else (DOUBLE,):
            with suppress(PrecisionLoss):
                return system.solve(mu, number, keep)
        return system.solve(mu, EXTENDED, keep)

    @cached_property
    def _on_grid(self) -> bool:
        return fits_grid(self.graph, self.node_labels)

    @cached_property
    def _pattern(self) -> Pattern:
        return Pattern(self.graph, self.node_labels)

    @cached_property
    def _system(self) -> System:
        if self._on_grid:
            return GridSystem(self.graph, self.node_labels, self.label_count)
        return SparseSystem(self.graph, self.node_labels, self.label_count, self._pattern)


def _kept_rows(table: Probabilities, position: int | None) -> Probabilities:
    return table if position is None else table[position]
