"""Dense elimination without subtraction (Grassmann, Taksar and Heyman, 1985).

A front's matrix holds only non-negative weights.
"""

from typing import NamedTuple

from dprobws.runtime.kernels import inlined, subkernel
from dprobws.solvers.arrays import Numbers
from dprobws.solvers.direct.panels import MatrixView
from dprobws.solvers.direct.tree import FIRST_LABEL
from dprobws.solvers.direct.updates import Dropping, update_rows
from dprobws.solvers.simd.vectors import (
    broadcast,
    lanes,
    load,
    load_first,
    reciprocal,
    store,
    store_first,
    total,
    vector,
)


class Pivots(NamedTuple):
    """Where a front's pivots go: to `sums`, from index `first`."""

    sums: Numbers
    first: int
    are_known: bool
    """If so they are read instead. A transposed matrix has the same pivots, but not as row sums."""


@subkernel
def eliminate(
    numbers: Numbers,
    front: MatrixView,
    fixed: int,
    border: int,
    size: int,
    pivots: Pivots,
    dropping: Dropping,
) -> None:
    """Eliminate the variables from `border` up to `size` from a front.

    Variable ``i`` has column ``i`` and, unless it is among the `fixed` absorbing ones, a row. After
    this an eliminated row holds the probabilities of leaving through each border variable, and a
    border row holds its weights in the Schur complement of the eliminated ones.

    Pivots are taken from the last, in groups that double in size, so that nearly all the work is
    matrix products: a finished group updates the group of its size that it is paired with.
    """
    start, stride = front
    origin = start - fixed * stride, stride
    count = size - border
    for done in range(1, count + 1):
        pivot = size - done
        _normalise(numbers, origin[0] + pivot * stride, pivot, pivots, pivot - border)
        group = 1
        while group < count:
            pair_stop = size - ((done - 1) & -(2 * group))
            middle = pair_stop - group
            if pivot < middle:
                update_rows(numbers, origin, fixed, (middle, pair_stop), (pivot, middle), dropping)
            elif done < count:
                rows = max(pivot - group, border), pivot
                update_rows(numbers, origin, fixed, rows, (pivot, pair_stop), dropping)
                break
            group *= 2
    update_rows(numbers, origin, fixed, (fixed, border), (border, size), dropping)


@inlined
def _normalise(numbers: Numbers, row: int, length: int, pivots: Pivots, place: int) -> None:
    """Turn a node's remaining weights into the probabilities of its next step.

    The pivot is a sum rather than a difference, so small weights stay accurate. It leaves
    out the columns that bound the error.
    """
    exits = zero = vector(numbers)
    for column in range(FIRST_LABEL, length, lanes(zero)):
        exits += load_first(zero, numbers, row + column, length - column)
    exits = total(exits)
    if pivots.are_known:
        exits = broadcast(zero, pivots.sums, pivots.first + place)
    store_first(pivots.sums, pivots.first + place, exits, 1)
    scale = reciprocal(exits)
    whole = length & -lanes(zero)
    for at in range(row, row + whole, lanes(zero)):
        store(numbers, at, load(zero, numbers, at) * scale)
    rest = load_first(zero, numbers, row + whole, length - whole)
    store_first(numbers, row + whole, rest * scale, length - whole)
