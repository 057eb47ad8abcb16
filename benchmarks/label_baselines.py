"""The methods that the DProbWS paper compares with. Each scores every node for every class."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, spsolve

Scorer = Callable[[np.ndarray], np.ndarray]
"""From one-hot seeds to scores, both ``(nodes, classes)``."""

ALPHA = 0.1
SERIES_TERMS = 40
REPLICATOR_STEPS = 10


def arw(weights: sparse.csr_array, eta: float = 0.0) -> Scorer:
    """Absorbing random walks (De, Zhang, Lin and Cheng): ``(I - alpha P) F = Y``."""
    return _resolvent(_operator(*_walk(weights, eta)))


def llud(weights: sparse.csr_array, eta: float) -> Scorer:
    """Zhou, Huang and Schölkopf: the same, on the symmetrised teleporting walk."""
    local, jumps = _walk(weights, eta)
    stationary = spsolve((sparse.eye_array(len(jumps)) - local).T, np.ones(len(jumps)))
    up, down = (aslinearoperator(sparse.diags_array(stationary**power)) for power in (0.5, -0.5))
    balanced = up @ _operator(local, jumps) @ down
    return _resolvent((balanced + balanced.T) / 2)


def gtg(weights: sparse.csr_array) -> Scorer:
    """The graph transduction game (Erdem and Pelillo): replicator dynamics from an even start."""
    scaling = sparse.diags_array(_degrees(weights) ** -0.5)
    payoffs = scaling @ weights @ scaling

    def score(seeds: np.ndarray) -> np.ndarray:
        mixed = np.where(seeds.any(axis=1, keepdims=True), seeds, 1 / seeds.shape[1])
        for _ in range(REPLICATOR_STEPS):
            grown = mixed * (payoffs @ mixed)
            totals = grown.sum(axis=1, keepdims=True)
            np.divide(grown, totals, out=mixed, where=totals > 0)
        return mixed

    return score


def _degrees(weights: sparse.csr_array) -> np.ndarray:
    """Out-degrees, with 1 at a dead end so that the edges into it still count."""
    degrees = weights.sum(axis=1)
    return np.where(degrees > 0, degrees, 1)


def _walk(weights: sparse.csr_array, eta: float) -> tuple[sparse.csr_array, np.ndarray]:
    """The walk as a sparse matrix, and what each row adds to all of its entries."""
    jumps = np.where(weights.sum(axis=1) > 0, eta, eta > 0) / (weights.shape[0] - 1)
    steps = sparse.diags_array((1 - eta) / _degrees(weights)) @ weights
    return steps - sparse.diags_array(jumps), jumps


def _operator(local: sparse.csr_array, jumps: np.ndarray) -> LinearOperator:
    rank_one = aslinearoperator(jumps[:, None]) @ aslinearoperator(np.ones((1, len(jumps))))
    return aslinearoperator(local) + rank_one


def _resolvent(step: LinearOperator) -> Scorer:
    def score(seeds: np.ndarray) -> np.ndarray:
        scores = seeds
        for _ in range(SERIES_TERMS):
            scores = seeds + ALPHA * (step @ scores)
        return scores

    return score
