"""Updating a front's rows by its eliminated ones, without the products that are negligible.

Where walkers are soon absorbed, as by edges to labels, distant nodes hardly affect each other. As
in the sparse approximate matrix multiply (Challacombe and Bock, 2010), a product of two blocks is
left out if a bound on it is small beside the weight with which its rows are absorbed. That bound is
added to the rows' `DROPPED` column, whose solution therefore bounds the error.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from dprobws.runtime.kernels import inlined, subkernel
from dprobws.solvers.arrays import Doubles, Numbers
from dprobws.solvers.direct.panels import MatrixView, add_first, add_panel, row_sum_bound
from dprobws.solvers.direct.tree import DROPPED
from dprobws.solvers.simd.vectors import (
    filled,
    first_lane,
    lanes,
    load_first,
    maximum,
    scalar,
    total,
    vector,
    vector_pair,
)

# A panel of the right factor fills half the L2 cache.
_PANEL_DEPTH = 192
_PANEL_COLUMNS = 384
# Blocks are as wide as a vector pair, which has at least 4 lanes.
_BLOCK_ROWS = 12
_BLOCK_DEPTH = 16
_MOST_STRIPS = _PANEL_COLUMNS // 4
# Narrower products are quicker to compute than to examine.
_FEWEST_COLUMNS = 160
# The bound that stands for the first columns, so that time is counted on every path.
_ALWAYS_NEEDED = 1e20


class Dropping(NamedTuple):
    """The tolerance, and scratch space for one thread."""

    negligible: float
    """The share of a row's absorption that it may lose in one update. With 0 nothing is dropped."""
    least_absorption: float
    right_bounds: Doubles
    """``[block along the inner axis, strip of columns]``"""
    left_bounds: Doubles
    strip_sums: Doubles
    per_absorption: Doubles
    """For each row of a block, one over the weight with which it is absorbed."""

    @classmethod
    def below(cls, negligible: float, least_absorption: float) -> "Dropping":
        count = _PANEL_DEPTH // _BLOCK_DEPTH
        bounds = np.empty((count, _MOST_STRIPS)), np.empty(count), np.empty(_MOST_STRIPS)
        return cls(negligible, least_absorption, *bounds, np.empty(_BLOCK_ROWS))


@subkernel
def update_rows(
    numbers: Numbers,
    origin: MatrixView,
    fixed: int,
    rows: tuple[int, int],
    eliminated: tuple[int, int],
    dropping: Dropping,
) -> None:
    """Replace these rows' steps to the `eliminated` range of variables by the steps beyond."""
    (start, stride), (first, stop), height = origin, eliminated, rows[1] - rows[0]
    is_large = min(stop - first, height) >= _BLOCK_ROWS and first >= _FEWEST_COLUMNS
    budget = dropping.negligible / max(first * (stop - first) / _PANEL_COLUMNS / _PANEL_DEPTH, 1)
    for column in range(0, first, _PANEL_COLUMNS):
        width = min(_PANEL_COLUMNS, first - column)
        for k in range(first, stop, _PANEL_DEPTH):
            depth, right = min(_PANEL_DEPTH, stop - k), (start + k * stride + column, stride)
            if not (is_large and dropping.negligible):
                at = start + rows[0] * stride
                out, left = (at + column, stride), (at + k, stride)
                add_panel(numbers, out, numbers, left, numbers, right, (height, depth, width))
            elif _bound_right(numbers, right, depth, width, column == 0, dropping):
                for row in range(rows[0], rows[1], _BLOCK_ROWS):
                    at = start + row * stride
                    shape = min(_BLOCK_ROWS, rows[1] - row), depth, width
                    if _bound_left(numbers, (at, stride), fixed, k, shape, dropping):
                        _add_blocks(numbers, at, column, k, right, shape, budget, dropping)


@inlined
def _bound_right(
    numbers: Numbers, at: MatrixView, depth: int, width: int, is_first: bool, dropping: Dropping
) -> bool:
    """Fill the `right_bounds` of a panel. False if it is all zero."""
    span, largest = lanes(vector_pair(numbers)), 0.0
    for k in range(0, depth, _BLOCK_DEPTH):
        for column in range(0, width, span):
            bound = _ALWAYS_NEEDED
            if column or not is_first:
                block = at[0] + k * at[1] + column, at[1]
                shape = min(_BLOCK_DEPTH, depth - k), min(span, width - column)
                bound = row_sum_bound(numbers, block, *shape)
            dropping.right_bounds[uint64(k) // _BLOCK_DEPTH, uint64(column) // uint64(span)] = bound
            largest += bound
    return largest != 0


@inlined
def _bound_left(
    numbers: Numbers,
    at: MatrixView,
    fixed: int,
    first: int,
    shape: tuple[int, int, int],
    dropping: Dropping,
) -> bool:
    """Fill `per_absorption`, and `left_bounds` as shares of absorption. False if all are zero."""
    height, depth, _ = shape
    zero, scales = vector(numbers), dropping.per_absorption
    if not row_sum_bound(numbers, (at[0] + first, at[1]), height, depth):
        return False
    for row in range(height):
        absorbed = row_sum_bound(numbers, (at[0] + row * at[1], int64(0)), int64(1), fixed)
        scales[uint64(row)] = 1 / (absorbed + dropping.least_absorption)
    for k in range(0, depth, _BLOCK_DEPTH):
        sums = zero
        for column in range(k, min(k + _BLOCK_DEPTH, depth), lanes(zero)):
            largest = zero
            for row in range(height):
                weights = load_first(
                    zero, numbers, at[0] + row * at[1] + first + column, depth - column
                )
                largest = maximum(largest, weights * filled(zero, scales[uint64(row)]))
            sums += largest
        dropping.left_bounds[uint64(k) // _BLOCK_DEPTH] = first_lane(total(sums))
    return True


@inlined
def _threshold(blocks: int, strips: int, budget: float, dropping: Dropping) -> tuple[float, float]:
    """A bound such that a panel's blocks up to it are within `budget` together, and their sum."""
    threshold, sums = budget, dropping.strip_sums
    while True:
        threshold, dropped = threshold / 6, 0.0
        for strip in range(strips):
            sums[strip] = 0
        for block in range(blocks):
            left = dropping.left_bounds[uint64(block)]
            for strip in range(strips if left else 0):
                bound = left * dropping.right_bounds[uint64(block), uint64(strip)]
                sums[strip] += bound if bound <= threshold else 0.0
        for strip in range(strips):
            dropped += sums[strip]
        if dropped <= budget:
            return threshold, dropped


@inlined
def _add_blocks(
    numbers: Numbers,
    rows_at: int,
    column: int,
    k: int,
    right: MatrixView,
    shape: tuple[int, int, int],
    budget: float,
    dropping: Dropping,
) -> None:
    """For each strip of a panel, multiply from its first block that matters to its last."""
    (height, depth, width), stride = shape, right[1]
    span = lanes(vector_pair(numbers))
    blocks, strips = -(-depth // _BLOCK_DEPTH), -(-width // span)
    threshold, dropped = _threshold(blocks, strips, budget, dropping)
    for strip in range(strips):
        first, stop = depth, 0
        for block in range(blocks):
            left_bound = dropping.left_bounds[uint64(block)]
            if not left_bound * dropping.right_bounds[uint64(block), uint64(strip)] <= threshold:
                first, stop = min(first, block * _BLOCK_DEPTH), (block + 1) * _BLOCK_DEPTH
        if stop:
            out, left = (rows_at + column + strip * span, stride), (rows_at + k + first, stride)
            part = right[0] + first * stride + strip * span, stride
            size = height, min(stop, depth) - first, min(span, width - strip * span)
            add_panel(numbers, out, numbers, left, numbers, part, size)
    for row in range(height):
        weight = filled(scalar(numbers), dropped / dropping.per_absorption[uint64(row)])
        add_first(numbers, rows_at + row * stride + DROPPED, weight, 1)
