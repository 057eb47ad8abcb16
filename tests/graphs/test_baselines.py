"""The benchmark's baselines against their dense formulas, so that the comparison is fair."""

import numpy as np
from scipy import sparse

from benchmarks.label_baselines import ALPHA, arw, gtg, llud

WEIGHTS = np.random.default_rng(0).random((8, 8)) * (np.arange(8) < 7)[:, None]
SEEDS = np.eye(8)[:, :2]


def walk(eta):
    steps = (1 - np.eye(8)) / 7 * (eta > 0)
    steps[:7] = eta * steps[:7] + (1 - eta) * WEIGHTS[:7] / WEIGHTS[:7].sum(axis=1, keepdims=True)
    return steps


def spread(operator):
    return np.linalg.solve(np.eye(8) - ALPHA * operator, SEEDS)


def test_arw():
    for eta in 0, 0.2:
        np.testing.assert_allclose(arw(sparse.csr_array(WEIGHTS), eta)(SEEDS), spread(walk(eta)))


def test_llud():
    roots = np.linalg.matrix_power(walk(0.2), 200)[0] ** 0.5
    balanced = roots[:, None] * walk(0.2) / roots
    found = llud(sparse.csr_array(WEIGHTS), 0.2)(SEEDS)
    np.testing.assert_allclose(found, spread((balanced + balanced.T) / 2))


def test_gtg_multiplies_the_odds_by_the_payoffs_at_every_step():
    found = gtg(sparse.csr_array([[0, 0, 0], [0, 0, 0], [2, 1, 0]]))(np.eye(3)[:, :2])
    np.testing.assert_allclose(found, [[1, 0], [0, 1], [1024 / 1025, 1 / 1025]])
