"""The assembly tree of an elimination: which variables meet in which dense front.

The first two variables bound the error: one counts the walker's time, and one the weight that
elimination has dropped. The labels follow, and then the free nodes. Fronts form a tree, numbered
from the root in depth-first order; each eliminates a range of variables, its *pivots*. Work runs
from the last front to the first. A front's *border* is the earlier variables that its subtree
touches, and its matrix has a column for each border variable and then for each pivot.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from dprobws.runtime.kernels import inlined, kernel
from dprobws.solvers.arrays import Indices, Offsets

TIME, DROPPED, FIRST_LABEL = 0, 1, 2
_ROW_ALIGNMENT = 16


class Tree(NamedTuple):
    parents: Indices
    pivot_starts: Indices
    border_starts: Offsets
    borders: Indices
    """Each front's border variables, ascending."""
    parent_columns: Indices
    """For each of those, its column in the parent front."""
    fixed: Indices
    """How many of a front's variables are no free nodes, and so have no row."""


def plan_tree(
    parents: Indices, pivot_starts: Indices, fronts: Indices, variables: Indices
) -> tuple[Tree, Indices]:
    """Plan for inputs where ``variables[i]`` is needed in ``fronts[i]``; also give its column."""
    found = _find_borders(parents, pivot_starts, fronts, variables)
    return Tree(parents, pivot_starts, *found[:4]), found[4]


@inlined
def front_shape(tree: Tree, front: int) -> tuple[int, int, int, int]:
    """A front's counts of fixed, border and all variables, and the stride of its rows."""
    border = tree.border_starts[front + 1] - tree.border_starts[front]
    size = border + tree.pivot_starts[front + 1] - tree.pivot_starts[front]
    # An odd number of cache lines keeps a column from falling into a few cache sets.
    lines = (size + _ROW_ALIGNMENT - 1) // _ROW_ALIGNMENT
    return int64(tree.fixed[front]), border, size, (lines | (lines >= 8)) * _ROW_ALIGNMENT


@kernel
def group_by(keys: Indices, key_count: int) -> tuple[Offsets, Indices]:
    """A counting sort: the items with key ``k`` are ``order[starts[k] : starts[k + 1]]``."""
    starts = np.zeros(key_count + 2, np.int64)
    for key in keys:
        starts[key + 2] += 1
    for key in range(key_count):
        starts[key + 2] += starts[key + 1]
    order = np.empty(len(keys), np.int32)
    for item in range(len(keys)):
        order[starts[keys[item] + 1]] = item
        starts[keys[item] + 1] += 1
    return starts[:-1], order


@kernel
def _find_borders(
    parents: Indices, pivot_starts: Indices, fronts: Indices, variables: Indices
) -> tuple[Offsets, Indices, Indices, Indices, Indices]:
    """A variable borders every front between one that needs it and the one that eliminates it.

    Taking variables in order leaves each border sorted. The first pass only counts.
    """
    front_count, variable_count = len(parents), int64(pivot_starts[-1])
    need_starts, needs = group_by(variables, variable_count)
    starts = np.zeros(front_count + 1, np.int64)
    borders = parent_columns = np.empty(0, np.int32)
    columns, fixed = np.empty(len(fronts), np.int32), np.empty(front_count, np.int32)
    counts, latest = np.empty(front_count, np.int32), np.empty(front_count, np.int32)
    for filling in range(2):
        for front in range(front_count):
            counts[front], fixed[front], latest[front] = FIRST_LABEL, FIRST_LABEL, TIME
            for variable in range(FIRST_LABEL if filling else 0):
                at = starts[front] + variable
                borders[at] = parent_columns[at] = variable
        for variable in range(variable_count):
            for need in needs[need_starts[variable] : need_starts[variable + 1]]:
                front, below = int64(fronts[need]), -1
                while front >= 0:
                    pivot = variable - pivot_starts[front]
                    is_new = pivot < 0 and latest[front] != variable
                    if is_new:
                        latest[front] = variable
                        counts[front] += 1
                        fixed[front] += variable < pivot_starts[0]
                    if filling:
                        column = counts[front] + max(pivot, -1) if variable != TIME else TIME
                        if below < 0:
                            columns[need] = column
                        else:
                            parent_columns[below] = column
                        if is_new:
                            below = starts[front] + column
                            borders[below] = variable
                    front = int64(parents[front]) if is_new else -1
        if not filling:
            for front in range(front_count):
                starts[front + 1] = starts[front] + counts[front]
            borders = np.empty(starts[-1], np.int32)
            parent_columns = np.empty(starts[-1], np.int32)
    return starts, borders, parent_columns, fixed, columns
