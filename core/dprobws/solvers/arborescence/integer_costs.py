"""Costs scaled to integers, so that ties are exact, and a compact copy of them.

The search jumps about the grid, and would miss the cache in every plane of costs. So each node has
one short row of 16-bit numbers: whether the row is exact, the high bits of each plane's cost, and
the label of each label edge. Rounded costs have no other bits.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray

from dprobws.runtime.kernels import inlined
from dprobws.solvers.arrays import Edges

COST_BITS = 58
MISSING = 3 * 2 ** (COST_BITS - 1)
_LOW_BITS = COST_BITS - 14


class IntegerCosts(NamedTuple):
    edges: Edges
    scale: float
    rows: NDArray[np.int16]


def row_length(edges: Edges) -> int:
    return 1 + len(edges.shifts) + 2 * edges.label_planes


@inlined
def fill_row(costs: IntegerCosts, node: int) -> None:
    """Make a node's row."""
    edges, at, lost = costs.edges, uint64(node), 0
    grid_planes = len(edges.shifts)
    for plane in range(grid_planes):
        cost = scaled(edges.grid_costs[uint64(plane * edges.node_count + node)], costs.scale)
        costs.rows[at, uint64(1 + plane)] = cost >> _LOW_BITS
        lost |= cost & (2**_LOW_BITS - 1)
    for plane in range(edges.label_planes):
        edge, column = uint64(plane * edges.node_count + node), 1 + grid_planes + plane
        cost, label = scaled(edges.label_costs[edge], costs.scale), edges.label_heads[edge]
        costs.rows[at, uint64(column)] = cost >> _LOW_BITS
        costs.rows[at, uint64(column + edges.label_planes)] = label
        lost |= cost & (2**_LOW_BITS - 1) | label >> 15
    costs.rows[at, 0] = lost == 0


@inlined
def is_exact(row: NDArray[np.int16]) -> bool:
    """Whether a row holds all of its node's planes without loss."""
    return row[0] != 0


@inlined
def row_cost(row: NDArray[np.int16], place: int) -> int:
    """The scaled cost at a place of an exact row."""
    return int64(row[uint64(1 + place)]) << _LOW_BITS


@inlined
def row_terminal(edges: Edges, row: NDArray[np.int16], place: int) -> int:
    """The head of the label edge at a place of an exact row."""
    return edges.node_count + row[uint64(1 + place + edges.label_planes)]


@inlined
def scaled(cost: float, scale: float) -> int:
    """A cost as an integer, or `MISSING` for an infinite one."""
    return int64(min(cost * scale, float(MISSING)))
