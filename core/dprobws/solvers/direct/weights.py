"""From costs to weights."""

import math
from typing import NamedTuple

import numpy as np

from dprobws.runtime.kernels import kernel, subkernel
from dprobws.runtime.threads import run_ranges
from dprobws.solvers.arrays import Edges, Numbers, Offsets
from dprobws.solvers.simd.vectors import SINGLE, lanes, power_of_two, store_first, vector

_CHUNK = 2048
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class BoxWeights(NamedTuple):
    """The weights of the edges out of a box of a 2-D grid."""

    planes: Numbers
    """``[plane, row, column]``, flat: the grid's planes, and then those of the label edges."""
    listed: Numbers
    """By their numbers in the whole graph."""
    top: int
    left: int
    width: int
    size: int


def edge_weights(edges: Edges, mu: float, number: np.dtype) -> Numbers:
    """``exp(-mu * cost)`` for every edge, scaled so that each node's largest weight is 1.

    In float32 it is between 1/2 and 1 instead, and differs from node to node. That changes no
    probability, but equal costs then round differently and their errors cancel along a path.
    """
    weights, count = np.empty(edges.slot_count, number), edges.node_count
    listed, scaling = weights[edges.slot_count - len(edges.listed_costs) :], _scaling(mu, number)

    def weigh(start: int, stop: int) -> None:
        starts = np.arange(start, stop, _CHUNK)
        _weigh(edges, *scaling, starts, _CHUNK, stop, weights[start:], count, listed)

    run_ranges(weigh, count, 32 * _CHUNK, "Weighing edges")
    return weights


def box_weights(
    edges: Edges, mu: float, number: np.dtype, grid_width: int, rows: range, columns: range
) -> BoxWeights:
    """A part of `edge_weights`."""
    size, width = len(rows) * len(columns), len(columns)
    planes = np.empty(size * (len(edges.shifts) + edges.label_planes), number)
    listed = np.empty(len(edges.listed_costs), number)
    starts = np.arange(rows.start, rows.stop) * grid_width + columns.start
    _weigh(edges, *_scaling(mu, number), starts, width, edges.node_count, planes, size, listed)
    return BoxWeights(planes, listed, rows.start, columns.start, width, size)


def _scaling(mu: float, number: np.dtype) -> tuple[float, float]:
    """The power of two per unit of cost, and the cost by which a node's weights may be lowered."""
    scale = -mu / math.log(2)
    return scale, 1 / scale if number == SINGLE and mu > 1e-100 else 0.0


@kernel
def _weigh(
    edges: Edges,
    scale: float,
    dither: float,
    starts: Offsets,
    length: int,
    stop: int,
    weights: Numbers,
    plane_size: int,
    listed_weights: Numbers,
) -> None:
    """Weigh the edges out of runs of `length` nodes, up to node `stop`, one run after another."""
    least, excess = np.empty(length), np.empty(length + 16)
    planes = len(edges.shifts) + edges.label_planes
    for run, start in enumerate(starts):
        count = min(length, stop - start)
        for i in range(count):
            least[i] = 1.7e308  # Finite, so that a node with no edges gets no NaN.
        for plane in range(planes):
            costs = _plane_costs(edges, plane, start)
            for i in range(count):
                least[i] = costs[i] if costs[i] < least[i] else least[i]
        for i in range(count if len(edges.listed_starts) else 0):
            for edge in range(edges.listed_starts[start + i], edges.listed_starts[start + i + 1]):
                least[i] = min(least[i], edges.listed_costs[edge])
        for i in range(count):
            turns = (start + i) * _GOLDEN_RATIO
            least[i] += dither * (turns - np.floor(turns))
        for i in range(count if len(edges.listed_starts) else 0):
            first, last = edges.listed_starts[start + i], edges.listed_starts[start + i + 1]
            for piece in range(first, last, length):
                for j in range(min(length, last - piece)):
                    excess[j] = edges.listed_costs[piece + j] - least[i]
                _store_powers(listed_weights, piece, excess, min(length, last - piece), scale)
        for plane in range(planes):
            costs = _plane_costs(edges, plane, start)
            for i in range(count):
                excess[i] = costs[i] - least[i]
            _store_powers(weights, plane * plane_size + run * length, excess, count, scale)


@kernel
def _plane_costs(edges: Edges, plane: int, start: int) -> Numbers:
    """The costs of one grid or label plane, from the node `start` on."""
    if plane < len(edges.shifts):
        return edges.grid_costs[plane * edges.node_count + start :]
    return edges.label_costs[(plane - len(edges.shifts)) * edges.node_count + start :]


@subkernel
def _store_powers(weights: Numbers, at: int, costs: Numbers, count: int, scale: float) -> None:
    """Store ``2 ** (scale * cost)`` for `count` costs."""
    zero = vector(weights)
    for i in range(0, count, lanes(zero)):
        store_first(weights, at + i, power_of_two(zero, costs, i, scale), count - i)
