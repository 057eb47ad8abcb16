"""Running the contraction that `groups` describes: its scale of costs, its memory, its threads."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dprobws.core.errors import InputError
from dprobws.core.kernels import kernel
from dprobws.core.memory import require_memory
from dprobws.core.progress import report
from dprobws.core.solvers.arrays import Edges, Indices, out_edge
from dprobws.core.solvers.limit.groups import Contraction, Inflows, TightEdges, add_inflow, edges_of
from dprobws.core.solvers.limit.heap import ENTRY, WAYS
from dprobws.core.solvers.limit.search import STOP, Band, Search, search_band, start_band
from dprobws.core.solvers.limit.tight import COST_BITS, Frontier
from dprobws.core.threads import run_all

STAGE = "Finding minimum forests"

_SPARE_BITS = 10
_BYTES_PER_NODE, _MAX_EDGES = 150, 10**9
# Bands do not depend on the number of cores, so neither does the choice among equal forests.
_NODES_PER_BAND, _NODES_PER_CALL = 2**19, 2**17
_HEAP_ROOM = 3


def contract(edges: Edges, roles: Indices) -> Contraction:
    """Contract a graph in which every free node reaches a seed.

    Costs become 58-bit integers, so that ties are exact. Costs far above all that matter would
    waste those bits, so then the work is redone without them.
    """
    require_memory(_BYTES_PER_NODE * len(roles), len(roles), "A minimum forest", "nodes")
    if len(edges.grid_costs) + len(edges.listed_costs) > _MAX_EDGES:
        raise InputError(f"minimum forests are limited to {_MAX_EDGES:,} edges")
    bound = max(_largest_finite(edges.grid_costs), _largest_finite(edges.listed_costs))
    while True:
        scale = math.ldexp(1, min(COST_BITS - math.frexp(bound)[1], 1000))
        found = _contract_scaled(edges, roles, scale)
        largest = _coarse_tight_cost(edges, found, scale)
        needed = 4 * (largest + edges.node_count / scale)
        if not largest or needed * 2**_SPARE_BITS >= bound:
            return found
        bound = needed


def _contract_scaled(edges: Edges, roles: Indices, scale: float) -> Contraction:
    count = edges.node_count
    band_count = 2 * -(-count // (2 * _NODES_PER_BAND)) if len(edges.shifts) else 0
    cuts = np.linspace(0, count, band_count + 1).astype(int).tolist()
    ranges = [*pairwise(cuts), (0, count)] if band_count and count > 1 else [(0, count)]

    # Each band gets room for its worst case; pages that are never touched cost nothing.
    firsts, stops = np.transpose(ranges)
    starts = edges.listed_starts
    sizes, listed = stops - firsts, starts[stops] - starts[firsts] if len(starts) else 0
    group_starts = np.cumsum([count, *sizes])
    edge_starts = np.cumsum([1, *(sizes * len(edges.shifts) + listed + 1)])
    path_starts = np.cumsum([1, *(sizes + 1)])
    heap_starts = np.cumsum([0, *(_HEAP_ROOM * (sizes + listed) + WAYS)])

    # Separate arrays, so that each is freed, or zeroed by its first use, on its own.
    starts, stops, enclosing, pairs, first = (
        np.zeros(group_starts[-1], np.int32) for _ in range(5)
    )
    tails, heads, places, following, owners, to_visit = (
        np.empty(edge_starts[-1], np.int32) for _ in range(6)
    )
    states, members = np.empty((2, count), np.int32)
    leaders = np.arange(count, dtype=np.int32)  # Set first, since bands read across their borders.
    frontier = Frontier(edges, scale, leaders, np.empty(heap_starts[-1], ENTRY))
    tight, inflows = (
        TightEdges(starts, stops, tails, heads, places),
        Inflows(first, following, owners),
    )
    spans = np.stack([group_starts[:-1]] * 2, axis=1)
    found = Contraction(tight, inflows, enclosing, pairs, spans, leaders)
    path = np.empty(path_starts[-1], STOP)
    path["start"][path_starts[:-1] - 1], path["entries"][path_starts[:-1] - 1] = heap_starts[:-1], 0

    def run(index: int) -> None:
        band = Band(
            *ranges[index], np.array([at[index] for at in (group_starts, edge_starts, path_starts)])
        )
        circles = np.empty((sizes[index], 2), np.int32)
        search = Search(states, members, path, circles, to_visit[edge_starts[index] :])
        if index < max(len(ranges) - 1, 1):
            start_band(frontier, search, found, band, roles)
        for start in range(band.first, band.stop, _NODES_PER_CALL):
            report(STAGE, start / count)
            search_band(
                frontier, search, found, band, start, min(start + _NODES_PER_CALL, band.stop)
            )
        spans[index, 1] = band.cursor[0]

    run_all(run, range(len(ranges) - 1), STAGE)
    run(len(ranges) - 1)
    _find_tops(found, states)
    return found


@kernel
def _find_tops(found: Contraction, states: Indices) -> None:
    """Turn each node's leader into its outermost group, and link those groups."""
    tops, tight = found.tops, found.tight
    outermost, count = np.empty(len(tops) + 1, np.int32), 0
    for node in range(len(tops)):
        leader = np.uint32(tops[node])
        tops[node] = outermost[np.uint64(count)] = ~states[leader]
        count += leader == node
    for group in outermost[:count]:
        for edge in edges_of(tight, group):
            add_inflow(found.inflows, edge, group, tops[np.uint32(tight.heads[np.uint32(edge)])])


@kernel
def _largest_finite(costs: NDArray[np.float64]) -> float:
    """The largest finite magnitude, compared as bits, which vectorises."""
    bits, largest = costs.view(np.int64), 0
    for i in range(len(bits)):
        magnitude = bits[i] & (2**63 - 1)
        largest = max(largest, magnitude if magnitude < 2047 << 52 else 0)
    return np.int64(largest).view(np.float64)


@kernel
def _coarse_tight_cost(edges: Edges, found: Contraction, scale: float) -> float:
    """The largest magnitude of a tight cost, or enough to show that the scale suits it.

    Returns 0 if no tight cost was rounded.
    """
    tight, largest, rounded = found.tight, 0.0, False
    for group in range(found.spans[-1, 1] - 1, -1, -1):
        for edge in edges_of(tight, group):
            tail, place = np.int64(tight.tails[edge]), np.int64(tight.places[edge])
            cost = abs(out_edge(edges, tail, place)[2])
            largest, rounded = max(largest, cost), rounded or cost * scale != np.floor(cost * scale)
        if largest * scale >= 2.0 ** (COST_BITS - _SPARE_BITS):
            return largest
    return largest if rounded else 0.0
