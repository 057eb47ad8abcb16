"""The seeds or objects on screen, at the cost of the tiles that have changed."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import Box, meet
from dprobws.plane import Plane
from dprobws.rendering.viewport import Viewport
from dprobws.tiles import LabelTiles, is_uniform

_MOST_REDONE = 200  # Tiles. With more changes, sampling afresh is quicker.


class _Sample(NamedTuple):
    tiles: LabelTiles
    viewport: Viewport
    ids: NDArray[Any]


class TileSampler:
    """Samples one version of a label map after another, redoing only the tiles that differ.

    From a stride of `pooled_from`, a sample has the largest id in its block, so that nothing thin
    or small is lost between samples.
    """

    def __init__(self, pooled_from: int) -> None:
        self._pooled_from = pooled_from
        self._last: _Sample | None = None

    def sample(self, tiles: LabelTiles, viewport: Viewport) -> NDArray[Any]:
        """The ids on screen. Do not write to them."""
        last = self._last
        if last and last.tiles is tiles and last.viewport == viewport:
            return last.ids
        ids = None
        if last and last.viewport == viewport and last.ids.dtype == tiles.dtype:
            changed = [box for box in tiles.differences(last.tiles) if meet(box, viewport.box)]
            if len(changed) <= _MOST_REDONE:
                ids = last.ids.copy()
                for box in changed:
                    place, part = _blocks_on(viewport, _on_screen(box, viewport.plane))
                    ids[place] = self._sampled(tiles, part)
        ids = self._sampled(tiles, viewport) if ids is None else ids
        self._last = _Sample(tiles, viewport, ids)
        return ids

    def _sampled(self, tiles: LabelTiles, viewport: Viewport) -> NDArray[Any]:
        ids, plane = np.zeros(viewport.shape, tiles.dtype), viewport.plane
        for box, tile in tiles.tiles(viewport.box):
            if viewport.stride == 1 or viewport.stride < self._pooled_from:
                if within := viewport.within(box):
                    ids[within[0]] = within[1].sample(tile)
                continue
            flat = _on_screen(box, plane)
            place, part = _blocks_on(viewport, flat)
            values = tile.flat[0]
            if not is_uniform(tile):
                values = (
                    tile.take(plane.position - box[plane.axis].start, plane.axis) if plane else tile
                )
                for span, own in zip((part.rows, part.columns), flat, strict=True):
                    starts = [max(at - own.start, 0) for at in span]
                    values = np.maximum.reduceat(values[: span.stop - own.start], starts).T
            np.maximum(ids[place], values, out=ids[place])
        return ids


def _on_screen(box: Box, plane: Plane | None) -> Box:
    """A box's rows and columns in the slice."""
    return tuple(part for axis, part in enumerate(box) if not plane or axis != plane.axis)


def _blocks_on(viewport: Viewport, flat: Box) -> tuple[Box, Viewport]:
    """Which samples' blocks meet a rectangle that is in view, and those as a viewport."""
    place, spans = [], []
    for span, part in zip((viewport.rows, viewport.columns), flat, strict=True):
        first = max(part.start - span.start, 0) // span.step
        own = span[first : len(range(span.start, part.stop, span.step))]
        place.append(slice(first, first + len(own)))
        spans.append(range(own.start, min(own[-1] + own.step, span.stop), own.step))
    return tuple(place), Viewport(spans[0], spans[1], viewport.plane)
