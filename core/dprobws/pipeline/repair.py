"""Reopened objects: each keeps its stored outline, except near the seeds that contradict it.

Such a *correction* is a seed of a reopened label outside its outline, or a seed of another label
inside. Only its neighbourhood is solved, with costs from `costs/outlines.py`. In those small
problems all labels that are not reopened count as one, `REST`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from dprobws.blocks import connected_pieces
from dprobws.boxes import Box, box_shape, corner, disjoint, meet, moved, overlap, padded
from dprobws.costs.outlines import holding_costs, repair_graph
from dprobws.costs.settings import CostSettings
from dprobws.features.level import Level
from dprobws.features.pyramid import Features
from dprobws.image import Picture, proportions
from dprobws.pipeline.solution import REST, Inputs, Repair
from dprobws.solvers.problem import solve
from dprobws.tiles import LabelTiles, Pixels

# A mark tends to be put in the middle of an error, so it reaches a multiple of its distance from
# the outline, plus some pixels.
_REACH_PER_DEPTH = 3.5
_LEAST_REACH = 4.0
# But no farther than this share of the picture's diagonal.
_MOST_REACH_SHARE = 0.14
# In pixels, by the number of axes.
_MOST_REACH = {2: 256.0, 3: 24.0}
_MOST_REACH_IF_SMALL = 16.0  # That share of a tiny picture would allow no repair at all.


class _Correction(NamedTuple):
    pixels: Pixels
    label: int
    reach: float
    neighbourhood: Box


def repairs(picture: Picture, inputs: Inputs) -> list[Repair]:
    """The solved neighbourhoods of all corrections. Their boxes do not meet."""
    spacing = proportions(picture)
    corrections = list(_corrections(inputs, spacing))
    return [
        _repair(picture, inputs, box, [c for c in corrections if meet(c.neighbourhood, box)])
        for box in disjoint(correction.neighbourhood for correction in corrections)
    ]


def local_level(picture: Picture, costs: CostSettings, box: Box) -> Level:
    """The features of a box by itself, so that the cost does not depend on the picture's size."""
    boundaries = None if costs.boundary_map is None else costs.boundary_map[box]
    part = picture.cropped(box)
    return Features(part, costs.channels, costs.smoothing, costs.neighbours, boundaries).full


def _seeds_and_outlines(inputs: Inputs, box: Box) -> tuple[NDArray[Any], NDArray[Any]]:
    """Both in `box`, with `REST` for every label that is not reopened."""
    assert inputs.reopened
    seeds, outlines = (tiles.read(box, np.int64) for tiles in (inputs.seeds, inputs.reopened))
    others = [id for id in np.unique(seeds[seeds != 0]).tolist() if id not in inputs.reopened]
    seeds[np.isin(seeds, others)] = REST
    return seeds, np.where(outlines, outlines, REST)


def _corrections(inputs: Inputs, spacing: tuple[float, ...]) -> Iterator[_Correction]:
    outlines, shape = inputs.reopened, inputs.seeds.shape
    assert outlines

    def contradicting(box: Box) -> NDArray[Any]:
        seeds, stored = _seeds_and_outlines(inputs, box)
        return np.where(seeds == stored, 0, seeds)

    tiles = [
        box for id in outlines.ids() for of in (inputs.seeds, outlines) for box in of.boxes_with(id)
    ]
    marked = (Pixels.of(mask, box) for box in tiles if (mask := contradicting(box) != 0).any())
    most = min(
        _MOST_REACH_SHARE * math.hypot(*np.multiply(shape, spacing)), _MOST_REACH[len(shape)]
    )
    most = max(most, _MOST_REACH_IF_SMALL)
    for box in disjoint(padded(pixels.box, 1, shape) for pixels in marked):
        seeds = contradicting(box)
        for label in np.unique(seeds[seeds != 0]).tolist():
            pieces = connected_pieces(seeds == label)
            for number, piece in enumerate(ndimage.find_objects(pieces), 1):
                pixels = Pixels(moved(piece, corner(box)), pieces[piece] == number)
                depth = _depth(outlines, pixels, label, spacing, most / _REACH_PER_DEPTH)
                reach = min(_LEAST_REACH + _REACH_PER_DEPTH * depth, most)
                around = padded(pixels.box, _margins(reach, spacing), shape)
                yield _Correction(pixels, label, reach, around)


def _margins(distance: float, spacing: tuple[float, ...]) -> list[int]:
    return [math.ceil(distance / step) + 1 for step in spacing]


def _depth(
    outlines: LabelTiles, mark: Pixels, label: int, spacing: tuple[float, ...], most: float
) -> float:
    """How far a mark gets from the pixels that its label has already. Exact up to `most`."""
    box = padded(mark.box, _margins(most, spacing), outlines.shape)
    foreign = outlines.read(box) != (0 if label == REST else label)
    if foreign.all():
        return most
    distances = ndimage.distance_transform_edt(foreign, spacing)
    return float(distances[overlap(box, mark.box)][mark.mask].max())


def _repair(picture: Picture, inputs: Inputs, box: Box, corrections: list[_Correction]) -> Repair:
    seeds, stored = _seeds_and_outlines(inputs, box)
    level = local_level(picture, inputs.costs, box)
    holding = np.full(seeds.shape, -np.inf, np.float32)
    for (place, mask), label, reach, around in corrections:
        part, mark = overlap(box, around), np.zeros(box_shape(around), bool)
        mark[overlap(around, place)] = mask
        costs = holding_costs(mark, level.spacing, reach)
        # A correction only gives pixels to its own label, so it frees none that has that label.
        np.maximum(holding[part], costs, out=holding[part], where=stored[part] != label)
    walls = inputs.accepted.read(box) != 0 if inputs.accepted else np.zeros(seeds.shape, bool)
    graph = repair_graph(level, seeds, stored, holding, walls)
    known = np.where((seeds == 0) & ((holding == -np.inf) | walls), stored, seeds)
    result = solve(graph, known)
    return Repair(box, result.labels, result.label_ids, result.probabilities)
