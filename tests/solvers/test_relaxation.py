"""Volumes with edges to labels, against elimination and SciPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage, sparse, special
from scipy.sparse.linalg import spsolve

from dprobws import Graph, InputError, Problem, image_graph, segment, solve
from dprobws.errors import Cancelled
from dprobws.runtime.progress import watching
from dprobws.solvers import iterative
from dprobws.solvers.relaxation import sweeps
from tests.solvers.test_iterative import iterated, scattered_seeds, volume


@pytest.fixture
def no_multigrid(monkeypatch):
    monkeypatch.setattr(iterative, "MultigridSolver", lambda *_: pytest.fail("multigrid was used"))


@pytest.fixture
def no_relaxed_answer(monkeypatch):
    monkeypatch.setattr(sweeps.Sweeper, "take", lambda _: pytest.fail("the sweeps gave an answer"))


def linked(graph, label_count, cost=2.0, seed=0):
    """Each voxel has an edge to the label of its slab, and some a dearer one to the next label."""
    rng = np.random.default_rng(seed)
    slabs = np.arange(graph.node_count) * label_count // graph.node_count
    labels = np.stack([slabs, np.minimum(slabs + 1, label_count - 1)]) + 1
    costs = cost + rng.random(labels.shape) * [[0.5], [4]]
    costs[1, rng.random(graph.node_count) < 0.5] = np.inf
    return graph.with_label_edges(labels, costs)


def error(graph, seeds, mu=1.0, tolerance=1e-3):
    exact = Problem(graph, seeds)._absorption._eliminate(mu, keep=True).table
    return np.abs(iterated(graph, seeds, mu, tolerance).table - exact).max()


def test_matches_scipy(no_multigrid):
    graph = linked(volume("blobs"), 2)
    seeds = scattered_seeds(graph, 2)
    tails, heads, costs = graph.edges()
    weights = sparse.csr_array((np.exp(-costs), (tails, heads)))
    to_labels, free = np.exp(-graph.label_edges.costs), seeds == 0
    laplacian = sparse.diags_array(weights.sum(1) + to_labels.sum(0)) - weights
    right = weights @ (seeds == 1) + (to_labels * (graph.label_edges.heads == 0)).sum(0)
    expected = spsolve(laplacian[free][:, free], right[free])
    assert np.abs(iterated(graph, seeds, 1, 1e-5).table[0, free] - expected).max() < 1e-5


@pytest.mark.parametrize("seed", range(40))
def test_any_shape_with_seeds_walls_and_unreachable_voxels(seed, no_multigrid):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 3, 6, 11, 16], 3))
    costs, to_labels = 2 * rng.random((6, *shape)), 1 + rng.random((3, *shape))
    costs[rng.random(costs.shape) < 0.2] = np.inf
    to_labels[1:][rng.random((2, *shape)) < 0.5] = np.inf
    walls = rng.random(shape) < 0.1
    costs[:, walls] = to_labels[:, walls] = np.inf
    graph = Graph.from_grid(costs).with_label_edges(rng.integers(1, 5, (3, *shape)), to_labels)
    seeds = rng.integers(1, 7, shape) * (rng.random(shape) < 0.03)
    found, exact = iterated(graph, seeds, 1, 1e-3), solve(graph, seeds)
    assert np.abs(found.table - exact.probabilities.reshape(len(found.table), -1)).max() < 1e-3
    np.testing.assert_array_equal(found.best == -1, (walls & (seeds == 0)).ravel())


@pytest.mark.parametrize("tolerance", [1e-2, 1e-3, 1e-5])
@pytest.mark.parametrize("label_cost", [-3, 2, 3.5])
@pytest.mark.parametrize("kind", ["blobs", "slopes", "one-way walls"])
def test_short_walks_are_within_tolerance(kind, label_cost, tolerance, no_multigrid):
    graph = linked(volume(kind), 3, label_cost)
    assert error(graph, scattered_seeds(graph, 3), 1, tolerance) < tolerance


def test_every_edge_weighs_the_same_at_mu_zero(no_multigrid):
    graph = linked(volume("ties"), 3)
    assert error(graph, scattered_seeds(graph, 3), mu=0) < 1e-3


def test_long_walks_are_left_to_multigrid(no_relaxed_answer):
    graph = linked(volume("blobs"), 2)
    assert error(graph, scattered_seeds(graph, 2), mu=30) < 1e-3


def test_a_deep_basin_with_no_label_edges_is_left_to_multigrid(no_relaxed_answer):
    """Residuals inside are ``exp(-40)`` from the start."""
    costs, to_labels = np.zeros((6, 12, 12, 12)), np.zeros((1, 12, 12, 12))
    costs[0, 4], costs[1, 7], to_labels[0, 4:8] = 40, 41, np.inf
    labels = np.ones(to_labels.shape, int)
    labels[0, 6:] = 2
    graph = Graph.from_grid(costs).with_label_edges(labels, to_labels)
    assert error(graph, np.zeros((12, 12, 12), int)) < 1e-3


@pytest.mark.parametrize("against", [0.5, 1, 2, 20])
def test_currents_in_loops(against, no_multigrid):
    """Each square of four voxels turns one way, so the sweeps must retreat from Young's factor."""
    costs = np.full((6, 8, 10, 10), float(against))
    costs[5, :, ::2, ::2] = costs[3, :, ::2, 1::2] = 0
    costs[4, :, 1::2, 1::2] = costs[2, :, 1::2, ::2] = 0
    graph = linked(Graph.from_grid(costs), 3, cost=2)
    assert error(graph, scattered_seeds(graph, 3)) < 1e-3


def test_sweeps_that_stall_are_left_to_multigrid(no_relaxed_answer):
    """Walks are short but for those in one small basin, which are just short enough to be tried."""
    costs, to_labels = np.zeros((6, 12, 12, 12)), np.zeros((1, 12, 12, 12))
    costs[:, 2:6, 2:6, 2:6] = 20
    costs[5, 3, 3, 3] = costs[4, 3, 3, 4] = 0
    to_labels[0, 3, 3, 3:5] = 8
    labels = np.random.default_rng(0).integers(1, 3, to_labels.shape)
    labels[0, 3, 3, 3] = 1
    graph = Graph.from_grid(costs).with_label_edges(labels, to_labels)
    assert error(graph, np.zeros((12, 12, 12), int)) < 1e-3


def test_many_labels_are_summarised_with_no_table(no_multigrid):
    graph = linked(volume("slopes", (400, 5, 6)), 300)
    seeds = scattered_seeds(graph, 20)
    exact, brief = solve(graph, seeds).probabilities, iterated(graph, seeds, 1, 1e-3, keep=False)
    assert np.abs(iterated(graph, seeds, 1, 1e-3).table - exact).max() < 1e-3
    assert brief.table.shape == (0, graph.node_count)
    np.testing.assert_allclose(brief.confidence, exact.max(0), atol=1e-3)
    np.testing.assert_allclose(exact[brief.best, np.arange(len(seeds))], exact.max(0), atol=2e-3)
    np.testing.assert_allclose(brief.entropy, special.entr(exact).sum(0), atol=1e-2)


def test_work_grows_with_the_volume_and_not_with_its_labels_as_well(monkeypatch, no_multigrid):
    relax, swept = sweeps._relax_runs, []

    def counted(*arguments):
        swept[-1] += arguments[-1] - arguments[-2]
        return relax(*arguments)

    monkeypatch.setattr(sweeps, "_relax_runs", counted)
    for label_count in 10, 100:
        graph = linked(Graph.from_grid(np.zeros((6, 30 * label_count, 5, 5))), label_count)
        swept.append(0)
        iterated(graph, np.zeros(graph.node_count, int), 1, 1e-3, keep=False)
    assert swept[1] < 12 * swept[0]


@pytest.mark.parametrize("apart", [False, True])
def test_the_default_costs_for_nuclei_need_no_multigrid(apart, no_multigrid):
    rng = np.random.default_rng(0)
    seeds = np.zeros((12, 40, 40), int)
    seeds[6, 7::13, 7::13] = np.arange(2, 11).reshape(3, 3) if apart else 2
    nuclei = ndimage.distance_transform_edt(seeds == 0) < 4.5
    image = ndimage.gaussian_filter(nuclei * 1.0, 0.8) + rng.normal(0, 0.1, seeds.shape)
    seeds[6, 0] = 1
    assert error(image_graph(image, seeds), seeds) < 1e-3


def test_only_multigrid_is_refused_where_the_sweeps_would_fit(monkeypatch):
    seeds = np.zeros((100, 100, 100), np.uint8)
    seeds[12::25, 12::25, 12::25] = 2
    image = ndimage.maximum_filter(seeds, 9)
    seeds[0, 0] = 1
    memory = SimpleNamespace(available=260 * seeds.size)
    monkeypatch.setattr("psutil.virtual_memory", lambda: memory)
    assert np.mean((segment(image, seeds).labels == 2) == (image > 0)) > 0.99
    seeds[-1, -1, -3:] = 3, 4, 5
    with pytest.raises(InputError, match="DProbWS needs about"):
        segment(image, seeds, costs="gradient")


def test_threads_do_not_change_the_result(monkeypatch, no_multigrid):
    monkeypatch.setattr(sweeps, "_CHUNK", 16)
    graph, tables = linked(volume("blobs"), 3), []
    for threads in "13":
        monkeypatch.setenv("DPROBWS_THREADS", threads)
        tables.append(iterated(graph, scattered_seeds(graph, 3), 1, 1e-3).table)
    np.testing.assert_array_equal(*tables)


def test_progress_only_rises_and_can_cancel_within_a_label(no_multigrid):
    graph, shares = linked(volume("blobs"), 4), []

    def watch(stage, share):
        shares.append(share)
        if shares.count(0.5) == 10:
            raise Cancelled

    with watching(watch), pytest.raises(Cancelled):
        iterated(graph, scattered_seeds(graph, 4), 1, 1e-3)
    assert shares == sorted(shares)
