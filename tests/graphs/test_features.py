import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import dprobws
from dprobws import Graph, InputError, anchor_graph, neighbour_graph


@pytest.mark.parametrize(
    ("count", "columns", "convert"),
    [
        (300, 3, np.asarray),
        (2100, 20, np.asfortranarray),
        (300, 20, lambda features: features + 1e7),
        (2100, 20, sparse.csr_matrix),
    ],
)
def test_edges_go_to_the_nearest_rows(count, columns, convert):
    features = np.random.default_rng(0).random((count, columns))
    distances = cdist(features, features) + np.diag(np.full(count, np.inf))
    tails, heads, costs = neighbour_graph(convert(features), 4, scale=2).edges()
    assert np.array_equal(tails, np.repeat(np.arange(count), 4))
    assert np.array_equal(heads, np.argsort(distances)[:, :4].ravel())
    np.testing.assert_allclose(costs, distances[tails, heads] / 2, rtol=1e-6)


@pytest.mark.parametrize("columns", [2, 20])
def test_copies_of_a_row_are_neighbours_but_no_row_is_its_own(columns):
    tails, heads, costs = neighbour_graph(np.full((9, columns), 200, np.uint8), 3).edges()
    assert len(costs) == 27
    assert not costs.any()
    assert np.all(tails != heads)


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ([1, 2, 3], "row per sample"),
        ([["a"], ["b"]], "real numbers"),
        ([[0], [np.nan]], "NaN"),
        ([[0]], "at least 2"),
        ([[0], [1]], "neighbours"),
    ],
)
def test_unusable_features_are_refused(features, cause):
    with pytest.raises(InputError, match=cause):
        neighbour_graph(features)


@pytest.fixture(params=[np.asarray, sparse.csr_array])
def anchored(request):
    return anchor_graph(request.param(np.random.default_rng(0).random((60, 10))), 12)


def test_an_anchor_graph_acts_as_the_dense_graph_it_stands_for(anchored):
    ties = anchored.memberships.toarray()
    assert np.all(np.count_nonzero(ties, axis=1) == 3)
    weights = ties @ np.diag(1 / ties.sum(axis=0)) @ ties.T
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    np.testing.assert_allclose(anchored.weights @ np.eye(60), weights)
    exact = dprobws.commute_times(Graph.from_weights(weights))
    np.testing.assert_allclose(anchored.commute_times(), exact)
    embedded = anchored.commute_embedding(71, "spectral").times(0, np.arange(60))
    np.testing.assert_allclose(embedded, exact[0], rtol=1e-6)


def test_anchors_settle_at_the_means_of_separate_clumps():
    clumps = np.random.default_rng(0).normal(size=(4, 50, 9)) + 100 * np.eye(9)[:4, None]
    anchors = anchor_graph(clumps.reshape(-1, 9), 4).anchors
    np.testing.assert_allclose(anchors[anchors[:, :4].argmax(axis=0)], clumps.mean(axis=1))


def test_identical_samples_still_make_an_anchor_graph():
    anchored = anchor_graph(np.ones((10, 12)), 5, 2)
    np.testing.assert_allclose(anchored.weights @ np.eye(10), 0.1)
