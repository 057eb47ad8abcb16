"""Sorting the seeds into strokes, which teach the whole image, and small marks, which act nearby.

This is what keeps a correction local: a dot beside a label's strokes changes no colour model.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.costs.marks import Marks
from dprobws.costs.model import Seeding
from dprobws.costs.seed_list import SeedList
from dprobws.costs.strokes.region_graph import RegionGraph
from dprobws.features.filters import Floats
from dprobws.features.level import Level
from dprobws.features.superpixels import Superpixels, pixel_size

# A mark is small if its radius of gyration is below both: this share of the image's diagonal, and
# this share of that of its label's largest mark.
_SMALL_RADIUS = 0.015
_SMALL_BESIDE_LARGEST = 0.5
# A background without strokes is assumed on the border, wherever that is at least this far from the
# objects, as a share of the 90th percentile of the border's geodesic distances from them.
_ASSUMED_BEYOND = 0.35


class SmallMark(NamedTuple):
    label: int
    regions: NDArray[np.intp]
    centre: Floats


class SortedSeeds(NamedTuple):
    """Labels count from 0, in the order of `ids`.

    Attributes
    ----------
    background
        The label that is marked as the background, if any.
    is_assumed
        Whether that label has no strokes, so that the border stands in for them.
    counts
        ``(labels, regions)``: how many pixels of strokes each region has.
    points
        For each label, the positions of those pixels.
    usable
        The share of each region that is neither a margin, nor without data, nor accepted.
    """

    ids: NDArray[Any]
    background: int | None
    is_assumed: bool
    counts: Floats
    points: list[Floats]
    small: list[SmallMark]
    usable: Floats

    @classmethod
    def of(cls, graph: RegionGraph, level: Level, seeding: Seeding) -> "SortedSeeds":
        """`level` and the seeds are on the coarse grid."""
        listed, regions = SeedList.of(seeding.seeds), graph.regions
        ids, marks, size = listed.ids_with(seeding.background), Marks.of(listed), pixel_size(level)
        background = ids.tolist().index(seeding.background) if seeding.background else None
        places = np.transpose(np.unravel_index(listed.places, level.shape))
        points = ((places + 0.5) * size).astype(np.float32)
        in_region = regions.index.take(listed.places)

        radii, centres = marks.radii(size), (marks.centres + 0.5) * size
        largest = np.zeros(len(ids))
        np.maximum.at(largest, marks.ranks, radii)
        # If a label has only dots, none counts as small: there is nothing else to learn from.
        largest[largest < _SMALL_RADIUS / 2] = 0
        if background is not None and len(ids) > 1:
            largest[background] = np.inf
        is_small = radii < np.minimum(_SMALL_RADIUS, _SMALL_BESIDE_LARGEST * largest[marks.ranks])

        small = [
            SmallMark(marks.ranks[mark], np.unique(in_region[marks.numbers == mark]), centres[mark])
            for mark in np.flatnonzero(is_small)
        ]
        taught = ~is_small[marks.numbers]
        ranks, in_region, points = listed.ranks[taught], in_region[taught], points[taught]
        counts = np.zeros((len(ids), len(regions)), np.float32)
        np.add.at(counts, (ranks, in_region), 1)
        by_label = [points[ranks == label] for label in range(len(ids))]
        is_assumed = background is not None and not counts[background].any()
        if background is not None and is_assumed:
            assumed = _far_border(graph, np.flatnonzero(counts.any(0)))
            counts[background, assumed], by_label[background] = 1, regions.centres[assumed]
        usable = _usable_shares(regions, level, seeding)
        return cls(ids, background, is_assumed, counts, by_label, small, usable)


def _usable_shares(regions: Superpixels, level: Level, seeding: Seeding) -> Floats:
    unusable = np.zeros(level.shape, bool) if level.valid is None else ~level.valid
    if seeding.excluded is not None:
        unusable |= seeding.excluded
    counts = np.bincount(regions.index[unusable], minlength=len(regions))
    return (1 - counts / regions.sizes).astype(np.float32)


def _far_border(graph: RegionGraph, seeded: NDArray[np.intp]) -> NDArray[np.intp]:
    border = np.flatnonzero(graph.border)
    distances = graph.geodesic(seeded)[border]
    return border[distances >= _ASSUMED_BEYOND * np.quantile(distances, 0.9)]
