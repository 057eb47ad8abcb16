"""The search for minimum forests, where it changes its ways: bands, heaps and compact costs."""

import networkx as nx
import numpy as np
import pytest

from dprobws import Graph, solve
from dprobws.solvers.arborescence import contraction
from tests.forests import eliminated_probabilities


def least_cost(graph, seeds):
    """By networkx, on the reversed edges, with one root for all the seeds."""
    tails, heads, costs = graph.edges()
    is_seed, reverse = seeds.ravel() > 0, nx.MultiDiGraph()
    edges = zip(np.where(is_seed[heads], -1, heads), tails, costs, strict=True)
    reverse.add_weighted_edges_from(edge for edge in edges if not is_seed[edge[1]])
    return nx.minimum_spanning_arborescence(reverse).size("weight")


def check_forest(graph, seeds, cost):
    result = solve(graph, seeds, "forest")
    assert result.forest_cost == pytest.approx(cost, rel=1e-12)
    parents = result.parents.ravel()
    roots = np.where(parents < 0, np.arange(seeds.size), parents)
    for _ in range(seeds.size.bit_length()):
        roots = roots[roots]
    assert np.array_equal(seeds.ravel()[roots], result.labels.ravel())
    assert result.labels.all()


@pytest.mark.parametrize("nodes_per_band", [7, 40, 1000])
@pytest.mark.parametrize("variant", range(3))
def test_bands_and_pauses_change_nothing(variant, nodes_per_band, monkeypatch):
    monkeypatch.setattr(contraction, "_NODES_PER_BAND", nodes_per_band)
    monkeypatch.setattr(contraction, "_STEPS_PER_CALL", 3)
    rng, seeds = np.random.default_rng(variant), np.zeros((12, 9), int)
    seeds[0, 0], seeds[-1, -1] = 1, 2
    costs = rng.integers(0, 4, (4, *seeds.shape)).astype(float)
    costs[:, ::5] += 2.0**-30 * variant  # These rows do not fit the compact costs.
    graph = Graph.from_grid(costs).with_edges(*rng.integers(1, 100, (2, 5)), np.full(5, 3))
    if variant:
        labels, label_costs = (rng.integers(*ends, (2, *seeds.shape)) for ends in [(1, 3), (5, 9)])
        graph = graph.with_label_edges(labels, label_costs, seeds)
    check_forest(graph, seeds, least_cost(graph, seeds))
    if not variant:
        shares = solve(graph, seeds, "power-watershed").probabilities.reshape(2, -1)
        np.testing.assert_allclose(shares, eliminated_probabilities(graph, seeds, 2000), atol=2e-6)


@pytest.mark.parametrize("length", [200, 20_000])
def test_groups_nest_as_deeply_as_a_line_is_long(length):
    """Every step to the seed is uphill, so the costs that are subtracted add up past 64 bits."""
    costs = np.zeros((4, 1, length))
    costs[3] = 1
    check_forest(Graph.from_grid(costs), np.eye(1, length, length - 1, dtype=int), length - 1)


def test_deep_basins_that_meet_join_their_heaps():
    """Two funnels side by side, each of which grows by one node at a time."""
    rng, seeds = np.random.default_rng(0), np.zeros(160, int)
    seeds[0] = 1
    nodes = np.arange(1, 160)
    nodes = nodes[nodes % 80 != 79]
    shortcuts = rng.integers(1, 160, (2, 100))
    tails, heads = (
        np.r_[nodes, nodes + 1, shortcuts[0], 5],
        np.r_[nodes + 1, nodes, shortcuts[1], 0],
    )
    costs = np.r_[1 + 0 * nodes, 0 * nodes, rng.integers(80, 99, 100), 999]
    kept = tails != heads
    graph = Graph.from_edges(160, tails[kept], heads[kept], costs[kept])
    check_forest(graph, seeds, least_cost(graph, seeds))


def test_label_edges_to_more_labels_than_16_bits_can_count():
    labels = np.arange(1, 40_001).reshape(1, 200, 200)
    graph = Graph.from_grid(np.ones((4, 200, 200))).with_label_edges(labels, 0 * labels)
    assert np.array_equal(solve(graph, 0 * labels[0], "forest").labels, labels[0])
