import math

import numpy as np
import pytest
from scipy.special import entr, logsumexp

import dprobws
from dprobws import Graph, InputError, forest_statistics, solve_teleporting
from tests.forests import enumerate_forests, forest_weights


def random_problem(seed, count=7):
    """Whole costs, so forests tie; with loops, parallel edges, dead ends and unreachable nodes."""
    rng = np.random.default_rng(seed)
    ends = rng.integers(count, size=(2, 2 * count + 2))
    seeds = np.zeros(count, int)
    seeds[:2] = 4, 9
    return Graph.from_edges(count, *ends, rng.integers(3, size=ends.shape[1])), seeds


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("mu", [0, 0.7, 2000])
def test_statistics_match_enumeration(seed, mu):
    graph, seeds = random_problem(seed)
    costs = enumerate_forests(graph, seeds)[0]
    chances = forest_weights(costs, mu)
    found = forest_statistics(graph, seeds, mu)
    assert found.forest_count == len(costs)
    assert found.log_partition == pytest.approx(logsumexp(-mu * costs), abs=1e-9)
    assert found.expected_cost == pytest.approx(chances @ costs, abs=1e-6)
    assert found.entropy == pytest.approx(entr(chances).sum(), abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_entropy_falls_to_the_log_of_the_number_of_minimum_forests(seed):
    graph, seeds = random_problem(seed)
    costs = enumerate_forests(graph, seeds)[0]
    entropies = [forest_statistics(graph, seeds, mu).entropy for mu in (0, 1, 5, 50, math.inf)]
    assert np.all(np.diff(entropies) < 1e-6)
    assert entropies[0] == pytest.approx(math.log(len(costs)), abs=1e-9)
    assert entropies[-2:] == pytest.approx([math.log(sum(costs == costs.min()))] * 2, abs=1e-6)


@pytest.mark.parametrize("count", [12, 200])
def test_a_complete_graph_has_cayleys_number_of_trees(count):
    found = forest_statistics(Graph.from_weights(np.ones((count, count))), np.arange(count) == 0)
    assert found.log_forest_count == pytest.approx((count - 2) * math.log(count))
    assert found.forest_count == (12**10 if count == 12 else math.inf)


def absorption(steps, seeds):
    ends = (seeds[:, None] == np.unique(seeds)[1:]) * 1.0
    return np.linalg.solve(np.eye(len(seeds)) - steps * (seeds == 0)[:, None], ends).T


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("eta", "mu"), [(1e-6, 1), (0.3, 2), (0.01, 0), (0.01, math.inf)])
def test_teleporting_matches_the_dense_walk(seed, eta, mu):
    graph, seeds = random_problem(seed, count=20)
    steps = (1 - np.eye(20)) / 19
    tails, heads, costs = graph.edges()
    for node in set(tails):
        own = tails == node
        local = np.bincount(heads[own], forest_weights(costs[own], mu), 20)
        steps[node] = eta * steps[node] + (1 - eta) * local
    found, expected = solve_teleporting(graph, seeds, eta, mu), absorption(steps, seeds)
    np.testing.assert_allclose(found.probability(9), expected[1], atol=1e-5)
    np.testing.assert_allclose(found.probabilities, expected, atol=1e-5)
    np.testing.assert_allclose(found.confidence, expected.max(axis=0), atol=1e-5)
    assert found.labels.all()


def test_teleporting_keeps_the_shape_of_a_grid():
    seeds = np.zeros((3, 4), np.uint8)
    seeds[0, 0], seeds[2, 3] = 1, 2
    found = solve_teleporting(Graph.from_grid(np.zeros((4, 3, 4))), seeds)
    assert np.array_equal(found.labels, 3 - found.labels[::-1, ::-1])
    assert found.uncertainty.shape == (3, 4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"eta": 0}, "between 0 and 1"), ({"mu": -1}, "mu must"), ({"seeds": [1, 2]}, "do not fit")],
)
def test_teleporting_refuses_bad_arguments(arguments, cause):
    graph, seeds = random_problem(0)
    with pytest.raises(InputError, match=cause):
        solve_teleporting(graph, **{"seeds": seeds} | arguments)


def test_an_anchor_graph_spreads_labels_as_its_dense_form_does():
    anchored = dprobws.anchor_graph(np.random.default_rng(0).random((40, 3)), 8)
    seeds = np.pad([1, 2, 3], (0, 45))
    found = dprobws.solve(anchored.bipartite, seeds).probabilities[:, :40]
    expected = absorption(anchored.weights @ np.eye(40), seeds[:40])
    np.testing.assert_allclose(found, expected, atol=1e-5)
