"""Recognising seeds that mark many objects of one kind, such as nuclei or cells.

Every test here is a ramp and not a threshold, so that one more seed moves the costs only a little.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.costs.blobs import Blobs
from dprobws.costs.marks import Marks
from dprobws.costs.model import Seeding
from dprobws.costs.seed_colours import Colours, ObjectColours, SeedColours
from dprobws.features.level import Level

# Each pair is a ramp: the value at which a test gives 0, and that at which it gives 1.
_DOTS_ON_A_BACKGROUND = (1.5, 4.0)
_DOTS_BETWEEN_WALLS = (5.0, 12.0)
_CELL_LIKENESS = (0.02, 0.08)
# A background's colour, along the line from the image's mean (0) to the other labels' (1).
_BACKGROUND_SIDE = (0.5, 0.2)
# The extent of its marks over that of other labels, or else the share of pixels that look like it.
_BACKGROUND_MARK = (4.0, 8.0)
_BACKGROUND_AREA = (0.45, 0.55)
# An area's distance from the objects' colour, as a share of their contrast with the background.
_AREA_COLOUR = (0.3, 0.45)
_STROKE_ELONGATION = 4.0
# A background that fills the image lies near its mean colour, on the scale of `_BACKGROUND_SIDE`.
_NEAR_THE_MEAN = (-3.0, -1.5)
# A cell of middling colour also looks like most of the image, so the other labels must stand out.
_LIKENESS_BY_AREA = (0.45, 0.65)

# The likeness of objects that is enough, by the number of dots: many are seldom anything else.
_ENOUGH_LIKENESS = {2: 0.85, 4: 0.72, 10: 0.68, 30: 0.45}
_LIKENESS_RAMP = 0.12
# With `link_similar`, a few marks stand for this many.
_DOTS_IF_LINKED = 10.0
# Blobs like the marked ones count as dots: by their number, by their share of the foreground, and
# by the one-sidedness of the image's colours.
_LIKE_BLOBS = (5.5, 9.0)
_LIKE_SHARE = (0.4, 0.65)
_ONE_SIDED = (0.55, 0.7)
# Such a blob is at least this share of a marked one in size, and at most this many times as thick.
_SMALLEST_LIKE = 0.25
_THICKEST_LIKE = 2.5


class Instances(NamedTuple):
    """From 0 to 1, how clearly the seeds mark objects on a background, or cells between walls."""

    object_weight: float
    background: int
    cell_weight: float
    cells: ObjectColours

    @property
    def weight(self) -> float:
        """How clearly they mark either."""
        return min(self.object_weight + self.cell_weight, 1.0)


def recognise(level: Level, seeding: Seeding) -> Instances:
    """`level` and the seeds are on the coarse grid, so that previews and results agree."""
    colours = SeedColours.of(level, seeding.seeds)
    marks, ids = Marks.of(colours.listed), colours.listed.ids
    cells = ObjectColours(np.zeros(len(level.features)), colours.means.mean(0), colours.covariance)
    cell_weight = _ramp(min(marks.dot_count(), len(ids)), _DOTS_BETWEEN_WALLS)
    cell_weight *= _ramp(cells.likeness(colours.means, 0.0), _CELL_LIKENESS)
    rank = colours.rank(seeding.background)
    is_unseeded = seeding.background is not None and rank < 0
    if len(ids) == 1 and not is_unseeded:
        return Instances(0.0, 0, 0.0, cells)

    share = 1.0
    if seeding.background is None:
        rank, share = _guess_background(colours, marks)
    elif not is_unseeded:
        share = _ramp(_sides(colours)[0][rank], _BACKGROUND_SIDE)
    objects, likeness = colours.on_background(rank)
    background = int(ids[rank]) if seeding.background is None else seeding.background
    if not share or likeness <= min(_ENOUGH_LIKENESS.values()) - _LIKENESS_RAMP:
        # No number of dots would be enough, so the blobs need not be counted.
        cell_weight *= 1 - share if seeding.background is None else 1
        return Instances(0.0, background, cell_weight, cells)
    # Marks on one clump may be on the parts of one object, so they count for less.
    marked = (seeding.seeds != 0) & (seeding.seeds != background)
    blobs = Blobs.of((objects.heights(level) > 0.5) | marked, level.spacing)
    clumps = np.unique(blobs.numbers[marked])
    dots = marks.dot_count(without=rank) * math.sqrt(len(clumps) / np.sum(marks.ranks != rank))
    crowd = _crowd(blobs, clumps) * _ramp(objects.one_sidedness(colours.sample), _ONE_SIDED)
    dots = max(dots, _DOTS_ON_A_BACKGROUND[1] * crowd * min(dots, 1))
    if marked.ndim == 3:  # The colours of a dot would take every object that touches its own.
        dots = max(dots, _DOTS_ON_A_BACKGROUND[1] * min(dots, 1) ** 2)
    dots = max(dots, _DOTS_IF_LINKED if seeding.link_similar else 1)
    enough = np.interp(math.log(dots), np.log([*_ENOUGH_LIKENESS]), [*_ENOUGH_LIKENESS.values()])
    alike = _ramp(likeness, (enough - _LIKENESS_RAMP, enough))
    object_weight = share * alike * _ramp(dots, _DOTS_ON_A_BACKGROUND)
    object_weight *= 1 - _second_area(colours, marks, rank, objects)
    # A marked background rules out cells only as far as the objects stand out from it.
    cell_weight *= 1 - (share if seeding.background is None else share * alike)
    return Instances(object_weight, background, cell_weight, cells)


def _second_area(colours: SeedColours, marks: Marks, rank: int, objects: ObjectColours) -> float:
    """From 0 to 1, how clearly a label beside the background `rank` is an area, such as stroma.

    It has long strokes, and not the objects' colour. Costs for objects would give it away in part.
    """
    is_other = marks.ranks != rank
    is_stroke = is_other & (marks.elongations > _STROKE_ELONGATION)
    strokes = np.bincount(marks.ranks, marks.sizes * is_stroke)
    size = strokes.max() / np.median(marks.sizes[is_other])
    offset = colours.means[strokes.argmax()] - objects.ground - objects.contrast
    unlike = np.linalg.norm(offset) / (np.linalg.norm(objects.contrast) + 1e-6)
    return _ramp(size, _BACKGROUND_MARK) * _ramp(unlike, _AREA_COLOUR)


def _crowd(blobs: Blobs, marked: NDArray[np.int32]) -> float:
    """From 0 to 1, how clearly the foreground consists of many blobs like the `marked` ones."""
    usual = np.median(blobs.ball_sizes[marked])
    is_like = blobs.sizes >= max(_SMALLEST_LIKE * usual, 2)
    is_like &= blobs.ball_sizes < _THICKEST_LIKE**blobs.numbers.ndim * usual
    share = blobs.sizes[is_like].sum() / blobs.sizes.sum()
    return _ramp(is_like.sum(), _LIKE_BLOBS) * _ramp(share, _LIKE_SHARE)


def _sides(colours: SeedColours) -> tuple[Colours, Colours]:
    """Each label's place from the image's mean colour (0) to the other labels' (1); and theirs."""
    means = colours.means
    others = (means.sum(0) - means) / (len(means) - 1)
    return (means * others).sum(1) / (np.square(others).sum(1) + 1e-6), others


def _guess_background(colours: SeedColours, marks: Marks) -> tuple[int, float]:
    """The rank of the label that lies between the others, and by how much it leads any rival.

    It lies on the far side of the image's mean colour from them. It also has far larger marks, or
    looks like most of the image: a dot that fell on a dark organelle is no background.
    """
    (sides, others), extents = _sides(colours), marks.extents()
    boldest = int(extents.argmax())
    on_far_side = [_ramp(side, _BACKGROUND_SIDE) for side in sides]
    by_mark = _ramp(extents[boldest] / np.median(np.delete(extents, boldest)), _BACKGROUND_MARK)
    by_mark *= on_far_side[boldest]

    def score(rank: int) -> float:
        own, rest = (np.square(colours.sample - of[rank]).sum(1) for of in (colours.means, others))
        by_area = on_far_side[rank] * _ramp(np.mean(own < rest), _BACKGROUND_AREA)
        by_area *= _ramp(sides[rank], _NEAR_THE_MEAN)
        by_area *= _ramp(colours.on_background(rank)[1], _LIKENESS_BY_AREA)
        return (1 - by_mark) * by_area + (by_mark if rank == boldest else 0)

    candidates = {boldest, *np.argsort(sides, kind="stable")[:2].tolist()}
    (rival, _), (best, rank) = sorted((score(rank), rank) for rank in candidates)[-2:]
    return rank, best - rival


def _ramp(value: Any, ends: tuple[Any, Any]) -> float:
    start, end = ends
    return float(min(max((value - start) / (end - start), 0), 1))
