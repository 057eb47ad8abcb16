"""Edges straight to labels, against the same graph with one more seed for each label."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dprobws import Graph, InputError, Problem, forest_statistics, solve
from dprobws.result import METHODS
from dprobws.solvers.iterative import solve_iteratively
from tests.forests import eliminated_probabilities, enumerate_forests, forest_weights

IDS = np.array([3, 7, 1000])


def random_problem(rng, shape, levels, label_planes=2, missing=0.2):
    """A graph with label edges and its seeds; then both with a node for each label instead."""

    def costs(shape, missing):
        return np.where(rng.random(shape) < missing, np.inf, rng.integers(0, levels, shape) / 4)

    graph = Graph.from_grid(costs(shape, missing))
    count = graph.node_count
    if rng.random() < 0.3:
        graph = Graph.from_edges(count, *graph.edges())
    seeds = np.zeros(count, int)
    seeds[rng.choice(count, 2)] = rng.choice([0, 3, 7, 9], 2)
    heads = rng.integers(0, len(IDS), (label_planes, count))
    label_costs = costs(heads.shape, rng.choice([0.3, 0.8])) + rng.integers(0, levels) / 4
    plain = Graph.from_edges(count + len(IDS), *graph.edges())
    tails = np.tile(np.arange(count), label_planes)
    plain = plain.with_edges(tails, count + heads.ravel(), label_costs.ravel())
    all_seeds = np.append(seeds, np.where(np.isin(IDS, IDS[heads]), IDS, 0))
    return graph.with_label_edges(IDS[heads], label_costs, seeds), seeds, plain, all_seeds


@settings(max_examples=120)
@given(st.integers(0, 2**32), st.sampled_from([(4, 2, 3), (8, 2, 2), (4, 1, 5), (6, 2, 1, 3)]))
def test_every_method_agrees_with_enumeration(seed, shape):
    rng = np.random.default_rng(seed)
    graph, seeds, plain, all_seeds = random_problem(rng, shape, rng.choice([2, 3, 50]))
    costs, labels = enumerate_forests(plain, all_seeds)
    for mu in 0, 2, 500, 2e4, math.inf:
        result = solve(graph, seeds, mu=mu)
        assert result.label_ids.tolist() == sorted(set(all_seeds) - {0})
        expected = [forest_weights(costs, mu) @ (labels == id) for id in result.label_ids]
        np.testing.assert_allclose(result.probabilities, np.array(expected)[:, :-3], atol=2e-6)
    forest = solve(graph, seeds, "forest")
    assert forest.forest_cost == costs.min()
    assert (labels[costs == costs.min(), :-3] == forest.labels).all(axis=1).any()
    for mu in 2, math.inf:
        expected_cost = forest_statistics(graph, seeds, mu).expected_cost
        assert expected_cost == pytest.approx(forest_weights(costs, mu) @ costs, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [(4, 20, 35), (8, 17, 18), (6, 6, 7, 8)])
def test_larger_grids_agree_with_dense_elimination(shape, seed):
    graph, seeds, plain, all_seeds = random_problem(np.random.default_rng(seed), shape, 4, 3)
    for mu in 1, 300, math.inf:
        expected = eliminated_probabilities(plain, all_seeds, min(mu, 5000))[:, :-3]
        np.testing.assert_allclose(solve(graph, seeds, mu=mu).probabilities, expected, atol=3e-6)
    problem, expected = Problem(graph, seeds), solve(graph, seeds).probabilities
    iterated = solve_iteratively(problem.graph, problem.node_labels, len(expected), 1, True, 1e-5)
    np.testing.assert_allclose(iterated.table, expected, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_edges_and_parents_lead_to_the_first_seed(method):
    rng = np.random.default_rng(0)
    seeds = np.zeros((260, 270), np.uint8)
    seeds.flat[rng.choice(seeds.size, 80, replace=False)] = np.arange(80) % 40 + 1
    graph = Graph.from_grid(rng.integers(0, 9, (4, *seeds.shape)))
    shape = 2, *seeds.shape
    graph = graph.with_label_edges(rng.integers(1, 41, shape), rng.integers(5, 30, shape), seeds)
    result = solve(graph, seeds, method)
    listed = solve(Graph.from_edges(seeds.size, *graph.edges()), seeds, method)
    assert result.forest_cost == listed.forest_cost
    if method == "forest":
        roots = np.where(seeds.ravel(), np.arange(seeds.size), result.parents.ravel())
        for _ in range(17):
            roots = roots[roots]
        assert np.array_equal(seeds.ravel()[roots], result.labels.ravel())
    else:
        np.testing.assert_allclose(result.probability(5), listed.probability(5), atol=5e-6)
        np.testing.assert_allclose(result.confidence, listed.confidence, atol=5e-6)


def test_a_label_without_seeds_has_no_node():
    graph = Graph.from_edges(3, [1, 2], [0, 1], [5, 0])
    graph = graph.with_label_edges([[0, 300, 400]], [[np.inf, 1, np.inf]], [1, 0, 0])
    result = solve(graph, np.array([1, 0, 0], np.uint8), "forest")
    assert result.label_ids.tolist() == [1, 300, 400]
    assert result.labels.tolist() == [1, 300, 300]
    assert (result.parents.tolist(), result.forest_cost) == ([-1, -1, 1], 1)
    assert graph.edges()[2].tolist() == [5, 0]


@pytest.mark.parametrize(
    ("labels", "costs", "cause"),
    [
        ([[1, 2]], [[0, 0, 0]], "planes of shape"),
        ([[1, -2]], [[0, 0]], "not negative"),
        ([[1, 0]], [[0, 0]], "0 is no label"),
        ([[1, 2]], [[0, np.nan]], "NaN"),
    ],
)
def test_bad_label_edges_name_the_cause(labels, costs, cause):
    with pytest.raises(InputError, match=cause):
        Graph.from_edges(2, [], [], []).with_label_edges(labels, costs)
