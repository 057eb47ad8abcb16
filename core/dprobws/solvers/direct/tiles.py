"""Elimination inside tiles, a batch at a time, with one tile in each SIMD lane."""

from typing import Any, NamedTuple

from numba import int64, uint64

from dprobws.runtime.kernels import inlined, kernel, subkernel
from dprobws.solvers.arrays import Indices, Numbers
from dprobws.solvers.direct.panels import add_first
from dprobws.solvers.direct.tile_plan import EXITS_AT_ONCE, NODES, RING, TilePlan
from dprobws.solvers.direct.tile_weights import Scratch, TileInputs, gather_weights
from dprobws.solvers.direct.tree import TIME
from dprobws.solvers.simd.vectors import lanes, load, reciprocal, store, vector


class TileFactors(NamedTuple):
    """For each batch, its `Scratch.exits` and then its `Scratch.extras`."""

    numbers: Numbers
    stride: int
    """From one batch to the next. With 0, each overwrites the last."""
    extra_count: int


@kernel
def eliminate_tiles(
    inputs: TileInputs, tiles: Indices, scratch: Scratch, factors: TileFactors, updates: Numbers
) -> None:
    """Write the tiles' factors and, unless `updates` is empty, their `TileUpdates.numbers`."""
    count, extra_of_label, targets, planes, _, row, _ = scratch
    spacing = lanes(vector(row))
    for first in range(0, len(tiles), spacing):
        exits = factors.numbers[first // spacing * factors.stride :]
        extras = exits[len(inputs.plan.exits) * spacing :][: NODES * count * spacing]
        own = Scratch(count, extra_of_label, targets, planes, extras, row, exits)
        update = updates[first * RING * (RING + count) :]
        _eliminate_batch(inputs, tiles[first : first + spacing], own, update)


@subkernel
def _eliminate_batch(inputs: TileInputs, batch: Indices, scratch: Scratch, update: Numbers) -> None:
    """Eliminate the inner nodes. Unless `update` is empty, write the Schur complement to it."""
    gather_weights(inputs, batch, scratch)
    zero, row, plan = vector(scratch.row), scratch.row, inputs.plan
    spacing, extra_count = lanes(zero), scratch.extra_count
    for node in range(NODES - 1, -1 if len(update) else RING - 1, -1):
        _build_row(plan, scratch, node)
        extras = node * extra_count * spacing
        if node < RING:
            there = node * (RING + extra_count) * spacing
            for at in range(0, RING * spacing, spacing):
                store(update, there + at, load(zero, row, at))
                store(row, at, zero)
            for at in range(0, extra_count * spacing, spacing):
                store(update, there + RING * spacing + at, load(zero, scratch.extras, extras + at))
            continue
        store(row, node * spacing, zero)
        first, stop = plan.exit_starts[node], plan.exit_starts[node + 1]
        pivot = zero
        for entry in range(first, stop):
            pivot += load(zero, row, plan.exits[entry] * spacing)
        for extra in range(TIME + 1, extra_count):
            pivot += load(zero, scratch.extras, extras + extra * spacing)
        scale = reciprocal(pivot)
        for entry in range(first, stop):
            at = plan.exits[entry] * spacing
            store(scratch.exits, entry * spacing, load(zero, row, at) * scale)
            store(row, at, zero)
        for at in range(extras, extras + extra_count * spacing, spacing):
            store(scratch.extras, at, load(zero, scratch.extras, at) * scale)


@inlined
def _build_row(plan: TilePlan, scratch: Scratch, node: int) -> None:
    """Build a node's row of the factor, by left-looking updates from the earlier nodes."""
    zero, row = vector(scratch.row), scratch.row
    spacing, planes = lanes(zero), plan.neighbours.shape[1]
    for plane in range(planes):
        if plan.neighbours[node, plane] >= 0:
            weight = load(zero, scratch.planes, (plane * NODES + plan.places[node]) * spacing)
            store(row, plan.neighbours[node, plane] * spacing, weight)
    turn, last_turn = int64(plan.earlier_starts[node]), plan.earlier_starts[node + 1]
    while turn < last_turn:
        eliminated = int64(plan.earlier[uint64(turn)])
        if plan.shared_exits[uint64(eliminated)] and eliminated - 3 > node:
            _add_supernode(plan, scratch, node, eliminated)
            turn += 4
            continue
        weight = _take_weight(scratch, node, eliminated, zero)
        first, stop = plan.exit_starts[uint64(eliminated)], plan.exit_starts[uint64(eliminated + 1)]
        for entry in range(first, stop, EXITS_AT_ONCE):
            _add_four(plan.exits, scratch, entry, weight)
        turn += 1


@inlined
def _take_weight(scratch: Scratch, node: int, eliminated: int, more: Any) -> Any:
    """Remove the row's weight to an eliminated node, and pass it and `more` on to the extras."""
    zero = vector(scratch.row)
    spacing = lanes(zero)
    span = scratch.extra_count * spacing
    weight = load(zero, scratch.row, eliminated * spacing) + more
    store(scratch.row, eliminated * spacing, zero)
    for at in range(0, span, spacing):
        absorbed = weight * load(zero, scratch.extras, eliminated * span + at)
        add_first(scratch.extras, node * span + at, absorbed, spacing)
    return weight


@inlined
def _add_supernode(plan: TilePlan, scratch: Scratch, node: int, first: int) -> None:
    """Update the row by four nodes from `first` down, with one store for each common exit."""
    zero, exits, count = vector(scratch.row), scratch.exits, plan.shared_exits[uint64(first)]
    spacing, starts = lanes(zero), plan.exit_starts
    a, b, c, d = starts[first], starts[first - 1], starts[first - 2], starts[first - 3]
    # After their common exits, the nodes list each other in ascending order.
    of_a = _take_weight(scratch, node, first, zero)
    more = of_a * load(zero, exits, (a + count + 2) * spacing)
    of_b = _take_weight(scratch, node, first - 1, more)
    more = of_a * load(zero, exits, (a + count + 1) * spacing)
    more += of_b * load(zero, exits, (b + count + 1) * spacing)
    of_c = _take_weight(scratch, node, first - 2, more)
    more = of_a * load(zero, exits, (a + count) * spacing)
    more += of_b * load(zero, exits, (b + count) * spacing)
    more += of_c * load(zero, exits, (c + count) * spacing)
    of_d = _take_weight(scratch, node, first - 3, more)
    for i in range(count):
        weight = of_a * load(zero, exits, (a + i) * spacing)
        weight += of_b * load(zero, exits, (b + i) * spacing)
        weight += of_c * load(zero, exits, (c + i) * spacing)
        weight += of_d * load(zero, exits, (d + i) * spacing)
        add_first(scratch.row, plan.exits[uint64(d + i)] * spacing, weight, spacing)


@inlined
def _add_four(heads: Indices, scratch: Scratch, entry: int, weight: Any) -> None:
    """Add four exits to the row. Loads come first, or each would wait for a store's address."""
    row, exits, spacing = scratch.row, scratch.exits, lanes(weight)
    a, b = heads[uint64(entry)] * spacing, heads[uint64(entry + 1)] * spacing
    c, d = heads[uint64(entry + 2)] * spacing, heads[uint64(entry + 3)] * spacing
    to_a = load(weight, row, a) + weight * load(weight, exits, entry * spacing)
    to_b = load(weight, row, b) + weight * load(weight, exits, (entry + 1) * spacing)
    to_c = load(weight, row, c) + weight * load(weight, exits, (entry + 2) * spacing)
    to_d = load(weight, row, d) + weight * load(weight, exits, (entry + 3) * spacing)
    store(row, a, to_a)
    store(row, b, to_b)
    store(row, c, to_c)
    store(row, d, to_d)
