"""Why a pixel has its label: its path through the minimum forest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.errors import InputError
from dprobws.graph import Graph
from dprobws.result import Result


class ForestPath(NamedTuple):
    """Step ``i`` leads from ``pixels[i]`` to ``pixels[i + 1]``.

    The last pixel is a seed, or leaves by an edge straight to the label, or has no edge at all:
    it is part of an object, or objects cut it off.
    """

    pixels: NDArray[np.intp]
    costs: NDArray[np.float64]
    label: int
    label_cost: float | None = None
    """The cost of the edge to the label, if the path ends in one."""

    @property
    def costliest(self) -> int | None:
        """The step where the path crosses the strongest edge, as at a leak. A seed has no steps."""
        return int(self.costs.argmax()) if len(self.costs) else None


def forest_path(forest: Result, graph: Graph, pixel: tuple[int, ...]) -> ForestPath | None:
    """The path from `pixel`, or None if it reaches no seed."""
    shape = forest.labels.shape
    if forest.parents is None:
        raise InputError("only the forest method has paths")
    if len(pixel) != len(shape) or not all(0 <= at < n for at, n in zip(pixel, shape, strict=True)):
        raise InputError(f"there is no pixel {tuple(pixel)} in a picture of shape {shape}")
    if not (label := int(forest.labels[tuple(pixel)])):
        return None
    parents, nodes = forest.parents.reshape(-1), [int(np.ravel_multi_index(pixel, shape))]
    while (parent := parents.item(nodes[-1])) >= 0:
        nodes.append(parent)
    path = np.array(nodes)
    pixels = np.column_stack(np.unravel_index(path, shape))
    costs = _path_costs(graph, path, pixels)
    if forest._is_seed is None or not forest._is_seed.flat[nodes[-1]]:
        return ForestPath(pixels, costs, label, _label_cost(graph, nodes[-1], label))
    # In `parents`, an edge to a label leads to that label's first seed, wherever that is.
    cost = _label_cost(graph, nodes[-2], label) if len(costs) else None
    if cost is not None and cost < costs[-1]:
        return ForestPath(pixels[:-1], costs[:-1], label, cost)
    return ForestPath(pixels, costs, label)


def _label_cost(graph: Graph, node: int, label: int) -> float | None:
    ids, heads, costs, _ = graph.label_edges
    cost = costs[ids[heads[:, node]] == label, node].min(initial=np.inf) if len(ids) else np.inf
    return float(cost) if cost < np.inf else None


def _path_costs(
    graph: Graph, nodes: NDArray[np.intp], pixels: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Of parallel edges, a minimum forest takes the cheapest."""
    tails, moves = nodes[:-1], np.diff(pixels, axis=0)
    costs = np.full(len(tails), np.inf)
    for plane, step in zip(graph.grid_costs, graph.steps, strict=True):
        along = (moves == step).all(axis=1)
        costs[along] = plane.reshape(-1)[tails[along]]
    if len(graph.listed_heads):
        starts, stops = graph.listed_starts[tails], graph.listed_starts[tails + 1]
        for at in np.flatnonzero(starts < stops):
            listed = slice(starts[at], stops[at])
            to_next = graph.listed_heads[listed] == nodes[at + 1]
            costs[at] = graph.listed_costs[listed][to_next].min(initial=costs[at])
    return costs
