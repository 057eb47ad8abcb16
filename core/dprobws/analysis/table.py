"""Each variant's time, its agreement with the others, and its scores."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.analysis.disagreement import agreement
from dprobws.analysis.truth import Scores, Truth
from dprobws.boxes import disjoint, whole_box
from dprobws.large_result import LargeResult
from dprobws.pipeline.solution import Solution, Variant
from dprobws.runtime.progress import report

SHORT_TITLES = {"dprobws": "DProbWS", "power-watershed": "Power watershed", "forest": "Forest"}
_SCORE_TITLES = ("IoU", "Dice", "Boundary F", "Rand error", "VI (bits)")


class Comparison(NamedTuple):
    """A table of texts, with a row for each variant."""

    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    note: str = ""
    """What the scores leave out, if there are scores."""

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
        )


def short_title(variant: Variant) -> str:
    title = SHORT_TITLES[variant.method]
    return title if variant.directed else f"undirected {title}"


def _compared(first: Solution, second: Solution) -> list[NDArray[Any]]:
    """Both label maps; of a large picture, only the pixels in working regions."""
    regions = [region for region in first.regions + second.regions if region.result]
    one_pixel = whole_box((1,) * len(first.result.shape))  # Without regions, all pixels agree.
    boxes = disjoint(region.box for region in regions) or [one_pixel]
    return [
        np.concatenate([result.cropped(box).labels.ravel() for box in boxes])
        if isinstance(result, LargeResult)
        else result.labels
        for result in (first.result, second.result)
    ]


def comparison_table(solutions: Iterable[Solution], truth: Truth | None = None) -> Comparison:
    """A row for each exact solution. Previews are left out."""
    exact = [solution for solution in solutions if not solution.is_preview]
    agreements = {}
    for first, second in combinations(exact, 2):
        report("Comparing")
        share = agreement(*_compared(first, second))
        agreements[first, second] = agreements[second, first] = _percent(share)
    others = exact if len(exact) > 1 else []
    header = ("Method", "Time", *(f"vs {short_title(other.variant)}" for other in others))
    rows = [
        (
            solution.variant.title,
            _duration(solution.seconds),
            *(agreements.get((solution, other), "-") for other in others),
            *(_score_cells(truth.scores(solution.result.labels)) if truth else ()),
        )
        for solution in exact
    ]
    if truth:
        return Comparison(header + _SCORE_TITLES, rows, truth.unscored_note)
    return Comparison(header, rows)


def _percent(share: float) -> str:
    """100% only if the maps are the same on every pixel."""
    return "100%" if share == 1 else f"{min(share, 0.9999):.2%}"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def _score_cells(scores: Scores) -> list[str]:
    about = "~" if scores.sampled else ""
    estimates = scores.boundary_f, scores.rand_error, scores.variation
    return [f"{scores.iou:.3f}", f"{scores.dice:.3f}", *(f"{about}{abs(x):.3f}" for x in estimates)]
