"""Reading a segmented picture as examples of objects, areas and background."""

import math
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import label as connected_components
from skimage.segmentation import watershed

from dprobws.boxes import padded
from dprobws.errors import InputError
from dprobws.features import regions
from dprobws.features.ranges import Mask
from dprobws.features.regions import Regions, Spacing
from dprobws.features.splitting import split_objects
from dprobws.image import Picture, proportions
from dprobws.labels import Label, border_counts, default_label
from dprobws.pipeline.solution import Variant
from dprobws.session.excerpts import excerpts
from dprobws.session.snapshot import Snapshot

# A region that covers more than this share of the image is an area.
_LARGEST_OBJECT = 0.15
# So is one above this share, if a stroke marks it and it is not compact.
_SMALLEST_AREA = 0.02
# A compact region holds at most this many of the largest discs that fit in it.
_MOST_DISCS = 5.0
# With more than this many, it may be a clump.
_MOST_DISCS_IN_ONE = 2.2
# A mark is a stroke if its box is this many times as long as a square of its size.
_STROKE_LENGTH = 2.0


@dataclass(frozen=True, eq=False)
class Example:
    """What one segmented picture shows.

    Attributes
    ----------
    seeds, segmented
        The user's seeds, which include accepted objects, and the label of every pixel.
    areas
        The labels that are not compact objects, without the background.
    objects
        The objects that the user marked, numbered from 1.
    object_labels
        The label of each of those, in order.
    """

    picture: Picture
    seeds: NDArray[Any]
    segmented: NDArray[Any]
    background: Label
    areas: tuple[Label, ...]
    objects: Regions
    object_labels: tuple[Label, ...]


def read_examples(snapshot: Snapshot) -> list[Example]:
    """One example; or, of a picture that is not solved whole, one for each marked part."""
    return [read_example(part) for part in excerpts(snapshot)]


def require_whole(snapshot: Snapshot) -> None:
    if snapshot.in_regions:
        raise InputError(
            "this image is too large to search here: mark some objects, and give its project "
            "to dprobws segment IMAGE --like PROJECT"
        )


def read_example(snapshot: Snapshot) -> Example:
    """Segment a snapshot, and tell its objects from its areas."""
    if not snapshot.state.has_work:
        raise InputError("there is nothing to learn from: mark some objects and the background")
    require_whole(snapshot)
    seeds, segmented = snapshot.seeds, snapshot.solve(Variant("dprobws")).result.labels
    if snapshot.state.accepted or snapshot.state.reopened:
        fixed = snapshot.state.reopened.overlaid(snapshot.state.accepted).read()
        seeds = np.where((fixed > 0) & (fixed == segmented), fixed, seeds)
    labels = {label.id: label for label in snapshot.state.labels}
    spacing = proportions(snapshot.picture)
    areas: list[int] = []
    objects = np.zeros(seeds.shape, np.int32)
    owners: list[int] = []
    ids, ranks = np.unique(segmented, return_inverse=True)
    for id, box in zip(ids.tolist(), ndimage.find_objects(ranks + 1), strict=True):
        if id in (0, snapshot.state.background):
            continue
        box = padded(box, 1, seeds.shape)
        marks = connected_components(seeds[box] == id)
        parts = _marked_parts(segmented[box] == id, marks)
        if _is_area(parts, marks, seeds.size, spacing):
            areas.append(id)
        else:
            parts = _without_neighbours(parts, marks, spacing)
            objects[box][parts > 0] = parts[parts > 0] + len(owners)
            owners += [id] * parts.max()
    background = snapshot.state.background
    if background is None and ids[0] == 0:  # Only accepted objects, with nothing between them.
        background = next(id for id in count(1) if not snapshot.state.is_used(id))
        labels.setdefault(background, default_label(background))
        segmented = np.where(segmented == 0, np.int32(background), segmented)
    background = background or _infer_background(segmented, areas)
    areas = [id for id in areas if id != background]
    if not areas and not owners:
        raise InputError("only the background is marked: mark some of the objects too")
    return Example(
        snapshot.picture,
        seeds,
        segmented,
        replace(labels[background], background=True),
        tuple(labels[id] for id in areas),
        objects,
        tuple(labels[id] for id in owners),
    )


def _marked_parts(region: Mask, marks: Regions) -> Regions:
    """The connected parts of a label's region that hold its seeds.

    If there are several, the label stands for many objects, and each mark is one of them.
    """
    parts = connected_components(region, connectivity=1)
    parts = regions.keep(parts, np.bincount(parts[marks > 0], minlength=parts.max() + 1) > 0)
    if parts.max() in (1, marks.max()):
        return parts
    return watershed(np.zeros(region.shape), marks, mask=parts > 0).astype(np.int32)


def _without_neighbours(parts: Regions, marks: Regions, spacing: Spacing) -> Regions:
    """Cut off, at their necks, the unmarked objects that a label has run into."""
    thickness = regions.depths(parts, spacing).max()
    one_object = _MOST_DISCS_IN_ONE * regions.ball_volume(thickness, parts.ndim)
    if regions.sizes(parts, 1)[1:].max() * math.prod(spacing) <= one_object:
        return parts
    inside = (parts > 0).astype(np.float32)
    pieces = split_objects(inside, np.zeros_like(inside), thickness, spacing)
    return parts * (regions.means(pieces, marks > 0) > 0)[pieces]


def _is_area(parts: Regions, marks: Regions, image_size: int, spacing: Spacing) -> bool:
    if not parts.any():
        return False
    sizes = regions.sizes(parts)[1:]
    if sizes.max() > _LARGEST_OBJECT * image_size:
        return True
    if sizes.sum() < _SMALLEST_AREA * image_size or not _has_stroke(marks):
        return False
    thickness = regions.maxima(parts, regions.depths(parts, spacing))[1:]
    discs = sum(regions.ball_volume(radius, parts.ndim) for radius in thickness)
    return sizes.sum() * math.prod(spacing) > _MOST_DISCS ** (parts.ndim / 2) * discs


def _has_stroke(marks: Regions) -> bool:
    lengths = [
        math.hypot(*(side.stop - side.start - 1 for side in box))
        for box in ndimage.find_objects(marks)
    ]
    return bool(np.any(lengths > _STROKE_LENGTH * np.sqrt(regions.sizes(marks)[1:])))


def _infer_background(segmented: NDArray[Any], areas: list[int]) -> int:
    """The area that holds most of the image's border."""
    if not areas:
        raise InputError(
            "no label is marked as the background, and none looks like it: "
            "draw a line between the objects and mark its label as the background"
        )
    border = border_counts(segmented)
    return max(areas, key=lambda id: border[id])
