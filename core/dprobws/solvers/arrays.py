"""A seeded graph as the flat arrays that kernels read."""

from typing import Any, NamedTuple

import numpy as np
from numba import float64, int64, uint64
from numpy.typing import NDArray

from dprobws.graph import Costs, Graph
from dprobws.runtime.kernels import inlined

Indices = NDArray[np.int32]
Offsets = NDArray[np.int64]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]
Numbers = NDArray[Any]

# In `node_labels`, a seed has its label, counted from 0. Other nodes are free or reach no seed.
FREE, CUT_OFF = -1, -2


def free_then_seeds(free_count: int, label_count: int) -> Indices:
    """The `node_labels` of a graph of free nodes that are followed by one seed for each label."""
    return np.concatenate([np.full(free_count, FREE), np.arange(label_count)], dtype=np.int32)


class Edges(NamedTuple):
    """A graph's edges, numbered through `grid_costs`, then `label_costs`, then `listed_costs`.

    Within planes an edge is at ``plane * node_count + tail``. A label edge ends at a *terminal*:
    a seed with no edges of its own, numbered from `node_count` on. Arrays that are indexed by an
    edge's head, such as `node_labels`, cover the terminals too.
    """

    node_count: int
    shifts: Offsets
    grid_costs: Costs
    label_planes: int
    label_heads: Indices
    label_costs: Costs
    listed_starts: Offsets
    listed_heads: Indices
    listed_costs: NDArray[np.float64]

    @classmethod
    def of(cls, graph: Graph) -> "Edges":
        _, heads, costs, _ = graph.label_edges
        costs = costs.astype(graph.grid_costs.dtype, copy=False)
        to_labels = len(costs), heads.reshape(-1), costs.reshape(-1)
        listed = graph.listed_starts, graph.listed_heads, graph.listed_costs
        return cls(graph.node_count, graph.shifts, graph.grid_costs.ravel(), *to_labels, *listed)

    @property
    def costs(self) -> tuple[Costs, ...]:
        return self.grid_costs, self.label_costs, self.listed_costs

    @property
    def slot_count(self) -> int:
        """The number of edges, missing ones included."""
        return sum(map(len, self.costs))


@inlined
def degree(edges: Edges, node: int) -> int:
    """How many places `out_edge` has for this node. Those with infinite cost are empty."""
    planes = len(edges.shifts) + edges.label_planes
    if len(edges.listed_starts) == 0:
        return planes
    return planes + edges.listed_starts[node + 1] - edges.listed_starts[node]


@inlined
def out_edge(edges: Edges, node: int, place: int) -> tuple[int, int, float]:
    """The number, head and cost of one of a node's edges."""
    edge, planes = place * edges.node_count + node, len(edges.shifts) + edges.label_planes
    if place < len(edges.shifts):
        return edge, node + edges.shifts[place], float64(edges.grid_costs[uint64(edge)])
    if place < planes:
        at = uint64(edge - len(edges.grid_costs))
        return edge, edges.node_count + edges.label_heads[at], float64(edges.label_costs[at])
    listed = edges.listed_starts[node] + place - planes
    head = int64(edges.listed_heads[listed])
    return planes * edges.node_count + listed, head, edges.listed_costs[listed]
