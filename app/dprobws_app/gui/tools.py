"""What pressing, dragging and releasing does to the session, for each tool."""

import math
from dataclasses import replace
from enum import Enum
from functools import partial

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QGuiApplication

from dprobws.analysis.readout import readings
from dprobws.labels import Label, default_label
from dprobws.session.session import Session
from dprobws_app.gui.controller import Controller, Point, given_name

MAX_BRUSH = 500
_BRUSH_GROWTH = 1.25
_REGION_SIDE = 512  # On a slide, the brush suits a working region of about this many pixels.
_BRUSHES_ACROSS = 60  # A picture's first brush fits this many times along its longer side.
_QUICK_LASSO_PIXELS = 2_000_000  # A larger one is filled on a worker.
_EXTENDING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier


class Tool(Enum):
    BRUSH = "&Brush", "B", "brush", "Brush: left drag paints, right drag erases", True
    ERASER = "&Eraser", "E", "eraser", "Eraser", True
    LASSO = "&Lasso", "F", "lasso", "Lasso: fill the outline that you draw", False
    BOX = "Bo&x", "Ctrl+B", "selection-drag", "Box: Segment Anything finds the object in it", False
    PIXELS = "Re&touch", "Shift+B", "pencil", "Paint an accepted object pixel by pixel", True
    SPLIT = "&Split", "K", "content-cut", "Split an accepted object by a dot in each part", False
    WHY = "&Why this label?", "W", "map-marker-path", "Click a pixel for its forest path", False

    def __init__(self, title: str, key: str, icon: str, tip: str, has_size: bool) -> None:
        self.title, self.key, self.icon, self.tip, self.has_size = title, key, icon, tip, has_size


class Tools:
    """The tool in use. `size` is the brush's diameter in pixels."""

    def __init__(self, controller: Controller) -> None:
        self.tool = Tool.BRUSH
        self.size = 1
        self.label_per_click = False
        self.lasso: list[Point] = []
        self.dots: list[tuple[int, ...]] = []
        """The pixels to split an object by."""
        self._erasing = False
        self._on_object: list[Point] = []
        """A drag that is still on the accepted object where it began. Ending there selects it."""
        self._controller = controller
        self._sized_for = 0
        controller.opened.connect(self._fit_brush_to_picture)

    def choose(self, tool: Tool) -> None:
        self.cancel()
        self.tool = tool
        self._controller.set_probe(None)
        if tool is Tool.WHY:
            self._controller.status_message.emit(f"{tool.tip}.")

    def resize(self, size: int) -> None:
        self.size = min(max(size, 1), MAX_BRUSH)
        self._controller.refresh()

    def grow(self, steps: int) -> None:
        scaled = round(self.size * _BRUSH_GROWTH**steps)
        self.resize(scaled if scaled != self.size else self.size + steps)

    def set_label_per_click(self, wanted: bool) -> None:
        self.label_per_click = wanted
        self.choose(Tool.BRUSH if wanted else self.tool)

    def press(self, point: Point, erasing: bool) -> None:
        controller, label = self._controller, self._controller.label
        self._erasing = erasing or self.tool is Tool.ERASER
        under = self._object_at(point)
        is_own_pixel = self.tool is Tool.PIXELS and label and label.id == under
        if self.tool is Tool.WHY:
            controller.set_probe(None if erasing else controller.pixel_at(point))
        elif self.tool is Tool.SPLIT:
            self._place_dot(point)
        elif not erasing and QGuiApplication.keyboardModifiers() & _EXTENDING:
            self.pick(point, extend=True)
        elif self.tool is Tool.LASSO or (self.tool is Tool.BOX and not erasing):
            self.lasso = [point]
        elif under and not self._erasing and not is_own_pixel:
            self._on_object = [point]
        else:
            self._begin_stroke([point])

    def drag(self, point: Point) -> None:
        if self.lasso and self.tool is Tool.BOX:
            start = self.lasso[0]
            self.lasso = [start, (start[0], point[1]), point, (point[0], start[1])]
        elif self.lasso:
            self.lasso.append(point)
        elif self._on_object:
            self._on_object.append(point)
            if self._object_at(point) != self._object_at(self._on_object[0]):
                points, self._on_object = self._on_object, []
                self._begin_stroke(points)
        elif self._controller.session.is_painting:
            self._extend_stroke([point])

    def release(self) -> None:
        controller, outline, clicked = self._controller, self.lasso, self._on_object
        self.lasso, self._on_object = [], []
        if outline and self.tool is Tool.BOX:
            # Enter waits for a box too, so boxes and Enters take effect in their order.
            paint = partial(self._paint_box, outline[0], outline[len(outline) // 2])
            controller.slow_edits.when_done(paint)
        elif len(outline) > 2:
            self._fill([(row - 0.5, column - 0.5) for row, column in outline])
        elif (points := outline or clicked) and (id := self._object_at(points[0])):
            controller.select_label(id)
        else:
            controller.edit(Session.finish_stroke)

    def cancel(self) -> None:
        """Give up the stroke, the outline or the dots in progress."""
        self.lasso, self._on_object, self.dots = [], [], []
        self._controller.edit(Session.cancel_stroke)

    def pick(self, point: Point | None, extend: bool = False) -> None:
        """Select the label of the object or seed under `point`, or else of the result there.

        With `extend`, an object joins the selected objects, or leaves them.
        """
        controller, state = self._controller, self._controller.session.state
        if not (pixel := controller.pixel_at(point)):
            return
        found = (reading.label for reading in readings(controller.solver.solutions(), pixel))
        if not (id := state.accepted.at(pixel) or state.seeds.at(pixel) or next(found, 0)):
            return
        if not extend:
            controller.select_label(id)
        elif id != state.background:
            chosen = [each for each in controller.selection if state.is_object(each)]
            others = [each for each in chosen if each != id]
            controller.select_labels(others if id in chosen else [*others, id])

    def _object_at(self, point: Point) -> int:
        pixel = self._controller.pixel_at(point)
        return self._controller.session.state.accepted.at(pixel) if pixel else 0

    def _place_dot(self, point: Point) -> None:
        """Dots lie on one object. A right click takes the last one back."""
        controller, id = self._controller, self._object_at(point)
        pixel, accepted = controller.pixel_at(point), controller.session.state.accepted
        if self._erasing:
            self.dots = self.dots[:-1]
        elif pixel and id:
            self.dots = [dot for dot in self.dots if accepted.at(dot) == id and dot != pixel]
            self.dots.append(pixel)
            controller.select_label(id)
        else:
            controller.status_message.emit("Put the dots on an accepted object.")
        controller.refresh()

    def _begin_stroke(self, points: list[Point]) -> None:
        controller, session, radius = self._controller, self._controller.session, self.size / 2
        if self.tool is Tool.PIXELS:
            label = controller.label or controller.next_object()
            if label.background or session.state.is_open_object(label.id):
                controller.status_message.emit("Select an accepted object, or press Enter first.")
                return
            if self._erasing and not session.is_accepted(label.id):
                controller.status_message.emit("Click the object to take pixels from.")
                return
            session.begin_object_stroke(label, radius, controller.plane, self._erasing)
        else:
            painted = self._label_to_paint(self._object_at(points[0]))
            session.begin_stroke(painted or 0, radius, controller.plane)
            self._select_painted(painted)
        self._extend_stroke(points)

    def _extend_stroke(self, points: list[Point]) -> None:
        """From the centres of pixels, so that the smallest brush paints exactly those pixels."""
        centres = [(row // 1, column // 1) for row, column in points]
        self._controller.edit(Session.extend_stroke, centres)

    def _fill(self, corners: list[Point]) -> None:
        controller = self._controller
        painted = self._label_to_paint(controller.label.id if controller.label else 0)
        plane = controller.plane

        def fill(session: Session) -> None:
            with session.one_step("Lasso"):
                if painted:
                    session.set_label(painted)
                session.fill_lasso(corners, painted.id if painted else 0, plane)

        # Behind the solve of an Enter it would wait so long that it covered later strokes.
        if np.ptp(corners, axis=0).prod() <= _QUICK_LASSO_PIXELS or controller.slow_edits.accepting:
            fill(controller.session)
        else:
            controller.slow_edits.run("Filling the lasso", fill)
        self._select_painted(painted)

    def _paint_box(self, corner: Point, opposite: Point) -> None:
        """A box no larger than the brush is a click."""
        controller = self._controller
        if math.dist(corner, opposite) <= self.size:
            if id := self._object_at(corner):
                controller.select_label(id)
            else:
                self._begin_stroke([corner])
                controller.edit(Session.finish_stroke)
        elif not controller.session.costs.uses_network:
            controller.status_message.emit("A box needs Segment Anything. Press B for the brush.")
        elif label := self._label_to_paint(0):
            corners = [(row // 1, column // 1) for row, column in (corner, opposite)]

            def paint(draft: Session) -> None:
                draft.set_label(label)
                draft.paint_box(corners, label.id)

            controller.slow_edits.run("Finding the object in the box", paint)
            self._select_painted(label)

    def _select_painted(self, label: Label | None) -> None:
        self._controller.select_labels([label.id] if label and not self._erasing else [])

    def _label_to_paint(self, started_on: int) -> Label | None:
        """None erases. A stroke that repairs the selected object reopens it first."""
        controller, session = self._controller, self._controller.session
        label = controller.label
        if self.tool is Tool.ERASER:
            return None
        if label and session.is_accepted(label.id):
            if not self._erasing and started_on != label.id:
                controller.start_next_object(label)
                return controller.label
            session.reopen(label.id)
        if label and label.id in session.state.reopened:
            return self._background() if self._erasing else label
        if self._erasing:
            return None
        if label is None:
            return controller.next_object()
        counting = self.label_per_click and self.tool is Tool.BRUSH and not label.background
        if counting and label.id in session.state.seeds:
            return self._another_like(label)
        if not label.visible:
            controller.status_message.emit(f"“{label.name}” is hidden: tick it to see its seeds.")
        return label

    def _another_like(self, label: Label) -> Label:
        """Labels that came from the previous image of a folder are used before new ones."""
        controller, state = self._controller, self._controller.session.state
        new = controller.next_object(label)
        if (
            "t" not in controller.session.picture.plane
            and not state.accepted
            and len(state.labels) > state.seeds.count
        ):
            for each in state.labels:
                is_spare = not each.background and not state.is_used(each.id)
                if is_spare and given_name(each) == given_name(label):
                    return replace(each, class_name=new.class_name or each.class_name)
        return new

    def _background(self) -> Label:
        session = self._controller.session
        if session.state.background:
            return session.label(session.state.background)
        return replace(default_label(session.next_label_id), name="Background", background=True)

    def _fit_brush_to_picture(self) -> None:
        """Keep the user's size among pictures of about the same size."""
        self.lasso, self._on_object, self.dots = [], [], []
        if self.tool is Tool.BOX and not self._controller.session.costs.uses_network:
            self.tool = Tool.BRUSH
        shape = self._controller.session.picture.spatial_shape
        longest = _REGION_SIDE if self._controller.in_regions else max(shape)
        if not self._sized_for / 2 < longest < 2 * self._sized_for:
            self.size, self._sized_for = min(longest // _BRUSHES_ACROSS | 1, MAX_BRUSH), longest
