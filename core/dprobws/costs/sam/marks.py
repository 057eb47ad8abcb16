"""The seeds as marks: connected pieces of one label, from which prompts are taken."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.costs.marks import Marks
from dprobws.costs.sam.prompts import MASK_SIDE
from dprobws.costs.seed_list import SeedList

Places = NDArray[np.float64]
"""``(n, 2)``: rows and columns, from 0 to 1 across a view."""

# A mark is small if its radius of gyration is below this share of the grid's diagonal.
_SMALL_RADIUS = 0.012
_CORRECTION_BESIDE_LARGEST = 0.5
_MOST_PLACES = 400
# A prompt point is the middle of the seeds within this share of the way to the nearest other point.
_INSET = 0.25


class Mark(NamedTuple):
    """Seeds of one label that touch.

    Attributes
    ----------
    is_dot
        Whether it is small and round. Its only place is then its centre.
    is_correction
        Whether it is small, and either the background's or much smaller than a stroke of its
        label. It then acts only nearby, and has no say in which object a label stands for.
    """

    label: int
    places: Places
    is_dot: bool
    is_correction: bool


def find_marks(seeds: NDArray[Any], cell: Places, background: int | None) -> list[Mark]:
    """In reading order. `cell` is the size of one value of `seeds`."""
    listed = SeedList.of(seeds)
    marks, small = Marks.of(listed), _SMALL_RADIUS * np.hypot(*seeds.shape)
    radii, radii_if_round = marks.radii(), np.sqrt(marks.sizes / (2 * np.pi))
    is_dot = radii < np.minimum(small, radii_if_round + 0.5)
    largest = np.where(listed.ids == background, np.inf, 0)
    np.maximum.at(largest, marks.ranks[~is_dot], radii[~is_dot])
    is_correction = radii < np.minimum(small, _CORRECTION_BESIDE_LARGEST * largest[marks.ranks])
    found = []
    for number, label in enumerate(listed.ids[marks.ranks].tolist()):
        pixels = marks.centres[[number]]
        if not is_dot[number]:
            own = listed.places[marks.numbers == number]
            pixels = np.transpose(np.divmod(own[:: 1 + len(own) // _MOST_PLACES], seeds.shape[1]))
        places = np.minimum((pixels + 0.5) * cell, 1)
        found.append(Mark(label, places, bool(is_dot[number]), bool(is_correction[number])))
    return found


def by_label(marks: list[Mark]) -> dict[int, list[Mark]]:
    groups: dict[int, list[Mark]] = {}
    for mark in marks:
        groups.setdefault(mark.label, []).append(mark)
    return groups


def joined(marks: list[Mark]) -> Places:
    return np.concatenate([np.empty((0, 2)), *(mark.places for mark in marks)])


def cells(places: Places) -> tuple[NDArray[np.intp], ...]:
    """An index into a mask."""
    return tuple(np.clip(places * MASK_SIDE, 0, MASK_SIDE - 1).astype(np.intp).T)


def middle(places: Places) -> Places:
    return places[np.square(places - places.mean(0)).sum(1).argmin()]


def spread_points(places: Places, most: int) -> Places:
    """The middle of `places`, and then those that are far from the ones before."""
    chosen = [middle(places)]
    distances = np.linalg.norm(places - chosen[0], axis=1)
    while len(chosen) < most and distances.max() > 0:
        # The very end of a stroke is the part most likely to have slipped over the outline.
        from_farthest = np.linalg.norm(places - places[distances.argmax()], axis=1)
        chosen.append(middle(places[from_farthest <= _INSET * distances.max()]))
        distances = np.minimum(distances, np.linalg.norm(places - chosen[-1], axis=1))
    return np.array(chosen)
