"""Turning the shapes of an annotation file, which may overlap, into one id for each pixel."""

import itertools
import math
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import Box
from dprobws.errors import InputError
from dprobws.io.labels.descriptions import Description
from dprobws.io.labels.mask_values import MAX_ID, LabelImage
from dprobws.labels import MAX_LABELS
from dprobws.runtime.progress import report

MAX_COORDINATE = 10**6
MAX_OUTLINE_STEPS = 20_000_000
_WHOLE_NUMBER = re.compile(r"(\d{1,10})(?:\.0)?")  # Converters also write 4 as "4" and as 4.0.
_MOST_OVERHANG = 8
_LEAST_SIDE = 1024
_MOST_LAYERS = 100
_PIXELS_ALWAYS_ALLOWED = 2**30


@dataclass(frozen=True, eq=False)
class ImportedObjects(LabelImage):
    """The objects of a file. `notes` tell the user what was left out."""

    notes: tuple[str, ...] = ()


class BoxedMask(NamedTuple):
    """Pixels inside a box that lies within the picture."""

    box: Box
    mask: NDArray[np.bool_]


class Shape(NamedTuple):
    """A part of an object.

    Attributes
    ----------
    key
        Equal among the parts of one object.
    description
        None for a shape that erases.
    patch
        None for a shape that has no area, such as a line.
    """

    key: Hashable
    description: Description | None
    patch: BoxedMask | None


def flatten(
    shapes: Iterable[Shape], size: tuple[int, ...], smaller_on_top: bool
) -> ImportedObjects:
    """Draw the shapes. Where they overlap, the smaller or else the later one has the pixel."""
    numbers = np.zeros(size, np.uint16)
    found: dict[Hashable, tuple[int, Description]] = {}
    areas = np.zeros(MAX_LABELS + 1)
    areas[0] = math.inf
    budget = max(_PIXELS_ALWAYS_ALLOWED, _MOST_LAYERS * numbers.size)
    without_area = 0
    for key, description, patch in shapes:
        report("Reading objects")
        if patch is None:
            without_area += 1
            continue
        box, mask = patch
        budget -= mask.size
        if budget < 0:
            raise InputError(f"its shapes cover the image more than {_MOST_LAYERS} times over")
        number = found.setdefault(key, (len(found) + 1, description))[0] if description else 0
        if number > MAX_LABELS:
            raise InputError(f"it has too many objects: the limit is {MAX_LABELS:,}")
        if smaller_on_top:
            areas[number] += np.count_nonzero(mask)
            mask = mask & (areas[numbers[box]] >= areas[number])
        np.copyto(numbers[box], number, where=mask)

    descriptions = [description for _, description in found.values()]
    ids = _distinct_ids([description.id for description in descriptions])
    present = np.zeros(len(ids) + 1, bool)
    present[numbers] = True
    labels = [
        one.label(id) for one, id, kept in zip(descriptions, ids, present[1:], strict=True) if kept
    ]
    left_out = {
        "Shapes with no area, such as points and lines": without_area,
        "Objects that are outside the image, or wholly under others": len(ids) - len(labels),
    }
    notes = tuple(f"{what}, were left out: {n:,}" for what, n in left_out.items() if n)
    if notes and not labels:
        raise InputError("none of its shapes encloses a pixel of this image")
    labels.sort(key=lambda label: label.id)
    return ImportedObjects(np.array([0, *ids], np.int32)[numbers], tuple(labels), notes)


def _distinct_ids(wanted: list[Any]) -> list[int]:
    """Each object's own id, if that is valid and not taken; or else the lowest free one."""
    owners: dict[int, int] = {}
    for position, value in enumerate(wanted):
        digits = _WHOLE_NUMBER.fullmatch(str(value))
        if digits and 0 < int(digits[1]) <= MAX_ID:
            owners.setdefault(int(digits[1]), position)
    kept = {position: id for id, position in owners.items()}
    free = (id for id in itertools.count(1) if id not in owners)
    return [kept.get(position) or next(free) for position in range(len(wanted))]


def checked_coordinates(values: Any) -> NDArray[np.float64]:
    """Coordinates as ``(n, 2)`` rows of x and y."""
    points = np.asarray(values, float).reshape(-1, 2)
    if not np.all(np.abs(points) <= MAX_COORDINATE):
        raise InputError(f"a shape has a coordinate that is not within ±{MAX_COORDINATE:,}")
    return points


def points_near(values: Any, size: tuple[int, ...]) -> NDArray[np.float64]:
    """As `checked_coordinates`, for shapes whose outlines take time even outside the image."""
    points = checked_coordinates(values)
    if np.abs(points).max(initial=0) > _MOST_OVERHANG * max(*size, _LEAST_SIDE):
        raise InputError("a shape reaches far outside the image")
    return points


def ranges(counts: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For steps 0 to ``counts[i] - 1`` along each edge ``i``: the edge, and the step."""
    if counts.sum() > MAX_OUTLINE_STEPS:
        raise InputError("a shape's outline is too long to be drawn")
    edges = np.repeat(np.arange(len(counts)), counts)
    return edges, np.arange(len(edges)) - (np.cumsum(counts) - counts)[edges]


def between_crossings(rows: NDArray[Any], columns: NDArray[Any]) -> BoxedMask:
    """The even-odd fill of an outline that crosses these rows just before these columns."""
    if not len(rows):
        return BoxedMask(np.s_[0:0, 0:0], np.zeros((0, 0), bool))
    top, bottom, left, right = rows.min(), rows.max() + 1, columns.min(), columns.max()
    crossed = np.zeros((bottom - top, right - left + 1), bool)
    np.logical_xor.at(crossed, (rows - top, columns - left), True)
    return BoxedMask(
        np.s_[top:bottom, left:right], np.logical_xor.accumulate(crossed, axis=1)[:, :-1]
    )


def clipped(mask: NDArray[np.bool_], top: int, left: int, size: tuple[int, ...]) -> BoxedMask:
    """The part within the picture of a mask whose first pixel is at `top`, `left`."""
    mask = mask[max(-top, 0) : max(size[0] - top, 0), max(-left, 0) : max(size[1] - left, 0)]
    top, left = max(top, 0), max(left, 0)
    return BoxedMask(np.s_[top : top + mask.shape[0], left : left + mask.shape[1]], mask)
