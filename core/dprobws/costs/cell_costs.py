"""Costs for cells that fill the image and are divided by walls, such as membranes.

The image is read as heights, with the walls as valleys. The heights are the potential, so a walker
stays in its cell until it finds the seed.
"""

from dataclasses import dataclass

import numpy as np

from dprobws.costs.links import edges_to
from dprobws.costs.marks import mark_count
from dprobws.costs.model import Seeding
from dprobws.costs.nearest_seeds import nearest_seeds
from dprobws.costs.object_grid import ObjectGrid, logistic, softplus
from dprobws.costs.terms import CostTerms, LabelCosts
from dprobws.features.filters import Floats
from dprobws.features.level import Level

# Blurs and reaches, in cell radii.
_FINE_BLUR = 0.025
_WIDE_BLUR = 0.16
_SEED_BLUR = 0.08
_LIFT_REACH = 0.1
_FARTHEST = 60.0
# The usual height inside a cell, in standard deviations.
_INTERIOR = 0.5
# A few cells may well differ from each other, so plain gradients count for more among them.
_FEW_CELLS = 20
_MOST_GRADIENT_GAIN = 4.0
_QUANTUM = 0.5

# The rest is for a background without seeds. A path counts this much longer in a wall.
_WALL_SLOWNESS = 30.0
# A pixel is background beyond this many valleys or radii from every seed.
_MOST_VALLEYS = 0.6
_MOST_RADII = 12.0
# The log-odds of that, per valley and per radius.
_VALLEY_ODDS = 20.0
_RADIUS_ODDS = 1.5
_BACKGROUND_COST = 4.0


@dataclass(frozen=True)
class CellConstants:
    """``benchmarks/fit_instances.py`` searches for these. Heights are in standard deviations."""

    sharpening: float = 0.5
    """The strength of the unsharp mask that deepens thin walls."""
    depth: float = 1.4
    """Heights are clipped this far below the mean."""
    top: float = 1.4
    """And this far above it."""
    climb: float = 9.0
    """The potential per unit of height, in nats."""
    seed_lift: float = 1.0
    """How far the heights rise at a seed, so that walkers find it."""
    filling: float = 0.4
    """How far the valleys around a seed are filled, per unit of its darkness."""
    filling_reach: float = 0.3
    """How far that reaches, as a share of the way to the next label's seed."""
    dark_reach: float = 0.06
    """How much farther, per unit of the seed's darkness."""
    gradient_weight: float = 0.8


FITTED = CellConstants()


def cell_terms(
    level: Level, seeding: Seeding, heights: Floats, constants: CellConstants = FITTED
) -> CostTerms:
    """`heights` is low on walls, at any scale."""
    count = mark_count(seeding.seeds)
    grid = ObjectGrid(level, level.valid_count / count)
    heights = grid.blur_pixels(heights, _FINE_BLUR)
    known = heights if level.valid is None else heights[level.valid]
    heights = (heights - known.mean()) / max(known.std(), np.float32(1e-6))
    if level.valid is not None:
        heights[~level.valid] = -constants.depth
    blocks = grid.shrink(heights)
    heights += constants.sharpening * (heights - grid.enlarge(grid.blur(blocks, _WIDE_BLUR)))
    to_background = background_edges(level, seeding, logistic(3 * heights + 2))

    # A seed on a dark organelle would be walled in. Its cell is large if other seeds are far.
    sources, at_seeds = grid.shrink_seeds(seeding.seeds), grid.blur(blocks, _SEED_BLUR)
    flat = np.ones_like(blocks)
    paths = nearest_seeds(sources, flat, grid.spacing, _FARTHEST, at_seeds, flat, passes=1)
    nearest, runner_up = paths.distances
    darkness = np.maximum(_INTERIOR - paths.seed_values[0], 0)
    reach = constants.filling_reach + constants.dark_reach * np.minimum(darkness, 2)
    way = nearest / (nearest + np.minimum(runner_up, 4) + 1e-6) / reach
    filling = np.minimum(constants.filling * darkness, 1) * logistic(8 * (1 - way))
    heights += grid.enlarge(filling) * np.maximum(_INTERIOR - heights, 0)
    heights += grid.enlarge(constants.seed_lift * np.exp(nearest / -_LIFT_REACH))

    potential = constants.climb * np.clip(heights, -constants.depth, constants.top)
    gain = min(max(_FEW_CELLS / count, 1), _MOST_GRADIENT_GAIN)
    return CostTerms(
        gain * constants.gradient_weight, potential, label_costs=to_background, quantum=_QUANTUM
    )


def background_edges(level: Level, seeding: Seeding, inside: Floats) -> LabelCosts | None:
    """Edges to a background that has no seeds, from what lies beyond a wall from every seed.

    `inside` is 0 on walls and 1 between them. None if there is no such background.
    """
    background = seeding.background
    if background is None or np.any((seeding.whole or seeding).seeds == background):
        return None
    grid = ObjectGrid(level, level.valid_count / mark_count(seeding.seeds))
    slowness = 1 + np.float32(_WALL_SLOWNESS) * np.square(1 - inside)
    spacing = [distance / grid.radius for distance in level.spacing]
    sources = np.minimum(seeding.seeds, 1) * (seeding.seeds != background)
    paths = nearest_seeds(sources, slowness, spacing, _FARTHEST, inside, inside)
    odds = np.maximum(
        _VALLEY_ODDS * (paths.valleys[0] - _MOST_VALLEYS),
        _RADIUS_ODDS * (paths.distances[0] - _MOST_RADII),
    )
    return edges_to(background, _BACKGROUND_COST + softplus(-odds), where=odds > 0)
