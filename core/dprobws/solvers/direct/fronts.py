"""Multifrontal elimination (Duff and Reid, 1983): assembling and eliminating fronts."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from dprobws.runtime.kernels import inlined, kernel, subkernel
from dprobws.solvers.arrays import Indices, Numbers, Offsets
from dprobws.solvers.direct.dense import Pivots, eliminate
from dprobws.solvers.direct.factor import Factor, store_exits
from dprobws.solvers.direct.panels import MatrixView, add_first
from dprobws.solvers.direct.tree import TIME, Tree, front_shape
from dprobws.solvers.direct.updates import Dropping
from dprobws.solvers.simd.vectors import (
    filled,
    first_lane,
    is_zero,
    lanes,
    load,
    load_first,
    scalar,
    store,
    store_first,
    vector,
)


class Entries(NamedTuple):
    """The matrix entries, which are edges, grouped by the front that first needs them."""

    starts: Offsets
    order: Indices
    tail_columns: Indices
    head_columns: Indices
    edges: Offsets

    @classmethod
    def none(cls, front_count: int) -> "Entries":
        empty = np.empty(0, np.int32)
        return cls(np.zeros(front_count + 1, np.int64), empty, empty, empty, np.empty(0, np.int64))


class TileUpdates(NamedTuple):
    """Tiles' Schur complements, interleaved by lane: ``[batch, row, column, lane]``."""

    numbers: Numbers
    fronts: Indices
    """Descending, as fronts are eliminated."""
    columns: Indices
    """``[update, column]``: where it goes in the front, or -1. Row ``i`` goes with column ``i``."""
    row_count: int

    @classmethod
    def none(cls, number: np.dtype) -> "TileUpdates":
        return cls(np.empty(0, number), np.empty(0, np.int32), np.empty((0, 0), np.int32), 0)


@kernel
def factorise_fronts(
    tree: Tree,
    places: Offsets,
    fronts: Indices,
    workspace: Numbers,
    entries: Entries,
    weights: Numbers,
    tile_updates: TileUpdates,
    step_time: float,
    dropping: Dropping,
    factor: Factor,
    exits_at: int,
    is_again: bool,
) -> bool:
    """Eliminate one job's fronts in a zeroed workspace. False if an expected time exceeds 1.

    The kept fronts' exits are stored from `exits_at` on. With `is_again`, the fronts are only the
    others: then theirs are stored, and the workspace is left zeroed.
    """
    one, update = scalar(workspace), int64(0)
    for position in range(len(fronts) - 1, -1, -1):
        front = int64(fronts[position])
        fixed, border, size, stride = front_shape(tree, front)
        start = places[front]
        origin = start - fixed * stride
        for item in entries.order[entries.starts[front] : entries.starts[front + 1]]:
            entry = origin + entries.tail_columns[item] * stride + entries.head_columns[item]
            add_first(workspace, entry, load(one, weights, entries.edges[item]), 1)
        for row in range(border, size):
            add_first(workspace, origin + row * stride + TIME, filled(one, step_time), 1)
        while update < len(tile_updates.fronts) and tile_updates.fronts[update] >= front:
            if tile_updates.fronts[update] == front:
                _add_update(workspace, (origin, stride), fixed, tile_updates, update)
            update += 1

        pivots = Pivots(factor.pivots, int64(tree.pivot_starts[front]), factor.pivots_are_known)
        eliminate(workspace, (start, stride), fixed, border, size, pivots, dropping)
        for row in range(border, size):
            if not first_lane(load(one, workspace, origin + row * stride + TIME)) <= 1:
                return False
        if is_again or factor.is_kept[front]:
            factor.starts[front] = exits_at
            exits_at = store_exits(tree, front, workspace, origin, dropping.negligible, factor)
        if is_again and factor.is_kept[tree.parents[front]]:
            for entry in range(start, origin + size * stride, lanes(vector(workspace))):
                store(workspace, entry, vector(workspace))
        elif position:
            move_to_parent(tree, front, workspace, start, workspace, places[tree.parents[front]])
    return True


@kernel
def move_to_parent(
    tree: Tree, front: int, source: Numbers, start: int, target: Numbers, target_start: int
) -> None:
    """Extend-add an eliminated front's Schur complement to its parent, and zero the front."""
    zero = vector(target)
    fixed, border, size, stride = front_shape(tree, front)
    parent_fixed, _, _, parent_stride = front_shape(tree, tree.parents[front])
    columns = tree.parent_columns[tree.border_starts[front] :]
    run_starts, run_count = np.empty(border + 1, np.int64), 0
    for column in range(border + 1):
        if column in (0, border) or columns[column] != columns[column - 1] + 1:
            run_starts[run_count], run_count = column, run_count + 1
    for row in range(fixed, border):
        here = start + (row - fixed) * stride
        there = target_start + (columns[row] - parent_fixed) * parent_stride
        for run in range(run_count - 1):
            first, stop = run_starts[uint64(run)], run_starts[uint64(run + 1)]
            _move_run(target, there + columns[uint64(first)], source, here + first, stop - first)
    for row in range(fixed, size):
        for column in range(border & -lanes(zero) if row < border else 0, size, lanes(zero)):
            store(source, start + (row - fixed) * stride + column, zero)


@inlined
def _move_run(target: Numbers, there: int, source: Numbers, here: int, count: int) -> None:
    """Add `count` numbers to the target, and zero them. In a large front most are zero already."""
    zero = vector(target)
    whole = count & -lanes(zero)
    for i in range(0, whole, lanes(zero)):
        weights = load(zero, source, here + i)
        if not is_zero(weights):
            add_first(target, there + i, weights, lanes(zero))
            store(source, here + i, zero)
    rest = load_first(zero, source, here + whole, count - whole)
    if not is_zero(rest):
        add_first(target, there + whole, rest, count - whole)
        store_first(source, here + whole, zero, count - whole)


@subkernel
def _add_update(
    numbers: Numbers, origin: MatrixView, fixed: int, tile_updates: TileUpdates, update: int
) -> None:
    """Add one tile's Schur complement to a front."""
    one, spacing = scalar(numbers), lanes(vector(numbers))
    columns = tile_updates.columns[update]
    here = update // spacing * tile_updates.row_count * len(columns) * spacing + update % spacing
    for row in range(tile_updates.row_count):
        if columns[row] >= fixed:
            there = origin[0] + columns[row] * origin[1]
            for column in range(len(columns)):
                if columns[uint64(column)] >= 0:
                    weight = load(one, tile_updates.numbers, here + column * spacing)
                    add_first(numbers, there + uint32(columns[uint64(column)]), weight, 1)
        here += len(columns) * spacing
