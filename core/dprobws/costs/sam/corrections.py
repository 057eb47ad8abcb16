"""Making a mask agree with the seeds that it contradicts, by changes that start at those seeds.

Asked again with one more point, the network may redraw the whole object, or ignore the point. So
its new answer is one cue among several, and only the piece that touches the seed is changed.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dprobws.blocks import connected_pieces
from dprobws.costs.sam.constants import CORRECTION_WEIGHTS, CorrectionCues
from dprobws.costs.sam.encoding import Encoding
from dprobws.costs.sam.marks import Mark, Places, cells, joined, middle
from dprobws.costs.sam.masks import ObjectMask
from dprobws.costs.sam.prompts import MASK_SIDE, Kind, points
from dprobws.features.filters import Floats

# Each takes two prompts. Any further seeds still keep their labels, and the cells around them.
_MOST_CORRECTIONS = 40
# A stroke is contradicted if more of it than this is on the wrong side, and not just its rim.
_SLACK = 0.1
_SURE = 6.0
# The network's logits are about this many times the true log odds.
_LOGITS_PER_LOG_ODDS = 1.5
# In cells.
_APART = 8
_CENTRES = np.arange(MASK_SIDE, dtype=np.float32) + 0.5
# Beyond this share of the picture's diagonal, a change needs ever more evidence.
_REACH = 0.12
_PENALTY_PER_REACH = 6.0


class Correction(NamedTuple):
    """A contradicted seed. Its `side` is 1 if it belongs inside the mask, and -1 if outside."""

    place: Places
    side: int
    opposed: Places
    """The seeds of the other side."""


def corrected(
    encoding: Encoding, mask: ObjectMask, label: int, marks: list[Mark], diagonal: float
) -> Floats:
    """The logits of `label`. `marks` are those in view, and `diagonal` the picture's, in cells."""
    # A mask from one click may be only a part of the object, so its corrections reach anywhere.
    logits, reach = mask.logits, _REACH * diagonal if len(mask.inside) > 1 else np.inf
    asked: set[tuple[float, ...]] = set()
    while len(asked) < _MOST_CORRECTIONS and (worst := _deepest_error(logits, label, marks, asked)):
        asked.add(tuple(worst.place))
        cues = correction_cues(encoding, mask, logits, worst)
        logits = apply_correction(logits, worst, cues, reach)
    return logits


def correction_cues(
    encoding: Encoding, mask: ObjectMask, logits: Floats, correction: Correction
) -> CorrectionCues:
    """`mask` is from before any correction, and `logits` from after those so far."""
    place, side, opposed = correction
    kind = Kind.INSIDE if side > 0 else Kind.OUTSIDE
    again = encoding.decode(mask.prompt + points(place, kind), mask.logits)
    answer = encoding.decode(points(place))
    trespasses = (answer.rounded[:, *cells(opposed)] > 0).any(1)
    best = np.argmax(answer.expected_ious - trespasses)
    before, alone = side * logits, _limited(answer.logits[best])
    y, x = (place * MASK_SIDE).tolist()
    distances = np.hypot(_CENTRES[:, None] - y, _CENTRES - x)
    to_outline = distances[before > 0].min(initial=MASK_SIDE)
    is_apart = side > 0 and not trespasses[best] and to_outline > _APART
    differences = encoding.colours - encoding.colours[cells(place)]
    return CorrectionCues(
        bias=1,
        before=_limited(before),
        asked_again=_limited(side * again.logits[0]),
        alone=alone,
        alone_if_apart=np.maximum(alone, 0) if is_apart else 0,
        part=_limited(answer.logits[2]),
        distance=np.log1p(distances),
        relative_distance=np.log1p(distances / (to_outline + 1)),
        colour_distance=np.log1p(np.sqrt(np.einsum("yxc,yxc->yx", differences, differences)) / 8),
    )


def apply_correction(
    logits: Floats, correction: Correction, cues: CorrectionCues, reach: float = np.inf
) -> Floats:
    """Only the piece that changes sides together with the seed is redrawn, with its rim."""
    before, cell = correction.side * logits, cells(correction.place)
    terms = (np.float32(w) * cue for w, cue in zip(CORRECTION_WEIGHTS, cues, strict=True))
    after = np.asarray(sum(terms))
    if not np.any(cues.alone_if_apart):
        after -= _PENALTY_PER_REACH * np.maximum(np.expm1(cues.distance) / reach - 1, 0)
    after *= np.float32(_LOGITS_PER_LOG_ODDS)
    after[cell] = max(after[cell], _SURE / 2)
    pieces = connected_pieces((after > -1) & (before < 1))
    redrawn = ndimage.maximum_filter(pieces == pieces[cell], 5)
    return correction.side * np.where(redrawn, np.maximum(before, after), before)


def _limited(logits: Floats) -> Floats:
    return np.clip(logits, -_SURE, _SURE)


def _deepest_error(
    logits: Floats, label: int, marks: list[Mark], asked: set[tuple[float, ...]]
) -> Correction | None:
    """Of the contradicted seeds that are not yet `asked`, the one furthest from the outline."""
    inside, errors = logits > 0, []
    places = joined(marks)
    owners = np.repeat(np.arange(len(marks)), [len(mark.places) for mark in marks])
    is_own = np.array([mark.label == label for mark in marks], bool)[owners]
    is_wrong = inside[cells(places)] != is_own
    for number in np.flatnonzero(np.bincount(owners, is_wrong) > _SLACK * np.bincount(owners)):
        place = middle(places[is_wrong & (owners == number)])
        side = 1 if marks[number].label == label else -1
        if tuple(place) not in asked:
            errors.append(Correction(place, side, places[is_own != (side > 0)]))
    if len(errors) < 2:
        return errors[0] if errors else None
    depths = ndimage.distance_transform_cdt(inside) + ndimage.distance_transform_cdt(~inside)
    return max(errors, key=lambda error: depths[cells(error.place)])
