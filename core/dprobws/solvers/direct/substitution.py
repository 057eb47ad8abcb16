"""Back substitution, from the root of the tree down.

A front is solved only for the labels that its subtree touches or that are not negligible on its
border. So the time follows the labels nearby, and not their total number.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from dprobws.runtime.kernels import inlined, kernel, subkernel
from dprobws.solvers.arrays import Indices, Numbers, Offsets
from dprobws.solvers.direct.factor import GROUP, STRIP, Factor
from dprobws.solvers.direct.panels import add_panel
from dprobws.solvers.direct.tree import Tree, front_shape


class Solutions(NamedTuple):
    """The solutions in one job's fronts. Each has a row for each variable that is not fixed.

    The last three arrays have an entry for each front of the tree, and all jobs share them.
    """

    values: Numbers
    variables: Indices
    """The fixed variable that each column is solved for, ascending within a front."""
    value_starts: Offsets
    variable_starts: Offsets
    widths: Offsets

    @classmethod
    def above_root(cls, tree: Tree, wanted: Indices, number: np.dtype) -> "Solutions":
        """What the root inherits. Its parent, -1, has the last entry."""
        value_starts, variable_starts, widths = np.zeros((3, len(tree.parents) + 1), np.int64)
        widths[-1] = len(wanted)
        return cls(np.empty(0, number), wanted, value_starts, variable_starts, widths)


@inlined
def row_start(tree: Tree, solutions: Solutions, front: int, column: int) -> int:
    """Where `values` has the row of the variable that has this column in the front."""
    at = uint64(front)
    return solutions.value_starts[at] + (column - tree.fixed[at]) * solutions.widths[at]


@kernel
def back_substitute(
    tree: Tree, fronts: Indices, kept: Factor, others: Factor, above: Solutions, negligible: float
) -> Solutions:
    """Solve one job's fronts. `above` has the solution in the parent of the first."""
    values, variables = above.values[:0], above.variables[:0]
    _, _, value_starts, variable_starts, widths = above
    value_count = variable_count = int64(0)
    for front in fronts:
        parent = int64(tree.parents[front])
        fixed, _, size, _ = front_shape(tree, front)
        values = _with_room(values, value_count, (size - fixed) * widths[parent])
        variables = _with_room(variables, variable_count, widths[parent])
        own = Solutions(values, variables, value_starts, variable_starts, widths)
        value_starts[front], variable_starts[front] = value_count, variable_count
        _inherit(tree, int64(front), above if front == fronts[0] else own, own, negligible)
        _solve_pivots(tree, int64(front), kept if kept.is_kept[front] else others, own)
        value_count += (size - fixed) * widths[front]
        variable_count += widths[front]
    return Solutions(values, variables, value_starts, variable_starts, widths)


@kernel
def pivot_rows(tree: Tree, fronts: Indices, solutions: Solutions) -> tuple[Indices, Offsets]:
    """For the pivots of these fronts: their variables, and where their rows begin."""
    count = 0
    for front in fronts:
        count += tree.pivot_starts[front + 1] - tree.pivot_starts[front]
    variables, starts = np.empty(count, np.int32), np.empty(count, np.int64)
    for front in fronts:
        _, border, size, _ = front_shape(tree, front)
        for column in range(border, size):
            count -= 1
            variables[count] = tree.pivot_starts[front] + column - border
            starts[count] = row_start(tree, solutions, front, column)
    return variables, starts


@kernel
def _with_room(array: Numbers, used: int, more: int) -> Numbers:
    """The array, or a larger one that starts as it does."""
    if used + more <= len(array):
        return array
    larger = np.empty(3 * used + more, array.dtype)
    for at in range(used):
        larger[at] = array[at]
    return larger


@subkernel
def _inherit(tree: Tree, front: int, above: Solutions, own: Solutions, negligible: float) -> None:
    """Choose a front's columns from its parent's, and copy their rows for its border."""
    fixed, border, _, _ = front_shape(tree, front)
    parent, first = int64(tree.parents[front]), tree.border_starts[front]
    chosen, width, touched = own.variables[own.variable_starts[front] :], 0, first
    offered = above.variables[above.variable_starts[parent] :]
    for column in range(above.widths[parent]):
        while touched < first + fixed - 1 and tree.borders[touched] < offered[column]:
            touched += 1
        is_needed, entry = tree.borders[touched] == offered[column], first + fixed
        while entry < first + border and not is_needed:
            row = row_start(tree, above, parent, tree.parent_columns[uint64(entry)])
            is_needed, entry = not above.values[uint64(row + column)] <= negligible, entry + 1
        chosen[width] = column
        width += is_needed
    own.widths[front], at = width, own.value_starts[front]
    for entry in range(first + fixed, first + border):
        row = row_start(tree, above, parent, tree.parent_columns[uint64(entry)])
        for i in range(width):
            own.values[uint64(at + i)] = above.values[uint64(row + chosen[uint64(i)])]
        at += width
    for i in range(width):
        chosen[i] = offered[chosen[i]]


@subkernel
def _solve_pivots(tree: Tree, front: int, factor: Factor, own: Solutions) -> None:
    """Give each pivot the mean of its exits' values."""
    fixed, border, size, _ = front_shape(tree, front)
    borders, width = tree.borders[tree.border_starts[front] :], own.widths[front]
    variables, exits = own.variables[own.variable_starts[front] :], factor.exits
    at, strip = factor.starts[front], factor.strip_starts[front]
    for first in range(border, size, GROUP):
        height, rows, column = min(GROUP, size - first), row_start(tree, own, front, first), 0
        for i in range(width):
            while column < fixed - 1 and borders[column] < variables[i]:
                column += 1
            is_touched = borders[column] == variables[i]
            for row in range(height):
                direct = exits[uint64(at + row * fixed + column)]
                own.values[uint64(rows + row * width + i)] = direct if is_touched else 0
        at += height * fixed
        for column in range(fixed, border, STRIP):
            if factor.is_stored[uint64(strip)]:
                depth = min(STRIP, border - column)
                known, shape = (row_start(tree, own, front, column), width), (height, depth, width)
                add_panel(own.values, (rows, width), exits, (at, depth), own.values, known, shape)
                at += height * depth
            strip += 1
