"""One numeric factorisation of a system, and back substitution with it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dprobws.solvers.arrays import Numbers
from dprobws.solvers.direct.accuracy import STEP_TIMES, PrecisionLoss
from dprobws.solvers.direct.buffers import FACTORS, WORKSPACES
from dprobws.solvers.direct.factor import Factor
from dprobws.solvers.direct.fronts import Entries, TileUpdates, factorise_fronts, move_to_parent
from dprobws.solvers.direct.schedule import Schedule
from dprobws.solvers.direct.substitution import Solutions, back_substitute
from dprobws.solvers.direct.tree import DROPPED, FIRST_LABEL, TIME, Tree
from dprobws.solvers.direct.updates import Dropping
from dprobws.solvers.simd.denormals import flushed_denormals

STAGE = "Solving"

# Labels are solved in batches, so that a job holds at most this many values.
_VALUES_AT_ONCE = 2**27
_FEWEST_LABELS_AT_ONCE = 14


class Matrix(NamedTuple):
    """What is assembled into the fronts."""

    entries: Entries
    weights: Numbers
    """Those of the entries, in the number format of the elimination."""
    tile_updates: Callable[[int, bool], TileUpdates] | None = None
    """From a job and `is_again`, the Schur complements of the tiles below its fronts."""


class Factorisation:
    """Eliminates every front, or raises `PrecisionLoss`. Without `pivots` they are row sums."""

    def __init__(
        self,
        tree: Tree,
        schedule: Schedule,
        matrix: Matrix,
        factor_format: np.dtype,
        pivots: Numbers | None,
        negligible: float,
    ) -> None:
        self._tree, self._schedule, self._matrix = tree, schedule, matrix
        self._negligible, number = negligible, matrix.weights.dtype
        exit_starts = np.cumsum([0, *schedule.sizes.kept_exits])
        self.factor = Factor(
            FACTORS.take(exit_starts[-1], factor_format),
            np.empty(len(tree.parents), np.int64),
            schedule.is_kept,
            np.empty(schedule.strip_starts[-1], bool),
            schedule.strip_starts,
            np.empty(tree.pivot_starts[-1], number) if pivots is None else pivots,
            pivots is not None,
        )
        finished: dict[int, Numbers] = {}

        def run(job: int) -> None:
            workspace = WORKSPACES.take(schedule.sizes.workspace[job], number)
            with flushed_denormals():
                for child in schedule.children[job]:
                    move_to_parent(tree, schedule.roots[child], finished[child], 0, workspace, 0)
                    WORKSPACES.give_back(finished.pop(child))
                self._eliminate(job, workspace, self.factor, exit_starts[job], is_again=False)
            finished[job] = workspace

        schedule.run_up(run, STAGE)

    def back_substitute(self, use: Callable[[int, Solutions], None], negligible: float) -> None:
        """Pass each job's solutions to `use`, on any thread, once for each batch of labels.

        A front has no column for a label that is nowhere above `negligible` in it. This uses the
        factor up.
        """
        tree, schedule = self._tree, self._schedule

        def run(job: int, above: Solutions) -> Solutions:
            with flushed_denormals():
                factors = self.factor, self._factor_again(job)
                solutions = back_substitute(tree, schedule.fronts(job), *factors, above, negligible)
                use(job, solutions)
            return solutions

        labels = range(FIRST_LABEL, tree.pivot_starts[0])
        rows = int(schedule.sizes.rows.max(initial=1))
        at_once = max(_VALUES_AT_ONCE // rows, _FEWEST_LABELS_AT_ONCE)
        for first in range(0, len(labels), at_once):
            wanted = np.array([TIME, DROPPED, *labels[first : first + at_once]], np.int32)
            above = Solutions.above_root(tree, wanted, self.factor.exits.dtype)
            schedule.run_down(run, above, STAGE)
        FACTORS.give_back(self.factor.exits)

    def _factor_again(self, job: int) -> Factor:
        """The factor of a job's fronts that were not kept."""
        sizes = self._schedule.sizes
        exits = np.empty(sizes.other_exits[job], self.factor.exits.dtype)
        factor = self.factor._replace(exits=exits)
        if len(exits):
            workspace = WORKSPACES.take(sizes.workspace[job], self._matrix.weights.dtype)
            self._eliminate(job, workspace, factor, 0, is_again=True)
            WORKSPACES.give_back(workspace)
        return factor

    def _eliminate(
        self, job: int, workspace: Numbers, factor: Factor, exits_at: int, is_again: bool
    ) -> None:
        entries, weights, tile_updates = self._matrix
        fronts, step_time = self._schedule.fronts(job), STEP_TIMES[weights.dtype]
        if not factorise_fronts(
            self._tree,
            self._schedule.places,
            fronts[~factor.is_kept[fronts]] if is_again else fronts,
            workspace,
            entries,
            weights,
            tile_updates(job, is_again) if tile_updates else TileUpdates.none(weights.dtype),
            step_time,
            Dropping.below(self._negligible, step_time),
            factor,
            exits_at,
            is_again,
        ):
            raise PrecisionLoss
