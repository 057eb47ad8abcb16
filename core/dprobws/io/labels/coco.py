"""Reading one image's objects from a COCO file, with the pixels that pycocotools gives them."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import box_shape, enclosing, overlap
from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.labels.descriptions import FIELD, described
from dprobws.io.labels.reading import check_size_of
from dprobws.io.labels.shapes import (
    BoxedMask,
    ImportedObjects,
    Shape,
    between_crossings,
    flatten,
    points_near,
    ranges,
)

_FINE = 5  # COCO traces outlines on a grid that is this many times finer than the pixels.
_LONGEST_NUMBER = 7  # In characters of five bits.


def read_coco(document: dict[str, Any], picture: Picture) -> ImportedObjects:
    size = picture.spatial_shape
    image, notes = _find_image(document["images"], picture)
    if image.get("height") and image.get("width"):
        check_size_of((int(image["height"]), int(image["width"])), size)
    names = {_key(entry["id"]): entry["name"] for entry in document.get("categories") or ()}

    def shapes() -> Iterator[Shape]:
        for position, entry in enumerate(document["annotations"]):
            if _key(entry["image_id"]) == _key(image["id"]):
                category = names.get(_key(entry.get("category_id")), entry.get("category_id"))
                description = described(entry.get("id"), category, entry.get(FIELD))
                yield Shape(position, description, _patch(entry.get("segmentation"), size))

    objects = flatten(shapes(), size, smaller_on_top=True)
    return replace(objects, notes=(*notes, *objects.notes))


def _key(id: Any) -> str:
    """Equal for 4, 4.0 and "4"."""
    return str(id).removesuffix(".0")


def _find_image(images: list[Any], picture: Picture) -> tuple[dict[str, Any], list[str]]:
    """The entry whose file name fits the picture's best, and a note if it does not fit at all."""
    if picture.path:
        own = _parts(picture.path.absolute())
        fits = [_fit(_parts(image.get("file_name", "")), own) for image in images]
        best = max(fits, default=0)
        found = [image for image, fit in zip(images, fits, strict=True) if fit == best > 0]
    else:
        size = picture.spatial_shape
        found = [image for image in images if (image.get("height"), image.get("width")) == size]
    if len(found) > 1:  # The planes of a stack share its name.
        found = [image for image in found if image.get("plane", {}) == picture.plane] or found
    if len(found) == 1:
        return found[0], []
    if len(images) == 1:
        return images[0], [f"The objects were drawn on {images[0].get('file_name')!s:.200}"]
    if not picture.path:
        raise InputError(f"it has {len(images):,} images, and this one has no file name to pick by")
    count = len(found) or "none"
    raise InputError(f"{count} of its {len(images):,} images are named {picture.path.name}")


def _parts(path: PurePath | str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", str(path)).casefold().replace("\\", "/")
    return PurePosixPath(text).parts


def _fit(stated: tuple[str, ...], own: tuple[str, ...]) -> float:
    """How many last parts two paths share. The same stem counts a half, as does a whole path."""
    shared = 0
    while shared < min(len(stated), len(own)) and stated[-1 - shared] == own[-1 - shared]:
        shared += 1
    if shared:
        return shared + (0.5 if shared == len(stated) else 0)
    return 0.5 if stated and PurePosixPath(stated[-1]).stem == PurePosixPath(own[-1]).stem else 0


def _patch(segmentation: Any, size: tuple[int, ...]) -> BoxedMask | None:
    if not segmentation:
        return None
    if isinstance(segmentation, dict):
        check_size_of(tuple(segmentation["size"]), size)
        return _from_runs(segmentation["counts"], size)
    polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
    corners = (points_near(polygon, size) for polygon in polygons)
    parts = [_from_polygon(points, size) for points in corners if len(points) > 2]
    return _union(parts) if parts else None


def _union(parts: list[BoxedMask]) -> BoxedMask:
    parts = [part for part in parts if part.mask.size] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    box = enclosing(part.box for part in parts)
    union = np.zeros(box_shape(box), bool)
    for part in parts:
        union[overlap(box, part.box)] |= part.mask
    return BoxedMask(box, union)


def _from_runs(counts: str | list[int], size: tuple[int, ...]) -> BoxedMask:
    """Runs go down the columns, and alternate between outside and inside."""
    height, width = size
    runs = _unpacked(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    if np.any((runs < 0) | (runs > height * width)) or runs.sum() != height * width:
        raise InputError("the run lengths of a mask do not add up to the size of the image")
    ends = np.cumsum(runs)[: len(runs) // 2 * 2]
    if not len(ends):
        return between_crossings(ends, ends)
    left, right = ends[0] // height, -(-ends[-1] // height)
    lengths = np.diff(ends, prepend=left * height, append=right * height)
    mask = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(-1, height).T
    rows = np.flatnonzero(mask.any(axis=1))
    span = slice(rows[0], rows[-1] + 1) if len(rows) else slice(0, 0)
    return BoxedMask((span, slice(left, right)), mask[span])


def _unpacked(text: str) -> NDArray[np.int64]:
    """Numbers of five bits to a character. From the fourth on, each adds to the last but one."""
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - ord("0")
    lasts = np.flatnonzero(codes & 32 == 0)
    lengths = np.diff(lasts, prepend=-1)
    is_whole = len(lasts) and lasts[-1] == len(codes) - 1 and lengths.max() <= _LONGEST_NUMBER
    if not is_whole or np.any((codes < 0) | (codes > 63)):
        raise InputError("the run lengths of a mask are damaged")
    runs = np.add.reduceat((codes & 31) << 5 * ranges(lengths)[1], lasts - lengths + 1)
    runs -= (codes[lasts] >> 4 & 1) << 5 * lengths
    for first in 1, 2:
        runs[first::2] = np.cumsum(runs[first::2])
    return runs


def _from_polygon(points: NDArray[np.float64], size: tuple[int, ...]) -> BoxedMask:
    """Trace the edges on the fine grid, and see where they pass the middle of each column."""
    starts = (points * _FINE + 0.5).astype(np.int64)
    ends = np.roll(starts, -1, axis=0)
    spans = np.abs(ends - starts)
    long_axis, lengths = (spans[:, 1] > spans[:, 0]).astype(int), spans.max(axis=1)
    # An edge is rounded from its lower end, so it has the same steps in either direction.
    backwards = (ends - starts)[np.arange(len(starts)), long_axis] < 0
    low, high = (np.where(backwards[:, None], a, b) for a, b in ((ends, starts), (starts, ends)))
    slopes = (high - low) / np.maximum(lengths, 1)[:, None]
    edge, step = ranges(lengths + 1)
    step = np.where(backwards[edge], lengths[edge] - step, step)
    x, y = (low[edge] + slopes[edge] * step[:, None] + 0.5).astype(np.int64).T

    moves = np.flatnonzero(x[1:] != x[:-1])
    columns, offsets = np.divmod(np.minimum(x[moves], x[moves + 1]), _FINE)
    rows = np.ceil((np.minimum(y[moves], y[moves + 1]) + 0.5) / _FINE - 0.5).astype(np.int64)
    kept = (offsets == _FINE // 2) & (columns >= 0) & (columns < size[1])
    box, mask = between_crossings(columns[kept], rows[kept].clip(0, size[0]))
    return BoxedMask(box[::-1], mask.T)
