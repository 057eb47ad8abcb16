"""DProbWS's linear system, and Intel's PARDISO as a general sparse solver of it."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dprobws import Graph

IS_INSTALLED = find_spec("pypardiso") is not None  # It runs only on x86.

_STRUCTURALLY_SYMMETRIC = 1
# By their numbers in PARDISO's manual. The matrix is diagonally dominant, so scaling, matching and
# iterative refinement are left off.
_SETTINGS = {
    1: 1,  # Use these settings in place of the defaults.
    2: 3,  # Order by parallel nested dissection; minimum degree is slower here.
    10: 30,  # Perturb only pivots below 1e-30.
}


def linear_system(graph: Graph, seeds: NDArray[Any], mu: float) -> tuple[Any, NDArray[np.float64]]:
    """The out-Laplacian of the unseeded nodes, and a right-hand side for each label but the last.

    The graph must list its label edges, as those of `image_graph` do.
    """
    tails, heads, costs = graph.edges()
    labels, count = seeds.ravel(), graph.node_count
    free = labels == 0
    weights = sparse.csr_array((np.exp(-mu * costs), (tails, heads)), (count, count))[free]
    laplacian = (sparse.diags_array(weights.sum(axis=1)) - weights[:, free]).tocsr()
    laplacian.sort_indices()
    is_seed_of = labels[:, None] == np.unique(labels[~free])[:-1]
    return laplacian, weights @ is_seed_of.astype(float)


def solve_system(matrix: Any, right_sides: NDArray[np.float64]) -> NDArray[np.float64]:
    """Order, factorise and substitute, in float64 and on all cores."""
    from pypardiso import ps as solver  # Making another would search for the library again.

    solver.set_matrix_type(_STRUCTURALLY_SYMMETRIC)
    for number, value in _SETTINGS.items():
        solver.set_iparm(number, value)
    solution = solver.solve(matrix, right_sides)
    solver.free_memory(everything=True)
    return solution
