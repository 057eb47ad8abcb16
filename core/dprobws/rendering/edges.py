"""Edge strength for display: the largest cost of leaving each pixel."""

import math
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from dprobws.graph import Graph
from dprobws.rendering.viewport import Viewport

_SAMPLE_SIZE = 20_000
_HIGH_PERCENTILE = 99.5

_high_costs: WeakKeyDictionary[Graph, float] = WeakKeyDictionary()


def edge_strength(graph: Graph, viewport: Viewport) -> NDArray[np.float32]:
    """The costliest step out of each sample, from 0 to about 1 on one scale for the whole graph."""
    strongest = np.zeros(viewport.shape, np.float32)
    for plane in graph.grid_costs:
        costs = viewport.sample(plane).astype(np.float32)
        np.maximum(strongest, costs, out=strongest, where=costs < np.inf)
    strongest /= _high_cost(graph)
    return strongest


def _high_cost(graph: Graph) -> float:
    if graph not in _high_costs:
        costs = graph.grid_costs.reshape(-1)
        picks = np.random.default_rng(0).integers(costs.size, size=_SAMPLE_SIZE)
        sample = costs[picks][costs[picks] < math.inf]
        scale = np.percentile(sample, _HIGH_PERCENTILE) if sample.size else 0
        _high_costs[graph] = float(scale or sample.max(initial=0) or 1)
    return _high_costs[graph]
