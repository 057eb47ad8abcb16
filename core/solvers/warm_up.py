"""Compiling the solvers ahead of need."""

import numpy as np

from dprobws.core.graph import Graph
from dprobws.core.solvers.problem import Problem


def warm_up() -> None:
    """Run every 2-D solver on a small problem, the most used first. Later processes load them."""
    costs = np.random.default_rng(0).integers(0, 2, (4, 160, 160))
    costs[:, 4, 4:6] = 1
    costs[3, 4, 4] = costs[2, 4, 5] = 0  # A basin, which needs the wider number formats.
    seeds = np.zeros((160, 160), int)
    seeds[0, 0], seeds[-1, -1] = 1, 2
    grid = Problem(Graph.from_grid(costs), seeds)
    grid.solve("dprobws", 0.1)
    grid.solve("forest")
    Problem(Graph.from_edges(3, [1, 1], [0, 2], [0, 0]), [1, 0, 2]).solve("power-watershed")
    grid.solve("dprobws", 80.0)
    grid.solve("dprobws", 1000.0)
