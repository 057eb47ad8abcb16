"""The linear system of a seeded graph, planned for multifrontal elimination."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from dprobws.result import Summary
from dprobws.runtime.memory import require_memory
from dprobws.solvers.arrays import Edges, Indices, Numbers
from dprobws.solvers.direct.accuracy import NEGLIGIBLE, STEP_TIMES, ErrorCheck, PrecisionLoss
from dprobws.solvers.direct.buffers import Workspaces
from dprobws.solvers.direct.factor import Factor
from dprobws.solvers.direct.fronts import Entries, TileUpdates, factorise_fronts, move_to_parent
from dprobws.solvers.direct.schedule import Schedule
from dprobws.solvers.direct.substitution import Solutions, back_substitute
from dprobws.solvers.direct.tree import DROPPED, FIRST_LABEL, TIME, Tree
from dprobws.solvers.direct.updates import Dropping
from dprobws.solvers.simd.denormals import flushed_denormals
from dprobws.solvers.simd.vectors import DOUBLE, SINGLE

STAGE = "Solving"

# Labels are solved in batches, so that a job holds at most this many values.
_VALUES_AT_ONCE = 2**27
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
        tile_updates: Callable[[int], TileUpdates] | None = None,
    ) -> Factor:
        """Eliminate every front, or raise `PrecisionLoss`.

        `weights` are those of the entries. Without `pivots`, those are row sums. `tile_updates`
        gives the Schur complements of the tiles below a job's fronts.
        """
        tree, schedule, step_time = self.tree, self.schedule, STEP_TIMES[weights.dtype]
        exit_starts = np.cumsum([0, *schedule.sizes.exits])
        needed = self.factor_format.itemsize * exit_starts[-1]
        needed += 3 * weights.itemsize * schedule.sizes.workspace.max()
        require_memory(needed, self.edges.node_count, "DProbWS", "nodes")
        factor = Factor(
            np.empty(exit_starts[-1], self.factor_format),
            np.empty(len(tree.parents), np.int64),
            np.empty(schedule.strip_starts[-1], bool),
            schedule.strip_starts,
            np.empty(tree.pivot_starts[-1], weights.dtype) if pivots is None else pivots,
            pivots is not None,
        )
        finished: dict[int, Numbers] = {}
        workspaces = Workspaces(weights.dtype)

        def run(job: int) -> None:
            workspace = workspaces.take(schedule.sizes.workspace[job])
            with flushed_denormals():
                for child in schedule.children[job]:
                    move_to_parent(tree, schedule.roots[child], finished[child], 0, workspace, 0)
                    workspaces.give_back(finished.pop(child))
                if not factorise_fronts(
                    tree,
                    schedule.places,
                    schedule.fronts(job),
                    workspace,
                    self.entries,
                    weights,
                    tile_updates(job) if tile_updates else TileUpdates.none(weights.dtype),
                    step_time,
                    Dropping.below(negligible, step_time),
                    factor,
                    exit_starts[job],
                ):
                    raise PrecisionLoss
            finished[job] = workspace

        schedule.run_up(run, STAGE)
        return factor

    def _solve(
        self,
        weights: Numbers,
        keep: bool,
        summarise: Callable[[int, Solutions, Summary], None],
        tile_updates: Callable[[int], TileUpdates] | None = None,
    ) -> Summary:
        """`summarise` adds the labels in a job's solutions to the shares of its nodes."""
        count = self.edges.node_count
        negligible, check = NEGLIGIBLE[weights.dtype], ErrorCheck(self.tree, count)
        factor = self.factorise(weights, None, negligible, tile_updates)
        summary = Summary(
            np.full(count, -1, np.int32),
            np.zeros(count, np.float32),
            np.zeros(count, np.float32),
            np.zeros((self.label_count * keep, count), np.float32),
        )

        def use(job: int, solutions: Solutions) -> None:
            check.add(self.schedule.fronts(job), solutions)
            summarise(job, solutions, summary)

        self.back_substitute(factor, use, negligible)
        if weights.dtype == SINGLE and check.has_long_corridor():
            raise PrecisionLoss
        return summary

    def back_substitute(
        self, factor: Factor, use: Callable[[int, Solutions], None], negligible: float = 0.0
    ) -> None:
        """Pass each job's solutions to `use`, on any thread, once for each batch of labels."""

        def run(job: int, above: Solutions) -> Solutions:
            with flushed_denormals():
                fronts = self.schedule.fronts(job)
                solutions = back_substitute(self.tree, fronts, factor, above, negligible)
                use(job, solutions)
            return solutions

        labels = range(FIRST_LABEL, FIRST_LABEL + self.label_count)
        at_once = max(_VALUES_AT_ONCE // int(self.schedule.sizes.rows.max(initial=1)), 14)
        for first in range(0, len(labels), at_once):
            wanted = np.array([TIME, DROPPED, *labels[first : first + at_once]], np.int32)
            above = Solutions.above_root(self.tree, wanted, self.factor_format)
            self.schedule.run_down(run, above, STAGE)


def seed_variables(node_labels: Indices) -> Indices:
    """Each seed's variable, and -1 for the other nodes."""
    return np.where(node_labels >= 0, node_labels + FIRST_LABEL, np.int32(-1))
