"""The graphs for editing one object: to repair its outline, and to split it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.morphology import reconstruction

from dprobws.costs.links import edges_to
from dprobws.costs.terms import CostTerms
from dprobws.features.filters import Floats
from dprobws.features.level import Level
from dprobws.features.ranges import Mask
from dprobws.graph import Graph

# Chosen on nuclei, membranes and photographs whose true outlines had been damaged or merged.
_REPAIR_GRADIENT_COST = 2.1
_HOLD_COST = 3.6
_HOLD_PER_DISTANCE = 18.0
_SPLIT_GRADIENT_COST = 2.0
_SPLIT_DEPTH_COST = 3.0


def holding_costs(mark: Mask, spacing: tuple[float, ...], reach: float) -> Floats:
    """The cost of each pixel's edge to its stored label, which falls with the distance from a mark.

    It is minus infinity past `reach`.
    """
    distances = ndimage.distance_transform_edt(~mark, spacing) / reach
    # A walker takes about the square of the reach to cross the neighbourhood.
    costs = 2 * math.log(reach) + _HOLD_COST - _HOLD_PER_DISTANCE * distances
    return np.where(distances < 1, costs, -np.inf).astype(np.float32)


def repair_graph(
    level: Level, seeds: NDArray[Any], stored: NDArray[Any], holding: Floats, walls: Mask
) -> Graph:
    """The image's grid, with an edge to each pixel's `stored` label where `holding` is finite."""
    terms = CostTerms(
        _REPAIR_GRADIENT_COST, label_costs=edges_to(stored, holding, holding > -np.inf)
    )
    return terms.graph(level, seeds, 1.0, None, walls)


def split_graph(level: Level, inside: Mask, dots: Mask) -> Graph:
    """Within an object, walkers drift away from its outline, so they seldom pass through a neck."""
    depth = ndimage.distance_transform_edt(np.pad(inside, 1), level.spacing)
    depth = depth[(slice(1, -1),) * inside.ndim].astype(np.float32)
    # Level the peaks without a dot, so that every walker drifts to one.
    depth = reconstruction(depth * dots, depth)
    terms = CostTerms(_SPLIT_GRADIENT_COST, np.float32(_SPLIT_DEPTH_COST) * depth / depth.max())
    return terms.graph(level, inside, 1.0, None, ~inside)
