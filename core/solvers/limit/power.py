"""The Directed Power Watershed: the share of all minimum in-forests that each label gets.

Most nodes have one label in every minimum forest and need no arithmetic. For the rest, give each
tight edge an *order*: the number of groups that it leaves, beyond its tail. Forests of least total
order are exactly the minimum forests, and any other is behind by at least 1. So a walker whose
weights fall with order by more than the number of all forests counts the minimum ones alone.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dprobws.core.graph import Graph
from dprobws.core.kernels import kernel
from dprobws.core.solvers.arrays import FREE, Indices
from dprobws.core.solvers.direct.grid import fits_grid
from dprobws.core.solvers.limit.contraction import Contraction
from dprobws.core.solvers.limit.forest import Forest
from dprobws.core.solvers.walker import Walker

Mask = NDArray[np.bool_]

_MARGIN = 50
# Below this share of the nodes, a graph of the undecided ones is quicker than the whole grid.
_SMALL_SHARE = 1 / 20


def edge_orders(found: Contraction) -> Indices:
    depths = _depths(found.enclosing)
    return depths[found.tails] - depths[found.owners]


def separating_mu(tails: Indices) -> float:
    """A `mu` at which one order outweighs all the forests that edges with these tails can form."""
    return float(np.log(np.maximum(np.bincount(tails), 1)).sum()) + _MARGIN


@kernel
def find_ties(found: Contraction, forest: Forest) -> Mask:
    """The nodes from which tight edges lead to more than one label."""
    tied, stack = np.zeros(len(forest.best), np.bool_), np.empty(len(forest.best), np.int32)
    for disputed in range(len(found.tails)):
        origin = found.tails[disputed]
        if forest.best[origin] == forest.best[found.heads[disputed]] or tied[origin]:
            continue
        tied[origin], stack[0], waiting = True, origin, 1
        while waiting:
            waiting -= 1
            tight = forest.first_into[stack[waiting]]
            while tight >= 0:
                if not tied[found.tails[tight]]:
                    tied[found.tails[tight]], stack[waiting] = True, found.tails[tight]
                    waiting += 1
                tight = forest.next_into[tight]
    return tied


def pose_ties(
    graph: Graph, found: Contraction, forest: Forest, tied: Mask, label_count: int
) -> tuple[Walker, float, NDArray[np.integer]]:
    """The walker and `mu` that settle the ties, and each tied node's place in the answer."""
    deciders, deciding = _find_deciders(found, forest, tied)
    tails, heads = found.tails[deciding], found.heads[deciding]
    choosing = deciders[tails] == tails
    orders = edge_orders(found)[deciding] * choosing
    mu = separating_mu(tails[choosing]) if orders.any() else 0.0
    roles = np.where(tied, np.int32(FREE), forest.best)
    roles[~tied & (roles < 0)] = 0  # No tight edge leads to a node that reaches no seed.
    nodes = np.flatnonzero(tied & (deciders == np.arange(len(tied))))

    if len(nodes) > _SMALL_SHARE * len(tied) and (len(graph.shape) == 3 or fits_grid(graph, roles)):
        edges = found.edges[deciding]
        listed = edges >= graph.grid_costs.size
        planes = np.full(graph.grid_costs.shape, math.inf)
        planes.flat[edges[~listed]] = orders[~listed]
        ties = Graph.from_grid(planes, copy=False)
        if listed.any():
            ties = ties.with_edges(tails[listed], heads[listed], orders[listed])
        wanted = np.flatnonzero(tied)
    else:
        places = roles + len(nodes)
        places[nodes] = np.arange(len(nodes))
        places = places[deciders]
        kept = choosing & (places[tails] != places[heads])
        ends = places[tails[kept]], places[heads[kept]]
        ties = Graph.from_edges(len(nodes) + label_count, *ends, orders[kept])
        roles = np.concatenate([np.full(len(nodes), FREE), np.arange(label_count)], dtype=np.int32)
        wanted = places[tied]
    return Walker(ties, roles, label_count), mu, wanted


@kernel
def _depths(enclosing: Indices) -> Indices:
    depths = np.zeros(len(enclosing), np.int32)
    for group in range(len(enclosing) - 1, -1, -1):
        if enclosing[group] >= 0:
            depths[group] = depths[enclosing[group]] + 1
    return depths


@kernel
def _find_deciders(found: Contraction, forest: Forest, tied: Mask) -> tuple[Indices, Mask]:
    """For each node, the node along the forest whose shares it has; and the edges that matter.

    A group with one tight exit just follows it, so of its edges only the forest's matter.
    """
    tops = np.empty(len(found.enclosing), np.int32)
    for group in range(len(tops) - 1, -1, -1):
        tops[group] = group if found.enclosing[group] < 0 else tops[found.enclosing[group]]
    exit_counts = np.zeros(len(tops), np.int32)
    for owner in found.owners:
        exit_counts[owner] += 1
    deciding = np.empty(len(found.tails), np.bool_)
    for tight, tail in enumerate(found.tails):
        deciding[tight] = tied[tail] and exit_counts[tops[tail]] > 1
    deciders = np.empty(len(tied), np.int32)
    for node in range(len(tied)):
        deciders[node] = node
    for tight in forest.chosen:
        tail = found.tails[tight]
        if tied[tail] and not deciding[tight]:
            deciders[tail], deciding[tight] = deciders[found.heads[tight]], True
    return deciders, deciding
