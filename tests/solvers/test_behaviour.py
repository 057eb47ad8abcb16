"""What `solve` promises beside the maths."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from dprobws import Graph, InputError, forest_statistics, solve
from dprobws.errors import Cancelled
from dprobws.result import METHODS
from dprobws.runtime.progress import watching

FLAT = Graph.from_grid(np.ones((4, 5, 10)))


def two_sides(left=1, right=2, dtype=int):
    seeds = np.zeros(FLAT.shape, dtype)
    seeds[:, 0], seeds[:, -1] = left, right
    return seeds


def noisy_problem():
    costs = np.random.default_rng(0).integers(0, 50, (4, 300, 310)) / 8
    seeds = np.zeros((300, 310), int)
    seeds[5, 5], seeds[200, 250], seeds[290, 20] = 1, 2, 3
    return Graph.from_grid(costs), seeds


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["u8", ">i4", "f4"])
def test_a_plateau_splits_down_the_middle_under_the_callers_ids(method, dtype):
    seeds = np.asfortranarray(two_sides(70_000, 9, dtype))
    seeds.flags.writeable = False
    result = solve(FLAT, seeds, method)
    assert result.label_ids.tolist() == [9, 70_000]
    assert result.labels.tolist() == [[70_000] * 5 + [9] * 5] * 5


def test_the_power_watershed_shares_a_plateau():
    result = solve(FLAT, two_sides(), "power-watershed")
    np.testing.assert_allclose(result.probabilities[1, 2], np.arange(10) / 9, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_one_label_fills_only_what_reaches_it(method):
    graph = Graph.from_edges(5, [1, 1, 2, 3, 0], [0, 2, 3, 2, 4], [9, 0, 0, 0, 0])
    result = solve(graph, [4, 0, 0, 0, 0], method)
    assert result.labels.tolist() == [4, 4, 0, 0, 0]
    assert result.probabilities.tolist() == [[1, 1, 0, 0, 0]]
    assert not result.uncertainty.any()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "graph", [Graph.from_grid(np.ones((4, 1, 3))), Graph.from_edges(3, [], [], [])]
)
def test_everything_seeded(method, graph):
    assert solve(graph, [2, 1, 2], method).labels.tolist() == [2, 1, 2]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_a_huge_cost_does_not_blunt_the_small_ones(method, unit):
    graph = Graph.from_edges(4, [1, 1, 1], [0, 2, 3], np.array([0.3000001, 0.3, 1e40]) * unit)
    result = solve(graph, [1, 0, 2, 3], method, mu=1e9 / unit)
    np.testing.assert_allclose(result.probabilities[:, 1], [0, 1, 0], atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_result_can_come_back_from_another_process(method):
    graph, seeds = noisy_problem()
    seeds[100, :30] = np.arange(4, 34)
    result = solve(graph, seeds, method)
    copy = pickle.loads(pickle.dumps(result))
    np.testing.assert_allclose(copy.probability(2), result.probabilities[1], atol=1e-5)


def test_a_hub_takes_linear_time():
    count = 100_000
    spokes, hub = np.arange(2, count), np.ones(count - 2, int)
    tails, heads = np.r_[hub, spokes, 1], np.r_[spokes, hub, 0]
    graph = Graph.from_edges(count, tails, heads, np.r_[spokes, 0 * hub, count])
    assert solve(graph, np.arange(count) == 0, "forest").forest_cost == count


@pytest.mark.parametrize("method", METHODS)
def test_the_thread_count_changes_nothing(method, monkeypatch):
    results = []
    for threads in "1", "5":
        monkeypatch.setenv("DPROBWS_THREADS", threads)
        results.append(solve(*noisy_problem(), method))
    assert np.array_equal(results[0].probabilities, results[1].probabilities)
    assert np.array_equal(results[0].parents, results[1].parents)


def test_a_watcher_can_cancel_and_leaves_denormals_as_they_were():
    reports = []

    def cancel_midway(stage, fraction):
        reports.append(stage)
        if stage == "Solving" and fraction > 0:
            raise Cancelled

    with watching(cancel_midway), pytest.raises(Cancelled):
        solve(*noisy_problem())
    assert reports[0] == "Solving"
    assert np.float32(1e-30) * np.float32(1e-10) > 0


def test_statistics_refuse_a_graph_that_fills_in():
    tails = np.repeat(np.arange(30_000), 10)
    graph = Graph.from_edges(30_000, tails, np.random.default_rng(0).permutation(tails), 0 * tails)
    with pytest.raises(InputError, match="fill in"):
        forest_statistics(graph, np.arange(30_000) < 10, 1)


def test_weights_may_be_dense_or_sparse():
    matrix = np.array([[0, 0.5, 0], [2, 0, 1], [0, 0, 0]])
    for form in matrix, matrix.tolist(), sparse.csc_matrix(matrix), sparse.coo_array(matrix):
        tails, heads, costs = Graph.from_weights(form).edges()
        assert (tails.tolist(), heads.tolist()) == ([0, 1, 1], [1, 0, 2])
        np.testing.assert_allclose(np.exp(-costs), [0.5, 2, 1])


def test_a_grid_ignores_its_outward_edges_and_keeps_its_own_copy():
    costs = np.arange(8.0).reshape(4, 1, 2)
    costs[0] = np.nan
    graph = Graph.from_grid(costs)
    costs[:] = 0
    assert [part.tolist() for part in graph.edges()] == [[1, 0], [0, 1], [5, 6]]
    assert [part.tolist() for part in graph.reversed().edges()] == [[1, 0], [0, 1], [6, 5]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: solve(FLAT, two_sides(0, 0)), "no seeds"),
        (lambda: solve(FLAT, two_sides(-1)), "negative"),
        (lambda: solve(FLAT, two_sides(0.5, dtype=float)), "whole numbers, not 0.5"),
        (lambda: solve(FLAT, two_sides().T), r"\(10, 5\), but the graph \(5, 10\)"),
        (lambda: solve(FLAT, two_sides(), "walker"), "choose from dprobws"),
        (lambda: solve(FLAT, two_sides(), mu=-1), "mu must"),
        (lambda: solve(FLAT, two_sides(), mu=np.nan), "mu must"),
        (lambda: Graph.from_grid(np.ones((5, 2, 2))), "4, H, W"),
        (lambda: Graph.from_grid(np.full((4, 2, 2), np.nan)), "NaN"),
        (lambda: Graph.from_edges(2, [0], [2], [1]), "between 0 and 1"),
        (lambda: Graph.from_edges(2, [0], [1], [1, 2]), "one length"),
        (lambda: Graph.from_weights([[0, -1], [1, 0]]), "not negative"),
        (lambda: Graph.from_weights([[0, 1]]), "square"),
    ],
)
def test_bad_input_names_the_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize("contrast", [1, 30, 100])
@pytest.mark.parametrize("label_count", [2, 40])
def test_no_probability_is_rounded_past_1(contrast, label_count):
    rng = np.random.default_rng(0)
    seeds = np.zeros((40, 48), int)
    seeds.flat[rng.choice(seeds.size, label_count, replace=False)] = range(1, label_count + 1)
    result = solve(Graph.from_grid(contrast * rng.random((4, *seeds.shape))), seeds)
    assert result.confidence.max() == result.probability(1).max() == result.probabilities.max() == 1
