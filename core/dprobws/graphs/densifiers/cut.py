"""The cut densifier: a linear program solved by adding the most violated cuts in rounds."""

import numpy as np
from scipy.optimize import linprog

from dprobws.errors import ConvergenceError
from dprobws.graphs.densifiers.pairs import Optimum, Pairs, cut_weights
from dprobws.runtime.progress import report
from dprobws.solvers.arrays import Doubles

_CUTS_PER_ROUND = 100
_TOLERANCE = 1e-7
_OPTIONS = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}


def solve_cut(pairs: Pairs) -> Optimum:
    """Maximise ``m(H)`` with ``cut_H(S) / m(H) <= bound * cut_G(S) / m(G)`` for every ``S``."""
    count = len(pairs.matrix)
    # The last node is never inside, since a set and its complement are one cut.
    halves = _subsets(0, count // 2, count), _subsets(count // 2, count - 1, count)
    allowed = _all_cuts(pairs.matrix, *halves) / pairs.total
    allowed[allowed == 0] = np.inf  # No pair crosses between components.
    sides = np.sign(pairs.basis.T)
    while True:
        report("Densifying")
        weights, embedding = _solve_for_cuts(pairs, sides)
        ratios = _all_cuts(pairs.to_matrix(weights / weights.sum()), *halves) / allowed
        worst = ratios.max(axis=1)
        rows = np.argsort(-worst)[:_CUTS_PER_ROUND]
        rows = rows[worst[rows] > pairs.bound * (1 + _TOLERANCE)]
        violated = halves[0][rows] + halves[1][ratios[rows].argmax(axis=1)]
        known = len(sides)
        sides = np.unique(np.vstack([sides, violated]), axis=0)
        if len(sides) == known:
            return Optimum(weights, worst.max(), embedding)


def _subsets(start: int, stop: int, count: int) -> Doubles:
    """Every subset of the nodes from `start` up to `stop`, as rows of 0 and 1."""
    return ((np.arange(2 ** (stop - start))[:, None] << start >> np.arange(count)) & 1) * 1.0


def _all_cuts(matrix: Doubles, lower: Doubles, upper: Doubles) -> Doubles:
    """The cut round each union of a `lower` and an `upper` set, without subtracting weights."""
    not_lower, not_upper = lower.max(axis=0) - lower, 1 - lower.max(axis=0) - upper
    across = np.hstack([lower @ matrix, not_lower @ matrix]) @ np.hstack([not_upper, upper]).T
    across += np.sum(lower @ matrix * not_lower, axis=1)[:, None]
    across += np.sum(upper @ matrix * not_upper, axis=1)
    return across


def _solve_for_cuts(pairs: Pairs, sides: Doubles) -> tuple[Doubles, Doubles]:
    """The best weights under some cuts, and the embedding that the cuts' multipliers make.

    The last unknown is ``m(H) / m(G)``.
    """
    limits = pairs.bound * cut_weights(pairs.matrix, sides)
    crossing = sides[:, pairs.first] != sides[:, pairs.second]
    answer = linprog(
        np.append(-pairs.scales, 0),
        A_ub=np.column_stack([crossing * pairs.scales / limits[:, None], -np.ones(len(sides))]),
        b_ub=np.zeros(len(sides)),
        A_eq=[np.append(pairs.scales, -pairs.total)],
        b_eq=[0],
        bounds=[*((0, 1 / scale) for scale in pairs.scales), (0, None)],
        options=_OPTIONS,
    )
    if not answer.success:
        raise ConvergenceError(f"the cut densifier's linear program failed: {answer.message}")
    multipliers = -answer.ineqlin.marginals / limits
    active = multipliers > 0
    return np.maximum(answer.x[:-1], 0) * pairs.scales, sides[active].T * multipliers[active] ** 0.5
