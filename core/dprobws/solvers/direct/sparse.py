"""Multifrontal elimination of any graph, in a fill-reducing order."""

import numpy as np
from numba import int64

from dprobws.graph import Graph
from dprobws.result import Summary
from dprobws.runtime.cache import cached_property
from dprobws.runtime.kernels import kernel
from dprobws.runtime.progress import report
from dprobws.solvers.arrays import FREE, Edges, Indices, Offsets, degree, out_edge
from dprobws.solvers.direct.fronts import Entries
from dprobws.solvers.direct.ordering import elimination_tree, minimum_fill_order, symmetric_pattern
from dprobws.solvers.direct.substitution import Solutions, row_start
from dprobws.solvers.direct.system import System, seed_variables
from dprobws.solvers.direct.tree import FIRST_LABEL, Tree, front_shape, group_by, plan_tree
from dprobws.solvers.direct.weights import edge_weights
from dprobws.solvers.summary import add_probability

# Past this breadth, an elimination is too slow to wait for.
MAX_BREADTH = 8000
# Relaxed supernodes: a front is merged with its parent while that adds few explicit zeros.
_FREE_ZEROS, _ZERO_SHARE = 64, 0.15


class Pattern:
    """Which free nodes an edge joins, in either direction. They are numbered as in `nodes`."""

    def __init__(self, graph: Graph, node_labels: Indices) -> None:
        self.nodes = np.flatnonzero(node_labels == FREE).astype(np.int32)
        places = np.full(len(node_labels), -1, np.int32)
        places[self.nodes] = np.arange(len(self.nodes))
        tails, heads = _free_edges(Edges.of(graph), self.nodes, places)
        self.starts, self.neighbours = symmetric_pattern(tails, heads, len(self.nodes))

    def breadth(self) -> int:
        """The widest level of a breadth-first search, which bounds the size of a separator."""
        return _widest_level(self.starts, self.neighbours)

    @cached_property
    def order(self) -> Indices:
        """A fill-reducing order of elimination."""
        report("Ordering the graph")
        return minimum_fill_order(self.starts, self.neighbours)


class SparseSystem(System):
    """A system in which every free node belongs to a front."""

    def __init__(
        self, graph: Graph, node_labels: Indices, label_count: int, pattern: Pattern
    ) -> None:
        order = pattern.order
        _, parents, counts = elimination_tree(pattern.starts, pattern.neighbours, order)
        places, front_parents, pivot_starts = _find_supernodes(parents, counts)
        nodes = np.empty_like(pattern.nodes)
        nodes[places] = pattern.nodes[order]
        variables = seed_variables(node_labels)
        variables[nodes] = FIRST_LABEL + label_count + np.arange(len(nodes))
        pivot_starts += FIRST_LABEL + label_count
        edges = Edges.of(graph)
        numbers, tails, heads, fronts = _list_entries(edges, nodes, variables, pivot_starts)
        needs = np.tile(fronts, 2), np.append(tails, heads)
        tree, columns = plan_tree(front_parents, pivot_starts, *needs)
        starts, order = group_by(fronts, len(front_parents))
        entries = Entries(starts, order, columns[: len(tails)], columns[len(tails) :], numbers)
        super().__init__(edges, tree, entries)
        self.variables = variables
        """Each node's variable: its label's if it is a seed, and -1 if it reaches none."""
        self._nodes, self._node_labels = nodes, node_labels[: graph.node_count]

    def solve(self, mu: float, number: np.dtype, keep: bool) -> Summary:
        summary = self._solve(edge_weights(self.edges, mu, number), keep, self._summarise)
        seeds = np.flatnonzero(self._node_labels >= 0)
        summary.best[seeds], summary.confidence[seeds] = self._node_labels[seeds], 1
        if keep:
            summary.table[self._node_labels[seeds], seeds] = 1
        return summary

    def _summarise(self, job: int, solutions: Solutions, summary: Summary) -> None:
        _summarise_pivots(self.tree, self.schedule.fronts(job), self._nodes, solutions, summary)


@kernel
def _summarise_pivots(
    tree: Tree, fronts: Indices, nodes: Indices, solutions: Solutions, summary: Summary
) -> None:
    """Add the solutions at these fronts' pivots to the summary."""
    for front in fronts:
        _, border, size, _ = front_shape(tree, front)
        variables = solutions.variables[solutions.variable_starts[front] :]
        for column in range(border, size):
            node = nodes[tree.pivot_starts[front] - tree.pivot_starts[0] + column - border]
            row = row_start(tree, solutions, front, column)
            for i in range(FIRST_LABEL, solutions.widths[front]):
                label = variables[i] - FIRST_LABEL
                probability = np.float32(solutions.values[row + i])
                add_probability(summary, node, label, probability)
                if len(summary.table):
                    summary.table[label, node] = probability


@kernel
def _free_edges(edges: Edges, nodes: Indices, places: Indices) -> tuple[Indices, Indices]:
    """The tails and heads of the edges between these nodes, as their `places`."""
    most = len(nodes) * len(edges.shifts) + len(edges.listed_heads)
    tails, heads, count = np.empty(most, np.int32), np.empty(most, np.int32), 0
    for tail, node in enumerate(nodes):
        for place in range(degree(edges, node)):
            _, head, cost = out_edge(edges, node, place)
            if cost < np.inf and places[head] >= 0:
                tails[count], heads[count] = tail, places[head]
                count += 1
    return tails[:count], heads[:count]


@kernel
def _widest_level(starts: Offsets, neighbours: Indices) -> int:
    """The largest number of nodes at one distance from the start of a component's search."""
    seen, queue = np.zeros(len(starts) - 1, np.int32), np.empty(len(starts) - 1, np.int32)
    widest = 0
    for origin in range(len(seen)):
        level, stop = 0, 1 - seen[origin]
        queue[0], seen[origin] = origin, 1
        while level < stop:
            widest, first, level = max(widest, stop - level), level, stop
            for node in queue[first:level]:
                for other in neighbours[starts[node] : starts[node + 1]]:
                    if not seen[other]:
                        queue[stop], seen[other] = other, 1
                        stop += 1
    return widest


@kernel
def _find_supernodes(parents: Indices, counts: Indices) -> tuple[Indices, Indices, Indices]:
    """Renumber the tree from the root, depth first, and merge its chains into fronts.

    Returns each rank's new place, and the fronts' parents and pivot starts. Front 0 is empty and
    joins the trees of a disconnected graph.
    """
    count = len(parents)
    sizes = np.full(count + 1, 1, np.int32)
    for rank in range(count):
        sizes[parents[rank]] += sizes[rank]
    places, next_free = np.empty(count, np.int32), np.zeros(count + 1, np.int32)
    rank_at = np.empty(count, np.int32)
    for rank in range(count - 1, -1, -1):
        places[rank] = next_free[parents[rank]]
        next_free[parents[rank]] += sizes[rank]
        next_free[rank], rank_at[places[rank]] = places[rank] + 1, rank

    front_of = np.zeros(count + 1, np.int32)
    front_parents, starts = np.full(count + 1, -1, np.int32), np.zeros(count + 2, np.int32)
    front = width = entries = zeros = 0
    for place in range(count):
        rank = rank_at[place]
        missing = width - counts[rank]
        follows = place > 0 and parents[rank] == rank_at[place - 1]
        if not follows or zeros + missing > _FREE_ZEROS + _ZERO_SHARE * entries:
            front += 1
            front_parents[front], starts[front] = front_of[parents[rank]], place
            width, entries, zeros, missing = int64(counts[rank]), 0, 0, 0
        front_of[rank] = front
        width, entries, zeros = width + 1, entries + width, zeros + missing
    starts[front + 1] = count
    return places, front_parents[: front + 1], starts[: front + 2]


@kernel
def _list_entries(
    edges: Edges, nodes: Indices, variables: Indices, pivot_starts: Indices
) -> tuple[Offsets, Indices, Indices, Indices]:
    """Each edge between variables: its number, its ends, and the first front to need it."""
    front_of = np.empty(pivot_starts[-1], np.int32)
    for front in range(len(pivot_starts) - 1):
        for variable in range(pivot_starts[front], pivot_starts[front + 1]):
            front_of[variable] = front
    most = len(nodes) * (len(edges.shifts) + edges.label_planes) + len(edges.listed_heads)
    numbers, tails = np.empty(most, np.int64), np.empty(most, np.int32)
    heads, fronts = np.empty(most, np.int32), np.empty(most, np.int32)
    count = 0
    for node in nodes:
        for place in range(degree(edges, node)):
            edge, head, cost = out_edge(edges, node, place)
            if cost < np.inf and variables[head] >= 0:
                numbers[count], tails[count], heads[count] = edge, variables[node], variables[head]
                fronts[count] = front_of[max(variables[node], variables[head])]
                count += 1
    return numbers[:count], tails[:count], heads[:count], fronts[:count]
