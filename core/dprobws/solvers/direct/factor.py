"""The factor that back substitution reads: each pivot's probabilities of leaving its front.

A front's pivots are stored in groups. A group has a block for the fixed columns, and then one for
each strip of the other columns that is not negligible. Space is reserved for all strips, but a job
fills its share from the start, and pages that are never touched cost nothing.
"""

from typing import NamedTuple

from numba import uint64

from dprobws.runtime.kernels import inlined, subkernel
from dprobws.solvers.arrays import Mask, Numbers, Offsets
from dprobws.solvers.direct.panels import add_first, copy_numbers, row_sum_bound
from dprobws.solvers.direct.tree import DROPPED, Tree, front_shape
from dprobws.solvers.simd.vectors import filled, scalar

GROUP = 12
STRIP = 48


class Factor(NamedTuple):
    exits: Numbers
    starts: Offsets
    """Where each front's exits begin."""
    is_kept: Mask
    """By front. The others are eliminated again for back substitution."""
    is_stored: Mask
    """For each front, group and strip."""
    strip_starts: Offsets
    """Where each front's entries of `is_stored` begin."""
    pivots: Numbers
    pivots_are_known: bool


@inlined
def strip_count(tree: Tree, front: int) -> int:
    """A front's entries of `Factor.is_stored`."""
    fixed, border, size, _ = front_shape(tree, front)
    return -((border - size) // GROUP) * -((fixed - border) // STRIP)


@subkernel
def store_exits(
    tree: Tree, front: int, numbers: Numbers, origin: int, negligible: float, factor: Factor
) -> int:
    """Copy an eliminated front's pivot rows to its start in the factor. Returns where they end."""
    fixed, border, size, stride = front_shape(tree, front)
    at, strip = factor.starts[front], factor.strip_starts[front]
    for first in range(border, size, GROUP):
        height, rows, group_at = min(GROUP, size - first), origin + first * stride, at
        dropped, column, width = 0.0, 0, fixed
        while column < border:
            is_stored = True
            if column:
                if negligible:
                    bound = row_sum_bound(numbers, (rows + column, stride), height, width)
                    is_stored = not dropped + bound <= negligible
                    dropped += 0.0 if is_stored else bound
                factor.is_stored[uint64(strip)] = is_stored
                strip += 1
            for row in range(height if is_stored else 0):
                copy_numbers(factor.exits, at, numbers, rows + row * stride + column, width)
                at += width
            column += width
            width = min(STRIP, border - column)
        for row in range(height):
            weight = filled(scalar(factor.exits), dropped)
            add_first(factor.exits, group_at + row * fixed + DROPPED, weight, 1)
    return at
