import numpy as np
import pytest

import dprobws
from dprobws import ConvergenceError, Graph, InputError, commute_embedding, commute_times


def two_clumps(bridge_cost, size=40):
    rng = np.random.default_rng(0)
    weights = np.kron(np.eye(2), np.eye(size, k=1) + (rng.random((size, size)) < 0.1))
    weights *= rng.uniform(0.2, 1, weights.shape)
    weights[0, size] = np.exp(-bridge_cost)
    return Graph.from_weights(weights + weights.T)


def all_times(embedding):
    nodes = np.arange(len(embedding.components))
    return embedding.times(nodes[:, None], nodes)


def blobs(sizes, gap):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(0).normal(size=(len(truth), 12)) + gap * np.eye(12)[truth], truth


@pytest.mark.parametrize("bridge_cost", [0, 15, 35, np.inf])
def test_both_kinds_give_the_commute_times(bridge_cost):
    graph = two_clumps(bridge_cost)
    exact = commute_times(graph)
    np.testing.assert_allclose(all_times(commute_embedding(graph, 79, "spectral")), exact, 1e-5)
    np.testing.assert_allclose(all_times(commute_embedding(graph, 2000)), exact, 0.16)


def test_few_spectral_dimensions_are_the_slowest_modes():
    graph = dprobws.undirected(dprobws.neighbour_graph(blobs([150], 0)[0], 6))
    found, every = (commute_embedding(graph, count, "spectral").coordinates for count in (4, 149))
    np.testing.assert_allclose(abs(found), abs(every[:, :4]), atol=1e-3 * every.max())


def test_a_long_path_embeds_without_a_dense_matrix():
    count = 50_000
    links = np.arange(count - 1)
    graph = dprobws.undirected(Graph.from_edges(count, links, links + 1, np.zeros(count - 1)))
    found = commute_embedding(graph, 64).times(links, links + 1)
    np.testing.assert_allclose(found, 2 * (count - 1), rtol=1e-4)


def test_a_far_outlier_is_no_trouble():
    features = blobs([100], 0)[0]
    features[0] += 60
    graph = dprobws.undirected(dprobws.neighbour_graph(features))
    found = all_times(commute_embedding(graph, 99, "spectral"))
    np.testing.assert_allclose(found, commute_times(graph), rtol=1e-4)


@pytest.mark.parametrize("bridge_cost", [70, 900])
def test_contrast_beyond_a_float_is_refused(bridge_cost):
    graph = two_clumps(np.inf).with_edges([0, 40], [40, 0], [bridge_cost] * 2)
    with pytest.raises(ConvergenceError, match="commute_times"):
        commute_embedding(graph)


@pytest.mark.parametrize("gap", [4.5, 50])
def test_clusters_find_blobs_whether_or_not_they_touch(gap):
    features, truth = blobs([70, 50, 60], gap)
    graph = dprobws.undirected(dprobws.neighbour_graph(features, 10))
    assert commute_embedding(graph, 1).components.max() == (2 if gap == 50 else 0)
    clusters = dprobws.commute_clusters(graph, 3)
    matches = [np.bincount(clusters[truth == blob]).argmax() for blob in range(3)]
    assert sorted(matches) == [0, 1, 2]
    assert np.mean(np.take(matches, truth) == clusters) > 0.98


def test_components_are_pooled_only_when_they_must_be():
    features, truth = blobs([20, 40, 30], 50)
    graph = dprobws.undirected(dprobws.neighbour_graph(features))
    assert np.array_equal(dprobws.commute_clusters(graph, 2), truth != 1)
    assert len(set(zip(dprobws.commute_clusters(graph, 5), truth, strict=True))) == 5


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="undirected"):
        commute_embedding(Graph.from_weights([[0, 1], [2, 0]]))
    with pytest.raises(InputError, match="dimensions"):
        commute_embedding(two_clumps(0), 0)
    with pytest.raises(InputError, match="kind"):
        commute_embedding(two_clumps(0), kind="exact")
    with pytest.raises(InputError, match="clusters"):
        dprobws.commute_clusters(two_clumps(0), 81)
