"""The spectral densifier, a semidefinite program, and its smooth log-det variant."""

import warnings

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.optimize import Bounds, minimize

from dprobws.errors import ConvergenceError, missing_extra
from dprobws.graphs.densifiers.pairs import Optimum, Pairs
from dprobws.runtime.progress import report
from dprobws.solvers.arrays import Doubles

_LOG_DET_GAP = 1e-3
_LOG_DET_STEPS = 3000


def solve_spectral(pairs: Pairs) -> Optimum:
    """Maximise ``m(H)`` with ``L_H / m(H) <= bound * L_G / m(G)`` in the semidefinite order."""
    try:
        import cvxpy
    except ImportError:
        raise missing_extra("the spectral densifier", "densify") from None

    paths = _paths(pairs)
    size = paths.shape[1]
    given = _laplacian(paths, pairs.weights)
    # Column p is the flattened Laplacian of pair p alone.
    each = sparse.kron(paths, np.ones((1, size))).multiply(sparse.kron(np.ones((1, size)), paths)).T
    multiples, growth = cvxpy.Variable(len(pairs.scales), nonneg=True), cvxpy.Variable()
    weights = cvxpy.multiply(pairs.scales, multiples)
    below = cvxpy.reshape(each @ weights, (size, size), "C") / pairs.bound << growth * given
    limits = [below, weights <= 1, cvxpy.sum(weights) == growth * pairs.total]
    report("Densifying")
    try:
        with warnings.catch_warnings(action="ignore"):  # The caller checks accuracy by the dual.
            cvxpy.Problem(cvxpy.Maximize(cvxpy.sum(weights)), limits).solve(cvxpy.CLARABEL)
    except cvxpy.SolverError as error:
        raise ConvergenceError("the spectral densifier's semidefinite program failed") from error
    found = np.maximum(np.asarray(weights.value), 0)
    bound = eigh(_laplacian(paths, found / found.sum()), given / pairs.total, eigvals_only=True)[-1]
    values, vectors = np.linalg.eigh(np.atleast_2d(below.dual_value) / pairs.bound)
    return Optimum(found, bound, pairs.basis @ vectors * np.sqrt(np.maximum(values, 0)))


def solve_log_det(pairs: Pairs, strength: float) -> Optimum:
    """Maximise ``m(H) + strength * log det(S)``, where ``S = bound m(H) L_G / m(G) - L_H``.

    That is the dual of the paper's program with ``-strength * log det(Z)`` added, and
    ``Z = strength / S``. It is smooth, so a quasi-Newton method stands in for a conic solver.
    """
    # This program has no dual variables to balance, so the unit is the most weight, not its root.
    paths, scales = _paths(pairs), pairs.scales**2
    unit = np.linalg.inv(np.linalg.cholesky(_laplacian(paths, pairs.weights)))

    def evaluate(weights: Doubles, floor: float) -> tuple[float, Doubles, Doubles, float]:
        """The objective, its gradient, the embedding, and the least eigenvalue of the slack."""
        report("Densifying")
        used, vectors = np.linalg.eigh(unit @ _laplacian(paths, weights) @ unit.T)
        slack = pairs.bound * weights.sum() / pairs.total - used
        # Below `floor` a parabola continues the logarithm, so that trial steps may overshoot.
        held = np.maximum(slack, floor)
        past = slack / held - 1
        logarithms, slopes = np.log(held) + past - past**2 / 2, (1 - past) / held
        embedding = pairs.basis @ (unit.T @ vectors * np.sqrt(strength * slopes))
        mean_on_edges = strength * slopes.sum() / pairs.total
        gradient = 1 + pairs.bound * mean_on_edges - pairs.squared_distances(embedding)
        return weights.sum() + strength * logarithms.sum(), gradient, embedding, slack.min()

    def loss(multiples: Doubles, floor: float) -> tuple[float, Doubles]:
        value, gradient, *_ = evaluate(multiples * scales, floor)
        return -value, -gradient * scales

    weights = pairs.weights
    for floor in (pairs.bound - 1) * np.logspace(-1, -9, 9):
        start, box = weights / scales, Bounds(0, 1 / scales)
        options = {"ftol": 0, "gtol": 0, "maxiter": _LOG_DET_STEPS}
        answer = minimize(loss, start, (floor,), "L-BFGS-B", True, bounds=box, options=options)
        weights = answer.x * scales
        _, gradient, embedding, least = evaluate(weights, floor)
        gap = np.maximum(gradient, 0).sum() - gradient @ weights
        if least >= floor and gap <= _LOG_DET_GAP * (weights.sum() + strength):
            return Optimum(weights, pairs.bound - least * pairs.total / weights.sum(), embedding)
    raise ConvergenceError("the log-det densifier did not converge: raise log_det or the bound")


def _paths(pairs: Pairs) -> sparse.csr_array:
    """Each pair's difference in the basis, which is zero off the forest's path between them."""
    basis = sparse.csr_array(pairs.basis)
    return basis[pairs.first] - basis[pairs.second]


def _laplacian(paths: sparse.csr_array, weights: Doubles) -> Doubles:
    present = np.flatnonzero(weights)
    rows = paths[present]
    return (rows.T @ (rows * weights[present, None])).toarray()
