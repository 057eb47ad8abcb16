"""The window's state. Widgets change it here, and redraw when it signals a change."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Concatenate, Literal, ParamSpec

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from dprobws.boxes import Box
from dprobws.datasets.classes import ClassList
from dprobws.labels import Label, default_label
from dprobws.plane import Plane
from dprobws.rendering.viewport import Viewport
from dprobws.session.session import Session
from dprobws.tiles import LabelTiles
from dprobws.views.renderer import Renderer
from dprobws.views.tasks import Request, detail_box
from dprobws.views.view import Style, View
from dprobws_app.gui.slow_edits import SlowEdits
from dprobws_app.gui.solving import LiveSolver
from dprobws_app.gui.starting_labels import STARTING_LABELS
from dprobws_app.gui.worker import Worker

_MOST_BOXES = 30

Arguments = ParamSpec("Arguments")
Point = tuple[float, float]
"""(row, column) on the slice in view, where pixel 0 runs from 0 to 1."""


class Controller(QObject):
    opened = pyqtSignal()
    """Another picture has replaced the last; `changed` follows."""
    changed = pyqtSignal()
    imported = pyqtSignal()
    """Objects have come from a file, perhaps with new classes."""
    pointed = pyqtSignal()
    """The pointer has moved."""
    status_message = pyqtSignal(str)
    failed = pyqtSignal(BaseException)

    def __init__(self) -> None:
        super().__init__()
        self.solver = LiveSolver(self.failed.emit)
        self.io_worker = Worker(self.failed.emit)
        """Opening, saving, exporting and the like."""
        self.render_worker = Worker(self.failed.emit)
        self.autosave_worker = Worker(self.failed.emit)
        """Work that the user never waits for."""
        self.measure_worker = Worker(self.failed.emit)
        self.slow_edits = SlowEdits(lambda: self.session, self.refresh, self.failed.emit)
        self.changed.connect(self.slow_edits.commit)
        self.solver.arrived.connect(self.changed)

        self.is_open = False
        self.session = Session(np.zeros((1, 1), np.uint8))  # Never shown.
        self.renderer = Renderer(self.session.picture)
        self.style = Style()
        self.views: tuple[View, ...] = ()
        self.plane: Plane | None = None
        self.pointer: Point | None = None
        self.probe: tuple[int, ...] | None = None
        """The pixel whose path through the forest is shown."""
        self.overlays_hidden = False
        self.table: Literal["methods", "objects"] | None = None
        """The table under the panels. There is room for only one."""
        self.has_folder = False
        self._labels_at_first = 0
        self._slider_held = False
        self._detail: Box | None = None
        self.classes = ClassList(None)
        self.class_name: str | None = None
        """The class that new objects get."""
        self._recent_labels = [1, 2]
        self._also_selected: tuple[int, ...] = ()
        self._next_object: Label | None = None
        """It joins the session with its first stroke, so that no empty label is left behind."""

    @property
    def workers(self) -> tuple[Worker, ...]:
        solving = self.solver.workers
        editing = self.io_worker, self.slow_edits.worker
        return *editing, *solving, self.render_worker, self.measure_worker, self.autosave_worker

    @property
    def in_regions(self) -> bool:
        """Whether the picture is too large to solve whole."""
        return self.session.snapshot().in_regions

    @property
    def shows_objects(self) -> bool:
        """Whether the controls for many objects are due. A sample starts without them."""
        state = self.session.state
        is_own = self.session.picture.path or len(state.labels) > self._labels_at_first
        has_several = is_own and len(state.labels) - bool(state.background) > 1
        return bool(
            self.has_folder or self.class_name or state.accepted or state.reopened or has_several
        )

    def open(self, session: Session, renderer: Renderer) -> None:
        self.session, self.renderer, self.is_open = session, renderer, True
        self.plane = self.probe = self.pointer = self._detail = None
        self._labels_at_first = len(session.labels)
        self._select_first_label()
        if session.picture.is_volume:
            seeded, depth = session.seeded_slices(0), session.picture.spatial_shape[0]
            self.plane = Plane(0, int(seeded[len(seeded) // 2]) if len(seeded) else depth // 2)
        self.style = replace(self.style, contrast=None)
        self.solver.reset()
        self.slow_edits.cancel()
        self.opened.emit()
        self.refresh()

    def edit(
        self,
        change: Callable[Concatenate[Session, Arguments], object],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> None:
        """Apply a method of `Session`, such as ``edit(Session.rename_label, 1, "Cup")``."""
        try:
            change(self.session, *arguments, **options)
        finally:
            self.refresh()

    def edit_label(self, label: Label, change: Callable[..., object], *arguments: object) -> None:
        """As `edit`, with the label's id as the first argument. It may be the next object."""
        if not self.session.state.label_table.get(label.id):
            self.session.set_label(label)
        self.edit(change, label.id, *arguments)

    def undo(self) -> None:
        """Taking back an Enter selects its object again, even if it was still being solved."""
        before = self.session.state.accepted
        taken_back = self.slow_edits.take_back()
        if taken_back is None:
            self.session.undo()
            taken_back = [id for id in self.session.state.open_objects if id in before]
        self.select_labels(taken_back[:1])

    def set_style(self, style: Style) -> None:
        self.style = style
        self.changed.emit()

    def hide_overlays(self, hidden: bool) -> None:
        self.overlays_hidden = hidden
        self.changed.emit()

    def set_views(self, views: tuple[View, ...]) -> None:
        self.views = views
        self.refresh()

    def set_plane(self, plane: Plane) -> None:
        self.session.finish_stroke()
        self.plane = plane
        self.refresh()

    def look_at(self, viewport: Viewport) -> None:
        """Previews show these pixels at full resolution, if they are few enough."""
        if (box := detail_box(self.session.snapshot(), viewport)) != self._detail:
            self._detail = box
            self.solver.look_at(box)

    def set_probe(self, pixel: tuple[int, ...] | None) -> None:
        self.probe = pixel
        self.refresh()

    def toggle_table(self, table: Literal["methods", "objects"]) -> None:
        self.table = None if self.table == table else table
        self.refresh()

    def hold_slider(self, held: bool) -> None:
        """Only previews are made while a setting's slider is held."""
        self._slider_held = held
        self.refresh()

    def set_live(self, live: bool) -> None:
        self.solver.live = live
        self.solver.override(live)
        self.status_message.emit(
            "" if live else "Live solving is off: F5 solves, and L turns it on."
        )

    def cancel(self) -> None:
        """Stop whatever the user is waiting for."""
        if self.io_worker.busy:
            self.io_worker.cancel()
        elif self.slow_edits.busy:
            self.slow_edits.cancel()
        else:
            self.solver.override(False)

    def refresh(self) -> None:
        """Ask for what the present state needs, and tell the widgets."""
        if self.is_open:
            selected = frozenset(self.selection if self.session.state.accepted else ())
            self.style = replace(self.style, selected=selected)
            snapshot, views = self.session.snapshot(), tuple(map(self.with_selection, self.views))
            compares = self.table == "methods"
            request = Request(snapshot, views, self.plane, compares, self.probe, self._detail)
            self.solver.follow(request, self.session.is_painting or self._slider_held)
        self.changed.emit()

    def with_selection(self, view: View) -> View:
        """A probability view follows the selected label."""
        if view.kind.value.follows_label and (label := self.label):
            return replace(view, label=label.id)
        return view

    @property
    def label(self) -> Label | None:
        """The label that the brush paints: the last one selected that still exists.

        It may be the next object, which is not in the session yet. Until it has seeds, it has the
        chosen class.
        """
        state = self.session.state
        label = next(filter(None, map(self._find, self._recent_labels)), None)
        label = label or next(iter(state.labels), None)
        if label and self.class_name and not label.background and not state.is_used(label.id):
            return replace(label, class_name=self.class_name)
        return label

    @property
    def selection(self) -> tuple[int, ...]:
        """The id of `label`, and then those selected with it. Undo may have removed those."""
        return (label.id, *self._also_selected) if (label := self.label) else ()

    @property
    def selected_boxes(self) -> list[Box]:
        """Those of the selected accepted objects, unless there are too many to mark."""
        is_few = len(self.style.selected) <= _MOST_BOXES and not self.session.is_painting
        return _boxes(self.session.state.accepted, self.style.selected) if is_few else []

    def colour_of(self, label: Label) -> str:
        return self.style.class_colours.of(label) if self.style.class_colours else label.colour

    def select_label(self, id: int) -> None:
        self.select_labels([id])

    def select_labels(self, ids: Iterable[int]) -> None:
        """The first becomes `label`. With none, the selection stays."""
        if chosen := list(dict.fromkeys(ids)):
            if (label := self.label) is None or label.id != chosen[0]:
                self._recent_labels = [chosen[0], label.id if label else chosen[0]]
            self._also_selected = tuple(chosen[1:])
        self.refresh()

    def swap_labels(self) -> None:
        self.select_label(self._recent_labels[1])

    def recent_label(self, wanted: Callable[[int], bool]) -> int | None:
        """The last one selected, or else the one before, if it is `wanted`."""
        return next(filter(wanted, self._recent_labels), None)

    def add_label(self) -> None:
        if self.session.state.accepted:
            self.start_next_object()
        else:
            self.select_label(self.session.add_label().id)

    def start_next_object(self, like: Label | None = None) -> None:
        self._select_next_object(like)
        self.refresh()

    def next_object(self, like: Label | None = None) -> Label:
        """A new label. With no class chosen it takes the name of `like`, which exports then use."""
        state = self.session.state
        is_first = not state.accepted and not state.label_table.get(1)
        label = STARTING_LABELS[0] if is_first else default_label(self.session.next_label_id)
        name = given_name(like) if like and not like.background and not self.class_name else None
        return replace(label, name=name or label.name, class_name=self.class_name)

    def _select_next_object(self, like: Label | None = None) -> None:
        self._next_object, self._also_selected = self.next_object(like), ()
        self._recent_labels = [self._next_object.id, self.session.state.background or 0]

    def _select_first_label(self) -> None:
        state = self.session.state
        self._recent_labels, self._also_selected, self._next_object = [1, 2], (), None
        if not state.accepted and state.label_table.get(1):
            return
        if state.open_objects:
            self._recent_labels = [state.open_objects[0], state.background or 0]
        else:
            self._select_next_object()

    def _find(self, id: int) -> Label | None:
        upcoming = self._next_object if self._next_object and self._next_object.id == id else None
        label = self.session.state.label_table.get(id)
        return label or (upcoming and replace(upcoming, class_name=self.class_name))

    def pixel_at(self, point: Point | None) -> tuple[int, ...] | None:
        """The pixel or voxel under `point`, or None outside the picture."""
        if point is None:
            return None
        pixel = [int(part // 1) for part in point]
        if self.plane:
            pixel.insert(*self.plane)
        sizes = self.session.picture.spatial_shape
        inside = all(0 <= at < size for at, size in zip(pixel, sizes, strict=True))
        return tuple(pixel) if inside else None

    def point_at(self, point: Point | None) -> None:
        self.pointer = point
        self.pointed.emit()


@lru_cache(1)
def _boxes(objects: LabelTiles, ids: frozenset[int]) -> list[Box]:
    return [objects.bounds(id) for id in ids if id in objects]


def given_name(label: Label) -> str | None:
    """The label's name, unless that only states its id."""
    return None if label.name == default_label(label.id).name else label.name
