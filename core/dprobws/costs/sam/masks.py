"""One label's mask: the answers to a few small prompts, averaged by how well they fit the seeds.

Many points in one prompt ruin the answer, and no single prompt is right every time.
"""

from collections.abc import Hashable
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import softmax

from dprobws.costs.sam.constants import DOT_WEIGHTS, STROKE_WEIGHTS, MaskCues
from dprobws.costs.sam.encoding import Answer, Encoding
from dprobws.costs.sam.marks import Mark, Places, cells, joined, spread_points
from dprobws.costs.sam.prompts import MASK_SIDE, Prompt, bounds, box, points
from dprobws.features.filters import Floats

# Distances are measured on every fourth cell of each axis.
_STRIDE = 4
_SAMPLED = (np.moveaxis(np.mgrid[:MASK_SIDE:_STRIDE, :MASK_SIDE:_STRIDE], 0, -1) + 0.5) / MASK_SIDE
_LEAST_SPREAD = 0.02
_MOST_DOTS_TRIED = 12
_KEPT_PREVIEWS = 512
# In a closer view: the score per unit of IoU with the first mask, and that mask's own share.
_AGREEMENT = 30.0
_KEPT_SHARE = 0.15


class ObjectMask(NamedTuple):
    logits: Floats
    inside: Places
    """Up to three points in it, for later prompts."""
    expected_iou: float

    @property
    def prompt(self) -> Prompt:
        return points(self.inside)


def leading_places(encoding: Encoding, own: list[Mark], others: Places) -> Places:
    """The seeds that say which object a label stands for: its strokes, or else one of its dots.

    Nothing tells which dot came first. It is most likely the one that is deepest in its own mask.
    """
    if len(own) == 1 or not all(mark.is_dot for mark in own):
        return joined([mark for mark in own if not mark.is_correction])

    def depth(dot: Places) -> float:
        logits, cues = mask_cues([encoding.decode(points(dot))], dot, others)
        inside = np.pad(logits[scores_of(cues, dot).argmax()] > 0, 1)
        return float(ndimage.distance_transform_edt(inside)[1:-1, 1:-1][cells(dot)][0])

    return max(spread_points(joined(own), _MOST_DOTS_TRIED)[:, None], key=depth)


def first_mask(encoding: Encoding, own: Places, others: Places) -> ObjectMask:
    """From the seeds alone, before any correction."""
    return _weighed(*candidates(encoding, own, others), own)


def preview_mask(encoding: Encoding, own: Places, others: Places) -> ObjectMask:
    """Like `first_mask`, from one answer. It is kept until seeds change in one of its masks."""
    answer = encoding.decode(points(spread_points(own, 3)))
    trespassing = others[(answer.rounded[:, *cells(others)] > 0).any(0)]
    return _weighed_answer(encoding.name, answer, own, trespassing)


@cached(
    LRUCache(_KEPT_PREVIEWS), lambda name, _, *seeds: (name, *(s.tobytes() for s in seeds)), Lock()
)
def _weighed_answer(name: Hashable, answer: Answer, own: Places, others: Places) -> ObjectMask:
    return _weighed(*mask_cues([answer], own, others), own)


def _weighed(logits: Floats, cues: MaskCues, own: Places) -> ObjectMask:
    scores = scores_of(cues, own)
    expected_iou = float(softmax(scores) @ cues.expected_iou)
    return ObjectMask(average(logits, scores), spread_points(own, 3), expected_iou)


def scores_of(cues: MaskCues, own: Places) -> NDArray[np.float64]:
    return np.dot(DOT_WEIGHTS if len(own) == 1 else STROKE_WEIGHTS, cues)


def candidates(encoding: Encoding, own: Places, others: Places) -> tuple[Floats, MaskCues]:
    """The logits of the masks that `first_mask` averages, and their cues."""
    chosen = spread_points(own, 5)
    choices = [chosen[:1], chosen[1:3], chosen[:3], chosen]
    prompts = dict.fromkeys(points(choice) for choice in choices if len(choice))
    answers = [encoding.decode(prompt) for prompt in prompts]
    logits, cues = mask_cues(answers, own, others)
    if len(chosen) == 1:
        return logits, cues
    # The best mask and not the average, so that an edit elsewhere leaves this prompt as it is.
    refined = encoding.decode(points(chosen), logits[scores_of(cues, own).argmax()])
    more_logits, more_cues = mask_cues([refined], own, others)
    more_cues = more_cues._replace(is_refined=np.ones(len(more_logits)))
    return np.concatenate([logits, more_logits]), MaskCues(*np.hstack([cues, more_cues]))


def sharpened(encoding: Encoding, rough: ObjectMask, follow_outline: bool) -> ObjectMask:
    """The same object, redrawn in a closer view. `rough` is in that view, and is not empty."""
    before = rough.logits > 0
    prompt = box(bounds(before)) + rough.prompt
    logits = encoding.decode(prompt, rough.logits if follow_outline else None).logits
    agreement = _area((logits > 0) & before) / _area((logits > 0) | before)
    redrawn = average(logits, _AGREEMENT * agreement)
    if follow_outline:
        redrawn += np.float32(_KEPT_SHARE) * (rough.logits - redrawn)
    return rough._replace(logits=redrawn)


def average(logits: Floats, scores: NDArray[np.floating]) -> Floats:
    """Averaged as probabilities, so that masks which disagree leave doubt."""
    weights = softmax(scores).astype(np.float32)
    odds, weights = np.exp(logits[weights > 1e-3] / 2), weights[weights > 1e-3]
    outside = 1 / (1 + odds)
    return 2 * np.log(np.tensordot(weights, odds * outside, 1) / np.tensordot(weights, outside, 1))


def mask_cues(answers: list[Answer], own: Places, others: Places) -> tuple[Floats, MaskCues]:
    logits = np.concatenate([answer.logits for answer in answers])
    inside = logits > 0
    (own_rows, own_columns), (other_rows, other_columns) = cells(own), cells(others)
    kind = np.arange(len(logits)) % 4
    return logits, MaskCues(
        missed=np.log(1.05 - inside[:, own_rows, own_columns].mean(1)),
        trespass=np.log(inside[:, other_rows, other_columns].sum(1) / len(own) + 0.03),
        stability=_area(logits > 1) / _area(logits > -1),
        area=np.log(_area(inside)),
        reach=_reach(inside, own),
        expected_iou=np.concatenate([answer.expected_ious for answer in answers]),
        is_unambiguous=kind == 0,
        is_whole=kind == 1,
        is_refined=np.zeros(len(logits)),
    )


def _reach(masks: NDArray[np.bool_], own: Places) -> NDArray[np.float64]:
    if len(own) == 1:  # A dot says nothing of an object's size.
        return np.zeros(len(masks))
    distances = KDTree(own).query(_SAMPLED)[0] / (np.sqrt(own.var(0).sum()) + _LEAST_SPREAD)
    sampled = masks[:, ::_STRIDE, ::_STRIDE]
    return np.tensordot(sampled, np.log1p(distances)) / _area(sampled)


def _area(masks: NDArray[Any]) -> NDArray[np.intp]:
    return np.array([np.count_nonzero(mask) + 1 for mask in masks])
