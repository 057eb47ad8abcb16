"""Nested dissection of a grid (George, 1973): the tree of separators above its tiles."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from dprobws.runtime.kernels import inlined, kernel
from dprobws.solvers.arrays import FREE, Edges, Indices, Offsets
from dprobws.solvers.direct.tile_plan import PITCH, RING, SIDE, TilePlan
from dprobws.solvers.direct.tree import FIRST_LABEL


class Tiles(NamedTuple):
    height: int
    width: int
    corners: Indices
    """``[tile]``: the row and column of its ring's top left pixel."""
    fronts: Indices
    """The front that each tile is added to."""
    ring_variables: Indices
    """``[tile, node]``; -1 outside the grid and where no seed can be reached."""
    label_starts: Offsets
    label_variables: Indices
    """The labels that each tile has an edge to."""


@kernel
def dissect(
    height: int, width: int, node_labels: Indices, variables: Indices, first_variable: int
) -> tuple[Indices, Indices, Indices, Indices]:
    """Halve the grid along separators, down to tiles, and number the free separator pixels.

    Fills `variables` at those pixels. Returns the fronts' parents and pivot starts, and the tiles'
    corners and fronts.
    """
    rows, columns = height // PITCH + 1, width // PITCH + 1
    parents, pivot_starts = (
        np.empty(rows * columns, np.int32),
        np.empty(rows * columns + 1, np.int32),
    )
    corners, tile_fronts = (
        np.empty((rows * columns, 2), np.int32),
        np.empty(rows * columns, np.int32),
    )
    parents[0], pivot_starts[0] = -1, first_variable
    front_count, tile_count, pixel_count = 1, 0, 0
    boxes = [(0, rows, 0, columns, 0)]
    while boxes:
        top, bottom, left, right, parent = boxes.pop()
        if bottom - top == 1 and right - left == 1:
            if top * PITCH < height and left * PITCH < width:
                corners[tile_count, 0], corners[tile_count, 1] = top * PITCH - 1, left * PITCH - 1
                tile_fronts[tile_count] = parent
                tile_count += 1
            continue
        front = front_count
        front_count += 1
        parents[front], pivot_starts[front] = parent, first_variable + pixel_count
        if bottom - top > right - left:
            cut = (top + bottom) // 2
            boxes.append((cut, bottom, left, right, front))
            boxes.append((top, cut, left, right, front))
            row = (cut * PITCH - 1) * width
            line = range(row + left * PITCH, row + min(right * PITCH - 1, width), 1)
        else:
            cut = (left + right) // 2
            boxes.append((top, bottom, cut, right, front))
            boxes.append((top, bottom, left, cut, front))
            stop = min(bottom * PITCH - 1, height) * width
            line = range(top * PITCH * width + cut * PITCH - 1, stop, width)
        for pixel in line:
            if node_labels[pixel] == FREE:
                variables[pixel] = first_variable + pixel_count
                pixel_count += 1
    pivot_starts[front_count] = first_variable + pixel_count
    fronts = parents[:front_count], pivot_starts[: front_count + 1]
    return (*fronts, corners[:tile_count], tile_fronts[:tile_count])


@kernel
def find_tile_variables(
    edges: Edges,
    shape: tuple[int, int],
    plan: TilePlan,
    corners: Indices,
    node_labels: Indices,
    variables: Indices,
    label_count: int,
) -> tuple[Indices, Offsets, Indices]:
    """Each tile's ring variables and labels: the last three fields of `Tiles`."""
    height, width = shape
    ring = np.full((len(corners), RING), -1, np.int32)
    starts = np.zeros(len(corners) + 1, np.int64)
    per_tile = SIDE * SIDE * (1 + edges.label_planes)
    most = min(len(corners) * label_count, len(corners) * per_tile + len(edges.listed_heads))
    labels, seen_in = np.empty(most, np.int32), np.full(label_count, -1, np.int32)
    count = 0
    for tile in range(len(corners)):
        top, left = corners[tile, 0], corners[tile, 1]
        first, stop = max(left, 0), min(left + SIDE, width)
        for y in range(max(top, 0), min(top + SIDE, height)):
            row = y * width
            for x in range(left, stop, PITCH if (y - top) % PITCH else 1):
                if x >= 0:
                    ring[tile, plan.node_at[y - top, x - left]] = variables[row + x]
            if count - starts[tile] == label_count:
                continue
            for own_label in node_labels[row + first : row + stop]:
                count = _add_once(own_label, tile, seen_in, labels, count)
            for plane in range(row, len(edges.label_costs), edges.node_count):
                for at in range(plane + first, plane + stop):
                    if edges.label_costs[uint64(at)] < np.inf:
                        own_label = node_labels[
                            uint64(edges.node_count + edges.label_heads[uint64(at)])
                        ]
                        count = _add_once(own_label, tile, seen_in, labels, count)
            if len(edges.listed_starts):
                for edge in range(
                    edges.listed_starts[row + first], edges.listed_starts[row + stop]
                ):
                    count = _add_once(
                        node_labels[edges.listed_heads[edge]], tile, seen_in, labels, count
                    )
        starts[tile + 1] = count
    return ring, starts, labels[:count]


@inlined
def _add_once(own_label: int, tile: int, seen_in: Indices, labels: Indices, count: int) -> int:
    """List a label's variable unless the tile has it already. Returns the new count."""
    if own_label < 0 or seen_in[own_label] == tile:
        return count
    seen_in[own_label], labels[count] = tile, FIRST_LABEL + own_label
    return count + 1
