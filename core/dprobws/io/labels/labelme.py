"""Reading a labelme file, with the pixels that labelme gives its shapes."""

import base64
import io
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.labels.descriptions import FIELD, described
from dprobws.io.labels.reading import check_size_of
from dprobws.io.labels.shapes import (
    BoxedMask,
    ImportedObjects,
    Shape,
    clipped,
    flatten,
    points_near,
)

_ERASING_LABELS = ("_background_", "__ignore__")
_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_POLYGONS = ("polygon", "oriented_rectangle", "rotation")


def read_labelme(document: dict[str, Any], picture: Picture) -> ImportedObjects:
    size = picture.spatial_shape
    if document.get("imageHeight") and document.get("imageWidth"):
        check_size_of((int(document["imageHeight"]), int(document["imageWidth"])), size)
    canvas = Image.new("1", (size[1], size[0]))

    def shapes() -> Iterator[Shape]:
        for position, entry in enumerate(document["shapes"]):
            category, group = entry["label"], entry.get("group_id")
            description = described(group, category, entry.get(FIELD))
            yield Shape(
                position if group is None else (category, group),
                None if category in _ERASING_LABELS else description._replace(id=group),
                _patch(entry, canvas),
            )

    return flatten(shapes(), size, smaller_on_top=False)


def _patch(entry: dict[str, Any], canvas: Image.Image) -> BoxedMask | None:
    """Draw on the blank `canvas`, and leave it blank. Pillow's rounding depends on position."""
    kind, points = entry.get("shape_type") or "polygon", points_near(entry["points"], canvas.size)
    if kind in _WITHOUT_AREA or len(points) < (3 if kind in _POLYGONS else 2):
        return None
    if kind == "mask":
        return _from_png(entry["mask"], points, canvas.size[::-1])
    if kind == "circle":
        radius = math.dist(*points)
        points = np.array([points[0] - radius, points[0] + radius])
    low, high, draw = points.min(axis=0), points.max(axis=0), ImageDraw.Draw(canvas)
    if kind in _POLYGONS:
        draw.polygon(points.ravel().tolist(), fill=1, outline=1)
    elif kind == "circle":
        draw.ellipse([*low, *high], fill=1, outline=1)
    elif kind == "rectangle":
        draw.rectangle([*low, *high], fill=1, outline=1)
    else:
        raise InputError(f"it has a shape of the unknown type {kind!r:.40}")
    (left, top), (right, bottom) = np.clip([low - 1, high + 2], 0, canvas.size).astype(int).tolist()
    mask = np.array(canvas.crop((left, top, right, bottom)), bool)
    canvas.paste(0, (left, top, right, bottom))
    return BoxedMask(np.s_[top:bottom, left:right], mask.reshape(bottom - top, right - left))


def _from_png(text: str, corners: NDArray[np.float64], size: tuple[int, ...]) -> BoxedMask:
    left, top = corners.min(axis=0).astype(int).tolist()
    with Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"]) as image:
        if image.height > 2 * size[0] or image.width > 2 * size[1]:
            raise InputError("the mask of a shape is far larger than the image")
        mask = np.atleast_3d(np.array(image))[..., :3].any(axis=-1)
    return clipped(np.asarray(mask), top, left, size)
