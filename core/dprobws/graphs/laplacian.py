"""Laplacian systems of undirected graphs, in nearly linear time and memory.

Conjugate gradients, preconditioned by an elimination that replaces each clique of fill with a
random tree of the same expected Laplacian (approximate Cholesky: Kyng and Sachdeva, 2016).
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from dprobws.errors import ConvergenceError
from dprobws.graphs.weights import Integers
from dprobws.runtime.kernels import kernel
from dprobws.runtime.progress import report
from dprobws.solvers.arrays import Doubles

_MAX_ITERATIONS = 500
_LONGEST_WALK = 1e20  # Beside longer walks, rounding in the coordinates swamps the short ones.
_ILL_CONDITIONED = (
    "the weights differ too much to embed: scale the costs down, or use commute_times"
)


class _Factor(NamedTuple):
    """For each node, the later nodes that take over its current when it is eliminated."""

    starts: Integers
    receivers: Integers
    shares: Doubles
    resistances: Doubles
    """One over the node's degree at that time; 0 at the last node, which is the ground."""


class Laplacian:
    """The Laplacian of a connected graph, from its symmetric weight matrix."""

    def __init__(self, weights: sparse.csr_array, rng: np.random.Generator) -> None:
        count = weights.shape[0]
        self.degrees = weights.sum(axis=1)
        # Nodes are renumbered in the order of elimination: few neighbours first, the heaviest last.
        priorities = np.diff(weights.indptr) + rng.random(count)
        priorities[self.degrees.argmax()] = np.inf
        self._order = np.argsort(priorities)
        self._places = np.argsort(self._order)
        edges = sparse.triu(weights[self._order][:, self._order], 1, format="csr").tocoo()
        self._edges = edges.row.astype(np.int64), edges.col.astype(np.int64), edges.data
        self._factor = _Factor(*_eliminate(count, *self._edges, int(rng.integers(2**31))))
        times_to_ground = _precondition(*self._factor, self.degrees[self._order, None])[0]
        if not times_to_ground.max() < _LONGEST_WALK:
            raise ConvergenceError(_ILL_CONDITIONED)

    def random_currents(self, count: int, rng: np.random.Generator) -> Doubles:
        """`count` columns whose covariance is the Laplacian."""
        tails, heads, weights = self._edges
        roots, size = np.sqrt(weights), len(self._order)
        currents = np.empty((size, count))
        for column in currents.T:
            flows = roots * rng.choice((-1.0, 1.0), len(roots))
            column[:] = np.bincount(tails, flows, size) - np.bincount(heads, flows, size)
        return currents[self._places]

    def solve(self, currents: Doubles, tolerance: float) -> Doubles:
        """The potentials, up to a constant, for columns of currents that each sum to zero.

        `tolerance` is the error's share of the solution in the energy norm, which weighs a weak
        bridge and a strong edge alike.
        """
        residual = np.ascontiguousarray(currents[self._order])
        potentials, direction = np.zeros_like(residual), np.zeros_like(residual)
        previous = np.ones(residual.shape[1])
        for iteration in range(_MAX_ITERATIONS):
            report("Solving for commute times")
            guess, energy = _precondition(*self._factor, residual)
            if not iteration:
                enough = tolerance**2 * energy
            if np.all(energy <= enough):
                return potentials[self._places]
            direction = guess + direction * _ratio(energy, previous)
            image, curvature = _apply_laplacian(*self._edges, direction)
            step = _ratio(energy, curvature)
            potentials += step * direction
            residual -= step * image
            previous = energy
        raise ConvergenceError(_ILL_CONDITIONED)


def _ratio(above: Doubles, below: Doubles) -> Doubles:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


@kernel
def _eliminate(
    count: int, tails: Integers, heads: Integers, weights: Doubles, seed: int
) -> tuple[Integers, Integers, Doubles, Doubles]:
    """Build a `_Factor`. Each edge waits in a list at its earlier end; fill reuses its slot."""
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator, private to this thread)
    heads, weights = heads.copy(), weights.copy()
    firsts, following = np.full(count, -1), np.empty_like(heads)
    for edge, tail in enumerate(tails):
        following[edge], firsts[tail] = firsts[tail], edge
    starts, resistances = np.zeros(count + 1, np.int64), np.zeros(count)
    receivers, shares = np.empty(len(heads), np.int64), np.empty(len(heads))
    slot_of, gathered = np.full(count, -1), np.empty(count, np.int64)
    for node in range(count - 1):
        degree, edge = 0, firsts[node]
        while edge >= 0:
            if slot_of[heads[edge]] >= 0:
                weights[slot_of[heads[edge]]] += weights[edge]
            else:
                slot_of[heads[edge]] = gathered[degree] = edge
                degree += 1
            edge = following[edge]
        slots = gathered[:degree][np.argsort(weights[gathered[:degree]])]
        ends, sums = heads[slots], np.cumsum(weights[slots])
        start = starts[node]
        starts[node + 1] = start + degree
        if start + degree > len(receivers):
            receivers, shares = (
                np.concatenate((receivers, receivers)),
                np.concatenate((shares, shares)),
            )
        if not degree:  # Its weights underflowed, so it never reaches the ground.
            resistances[node] = np.inf
            continue
        resistances[node] = 1 / sums[-1]
        for rank, slot in enumerate(slots):
            slot_of[ends[rank]] = -1
            receivers[start + rank], shares[start + rank] = ends[rank], weights[slot] / sums[-1]
            if rank < degree - 1:  # Join it to one stronger neighbour, drawn by weight.
                stronger = sums[-1] - sums[rank]
                draw = sums[rank] + stronger * np.random.random()  # noqa: NPY002
                other = ends[min(max(np.searchsorted(sums, draw), rank + 1), degree - 1)]
                tail, heads[slot] = min(ends[rank], other), max(ends[rank], other)
                weights[slot] *= stronger / sums[-1]
                following[slot], firsts[tail] = firsts[tail], slot
    starts[count] = starts[count - 1]
    return starts, receivers, shares, resistances


@kernel
def _precondition(
    starts: Integers, receivers: Integers, shares: Doubles, resistances: Doubles, currents: Doubles
) -> tuple[Doubles, Doubles]:
    """The potentials under the approximate factor, and each column's energy."""
    values, energy = currents.copy(), np.zeros(currents.shape[1])
    for node, own in enumerate(values):
        for entry in range(starts[node], starts[node + 1]):
            receiver, share = receivers[entry], shares[entry]
            for column in range(len(own)):
                values[receiver, column] += share * own[column]
        for column in range(len(own)):
            energy[column] += resistances[node] * own[column] ** 2
            own[column] *= resistances[node]
    for node in range(len(values) - 1, -1, -1):
        for entry in range(starts[node], starts[node + 1]):
            receiver, share = receivers[entry], shares[entry]
            for column in range(len(energy)):
                values[node, column] += share * values[receiver, column]
    return values, energy


@kernel
def _apply_laplacian(
    tails: Integers, heads: Integers, weights: Doubles, potentials: Doubles
) -> tuple[Doubles, Doubles]:
    """The currents that potentials drive, and their energy. Edge by edge, so little cancels."""
    currents, energy = np.zeros_like(potentials), np.zeros(potentials.shape[1])
    for edge in range(len(weights)):
        tail, head, weight = tails[edge], heads[edge], weights[edge]
        for column in range(len(energy)):
            drop = potentials[tail, column] - potentials[head, column]
            currents[tail, column] += weight * drop
            currents[head, column] -= weight * drop
            energy[column] += weight * drop * drop
    return currents, energy
