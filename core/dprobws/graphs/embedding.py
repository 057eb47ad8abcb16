"""Points whose squared distances are commute times, and clusters among them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.linalg import LinearOperator, eigsh

from dprobws.graph import Graph
from dprobws.graphs.checks import check_count, check_kind
from dprobws.graphs.features import kmeans
from dprobws.graphs.laplacian import Laplacian
from dprobws.graphs.weights import Integers, grouped, strong_components, undirected_weights
from dprobws.runtime.memory import require_memory
from dprobws.solvers.arrays import Doubles

MAX_DIMENSIONS = 100_000
_COLUMNS_AT_ONCE = 16
# Inverse eigenvalues below this fraction of the largest are left for another search.
_RESOLVED_RATIO = 1e-4
_RESTARTS = 10
_ROUNDS = 100


@dataclass(frozen=True, eq=False)
class CommuteEmbedding:
    """A point for each node.

    Attributes
    ----------
    coordinates : array, shape (n, dimensions)
        Within a component, squared distances are commute times.
    components : array of int
        Each node's connected component. Times between two of them are infinite.

    Examples
    --------
    >>> path = dprobws.Graph.from_weights([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> dprobws.commute_embedding(path, 8).coordinates.shape
    (3, 8)
    """

    coordinates: Doubles
    components: NDArray[np.int32]

    def times(self, first: ArrayLike, second: ArrayLike) -> Doubles:
        """The commute times between two nodes, or two arrays of nodes that broadcast.

        Examples
        --------
        >>> path = dprobws.Graph.from_weights([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
        >>> embedding = dprobws.commute_embedding(path, 2, "spectral")
        >>> embedding.times(0, [1, 2]).round(3)
        array([4., 8.])
        """
        first, second = np.asarray(first), np.asarray(second)
        squares = np.sum((self.coordinates[first] - self.coordinates[second]) ** 2, axis=-1)
        return np.where(self.components[first] == self.components[second], squares, np.inf)

    def clusters(self, count: int, seed: int = 0) -> Integers:
        """A cluster from 0 to ``count - 1`` for each node, by the best of 10 runs of k-means.

        Components share a cluster only if they outnumber the clusters: the smallest are pooled.

        Parameters
        ----------
        count : int
            The number of clusters.
        seed : int
            Seeds the random numbers.

        Examples
        --------
        >>> path = dprobws.Graph.from_weights([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
        >>> embedding = dprobws.commute_embedding(path, 2, "spectral")
        >>> sorted(embedding.clusters(3).tolist())
        [0, 1, 2]
        """
        check_count(count, "the number of clusters", len(self.components))
        sizes = np.bincount(self.components)
        if len(sizes) >= count:
            ranks = np.argsort(np.argsort(-sizes, kind="stable"))
            return np.minimum(ranks, count - 1)[self.components]
        points = self.coordinates
        if len(sizes) > 1:  # Move components so far apart that no cluster spans two.
            apart = 10 * np.linalg.norm(points) * np.eye(len(sizes))
            points = np.hstack([points, apart[self.components]])
        return kmeans(points, count, _ROUNDS, _RESTARTS, seed).labels_.astype(np.int64)


def commute_embedding(
    graph: Graph, dimensions: int = 128, kind: str = "random", seed: int = 0
) -> CommuteEmbedding:
    """Embed an undirected graph, in time and memory nearly linear in its edges.

    ``kind="random"`` projects the exact embedding at random. Every commute time is unbiased, with
    a relative standard deviation of at most ``sqrt(2 / dimensions)``. ``kind="spectral"`` keeps
    the walk's slowest modes instead. That understates times, but drops the part that only reflects
    degrees, which suits clustering; with ``n - 1`` dimensions it is exact.

    Parameters
    ----------
    graph : Graph
        An undirected graph.
    dimensions : int
        The number of coordinates for each node.
    kind : {"random", "spectral"}
        A random projection, or the slowest modes.
    seed : int
        Seeds the random numbers.

    References
    ----------
    Spielman and Srivastava, "Graph Sparsification by Effective Resistances", STOC 2008.

    Examples
    --------
    >>> path = dprobws.Graph.from_weights([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> embedding = dprobws.commute_embedding(path, 2, "spectral")
    >>> embedding.times(0, 2).round(3).item()
    8.0
    """
    embedders = {"random": _random_projection, "spectral": _slowest_modes}
    check_kind(kind, embedders)
    check_count(dimensions, "dimensions", MAX_DIMENSIONS)
    count = graph.node_count
    require_memory(32 * count * dimensions, count, "The embedding", "nodes")
    weights = undirected_weights(graph, "a commute-time embedding")
    components = strong_components(count, *graph.edges()[:2])
    rng = np.random.default_rng(seed)
    coordinates = np.zeros((count, dimensions))
    for nodes in grouped(components, components.max() + 1):
        if len(nodes) > 1:
            laplacian = Laplacian(weights[nodes][:, nodes], rng)
            points = embedders[kind](laplacian, dimensions, rng)
            coordinates[nodes, : points.shape[1]] = np.sqrt(laplacian.degrees.sum()) * points
    return CommuteEmbedding(coordinates, components)


def commute_clusters(graph: Graph, count: int, seed: int = 0) -> Integers:
    """Split an undirected graph into `count` clusters by its `count` slowest modes.

    Parameters
    ----------
    graph : Graph
        An undirected graph.
    count : int
        The number of clusters.
    seed : int
        Seeds the random numbers.

    Returns
    -------
    array of int
        A cluster from 0 to ``count - 1`` for each node.

    Examples
    --------
    >>> pairs = dprobws.undirected(dprobws.Graph.from_edges(4, [0, 1, 2], [1, 2, 3], [0, 5, 0]))
    >>> clusters = dprobws.commute_clusters(pairs, 2)
    >>> (clusters == clusters[0]).tolist()
    [True, True, False, False]
    """
    check_count(count, "the number of clusters", graph.node_count)
    return commute_embedding(graph, count, "spectral", seed).clusters(count, seed)


def _random_projection(laplacian: Laplacian, dimensions: int, rng: np.random.Generator) -> Doubles:
    """Potentials whose covariance is the Laplacian's pseudo-inverse."""
    degrees = laplacian.degrees
    points = np.empty((len(degrees), dimensions))
    tolerance = 1e-3 / np.sqrt(len(degrees))  # The energy of a column is about the node count.
    for start in range(0, dimensions, _COLUMNS_AT_ONCE):
        block = points[:, start : start + _COLUMNS_AT_ONCE]
        block[:] = laplacian.solve(laplacian.random_currents(block.shape[1], rng), tolerance)
    return (points - degrees @ points / degrees.sum()) / np.sqrt(dimensions)


def _slowest_modes(laplacian: Laplacian, dimensions: int, rng: np.random.Generator) -> Doubles:
    """The solutions of ``L v = s D v`` with least ``s > 0``, each over the root of its ``s``.

    Rounding errors of very slow modes hide the others, so search again with those deflated.
    """
    degrees = laplacian.degrees[:, None]
    count, roots = len(degrees), np.sqrt(degrees)
    modes = np.full((count, 1), degrees.sum() ** -0.5)
    inverse_eigenvalues = np.empty(0)

    def potentials(vectors: Doubles) -> Doubles:
        """The inverse Laplacian, on what is left of the vectors beside the known modes."""
        currents = roots * vectors.reshape(count, -1)
        solved = laplacian.solve(currents - degrees * (modes @ (modes.T @ currents)), 1e-7)
        return solved - modes @ (modes.T @ (degrees * solved))

    while wanted := min(dimensions, count - 1) - len(inverse_eigenvalues):
        if count <= max(4 * wanted, 64):
            values, vectors = np.linalg.eigh(roots * potentials(np.eye(count)))
        else:
            inverse = LinearOperator((count, count), lambda v: roots * potentials(v), dtype=float)
            values, vectors = eigsh(inverse, wanted, v0=rng.normal(size=count), tol=1e-3)
        resolved = np.argsort(-values)[:wanted]
        resolved = resolved[values[resolved] >= _RESOLVED_RATIO * values.max()]
        # One more solve, rather than a division by the roots, which may be tiny at outliers.
        modes = np.hstack([modes, potentials(vectors[:, resolved]) / values[resolved]])
        inverse_eigenvalues = np.append(inverse_eigenvalues, values[resolved])
    return modes[:, 1:] * np.sqrt(inverse_eigenvalues)
