"""Matrix products in registers. A matrix is a flat array with a start and a row stride."""

from typing import Any

from dprobws.runtime.kernels import inlined, subkernel
from dprobws.solvers.arrays import Numbers
from dprobws.solvers.simd.vectors import (
    broadcast,
    first_lane,
    lanes,
    load,
    load_first,
    maximum,
    store,
    store_first,
    total,
    vector,
    vector_pair,
)

_ROWS_AT_ONCE = 6  # Six vector pairs fill the registers.

MatrixView = tuple[int, int]
"""Where a matrix lies in its array: the index of its first entry, and its row stride."""


@subkernel
def add_panel(
    out: Numbers,
    out_at: MatrixView,
    left: Numbers,
    left_at: MatrixView,
    right: Numbers,
    right_at: MatrixView,
    shape: tuple[int, int, int],
) -> None:
    """``out += left @ right``, where `shape` is (rows, inner length, columns)."""
    rows, depth, columns = shape
    narrow, broad = vector(out), vector_pair(out)
    if rows <= 2:
        for row in range(rows):
            for k in range(depth):
                weight = broadcast(narrow, left, left_at[0] + row * left_at[1] + k)
                there, here = out_at[0] + row * out_at[1], right_at[0] + k * right_at[1]
                _add_multiple(out, there, weight, right, here, columns)
        return
    row, whole = 0, columns & -lanes(broad)
    while row < rows:
        height = 4 if 7 <= rows - row <= 8 else min(_ROWS_AT_ONCE, rows - row)
        a, there = (left_at[0] + row * left_at[1], left_at[1]), out_at[0] + row * out_at[1]
        for column in range(0, whole, lanes(broad)):
            b, c = (right_at[0] + column, right_at[1]), (there + column, out_at[1])
            _add_rows(broad, out, c, left, a, right, b, (height, depth, lanes(broad)))
        for column in range(whole, columns, lanes(narrow)):
            b, c = (right_at[0] + column, right_at[1]), (there + column, out_at[1])
            _add_rows(narrow, out, c, left, a, right, b, (height, depth, columns - column))
        row += height


@subkernel
def row_sum_bound(numbers: Numbers, at: MatrixView, rows: int, columns: int) -> float:
    """An upper bound on the sum of each row of a block: the sum of its columns' maxima."""
    sums = zero = vector(numbers)
    for column in range(0, columns, lanes(zero)):
        largest = zero
        for row in range(rows):
            entries = load_first(zero, numbers, at[0] + row * at[1] + column, columns - column)
            largest = maximum(largest, entries)
        sums += largest
    return first_lane(total(sums))


@inlined
def copy_numbers(target: Numbers, there: int, source: Numbers, here: int, count: int) -> None:
    """Copy `count` numbers, converting their format."""
    zero = vector(source)
    whole = count & -lanes(zero)
    for i in range(0, whole, lanes(zero)):
        store(target, there + i, load(zero, source, here + i))
    if whole < count:
        rest = load_first(zero, source, here + whole, count - whole)
        store_first(target, there + whole, rest, count - whole)


@inlined
def _add_multiple(
    out: Numbers, there: int, weight: Any, source: Numbers, here: int, count: int
) -> None:
    """Add `weight` times `count` numbers of the source."""
    whole = count & -lanes(weight)
    for i in range(0, whole, lanes(weight)):
        add_first(out, there + i, weight * load(weight, source, here + i), lanes(weight))
    rest = load_first(weight, source, here + whole, count - whole)
    add_first(out, there + whole, weight * rest, count - whole)


@inlined
def _add_rows(
    zero: Any,
    out: Numbers,
    c: MatrixView,
    left: Numbers,
    a: MatrixView,
    right: Numbers,
    b: MatrixView,
    shape: tuple[int, int, int],
) -> None:
    """The product for three to six rows and one vector of columns, summed in registers."""
    height, depth, width = shape
    a0, a1, a2 = a[0], a[0] + a[1], a[0] + 2 * a[1]
    last = a[0] + (height - 1) * a[1]
    a3, a4 = min(a2 + a[1], last), min(a2 + 2 * a[1], last)
    s0 = s1 = s2 = s3 = s4 = s5 = zero
    for k in range(depth):
        exits = load_first(zero, right, b[0] + k * b[1], width)
        s0 += broadcast(zero, left, a0 + k) * exits
        s1 += broadcast(zero, left, a1 + k) * exits
        s2 += broadcast(zero, left, a2 + k) * exits
        s3 += broadcast(zero, left, a3 + k) * exits
        s4 += broadcast(zero, left, a4 + k) * exits
        s5 += broadcast(zero, left, last + k) * exits
    add_first(out, c[0], s0, width)
    add_first(out, c[0] + c[1], s1, width)
    add_first(out, c[0] + 2 * c[1], s2, width)
    if height > 3:
        add_first(out, c[0] + 3 * c[1], s3, width)
    if height > 4:
        add_first(out, c[0] + 4 * c[1], s4, width)
    if height > 5:
        add_first(out, c[0] + 5 * c[1], s5, width)


@inlined
def add_first(out: Numbers, index: int, simd: Any, count: int) -> None:
    """Add at most `count` lanes to the array. Full vectors skip the mask, which is slow on AVX2."""
    if count >= lanes(simd):
        store(out, index, load(simd, out, index) + simd)
    else:
        store_first(out, index, load_first(simd, out, index, count) + simd, count)
