"""Grids whose walkers are soon absorbed, so that elimination drops most of their large fronts."""

import numpy as np
import pytest

from dprobws import Graph, solve
from dprobws.solvers.direct import accuracy, system
from dprobws.solvers.simd.vectors import DOUBLE, SINGLE
from tests.solvers.test_references import superlu_probabilities

SHAPE = 190, 250


def absorbing_grid(label_cost, labels, planes=4):
    """Patches with edges to their own labels, a deep basin, and a strip that has no such edges."""
    rng = np.random.default_rng(labels)
    rows, columns = np.indices(SHAPE)
    patches = (rows // 19 * 10 + columns // 25) % labels + 1
    grid_costs = rng.exponential(1.5, (planes, *SHAPE))
    distance = np.hypot(rows - 95, columns - 127)
    grid_costs += 14 * (np.abs(distance - 20) < 1.5)
    costs = label_cost + rng.exponential(1, SHAPE) + 16 * (distance < 22)
    costs[60:66] = np.inf
    seeds = np.zeros(SHAPE, int)
    seeds.flat[rng.choice(seeds.size, labels, replace=False)] = np.arange(1, labels + 1)
    return Graph.from_grid(grid_costs).with_label_edges([patches], [costs], seeds), seeds


@pytest.fixture
def factors(monkeypatch):
    """Each factorisation's number format, and the share of its strips that were stored."""
    found, factorise = [], system.System.factorise

    def record(self, weights, *others):
        done = factorise(self, weights, *others)
        found.append((weights.dtype, done.factor.is_stored.mean()))
        return done

    monkeypatch.setattr(system.System, "factorise", record)
    return found


@pytest.mark.parametrize(
    ("label_cost", "labels", "planes"), [(1, 2, 4), (4, 3, 8), (7, 2, 4), (2, 100, 4)]
)
def test_dropped_weights_do_not_show(label_cost, labels, planes, factors):
    graph, seeds = absorbing_grid(label_cost, labels, planes)
    expected = superlu_probabilities(graph, seeds, 1).reshape(labels, *SHAPE)
    result = solve(graph, seeds)
    assert [number for number, _ in factors] == [SINGLE]
    assert factors[0][1] < 1 or label_cost > 2
    np.testing.assert_allclose(result.confidence, expected.max(axis=0), atol=4e-6)
    np.testing.assert_allclose(result.probabilities, expected, atol=4e-6)


def test_dropping_too_much_is_noticed(monkeypatch, factors):
    graph, seeds = absorbing_grid(4, 2)
    expected = superlu_probabilities(graph, seeds, 1).reshape(2, *SHAPE)
    monkeypatch.setitem(accuracy.NEGLIGIBLE, SINGLE, 1e-2)
    np.testing.assert_allclose(solve(graph, seeds).probabilities, expected, atol=1e-6)
    assert [number for number, _ in factors] == [SINGLE, DOUBLE]

    monkeypatch.setattr(accuracy.ErrorCheck, "add", lambda *_: None)
    monkeypatch.setattr(accuracy.ErrorCheck, "has_long_corridor", lambda _: False)
    assert np.abs(solve(graph, seeds).probabilities - expected).max() > 1e-4
