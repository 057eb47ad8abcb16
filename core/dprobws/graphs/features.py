"""Tables of features, dense or sparse, their nearest rows and their k-means clusters."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from dprobws.errors import InputError
from dprobws.graph import Graph
from dprobws.graphs.checks import check_count
from dprobws.graphs.weights import Integers
from dprobws.runtime.memory import require_memory
from dprobws.runtime.progress import report
from dprobws.solvers.arrays import Doubles

FeatureTable = Any
"""A float64 table with a row per sample: an array, or a SciPy CSR array."""

_TREE_DIMENSIONS = 8  # Beyond this a k-d tree visits most of its leaves.
_QUERIES_AT_ONCE = 4096
_LARGEST = 1e150  # Its square still fits a float.


def neighbour_graph(features: Any, neighbours: int = 5, *, scale: float = 1.0) -> Graph:
    """A directed graph from each row of `features` to the rows nearest to it.

    An edge costs its Euclidean length over `scale`. The search is exact: ``O(n log n)`` for up to
    8 dense columns, otherwise ``O(n²)`` time in memory linear in ``n``.

    Parameters
    ----------
    features : array or SciPy sparse array, shape (n, columns)
        A row for each sample.
    neighbours : int
        The number of edges out of each node.
    scale : float
        The distance that costs 1.

    Examples
    --------
    >>> dprobws.neighbour_graph([[0], [1], [3]], 1).edges()
    (array([0, 1, 2]), array([1, 0, 1]), array([1., 1., 2.]))
    """
    points = checked_features(features)
    count = points.shape[0]
    if count < 2:
        raise InputError("a neighbour graph needs at least 2 rows of features")
    check_count(neighbours, "neighbours", count - 1)
    if not 0 < scale < np.inf:
        raise InputError(f"scale must be a positive number, not {scale!r}")
    require_memory(96 * count * neighbours, count, "A neighbour graph", "nodes")
    found, distances = nearest(points, points, neighbours + 1)
    others = found != np.arange(count)[:, None]
    others[others.all(axis=1), -1] = False  # Copies of a row can crowd it out of its own list.
    return Graph.from_edges(count, np.nonzero(others)[0], found[others], distances[others] / scale)


def checked_features(features: Any) -> FeatureTable:
    """The features, which may share memory with the argument."""
    table = features if sparse.issparse(features) else np.asarray(features)
    if table.ndim != 2 or 0 in table.shape or table.dtype.kind not in "biuf":
        raise InputError(
            f"features must be real numbers with a row per sample, not {table.dtype} {table.shape}"
        )
    if sparse.issparse(table):
        table = sparse.csr_array(table, dtype=np.float64, copy=True)
        # scikit-learn takes only 32-bit indices.
        table.indices, table.indptr = sparse.safely_cast_index_arrays(table)
    else:
        table = np.ascontiguousarray(table, np.float64)
    if not -_LARGEST < table.min() <= table.max() < _LARGEST:
        raise InputError(f"features must not be NaN, infinite or beyond {_LARGEST:g}")
    return table


def nearest(queries: FeatureTable, points: FeatureTable, count: int) -> tuple[Integers, Doubles]:
    """The `count` points nearest to each query, nearest first, and their distances."""
    from sklearn.neighbors import NearestNeighbors  # Slow to import.

    if not sparse.issparse(queries) and not sparse.issparse(points):
        # Products of rows far from the origin would lose their differences to rounding.
        middle = np.quantile(points[:: len(points) // 1000 + 1], 0.5, axis=0, method="lower")
        queries, points = queries - middle, points - middle
    is_low = points.shape[1] <= _TREE_DIMENSIONS and not sparse.issparse(queries)
    search = NearestNeighbors(n_neighbors=count, algorithm="kd_tree" if is_low else "brute")
    search.fit(points)
    parts = []
    for start in range(0, queries.shape[0], _QUERIES_AT_ONCE):
        report("Finding nearest neighbours", start / queries.shape[0])
        parts.append(search.kneighbors(queries[start : start + _QUERIES_AT_ONCE]))
    distances, found = map(np.concatenate, zip(*parts, strict=True))
    return found, distances


def kmeans(points: FeatureTable, count: int, rounds: int, runs: int, seed: int) -> Any:
    """scikit-learn's `KMeans`, fitted by the best of `runs` of at most `rounds` iterations."""
    from sklearn.cluster import KMeans  # Slow to import.
    from sklearn.exceptions import ConvergenceWarning

    report("Clustering")
    # It warns of fewer distinct points than clusters, which does no harm here.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return KMeans(count, n_init=runs, max_iter=rounds, tol=0, random_state=seed).fit(points)
