"""One, two or four panels, or a volume's three linked slices, and what each of them shows."""

from dataclasses import replace
from functools import partial

from PyQt6.QtCore import QEvent, QPointF, Qt
from PyQt6.QtWidgets import QFrame, QGridLayout

from dprobws.boxes import Box, padded
from dprobws.image import Picture
from dprobws.pipeline.solution import DIRECTED, Variant
from dprobws.plane import Plane, slice_shape
from dprobws.tiles import Pixels
from dprobws.views.view import View, ViewKind
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.panels.camera import Camera
from dprobws_app.gui.panels.linked import BrushScale, LinkedSlices
from dprobws_app.gui.panels.markers import Spot, area_of
from dprobws_app.gui.panels.panel import Panel
from dprobws_app.gui.tools import Tools

LINKED = 3
"""The count of panels that stands for linked slices. They all have the same view."""
# Row, column, and how many rows and columns each panel spans.
_CELLS = (0, 0, 1, 1), (0, 1, 1, 1), (1, 0, 1, 1), (1, 1, 1, 1)
_LINKED_CELLS = (0, 0, 2, 1), (0, 1, 1, 1), (1, 1, 1, 1), (1, 1, 1, 1)
_SURROUNDINGS = 64  # Pixels.
_DEFAULT_VIEWS = {
    1: (View(),),
    2: (View(), View(ViewKind.UNCERTAINTY)),
    LINKED: (View(),) * LINKED,
    4: (View(), View(ViewKind.PROBABILITY), *(View(variant=each) for each in DIRECTED[1:])),
}


class PanelGrid(QFrame):
    """Each layout remembers its own views. Keys act on the panel that the pointer was last in."""

    def __init__(self, controller: Controller, tools: Tools) -> None:
        super().__init__()
        self.setObjectName("panels")
        self.linked = LinkedSlices(controller)
        self._brush_scale = BrushScale(controller, tools)
        self.panels = [Panel(controller, tools, self.linked) for _ in range(4)]
        self.active = self.panels[0]
        self.active.is_first = True
        self.views = dict(_DEFAULT_VIEWS)
        self.count = 4
        self.flat_count, self._volume_count = 4, LINKED
        """The layouts that were last chosen for a flat picture and for a volume."""
        self._controller, self._picture = controller, controller.session.picture
        self._first_axis = 0
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(1)
        for panel in self.panels:
            self._grid.addWidget(panel)
            panel.button.chosen.connect(partial(self.set_view, panel))
            panel.canvas.entered.connect(partial(self._activate, panel))
        controller.opened.connect(self._take_picture)
        controller.changed.connect(self._sync_camera)
        self.set_panning(False)

    @property
    def camera(self) -> Camera:
        """That of the panels that show the controller's plane."""
        plane = self._controller.plane
        return self.linked.cameras[plane.axis if plane and self.count == LINKED else 0]

    @property
    def method(self) -> str:
        """The method to export and to compare: that of the first panel."""
        return self.panels[0].view.variant.method

    def arrange(self, count: int, views: tuple[View, ...] | None = None) -> None:
        self._lay_out(count, views)
        self._controller.set_views(self._controller.views)

    def look_along(self, plane: Plane) -> None:
        """Show `plane`; among linked slices, in the large panel."""
        self._first_axis = plane.axis
        self._controller.set_plane(plane)
        self.arrange(self.count)

    def fit(self) -> None:
        self.camera.fit()

    def restore_views(self) -> None:
        self.views = dict(_DEFAULT_VIEWS)
        self.arrange(self.count)

    def set_view(self, panel: Panel, view: View) -> None:
        shown = self.panels[: self.count]
        changed = shown if self.count == LINKED else [panel]
        self.arrange(self.count, tuple(view if each in changed else each.view for each in shown))

    def toggle(self, kind: ViewKind) -> None:
        """Show the active panel's method as `kind`, or if it is so already, the plain image."""
        view = self.active.view
        hides = view.kind is kind
        self.set_view(self.active, replace(view, kind=ViewKind.IMAGE if hides else kind))
        self._controller.status_message.emit(
            "Only the image and seeds show. S shows the result." if hides else ""
        )

    def show_first(self, view: View) -> None:
        """Put `view` in the first panel, or if it is there already, put back the usual one."""
        first = self.panels[0]
        self.set_view(first, _DEFAULT_VIEWS[self.count][0] if first.view == view else view)

    def compare_directions(self) -> None:
        self.arrange(
            2, tuple(View(ViewKind.LABELS, Variant(self.method, way)) for way in (True, False))
        )

    def compare_errors(self) -> None:
        self.arrange(
            4, (View(ViewKind.TRUTH), *(View(ViewKind.ERRORS, variant) for variant in DIRECTED))
        )

    def zoom_by(self, factor: float) -> None:
        """About the pointer, if that is on the picture."""
        canvas, pointer = self.active.canvas, self._controller.pointer
        is_inside = pointer and self._controller.pixel_at(pointer)
        anchor = QPointF(pointer[1], pointer[0]) if pointer and is_inside else None
        canvas.camera.zoom_to(canvas.zoom * factor, canvas.screen_size, anchor)

    def zoom_to_pixels(self) -> None:
        self.zoom_by(1 / self.devicePixelRatioF() / self.active.canvas.zoom)

    def highlight(self, spot: Spot | None) -> None:
        """Go to `spot` and mark it, or take the mark away."""
        controller = self._controller
        for panel in self.panels:
            panel.highlight = spot if panel.canvas.plane == controller.plane else None
            panel.canvas.viewport().update()
        if spot:
            voxel = controller.pixel_at((spot.inside.y(), spot.inside.x()))
            if voxel and controller.plane:
                self.linked.move_to(voxel)
            self.camera.show(spot.area, self.camera.screen)

    def go_to(self, seed: Box) -> None:
        """Zoom to the object that has this seed, and ring it."""
        self._slice_through(seed)
        area = area_of(seed, self._controller.plane)
        margin = max(area.width(), area.height()) / 2
        self.highlight(Spot(area.adjusted(-margin, -margin, margin, margin), area.center()))

    def go_to_selection(self) -> None:
        """On a slide, where it would be hard to find, go to the selected object."""
        controller, state = self._controller, self._controller.session.state
        if controller.in_regions and (label := controller.label) and state.is_object(label.id):
            maps = state.accepted, state.reopened, state.seeds
            tiles = next(each for each in maps if label.id in each)
            first = tiles.boxes_with(label.id)[0]
            part = Pixels.of(tiles.read(first) == label.id, first).box
            self._slice_through(part)
            self.camera.show(
                area_of(padded(part, _SURROUNDINGS, tiles.shape), controller.plane),
                self.camera.screen,
            )

    def _slice_through(self, box: Box) -> None:
        if plane := self._controller.plane:
            side = box[plane.axis]
            self._controller.set_plane(Plane(plane.axis, (side.start + side.stop) // 2))

    def set_rings(self, seeds: list[Box]) -> None:
        """Ring the objects that have these seeds."""
        for panel in self.panels:
            if panel.rings != seeds:
                panel.rings = seeds
                panel.canvas.viewport().update()

    def set_panning(self, panning: bool) -> None:
        cursor = Qt.CursorShape.OpenHandCursor if panning else Qt.CursorShape.CrossCursor
        for panel in self.panels:
            panel.canvas.panning = panning
            panel.canvas.viewport().setCursor(cursor)

    def _lay_out(self, count: int, views: tuple[View, ...] | None = None) -> None:
        if self._controller.plane:
            self._volume_count = count
        elif count == LINKED:
            count = self.flat_count
        else:
            self.flat_count = count
        self.count, self.views[count] = count, views or self.views[count]
        axes = [self._first_axis, *(axis for axis in range(3) if axis != self._first_axis), None]
        cells = _LINKED_CELLS if count == LINKED else _CELLS
        for position, panel in enumerate(self.panels):
            panel.canvas.axis = axes[position] if count == LINKED else None
            self._grid.addWidget(panel, *cells[position])
            panel.setVisible(position < count)
        for panel, view in zip(self.panels, self.views[count], strict=False):
            panel.set_view(view)
        for position in 0, 1:
            self._grid.setColumnStretch(position, int(count > position))
            self._grid.setRowStretch(position, int(count > 2 * position))
        if count == LINKED:
            self._grid.setColumnStretch(0, 3)
            self._grid.setColumnStretch(1, 2)
        if self.active.isHidden():
            self.active = self.panels[0]
        self._sync_camera()
        self._controller.views = self.views[count][: 1 if count == LINKED else count]

    def leaveEvent(self, _event: QEvent | None) -> None:
        """The slider moves the large one of linked slices, whichever the pointer left by."""
        if self.count == LINKED and not self._controller.session.is_painting:
            self._activate(self.panels[0])

    def _activate(self, panel: Panel) -> None:
        self.active = panel
        if panel.canvas.plane and panel.canvas.plane != self._controller.plane:
            self._controller.set_plane(panel.canvas.plane)

    def _take_picture(self) -> None:
        """Another frame of the same film is looked at in the same way."""
        picture, last = self._controller.session.picture, self._picture
        self._picture = picture
        self.highlight(None)
        self._drop_impossible_views()
        if _same_film(picture, last):
            self._lay_out(self.count)
            return
        self._first_axis = 0
        self.linked.reset()
        for panel in self.panels:
            panel.canvas.image.clear()
        self._lay_out(self._volume_count if picture.is_volume else self.flat_count)
        self.fit()

    def _drop_impossible_views(self) -> None:
        """A layout goes back to its usual views if this picture cannot give one of its own."""
        controller = self._controller
        for count, views in self.views.items():
            traits = [view.kind.value for view in views]
            lacks_truth = controller.session.truth is None and any(t.needs_truth for t in traits)
            if lacks_truth or (controller.in_regions and any(t.needs_graph for t in traits)):
                self.views[count] = _DEFAULT_VIEWS[count]

    def _sync_camera(self) -> None:
        picture = self._controller.session.picture
        for panel in self.panels[: self.count]:
            plane = panel.canvas.plane
            spacing = list(picture.spacing or [1.0] * len(picture.spatial_shape))
            if plane:
                del spacing[plane.axis]
            height, width = slice_shape(picture.spatial_shape, plane)
            panel.canvas.camera.set_picture(height, width, spacing[0] / spacing[1])


def _same_film(picture: Picture, other: Picture) -> bool:
    same_file = (picture.path, picture.spatial_shape) == (other.path, other.spatial_shape)
    return same_file and "t" in picture.plane
