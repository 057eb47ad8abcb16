"""One slice of a volume as a problem of its own, for a preview."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dprobws.blocks import shrink_seeds
from dprobws.costs.settings import CostSettings
from dprobws.plane import Plane, box_on_plane, on_plane, slice_shape
from dprobws.tiles import LabelTiles

if TYPE_CHECKING:
    from dprobws.pipeline.pipeline import Pipeline


def slice_pipeline(
    pipeline: Pipeline, plane: Plane, costs: CostSettings
) -> tuple[Pipeline, CostSettings]:
    """A pipeline for one slice of the volume, and the settings for it."""
    picture = pipeline.picture
    if costs.boundary_map is not None:
        costs = replace(costs, boundary_map=on_plane(costs.boundary_map, plane))
    spacing = picture.spacing and tuple(
        size for axis, size in enumerate(picture.spacing) if axis != plane.axis
    )
    pixels = on_plane(picture.pixels, plane)
    return type(pipeline)(replace(picture, pixels=pixels, spacing=spacing, is_volume=False)), costs


def on_slice(tiles: LabelTiles, plane: Plane) -> NDArray[Any]:
    rows, columns = slice_shape(tiles.shape, plane)
    return tiles.read(box_on_plane(slice(0, rows), slice(0, columns), plane)).squeeze(plane.axis)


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
