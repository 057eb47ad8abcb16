"""The pixels of each kind of ImageJ ROI. A pixel is inside if its centre is."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from dprobws.errors import InputError
from dprobws.io.labels.shapes import BoxedMask, between_crossings, checked_coordinates, ranges

Points = NDArray[np.float64]

MOVE_TO, LINE_TO, QUAD_TO, CUBIC_TO, CLOSE = range(5)
_POINTS_PER_STEP = {MOVE_TO: 1, LINE_TO: 1, QUAD_TO: 2, CUBIC_TO: 3, CLOSE: 0}
_POLYGONS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_CURVE_SAMPLES = np.linspace(0, 1, 129)[1:, None]
_LEAST_SPLINE_POINTS = 100
_TIE_BREAK = 1e-8  # A centre that lies on the outline belongs to the area on its left.


def roi_patch(roi: ImagejRoi, size: tuple[int, ...]) -> BoxedMask | None:
    """None for lines, points, text and pictures."""
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return None
    if roi.multi_coordinates is not None:
        return _filled(_path_loops(roi.multi_coordinates), size)
    if roi.roitype in _POLYGONS:
        return _filled([_polygon(roi)], size)
    if roi.roitype == ROI_TYPE.OVAL:
        return _rounded_box(roi, (math.inf, math.inf), size)
    if roi.roitype == ROI_TYPE.RECT:
        return _rounded_box(roi, (roi.rounded_rect_arc_size,) * 2, size)
    return None


def _polygon(roi: ImagejRoi) -> Points:
    points = checked_coordinates(roi.coordinates())
    return _spline(points) if roi.options & ROI_OPTIONS.SPLINE_FIT and len(points) > 2 else points


def _spline(nodes: Points) -> Points:
    """The closed centripetal spline through the nodes, at about every second pixel."""
    from scipy.interpolate import CubicSpline

    closed = np.vstack([nodes, nodes[:1]])
    chords = np.hypot(*np.diff(closed, axis=0).T)
    knots = np.cumsum([0, *np.maximum(np.sqrt(chords), 0.001)])
    _, steps = ranges(np.array([max(_LEAST_SPLINE_POINTS, int(chords.sum() / 2))]))
    return np.asarray(CubicSpline(knots, closed, bc_type="periodic")(steps * knots[-1] / steps[-1]))


def _rounded_box(roi: ImagejRoi, arcs: tuple[float, float], size: tuple[int, ...]) -> BoxedMask:
    """The ROI's box, with corners that are quarters of an ellipse of diameters `arcs`."""
    box, depths = [], []
    spans = (roi.top, roi.bottom), (roi.left, roi.right)
    for (start, stop), arc, length in zip(spans, arcs, size, strict=True):
        first, last = np.clip([start, max(start, stop)], 0, length)
        radius, centres = min(arc, stop - start) / 2, np.arange(first, last) + 0.5
        into_corner = np.maximum(start + radius - centres, centres - stop + radius).clip(0)
        depths.append(into_corner**2 / radius**2 if radius > 0 else into_corner * 0)
        box.append(slice(first, last))
    return BoxedMask(tuple(box), depths[0][:, None] + depths[1] <= 1)


def _path_loops(path: NDArray[Any]) -> list[Points]:
    """The closed loops of a composite ROI, with its Bézier curves as short lines."""
    values, position = path.tolist(), 0
    loops: list[list[float]] = []
    while position < len(values):
        step = values[position]
        if step not in _POINTS_PER_STEP or (step != MOVE_TO and not loops):
            raise InputError("the outline of a composite ROI is damaged")
        count = _POINTS_PER_STEP[step]
        points = values[position + 1 : position + 1 + 2 * count]
        position += 1 + 2 * count
        if step == MOVE_TO:
            loops.append([])
        if count > 1:
            controls, t = checked_coordinates(loops[-1][-2:] + points), _CURVE_SAMPLES
            weights = [
                math.comb(count, k) * t**k * (1 - t) ** (count - k) for k in range(count + 1)
            ]
            points = (np.hstack(weights) @ controls).ravel().tolist()
        loops[-1] += points
    return [checked_coordinates(loop) for loop in loops]


def _filled(loops: list[Points], size: tuple[int, ...]) -> BoxedMask:
    starts = np.concatenate(loops)
    ends = np.concatenate([np.roll(loop, -1, axis=0) for loop in loops])
    rows = np.floor([starts[:, 1] + 0.5, ends[:, 1] + 0.5]).clip(0, size[0]).astype(int)
    edge, step = ranges(np.ptp(rows, axis=0))
    crossed = rows.min(axis=0)[edge] + step
    (x, y), (run, rise) = starts[edge].T, (ends - starts)[edge].T
    columns = np.floor(x + (crossed + 0.5 - y) * run / rise + _TIE_BREAK + 0.5)
    return between_crossings(crossed, columns.clip(0, size[1]).astype(int))
