"""Graphs too large to enumerate, against the paper, scikit-image, SciPy and networkx."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import splu
from skimage import data, segmentation

from dprobws import Graph, solve
from dprobws.graph import GRID_STEPS, step_slices
from dprobws.solvers.direct import factorisation, grid, schedule
from tests.forests import eliminated_probabilities, enumerate_forests

FIGURE_1 = {
    (0, 1): 1, (0, 3): 0.5, (1, 0): 0.9, (1, 2): 0.3, (1, 4): 0.5, (2, 5): 0.5, (3, 0): 0.2,
    (3, 4): 1, (4, 1): 0.7, (4, 3): 0.8, (4, 5): 0.5, (4, 7): 0.2, (5, 2): 0.1, (5, 4): 1,
    (5, 8): 0.5, (6, 3): 0.5, (6, 7): 0.4, (7, 8): 0.8, (8, 5): 0.3,
}  # fmt: skip


def scattered_seeds(rng, shape, count, labels):
    seeds = np.zeros(shape, int)
    seeds.flat[rng.choice(seeds.size, count, replace=False)] = np.arange(count) % labels + 1
    return seeds


def as_list(graph):
    return Graph.from_edges(graph.node_count, *graph.edges())


def symmetric_grid(image, cost):
    costs = np.zeros((4, *image.shape))
    for plane, step in zip(costs, GRID_STEPS[4, 2], strict=True):
        tails, heads = step_slices(step)
        plane[tails] = cost(image[tails], image[heads])
    return Graph.from_grid(costs)


def superlu_probabilities(graph, seeds, mu):
    seeds = seeds.ravel()
    tails, heads, costs = graph.edges()
    weights = sparse.csr_array((np.exp(-mu * costs), (tails, heads)), (seeds.size, seeds.size))
    free = seeds == 0
    laplacian = sparse.diags_array(weights.sum(axis=1)).tocsr() - weights
    values = (seeds[:, None] == np.unique(seeds[~free])) * 1.0
    values[free] = splu(laplacian[free][:, free].tocsc()).solve(weights[free] @ values)
    return values.T


def test_figure_1_of_the_paper():
    matrix = np.zeros((9, 9))
    matrix[tuple(zip(*FIGURE_1, strict=True))] = list(FIGURE_1.values())
    graph, seeds = Graph.from_weights(matrix), [1, 0, 0, 0, 0, 0, 0, 0, 2]
    assert len(enumerate_forests(graph, seeds)[0]) == 60
    expected = [0, 0.2430, 0.6315, 0.3728, 0.4473, 0.6315, 0.6515, 1, 1]
    np.testing.assert_allclose(solve(graph, seeds).probabilities[1], expected, atol=6e-5)
    forest = solve(graph, seeds, "forest")
    assert math.exp(-forest.forest_cost) == pytest.approx(0.126)
    assert forest.labels.tolist() == [1, 1, 1, 1, 1, 1, 1, 2, 2]


def test_symmetric_costs_give_the_random_walker():
    image = data.coins()[100:190, 20:130] / 255
    seeds = scattered_seeds(np.random.default_rng(0), image.shape, 12, 3)
    expected = segmentation.random_walker(image, seeds, 50, "bf", return_full_prob=True)
    graph = symmetric_grid(
        image, lambda a, b: -np.log(np.exp(-5 * (a - b) ** 2 / image.std()) + 1e-10)
    )
    np.testing.assert_allclose(solve(graph, seeds).probabilities, expected, atol=1e-5)


@pytest.mark.parametrize("method", ["forest", "power-watershed"])
def test_symmetric_costs_give_the_watershed(method):
    rng = np.random.default_rng(1)
    relief = rng.permutation(60 * 70).reshape(60, 70) + 1.0
    seeds = scattered_seeds(rng, relief.shape, 20, 5)
    relief[seeds > 0] = 0
    # A pass costs the same toward both of its sides, so minimum forests tie on it and above it.
    graph = symmetric_grid(relief, np.maximum)
    result = solve(graph, seeds, "power-watershed")
    decided = ~result.tied
    assert decided.mean() > 0.4
    expected = segmentation.watershed(relief, seeds)
    assert np.array_equal(solve(graph, seeds, method).labels[decided], expected[decided])


@pytest.mark.parametrize("shape", [(4, 33, 20), (8, 16, 32), (4, 1, 70), (8, 47, 2), (6, 6, 7, 8)])
@pytest.mark.parametrize("mu", [0, 1, 60, 5000, math.inf])
def test_every_mu_across_tiles(shape, mu):
    rng = np.random.default_rng(sum(shape))
    costs = np.where(rng.random(shape) < 0.08, np.inf, rng.integers(0, 4, shape))
    graph, seeds = Graph.from_grid(costs), scattered_seeds(rng, shape[1:], 5, 3)
    expected = eliminated_probabilities(graph, seeds, min(mu, 5000))
    for form in graph, as_list(graph):
        found = solve(form, seeds, mu=mu).probabilities
        np.testing.assert_allclose(found.reshape(expected.shape), expected, atol=3e-6)


@pytest.mark.parametrize("depth", [30, 55, 70, 100, 650, 720, 800, 20_000])
def test_nested_basins_keep_their_faint_exits(depth):
    """Each wall alone fits a float; only the product of several underflows."""
    rng = np.random.default_rng(depth)
    rings = np.maximum(*np.abs(np.indices((25, 35)) - np.array([12, 17])[:, None, None]))
    height = np.minimum(rings // 2, 5) * depth / 5
    graph = symmetric_grid(height, lambda a, b: np.maximum(b - a, 0) + rng.random(a.shape))
    seeds = np.zeros(height.shape, int)
    seeds[0, 0], seeds[20, 34] = 1, 2
    found = solve(graph, seeds).probabilities.reshape(2, -1)
    np.testing.assert_allclose(found, eliminated_probabilities(graph, seeds, 1), atol=3e-6)


@pytest.mark.parametrize(("planes", "labels", "links"), [(4, 2, 0), (8, 7, 0), (4, 40, 300)])
def test_a_grid_of_many_jobs(planes, labels, links, monkeypatch):
    monkeypatch.setattr(factorisation, "_VALUES_AT_ONCE", 1)  # Labels take several passes.
    if labels > 2:  # Tiles are eliminated twice.
        monkeypatch.setattr(grid, "_MOST_NODES_TO_KEEP_TILES", 0)
    if labels > 7:  # So are small fronts.
        monkeypatch.setattr(schedule, "_LARGEST_WHOLE_FACTOR", 0)
    rng = np.random.default_rng(planes)
    graph = Graph.from_grid(rng.exponential(2, (planes, 200, 230)))
    seeds = scattered_seeds(rng, graph.shape, 90, labels)
    ends = rng.choice(seeds.size, links), rng.choice(np.flatnonzero(seeds), links)
    graph = graph.with_edges(*ends, np.full(links, 5))
    expected = superlu_probabilities(graph, seeds, 1).reshape(labels, *graph.shape)
    entropy = -(expected * np.log(np.maximum(expected, 1e-300))).sum(axis=0) / math.log(labels)
    for form in graph, as_list(graph):
        result = solve(form, seeds)
        np.testing.assert_allclose(result.probability(2), expected[1], atol=5e-6)
        np.testing.assert_allclose(result.confidence, expected.max(axis=0), atol=5e-6)
        np.testing.assert_allclose(result.uncertainty, entropy, atol=1e-5)
        np.testing.assert_allclose(result.probabilities, expected, atol=5e-6)
        chosen = np.take_along_axis(expected, result.labels[None] - 1, axis=0)[0]
        np.testing.assert_allclose(chosen, expected.max(axis=0), atol=5e-6)


@pytest.mark.parametrize("shape", [(40, 4096), (3, 30_000), (1, 100_000)])
@pytest.mark.parametrize("drift", [0, 1e-4, -3e-4])
def test_rounding_does_not_add_up_along_a_corridor(shape, drift):
    costs = np.full((4, *shape), 0.3)
    costs[2] += drift
    seeds = np.zeros(shape, int)
    seeds[:, 0], seeds[:, -1] = 1, 2
    climb = np.concatenate([[0], np.cumsum(np.exp(-drift * np.arange(shape[1] - 1)))])
    found = solve(Graph.from_grid(costs), seeds).probabilities[1]
    np.testing.assert_allclose(found, np.broadcast_to(climb / climb[-1], shape), atol=1e-5)


@pytest.mark.parametrize("levels", [3, 10**6])
def test_forest_cost_matches_networkx(levels):
    rng = np.random.default_rng(levels)
    graph = Graph.from_grid(rng.integers(0, levels, (4, 9, 12)))
    seeds = scattered_seeds(rng, graph.shape, 1, 1)
    backward = nx.DiGraph()
    for tail, head, cost in zip(*graph.edges(), strict=True):
        if not seeds.flat[tail]:
            backward.add_edge(head, tail, weight=10**9 - cost)
    expected = sum(10**9 - w for *_, w in nx.maximum_branching(backward).edges(data="weight"))
    assert solve(graph, seeds, "forest").forest_cost == expected


@pytest.mark.parametrize("levels", [2, 5, 1000])
def test_large_forests_are_the_limit_of_the_walker(levels):
    rng = np.random.default_rng(levels)
    image = rng.integers(0, levels, (150, 170))
    graph = symmetric_grid(image, lambda a, b: np.abs(a - b) + (b > a))
    seeds = scattered_seeds(rng, image.shape, 6, 3)
    power, forest = solve(graph, seeds, "power-watershed"), solve(graph, seeds, "forest")
    sharp = solve(graph, seeds, mu=1e5)
    np.testing.assert_allclose(power.probabilities, sharp.probabilities, atol=1e-5)
    assert np.array_equal(forest.labels[~power.tied], power.labels[~power.tied])
    assert forest.forest_cost == solve(as_list(graph), seeds, "forest").forest_cost
    roots = np.where(seeds > 0, np.arange(seeds.size).reshape(seeds.shape), forest.parents).ravel()
    for _ in range(16):
        roots = roots[roots]
    assert np.array_equal(seeds.ravel()[roots], forest.labels.ravel())


def test_a_basin_on_a_broad_plateau_of_a_volume():
    """Too broad to eliminate whole, and the basin is too deep for the iterative solver."""
    z, y, x = np.indices((66, 66, 66)) - 32.5
    basin = (np.abs(z) < 3) & (np.abs(y) < 3) & (np.abs(x - 10) < 3)
    costs = np.zeros((6, *basin.shape))
    for plane, step in zip(costs, GRID_STEPS[6, 3], strict=True):
        tails, heads = step_slices(step)
        plane[tails] = basin[tails] & ~basin[heads]
    seeds = np.zeros(basin.shape, int)
    seeds[..., 0], seeds[..., -1] = 1, 2
    graph = Graph.from_grid(costs)
    found = solve(graph, seeds, "power-watershed").probabilities
    np.testing.assert_allclose(found, solve(graph, seeds, mu=25).probabilities, atol=1e-3)


@pytest.mark.parametrize("length", [200, 1500])
def test_an_exit_too_rare_for_a_float_still_counts(length):
    """Two basins trade the walker by their likely exits, so only their rare ones decide."""
    edges = []
    for first, other, seed, ways_out in (0, length, 2 * length, 2), (length, 0, 2 * length + 1, 1):
        for node in range(first, first + length - 1):
            edges += [(node, node + 1, 0), (node + 1, node, 0), (node + 1, node, 0)]
        edges += [(first, other, 1)] + [(first + length - 1, seed, 1)] * ways_out
    graph = Graph.from_edges(2 * length + 2, *zip(*edges, strict=True))
    result = solve(graph, [0] * 2 * length + [1, 2], "power-watershed")
    np.testing.assert_allclose(result.probabilities[0, :-2], 2 / 3, atol=1e-6)


@pytest.mark.parametrize("width", [1, 2])
def test_a_winding_corridor_with_finite_walls(width):
    """A path so long that rounding in float32 would add up past 1e-5."""
    side, pitch = 700, width + 1
    is_wall = np.zeros((side - side % pitch - 1, side), bool)
    is_wall[width :: 2 * pitch, :-width] = is_wall[width + pitch :: 2 * pitch, width:] = True
    graph = symmetric_grid(is_wall, lambda a, b: np.where(a | b, 40.0, 0.3))
    seeds = np.zeros(is_wall.shape, int)
    seeds[0, 0], seeds[-1, side // 2] = 1, 2
    without_walls = symmetric_grid(is_wall, lambda a, b: np.where(a | b, np.inf, 0.3))
    expected = superlu_probabilities(without_walls, np.where(is_wall, 1, seeds), 1)
    found = solve(graph, seeds).probabilities.reshape(2, -1)
    assert np.abs(found - expected)[:, ~is_wall.ravel()].max() < 3e-6


@pytest.mark.parametrize("width", [1, 3])
def test_rounding_does_not_add_up_along_a_listed_corridor(width):
    """Minimum fill eliminates a corridor from its ends, which makes a very deep tree."""
    seeds = np.zeros((width, 100_000), int)
    seeds[:, 0], seeds[:, -1] = 1, 2
    found = solve(as_list(Graph.from_grid(np.ones((4, *seeds.shape)))), seeds).probabilities[1]
    assert np.abs(found - np.linspace(0, 1, 100_000)).max() < 1e-6
