"""A few hundred colours that stand for all of an image's, so that learning is cheap."""

import heapq
from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from dprobws.features.filters import CHUNK, STAGE, Floats
from dprobws.runtime.kernels import kernel
from dprobws.runtime.threads import run_ranges

Bins = NDArray[np.uint8]

PALETTE_SIZE = 256
_LEAST_VARIANCE = 1e-6
_PIXELS_AT_ONCE = 16


class Palette(NamedTuple):
    """The leaves of a tree whose every fork cuts one plane of the features at a threshold."""

    colours: Floats
    """``(colours, planes)``."""
    planes: NDArray[np.int64]
    thresholds: Floats
    children: NDArray[np.int64]
    """``(nodes, 2)``. A leaf is its own child."""
    leaves: Bins
    """For each node that is a leaf, the position of its colour."""

    @classmethod
    def of(cls, features: Floats) -> "Palette":
        """Keep halving the box of colours that is widest, with some regard for its population."""
        node_count = 2 * PALETTE_SIZE - 1
        planes, thresholds = np.zeros(node_count, np.int64), np.zeros(node_count, np.float32)
        children = np.arange(node_count).repeat(2).reshape(-1, 2)
        boxes: list[tuple[float, int, Floats, Floats]] = []

        def add(node: int, points: Floats) -> None:
            mean = points.mean(1)
            variances = np.square(points - mean[:, None]).mean(1)
            planes[node] = variances.argmax()
            thresholds[node] = mean[planes[node]]
            need = variances.max() * points.shape[1] ** 0.5 * (variances.max() > _LEAST_VARIANCE)
            heapq.heappush(boxes, (-need, node, points, mean))

        add(0, features.reshape(len(features), -1))
        for first_child in range(1, node_count, 2):
            if not boxes[0][0]:
                break
            _, node, points, _ = heapq.heappop(boxes)
            above = points[planes[node]] > thresholds[node]
            children[node] = first_child, first_child + 1
            add(first_child, points.compress(~above, 1))
            add(first_child + 1, points.compress(above, 1))
        leaves = np.zeros(node_count, np.uint8)
        leaves[[box[1] for box in boxes]] = range(len(boxes))
        return cls(np.array([box[3] for box in boxes]), planes, thresholds, children, leaves)

    def bins(self, features: Floats) -> Bins:
        """The position in `colours` of every pixel."""
        flat = features.reshape(len(features), -1)
        bins = np.empty(flat.shape[1], np.uint8)
        tree = self.planes, self.thresholds, self.children, self.leaves
        run_ranges(lambda *ends: _descend(flat, *tree, bins, *ends), len(bins), CHUNK, STAGE)
        return bins.reshape(features.shape[1:])


@kernel
def _descend(
    features: Floats,
    planes: NDArray[np.int64],
    thresholds: Floats,
    children: NDArray[np.int64],
    leaves: Bins,
    bins: Bins,
    start: int,
    stop: int,
) -> None:
    """Several pixels descend side by side, without branches, which would be mispredicted."""
    nodes = np.empty(_PIXELS_AT_ONCE, np.uint64)
    for first in range(start, stop, _PIXELS_AT_ONCE):
        count, has_moved = min(_PIXELS_AT_ONCE, stop - first), True
        for i in range(count):
            nodes[i] = 0
        while has_moved:
            has_moved = False
            for i in range(count):
                node = nodes[i]
                is_above = features[uint64(planes[node]), uint64(first + i)] > thresholds[node]
                nodes[i] = children[node, uint64(is_above)]
                has_moved |= nodes[i] != node
        for i in range(count):
            bins[first + i] = leaves[nodes[i]]
