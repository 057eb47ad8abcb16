"""DProbWS for a walker that sometimes jumps to any other node, so that all nodes reach a seed."""

import numpy as np
from numpy.typing import ArrayLike

from dprobws.errors import InputError
from dprobws.graph import Graph
from dprobws.graphs.weights import step_costs
from dprobws.result import Result, check_mu
from dprobws.seeds import check_seeds
from dprobws.solvers.problem import solve


def solve_teleporting(graph: Graph, seeds: ArrayLike, eta: float = 0.01, mu: float = 1.0) -> Result:
    """DProbWS with steps ``(1 - eta) P`` plus ``eta / (n - 1)`` to every other node.

    ``P`` follows out-edges, self-loops included, by their weights ``exp(-mu * cost)``. A node with
    no out-edge always jumps.

    Parameters
    ----------
    graph : Graph
        The directed graph.
    seeds : array of int
        A label id for each node, and 0 for no seed.
    eta : float
        The chance of jumping at each step, between 0 and 1.
    mu : float
        The inverse temperature.

    Examples
    --------
    >>> graph = dprobws.Graph.from_edges(3, [], [], [])
    >>> dprobws.solve_teleporting(graph, [1, 0, 2]).probability(1).round(3).tolist()
    [1.0, 0.5, 0.0]
    """
    given = check_seeds(seeds)
    if given.size != graph.node_count:
        raise InputError(f"{given.size:,} seeds do not fit a graph of {graph.node_count:,} nodes")
    with_hub = solve(_through_hub(graph, eta, mu), np.pad(given.ravel(), (0, 1)))
    return with_hub._at_nodes(np.arange(given.size).reshape(given.shape))


def _through_hub(graph: Graph, eta: float, mu: float) -> Graph:
    """Route the jumps through one more node, which takes ``2n`` edges instead of ``n²``.

    The hub also sends a walker back to where it was. That only delays it, so the edge to the hub
    is heavier by ``n / (n - 1)`` and the probabilities are exact.
    """
    if not 0 < eta < 1:
        raise InputError(f"the chance of teleporting must lie between 0 and 1, not {eta!r}")
    count = graph.node_count
    tails, heads, costs = step_costs(graph, check_mu(mu))
    nodes, hub = np.arange(count), np.full(count, count)
    jumps = np.full(count, -np.log(eta * count / max(count - 1, 1)))
    return Graph.from_edges(
        count + 1,
        np.concatenate([tails, nodes, hub]),
        np.concatenate([heads, hub, nodes]),
        np.concatenate([costs - np.log1p(-eta), jumps, np.zeros(count)]),
    )
