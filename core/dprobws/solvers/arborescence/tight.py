"""Finding a group's cheapest outgoing edges, on costs scaled to integers.

A group's *candidates* are the edges that may yet leave it. Those of the groups on the search path
lie one after another in one array, so merging groups joins their lists for free, and one scan finds
the new tight edges. Scans have no branches, which would be mispredicted. An edge is scanned once
for each group that holds its tail, so deeply nested groups keep their candidates in a heap instead.
"""

from typing import Any

from numba import int64, uint32, uint64

from dprobws.runtime.kernels import inlined, subkernel
from dprobws.solvers.arborescence.groups import Records
from dprobws.solvers.arborescence.heap import pop, push
from dprobws.solvers.arborescence.integer_costs import (
    MISSING,
    IntegerCosts,
    is_exact,
    row_cost,
    row_terminal,
    scaled,
)
from dprobws.solvers.arrays import Indices, degree, out_edge

# Groups in which others nest more deeply than this use a heap.
MAX_SCANS = 32
NO_LIMIT = 2**62
# A heap whose offset passes this is rebuilt, before its keys can overflow.
_MAX_OFFSET = 2**61

# The fields of a group's record that the functions here use.
CANDIDATE_FIELDS = [
    ("start", "i8"),  # With `stop`, the range of its candidates in the array of entries.
    ("stop", "i8"),
    ("offset", "i8"),  # A key less this is its edge's reduced cost. Only heaps have one.
    # The least reduced cost of an edge to a label. Such an edge ends the group's search, so no
    # costlier one is a candidate.
    ("limit", "i8"),
    ("depth", "i4"),  # How deeply other groups nest in this one.
    ("leader", "i4"),
]


@inlined
def tighten_node(
    costs: IntegerCosts, entries: Records, node: Any, tight: Records, count: int
) -> int:
    """List a node's candidates, and number its tight edges from `count`. Returns the next one."""
    edges, tail = costs.edges, int64(node["leader"])
    grid_planes, planes = len(edges.shifts), len(edges.shifts) + edges.label_planes
    # Each kind of place has its own loop, which is quicker than asking every place for its kind.
    row = costs.rows[uint64(tail)]
    grid_stop, row_stop = (grid_planes, planes) if is_exact(row) else (0, 0)
    least = to_label = MISSING
    for place in range(grid_stop):
        least = min(least, row_cost(row, place))
    for place in range(grid_stop, row_stop):
        to_label = min(to_label, row_cost(row, place))
    for place in range(row_stop, degree(edges, tail)):
        cost = scaled(out_edge(edges, tail, place)[2], costs.scale)
        least = min(least, cost)
        if grid_planes <= place < planes:
            to_label = min(to_label, cost)
    least = min(least, to_label)
    limit, ends = min(to_label, MISSING - 1) - least, (node["start"], count)
    for place in range(grid_stop):
        edge = row_cost(row, place) - least, tail, tail + edges.shifts[uint64(place)], place
        ends = _sort_edge(edge, limit, entries, tight, ends)
    for place in range(grid_stop, row_stop):
        edge = row_cost(row, place) - least, tail, row_terminal(edges, row, place), place
        ends = _sort_edge(edge, limit, entries, tight, ends)
    for place in range(row_stop, degree(edges, tail)):
        _, head, real = out_edge(edges, tail, place)
        edge = scaled(real, costs.scale) - least, tail, head, place
        ends = _sort_edge(edge, limit, entries, tight, ends)
    node["stop"], node["offset"], node["depth"] = ends[0], 0, 0
    node["limit"] = limit if to_label < MISSING else NO_LIMIT
    return ends[1]


@inlined
def tighten_by_scan(
    leaders: Indices, entries: Records, group: Any, tight: Records, count: int
) -> int:
    """Lower a merged group's costs until an edge out of it is tight, and number all that are."""
    start, stop, leader, least = group["start"], group["stop"], group["leader"], NO_LIMIT
    for at in range(start, stop):
        entry = entries[uint64(at)]
        # An edge within the group gets a key past any limit: 0 less 1 has every bit set.
        difference = int64(leaders[uint32(entry["head"])] ^ leader)
        entry["key"] = key = entry["key"] | ((difference - 1) & NO_LIMIT)
        least = min(least, key)
    limit, ends = min(group["limit"], NO_LIMIT - 1) - least, (start, count)
    for at in range(start, stop):
        entry = entries[uint64(at)]
        tail, head, place = int64(entry["tail"]), int64(entry["head"]), int64(entry["place"])
        edge = entry["key"] - least, tail, head, place
        ends = _sort_edge(edge, limit, entries, tight, ends)
    group["stop"], group["limit"] = ends[0], _lowered(group["limit"], least)
    return ends[1]


@subkernel
def meld_heaps(leaders: Indices, entries: Records, parts: Records, leader: int, limit: int) -> None:
    """Give the first part a heap of all the parts' candidates, by adding to their largest heap."""
    first = parts[0]
    kept, start, size, offset = -1, first["start"], 0, 0
    for at in range(len(parts)):
        part = parts[at]
        is_heap = part["depth"] > MAX_SCANS and part["offset"] < _MAX_OFFSET
        if is_heap and part["stop"] - part["start"] > size:
            kept, start, offset = at, part["start"], part["offset"]
            size = part["stop"] - start
    # The parts that lie after that heap go first, since it grows over them.
    for later in range(kept + 1, kept + len(parts) + (kept < 0)):
        part = parts[later if later < len(parts) else later - len(parts)]
        for at in range(part["start"], part["stop"]):
            entry = entries[uint64(at)]
            cost = entry["key"] - part["offset"]
            if (cost <= limit) & (leaders[uint32(entry["head"])] != leader):
                push(entries, start, int64(size), cost + offset, at)
                size += 1
    first["start"], first["stop"], first["offset"] = start, start + size, offset


@subkernel
def tighten_by_heap(
    leaders: Indices, entries: Records, group: Any, tight: Records, first: int
) -> int:
    """`tighten_by_scan`, for a group whose candidates are a heap."""
    start, size, offset = group["start"], group["stop"] - group["start"], group["offset"]
    cheapest, count = entries[uint64(start)], first
    while size and (count == first or cheapest["key"] == offset):
        offset = cheapest["key"]
        edge = tight[uint64(count)]
        edge["tail"], edge["head"] = cheapest["tail"], cheapest["head"]
        edge["place"] = cheapest["place"]
        count += leaders[uint32(cheapest["head"])] != group["leader"]
        pop(entries, start, size)
        size -= 1
    group["limit"] = _lowered(group["limit"], offset - group["offset"])
    group["stop"], group["offset"] = start + size, offset
    return count


@inlined
def move_candidates(group: Any, source: Records, target: Records, start: int) -> None:
    """Move a group's candidates to another array, or down within one."""
    size = group["stop"] - group["start"]
    for at in range(size):
        target[uint64(start + at)] = source[uint64(group["start"] + at)]
    group["start"], group["stop"] = start, start + size


@inlined
def _lowered(limit: int, amount: int) -> int:
    """A limit after all costs are lowered by `amount`."""
    return limit - amount if limit < NO_LIMIT else NO_LIMIT


@inlined
def _sort_edge(
    edge: tuple[int, int, int, int],
    limit: int,
    entries: Records,
    tight: Records,
    ends: tuple[int, int],
) -> tuple[int, int]:
    """Append an edge to the tight edges at cost 0, or else to the candidates unless past `limit`.

    `edge` is its reduced cost, tail, head and place. `ends` are those of `entries` and `tight`;
    the new ones are returned. Both records are written, since that is quicker than a branch.
    """
    key, tail, head, place = edge
    entry, made_tight = entries[uint64(ends[0])], tight[uint64(ends[1])]
    entry["key"], entry["tail"], entry["head"], entry["place"] = key, tail, head, place
    made_tight["tail"], made_tight["head"], made_tight["place"] = tail, head, place
    is_candidate = uint64(key - 1) < uint64(limit)  # 0 < key <= limit
    return ends[0] + is_candidate, ends[1] + (key == 0)
