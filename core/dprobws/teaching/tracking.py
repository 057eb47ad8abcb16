"""Carrying one frame's objects over to the next, as seeds with the same ids.

Each object is looked for by normalised cross-correlation of its own pixels and a rim around them
(Lewis, "Fast normalized cross-correlation", 1995). The best matches choose first, and no two
objects take the same place, so one that has vanished does not move onto its neighbour.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal
from skimage.measure import label as connected_components

from dprobws.boxes import Box, corner, padded
from dprobws.errors import InputError
from dprobws.features import regions
from dprobws.features.filters import Floats
from dprobws.features.ranges import Mask
from dprobws.features.regions import Regions, Spacing
from dprobws.image import Picture, proportions, size_text
from dprobws.runtime.progress import report
from dprobws.teaching.appearance import read_channels
from dprobws.teaching.seeding import area_seeds, cores

# How far an object is looked for, in radii.
_REACH = 1.5
# The width of the rim in radii. It is at least 2 pixels.
_RIM = 0.25
# A match has this correlation, and this share of the contrast that the object had.
_LEAST_CORRELATION = 0.5
_LEAST_CONTRAST = 0.3
# The correlation that a move of one radius costs, beyond the objects' common drift.
_MOVE_COST = 0.1
_MOST_MATCHES = 8
# The share of an object's core that may lie on objects that have been placed.
_MOST_OVERLAP = 0.4
# A piece of a label is a speck, and is not followed, below this share of the largest.
_SPECK = 0.05
# The background is seeded where it changed by less than this share of the objects' contrast.
_MOST_CHANGE = 0.3
_BLUR = 1.0


class _Match(NamedTuple):
    number: int
    shift: NDArray[np.intp]
    correlation: float


def carry_over(
    picture: Picture, labels: NDArray[Any], following: Picture, background: int | None = None
) -> NDArray[np.int32]:
    """Seeds for the frame `following`, from `picture` and the `labels` of its pixels.

    An object may move by about its radius, and keeps its id. One that has vanished gets no seed,
    and neither does one that is new: `find_rest` finds those.
    """
    if following.pixels.shape != picture.pixels.shape or labels.shape != picture.spatial_shape:
        sizes = ", ".join(size_text(array.shape) for array in (picture.pixels, following.pixels))
        raise InputError(f"two frames and their labels must have one size, but have {sizes}")
    spacing = proportions(picture)
    before, after = _smoothed(picture, spacing), _smoothed(following, spacing)
    objects, ids = _pieces(labels, background)
    radii = regions.ball_radius(regions.sizes(objects) * math.prod(spacing), labels.ndim)
    usual = float(np.median(radii[1:])) if objects.any() else min(labels.shape[-2:]) / 16
    boxes = ndimage.find_objects(objects)
    matches: list[_Match] = []
    for number, box in enumerate(boxes, 1):
        report("Following objects", number / len(boxes))
        radius = max(radii[number], usual)
        matches += _matches(before, after, objects, number, box, radius, spacing)
    moved, inner = _place(matches, objects, boxes, np.maximum(radii, usual), spacing)
    seeds = np.zeros(labels.shape, np.int32)
    if background is not None:
        free = (labels == background) & (moved == 0) & _unchanged(before, after, objects)
        seeds[area_seeds(free, usual, spacing, (0,) * labels.ndim)] = background
    seeds[inner > 0] = ids[inner[inner > 0]]
    return seeds


def _smoothed(picture: Picture, spacing: Spacing) -> Floats:
    channels = read_channels(picture, picture.channel_count - picture.has_alpha, steps=())
    for plane in channels:
        known = np.isfinite(plane)
        plane -= np.median(plane[known]) if known.any() else 0
        plane[~known] = 0
    return ndimage.gaussian_filter(channels, (0, *np.divide(_BLUR, spacing)))


def _pieces(labels: NDArray[Any], background: int | None) -> tuple[Regions, NDArray[Any]]:
    """The connected pieces of the labels, and the id of each, indexed by its number."""
    labels = np.where(labels == background, 0, labels)
    pieces = connected_components(labels, connectivity=1)
    ids, sizes = regions.maxima(pieces, labels), regions.sizes(pieces)
    ranks = np.unique(ids, return_inverse=True)[1].astype(np.int32)
    sizes[0] = 0  # What lies between the pieces has a rank of its own, and so is kept.
    kept = sizes >= _SPECK * regions.maxima(ranks, sizes)[ranks]
    return regions.keep(pieces, kept), ids[kept]


def _matches(
    before: Floats,
    after: Floats,
    objects: Regions,
    number: int,
    box: Box,
    radius: float,
    spacing: Spacing,
) -> list[_Match]:
    """The local maxima of one object's correlation with the next frame, best first."""
    rim = max(_RIM * radius, 2.0)
    box = padded(box, [math.ceil(rim / step) for step in spacing], objects.shape)
    near = objects[box]
    # Neighbours move on their own, so the rim takes no more of them than the shared outline.
    distance = regions.distance_to(near == number, spacing)
    support = (distance <= np.where(near == 0, rim, 1)).astype(float)
    template = before[:, *box].astype(float)
    axes = tuple(range(1, template.ndim))
    template = support * (template - (support * template).sum(axes, keepdims=True) / support.sum())
    energy = np.square(template).sum()
    if not energy:
        return [_Match(number, np.zeros(near.ndim, int), _LEAST_CORRELATION)]

    reach = np.ceil(np.divide(_REACH * radius, spacing)).astype(int)
    # Past the image's edge its last pixels repeat, so that objects may move partly out of it.
    places = [
        np.clip(np.arange(side.start - extra, side.start + size + extra), 0, limit - 1)
        for side, size, extra, limit in zip(box, near.shape, reach, objects.shape, strict=True)
    ]
    window = after[np.ix_(np.arange(len(after)), *places)].astype(float)

    def correlate(values: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        return signal.fftconvolve(values, np.flip(weights, axes), "valid", axes)

    product = correlate(window, template).sum(0)
    spread = correlate(np.square(window).sum(0, keepdims=True), support[None])[0]
    spread -= np.square(correlate(window, support[None])).sum(0) / support.sum()
    correlation = product / np.sqrt(energy * np.maximum(spread, 1e-6 * energy))
    good = (correlation > _LEAST_CORRELATION) & (product > _LEAST_CONTRAST * energy)
    peaks = np.argwhere(good & (correlation == ndimage.maximum_filter(correlation, 3)))
    found = [_Match(number, peak - reach, correlation[*peak]) for peak in peaks]
    return sorted(found, key=lambda match: -match.correlation)[:_MOST_MATCHES]


def _place(
    matches: list[_Match],
    objects: Regions,
    boxes: list[Box],
    radii: NDArray[Any],
    spacing: Spacing,
) -> tuple[Regions, Regions]:
    """The objects where they have moved to, and their cores."""
    moved, inner = np.zeros_like(objects), np.zeros_like(objects)
    if not matches:
        return moved, inner
    best = {match.number: match.shift for match in reversed(matches)}
    drift = np.median(list(best.values()), 0)

    def cost(match: _Match) -> float:
        move = np.linalg.norm((match.shift - drift) * spacing) / radii[match.number]
        return _MOVE_COST * move**2 - match.correlation

    is_core, placed = cores(objects, regions.depths(objects, spacing)), set()
    for number, shift, _ in sorted(matches, key=cost):
        if number in placed:
            continue
        box = boxes[number - 1]
        own = objects[box] == number
        places = np.argwhere(own) + corner(box) + shift
        inside = ((places >= 0) & (places < objects.shape)).all(1)
        whole, core = tuple(places[inside].T), tuple(places[inside & is_core[box][own]].T)
        if len(core[0]) and np.mean(moved[core] > 0) <= _MOST_OVERLAP:
            inner[core] = np.where(moved[core] > 0, inner[core], number)
            moved[whole] = number
            placed.add(number)
    return moved, inner


def _unchanged(before: Floats, after: Floats, objects: Regions) -> Mask:
    """Where nothing like an object has arrived. The frames have their medians at 0."""
    contrast = np.linalg.norm(before, axis=0)[objects > 0]
    limit = _MOST_CHANGE * np.median(contrast) if len(contrast) else np.inf
    return np.linalg.norm(after - before, axis=0) <= limit
