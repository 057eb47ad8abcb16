"""Edmonds' contraction, which describes all minimum in-forests at once.

A group of nodes with no seed must be left by some edge, so it takes its least cost off all the
edges that leave it. Those now at zero are *tight*. Groups whose tight edges lead only to each other
merge into one, which does the same. The minimum forests are exactly the forests of tight edges
that leave every group once.
"""

import math
from typing import NamedTuple

import numpy as np

from dprobws.core.kernels import inlined, kernel
from dprobws.core.progress import report
from dprobws.core.solvers.arrays import FREE, Edges, Indices, Offsets, degree, out_edge
from dprobws.core.solvers.limit.heap import NONE, Records, meld, pop

_NODE = np.dtype(
    [
        ("key", "i8"),
        ("next_cost", "i8"),  # Of the node's cheapest edge that is not yet tight.
        ("child", "i4"),
        ("sibling", "i4"),
        ("leader", "i4"),  # Union-find link; in a leader, ~(its place on the path).
        ("state", "i4"),
    ]
)
_UNSEEN, _ON_PATH, _REACHES_SEED = 0, 1, 2
_NO_COST = 2**62
_COST_BITS, _SPARE_BITS = 60, 10
_NODES_PER_CALL = 2**18


class Contraction(NamedTuple):
    enclosing: Indices
    """The group that each group merged into, or -1. Nodes are the first groups."""
    tails: Indices
    heads: Indices
    owners: Indices
    """The group that made each tight edge tight, which is the largest that the edge leaves."""
    edges: Offsets


class _Search(NamedTuple):
    nodes: Records
    path: Indices
    """``[place]``: the leader, heap and number of each group whose fate is still open."""
    circles: Indices
    """``[circle]``: where each strongly connected stretch of the path, and its heads, begin."""
    heads_to_visit: Indices
    counts: Offsets
    """Groups, tight edges, and the largest magnitude of a tight cost."""


def contract(edges: Edges, roles: Indices) -> Contraction:
    """Contract a graph in which every free node reaches a seed.

    Costs become 60-bit integers, so that ties are exact. A cost far above all that matter would
    waste those bits, so it is capped and the work redone.
    """
    bound = max(_largest_finite(edges.grid_costs), _largest_finite(edges.listed_costs))
    while True:
        scale = math.ldexp(1, min(_COST_BITS - math.frexp(bound)[1], 1000))
        found, largest_tight = _contract_scaled(edges, roles, scale, bound)
        needed = 4 * (largest_tight + edges.node_count) / scale
        if needed * 2**_SPARE_BITS >= bound or _are_exact(edges, found.edges, scale):
            return found
        bound = needed


def tight_costs(edges: Edges, numbers: Offsets) -> np.ndarray:
    """The costs of the edges with these numbers."""
    listed = numbers >= len(edges.grid_costs)
    costs = np.empty(len(numbers))
    costs[~listed] = edges.grid_costs[numbers[~listed]]
    costs[listed] = edges.listed_costs[numbers[listed] - len(edges.grid_costs)]
    return costs


def _are_exact(edges: Edges, numbers: Offsets, scale: float) -> bool:
    return not np.any(tight_costs(edges, numbers) * scale % 1)


def _contract_scaled(
    edges: Edges, roles: Indices, scale: float, cap: float
) -> tuple[Contraction, int]:
    count, most = edges.node_count, len(edges.grid_costs) + len(edges.listed_costs)
    tails, heads, owners, heads_to_visit = (np.empty(most, np.int32) for _ in range(4))
    enclosing = np.full(2 * count, -1, np.int32)
    found = Contraction(enclosing, tails, heads, owners, np.empty(most, np.int64))
    nodes = np.zeros(count, _NODE)
    nodes["state"][roles != FREE] = _REACHES_SEED
    path, circles = np.empty((count, 3), np.int32), np.empty((count, 2), np.int32)
    search = _Search(nodes, path, circles, heads_to_visit, np.array([count, 0, 0]))
    for start in range(0, count, _NODES_PER_CALL):
        report("Finding minimum forests", start / count)
        _search(edges, scale, cap, search, found, start, min(start + _NODES_PER_CALL, count))
    groups, tight, largest = search.counts.tolist()
    return Contraction(enclosing[:groups], *(part[:tight] for part in found[1:])), largest


@kernel
def _largest_finite(costs: np.ndarray) -> float:
    largest = 0.0
    for cost in costs:
        largest = max(largest, abs(cost) if cost < np.inf else 0.0)
    return largest


@kernel
def _search(
    edges: Edges,
    scale: float,
    cap: float,
    search: _Search,
    found: Contraction,
    first: int,
    stop: int,
) -> None:
    """Follow tight edges depth first, merging each closed circle, until a seed is reached."""
    nodes, path, circles, to_visit, counts = search
    group_count, tight_count, largest = counts[0], counts[1], counts[2]
    for origin in range(first, stop):
        if nodes[origin]["state"] != _UNSEEN:
            continue
        length, circle, waiting = 0, -1, 1
        to_visit[0] = origin
        while True:
            if circle < 0 or waiting > circles[circle, 1]:
                waiting -= 1
                leader = _find(nodes, np.int64(to_visit[waiting]))
                node = nodes[leader]
                if node["state"] == _REACHES_SEED:
                    break
                if node["state"] == _ON_PATH:
                    while circles[circle, 0] > ~node["leader"]:
                        circle -= 1
                    continue
                least = _NO_COST
                for place in range(degree(edges, leader)):
                    cost = out_edge(edges, leader, place)[2]
                    least = min(least, _whole(cost, scale, cap))
                node["state"], node["next_cost"], node["child"] = _ON_PATH, least, NONE
                heap, group = leader, leader
                circle += 1
                circles[circle, 0], circles[circle, 1] = length, waiting
            else:
                # No tight edge leaves the last circle, so it becomes one group.
                leader, heap, group = np.int64(path[circles[circle, 0], 0]), NONE, group_count
                group_count += 1
                while length > circles[circle, 0]:
                    length -= 1
                    nodes[path[length, 0]]["leader"] = leader
                    heap = meld(nodes, heap, np.int64(path[length, 1]))
                    found.enclosing[path[length, 2]] = group
            nodes[leader]["leader"] = ~length

            # Lower the group's costs until some edge out of it is tight, and take all that are.
            before = waiting
            while heap != NONE and (waiting == before or nodes[heap]["key"] == 0):
                tail, level, following = heap, nodes[heap]["next_cost"], _NO_COST
                heap = pop(nodes, tail)
                for place in range(degree(edges, tail)):
                    edge, head, cost = out_edge(edges, tail, place)
                    whole = _whole(cost, scale, cap)
                    if level <= whole < following and _find(nodes, head) != leader:
                        if whole > level:
                            following = whole
                            continue
                        found.tails[tight_count], found.heads[tight_count] = tail, head
                        found.owners[tight_count], found.edges[tight_count] = group, edge
                        to_visit[waiting] = head
                        tight_count, waiting = tight_count + 1, waiting + 1
                        largest = max(largest, abs(level))
                if following != _NO_COST:
                    node = nodes[tail]
                    node["key"], node["next_cost"], node["child"] = (
                        following - level,
                        following,
                        NONE,
                    )
                    heap = meld(nodes, heap, tail)
            path[length, 0], path[length, 1], path[length, 2] = leader, heap, group
            length += 1
        for place in range(length):
            nodes[path[place, 0]]["state"] = _REACHES_SEED
    counts[0], counts[1], counts[2] = group_count, tight_count, largest


@inlined
def _whole(cost: float, scale: float, cap: float) -> int:
    return np.int64(min(cost, cap) * scale) if cost < np.inf else _NO_COST


@inlined
def _find(nodes: Records, member: int) -> int:
    """The leader of a node's group, halving the way there."""
    while nodes[np.uint64(member)]["state"] == _ON_PATH:
        above = np.int64(nodes[np.uint64(member)]["leader"])
        if above < 0:
            break
        further = nodes[np.uint64(above)]["leader"]
        if further < 0:
            return above
        nodes[np.uint64(member)]["leader"] = further
        member = np.int64(further)
    return member
