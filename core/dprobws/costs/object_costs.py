"""Costs for objects that stand out from a background, such as nuclei.

The image is read as heights: 0 on the background and 1 on the average object. A soft outline
gives each pixel its odds of being an object, and shortest paths say which one. Both become edges
to labels, and the walk on the grid smooths them along the image's gradients.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from dprobws.blocks import connected_pieces
from dprobws.boxes import padded
from dprobws.costs.blobs import Blobs
from dprobws.costs.marks import Marks
from dprobws.costs.model import Seeding
from dprobws.costs.nearest_seeds import NearestSeeds, nearest_seeds
from dprobws.costs.object_grid import ObjectGrid, logistic, softplus, with_room_for
from dprobws.costs.seed_list import SeedList
from dprobws.costs.terms import CostTerms, LabelCosts
from dprobws.features import regions
from dprobws.features.filters import Floats
from dprobws.features.level import Level
from dprobws.features.ranges import Mask

# The radius is that of this share of the median object.
_CORE_SHARE = 0.6
# Blurs and reaches, in object radii.
_FINE_BLUR = 0.04
_SLOPE_BLUR = 0.09
_SEED_BLUR = 0.14
_WIDE_BLUR = 0.38
_SURROUNDINGS = 1.5
_NEAR_A_SEED = 0.3
_FARTHEST = 40.0
# In pixels.
_TROUGH_BLUR = 0.5
# Local contrast is measured against at least this height, so that noise makes no objects.
_LEAST_CONTRAST = 0.25
# Beside a patch that is darker than this, ordinary background would pass for an object.
_LOWEST_GROUND = -0.1
# Added to each object's own height, for a seed on something too faint to see.
_LEAST_HEIGHT = 0.15
# The rough mask that guides paths: its level, as a share of the local contrast, and its softness.
_ROUGH_LEVEL = 0.27
_ROUGH_WIDTH = 0.1
# Necks are also sought in a stricter, sharpened mask, which shows the seams between objects: its
# level, and the chance of being an object for what it leaves out.
_STRICT_LEVEL = 0.35
_SEAM_CHANCE = 0.6
# The shares of the foreground that seeds account for when few, and when nearly all, are marked.
_COVERAGE = (0.4, 0.85)
# One mark accounts for at most this many objects of the usual size.
_LARGEST_OBJECT = 3.0
# The height of an object without a seed, over the foreground's median. Dim ones must pass too.
_UNSEEDED_HEIGHT = 0.6
# The log-odds that a blob without a seed was overlooked, if all others have one, and the
# least height of such a blob over its surroundings.
_OVERLOOKED_ODDS = 0.15
_OVERLOOKED_HEIGHT = 0.4
# Edges to labels that cost this much more than a certain one are left out.
_DEAREST_EDGE = 6.0
# With `link_similar`, an edge to a label must be cheaper than the way out of an object.
_LINK_COST = 1.0
# The edge to the background is free below these log-odds, and this near the ground. Otherwise
# a minimum forest would rather drain a background without seeds into an object.
_SURE_BACKGROUND = -7.0
_FLAT_GROUND = 0.3
# More valleys than this make no difference.
_DEEP_VALLEY = 1.5
_QUANTUM = 0.5
_BLOCKS_PER_RADIUS = 6


@dataclass(frozen=True)
class ObjectConstants:
    """``benchmarks/fit_instances.py`` searches for these. Costs and log-odds are in nats."""

    outside_slowness: float = 4
    """How much longer a path counts outside the rough mask."""
    valley_slowness: float = 18
    """The same, per unit of height below the surroundings."""
    slope_slowness: float = 4
    """The same, per unit of slope."""
    head_start: float = 1.1
    """How much a seed's depth in the mask shortens its paths, so that large objects get more."""
    outline: float = 0.295
    """The height of the outline, as a share of that of the object."""
    own_height: float = 0.831
    """From one height for all objects (0) to each object's own (1)."""
    local_ground: float = 0.8
    """From one ground for the whole image (0) to the lowest height nearby (1)."""
    sharpening: float = 1.5
    """The strength of the unsharp mask that opens the gaps between objects."""
    steepness: float = 13
    """The log-odds of being an object, per unit of height above the outline."""
    distance_odds: float = 0.8
    """Their loss per unit of the logarithm of the path's length."""
    crowding_odds: float = 4
    """Their loss where two labels are equally near."""
    valley_odds: float = 20
    """Their loss per whole valley on the path, which keeps objects without seeds out."""
    dip_depth: float = 3
    """Among objects without seeds: the valley that a dip counts as, per unit of local contrast."""
    split_odds: float = 1.8
    """The log-odds between two objects, per radius of difference between their paths."""
    label_cost: float = 2
    """The cost of an edge to a certain label. A higher one smooths more."""
    gradient_weight: float = 0.15
    climb: float = 2
    """The potential of a certain pixel over that of one on an outline."""


FITTED = ObjectConstants()


class _Census(NamedTuple):
    """What the blobs under the marks, and those without any, say about the objects."""

    size: float
    """Of the usual object, in pixels."""
    unmarked: float
    """From 0 if nearly every object has a seed, to 1 if few have."""
    height: float
    """The median of the foreground."""
    linked_label: int

    @classmethod
    def of(
        cls, level: Level, objects: NDArray[Any], heights: Floats, accepted: Mask | None
    ) -> "_Census":
        listed = SeedList.of(objects)
        smooth = level.blur(heights, 1.0)
        mask = (smooth > 0.5) | (objects != 0)
        marks, blobs = Marks.of(listed), Blobs.of(mask, level.spacing)
        clumps = blobs.numbers.take(marks.places)
        shares = blobs.sizes[clumps] / np.bincount(clumps)[clumps]
        sizes = np.minimum(shares, blobs.ball_sizes[clumps])
        if accepted is not None:
            sizes = np.append(sizes, Blobs.of(accepted, level.spacing).ball_sizes[1:])
        size = float(np.median(sizes))
        covered = min(shares.sum(), _LARGEST_OBJECT * size * len(shares)) / blobs.sizes.sum()
        unmarked = float(np.interp(covered, _COVERAGE, (1, 0)))
        linked_label = int(listed.ids[_linked_rank(marks.ranks, clumps)])
        return cls(size, unmarked, float(np.median(smooth[mask])), linked_label)


def object_terms(
    level: Level, seeding: Seeding, heights: Floats, constants: ObjectConstants = FITTED
) -> CostTerms:
    """`seeding` names the background, and has seeds of at least one other label."""
    assert seeding.background is not None
    background, seeds = seeding.background, with_room_for(seeding.seeds, seeding.background)
    objects = np.where(seeds == background, 0, seeds)
    if level.valid is not None:
        heights = heights * level.valid
    # Coarse blocks dim small objects, so the scale is taken again at this level.
    listed = SeedList.of(objects)
    heights = heights / np.float32(max(listed.means(heights.take(listed.places)).mean(), 0.5))
    if seeding.excluded is not None:
        heights[seeding.excluded] = 0
    census = _Census.of(level, objects, heights, seeding.excluded)
    grid = ObjectGrid(level, _CORE_SHARE * census.size, _BLOCKS_PER_RADIUS)

    fine = grid.blur_pixels(heights, _FINE_BLUR)
    blocks = grid.shrink(fine)
    wide = grid.blur(blocks, _WIDE_BLUR)
    unmarked = 0.0 if seeding.link_similar else census.unmarked
    lowest, paths = _find_paths(grid, seeds, background, blocks, wide, unmarked, constants)
    lengths, runner_up = paths.distances
    lead = runner_up - lengths
    labels, is_reached = paths.labels, paths.labels[0] != 0
    crossed = np.where(is_reached, np.minimum(paths.valleys[0], _DEEP_VALLEY), _DEEP_VALLEY)
    is_unseeded = crossed > 0.5

    usual = np.float32(_UNSEEDED_HEIGHT * census.height)
    own = np.where(is_reached, np.maximum(paths.seed_values[0], 0), usual)
    if seeding.link_similar:
        own += (usual - own) * np.minimum(2 * crossed, 1)
    top = grid.blur(own + np.float32(_LEAST_HEIGHT), _SEED_BLUR) ** constants.own_height
    ground = constants.local_ground * np.minimum(lowest, top / 2)
    slope = np.divide(np.float32(constants.steepness), top - ground)
    offset = -slope * (ground + constants.sharpening * wide)
    offset -= constants.steepness * constants.outline + constants.crowding_odds * np.exp(-lead)
    if seeding.link_similar:
        is_unseeded |= (labels[0] == background) & (lengths > 2)
        labels = np.where(is_unseeded, census.linked_label, labels)
    else:
        offset -= constants.distance_odds * np.log(np.maximum(lengths, 0) / 2 + _NEAR_A_SEED)
        # Only a valley's far side is another object, however high it stands.
        offset -= constants.valley_odds * np.square(crossed) * np.maximum(wide, 1)
        # Far from every seed, any label serves to show doubt.
        stand_ins = np.reshape(listed.ids[[0, -1]], (2,) + (1,) * seeds.ndim)
        labels = np.where(labels != 0, labels, stand_ins)
    odds = grid.enlarge(np.float32(1 + constants.sharpening) * slope) * fine + grid.enlarge(offset)
    split = np.where(paths.labels[1] != 0, constants.split_odds * lead, np.float32(30))
    split = grid.enlarge(split)

    # Blurred, so that even a crisp outline is a trough that holds back the minimum forest too.
    side = level.blur(np.tanh(odds / 2), _TROUGH_BLUR)
    potential = np.float32(constants.climb) * np.maximum(-side, side * np.tanh(split / 2))
    if unmarked < 1 and not seeding.link_similar and len(listed.ids) > 1:
        # A blob that alone has no seed stays background, but is as likely either neighbour's.
        is_blob = is_unseeded & (wide - lowest > _OVERLOOKED_HEIGHT)
        is_overlooked = grid.repeat(is_blob) & (odds < -1)
        odds[is_overlooked] = _OVERLOOKED_ODDS + np.log(1 - unmarked)
        split[is_overlooked] = 0
    heads = np.stack([*map(grid.repeat, labels), np.full(level.shape, background, labels.dtype)])
    costs = _label_costs(odds, split, _LINK_COST if seeding.link_similar else constants.label_cost)
    costs[2][grid.repeat(wide - lowest < _FLAT_GROUND) & (odds < _SURE_BACKGROUND)] = 0
    return CostTerms(
        constants.gradient_weight, potential, label_costs=LabelCosts(heads, costs), quantum=_QUANTUM
    )


def _label_costs(odds: Floats, split: Floats, least: float) -> Floats:
    """To the nearest label, the runner-up and the background, from the two log-odds."""
    not_background, not_first = softplus(odds), softplus(split)
    as_second = not_background - odds + not_first
    costs = np.stack([as_second - split, as_second, not_background])
    costs[costs > _DEAREST_EDGE] = np.inf
    costs += np.float32(least)
    return costs


def _find_paths(
    grid: ObjectGrid,
    seeds: NDArray[Any],
    background: int,
    heights: Floats,
    wide: Floats,
    unmarked: float,
    constants: ObjectConstants,
) -> tuple[Floats, NearestSeeds]:
    """The lowest height near each block, and the shortest paths to it from the objects' seeds."""
    smooth, window = grid.blur(heights, _SEED_BLUR), grid.window(_SURROUNDINGS)
    lowest = grid.blur(ndimage.minimum_filter(smooth, window).clip(_LOWEST_GROUND), _WIDE_BLUR)
    contrast = grid.blur(ndimage.maximum_filter(smooth, window), _WIDE_BLUR) - lowest
    contrast = np.maximum(contrast, 0) + np.float32(_LEAST_CONTRAST)
    inside = logistic(((heights - lowest) / contrast - _ROUGH_LEVEL) / _ROUGH_WIDTH)
    slowness = constants.valley_slowness * np.maximum(wide - heights, 0)
    slowness += constants.slope_slowness * grid.slope(grid.blur(heights, _SLOPE_BLUR))
    slowness = 1 + slowness / contrast + constants.outside_slowness * (1 - inside)

    # A background seed on something that looks like an object competes for it as an object would.
    sources = grid.shrink_seeds(np.where(seeds == background, 0, seeds))
    corrections = (grid.shrink_seeds(seeds == background) != 0) & (smooth > 0.5) & (inside > 0.5)
    sources[corrections & (sources == 0)] = background
    depths, relief = _depth_in(inside > 0.5, grid.spacing), inside
    if heights.ndim == 2:  # In a volume, the dips inside an object are as deep as those between.
        relief = inside + np.float32(unmarked * constants.dip_depth) * smooth / contrast
    starts = -constants.head_start * depths
    paths = nearest_seeds(sources, slowness, grid.spacing, _FARTHEST, smooth, relief, starts)
    if unmarked:
        sharpened = heights + constants.sharpening * (heights - wide)
        cores = sharpened - lowest > _STRICT_LEVEL * contrast
        paths.valleys[0][_beyond_necks(grid, depths, cores, sources)] += unmarked * _DEEP_VALLEY
    return lowest, paths


def _beyond_necks(grid: ObjectGrid, depths: Floats, cores: Mask, sources: NDArray[Any]) -> Mask:
    """The objects without seeds that touch seeded ones."""
    from dprobws.features import splitting  # It loads scikit-image.

    clumps, beyond = connected_pieces(depths > 0), np.zeros_like(cores)
    seeded = np.isin(clumps, clumps[sources != 0]) & (clumps != 0)
    for tight in ndimage.find_objects(seeded.view(np.uint8)):
        box = padded(tight, 1, seeded.shape)
        chances = (seeded[box] * np.where(cores[box], 1, _SEAM_CHANCE)).astype(np.float32)
        radius = float(depths[seeded].max())
        bodies = splitting.split_objects(chances, np.zeros_like(chances), radius, grid.spacing)
        beyond[box] = (bodies > 0) & (regions.means(bodies, sources[box] != 0) == 0)[bodies]
    return beyond


def _depth_in(mask: Mask, spacing: list[float]) -> Floats:
    return np.zeros(mask.shape, np.float32) if mask.all() else regions.distance_to(~mask, spacing)


def _linked_rank(ranks: NDArray[np.intp], clumps: NDArray[np.int32]) -> int:
    """The label for objects without seeds: the one that has most clumps to itself.

    Labels that only split a clump therefore take nothing else. Both arrays have an entry per mark.
    """
    clumps, ranks = np.unique([clumps, ranks], axis=1)
    is_alone = np.bincount(clumps)[clumps] == 1
    return int(np.argmax(np.bincount(ranks, 1 + len(ranks) * is_alone)))
