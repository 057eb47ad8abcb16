"""DProbWS by iteration: over-relaxation where every walk is short, and otherwise multigrid."""

from contextlib import suppress

import numpy as np

from dprobws.errors import ConvergenceError
from dprobws.graph import Graph
from dprobws.result import Probabilities, Summary
from dprobws.runtime.kernels import fast_kernel
from dprobws.solvers.arrays import FREE, Doubles, Indices
from dprobws.solvers.multigrid.solver import MultigridSolver
from dprobws.solvers.relaxation.solver import RelaxationSolver
from dprobws.solvers.summary import add_probability

_SUM_ROUNDING = 2e-6  # What rounding to float32 alone can add to a sum of probabilities.


def solve_iteratively(
    graph: Graph, node_labels: Indices, label_count: int, mu: float, keep: bool, tolerance: float
) -> Summary:
    """The absorption probabilities within `tolerance`, or else `ConvergenceError`.

    Every free node must reach a seed, and no edge may lead to a node that does not. `keep` fills
    the table of probabilities.
    """
    own_labels, kept_rows = node_labels[: graph.node_count], label_count if keep else 0
    if not np.any(own_labels == FREE):
        return _seeds_alone(own_labels, kept_rows)
    arguments = graph, node_labels, label_count, mu, 4 * kept_rows * graph.node_count
    if RelaxationSolver.may_suit(graph):
        with suppress(ConvergenceError):
            return _summarise(RelaxationSolver(*arguments), own_labels, kept_rows, tolerance)
    return _summarise(MultigridSolver(*arguments), own_labels, kept_rows, tolerance)


def _summarise(
    solver: RelaxationSolver | MultigridSolver, labels: Indices, kept_rows: int, tolerance: float
) -> Summary:
    """Solve for every label, and again more accurately if their errors add up."""
    each = tolerance
    while True:
        summary, total = _seeds_alone(labels, kept_rows), np.where(labels == FREE, 0.0, 1.0)
        for label, (nodes, probabilities) in enumerate(solver.rows(each)):
            _add_row(summary, total, label, nodes, probabilities)
        # Normalising moves the summed error of all labels onto the likeliest, so bound that sum.
        excess = max(total.max() - 1, 1 - total.min()) / (tolerance / 2)
        if excess <= max(1, _SUM_ROUNDING / tolerance):
            _normalise(summary, total)
            return summary
        each /= 2 * excess


def _seeds_alone(labels: Indices, kept_rows: int) -> Summary:
    """A summary in which seeds are certain, and other nodes have no label yet."""
    is_seed, table = labels >= 0, np.zeros((kept_rows, len(labels)), np.float32)
    if kept_rows:
        table[labels[is_seed], is_seed] = 1
    entropy = np.zeros(len(labels), np.float32)
    return Summary(np.maximum(labels, -1), is_seed.astype(np.float32), entropy, table)


@fast_kernel
def _add_row(
    summary: Summary, total: Doubles, label: int, nodes: Indices, probabilities: Probabilities
) -> None:
    """Add one label's probabilities at `nodes` to the summary, and to each node's `total`."""
    for at in range(len(nodes)):
        node = np.uint32(nodes[at])
        probability = min(max(probabilities[at], np.float32(0)), np.float32(1))
        add_probability(summary, node, label, probability)
        total[node] += probability
        if len(summary.table):
            summary.table[label, node] = probability


def _normalise(summary: Summary, total: Doubles) -> None:
    """Make each node's probabilities sum to 1."""
    for part in summary[1:]:
        part /= total
    np.maximum(summary.entropy + np.log(total), 0, out=summary.entropy)
