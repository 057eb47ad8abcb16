"""A graph's costs as weights, in the forms that linear algebra wants."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dprobws.errors import InputError
from dprobws.graph import Graph
from dprobws.solvers.arrays import Doubles

Integers = NDArray[np.int64]

# Two directions of an edge may differ by this share of its weight, as float32 rounding makes them.
_ASYMMETRY = 1e-5


def undirected(graph: Graph) -> Graph:
    """The graph with weights ``(W + W.T) / 2``. Parallel edges are merged.

    Parameters
    ----------
    graph : Graph
        Any graph.

    Examples
    --------
    >>> _, _, costs = dprobws.undirected(dprobws.Graph.from_weights([[0, 6], [2, 0]])).edges()
    >>> np.exp(-costs).round(3)
    array([4., 4.])
    """
    tails, heads, costs = graph.edges()
    count = graph.node_count
    pairs = np.concatenate([tails * count + heads, heads * count + tails])
    order = np.argsort(pairs, kind="stable")
    pairs, firsts = np.unique(pairs[order], return_index=True)
    means = np.log(2) - np.logaddexp.reduceat(-np.tile(costs, 2)[order], firsts)
    return Graph.from_edges(count, pairs // count, pairs % count, means)


def undirected_weights(graph: Graph, purpose: str) -> sparse.csr_array:
    """An undirected graph's weight matrix, scaled so that its cheapest edge weighs 1."""
    tails, heads, costs = graph.edges()
    scaled = np.exp(costs.min(initial=np.inf) - costs)
    weights = sparse.csr_array((scaled, (tails, heads)), shape=(graph.node_count,) * 2)
    mean = (weights + weights.T) / 2
    if (abs(weights - mean) > _ASYMMETRY * mean).nnz:
        raise InputError(f"{purpose} needs an undirected graph: pass dprobws.undirected(graph)")
    return mean


def step_costs(graph: Graph, mu: float = 1.0) -> tuple[Integers, Integers, Doubles]:
    """Every edge, with minus the log of the probability that a walker at its tail takes it."""
    tails, heads, costs = graph.edges()
    least = np.full(graph.node_count, np.inf)
    np.minimum.at(least, tails, costs)
    excess = costs - least[tails]
    excess[excess > 0] *= mu  # The cheapest edges stay at 0 even when mu is infinite.
    return tails, heads, excess + np.log(np.bincount(tails, np.exp(-excess))[tails])


def strong_components(count: int, tails: Integers, heads: Integers) -> NDArray[np.int32]:
    """A number for each node, shared by the nodes that can reach each other."""
    links = sparse.csr_array((np.ones(len(tails), bool), (tails, heads)), shape=(count, count))
    return connected_components(links, connection="strong")[1]


def grouped(groups: NDArray[np.int32], count: int) -> list[Integers]:
    """The positions that hold each of the numbers below `count`, ascending."""
    ends = np.cumsum(np.bincount(groups, minlength=count))
    return np.split(np.argsort(groups, kind="stable"), ends[:-1])
