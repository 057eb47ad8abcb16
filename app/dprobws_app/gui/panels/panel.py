"""One view of the picture, with its title and a badge while it is not current."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QPainter
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QLabel, QVBoxLayout

from dprobws.analysis.readout import readings
from dprobws.boxes import Box
from dprobws.rendering.colours import Bytes
from dprobws.rendering.viewport import Viewport
from dprobws.views.arrows import arrows
from dprobws.views.legends import ColourBar
from dprobws.views.renderer import Renderer
from dprobws.views.view import Scene, Style, View, ViewKind
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.keys import key_text
from dprobws_app.gui.panels import captions, markers
from dprobws_app.gui.panels.canvas import Canvas
from dprobws_app.gui.panels.linked import LinkedSlices
from dprobws_app.gui.panels.view_menu import ViewButton
from dprobws_app.gui.solving import SolveStatus
from dprobws_app.gui.status import reading_text
from dprobws_app.gui.tools import Tool, Tools
from dprobws_app.gui.widgets import Note


class _FrameKey(NamedTuple):
    """All that a panel's pixels depend on."""

    renderer: Renderer
    view: View
    viewport: Viewport
    style: Style
    sources: tuple[object, ...]


class Panel(QFrame):
    """Frames are coloured on a worker, one at a time, and only for the pixels on screen."""

    def __init__(self, controller: Controller, tools: Tools, linked: LinkedSlices) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.view = View()
        self.highlight: markers.Spot | None = None
        self.rings: list[Box] = []
        self.is_first = False
        self.canvas = Canvas(controller, tools, linked)
        self.slice_name = QLabel()
        self.button, self.badge, self._reading = ViewButton(controller), QLabel(), Note()
        self.badge.setObjectName("badge")
        self._reading.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._controller, self._tools, self._linked = controller, tools, linked
        self._drawn: _FrameKey | None = None
        self._drawing = False
        self._scene = Scene(controller.session.state)

        header = QHBoxLayout()
        header.setContentsMargins(6, 2, 8, 2)
        header.setSpacing(6)
        header.addWidget(self.button)
        header.addWidget(self.slice_name)
        header.addWidget(self.badge, 0, Qt.AlignmentFlag.AlignVCenter)
        header.addWidget(self._reading, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(header)
        column.addWidget(self.canvas, 1)
        self._show_badge(SolveStatus.CURRENT)

        self.canvas.decorate = self._decorate
        self.canvas.reframed.connect(self._reframe)
        controller.changed.connect(self._sync)
        controller.pointed.connect(self._follow_pointer)
        controller.io_worker.changed.connect(self.canvas.viewport().update)

    def set_view(self, view: View) -> None:
        self.view = view
        self.button.show_view(view)

    def _reframe(self) -> None:
        if self.is_first and self._controller.is_open:
            self._controller.look_at(self.canvas.in_view())
        self._sync()

    def _sync(self) -> None:
        controller = self._controller
        if self.isHidden() or not controller.is_open:
            self._drawn, self._scene = None, Scene(controller.session.state)
            return
        view, style = controller.with_selection(self.view), controller.style
        self._scene = scene = self._for_own_slice(
            controller.solver.scene(view, controller.session.state)
        )
        self._name_slice()
        if controller.overlays_hidden:
            view, style = View(ViewKind.IMAGE), replace(style, show_seeds=False)
        sources: tuple[object, ...]
        sources = scene.state, *scene.solutions.values(), *scene.graphs.values(), scene.truth
        sources += (scene.cut_out,)
        wanted = _FrameKey(controller.renderer, view, self.canvas.in_view(), style, sources)
        # The badge comes off only when the pixels of the current result are on screen.
        status = controller.solver.status(self.view)
        if status is not SolveStatus.CURRENT or wanted == self._drawn:
            self._show_badge(status)
        if wanted != self._drawn and not self._drawing:
            self._drawing = True
            render = partial(wanted.renderer.render, view, scene, wanted.viewport, style)
            controller.render_worker.submit(
                render, partial(self._take, wanted), failed=partial(self._fail, wanted)
            )
        self._follow_pointer()

    def _for_own_slice(self, scene: Scene) -> Scene:
        """Only the slice that is painted on is previewed. The others keep their last result."""
        plane, shown = self.canvas.plane, self._drawn
        is_same_picture = shown is not None and shown.renderer is self._controller.renderer
        if self.canvas.axis is None or not is_same_picture:
            return scene
        if all(each.plane in (None, plane) for each in scene.solutions.values()):
            return scene
        return replace(scene, solutions=self._scene.solutions)

    def _name_slice(self) -> None:
        plane = self.canvas.plane if self.canvas.axis is not None else None
        self.slice_name.setVisible(plane is not None)
        if plane:
            text = f"{markers.SLICE_NAMES[plane.axis]}, {'zyx'[plane.axis]} = {plane.position}"
            self.slice_name.setText(
                f'<font color="{markers.AXIS_COLOURS[plane.axis]}">■</font> {text}'
            )

    def _take(self, drawn: _FrameKey, pixels: Bytes) -> None:
        if drawn.renderer is self._controller.renderer:
            self.canvas.show_frame(pixels, drawn.viewport)
        self._drawn, self._drawing = drawn, False
        self._sync()

    def _fail(self, drawn: _FrameKey, error: Exception) -> None:
        self._drawn, self._drawing = drawn, False
        self.canvas.image.clear()
        self._controller.failed.emit(error)

    def _show_badge(self, status: SolveStatus) -> None:
        self.badge.setText(status.value)
        self.badge.setVisible(status is not SolveStatus.CURRENT)

    def _follow_pointer(self) -> None:
        controller = self._controller
        if not self.isHidden():
            is_pointed_at = self.canvas.plane == controller.plane
            pixel = controller.pixel_at(controller.pointer) if is_pointed_at else None
            found = readings(self._scene.solutions.values(), pixel) if pixel else []
            texts = (reading_text(each, controller.session, len(found) == 1) for each in found)
            text = " / ".join(texts)
            fits = self._reading.fontMetrics().horizontalAdvance(text) <= self._reading.width()
            self._reading.setText(text if fits else "")  # The status bar has it too.
            self.canvas.viewport().update()

    def _decorate(self, painter: QPainter) -> None:
        controller, to_screen = self._controller, self.canvas.to_screen
        if not controller.is_open:
            if not controller.io_worker.busy:
                captions.hint(
                    painter, self.canvas.rect(), "Drop an image here, or choose File > Open."
                )
            return
        if not controller.overlays_hidden:
            scene, solver = self._scene, controller.solver
            if self.canvas.zoom >= markers.ARROW_SPACING:
                for graph in scene.graphs.values():
                    markers.arrows(painter, to_screen, arrows(graph, self.canvas.in_view()))
            if (path := solver.shown.path.value) and solver.is_current(solver.shown.path):
                markers.forest_path(painter, to_screen, path, self.canvas.plane)
            if self.canvas.axis is not None and controller.plane:
                crossing = self._linked.crossing(self.canvas.axis)
                markers.slice_lines(painter, to_screen, crossing, self.canvas.axis)
            for solution in scene.solutions.values():
                for region in solution.regions:
                    markers.working_region(painter, to_screen, region, self.canvas.plane)
            if controller.in_regions:
                markers.far_objects(painter, to_screen, scene.state.accepted, self.canvas.plane)
            for box in () if self.highlight else self.rings:
                markers.doubt_ring(painter, to_screen, box, self.canvas.plane)
            markers.selected_objects(
                painter, to_screen, controller.selected_boxes, self.canvas.plane
            )
            if self.highlight:
                markers.spot(painter, to_screen, self.highlight)
            self._caption(painter, scene)
        if self.canvas.plane != controller.plane:
            return
        markers.dots(painter, to_screen, self._tools.dots, controller.plane)
        if self._tools.lasso:
            markers.lasso(painter, to_screen, self._tools.lasso)
        if controller.pointer:
            self._draw_pointer(painter, *controller.pointer)

    def _caption(self, painter: QPainter, scene: Scene) -> None:
        area, traits = self.canvas.rect(), self.view.kind.value
        font = painter.font()
        font.setPointSizeF(0.9 * font.pointSizeF())
        painter.setFont(font)
        if self.is_first and (text := _next_step(self._controller)):
            captions.hint(painter, area, text)
        elif not scene.state.has_work:
            return
        elif traits.needs_truth and scene.state.truth is None:
            captions.hint(painter, area, "Choose Compare > Load ground truth.")
        elif traits.legend:  # The list of labels explains the other views.
            legend = scene.legend(self._controller.with_selection(self.view))
            if (
                isinstance(legend, ColourBar)
                and scene.graphs
                and self.canvas.zoom < markers.ARROW_SPACING
            ):
                legend = legend._replace(title="Zoom in for arrows.")
            captions.legend(painter, area, legend)

    def _draw_pointer(self, painter: QPainter, row: float, column: float) -> None:
        tools, label, to_screen = self._tools, self._controller.label, self.canvas.to_screen
        centre = to_screen.map(QPointF(column // 1 + 0.5, row // 1 + 0.5))
        if not self.canvas.underMouse():
            markers.crosshair(painter, centre)
        if tools.tool.has_size and not self.canvas.panning:
            colour = (
                self._controller.colour_of(label) if label and tools.tool is Tool.BRUSH else "white"
            )
            across, down = (tools.size / 2 * zoom for zoom in (to_screen.m11(), to_screen.m22()))
            markers.ring(painter, centre, across, down, colour)


def _next_step(controller: Controller) -> str:
    """A hint, for as long as there are too few seeds to divide the picture."""
    for solution in controller.solver.solutions():
        if problems := [region.problem for region in solution.regions if region.problem]:
            return problems[0]
    if not controller.session.state.has_work and not controller.shows_objects:
        if controller.in_regions:
            return "Zoom in on an object with the wheel, and paint a stroke on it."
        if controller.session.costs.uses_network:
            return f"Click the object, or press {key_text('Ctrl+B')} and drag a box around it."
        return "Paint a stroke along the object. Where it takes too much, press 2 and paint there."
    if controller.session.state.accepted or controller.in_regions:
        return ""
    if any(len(each.result.label_ids) == 1 for each in controller.solver.solutions()):
        return "One label fills everything. Select another, and paint it on the rest."
    return ""
