"""The linear system of a seeded graph, planned for multifrontal elimination."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from dprobws.result import Summary
from dprobws.runtime.memory import require_memory
from dprobws.solvers.arrays import Edges, Indices, Numbers
from dprobws.solvers.direct.accuracy import NEGLIGIBLE, ErrorCheck, PrecisionLoss
from dprobws.solvers.direct.factorisation import Factorisation, Matrix
from dprobws.solvers.direct.fronts import Entries, TileUpdates
from dprobws.solvers.direct.schedule import Schedule
from dprobws.solvers.direct.substitution import Solutions
from dprobws.solvers.direct.tree import FIRST_LABEL, Tree
from dprobws.solvers.simd.vectors import DOUBLE, SINGLE

# Back substitution rounds once per front, so trees deeper than this keep their factor in float64.
_DEEPEST_SINGLE_TREE = 150


class System(ABC):
    """The symbolic factorisation, which is the same for every `mu` and number format."""

    def __init__(self, edges: Edges, tree: Tree, entries: Entries) -> None:
        self.edges, self.tree, self.entries = edges, tree, entries
        self.label_count = int(tree.pivot_starts[0]) - FIRST_LABEL
        self.schedule = Schedule(self.tree)
        self.factor_format = SINGLE if self.schedule.depth <= _DEEPEST_SINGLE_TREE else DOUBLE

    @abstractmethod
    def solve(self, mu: float, number: np.dtype, keep: bool) -> Summary:
        """The absorption probabilities, or `PrecisionLoss`. `keep` fills the summary's table."""

    def factorise(
        self,
        weights: Numbers,
        pivots: Numbers | None = None,
        negligible: float = 0.0,
        tile_updates: Callable[[int, bool], TileUpdates] | None = None,
    ) -> Factorisation:
        """Eliminate every front, or raise `PrecisionLoss`. See `Matrix` and `Factorisation`."""
        sizes = self.schedule.sizes
        needed = self.factor_format.itemsize * sizes.kept_exits.sum()
        needed += 3 * weights.itemsize * sizes.workspace.max()
        require_memory(needed, self.edges.node_count, "DProbWS", "nodes")
        matrix, number = Matrix(self.entries, weights, tile_updates), self.factor_format
        return Factorisation(self.tree, self.schedule, matrix, number, pivots, negligible)

    def _solve(
        self,
        weights: Numbers,
        keep: bool,
        summarise: Callable[[int, Solutions, Summary], None],
        tile_updates: Callable[[int, bool], TileUpdates] | None = None,
    ) -> Summary:
        """`summarise` adds the labels in a job's solutions to the shares of its nodes."""
        count = self.edges.node_count
        negligible, check = NEGLIGIBLE[weights.dtype], ErrorCheck(self.tree, count)
        factorisation = self.factorise(weights, None, negligible, tile_updates)
        summary = Summary(
            np.full(count, -1, np.int32),
            np.zeros(count, np.float32),
            np.zeros(count, np.float32),
            np.zeros((self.label_count * keep, count), np.float32),
        )

        def use(job: int, solutions: Solutions) -> None:
            check.add(self.schedule.fronts(job), solutions)
            summarise(job, solutions, summary)

        factorisation.back_substitute(use, negligible)
        if weights.dtype == SINGLE and check.has_long_corridor():
            raise PrecisionLoss
        return summary


def seed_variables(node_labels: Indices) -> Indices:
    """Each seed's variable, and -1 for the other nodes."""
    return np.where(node_labels >= 0, node_labels + FIRST_LABEL, np.int32(-1))
