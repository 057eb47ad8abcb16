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
from dprobws.solvers.arborescence.integer_costs import MISSING, IntegerCosts, integer_edge
from dprobws.solvers.arrays import Indices, degree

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
    tail, stop = int64(node["leader"]), node["start"]
    edges, least, to_label = costs.edges, MISSING, MISSING
    for place in range(degree(edges, tail)):
        cost = integer_edge(costs, tail, place)[1]
        least = min(least, cost)
        if len(edges.shifts) <= place < len(edges.shifts) + edges.label_planes:
            to_label = min(to_label, cost)
    limit = min(to_label, MISSING - 1) - least
    for place in range(degree(edges, tail)):
        head, cost = integer_edge(costs, tail, place)
        key, entry, edge = cost - least, entries[uint64(stop)], tight[uint64(count)]
        entry["key"], entry["tail"], entry["head"], entry["place"] = key, tail, head, place
        edge["tail"], edge["head"], edge["place"] = tail, head, place
        count += key == 0
        stop += uint64(key - 1) < uint64(limit)  # 0 < key <= limit
    node["stop"], node["offset"], node["depth"] = stop, 0, 0
    node["limit"] = limit if to_label < MISSING else NO_LIMIT
    return count


@inlined
def tighten_by_scan(
    leaders: Indices, entries: Records, group: Any, tight: Records, count: int
) -> int:
    """Lower a merged group's costs until an edge out of it is tight, and number all that are."""
    start, leader, limit = group["start"], group["leader"], group["limit"]
    stop, least = start, NO_LIMIT
    for at in range(start, group["stop"]):
        entry = entries[uint64(at)]
        key = entry["key"]
        is_kept = (leaders[uint32(entry["head"])] != leader) & (key <= limit)
        entries[uint64(stop)] = entry
        stop += is_kept
        least = min(least, key | (int64(is_kept) - 1) & NO_LIMIT)
    # Tight edges stay in the list: at the next scan they no longer leave the group.
    for at in range(start, stop):
        entry = entries[uint64(at)]
        entry["key"] = key = entry["key"] - least
        _make_tight(tight, count, entry)
        count += key == 0
    group["stop"], group["limit"] = stop, _lowered(limit, least)
    return count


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
                push(entries, start, size, cost + offset, at)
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
        _make_tight(tight, count, cheapest)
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
def _make_tight(tight: Records, number: int, entry: Any) -> None:
    """Record a candidate as the tight edge of this number."""
    edge = tight[uint64(number)]
    edge["tail"], edge["head"], edge["place"] = entry["tail"], entry["head"], entry["place"]
