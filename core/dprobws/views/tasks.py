"""What must be computed before the window's views can be drawn, and where each value goes."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from dprobws.analysis.table import Comparison, comparison_table, short_title
from dprobws.analysis.truth import Truth
from dprobws.analysis.why import ForestPath, forest_path
from dprobws.boxes import Box, box_key, box_size, corner, meet, padded
from dprobws.graph import Graph
from dprobws.large_result import LargeResult
from dprobws.pipeline.solution import DIRECTED, Solution, Variant
from dprobws.plane import Plane
from dprobws.rendering.viewport import Viewport
from dprobws.session.snapshot import Snapshot
from dprobws.views.cut_out import CutOut
from dprobws.views.view import View, ViewKind

Value = TypeVar("Value")

_FOREST = Variant("forest")
# The pixels in view get a preview at full resolution if they are no more than this many, and this
# share of the picture. Under a moving brush it has to be quicker still.
_DETAIL_PIXELS, _DETAIL_SHARE, _DETAIL_PIXELS_WHILE_EDITING = 1_500_000, 0.25, 400_000
_DETAIL_GRID = 16  # Its box has its edges on this grid, so that a slight pan solves nothing.
_QUICK_PIXELS = 1_000_000  # A smaller picture's exact result is soon there.


def detail_box(snapshot: Snapshot, viewport: Viewport) -> Box | None:
    """The box to preview at full resolution while `viewport` is on screen, if any."""
    shape = snapshot.picture.spatial_shape
    if viewport.plane or snapshot.in_regions or math.prod(shape) < _QUICK_PIXELS:
        return None
    edges = ((part.start, part.stop + _DETAIL_GRID - 1) for part in viewport.box)
    box = tuple(slice(a - a % _DETAIL_GRID, b - b % _DETAIL_GRID) for a, b in edges)
    box = padded(box, 0, shape)
    return box if box_size(box) <= min(_DETAIL_PIXELS, _DETAIL_SHARE * math.prod(shape)) else None


@dataclass(eq=False)
class Slot(Generic[Value]):
    """One value on screen, which stays until a newer one arrives, and the key of its task."""

    value: Value | None = None
    key: Hashable = None


@dataclass(frozen=True)
class Task(Generic[Value]):
    """Work for one slot. `key` holds all that the value depends on, so equal tasks agree."""

    slot: Slot[Value]
    key: Hashable
    run: Callable[[], Value | None] = field(compare=False)
    stage: str = field(compare=False)

    @property
    def is_done(self) -> bool:
        return self.slot.key == self.key

    def finish(self, value: Value | None) -> None:
        self.slot.value, self.slot.key = value, self.key


class Slots:
    """All that the window shows of the pipeline's work."""

    def __init__(self) -> None:
        self.warm_up: Slot[None] = Slot()
        self.encoding: Slot[None] = Slot()
        """Segment Anything's reading of the picture, which the network's own cache holds."""
        variants = [Variant(each.method, way) for each in DIRECTED for way in (True, False)]
        self.solutions = {variant: Slot[Solution]() for variant in variants}
        self.label_maps = {variant: Slot[Any]() for variant in variants}
        """The selected label's probabilities, where a view always shows them."""
        self.cut_outs = {variant: Slot[CutOut]() for variant in variants}
        self.graphs = {directed: Slot[Graph]() for directed in (True, False)}
        self.truth: Slot[Truth] = Slot()
        self.path: Slot[ForestPath] = Slot()
        self.table: Slot[Comparison] = Slot()

    def __iter__(self) -> Iterator[Slot[Any]]:
        yield from (self.warm_up, self.encoding, self.truth, self.path, self.table)
        yield from self.solutions.values()
        yield from self.label_maps.values()
        yield from self.cut_outs.values()
        yield from self.graphs.values()

    def of(self, view: View) -> list[Slot[Any]]:
        """Those that `view` is drawn from."""
        slots: list[Slot[Any]] = [self.solutions[variant] for variant in view.variants]
        if view.kind is ViewKind.LABEL_PROBABILITY:
            slots.append(self.label_maps[view.variant])
        if view.kind is ViewKind.CUT_OUT:
            slots.append(self.cut_outs[view.variant])
        if view.kind.value.needs_graph:
            slots.append(self.graphs[view.variant.directed])
        if view.kind.value.needs_truth:
            slots.append(self.truth)
        return slots


@dataclass(frozen=True)
class Request:
    """What the window shows at one moment. `probe` is the pixel whose forest path is asked for."""

    snapshot: Snapshot
    views: tuple[View, ...]
    plane: Plane | None
    with_table: bool
    probe: tuple[int, ...] | None
    detail: Box | None = None
    """The pixels to preview at full resolution."""

    @property
    def variants(self) -> list[Variant]:
        """Those in the panels."""
        return list(dict.fromkeys(variant for view in self.views for variant in view.variants))

    def exact_tasks(self, slots: Slots) -> Iterator[Task[Any]]:
        """In order of urgency: what is on screen, and then the rest of the three methods."""
        snapshot, state = self.snapshot, self.snapshot.state

        def solving(variant: Variant) -> Task[Solution]:
            solve, stage = partial(snapshot.solve, variant), f"Solving {short_title(variant)}"
            return Task(slots.solutions[variant], snapshot.key(variant), solve, stage)

        yield Task(slots.warm_up, state.costs, snapshot.prepare, "Measuring the image")
        if state.costs.uses_network and not snapshot.in_regions:
            reading = state.costs.sam_model, state.costs.channels
            yield Task(slots.encoding, reading, self._encode, "Starting Segment Anything")
        if not snapshot.state.has_work:
            return
        yield from map(solving, self.variants)
        for view in self.views:
            if view.kind is ViewKind.LABEL_PROBABILITY:
                of_label, solve = (snapshot.key(view.variant), view.label), partial(self._map, view)
                yield Task(slots.label_maps[view.variant], of_label, solve, "Solving one label")
            if view.kind is ViewKind.CUT_OUT and not snapshot.in_regions:
                key, cut = snapshot.key(view.variant), partial(CutOut.of, snapshot, view.variant)
                yield Task(slots.cut_outs[view.variant], key, cut, "Cutting out")
        for directed in {v.variant.directed for v in self.views if v.kind.value.needs_graph}:
            key = snapshot.key(Variant("forest", directed))
            build = partial(snapshot.graph, directed)
            yield Task(slots.graphs[directed], key, build, "Building the graph")
        if self.probe:
            key = snapshot.key(_FOREST), self.probe
            yield Task(slots.path, key, partial(self._path, self.probe), "Following the forest")
        truth_key = id(state.truth), state.seeds, state.accepted, state.reopened, state.background
        if state.truth is not None:
            yield Task(slots.truth, truth_key, self._truth, "Reading the ground truth")
        if self.with_table or not snapshot.in_regions:  # Unseen results must not grow regions.
            yield from map(solving, DIRECTED)
        if self.with_table:
            compared = list(dict.fromkeys([*DIRECTED, *self.variants]))
            key = truth_key, *map(snapshot.key, compared)
            yield Task(slots.table, key, partial(self._table, compared), "Comparing")

    def preview_tasks(self, slots: Slots, is_editing: bool = False) -> Iterator[Task[Solution]]:
        """Previews fill the slots of the exact solutions until those arrive: coarse ones first."""
        box, detailed = self.detail, []
        if box and is_editing and box_size(box) > _DETAIL_PIXELS_WHILE_EDITING:
            box = None
        for variant in self.variants:
            slot, key = slots.solutions[variant], (self.snapshot.key(variant), self.plane)
            # A sharp preview stays until the next, or the view would flicker under the brush.
            if not (box and slot.value and slot.value.detail):
                preview = partial(self._preview, variant, coarse=bool(box))
                yield Task(slot, key, preview, "Previewing")
            if box:
                preview = partial(self._detailed, variant, box)
                detailed.append(Task(slot, (key, box_key(box)), preview, "Previewing"))
        yield from detailed

    def _detailed(self, variant: Variant, box: Box) -> Solution:
        coarse = self._preview(variant, coarse=True)
        if coarse.step == 1:  # Saved labels.
            return coarse
        return replace(coarse, detail=self.snapshot.preview(variant, region=box))

    def _encode(self) -> None:
        from dprobws.costs.sam.ahead import encode

        encode(self.snapshot.picture, self.snapshot.state.costs)

    def _preview(self, variant: Variant, coarse: bool) -> Solution:
        """Saved labels are a better preview than the costs that stand in for the network."""
        snapshot = self.snapshot
        saved = snapshot.saved_preview(variant) if snapshot.state.costs.uses_network else None
        return saved or snapshot.preview(variant, self.plane, coarse=coarse)

    def _map(self, view: View) -> object:
        solution = self.snapshot.solve(view.variant)
        parts = [each.result for each in solution.regions if each.result]
        wanted = parts if isinstance(solution.result, LargeResult) else [solution.result]
        return [solution.probability(view.label or 1, part) for part in wanted]

    def _path(self, pixel: tuple[int, ...]) -> ForestPath | None:
        snapshot = self.snapshot
        objects = snapshot.pipeline.objects(snapshot.inputs)
        id = objects.tiles.at(pixel)
        if not id and objects.needs_solve:
            result = snapshot.solve(_FOREST).result
            if not isinstance(result, LargeResult):
                return forest_path(result, snapshot.graph(), pixel)
            for box, forest, *_ in result.regions:
                if forest and meet(box, tuple(slice(at, at + 1) for at in pixel)):
                    graph, start = snapshot.pipeline.region_graph(snapshot.inputs, box), corner(box)
                    path = forest_path(forest, graph, tuple(np.subtract(pixel, start)))
                    return path._replace(pixels=path.pixels + start) if path else None
        label = id or objects.background
        return ForestPath(np.array([pixel]), np.empty(0), label) if label else None

    def _truth(self) -> Truth | None:
        state = self.snapshot.state
        if state.truth is None:
            return None
        return Truth.matched(state.truth, state.seeds_and_objects(), state.labels)

    def _table(self, variants: list[Variant]) -> Comparison:
        return comparison_table(map(self.snapshot.solve, variants), self._truth())
