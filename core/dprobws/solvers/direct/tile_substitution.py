"""Back substitution inside tiles, a batch at a time, with one tile in each SIMD lane.

Each lane solves for the columns that its own front has, so a *slot* is a different label in each
lane. Slot 0 is time.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from dprobws.result import Summary
from dprobws.runtime.kernels import inlined, kernel, subkernel
from dprobws.solvers.arrays import Indices, Numbers
from dprobws.solvers.direct.dissection import Tiles
from dprobws.solvers.direct.substitution import Solutions, row_start
from dprobws.solvers.direct.tile_plan import EXITS_AT_ONCE, NODES, RING, SIDE, TilePlan
from dprobws.solvers.direct.tiles import TileFactors
from dprobws.solvers.direct.tree import FIRST_LABEL, TIME, Tree
from dprobws.solvers.simd.vectors import lanes, load, store, vector
from dprobws.solvers.summary import add_label

_SLOTS_AT_ONCE = 3


class _Layout(NamedTuple):
    plan: TilePlan
    tiles: Tiles
    spacing: int
    """The number of lanes."""


class _Known(NamedTuple):
    tree: Tree
    solutions: Solutions
    ring_columns: Indices
    """``[tile * RING + node]``: the node's column in the tile's front."""


@kernel
def back_substitute_tiles(
    plan: TilePlan,
    all_tiles: Tiles,
    tiles: Indices,
    factors: TileFactors,
    tree: Tree,
    solutions: Solutions,
    ring_columns: Indices,
    summary: Summary,
) -> bool:
    """Add the labels in `solutions` to these tiles' pixels. False if an expected time exceeds 1."""
    spacing, known = lanes(vector(factors.numbers)), _Known(tree, solutions, ring_columns)
    layout = _Layout(plan, all_tiles, spacing)
    span, after = NODES * spacing, max(factors.extra_count, EXITS_AT_ONCE)
    found = np.zeros((_SLOTS_AT_ONCE, span + after * spacing), np.float32)
    confidence, entropy = np.empty(span, np.float32), np.empty(span, np.float32)
    by_slot = Summary(np.empty(span, np.int32), confidence, entropy, summary.table)
    for start in range(0, len(tiles), spacing):
        batch = tiles[start : start + spacing]
        slot_count = 0
        for tile in batch:
            slot_count = max(slot_count, solutions.widths[layout.tiles.fronts[tile]] - 1)
        for at in range(span):
            confidence[at] = entropy[at] = 0
        if len(batch) < spacing:  # Idle lanes hold old probabilities, which would pass for times.
            for at in range(found.shape[1]):
                found[0, at] = 0
        for first in range(0, slot_count, _SLOTS_AT_ONCE):
            slots = range(first, min(first + _SLOTS_AT_ONCE, slot_count))
            for slot in slots:
                for lane in range(len(batch)):
                    row = found[slot - first, lane:]
                    _fill_known(layout, known, int64(batch[lane]), slot, row, spacing)
            _substitute(plan, factors, start // spacing * factors.stride, found)
            for slot in slots:
                values = found[slot - first, :span]
                if slot:
                    add_label(by_slot, slot, values)
                elif not _are_in_time(values):
                    return False
                for lane in range(len(batch) if slot and len(summary.table) else 0):
                    _write_table(layout, known, int64(batch[lane]), slot, values[lane:], summary)
        for lane in range(len(batch)):
            _merge(layout, known, int64(batch[lane]), by_slot, lane, summary)
    return True


@inlined
def _variable(solutions: Solutions, front: int, slot: int) -> int:
    """The variable that a front has in a slot, or -1. Dropped weight has no slot."""
    column = slot + FIRST_LABEL - 1 if slot else TIME
    if column >= solutions.widths[front]:
        return -1
    return solutions.variables[solutions.variable_starts[front] + column]


@inlined
def _fill_known(
    layout: _Layout, known: _Known, tile: int, slot: int, row: Numbers, spacing: int
) -> None:
    """Fill one lane's values at the ring, and after the nodes those of its extra columns."""
    (tree, solutions, ring_columns), tiles = known, layout.tiles
    front = int64(tiles.fronts[tile])
    wanted = _variable(solutions, front, slot)
    for node in range(RING):
        variable = tiles.ring_variables[uint64(tile), node]
        row[node * spacing] = variable == wanted >= 0
        if variable >= tree.pivot_starts[0] and wanted >= 0:
            at = row_start(tree, solutions, front, ring_columns[uint64(tile * RING + node)])
            row[node * spacing] = solutions.values[uint64(at + slot + (slot > 0))]
    row[(NODES + TIME) * spacing] = wanted == TIME
    first = tiles.label_starts[tile]
    for entry in range(first, tiles.label_starts[tile + 1]):
        extra = FIRST_LABEL + entry - first
        row[(NODES + extra) * spacing] = tiles.label_variables[entry] == wanted


@subkernel
def _substitute(plan: TilePlan, factors: TileFactors, start: int, found: Numbers) -> None:
    """Give each inner node the mean of its exits' values, for three slots at once."""
    (numbers, _, extra_count), span = factors, found.shape[1]
    zero = vector(numbers)
    spacing = lanes(zero)
    extras = start + len(plan.exits) * spacing
    for node in range(RING, NODES):
        a = b = c = zero
        for extra in range(extra_count):
            share = load(zero, numbers, extras + (node * extra_count + extra) * spacing)
            a += share * load(zero, found, (NODES + extra) * spacing)
            b += share * load(zero, found, span + (NODES + extra) * spacing)
            c += share * load(zero, found, 2 * span + (NODES + extra) * spacing)
        onward = start + plan.exit_starts[node] * spacing
        for head in plan.exits[plan.exit_starts[node] : plan.exit_starts[node + 1]]:
            share = load(zero, numbers, onward)
            a += share * load(zero, found, head * spacing)
            b += share * load(zero, found, span + head * spacing)
            c += share * load(zero, found, 2 * span + head * spacing)
            onward += spacing
        store(found, node * spacing, a)
        store(found, span + node * spacing, b)
        store(found, 2 * span + node * spacing, c)


@inlined
def _are_in_time(times: Numbers) -> bool:
    late = 0
    for at in range(len(times)):
        late += not times[at] <= 1
    return not late


@inlined
def _own_pixels(layout: _Layout, tile: int) -> tuple[int, int, int]:
    """A tile has its inner pixels and two sides of its ring: the corner, and the stops from it."""
    tiles = layout.tiles
    top, left = int64(tiles.corners[tile, 0]), int64(tiles.corners[tile, 1])
    return top * tiles.width + left, min(SIDE, tiles.height - top), min(SIDE, tiles.width - left)


@inlined
def _write_table(
    layout: _Layout, known: _Known, tile: int, slot: int, values: Numbers, summary: Summary
) -> None:
    """Copy one lane's probabilities to the table."""
    variable = _variable(known.solutions, int64(layout.tiles.fronts[tile]), slot)
    corner, rows, columns = _own_pixels(layout, tile)
    table, spacing = (
        summary.table[max(variable - FIRST_LABEL, 0)],
        layout.spacing,
    )
    for y in range(1, rows if variable >= 0 else 0):
        for x in range(1, columns):
            at = uint32(layout.plan.node_at[uint64(y), uint64(x)] * spacing)
            table[uint64(corner + y * layout.tiles.width + x)] = values[at]


@inlined
def _merge(
    layout: _Layout, known: _Known, tile: int, by_slot: Summary, lane: int, summary: Summary
) -> None:
    """Add one lane of a batch's summary to that of the grid."""
    first = known.solutions.variable_starts[layout.tiles.fronts[tile]] + FIRST_LABEL - 1
    corner, rows, columns = _own_pixels(layout, tile)
    spacing = layout.spacing
    for y in range(1, rows):
        for x in range(1, columns):
            at = uint32(layout.plan.node_at[uint64(y), uint64(x)] * spacing + lane)
            pixel = uint64(corner + y * layout.tiles.width + x)
            summary.entropy[pixel] += by_slot.entropy[at]
            if by_slot.confidence[at] > summary.confidence[pixel]:
                variable = known.solutions.variables[uint64(first + by_slot.best[at])]
                summary.best[pixel] = variable - FIRST_LABEL
                summary.confidence[pixel] = by_slot.confidence[at]
