"""Absorption probabilities by successive over-relaxation, with a proven bound on their error.

If every step ends the walk with probability at least ``1 / T``, a walk takes at most ``T`` steps on
average. A node's error is the expected sum of the residuals along its walk, so it is at most ``T``
times the largest residual.

References
----------
Young, "Iterative Methods for Solving Partial Difference Equations of Elliptic Type" (1954).
"""

import math
from collections.abc import Iterator

import numpy as np

from dprobws.errors import ConvergenceError
from dprobws.graph import Graph
from dprobws.result import Probabilities
from dprobws.runtime.memory import require_memory
from dprobws.runtime.progress import step
from dprobws.solvers.arrays import Indices
from dprobws.solvers.relaxation.stencil import EXIT, build_stencil
from dprobws.solvers.relaxation.sweeps import STAGE, Sweeper

# In steps. The sweeps grow with the root of the usual walk, and past this multigrid is quicker.
_LONGEST_USUAL_WALK = 400
_LONGEST_WALK = 10_000
# The usual walk is that from this quantile of the exits: a few low ones slow no walk down for long.
_USUAL_QUANTILE = 0.05
# The sweeps fail if the residual grows by this factor, or takes this many times too long to halve.
_MOST_GROWTH = 10
_PATIENCE = 10
# After a failure, the over-relaxation factor is this many times farther from 2.
_RETREAT = 1.5
_BYTES_PER_VOXEL = 70
_BYTES_PER_LABEL_EDGE = 12


class RelaxationSolver:
    """Raises `ConvergenceError` if walks may be long, or if the sweeps converge too slowly."""

    @staticmethod
    def may_suit(graph: Graph) -> bool:
        """Whether this is a volume with edges to labels, and no listed edges."""
        has_label_edges = len(graph.label_edges.costs) > 0
        return len(graph.shape) == 3 and has_label_edges and not len(graph.listed_costs)

    def __init__(
        self, graph: Graph, node_labels: Indices, label_count: int, mu: float, table_bytes: int
    ) -> None:
        size = graph.node_count
        per_voxel = _BYTES_PER_VOXEL + _BYTES_PER_LABEL_EDGE * len(graph.label_edges.costs)
        require_memory(per_voxel * size + table_bytes, size, "DProbWS", "voxels")
        self._stencil, self._sources = build_stencil(graph, node_labels, label_count, mu)
        exits = self._stencil.transitions[:, :, EXIT]
        self._least_exit = float(exits.min())
        usual = float(np.quantile(exits[..., 0], _USUAL_QUANTILE))
        if self._least_exit * _LONGEST_WALK < 1 or usual * _LONGEST_USUAL_WALK < 1:
            raise ConvergenceError("the walks may be too long for over-relaxation")
        # Young's best factor, for a reversible walk whose Jacobi sweeps leave `1 - usual` of an
        # error. Each sweep then leaves `factor - 1` of it.
        self._factor = 2 / (1 + math.sqrt(usual * (2 - usual)))
        self._patience = _PATIENCE * math.log(2) / (2 - self._factor)

    def rows(self, tolerance: float) -> Iterator[tuple[Indices, Probabilities]]:
        """For each label, some free nodes and its probabilities there. They are 0 elsewhere."""
        sweeper, (starts, places, values) = Sweeper(self._stencil), self._sources
        label_count = len(starts) - 1
        # Less than half of the tolerance, as normalising may move a probability by the other half.
        allowed = 0.4 * tolerance * self._least_exit
        for label in range(label_count):
            own = slice(starts[label], starts[label + 1])
            sweeper.add_sources(places[own], values[own])
            with step(STAGE, label, label_count):
                while not self._converges(sweeper, allowed):
                    self._lower_factor()
            yield sweeper.take()

    def _converges(self, sweeper: Sweeper, allowed: float) -> bool:
        """Sweep until no residual is above `allowed`, or until the sweeps stall or diverge."""
        least, stalled = math.inf, 0
        while stalled <= self._patience:
            residual, has_spread = sweeper.sweep(self._factor, allowed)
            if residual <= allowed and not has_spread:
                return True
            if residual > _MOST_GROWTH * max(least, allowed):
                break
            least, stalled = (residual, 0) if residual < least / 2 else (least, stalled + 1)
        return False

    def _lower_factor(self) -> None:
        """Currents in loops make over-relaxation diverge. At 1 it always converges, if slowly."""
        if self._factor == 1:
            raise ConvergenceError("over-relaxation did not converge")
        self._factor = max(2 - _RETREAT * (2 - self._factor), 1.0)
