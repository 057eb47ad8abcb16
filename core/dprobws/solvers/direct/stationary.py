"""Stationary distributions of Markov chains, without subtraction.

All are found by the elimination of Grassmann, Taksar and Heyman (1985): dense for tiny chains,
sparse scalar code for small ones, and multifrontal for large ones. A chain is strongly connected,
and is given as edges with positive rates. Results are not normalised.
"""

from contextlib import suppress

import numpy as np
from numba import uint32, uint64

from dprobws.errors import ConvergenceError
from dprobws.graph import Graph
from dprobws.runtime.kernels import kernel, subkernel
from dprobws.solvers.arrays import FREE, Doubles, Indices, Offsets
from dprobws.solvers.direct.accuracy import PrecisionLoss
from dprobws.solvers.direct.factorisation import Factorisation
from dprobws.solvers.direct.ordering import elimination_tree, minimum_fill_order, symmetric_pattern
from dprobws.solvers.direct.sparse import MAX_BREADTH, Pattern, SparseSystem
from dprobws.solvers.direct.substitution import Solutions, pivot_rows
from dprobws.solvers.direct.tree import FIRST_LABEL
from dprobws.solvers.simd.vectors import DOUBLE

DENSE_SIZE = 16
SPARSE_SIZE = 3000
LEAST_RATE = 1e-100
"""Underflow cannot matter while all pivots and probabilities are above this."""


def solve_large(
    tails: Indices, heads: Indices, rates: Doubles, size: int, is_planar: bool
) -> Doubles:
    """The distribution of a large chain, or NaN if it underflows.

    With the first state fixed at 1, the balance equations are the transpose of those for absorption
    at that state. So that problem is factorised for its pivots, and its transpose with them.
    """
    node_labels = np.full(size, FREE, np.int32)
    node_labels[0] = 0
    # These graphs hold the rates themselves in place of costs.
    forward = Graph.from_edges(size, tails, heads, rates)
    backward, pattern = forward.reversed(), Pattern(forward, node_labels)
    if not is_planar and pattern.breadth() > MAX_BREADTH:
        raise ConvergenceError(
            "minimum forests tie in a basin too large for the power watershed: put a seed in it, "
            "use more cost levels, or use the forest"
        )
    absorbing, balance = (SparseSystem(way, node_labels, 1, pattern) for way in (forward, backward))
    absorbing.factor_format = balance.factor_format = DOUBLE
    with suppress(PrecisionLoss):
        pivots = absorbing.factorise(forward.listed_costs).factor.pivots
        if pivots[absorbing.tree.pivot_starts[0] :].min() > LEAST_RATE:
            return _only_solution(balance, balance.factorise(backward.listed_costs, pivots))
    return np.full(size, np.nan)


def _only_solution(system: SparseSystem, factorisation: Factorisation) -> Doubles:
    """By node, for a system with one label."""
    values = np.ones(system.tree.pivot_starts[-1])

    def keep(job: int, solutions: Solutions) -> None:
        variables, rows = pivot_rows(system.tree, system.schedule.fronts(job), solutions)
        values[variables] = solutions.values[rows + FIRST_LABEL]

    # With a negative tolerance, every front keeps the label's column.
    factorisation.back_substitute(keep, -1.0)
    return values[system.variables]


@subkernel
def solve_dense(rates: Doubles, size: int, result: Doubles) -> None:
    """Fill `result` in proportion to the distribution, or with NaN. Overwrites the `rates`."""
    result[0] = 1.0
    for last in range(size - 1, 0, -1):
        pivot = 0.0
        for head in range(last):
            pivot += rates[last, head]
        result[last] = 1 / pivot if pivot > LEAST_RATE else np.nan
        for tail in range(last):
            through = rates[tail, last] * result[last]
            for head in range(last):
                rates[tail, head] += through * rates[last, head]
    for state in range(1, size):
        inflow = 0.0
        for tail in range(state):
            inflow += result[tail] * rates[tail, state]
        result[state] *= inflow


@kernel
def solve_sparse(tails: Indices, heads: Indices, rates: Doubles, size: int) -> Doubles:
    """The distribution of a small chain, or NaN if it underflows."""
    result = np.full(size, np.nan)
    starts, neighbours = symmetric_pattern(tails, heads, size)
    order = minimum_fill_order(starts, neighbours)
    ranks, parents, counts = elimination_tree(starts, neighbours, order)
    firsts = np.zeros(size + 1, np.int64)
    for rank in range(size):
        firsts[rank + 1] = firsts[rank] + counts[rank]
    later = _factor_pattern(starts, neighbours, order, ranks, parents, firsts)
    # The rates from each state to its later ones, and from those to it.
    outward, inward = np.zeros(len(later)), np.zeros(len(later))
    for edge in range(len(rates)):
        tail, head = ranks[tails[edge]], ranks[heads[edge]]
        at = firsts[min(tail, head)]
        while later[at] != max(tail, head):
            at += 1
        (outward if tail < head else inward)[at] += rates[edge]
    for rank in range(size - 1):
        first, stop = firsts[rank], firsts[rank + 1]
        pivot = 0.0
        for entry in range(first, stop):
            pivot += outward[entry]
        if not pivot > LEAST_RATE:
            return result
        for entry in range(first, stop):
            inward[entry] /= pivot
        _update_later(firsts, later, outward, inward, rank)
    result[order[-1]] = 1
    for rank in range(size - 2, -1, -1):
        inflow = 0.0
        for entry in range(firsts[rank], firsts[rank + 1]):
            inflow += result[order[later[entry]]] * inward[entry]
        result[order[rank]] = inflow
    return result


@subkernel
def _update_later(
    firsts: Offsets, later: Indices, outward: Doubles, inward: Doubles, rank: int
) -> None:
    """Add the paths through one state to the rates among the later ones."""
    one, first, stop = uint64(1), uint64(firsts[rank]), uint64(firsts[rank + 1])
    for entry in range(first, stop):
        at = uint64(firsts[uint32(later[entry])])
        rate_in, rate_out = inward[entry], outward[entry]
        for other in range(entry + one, stop):
            while later[at] != later[other]:
                at += one
            outward[at] += rate_in * outward[other]
            inward[at] += inward[other] * rate_out
            at += one


@kernel
def _factor_pattern(
    starts: Offsets,
    neighbours: Indices,
    order: Indices,
    ranks: Indices,
    parents: Indices,
    firsts: Offsets,
) -> Indices:
    """From ``firsts[rank]`` on, the later ranks that a state is joined to when eliminated."""
    later, ends = np.empty(firsts[-1], np.int32), firsts.copy()
    visited_at = np.empty(len(order), np.int32)
    for rank in range(len(order)):
        visited_at[rank] = rank
        for other in neighbours[starts[order[rank]] : starts[order[rank] + 1]]:
            earlier = ranks[other]
            while earlier < rank and visited_at[earlier] != rank:
                visited_at[earlier] = later[ends[earlier]] = rank
                ends[earlier] += 1
                earlier = parents[earlier]
    return later
