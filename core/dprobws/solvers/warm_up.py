"""Compiling the solvers before their first use."""

import numpy as np

from dprobws.graph import Graph
from dprobws.solvers.problem import Problem


def warm_up() -> None:
    """Run every 2-D solver on a small problem, which compiles it or loads it from the cache."""
    costs = np.random.default_rng(0).integers(0, 2, (4, 160, 160))
    costs[:, 4, 4:6] = 1
    costs[3, 4, 4] = costs[2, 4, 5] = 0  # A basin, which needs the wider number formats.
    seeds = np.zeros((160, 160), int)
    seeds[0, 0], seeds[-1, -1] = 1, 2
    grid = Problem(Graph.from_grid(costs.astype(np.float32), copy=False), seeds)
    grid.solve("forest")
    # A merged pair that ties, and one cost far above the rest.
    pair = Graph.from_edges(4, [1, 2, 1, 2, 1], [2, 1, 0, 3, 3], [0, 0, 1, 1, 1e4])
    Problem(pair, [1, 0, 0, 2]).solve("power-watershed")
    for mu in 0.1, 80, 1000:
        grid.solve("dprobws", mu)
