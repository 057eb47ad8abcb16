"""Where seeds go, in objects and in areas."""

from collections.abc import Sequence

import numpy as np

from dprobws.features import regions
from dprobws.features.filters import Floats
from dprobws.features.ranges import Mask
from dprobws.features.regions import Regions, Spacing

# An object's seed is the part that is at least this share of its greatest depth from its outline.
_CORE_DEPTH = 0.3
# An area's seeds keep this many radii from its outline, and at least this many pixels.
_MARGIN = 0.15
_LEAST_MARGIN = 2.0
# The radii between the lines that cross an area.
_LINE_GAP = 4.0


def cores(objects: Regions, depths: Floats) -> Mask:
    """The inner part of every object. The solver decides the outlines."""
    return depths > _CORE_DEPTH * regions.maxima(objects, depths)[objects]


def area_seeds(area: Mask, radius: float, spacing: Spacing, origin: Sequence[int]) -> Mask:
    """A line just inside an area's outline, and a lattice of lines across it.

    Lines leave the picture visible, and leave room to mark an object that was missed. The lattice
    is fixed to the whole image, in which this array starts at `origin`.
    """
    depth = regions.distance_to(~area, spacing)
    margin = max(_MARGIN * radius, _LEAST_MARGIN)
    chosen = depth <= margin + 1.5
    for axis in (-2, -1):
        gap = max(2, round(_LINE_GAP * radius / spacing[axis]))
        on_line = (np.arange(area.shape[axis]) + origin[axis]) % gap == 0
        np.moveaxis(chosen, axis, 0)[on_line] = True
    return chosen & (depth > margin)
