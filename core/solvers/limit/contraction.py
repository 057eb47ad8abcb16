"""Edmonds' contraction, which describes all minimum in-forests at once.

A group of nodes with no seed must be left by some edge, so it takes its least cost off all the
edges that leave it. Those now at zero are *tight*. Groups whose tight edges lead only to each other
merge into one, which does the same. The minimum forests are exactly the forests of tight edges
that leave every group once. Nodes are the first groups.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.core.kernels import inlined, kernel
from dprobws.core.progress import report
from dprobws.core.solvers.arrays import FREE, Edges, Indices, out_edge
from dprobws.core.solvers.limit.heap import ENTRY, WAYS, Heap, Records, absorb, close_gap
from dprobws.core.solvers.limit.tight import (
    COST_BITS,
    Frontier,
    TightEdges,
    offer_node,
    tighten_group,
    tighten_nodes,
)

_STOP = np.dtype(
    [
        ("group", "i4"),
        ("leader", "i4"),
        ("size", "i8"),
        ("start", "i8"),
        ("entries", "i8"),
        ("level", "i8"),
    ]
)
_UNSEEN = 2**31 - 1
_SPARE_BITS = 10
_NODES_PER_CALL = 2**18


class Contraction(NamedTuple):
    tight: TightEdges
    enclosing: Indices
    """The group that each group merged into, or 0, which is no merged group's number."""
    pairs: Indices
    """For a group made of just two, the exclusive or of their numbers; else 0."""
    targets: Indices
    """For a tight edge inside any other group, the part of that group that it leads to."""
    tops: Indices
    """The largest group that holds each node."""


class _Search(NamedTuple):
    states: Indices
    """A leader's place on the path; ``~group`` once its group is known to reach a seed."""
    next_members: Indices
    """Links each group's nodes in a ring."""
    path: Records
    circles: Indices
    """``[circle]``: where a strongly connected stretch of the path, and its heads, begin."""
    heads_to_visit: Indices


def contract(edges: Edges, roles: Indices) -> Contraction:
    """Contract a graph in which every free node reaches a seed.

    Costs become 58-bit integers, so that ties are exact. Costs far above all that matter would
    waste those bits, so then the work is redone without them.
    """
    bound = max(_largest_finite(edges.grid_costs), _largest_finite(edges.listed_costs))
    while True:
        scale = math.ldexp(1, min(COST_BITS - math.frexp(bound)[1], 1000))
        found = _contract_scaled(edges, roles, scale)
        largest = _coarse_tight_cost(edges, found.tight, scale)
        needed = 4 * (largest + edges.node_count / scale)
        if not largest or needed * 2**_SPARE_BITS >= bound:
            return found
        bound = needed


def _contract_scaled(edges: Edges, roles: Indices, scale: float) -> Contraction:
    count, listed = edges.node_count, len(edges.listed_costs)
    # Room for the worst case; pages that are never touched cost nothing.
    tails, heads, places, targets, heads_to_visit = np.empty(
        (5, len(edges.grid_costs) + listed + 1), np.int32
    )
    starts, enclosing, pairs = np.zeros((3, 2 * count + 1), np.int32)
    leaders, entries = np.empty(count, np.int32), np.empty(3 * (count + listed) + WAYS, ENTRY)
    tight = TightEdges(starts, tails, heads, places)
    frontier = Frontier(edges, scale, leaders, entries)
    tighten_nodes(frontier, roles, tight)

    found = Contraction(tight, enclosing, pairs, targets, leaders)
    members = np.arange(count, dtype=np.int32)
    states = np.where(roles == FREE, np.int32(_UNSEEN), ~members)
    path, circles = np.empty(count, _STOP), np.empty((count, 2), np.int32)
    search, groups = _Search(states, members, path, circles, heads_to_visit), count
    for start in range(0, count, _NODES_PER_CALL):
        report("Finding minimum forests", start / count)
        groups = _search(
            frontier, search, found, groups, start, min(start + _NODES_PER_CALL, count)
        )
    tight = TightEdges(starts[: groups + 1], *(part[: starts[groups]] for part in tight[1:]))
    return Contraction(tight, enclosing[:groups], pairs, targets, ~states.take(leaders))


@kernel
def _search(
    frontier: Frontier, search: _Search, found: Contraction, groups: int, first: int, stop: int
) -> int:
    """Follow tight edges depth first, merging each closed circle, until a seed is reached."""
    states, _, path, circles, to_visit = search
    tight = found.tight
    for origin in range(first, stop):
        if states[np.uint32(frontier.leaders[origin])] < 0:
            continue
        length, circle, waiting, to_visit[0], heap = 0, -1, 1, origin, Heap(0, 0, 0)
        while True:
            if circle < 0 or waiting > circles[np.uint64(circle), 1]:
                waiting -= 1
                group = np.int64(frontier.leaders[np.uint32(to_visit[np.uint64(waiting)])])
                state = states[np.uint64(group)]
                if state < 0:
                    break
                if state != _UNSEEN:
                    while circles[np.uint64(circle), 0] > state:
                        circle -= 1
                    continue
                circle += 1
                circles[np.uint64(circle), 0], circles[np.uint64(circle), 1] = length, waiting
                leader, heap, size = group, Heap(heap.start + heap.size, 0, 0), 1
            else:
                group, start = groups, np.int64(circles[np.uint64(circle), 0])
                leader, heap, size = _merge(frontier, search, found, group, start, length)
                heap = tighten_group(frontier, heap, tight, group)
                groups, length = groups + 1, start
            here = path[np.uint64(length)]
            here["group"], here["leader"], here["size"] = group, leader, size
            here["start"], here["entries"], here["level"] = heap
            states[np.uint64(leader)] = length
            length += 1
            for edge in range(tight.starts[np.uint64(group)], tight.starts[np.uint64(group + 1)]):
                to_visit[np.uint64(waiting)] = tight.heads[np.uint64(edge)]
                waiting += 1
        for place in range(length):
            states[np.uint32(path[place]["leader"])] = ~path[place]["group"]
    return groups


@inlined
def _merge(
    frontier: Frontier, search: _Search, found: Contraction, group: int, first: int, stop: int
) -> tuple[int, Heap, int]:
    """Make one group of a stretch of the path. Its largest part's leader leads it."""
    parts, leaders, tight = search.path[first:stop], frontier.leaders, found.tight
    if len(parts) == 2:
        found.pairs[group] = parts[0]["group"] ^ parts[1]["group"]
    else:
        for part in parts:
            for edge in range(tight.starts[part["group"]], tight.starts[part["group"] + 1]):
                place = search.states[leaders[tight.heads[edge]]]
                found.targets[edge] = search.path[place]["group"]
    largest, size = 0, 0
    for part in parts:
        largest, size = (
            max(largest, np.int64(part["size"]) << 32 | part["leader"]),
            size + part["size"],
        )
    leader, ring = np.uint32(largest), search.next_members
    for part in parts:
        found.enclosing[np.uint32(part["group"])] = group
        member = np.uint32(part["leader"])
        if member != leader:
            for _ in range(part["size"]):
                leaders[member], member = leader, np.uint32(ring[member])
            ring[member], ring[leader] = ring[leader], ring[member]
    kept = search.states[leader] - first
    heap = _heap_of(parts[kept])
    for later in range(kept + 1, kept + len(parts)):
        heap = absorb(frontier.entries, heap, _heap_of(parts[later - len(parts)]))
    floor = search.path[first - 1]["start"] + search.path[first - 1]["entries"] if first else 0
    heap = close_gap(frontier.entries, heap, floor)
    for part in parts:
        if part["size"] == 1:
            heap = offer_node(frontier, heap, tight, np.int64(part["leader"]))
    return np.int64(leader), heap, size


@inlined
def _heap_of(stop: Any) -> Heap:
    return Heap(stop["start"], stop["entries"], stop["level"])


@kernel
def _largest_finite(costs: NDArray[np.float64]) -> float:
    """The largest finite magnitude, compared as bits, which vectorises."""
    bits, largest = costs.view(np.int64), 0
    for i in range(len(bits)):
        magnitude = bits[i] & (2**63 - 1)
        largest = max(largest, magnitude if magnitude < 2047 << 52 else 0)
    return np.int64(largest).view(np.float64)


@kernel
def _coarse_tight_cost(edges: Edges, tight: TightEdges, scale: float) -> float:
    """The largest magnitude of a tight cost, or enough to show that the scale suits it.

    Returns 0 if no tight cost was rounded.
    """
    largest, rounded = 0.0, False
    for edge in range(len(tight.tails) - 1, -1, -1):
        cost = abs(out_edge(edges, np.int64(tight.tails[edge]), np.int64(tight.places[edge]))[2])
        largest, rounded = max(largest, cost), rounded or cost * scale != np.floor(cost * scale)
        if largest * scale >= 2.0 ** (COST_BITS - _SPARE_BITS):
            return largest
    return largest if rounded else 0.0
