import numpy as np
import pytest
from scipy import ndimage, sparse, spatial, special
from scipy.sparse.linalg import spsolve

from dprobws.errors import Cancelled, ConvergenceError
from dprobws.graph import GRID_STEPS, Graph, step_slices
from dprobws.runtime.progress import watching
from dprobws.solvers.iterative import solve_iteratively
from dprobws.solvers.multigrid import aggregation, solver
from dprobws.solvers.problem import Problem, solve


def volume(kind, shape=(14, 15, 16), seed=0):
    """Costs of order 1. Only "slopes" is reversible."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 2)
    field /= field.std()
    inside = field > 0.6
    image = ndimage.gaussian_filter(inside * 1.0, 0.6) + rng.normal(0, 0.02, shape)
    costs = np.zeros((6, *shape))
    for plane, step in zip(costs, GRID_STEPS[6, 3], strict=True):
        tails, heads = step_slices(step)
        change, noise = image[heads] - image[tails], rng.random(image[tails].shape)
        plane[tails] = {
            "blobs": 8 * (1 + 0.6 * np.sign(change)) * change**2,
            "slopes": np.maximum(field[heads] - field[tails], 0),
            "noise": noise,
            "ties": np.where(noise < 0.15, np.inf, rng.integers(0, 3, noise.shape) / 2),
            "one-way walls": (inside[tails] & ~inside[heads]) * (1 + noise / 5),
        }[kind]
    return Graph.from_grid(costs)


def scattered_seeds(graph, label_count, each=2):
    seeds = np.zeros(graph.node_count, int)
    places = np.random.default_rng(1).choice(len(seeds), label_count * each, replace=False)
    seeds[places] = np.arange(len(places)) % label_count + 1
    return seeds


def neighbour_edges(count=1500, neighbours=10):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(count, 20)) + 1.5 * rng.normal(size=(4, 20))[np.arange(count) % 4]
    distances, heads = spatial.KDTree(points).query(points, range(2, neighbours + 2))
    return np.repeat(np.arange(count), neighbours), heads.ravel(), distances.ravel()


def iterated(graph, seeds, mu, tolerance, keep=True):
    problem = Problem(graph, seeds)
    return solve_iteratively(
        problem.graph, problem.node_labels, len(problem.label_ids), mu, keep, tolerance
    )


def error(graph, seeds, mu, tolerance):
    """Against elimination, which `solve` uses at these sizes."""
    exact = solve(graph, seeds, mu=mu).probabilities
    return np.abs(iterated(graph, seeds, mu, tolerance).table - exact).max()


def test_matches_scipy():
    graph = volume("blobs")
    seeds = scattered_seeds(graph, 2)
    tails, heads, costs = graph.edges()
    weights = sparse.csr_array((np.exp(-2 * costs), (tails, heads)))
    laplacian, free = sparse.diags_array(weights.sum(1)) - weights, seeds == 0
    expected = spsolve(laplacian[free][:, free], weights[free] @ (seeds == 1))
    assert np.abs(iterated(graph, seeds, 2, 1e-5).table[0, free] - expected).max() < 1e-5


@pytest.mark.parametrize("mu", [0, 1, 10, 30, 80])
@pytest.mark.parametrize("kind", ["blobs", "slopes", "noise", "ties", "one-way walls"])
def test_volumes_are_within_tolerance_at_any_contrast(kind, mu):
    graph = volume(kind)
    assert error(graph, scattered_seeds(graph, 2), mu, 1e-3) < 1e-3


@pytest.mark.parametrize("mu", [1, 30])
def test_neighbour_graphs_are_within_tolerance(mu):
    graph = Graph.from_edges(1500, *neighbour_edges())
    assert error(graph, scattered_seeds(graph, 3, each=10), mu, 1e-5) < 1e-5


@pytest.mark.parametrize("hub_cost", [3, 8, 20])
def test_a_hub_linked_to_and_from_every_node(hub_cost):
    nodes, hub = np.arange(1500), np.full(1500, 1500)
    graph = Graph.from_edges(1501, *neighbour_edges())
    graph = graph.with_edges(np.r_[nodes, hub], np.r_[hub, nodes], np.full(3000, hub_cost))
    assert error(graph, scattered_seeds(graph, 2, each=1), 1, 1e-5) < 1e-5


@pytest.mark.parametrize("depth", [20, 60, 300])
def test_a_seedless_basin_is_shared_as_its_exits_are(depth):
    """One way out weighs three times the other, and residuals inside are ``exp(-depth)``."""
    costs = np.zeros((6, 12, 12, 12))
    costs[0, 2], costs[1, 9] = depth, depth + np.log(3)
    costs[1, 1] = costs[0, 10] = np.inf
    seeds = np.zeros((12, 12, 12), int)
    seeds[0], seeds[-1] = 1, 2
    table = iterated(Graph.from_grid(costs), seeds, 1, 1e-3).table.reshape(2, 12, 12, 12)
    assert np.abs(table[0, 2:10] - 0.75).max() < 1e-3


@pytest.mark.parametrize("label_count", [1, 3, 8, 9, 20])
def test_summaries_agree_with_the_table_and_need_none(label_count):
    graph = volume("blobs")
    seeds = scattered_seeds(graph, label_count)
    kept, brief = (iterated(graph, seeds, 3, 1e-3, keep) for keep in (True, False))
    assert np.abs(kept.table - solve(graph, seeds, mu=3).probabilities).max() < 1e-3
    assert brief.table.shape == (0, len(seeds))
    np.testing.assert_allclose(kept.table.sum(0), 1, atol=1e-6)
    np.testing.assert_allclose(brief.confidence, kept.table.max(0), atol=1e-6)
    np.testing.assert_array_equal(brief.confidence, kept.table[brief.best, np.arange(len(seeds))])
    np.testing.assert_allclose(brief.entropy, special.entr(kept.table).sum(0), atol=1e-5)


def test_loops_and_dead_ends_are_ignored_and_parallel_edges_add():
    # Node 1 steps to itself, to the dead end 3, twice to seed 0 and once to seed 2.
    graph = Graph.from_edges(4, [1] * 5, [1, 3, 0, 0, 2], [-900, -900, 1, 1, 1])
    summary = iterated(graph, [1, 0, 2, 0], 1, 1e-5)
    np.testing.assert_allclose(summary.table, [[1, 2 / 3, 0, 0], [0, 1 / 3, 1, 0]], atol=1e-6)
    assert summary.best.tolist() == [0, 0, 1, -1]
    assert summary.confidence[3] == summary.entropy[3] == 0


def test_nothing_but_seeds():
    summary = iterated(Graph.from_edges(2, [0], [1], [1]), [2, 1], 1, 1e-5)
    assert summary.table.tolist() == [[0, 1], [1, 0]]


def test_a_grid_with_listed_edges():
    rng = np.random.default_rng(0)
    graph = volume("blobs")
    graph = graph.with_edges(*rng.integers(graph.node_count, size=(2, 50)), rng.random(50))
    assert error(graph, scattered_seeds(graph, 2), 5, 1e-3) < 1e-3


def test_a_basin_beyond_floating_point_is_refused():
    graph = Graph.from_edges(4, [1, 2, 1, 2], [2, 1, 0, 3], [0, 0, 2000, 2000])
    with pytest.raises(ConvergenceError, match="lower mu"):
        iterated(graph, [1, 0, 0, 2], 1, 1e-3)


def test_levels_that_miss_the_basins_give_no_answer(monkeypatch):
    """Residuals are tiny here from the start, so only a real check of the error can refuse."""

    def pair_blindly(chain, sources, *_):
        count = len(sources)
        aggregates = (
            np.arange(count, dtype=np.int32) // 2 if count > 1 else np.full(1, -1, np.int32)
        )
        return aggregates, np.full(count, -1, np.int32), aggregates.max() + 1

    monkeypatch.setattr(aggregation, "_pair_up", pair_blindly)
    monkeypatch.setattr(solver, "is_ill_conditioned", lambda *_: False)
    graph = volume("blobs", (10, 10, 10))
    with pytest.raises(ConvergenceError):
        iterated(graph, scattered_seeds(graph, 2), 30, 1e-3)


@pytest.fixture(scope="module")
def large():
    """Long enough to be split among threads, and thin enough to be eliminated."""
    graph = volume("blobs", (2200, 8, 8))
    return graph, scattered_seeds(graph, 2, each=40)


def test_threads_do_not_change_the_result(large, monkeypatch):
    tables = []
    for threads in "13":
        monkeypatch.setenv("DPROBWS_THREADS", threads)
        tables.append(iterated(*large, 5, 1e-3).table)
    np.testing.assert_array_equal(*tables)
    problem = Problem(*large)
    exact = problem._absorption._eliminate(5, keep=True).table
    assert np.abs(tables[0] - exact).max() < 1e-3


def test_progress_only_rises_and_can_cancel(large):
    summary = []

    def watch(stage, share):
        summary.append(share)
        if share > 0.6:
            raise Cancelled

    with watching(watch), pytest.raises(Cancelled):
        iterated(*large, 5, 1e-3)
    assert summary == sorted(summary)
    assert len(set(summary)) > 2


@pytest.fixture(scope="module")
def many_labels():
    graph = volume("noise", (3, 50, 50))
    seeds = scattered_seeds(graph, 300, each=1)
    return graph, seeds, solve(graph, seeds, mu=3).probabilities


@pytest.mark.parametrize("bias", [0, 0.1])
def test_errors_do_not_add_up_over_many_labels(many_labels, bias, monkeypatch):
    """With a bias, every label is within the tolerance but their sum is far outside it."""
    graph, seeds, exact = many_labels
    iterate = solver.iterate

    def biased(cycle, fill_right_side, start, tolerance, on_step):
        return iterate(cycle, fill_right_side, start, tolerance, on_step) + bias * tolerance

    monkeypatch.setattr(solver, "iterate", biased)
    assert np.abs(iterated(graph, seeds, 3, 1e-3).table - exact).max() < 1e-3
