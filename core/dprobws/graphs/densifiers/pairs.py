"""The unknowns of a densifier: one weight for each pair of nodes that may be joined."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from dprobws.solvers.arrays import Doubles


class Optimum(NamedTuple):
    """What a program answers, to its solver's tolerance."""

    weights: Doubles
    """One for each of the pairs."""
    bound: float
    """The least bound that those weights obey."""
    embedding: Doubles
    """A point for each node. Their squared distances are the dual's metric."""


class Pairs:
    """The pairs within each connected component, in units that keep the programs well scaled.

    Attributes
    ----------
    weights, total
        The graph's own weight on each pair, and their sum ``m(G)``.
    basis
        A column for each edge of a maximum spanning forest: 1 on one side of that edge, over the
        root of that cut's weight. In this basis a weak bridge counts as much as a strong edge.
    scales
        The unit of each pair's unknown: the root of about the most weight that it can be given.
        A weak pair then has the same magnitude in the primal and in the dual.
    """

    def __init__(self, matrix: Doubles, bound: float) -> None:
        self.matrix, self.bound = matrix, bound
        links = sparse.csr_array(matrix)
        self.components = connected_components(links)[1]
        self.first, self.second = np.nonzero(
            np.triu(self.components[:, None] == self.components, 1)
        )
        self.weights = matrix[self.first, self.second]
        self.total = float(self.weights.sum())
        forest = minimum_spanning_tree(-links)
        roots = np.unique(self.components, return_index=True)[1]
        below = np.eye(len(matrix))
        for root in roots:
            order, parents = breadth_first_order(forest, root, directed=False)
            for node in order[1:]:
                below[node] += below[parents[node]]
        sides = np.delete(below, roots, axis=1)
        self.basis = sides / np.sqrt(cut_weights(matrix, sides.T))
        self.scales = np.sqrt(np.minimum(1, bound / self.squared_distances(self.basis)))

    def to_matrix(self, weights: Doubles) -> Doubles:
        """The pairs' weights as a symmetric matrix."""
        upper = np.zeros_like(self.matrix)
        upper[self.first, self.second] = weights
        return upper + upper.T

    def squared_distances(self, points: Doubles) -> Doubles:
        return squareform(pdist(points, "sqeuclidean"))[self.first, self.second]


def cut_weights(matrix: Doubles, sides: Doubles) -> Doubles:
    """The weight that crosses each cut. A row of `sides` is 1 on one side and 0 on the other."""
    return np.sum(sides @ matrix * (1 - sides), axis=1)
