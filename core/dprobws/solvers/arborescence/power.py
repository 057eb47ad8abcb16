"""The Directed Power Watershed: the share of all minimum in-forests that each label gets.

Most nodes have one label in every minimum forest and need no arithmetic. The rest are *tied*. A
minimum forest leaves an outermost group by one tight edge, its *exit*, so the group acts as a
single node. An exit's weight is the number of ways to complete the forest inside the group. The
shares are then a walker's absorption probabilities on the graph of groups, as on the plateaus of
Couprie, Grady, Najman and Talbot's undirected power watershed (2011).
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numba import uint32

from dprobws.graph import Graph, step_slices
from dprobws.runtime.kernels import kernel
from dprobws.solvers.absorption import AbsorptionSolver
from dprobws.solvers.arborescence.forest import Attachment
from dprobws.solvers.arborescence.groups import Contraction, OuterGraph, edges_of
from dprobws.solvers.arborescence.orders import list_tight_edges, separating_mu
from dprobws.solvers.arborescence.root_counts import root_counts
from dprobws.solvers.arrays import FREE, Doubles, Indices, Mask, Numbers, free_then_seeds
from dprobws.solvers.direct.grid import fits_grid

# With fewer groups than this share of the nodes, a graph of them is quicker than the whole grid.
_SMALL_SHARE = 1 / 4
# On a grid, a group's exits weigh this much in all, over its size, and its inner edges weigh 1. The
# chance of each exit then depends on where the walker entered by a relative error of at most this.
_EXIT_WEIGHT = 1e-12


class TieProblem(NamedTuple):
    """An absorption problem whose probabilities are the tied nodes' shares."""

    solver: AbsorptionSolver
    mu: float
    places: Numbers
    """The node of that problem for each tied node."""


@kernel
def find_ties(outer: OuterGraph, attachment: Attachment) -> Mask:
    """The nodes from which tight edges lead to more than one label."""
    count = len(outer.groups)
    tied, stack, waiting = np.empty(count, np.bool_), np.empty(count + 1, np.int32), 0
    for index in range(count):
        tied[index], stack[waiting] = attachment.forks[index], index
        waiting += tied[index]
    while waiting:
        waiting -= 1
        number = outer.first_links[stack[waiting]]
        while number:
            owner, number = outer.links[number]["owner"], outer.links[number]["next_link"]
            if not tied[owner]:
                tied[owner], stack[waiting] = True, owner
                waiting += 1
    tied_nodes = np.empty(len(outer.indices), np.bool_)
    for node in range(len(tied_nodes)):
        tied_nodes[node] = tied[uint32(outer.indices[node])]
    return tied_nodes


def pose_ties(
    graph: Graph, found: Contraction, attachment: Attachment, tied: Mask, label_count: int
) -> TieProblem:
    """The problem that settles the ties. Its other nodes are seeds of the labels that they have."""
    tight, members = found.tight, np.flatnonzero(tied).astype(np.int32)
    deciders = _find_deciders(found, attachment.order, members)
    nodes = members[deciders == members]
    units, edges, unit_count = _list_exits(found, nodes)
    # No tight edge leads to a node that reaches no seed, so any label serves there.
    node_labels = np.maximum(attachment.best, 0)
    node_labels[members] = FREE
    is_planar = fits_grid(graph, node_labels)
    is_plateau = not found.groups["enclosing"][members].any()
    weights, mu = np.ones(len(edges)), 1.0
    if not is_plateau:
        weights = root_counts(found, nodes, tight["tail"][edges], is_planar)
    suits_grid = is_planar or (is_plateau and len(graph.shape) == 3)
    if np.isnan(weights).any():
        wanted = np.zeros(len(tied), bool)
        wanted[nodes] = True
        edges, costs = list_tight_edges(found, wanted)
        units, unit_count = np.arange(len(nodes), dtype=np.int32), len(nodes)
        mu = separating_mu(tight["tail"][edges])
    elif suits_grid and unit_count > _SMALL_SHARE * len(tied):
        # On a grid, merged groups become deep basins, which suit neither multigrid nor float32.
        grid = _on_grid(graph, found, members, edges, weights)
        solver = AbsorptionSolver(grid, node_labels, label_count, tries_single=is_plateau)
        return TieProblem(solver, mu, members)
    else:
        costs = -np.log(weights)

    places = node_labels + unit_count
    places[nodes] = units
    places[members] = places[deciders]
    tails, heads = places[tight["tail"][edges]], places[tight["head"][edges]]
    kept = tails != heads
    ties = Graph.from_edges(unit_count + label_count, tails[kept], heads[kept], costs[kept])
    node_labels = free_then_seeds(unit_count, label_count)
    is_volume = len(graph.shape) == 3
    solver = AbsorptionSolver(
        ties, node_labels, label_count, is_planar, stands_for_volume=is_volume
    )
    return TieProblem(solver, mu, places[members])


def _on_grid(
    graph: Graph, found: Contraction, members: Indices, edges: Indices, weights: Doubles
) -> Graph:
    """The graph's grid with only the tied groups' exits, and free movement within each group.

    `weights` are those of `edges`; every other exit is the only one of its group.
    """
    grid_planes, label_planes = len(graph.steps), len(graph.label_edges.costs)
    planes = np.full((grid_planes + label_planes, graph.node_count), math.inf)
    listed, costs = _fill_exit_costs(found, members, edges, weights, planes)
    grid_costs = planes[:grid_planes].reshape(graph.grid_costs.shape)
    groups = found.outer.indices[: graph.node_count].reshape(graph.shape)
    for plane, (at_tails, at_heads) in zip(grid_costs, map(step_slices, graph.steps), strict=True):
        np.putmask(plane[at_tails], groups[at_tails] == groups[at_heads], 0)
    label_edges = graph.label_edges._replace(costs=planes[grid_planes:])
    grid = replace(Graph.from_grid(grid_costs, copy=False), label_edges=label_edges)
    if not len(listed):
        return grid
    return grid.with_edges(found.tight["tail"][listed], found.tight["head"][listed], costs)


@kernel
def _fill_exit_costs(
    found: Contraction, members: Indices, edges: Indices, weights: Doubles, planes: Doubles
) -> tuple[Indices, Doubles]:
    """Cost the members' exits, among which are `edges` in the same order, in their `planes`.

    Returns the listed exits, which have no plane, and their costs.
    """
    outer, weighed, count = found.outer, 0, 0
    listed, costs = np.empty(len(outer.links), np.int32), np.empty(len(outer.links))
    sizes = np.zeros(len(outer.groups), np.int32)
    for node in members:
        sizes[outer.indices[node]] += 1
    for node in members:
        index = outer.indices[node]
        size, sizes[index] = sizes[index], 0
        if not size:
            continue
        group, total = found.groups[outer.groups[index]], 0.0
        is_weighed = weighed < len(edges) and edges[weighed] == group["start"]
        for offset in range(group["stop"] - group["start"]):
            total += weights[weighed + offset] if is_weighed else 1.0
        for number in range(group["start"], group["stop"]):
            edge, weight = found.tight[number], weights[weighed] if is_weighed else 1.0
            cost = np.log(size * total / _EXIT_WEIGHT / weight) if size > 1 else 0.0
            weighed += is_weighed
            if edge["place"] < len(planes):
                planes[edge["place"], edge["tail"]] = cost
            else:
                listed[count], costs[count] = number, cost
                count += 1
    return listed[:count], costs[:count]


@kernel
def _list_exits(found: Contraction, nodes: Indices) -> tuple[Indices, Indices, int]:
    """Number the outermost groups of the nodes: each node's number, their exits, and the count."""
    outer, edge_count, unit_count = found.outer, 0, 0
    numbers, units = np.zeros(len(outer.groups), np.int32), np.empty(len(nodes), np.int32)
    edges = np.empty(len(outer.links), np.int32)
    for at, node in enumerate(nodes):
        index = uint32(outer.indices[node])
        if not numbers[index]:
            numbers[index] = unit_count = unit_count + 1
            for edge in edges_of(found.groups, outer.groups[index]):
                edges[edge_count] = edge
                edge_count += 1
        units[at] = numbers[index] - 1
    return units, edges[:edge_count], unit_count


@kernel
def _find_deciders(found: Contraction, order: Indices, members: Indices) -> Indices:
    """For each tied node, the node whose shares it has: a group with one exit has its head's."""
    outer, deciders = found.outer, np.empty(len(members), np.int32)
    is_tied, followed = np.zeros(len(order), np.bool_), np.empty(len(order), np.int32)
    for node in members:
        is_tied[outer.indices[node]] = True
    for index in order:
        if is_tied[uint32(index)]:
            group, followed[index] = found.groups[outer.groups[index]], -1
            if group["stop"] - group["start"] == 1:
                head = found.tight[group["start"]]["head"]
                onward = followed[outer.indices[head]]
                followed[index] = head if onward < 0 else onward
    for at, node in enumerate(members):
        onward = followed[outer.indices[node]]
        deciders[at] = node if onward < 0 else onward
    return deciders
