"""Seeds and objects on the grid of a preview, at the cost of what has changed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dprobws.blocks import block_counts, shrink_seeds
from dprobws.plane import Plane, box_on_plane, slice_shape
from dprobws.tiles import SEED_TYPE, LabelTiles


def on_slice(tiles: LabelTiles, plane: Plane) -> NDArray[Any]:
    rows, columns = slice_shape(tiles.shape, plane)
    return tiles.read(box_on_plane(slice(0, rows), slice(0, columns), plane)).squeeze(plane.axis)


class CoarseSeeds:
    """Shrinks one version of a label map after another, redoing only the blocks that differ."""

    def __init__(
        self,
        shape: tuple[int, ...],
        shrink: Callable[[NDArray[Any], int], NDArray[Any]] = shrink_seeds,
    ) -> None:
        self._shape, self._shrink = shape, shrink
        self._last: tuple[int, LabelTiles, NDArray[np.int32]] | None = None

    def of(self, seeds: LabelTiles, step: int) -> NDArray[np.int32]:
        counts = block_counts(self._shape, [step] * len(self._shape))
        previous, coarse = LabelTiles(self._shape), np.zeros(counts, SEED_TYPE)
        if (last := self._last) and last[0] == step:
            previous, coarse = last[1], last[2].copy()
        for box in seeds.differences(previous):
            blocks = tuple(slice(part.start // step, -(-part.stop // step)) for part in box)
            pixels = seeds.read(
                tuple(
                    slice(part.start * step, min(part.stop * step, size))
                    for part, size in zip(blocks, self._shape, strict=True)
                )
            )
            largest = pixels.max()  # A wide brush leaves most boxes all of one label.
            coarse[blocks] = largest if pixels.min() == largest else self._shrink(pixels, step)
        self._last = step, seeds, coarse
        return coarse


def slice_seeds(
    seeds: LabelTiles, plane: Plane, step: int, volume_labels: NDArray[Any], volume_step: int
) -> NDArray[Any]:
    """One slice's own seeds on blocks of `step`, and dots that stand for those on other slices.

    `volume_labels` segments the volume on blocks of `volume_step`, which says roughly where each
    label crosses this slice. Dots deep inside those regions leave their borders to the 2-D solve.
    """
    shape = slice_shape(seeds.shape, plane)
    own = shrink_seeds(on_slice(seeds, plane), step)
    interiors = _interiors(volume_labels, plane.coarser(volume_step))
    blocks = np.nonzero(interiors)
    centres = tuple(
        np.minimum(at * volume_step + volume_step // 2, size - 1) // step
        for at, size in zip(blocks, shape, strict=True)
    )
    dots = np.zeros_like(own)
    dots[centres] = interiors[blocks]
    return np.where(own, own, dots)


def _interiors(labels: NDArray[Any], plane: Plane) -> NDArray[Any]:
    """One slice of `labels`, with only each label's voxels that have most neighbours alike."""
    around = np.clip(plane.position + np.arange(-1, 2), 0, labels.shape[plane.axis] - 1)
    slab = np.moveaxis(labels.take(around, plane.axis), plane.axis, 0)
    here, padded = slab[1], np.pad(slab, [(0, 0), (1, 1), (1, 1)], "edge")
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
    depth = (windows == here[..., None, None]).sum(axis=(0, 3, 4))
    ids, which = np.unique(here, return_inverse=True)
    deepest = np.zeros(len(ids), depth.dtype)
    np.maximum.at(deepest, which, depth)
    return np.where(depth == deepest[which], here, 0)
