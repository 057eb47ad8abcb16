"""Anchor graphs: dense graphs over many samples, held as each sample's links to a few anchors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from dprobws.graph import Graph
from dprobws.graphs.checks import check_count
from dprobws.graphs.commute import commute_times
from dprobws.graphs.embedding import CommuteEmbedding, commute_embedding
from dprobws.graphs.features import checked_features, kmeans, nearest
from dprobws.runtime.cache import cached_property
from dprobws.runtime.memory import require_memory
from dprobws.solvers.arrays import Doubles

_ROUNDS = 10  # Anchors need only cover the samples, so k-means need not converge.


@dataclass(frozen=True, eq=False)
class AnchorGraph:
    """The undirected graph ``W = Z diag(Z.T 1)⁻¹ Z.T``, which is never formed.

    Attributes
    ----------
    anchors : array, shape (m, columns)
        The anchors' features.
    memberships : sparse array, shape (n, m)
        ``Z``; each row sums to 1.

    Examples
    --------
    >>> features = np.random.default_rng(0).random((20, 2))
    >>> anchored = dprobws.anchor_graph(features, 5)
    >>> np.allclose(anchored.weights @ np.ones(20), 1)
    True
    """

    anchors: Doubles
    memberships: sparse.csr_array

    @cached_property
    def weights(self) -> LinearOperator:
        """``W``, for products and eigensolvers."""
        back = self.memberships / self.memberships.sum(axis=0)
        return aslinearoperator(self.memberships) @ aslinearoperator(back.T)

    @cached_property
    def bipartite(self) -> Graph:
        """The samples, then the anchors. Two steps here are one step on ``W``.

        So `solve` gives it the DProbWS probabilities of ``W``, if the anchors are left unseeded.
        """
        links = self.memberships
        return Graph.from_weights(sparse.block_array([[None, links], [links.T, None]]))

    def commute_times(self) -> Doubles:
        """The exact commute times between the samples on ``W``.

        Examples
        --------
        >>> features = np.random.default_rng(0).random((20, 2))
        >>> anchored = dprobws.anchor_graph(features, 5)
        >>> anchored.commute_times().shape
        (20, 20)
        """
        count = self.memberships.shape[0]
        return commute_times(self.bipartite)[:count, :count] / 2

    def commute_embedding(
        self, dimensions: int = 128, kind: str = "random", seed: int = 0
    ) -> CommuteEmbedding:
        """The samples' embedding; see `dprobws.commute_embedding`.

        Examples
        --------
        >>> features = np.random.default_rng(0).random((20, 2))
        >>> anchored = dprobws.anchor_graph(features, 5)
        >>> anchored.commute_embedding(8).coordinates.shape
        (20, 8)
        """
        count = self.memberships.shape[0]
        both = commute_embedding(self.bipartite, dimensions, kind, seed)
        return CommuteEmbedding(both.coordinates[:count] / np.sqrt(2), both.components[:count])


def anchor_graph(features: Any, anchors: int, neighbours: int = 3, seed: int = 0) -> AnchorGraph:
    """Place `anchors` by k-means, and link each row of `features` to the nearest few.

    Links fall off as ``exp(-(distance / width)²)``, where the width is the mean distance to the
    farthest of a sample's anchors. Anchors that no sample is linked to are dropped.

    Parameters
    ----------
    features : array or SciPy sparse array, shape (n, columns)
        A row for each sample.
    anchors : int
        The number of anchors.
    neighbours : int
        The number of anchors that each sample is linked to.
    seed : int
        Seeds the random numbers.

    References
    ----------
    Liu, He and Chang, "Large Graph Construction for Scalable Semi-Supervised Learning", ICML 2010.

    Examples
    --------
    >>> features = np.random.default_rng(0).random((20, 2))
    >>> dprobws.anchor_graph(features, 5).memberships.shape
    (20, 5)
    """
    points = checked_features(features)
    count = points.shape[0]
    check_count(anchors, "anchors", count)
    check_count(neighbours, "neighbours", anchors)
    require_memory(24 * anchors * points.shape[1], anchors, "An anchor graph", "anchors")
    centres = kmeans(points, anchors, _ROUNDS, 1, seed).cluster_centers_
    found, distances = nearest(points, centres, neighbours)
    squares = (distances / (distances[:, -1].mean() or 1)) ** 2
    links = np.exp(squares[:, :1] - squares)
    links /= links.sum(axis=1, keepdims=True)
    samples = np.repeat(np.arange(count), neighbours)
    memberships = sparse.csr_array((links.ravel(), (samples, found.ravel())), (count, anchors))
    used = memberships.sum(axis=0) > 0
    return AnchorGraph(centres[used], memberships[:, used])
