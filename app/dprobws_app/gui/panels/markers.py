"""Lines drawn over a panel, in screen pixels so that they are visible at any zoom."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from dprobws.analysis.why import ForestPath
from dprobws.boxes import Box, enclosing
from dprobws.large_result import WorkingRegion
from dprobws.plane import Plane
from dprobws.tiles import LabelTiles
from dprobws.views.arrows import Arrows
from dprobws.views.legends import ALERT_COLOUR
from dprobws_app.gui.controller import Point

ARROW_SPACING = 18
"""The zoom from which each pixel gets an arrow."""
SLICE_NAMES = "XY", "XZ", "YZ"
AXIS_COLOURS = "#56b4e9", "#f0e442", "#cc79a7"
"""Of the slices along z, y and x: in their titles, and where they cross another."""
_MIN_RADIUS = 2.0
_CROSSING_GAP = 9
_RINGED_BELOW_ZOOM = 1 / 16
_MOST_RINGED = 50
_THIN_ABOVE_RADIUS = 100.0


class Spot(NamedTuple):
    """A region's box, and a point well inside the region."""

    area: QRectF
    inside: QPointF


def outline(painter: QPainter, shape: QPainterPath, colour: str = "white") -> None:
    """A light line with a shadow, which shows on any picture. Thin pens are by far the fastest."""
    for shift, ink in ((1, QColor(0, 0, 0, 200)), (0, QColor(colour))):
        painter.strokePath(shape.translated(shift, shift), QPen(ink, 0))


def ring(painter: QPainter, centre: QPointF, across: float, down: float, colour: str) -> None:
    shape = QPainterPath()
    shape.addEllipse(centre, max(across, _MIN_RADIUS), max(down, _MIN_RADIUS))
    if across > _THIN_ABOVE_RADIUS:
        outline(painter, shape, colour)
    else:
        painter.strokePath(shape, QPen(QColor(0, 0, 0, 170), 3.5))
        painter.strokePath(shape, QPen(QColor(colour), 1.5))


def crosshair(painter: QPainter, centre: QPointF) -> None:
    shape = QPainterPath()
    for way in QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1):
        shape.moveTo(centre + way * 4)
        shape.lineTo(centre + way * 10)
    outline(painter, shape)


def slice_lines(painter: QPainter, to_screen: QTransform, crossing: Point, axis: int) -> None:
    """Where the other two linked slices cut this one, with a gap that leaves the voxel visible."""
    centre, reach = to_screen.map(QPointF(crossing[1], crossing[0])), painter.viewport()
    colours = (colour for other, colour in enumerate(AXIS_COLOURS) if other != axis)
    for way, colour in zip((QPointF(1, 0), QPointF(0, 1)), colours, strict=True):
        shape, length = QPainterPath(), reach.width() + reach.height() + centre.manhattanLength()
        for side in way, -way:
            shape.moveTo(centre + side * _CROSSING_GAP)
            shape.lineTo(centre + side * length)
        painter.strokePath(shape, QPen(QColor(colour), 0))


def area_of(box: Box, plane: Plane | None) -> QRectF:
    """A box of the picture, projected onto the slice."""
    rows, columns = (side for axis, side in enumerate(box) if not plane or axis != plane.axis)
    return QRectF(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)


def _cuts(plane: Plane | None, box: Box) -> bool:
    return plane is None or box[plane.axis].start <= plane.position < box[plane.axis].stop


def working_region(
    painter: QPainter, to_screen: QTransform, region: WorkingRegion, plane: Plane | None
) -> None:
    """A dashed frame, if the slice passes through the region. It is marked if it has a problem."""
    if _cuts(plane, region.box):
        colour = ALERT_COLOUR if region.problem else "white"
        _dashed_frame(painter, to_screen.mapRect(area_of(region.box, plane)), colour, 0)


def far_objects(
    painter: QPainter, to_screen: QTransform, objects: LabelTiles, plane: Plane | None
) -> None:
    """Rings where there are a few objects, on a slide that is zoomed out too far to show them."""
    if to_screen.m11() < _RINGED_BELOW_ZOOM and objects.count <= _MOST_RINGED:
        for id in objects.ids():
            if _cuts(plane, box := enclosing(objects.boxes_with(id))):
                area = to_screen.mapRect(area_of(box, plane))
                if max(area.width(), area.height()) < 2 * _CROSSING_GAP:
                    ring(painter, area.center(), _CROSSING_GAP, _CROSSING_GAP, "white")


def doubt_ring(painter: QPainter, to_screen: QTransform, seed: Box, plane: Plane | None) -> None:
    """A ring round the object that has this seed, if the slice passes through it."""
    if _cuts(plane, seed):
        area = to_screen.mapRect(area_of(seed, plane))
        radius = 0.7 * max(area.width(), area.height()) + _CROSSING_GAP
        ring(painter, area.center(), radius, radius, "white")


def lasso(painter: QPainter, to_screen: QTransform, points: Iterable[Point]) -> None:
    shape = QPainterPath()
    shape.addPolygon(QPolygonF([QPointF(column, row) for row, column in points]))
    shape.closeSubpath()
    outline(painter, to_screen.map(shape))


def dots(
    painter: QPainter, to_screen: QTransform, pixels: Iterable[tuple[int, ...]], plane: Plane | None
) -> None:
    """Those of other slices are drawn smaller."""
    for pixel in pixels:
        place = list(pixel)
        radius = 2 if plane and place.pop(plane.axis) != plane.position else 5
        ring(
            painter, to_screen.map(QPointF(place[1] + 0.5, place[0] + 0.5)), radius, radius, "white"
        )


def spot(painter: QPainter, to_screen: QTransform, marked: Spot) -> None:
    ring(painter, to_screen.map(marked.inside), 7, 7, "white")
    dashed_box(painter, to_screen, marked.area)


def selected_objects(
    painter: QPainter, to_screen: QTransform, boxes: Iterable[Box], plane: Plane | None
) -> None:
    for box in boxes:
        if _cuts(plane, box):
            dashed_box(painter, to_screen, area_of(box, plane))


def dashed_box(painter: QPainter, to_screen: QTransform, area: QRectF) -> None:
    _dashed_frame(painter, to_screen.mapRect(area).adjusted(-4, -4, 4, 4), "white", 1.5)


def _dashed_frame(painter: QPainter, area: QRectF, colour: str, width: float) -> None:
    """It is clipped, since dashes far off the screen are slow to draw."""
    area = area.intersected(QRectF(painter.viewport()).adjusted(-4, -4, 4, 4))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in QPen(QColor("black"), width), QPen(QColor(colour), width, Qt.PenStyle.DashLine):
        painter.setPen(pen)
        painter.drawRect(area.toRect())


def forest_path(
    painter: QPainter, to_screen: QTransform, path: ForestPath, plane: Plane | None
) -> None:
    """A path through a volume is projected onto the slice."""
    rows, columns = (np.delete(path.pixels, plane.axis, 1) if plane else path.pixels).T + 0.5
    line = to_screen.map(pg.arrayToQPath(columns, rows))
    for shift in 0, 0.7:  # Twice, for a thicker line.
        outline(painter, line.translated(-shift, -shift))
    for end in 0, -1:
        ring(painter, to_screen.map(QPointF(columns[end], rows[end])), 3, 3, "white")
    if (step := path.costliest) is not None:
        middle = QPointF(columns[step : step + 2].mean(), rows[step : step + 2].mean())
        for radius in 8, 10:
            ring(painter, to_screen.map(middle), radius, radius, ALERT_COLOUR)


def arrows(painter: QPainter, to_screen: QTransform, field: Arrows) -> None:
    centres = field.columns + 0.5 + 1j * (field.rows + 0.5)
    reach = 0.42 * (field.right + 1j * field.down)
    tips = centres + reach
    strokes = [centres - reach, tips, tips + reach * (-0.7 + 0.45j), tips]
    points = np.column_stack([*strokes, tips + reach * (-0.7 - 0.45j), tips]).ravel()
    if len(points):
        outline(painter, to_screen.map(pg.arrayToQPath(points.real, points.imag, "pairs")))
