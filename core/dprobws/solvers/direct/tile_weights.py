"""Copying a batch of tiles' weights into the lanes of SIMD vectors, one tile in each lane.

Beside its nodes a tile has *extra* columns: time, a sink for pixels that are outside the grid or
reach no seed, and its own labels in the order of `Tiles.label_variables`.
"""

from typing import NamedTuple

from numba import int64, uint32, uint64

from dprobws.runtime.kernels import inlined, subkernel
from dprobws.solvers.arrays import FREE, Edges, Indices, Numbers
from dprobws.solvers.direct.dissection import Tiles
from dprobws.solvers.direct.panels import add_first
from dprobws.solvers.direct.tile_plan import NODES, RING, SIDE, TilePlan
from dprobws.solvers.direct.tree import FIRST_LABEL, TIME
from dprobws.solvers.direct.weights import BoxWeights
from dprobws.solvers.simd.vectors import filled, lanes, load, scalar, store, vector

SINK = 1


class TileInputs(NamedTuple):
    edges: Edges
    weights: BoxWeights
    node_labels: Indices
    plan: TilePlan
    tiles: Tiles
    step_time: float


class Scratch(NamedTuple):
    """One job's scratch space. Each entry of the number arrays is a SIMD vector."""

    extra_count: int
    extra_of_label: Indices
    """For the tile that is being copied."""
    targets: Indices
    """``[y, x]``: where in `extras` one plane of that tile's label edges goes."""
    planes: Numbers
    """``[plane, y, x]``: the weights of the grid's edges, and then of the label edges."""
    extras: Numbers
    """``[node, extra]``"""
    row: Numbers
    exits: Numbers
    """The probabilities that go with `TilePlan.exits`."""


@subkernel
def gather_weights(inputs: TileInputs, batch: Indices, scratch: Scratch) -> None:
    """Fill `planes` and `extras`. Lanes without a tile lead only to the sink."""
    tiles, zero = inputs.tiles, vector(scratch.row)
    spacing = lanes(zero)
    extra_span = scratch.extra_count * spacing
    for at in range(0, len(scratch.planes), spacing):
        store(scratch.planes, at, zero)
    for at in range(0, len(scratch.extras), spacing):
        store(scratch.extras, at, zero)
    for node in range(RING, NODES):
        store(scratch.extras, node * extra_span + TIME, filled(zero, inputs.step_time))
        store(scratch.extras, node * extra_span + SINK * spacing, filled(zero, 1.0))
    for lane in range(len(batch)):
        tile = batch[lane]
        first = tiles.label_starts[tile]
        for entry in range(first, tiles.label_starts[tile + 1]):
            label = tiles.label_variables[entry] - FIRST_LABEL
            scratch.extra_of_label[label] = FIRST_LABEL + entry - first
        top, left = int64(tiles.corners[tile, 0]), int64(tiles.corners[tile, 1])
        rows = max(-top, 0), min(SIDE, tiles.height - top)
        columns = max(-left, 0), min(SIDE, tiles.width - left)
        corner = top * tiles.width + left
        _copy_as_if_free(inputs, scratch, lane, (top, left), rows, columns)
        for y in range(*rows):
            for x in range(*columns):
                label = inputs.node_labels[uint64(corner + y * tiles.width + x)]
                if label != FREE:
                    _fix_node(inputs.plan, scratch, lane, inputs.plan.node_at[y, x], label)


@inlined
def _copy_as_if_free(
    inputs: TileInputs,
    scratch: Scratch,
    lane: int,
    top_left: tuple[int, int],
    rows: tuple[int, int],
    columns: tuple[int, int],
) -> None:
    """Copy every edge of one tile.

    Whatever may miss the cache is read first, in loops whose stores do not depend on it, so that
    those reads overlap.
    """
    edges, weights, node_labels = inputs.edges, inputs.weights, inputs.node_labels
    node_at, width, count = inputs.plan.node_at, inputs.tiles.width, edges.node_count
    one, spacing = scalar(scratch.row), lanes(vector(scratch.row))
    planes, extras, extra_span = len(edges.shifts), scratch.extras, scratch.extra_count * spacing
    corner = top_left[0] * width + top_left[1]
    in_box = (top_left[0] - weights.top) * weights.width + top_left[1] - weights.left
    for plane in range(planes + edges.label_planes):
        for y in range(*rows):
            for x in range(*columns):
                weight = load(
                    one, weights.planes, plane * weights.size + in_box + y * weights.width + x
                )
                store(scratch.planes, ((plane * SIDE + y) * SIDE + x) * spacing + lane, weight)
    # A tile has the edges to seeds from its inner pixels and from its lower and right sides.
    own_rows, own_columns = range(1, rows[1]), range(1, columns[1])
    for y in own_rows:
        for x in own_columns:
            store(extras, node_at[uint64(y), uint64(x)] * extra_span + SINK * spacing + lane, one)
    for plane in range(edges.label_planes):
        for y in own_rows:
            for x in own_columns:
                head = edges.label_heads[uint64(plane * count + corner + y * width + x)]
                # A missing edge adds a weight of zero to some column.
                extra = scratch.extra_of_label[uint32(node_labels[uint64(count + head)])]
                at = node_at[uint64(y), uint64(x)] * extra_span + extra * spacing + lane
                scratch.targets[uint64(y), uint64(x)] = at
        for y in own_rows:
            for x in own_columns:
                at = (((planes + plane) * SIDE + y) * SIDE + x) * spacing + lane
                weight = load(one, scratch.planes, at)
                add_first(extras, scratch.targets[uint64(y), uint64(x)], weight, 1)
    for y in range(1, rows[1] if len(edges.listed_starts) else 0):
        for x in own_columns:
            pixel, own = corner + y * width + x, node_at[y, x] * extra_span + lane
            for edge in range(edges.listed_starts[pixel], edges.listed_starts[pixel + 1]):
                extra = scratch.extra_of_label[node_labels[edges.listed_heads[edge]]]
                add_first(extras, own + extra * spacing, load(one, weights.listed, edge), 1)


@inlined
def _fix_node(plan: TilePlan, scratch: Scratch, lane: int, node: int, label: int) -> None:
    """Lead a node that is not free, and the edges into it, to its label or else to the sink."""
    one, spacing = scalar(scratch.row), lanes(vector(scratch.row))
    extra_span = scratch.extra_count * spacing
    target = (scratch.extra_of_label[label] if label > FREE else SINK) * spacing + lane
    for plane in range(len(plan.opposites)):
        store(scratch.planes, (plane * NODES + plan.places[uint32(node)]) * spacing + lane, one)
        other = plan.neighbours[uint32(node), plane]
        if other >= 0:
            inward = (plan.opposites[plane] * NODES + plan.places[uint32(other)]) * spacing + lane
            weight = load(one, scratch.planes, inward)
            add_first(scratch.extras, other * extra_span + target, weight, 1)
            store(scratch.planes, inward, one)
    for extra in range(SINK, scratch.extra_count):
        store(scratch.extras, node * extra_span + extra * spacing + lane, one)
    store(scratch.extras, node * extra_span + target, filled(one, 1.0))
