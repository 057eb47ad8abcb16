"""Finding a group's cheapest ways out, on costs scaled to integers."""

from typing import NamedTuple

import numpy as np

from dprobws.core.kernels import inlined, kernel
from dprobws.core.solvers.arrays import FREE, Edges, Indices, degree, out_edge
from dprobws.core.solvers.limit.heap import NONE, Items, pop, push

COST_BITS = 58
_MISSING = 2 ** (COST_BITS + 1)
_PLANE_BITS = 3
_PLANE_MASK = 2**_PLANE_BITS - 1


class TightEdges(NamedTuple):
    """Group ``g`` made tight the edges from ``starts[g]`` up to ``starts[g + 1]``."""

    starts: Indices
    tails: Indices
    heads: Indices
    places: Indices
    """Where `out_edge` has each edge."""


class Frontier(NamedTuple):
    """The edges that are not tight yet, as heap items keyed by what is left of their cost.

    Item ``i`` is node ``i``'s cheapest such edge in the grid; each listed edge has its own.
    """

    edges: Edges
    scale: float
    leaders: Indices
    """For each node, one fixed member of its group."""
    items: Items
    details: Indices
    """A grid item's plane, or a listed item's tail."""


@kernel
def tighten_nodes(frontier: Frontier, roles: Indices, tight: TightEdges) -> None:
    """Make each free node's cheapest edges tight, and leave their cost as the node's key."""
    edges, count = frontier.edges, 0
    for node in range(len(roles)):
        tight.starts[node], frontier.leaders[node] = count, node
        if roles[node] != FREE:
            continue
        least = _MISSING
        for place in range(degree(edges, node)):
            least = min(least, _whole(out_edge(edges, node, place)[2], frontier.scale))
        frontier.items[node]["key"] = least
        for place in range(degree(edges, node)):
            _, head, cost = out_edge(edges, node, place)
            _write(tight, count, node, head, place)
            count += _whole(cost, frontier.scale) == least
    tight.starts[len(roles)] = count


@inlined
def offer_node(frontier: Frontier, heap: int, node: int) -> int:
    """Add to a heap the other edges of a node that has just joined its first larger group."""
    edges, leaders, level = frontier.edges, frontier.leaders, frontier.items[node]["key"]
    if len(edges.listed_starts):
        for edge in range(edges.listed_starts[node], edges.listed_starts[node + 1]):
            left = _whole(edges.listed_costs[edge], frontier.scale) - level
            if leaders[edges.listed_heads[edge]] != leaders[node]:
                frontier.details[edges.node_count + edge] = node
                heap = push(frontier.items, heap, edges.node_count + edge, left)
    return _offer_next(frontier, heap, node, level << _PLANE_BITS | _PLANE_MASK)


@inlined
def tighten_group(frontier: Frontier, heap: int, tight: TightEdges, group: int) -> int:
    """Lower a group's costs until an edge out of it is tight, take all that are, and return the
    heap of the rest."""
    edges, leaders = frontier.edges, frontier.leaders
    first = count = np.int64(tight.starts[group])
    while heap != NONE and (count == first or frontier.items[np.uint64(heap)]["key"] == 0):
        item, detail = heap, frontier.details[np.uint64(heap)]
        heap = pop(frontier.items, item)
        if item < edges.node_count:
            tail, head, place = item, item + edges.shifts[np.uint32(detail)], np.int64(detail)
            heap = _offer_next(frontier, heap, tail, _rank(frontier, tail, place))
        else:
            listed = item - edges.node_count
            tail, head = np.int64(detail), np.int64(edges.listed_heads[listed])
            place = len(edges.shifts) + listed - edges.listed_starts[tail]
        _write(tight, count, tail, head, place)
        count += leaders[np.uint64(head)] != leaders[np.uint64(tail)]
    tight.starts[group + 1] = count
    return heap


@inlined
def _offer_next(frontier: Frontier, heap: int, node: int, after: int) -> int:
    """Add the node's first grid edge past this rank that leaves its group.

    Masks stand in for branches, which the processor would guess wrong half the time.
    """
    leaders, missing = frontier.leaders, _MISSING << _PLANE_BITS
    best = missing
    for plane in range(len(frontier.edges.shifts)):
        rank = _rank(frontier, node, plane)
        head = node + (frontier.edges.shifts[plane] & -((rank > after) & (rank < missing)))
        inside = -np.int64(leaders[np.uint64(head)] == leaders[np.uint64(node)])
        best = min(best, (missing & inside) | (rank & ~inside))
    if best == missing:
        return heap
    frontier.details[np.uint64(node)] = best & _PLANE_MASK
    return push(frontier.items, heap, node, (best >> _PLANE_BITS) - (after >> _PLANE_BITS))


@inlined
def _rank(frontier: Frontier, node: int, plane: int) -> int:
    """Orders a node's grid edges by cost, and equal ones by plane."""
    cost = frontier.edges.grid_costs[np.uint64(plane * frontier.edges.node_count + node)]
    return _whole(cost, frontier.scale) << _PLANE_BITS | plane


@inlined
def _whole(cost: float, scale: float) -> int:
    return np.int64(min(cost * scale, float(_MISSING)))


@inlined
def _write(tight: TightEdges, at: int, tail: int, head: int, place: int) -> None:
    index = np.uint64(at)
    tight.tails[index], tight.heads[index], tight.places[index] = tail, head, place
