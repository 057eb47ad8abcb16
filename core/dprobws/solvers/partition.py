"""The distribution over in-forests as a whole, by the directed matrix-tree theorem.

The summed weight of all forests is the determinant of the out-Laplacian without the seeds, which
is the product of the pivots of its elimination. Nodes that reach no seed are left out.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from dprobws.errors import InputError
from dprobws.graph import Graph, LabelEdges
from dprobws.result import check_mu
from dprobws.solvers.arborescence.orders import list_tight_edges, separating_mu
from dprobws.solvers.arrays import FREE, Edges, Indices
from dprobws.solvers.direct.sparse import MAX_BREADTH, Pattern, SparseSystem
from dprobws.solvers.direct.weights import edge_weights
from dprobws.solvers.problem import Problem
from dprobws.solvers.simd.vectors import EXTENDED


def forest_moments(graph: Graph, seeds: ArrayLike, mu: float) -> tuple[float, float, float, float]:
    """The log partition function, expected cost, entropy and log count of the forests.

    The expected cost is minus the slope of the first in `mu`, found by extrapolated differences.
    """
    from scipy.differentiate import derivative

    problem, mu = Problem(graph, seeds), check_mu(mu)
    least, spread, log_sum = _excess_sum(problem.graph, problem.node_labels)
    if problem.is_limit(mu):
        return *_limit_moments(problem, mu), log_sum(0.0)
    excess = 0.0
    if spread:
        # Steps start at the scale on which the weights change, and stay at mu >= 0.
        step, direction = max(mu / 4, 0.25 / spread), int(mu * spread < 0.25)
        slope = derivative(
            lambda steps: np.vectorize(log_sum, [float])(mu + step * steps),
            0.0,
            initial_step=1.0,
            step_direction=direction,
            tolerances={"rtol": 1e-9, "atol": 1e-11},
            maxiter=6,
        )
        excess = -float(slope.df) / step
    here = log_sum(mu)
    # Differences leave noise of either sign where one forest has all the weight.
    return here - mu * least, least + excess, max(here + mu * excess, 0.0), log_sum(0.0)


def _limit_moments(problem: Problem, mu: float) -> tuple[float, float, float]:
    found, cost = problem.contraction, problem.forest.cost
    free = problem.node_labels == FREE
    edges, orders = list_tight_edges(found, free)
    tails, heads = found.tight["tail"][edges], found.tight["head"][edges]
    least, _, log_sum = _excess_sum(
        Graph.from_edges(len(free), tails, heads, orders), problem.node_labels
    )
    # A minimum forest leaves each merged group once, so its order is their number.
    entropy = log_sum(separating_mu(tails), np.diff(found.spans).sum() - least)
    return entropy - (mu * cost if cost else 0.0), cost, entropy


def _excess_sum(graph: Graph, node_labels: Indices) -> tuple[float, float, Callable[..., float]]:
    """Split a forest's cost into the sum of each node's least cost, and an excess.

    Returns that sum, the largest excess of an edge, and a function of `mu` and of an offset: the
    logarithm of the sum of ``exp(-mu * (excess - offset))`` over the forests.
    """
    tails, _, costs = replace(graph, label_edges=LabelEdges.none()).edges()
    to_labels = np.nonzero(graph.label_edges.costs < math.inf)
    tails = np.append(tails, to_labels[1])
    costs = np.append(costs, graph.label_edges.costs[to_labels])
    tails, costs = tails[node_labels[tails] == FREE], costs[node_labels[tails] == FREE]
    least = np.full(len(node_labels), math.inf)
    np.minimum.at(least, tails, costs)
    node_labels = np.minimum(node_labels, 0)  # One label serves.
    pattern = Pattern(graph, node_labels)
    if (breadth := pattern.breadth()) > MAX_BREADTH:
        raise InputError(
            f"forest statistics need an elimination, which would fill in: {breadth:,} nodes lie "
            f"at one distance from another node, and the limit is {MAX_BREADTH:,}"
        )
    system = SparseSystem(graph, node_labels, 1, pattern)

    def log_sum(mu: float, offset: float = 0.0) -> float:
        factor = system.factorise(edge_weights(Edges.of(graph), mu, EXTENDED)).factor
        pivots = factor.pivots[system.tree.pivot_starts[0] :]
        # In exact fractions, because at a large mu these two nearly cancel.
        power = sum(map(int, pivots.imag)) + Fraction(mu / math.log(2)) * Fraction(float(offset))
        return float(np.log(pivots.real).sum()) + float(power) * math.log(2)

    spread = float((costs - least[tails]).max(initial=0))
    return float(least[node_labels == FREE].sum()), spread, log_sum
