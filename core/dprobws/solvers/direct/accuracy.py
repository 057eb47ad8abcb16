"""The checks by which an elimination knows that its number format was good enough."""

import numpy as np
from numba import uint64

from dprobws.runtime.kernels import kernel
from dprobws.solvers.arrays import Indices, Offsets
from dprobws.solvers.direct.substitution import Solutions, row_start
from dprobws.solvers.direct.tree import DROPPED, FIRST_LABEL, TIME, Tree, front_shape
from dprobws.solvers.simd.vectors import DOUBLE, EXTENDED, SINGLE

# Underflow takes at most the format's smallest number from a step, so it moves a probability by
# at most that times the expected number of steps. Steps are timed in these units, which makes
# the loss negligible whenever the time stays below 1.
STEP_TIMES = {SINGLE: 1e-27, DOUBLE: 1e-295, EXTENDED: 0.0}

# Products and probabilities below this are dropped, as long as the bound on their effect holds.
NEGLIGIBLE = {SINGLE: 1e-7, DOUBLE: 1e-13, EXTENDED: 0.0}
_MOST_DROPPED = 4e-6

# Rounding in float32 grows with the root of a path's length, and is safe up to this length.
LONGEST_SINGLE_PATH = 2**15
_SLOW_TIME = STEP_TIMES[SINGLE] * LONGEST_SINGLE_PATH**2 / 4
_CORRIDOR_BINS = 16


class PrecisionLoss(Exception):
    """Underflow, rounding or dropped weights in this number format may have changed the answer."""


class ErrorCheck:
    """Examines the solutions at the pivots, one job at a time and on any thread."""

    def __init__(self, tree: Tree, node_count: int) -> None:
        self._tree, self._nodes_per_pivot = tree, node_count / tree.pivot_starts[-1]
        self._slow: list[Offsets] = []

    def add(self, fronts: Indices, solutions: Solutions) -> None:
        """Raise `PrecisionLoss` if a bound on the error is too large."""
        slow = np.zeros(_CORRIDOR_BINS, np.int64)
        if not _examine(self._tree, fronts, solutions, slow):
            raise PrecisionLoss
        self._slow.append(slow)

    def has_long_corridor(self) -> bool:
        """Whether the probabilities seem to change along a path too long for float32.

        A walk along a path lasts about the square of its length. Walks in a basin last as long, but
        its probabilities are constant, whereas those along a path take every value from 0 to 1.
        """
        usual = np.median(np.sum(self._slow, axis=0))
        return bool(usual * _CORRIDOR_BINS * self._nodes_per_pivot > LONGEST_SINGLE_PATH)


@kernel
def _examine(tree: Tree, fronts: Indices, solutions: Solutions, slow: Offsets) -> bool:
    """Whether the bounds hold. `slow` counts long walks by their confidence, from 1/2 to 1."""
    values = solutions.values
    for front in fronts:
        _, border, size, _ = front_shape(tree, front)
        for column in range(border, size):
            row = row_start(tree, solutions, front, column)
            time, dropped = values[uint64(row + TIME)], values[uint64(row + DROPPED)]
            if not (time <= 1 and dropped <= _MOST_DROPPED):
                return False
            if time > _SLOW_TIME:
                for probability in values[row + FIRST_LABEL : row + solutions.widths[front]]:
                    if 0.5 <= probability < 1:
                        slow[int((2 * probability - 1) * _CORRIDOR_BINS)] += 1
    return True
