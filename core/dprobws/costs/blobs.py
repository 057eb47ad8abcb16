"""The separate blobs in a mask, and the size of the objects that they consist of."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.blocks import connected_pieces


class Blobs(NamedTuple):
    """The connected pieces of a mask. Entry 0 of the tables is for what lies outside it."""

    numbers: NDArray[np.int32]
    sizes: NDArray[np.intp]
    ball_sizes: NDArray[np.float64]
    """The size of a ball that is as thick: about that of one object, also in a clump of them."""

    @classmethod
    def of(cls, mask: NDArray[np.bool_], spacing: Sequence[float]) -> "Blobs":
        numbers, axes = connected_pieces(mask), mask.ndim
        sizes = np.bincount(numbers[mask], minlength=1)
        surfaces = np.full(len(sizes), 1e-3)
        for axis, distance in enumerate(spacing):
            along = np.moveaxis(numbers, axis, 0)
            rim = along[1:] != along[:-1]
            surfaces += np.bincount(along[1:][rim] + along[:-1][rim], None, len(sizes)) / distance
        # Counted along the axes, a ball's size over its surface is that of the box around it.
        ball_share = math.pi / (2 * axes)
        diameters = 2 * axes * sizes / surfaces
        balls = ball_share * diameters**axes / math.prod(spacing)
        return cls(numbers, sizes, np.minimum(balls, sizes))
