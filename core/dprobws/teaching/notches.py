"""Cutting clumps between notches in their outlines.

Objects that lie side by side have no neck for a watershed to find, but the outline turns inward
where they meet (Kumar et al. 2006, "A rule-based approach for robust clump splitting").
"""

import math

import numpy as np
from scipy import ndimage

from dprobws.features import regions
from dprobws.features.ranges import Mask
from dprobws.features.regions import Regions
from dprobws.runtime.kernels import kernel, subkernel
from dprobws.teaching.appearance import Grid
from dprobws.teaching.outline import Points, smooth_outline

# The outline's turn at a point is measured between arms of this many radii.
_ARM = 0.4
# In radians: the least turn of a notch, and how far a cut may stray from where its notches point.
_LEAST_TURN = 0.1
_MOST_STRAY = 1.25
# A clump and its parts have at least these shares of the usual size.
_SMALLEST_CLUMP = 0.5
_SMALLEST_PART = 0.1
# A cut's score is the sum of its notches' turns, less this weight of its length over the root of
# the smaller part's size, plus this weight of the logarithm of the clump's size in usual objects.
_LENGTH_WEIGHT = 0.7
_SIZE_WEIGHT = 0.7
_LEAST_SCORE = 1.3
# A clump gains no more from its size than one of this many objects.
_MOST_OBJECTS = 4.0


def cut_at_notches(objects: Regions, grid: Grid) -> Regions:
    """The objects, with a new number for each part that is cut off. Volumes stay as they are."""
    if objects.ndim != 2:
        return objects
    objects, count = objects.copy(), int(objects.max())
    for number, box in enumerate(ndimage.find_objects(objects), 1):
        clumps = [objects[box] == number]
        while clumps:
            clump = clumps.pop()
            if (part := _best_part(clump, grid)) is not None:
                count += 1
                objects[box][part] = count
                clumps += [part, clump & ~part]
    return objects


def _best_part(clump: Mask, grid: Grid) -> Mask | None:
    """The part that the best cut takes off, if any cut is good enough."""
    size = int(np.count_nonzero(clump))
    if size < _SMALLEST_CLUMP * grid.usual_size:
        return None
    outline, arm = smooth_outline(clump), max(3, round(_ARM * grid.radius))
    smallest = _SMALLEST_PART * grid.usual_size
    score, first, second = _best_cut(outline, np.array(grid.spacing, float), arm, size, smallest)
    if score + _SIZE_WEIGHT * math.log(min(size / grid.usual_size, _MOST_OBJECTS)) < _LEAST_SCORE:
        return None
    return _part_beyond(clump, outline[first], outline[second])


@kernel
def _best_cut(
    outline: Points, spacing: Points, arm: int, size: int, smallest: float
) -> tuple[float, int, int]:
    """The score of the best cut, without the clump's size, and the points at its ends."""
    count = len(outline)
    # Points and directions are complex numbers, in units of length.
    points, inward = np.empty(count, np.complex128), np.empty(count, np.complex128)
    turns, swept = np.empty(count), np.zeros(count)
    for at in range(count):
        points[at] = complex(outline[at, 0] * spacing[0], outline[at, 1] * spacing[1])
        if at:
            swept[at] = swept[at - 1] + _cross(outline, at - 1, at)
    for at in range(count):
        before = _unit(points[(at - arm) % count] - points[at])
        after = _unit(points[(at + arm) % count] - points[at])
        turn = -after * before.conjugate()
        turns[at], inward[at] = math.atan2(turn.imag, turn.real), _unit(-before - after)
    sign = -np.sign(turns.sum())  # An outline turns outward on the whole.
    for at in range(count):
        turns[at] *= sign

    notches = [at for at in range(count) if turns[at] > _LEAST_TURN and _is_peak(turns, at, arm)]
    best = -math.inf, 0, 0
    for rank, first in enumerate(notches):
        for second in notches[rank + 1 :]:
            chord = points[second] - points[first]
            back = _unit(chord).conjugate()
            along = min((inward[first] * back).real, -(inward[second] * back).real)
            enclosed = abs(swept[second] - swept[first] + _cross(outline, second, first)) / 2
            smaller = min(enclosed, size - enclosed)
            if along > math.cos(_MOST_STRAY) and smaller >= smallest:
                width = abs(chord) / math.sqrt(smaller * spacing[0] * spacing[1])
                score = turns[first] + turns[second] - _LENGTH_WEIGHT * width
                if score > best[0]:
                    best = score, first, second
    return best


@subkernel
def _is_peak(values: Points, at: int, reach: int) -> bool:
    """Whether no value within `reach` along a closed line is greater."""
    is_peak = True
    for other in range(at - reach, at + reach + 1):
        is_peak &= values[other % len(values)] <= values[at]
    return is_peak


@subkernel
def _cross(points: Points, first: int, second: int) -> float:
    """Twice the signed area of the triangle between the origin and two points."""
    return float(points[first, 0] * points[second, 1] - points[first, 1] * points[second, 0])


@subkernel
def _unit(vector: complex) -> complex:
    return vector / max(abs(vector), 1e-9)


def _part_beyond(clump: Mask, start: Points, stop: Points) -> Mask | None:
    """The smaller of the two pieces that a straight cut leaves, if it does part the clump."""
    beyond = 2 * (stop - start) / math.dist(start, stop)
    places = np.linspace(start - beyond, stop + beyond, 2 * math.ceil(math.dist(start, stop)) + 9)
    rest = clump.copy()
    rest[*np.clip(places.round().astype(int), 0, np.subtract(clump.shape, 1)).T] = False
    pieces, count = ndimage.label(rest)
    if count < 2:
        return None
    largest = np.argsort(regions.sizes(pieces)[1:])[-2:] + 1
    to_smaller, to_larger = (regions.distance_to(pieces == own, (1, 1)) for own in largest)
    return clump & (to_smaller <= to_larger)
