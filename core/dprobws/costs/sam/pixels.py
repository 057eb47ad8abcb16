"""From the objects' logits to the costs of the pixel graph.

The logits, with 0 for the background, say how likely each label is at a pixel. The pixel gets an
edge to each of its two likeliest labels, weighted by those probabilities. Where they are close,
both edges are weak, so the walker goes further, and the image's own gradients place the outline.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.costs.sam.constants import LOGIT_CONSTANTS, LogitConstants
from dprobws.costs.sam.prompts import MASK_SIDE, bounds
from dprobws.costs.terms import CostTerms, LabelCosts
from dprobws.features.filters import CHUNK, STAGE, Floats
from dprobws.features.level import Level
from dprobws.runtime.kernels import kernel
from dprobws.runtime.threads import run_ranges

QUANTUM = 0.5
# Below this logit a label is not considered at all.
_LEAST_LOGIT = -12.0
_USUAL_ERROR = 0.1
# The sharpness depends on the number of objects, counted up to this many.
_MANY_OBJECTS = 6


class Patch(NamedTuple):
    """One label's logits over a window, whose two corners are in pixels of the picture."""

    label: int
    logits: Floats
    corners: NDArray[np.float64]
    expected_iou: float
    closer: "Patch | None" = None
    """It takes this one's place within its own window."""

    def moved(self, step: int, origin: tuple[int, ...]) -> "Patch":
        """With its corners in blocks of `step` pixels, counted from the block `origin`."""
        closer = self.closer and self.closer.moved(step, origin)
        return self._replace(corners=self.corners / step - origin, closer=closer)


class _Ranking(NamedTuple):
    """Each pixel's two likeliest labels, as ``(2, H, W)``, and their logits."""

    labels: NDArray[Any]
    logits: Floats
    cell: Floats
    """``(H, W)``: the side, in pixels, of a cell of the likeliest object's mask."""


def logit_terms(
    level: Level, step: int, patches: Iterable[Patch], background: int | None, dtype: Any
) -> CostTerms:
    """`step` is the side of a pixel of `level`, in pixels of the picture.

    Without a `background`, the pixels that no object claims have only faint edges to labels.
    """
    (height, width), c = level.shape, LOGIT_CONSTANTS
    ranking = _Ranking(
        np.zeros((2, height, width), dtype),
        np.zeros((2, height, width), np.float32),
        np.ones(level.shape, np.float32),
    )
    ranking.labels[0], ranking.logits[1] = background or 0, _LEAST_LOGIT
    count = 0
    for patch in patches:
        count += 1
        on_level = patch.moved(step, level.corner)
        for part in filter(None, (on_level, on_level.closer)):
            _add_patch(ranking, part, c)
    c = c._replace(sharpness=c.sharpness / np.clip(count, 1, _MANY_OBJECTS) ** c.crowding)
    potential = np.empty(level.shape, np.float32)
    run_ranges(
        lambda *rows: _to_costs(ranking, c, potential, *rows), height, 1 + CHUNK // width, STAGE
    )
    label_costs = LabelCosts(ranking.labels, ranking.logits)
    return CostTerms(c.gradient_cost, potential, label_costs=label_costs, quantum=QUANTUM)


def _add_patch(ranking: _Ranking, patch: Patch, c: LogitConstants) -> None:
    considered = patch.logits > _LEAST_LOGIT
    if not considered.any():
        return
    trust = (_USUAL_ERROR / (1.02 - patch.expected_iou)) ** c.quality
    logits = (patch.logits + np.float32(c.bias)) * np.float32(trust)
    origin, size = patch.corners[0], patch.corners[1] - patch.corners[0]
    start, stop = origin + bounds(considered) * size
    top, left = np.maximum(np.floor(start), 0).astype(int)
    bottom, right = np.minimum(np.ceil(stop), ranking.cell.shape).astype(int)
    if bottom <= top or right <= left:
        return
    label, cell = ranking.labels.dtype.type(patch.label), size / MASK_SIDE
    hole = patch.closer.corners if patch.closer else np.zeros((2, 2))
    run_ranges(
        lambda first, last: _rank(
            ranking, label, logits, origin, cell, hole, left, right, top + first, top + last
        ),
        bottom - top,
        1 + CHUNK // (right - left + 1),
        STAGE,
    )


@kernel
def _rank(
    ranking: _Ranking,
    label: int,
    logits: Floats,
    origin: NDArray[np.float64],
    cell: NDArray[np.float64],
    hole: NDArray[np.float64],
    left: int,
    right: int,
    top: int,
    bottom: int,
) -> None:
    """Interpolate one label's logits bilinearly, and rank them, except between `hole`'s corners."""
    labels, best = ranking.labels, ranking.logits
    last, side = len(logits) - 1, math.sqrt(cell[0] * cell[1])
    for y in range(top, bottom):
        down = min(max((y + 0.5 - origin[0]) / cell[0] - 0.5, 0), last)
        row = min(int(down), last - 1)
        between = logits[row] + np.float32(down - row) * (logits[row + 1] - logits[row])
        for x in range(left, right):
            if hole[0, 0] <= y < hole[1, 0] and hole[0, 1] <= x < hole[1, 1]:
                continue
            across = min(max((x + 0.5 - origin[1]) / cell[1] - 0.5, 0), last)
            column = min(int(across), last - 1)
            logit = between[column] + (across - column) * (between[column + 1] - between[column])
            if logit <= best[1, y, x]:
                continue
            rank = 0 if logit > best[0, y, x] else 1
            if rank == 0:
                labels[1, y, x], best[1, y, x] = labels[0, y, x], best[0, y, x]
            labels[rank, y, x], best[rank, y, x] = label, logit
            ranking.cell[y, x] = side


@kernel
def _to_costs(ranking: _Ranking, c: LogitConstants, potential: Floats, top: int, end: int) -> None:
    """Replace the ranking's logits by the costs of the edges to its labels."""
    labels, values = ranking.labels, ranking.logits
    for y in range(top, end):
        for x in range(potential.shape[1]):
            lead = values[0, y, x] - values[1, y, x]
            log_odds = c.saturation * math.log1p(c.sharpness * lead / c.saturation)
            odds_against = math.exp(-log_odds)
            margin = math.tanh(lead / 2)
            # A walker's range is about the root of the ratio of grid weights to label weights.
            cost = c.label_cost + 2 * math.log(max(ranking.cell[y, x], 1))
            cost += math.log1p(odds_against) - c.doubt_cost * math.log(margin + 0.05)
            values[0, y, x] = cost if labels[0, y, x] else np.inf
            values[1, y, x] = cost + log_odds if labels[1, y, x] else np.inf
            potential[y, x] = c.potential * margin
