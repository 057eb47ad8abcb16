"""A dragged box, as ordinary seeds: thin strokes down the middle of the object that fills it.

Nothing else is stored, so a box is saved, undone and erased like any stroke, and a result still
depends on the seeds alone.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize

from dprobws.blocks import block_counts, repeat_blocks
from dprobws.costs.sam.encoding import encoding_of
from dprobws.costs.sam.prompts import MASK_SIDE, box, corners_of
from dprobws.costs.sam.views import Views
from dprobws.costs.sam.weights import weights_folder
from dprobws.costs.sam.windows import FEWEST_CELLS, window_around
from dprobws.costs.settings import CostSettings
from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.tiles import Pixels

# Strokes keep to where the mask is at least this thick, as a share of its thickest part.
_LEAST_DEPTH = 0.35


def box_seeds(picture: Picture, costs: CostSettings, corners: ArrayLike) -> Pixels:
    """The seeds for a box between two (row, column) points. This waits for the encoding."""
    views, shape = Views(picture, costs.channels), picture.spatial_shape
    ends = np.asarray(corners, float)
    if ends.shape != (2, 2) or not np.isfinite(ends).all():
        raise InputError("a box needs two opposite corners, each as a row and a column")
    ends = np.clip(np.rint(np.sort(ends, 0)) + np.c_[[0, 1]], 0, shape)
    if (ends[0] == ends[1]).any():
        raise InputError("the box is outside the image")
    is_tiny = ((ends[1] - ends[0]) / shape).max() * MASK_SIDE < FEWEST_CELLS
    window = (is_tiny and window_around(ends, shape)) or views.whole
    encoding = encoding_of(weights_folder(costs.sam_model, costs.may_download), views.rgb(window))
    encoding.wait()

    origin, stop = corners_of(window)
    in_view = (ends - origin) / (stop - origin)
    logits = encoding.decode(box(in_view)).logits[0]
    size = (ends[1] - ends[0]).astype(int).tolist()
    steps = [math.ceil(max(size) / MASK_SIDE)] * 2
    in_box = Image.fromarray(logits).resize(
        block_counts(size, steps)[::-1],  # type: ignore[arg-type]
        Image.Resampling.BILINEAR,
        tuple(in_view[:, ::-1].ravel() * MASK_SIDE),
    )
    strokes = _middle_lines(np.asarray(in_box) >= min(0, np.asarray(in_box).max()))
    region = tuple(slice(int(start), int(end)) for start, end in ends.T)
    return Pixels.of(repeat_blocks(strokes, steps, size), region)


def _middle_lines(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The skeleton's thick parts. `mask` is not empty, and nor is the answer."""
    padded = np.pad(mask, 1)
    depth = ndimage.distance_transform_edt(padded) * skeletonize(padded)
    return (depth >= _LEAST_DEPTH * depth.max())[1:-1, 1:-1]
