"""Solving a large picture only around the seeds of its open objects.

A working region starts as the seeds' tiles with a margin. Regions that meet are joined. Each is
solved as a picture by itself, and grows on the sides that an object reaches. All of this starts
again from the seeds for every result, so the order of edits has no effect; caches make that cheap.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from cachetools import LRUCache

from dprobws.boxes import Box, box_key, box_size, disjoint, enclosing, padded
from dprobws.costs.settings import CostSettings
from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.large_result import LargeResult, WorkingRegion
from dprobws.pipeline.objects import Objects
from dprobws.pipeline.solution import Inputs, Variant
from dprobws.runtime.cache import LastValueCache
from dprobws.runtime.progress import report
from dprobws.tiles import SEED_TYPE

if TYPE_CHECKING:
    from dprobws.graph import Graph
    from dprobws.pipeline.pipeline import Pipeline

# By the number of spatial axes: pixels around the seeds' tiles, and the most that seeds may span.
MARGIN = {2: 128, 3: 16}
MAX_PIXELS = {2: 4096**2, 3: 200**3}
# A region grows to this many pixels, or to twice its first size, but never past `MAX_PIXELS`.
GROWN_PIXELS = 2048**2
_CACHED_PIXELS = 6_000_000

NO_BACKGROUND = (
    "this image is too large to solve whole, so one label must be marked as the background"
)
_TOO_WIDE = (
    "The open objects here span too much to solve at once. "
    "Accept some of them, or paint shorter strokes."
)
_CUT_OFF = "An object reaches the edge of the largest working region. Paint background around it."


class _Solved(NamedTuple):
    region: WorkingRegion
    reached: dict[tuple[int, int], list[int]]
    """The open objects on each side, by its axis and its end, 0 or -1."""


class _Part:
    """The pipeline of one box."""

    def __init__(self, pipeline: Pipeline, box: Box) -> None:
        self.pipeline, self.box = pipeline, box
        self._inputs: LastValueCache[Inputs] = LastValueCache()
        self._costs: LastValueCache[CostSettings] = LastValueCache()

    def inputs(self, whole: Inputs, objects: Objects, contents: Hashable) -> Inputs:
        """The same tiles while the box's contents stay, since pipelines compare by identity."""

        def crop() -> Inputs:
            seeds, walls = objects.seeds.cropped(self.box), objects.tiles.cropped(self.box)
            return Inputs(seeds, whole.costs, 0, accepted=walls or None)

        costs = self._costs.get(whole.costs, lambda: cropped_costs(whole.costs, self.box))
        local = self._inputs.get(contents, crop)
        return local._replace(costs=costs, mu=whole.mu, background=whole.background)


def cropped_costs(costs: CostSettings, box: Box) -> CostSettings:
    if costs.boundary_map is None:
        return costs
    return replace(costs, boundary_map=costs.boundary_map[box])


class WorkingRegions:
    """Solves one picture region by region. Any thread may call it."""

    def __init__(self, picture: Picture, pipeline_of: Callable[[Picture], Pipeline]) -> None:
        self._picture, self._pipeline_of = picture, pipeline_of
        self._lock = Lock()
        self._parts = LRUCache[Hashable, _Part](
            _CACHED_PIXELS, lambda part: min(box_size(part.box), _CACHED_PIXELS)
        )
        self._last: dict[tuple[Variant, bool], dict[Hashable, _Solved]] = {}
        """The boxes of the last result and the last preview, so that an edit solves only one."""

    def result(
        self, inputs: Inputs, objects: Objects, variant: Variant, is_preview: bool = False
    ) -> LargeResult:
        """A preview solves on coarse grids whichever regions have no exact result yet."""
        seeds, shape = objects.seeds, objects.seeds.shape
        open_ids = [id for id in seeds.ids() if id != inputs.background]
        if open_ids and inputs.background is None:
            raise InputError(NO_BACKGROUND)
        known = self._last.get((variant, is_preview), {}) | self._last.get((variant, False), {})
        used: dict[Hashable, _Solved] = {}
        mu = inputs.mu if variant.method == "dprobws" else None

        def solved(box: Box) -> _Solved:
            report("Solving the working regions")
            contents = _contents(objects, box)
            key = box_key(box), contents, inputs.costs, inputs.background, mu
            if key not in used:
                used[key] = known.get(key) or self._solve(
                    box, inputs, objects, contents, variant, is_preview
                )
            return used[key]

        tiles = [box for id in open_ids for box in seeds.boxes_with(id)]
        first = disjoint(padded(box, MARGIN[len(shape)], shape) for box in tiles)
        boxes = sorted(first, key=box_key)
        # One box grows at a time, the first in reading order that can.
        at = 0
        while at < len(boxes):
            grown = _grown(boxes[at], solved(boxes[at]), boxes, first, shape)
            boxes, at = (grown, 0) if grown else (boxes, at + 1)
        regions = tuple(_finished(solved(box), shape) for box in boxes)
        self._keep(variant, is_preview, used)
        ids = sorted({*open_ids, *objects.tiles.ids(), inputs.background or 0} - {0})
        return LargeResult(
            variant.method,
            np.array(ids, SEED_TYPE),
            regions=regions,
            objects=objects.tiles,
            background=inputs.background,
        )

    def graph(self, inputs: Inputs, objects: Objects, box: Box) -> Graph:
        """The graph of one of a result's regions."""
        part = self._part(box)
        local = part.inputs(inputs, objects, _contents(objects, box))
        return part.pipeline.graph(local)

    def warm_up(self, costs: CostSettings) -> None:
        """Load the kernels, on a corner of the picture."""
        shape = self._picture.spatial_shape
        box = padded((slice(0, 0),) * len(shape), MARGIN[len(shape)], shape)
        self._part(box).pipeline.warm_up(cropped_costs(costs, box))

    def _keep(self, variant: Variant, is_preview: bool, used: dict[Hashable, _Solved]) -> None:
        """Remember a result's boxes, and drop the pipelines that no last result has used."""
        with self._lock:
            self._last[variant, is_preview] = used
            boxes = {
                box_key(each.region.box) for last in self._last.values() for each in last.values()
            }
            for key in set(self._parts) - boxes:
                del self._parts[key]

    def _solve(
        self,
        box: Box,
        whole: Inputs,
        objects: Objects,
        contents: Hashable,
        variant: Variant,
        is_preview: bool,
    ) -> _Solved:
        from dprobws.pipeline.reach import reached_sides

        if box_size(box) > MAX_PIXELS[len(box)]:
            ids = set(objects.seeds.ids_in(box)) - {whole.background}
            return _Solved(WorkingRegion(box, None, 1, tuple(sorted(ids)), _TOO_WIDE), {})
        if is_preview and box_size(box) > GROWN_PIXELS:  # Even its features are slow to make.
            return _Solved(WorkingRegion(box, None), {})
        part = self._part(box)
        inputs, pipeline = part.inputs(whole, objects, contents), part.pipeline
        solution = (pipeline.preview if is_preview else pipeline.solve)(inputs, variant)
        reached = reached_sides(solution, inputs, pipeline.features(inputs.costs))
        return _Solved(WorkingRegion(box, solution.result, solution.step), reached)

    def _part(self, box: Box) -> _Part:
        with self._lock:
            part = self._parts.get(box_key(box))
        if part is None:  # Reading can be slow, and can be cancelled, so it holds no lock.
            part = _Part(self._pipeline_of(self._picture.cropped(box)), box)
            with self._lock:
                part = self._parts.setdefault(box_key(box), part)
        return part


def _contents(objects: Objects, box: Box) -> Hashable:
    return objects.seeds.checksum(box), objects.tiles.checksum(box)


def _inner_sides(solved: _Solved, shape: tuple[int, ...]) -> dict[tuple[int, int], list[int]]:
    """The reached sides beyond which the picture goes on."""
    box = solved.region.box
    return {
        (axis, end): ids
        for (axis, end), ids in solved.reached.items()
        if (box[axis].stop < shape[axis] if end else box[axis].start > 0)
    }


def _grown(
    box: Box, solved: _Solved, boxes: list[Box], first: list[Box], shape: tuple[int, ...]
) -> list[Box] | None:
    """All boxes after `box` has grown; None if it need not, or would become too large."""
    sides, margin = _inner_sides(solved, shape), MARGIN[len(shape)]
    # By half its length on each side, so that the earlier solves together cost little; or by an
    # eighth, if that would be too large.
    for share in (2, 8) if sides else ():
        parts = list(box)
        for axis, end in sides:
            by = margin * math.ceil((box[axis].stop - box[axis].start) / share / margin)
            start, stop = parts[axis].start, parts[axis].stop
            parts[axis] = slice(start, stop + by) if end else slice(start - by, stop)
        joined = disjoint([*boxes, padded(tuple(parts), 0, shape)])
        new = next(each for each in joined if enclosing([each, box]) == each)
        at_first = sum(box_size(each) for each in first if enclosing([each, new]) == new)
        if box_size(new) <= min(max(GROWN_PIXELS, 2 * at_first), MAX_PIXELS[len(shape)]):
            return sorted(joined, key=box_key)
    return None


def _finished(solved: _Solved, shape: tuple[int, ...]) -> WorkingRegion:
    """The region, marked if it has stopped growing with an object on its edge."""
    cut = {id for ids in _inner_sides(solved, shape).values() for id in ids}
    region = solved.region
    return region._replace(unfinished=tuple(sorted(cut)), problem=_CUT_OFF) if cut else region
