"""Running the contraction that `groups` describes: the scale of costs, memory and threads."""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numba import int64

from dprobws.errors import InputError
from dprobws.graph import Costs
from dprobws.runtime.kernels import kernel
from dprobws.runtime.memory import require_memory
from dprobws.runtime.progress import report
from dprobws.runtime.threads import run_all, run_ranges
from dprobws.solvers.arborescence.groups import (
    CHUNK,
    GROUP,
    STAGE,
    TIGHT_EDGE,
    Contraction,
    Records,
    edges_of,
)
from dprobws.solvers.arborescence.heap import ENTRY, WAYS
from dprobws.solvers.arborescence.integer_costs import COST_BITS, IntegerCosts, row_length
from dprobws.solvers.arborescence.outer import outer_graph
from dprobws.solvers.arborescence.search import PATH_ENTRY, Cursor, Shared, advance, start_nodes
from dprobws.solvers.arrays import Edges, Indices, out_edge

_SPARE_BITS = 10
_INFINITY_BITS = 2047 << 52
_BYTES_PER_NODE = 150
_MAX_EDGES = 10**9
# Bands do not depend on the number of cores, so neither does the choice among equal forests.
_NODES_PER_BAND = 2**19
_STEPS_PER_CALL = 2**17

Band = tuple[int, int]


def contract(edges: Edges, node_labels: Indices) -> Contraction:
    """Contract a graph in which every free node reaches a seed.

    Costs become 58-bit integers, so that ties are exact. Costs far above all that matter would
    waste those bits, so then the work is redone without them.
    """
    require_memory(
        _BYTES_PER_NODE * len(node_labels), len(node_labels), "A minimum forest", "nodes"
    )
    if edges.slot_count > _MAX_EDGES:
        raise InputError(f"minimum forests are limited to {_MAX_EDGES:,} edges")
    smallest, bound = _magnitudes(edges)
    while True:
        scale = math.ldexp(1, min(COST_BITS - math.frexp(bound)[1], 1000))
        found = _contract_scaled(edges, node_labels, scale)
        if smallest * 2**_SPARE_BITS >= bound:
            return found
        largest = _coarse_tight_cost(edges, found, scale)
        needed = 4 * (largest + edges.node_count / scale)
        if not largest or needed * 2**_SPARE_BITS >= bound:
            return found
        bound = needed


def _bands(edges: Edges) -> list[Band]:
    """An even number of ranges of a grid's nodes, and then all nodes."""
    count = edges.node_count
    if not len(edges.shifts) or count == 1:
        return [(0, count)]
    cuts = np.linspace(0, count, 2 * math.ceil(count / (2 * _NODES_PER_BAND)) + 1)
    return [*pairwise(cuts.astype(int).tolist()), (0, count)]


def _contract_scaled(edges: Edges, node_labels: Indices, scale: float) -> Contraction:
    bands, total = _bands(edges), len(node_labels)
    last = len(bands) - 1
    # Each search has ranges of numbers that fit its worst case. Untouched pages cost nothing.
    sizes = np.diff(bands).ravel()
    listed = np.diff(edges.listed_starts[bands,]).ravel() if len(edges.listed_starts) else 0
    planes = len(edges.shifts) + edges.label_planes
    first_groups = np.cumsum([total, *sizes]).tolist()
    first_edges = np.cumsum([1, *(sizes * planes + listed + 1)]).tolist()
    # A node's three numbers and its row of costs lie together, mostly in one line of the cache.
    # The spare row keeps a lone node's columns strided, or the kernels would compile again.
    table = np.empty((total + 1, 3 + math.ceil(row_length(edges) / 2)), np.int32)
    costs = IntegerCosts(edges, scale, table[:, 3:].view(np.int16))
    shared = Shared(
        leaders=table[:, 0],
        states=table[:, 1],
        next_members=table[:, 2],
        groups=np.zeros(first_groups[-1], GROUP),
        tight=np.empty(first_edges[-1], TIGHT_EDGE),
        part_counts=np.empty(first_groups[-1], np.int32),
        suspended=np.empty(1 + sizes[:last].sum(), PATH_ENTRY),
        suspended_entries=np.empty(first_edges[last], ENTRY),
        crossing=np.zeros(total, bool),
    )
    run_ranges(partial(start_nodes, costs, shared, node_labels), total, CHUNK, STAGE)
    cursors = [
        Cursor(first_groups[index], first_edges[index], 1 + first, first_edges[index])
        for index, (first, _) in enumerate(bands)
    ]
    max_degree = planes + int(np.diff(edges.listed_starts).max(initial=0))

    def search_band(index: int) -> None:
        nodes = np.arange(*bands[index], dtype=np.int32)
        cursors[index] = _search(costs, shared, bands[index], nodes, cursors[index], max_degree)

    run_all(search_band, range(max(last, 1)), STAGE)
    if last:
        # Every suspended group has a path to one of these, so it reaches a seed once they do.
        origins = np.flatnonzero(shared.crossing).astype(np.int32)
        largest = max(cursors[index].next_entry - first_edges[index] for index in range(last))
        cursors[last] = _search(costs, shared, bands[last], origins, cursors[last], largest)
    spans = np.column_stack([first_groups[:-1], [cursor.next_group for cursor in cursors]])
    outer = outer_graph(shared, edges.node_count)
    return Contraction(shared.groups, shared.tight, shared.part_counts, spans, outer)


def _search(
    costs: IntegerCosts, shared: Shared, band: Band, origins: Indices, cursor: Cursor, largest: int
) -> Cursor:
    """Run a search to its end. No group that it meets has more than `largest` candidates."""
    path, entries = np.zeros(1, PATH_ENTRY), np.empty(0, ENTRY)
    steps = min(_STEPS_PER_CALL, len(shared.tight))
    while cursor.origins_done < len(origins):
        report(STAGE, cursor.origins_done / len(origins))
        stop = int(path["stop"][cursor.length - 1])
        path = _with_room(path, cursor.length, cursor.length + steps)
        # A step adds one group's candidates, or at most doubles them all while it melds heaps.
        entries = _with_room(entries, stop, 2 * (stop + steps) + largest + WAYS)
        cursor = advance(costs, shared, band, origins, path, entries, cursor, steps, stop + steps)
    return cursor


def _with_room(records: Records, used: int, needed: int) -> Records:
    """An array of at least the `needed` length that begins with the `used` records."""
    if needed <= len(records):
        return records
    longer = np.empty(2 * needed, records.dtype)
    longer[:used].view(np.uint8)[:] = records[:used].view(np.uint8)  # Quicker than field by field.
    return longer


def _magnitudes(edges: Edges) -> tuple[float, float]:
    """The least magnitude of a cost that is not 0, and the largest that is finite."""
    size, found = 8 * CHUNK, [(math.inf, 0.0)]
    parts = [costs[at : at + size] for costs in edges.costs for at in range(0, len(costs), size)]
    run_all(lambda part: found.append(_part_magnitudes(part)), parts, STAGE)
    return min(least for least, _ in found), max(largest for _, largest in found)


@kernel
def _part_magnitudes(costs: Costs) -> tuple[float, float]:
    """`_magnitudes` of some costs. They are compared as bits, which vectorises."""
    least, largest = _INFINITY_BITS, 0
    for i in range(len(costs)):
        magnitude: Any = np.float64(costs[i]).view(np.int64) & (2**63 - 1)
        least = min(least, magnitude if magnitude else _INFINITY_BITS)
        largest = max(largest, magnitude if magnitude < _INFINITY_BITS else 0)
    return np.int64(least).view(np.float64), np.int64(largest).view(np.float64)


@kernel
def _coarse_tight_cost(edges: Edges, found: Contraction, scale: float) -> float:
    """The largest magnitude of a tight cost, or enough to show that the scale suits it.

    Returns 0 if no tight cost was rounded.
    """
    largest, rounded = 0.0, False
    for group in range(found.spans[-1, 1] - 1, -1, -1):
        for number in edges_of(found.groups, group):
            edge = found.tight[number]
            cost = abs(out_edge(edges, int64(edge["tail"]), int64(edge["place"]))[2])
            largest, rounded = max(largest, cost), rounded or cost * scale != np.floor(cost * scale)
        if largest * scale >= 2.0 ** (COST_BITS - _SPARE_BITS):
            return largest
    return largest if rounded else 0.0
