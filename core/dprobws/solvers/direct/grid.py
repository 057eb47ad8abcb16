"""Elimination of a 2-D grid: tiles in batches, then the separators between them in fronts."""

import numpy as np

from dprobws.graph import Graph
from dprobws.result import Summary
from dprobws.runtime.kernels import kernel
from dprobws.solvers.arrays import Edges, Indices, Numbers
from dprobws.solvers.direct.accuracy import STEP_TIMES, PrecisionLoss
from dprobws.solvers.direct.buffers import FACTORS, aligned
from dprobws.solvers.direct.dissection import Tiles, dissect, find_tile_variables
from dprobws.solvers.direct.fronts import Entries, TileUpdates
from dprobws.solvers.direct.substitution import Solutions
from dprobws.solvers.direct.system import System, seed_variables
from dprobws.solvers.direct.tile_plan import EXITS_AT_ONCE, NODES, RING, SIDE, plan_tile
from dprobws.solvers.direct.tile_substitution import back_substitute_tiles
from dprobws.solvers.direct.tile_weights import Scratch, TileInputs
from dprobws.solvers.direct.tiles import TileFactors, eliminate_tiles
from dprobws.solvers.direct.tree import FIRST_LABEL, TIME, group_by, plan_tree
from dprobws.solvers.direct.weights import BoxWeights, box_weights
from dprobws.solvers.simd.vectors import lane_count

# A larger grid saves memory by eliminating its tiles again for back substitution.
_MOST_NODES_TO_KEEP_TILES = 1_100_000


def fits_grid(graph: Graph, node_labels: Indices) -> bool:
    """Whether this is a 2-D grid whose listed edges, if any, all lead to seeds."""
    return len(graph.shape) == 2 and bool(np.all(node_labels[graph.listed_heads] >= 0))


class GridSystem(System):
    """A system whose fronts eliminate only the separators. All edges reach them through tiles."""

    def __init__(self, graph: Graph, node_labels: Indices, label_count: int) -> None:
        edges, variables = Edges.of(graph), seed_variables(node_labels)
        height, width = graph.shape
        # Without costs, so that the tile kernels are not compiled for each of their types.
        self._heads = edges._replace(grid_costs=np.empty(0), label_costs=np.empty(0))
        self._node_labels, self._plan = node_labels, plan_tile(graph.steps)
        parents, pivot_starts, corners, fronts = dissect(
            height, width, node_labels, variables, FIRST_LABEL + label_count
        )
        ring, starts, labels = find_tile_variables(
            edges, (height, width), self._plan, corners, node_labels, variables, label_count
        )
        self._tiles = Tiles(height, width, corners, fronts, ring, starts, labels)
        needs = (
            np.concatenate([np.repeat(fronts, RING), np.repeat(fronts, np.diff(starts))]),
            np.concatenate([np.maximum(ring.ravel(), TIME), labels]),
        )
        tree, self._columns = plan_tree(parents, pivot_starts, *needs)
        super().__init__(edges, tree, Entries.none(len(parents)))
        last_first = np.argsort(-fronts, kind="stable").astype(np.int32)
        jobs = self.schedule.job_of[fronts[last_first]]
        self._job_starts, order = group_by(jobs, len(self.schedule.roots))
        self._by_job = last_first[order]

    def solve(self, mu: float, number: np.dtype, keep: bool) -> Summary:
        kept: dict[int, TileFactors] = {}
        is_small = self.edges.node_count <= _MOST_NODES_TO_KEEP_TILES

        def updates(job: int, is_again: bool) -> TileUpdates:
            tiles = self._tiles_of(job)
            if not len(tiles):
                return TileUpdates.none(number)
            factors, numbers = self._eliminate(tiles, mu, number, is_small or is_again, True)
            if factors.stride:
                kept[job] = factors
            columns = _update_columns(self._tiles, tiles, self._columns, factors.extra_count)
            return TileUpdates(numbers, self._tiles.fronts[tiles], columns, RING)

        def summarise(job: int, solutions: Solutions, summary: Summary) -> None:
            tiles, factors = self._tiles_of(job), kept.pop(job, None)
            if solutions.widths[self._tiles.fronts[tiles]].max(initial=0) > FIRST_LABEL:
                factors = factors or self._eliminate(tiles, mu, number, True, False)[0]
                known = self.tree, solutions, self._columns
                if not back_substitute_tiles(
                    self._plan, self._tiles, tiles, factors, *known, summary
                ):
                    raise PrecisionLoss
                FACTORS.give_back(factors.numbers)

        return self._solve(np.empty(0, number), keep, summarise, updates)

    def _tiles_of(self, job: int) -> Indices:
        return self._by_job[self._job_starts[job] : self._job_starts[job + 1]]

    def _eliminate(
        self, tiles: Indices, mu: float, number: np.dtype, keeps_factors: bool, has_updates: bool
    ) -> tuple[TileFactors, Numbers]:
        """These tiles' factors and their Schur complements, as far as they are asked for."""
        starts, lanes = self._tiles.label_starts, lane_count(number.itemsize)
        extra_count = FIRST_LABEL + int((starts[tiles + 1] - starts[tiles]).max())
        batches = -(-len(tiles) // lanes)
        size = (len(self._plan.exits) + NODES * extra_count) * lanes
        if keeps_factors:
            factors = TileFactors(FACTORS.take(batches * size, number), size, extra_count)
        else:
            factors = TileFactors(aligned(size, number, np.empty), 0, extra_count)
        count = has_updates * batches * RING * (RING + extra_count) * lanes
        updates, step_time = aligned(count, number, np.empty), STEP_TIMES[number]
        weights = self._weigh(tiles, mu, number)
        inputs = TileInputs(
            self._heads, weights, self._node_labels, self._plan, self._tiles, step_time
        )
        eliminate_tiles(inputs, tiles, self._scratch(extra_count, number), factors, updates)
        return factors, updates

    def _weigh(self, tiles: Indices, mu: float, number: np.dtype) -> BoxWeights:
        """The weights in the box round these tiles."""
        corners, shape = self._tiles.corners[tiles], self._tiles[:2]
        ends = zip(corners.min(0).tolist(), corners.max(0).tolist(), shape, strict=True)
        box = (range(max(first, 0), min(last + SIDE, size)) for first, last, size in ends)
        return box_weights(self.edges, mu, number, self._tiles.width, *box)

    def _scratch(self, extra_count: int, number: np.dtype) -> Scratch:
        """Without `extras` and `exits`, which lie in the factors."""
        lanes, nothing = lane_count(number.itemsize), np.empty(0, number)
        plane_count = len(self.edges.shifts) + self.edges.label_planes
        planes = aligned(NODES * plane_count * lanes, number, np.empty)
        row = aligned((NODES + EXITS_AT_ONCE) * lanes, number)
        lookups = np.zeros(self.label_count, np.int32), np.empty_like(self._plan.node_at)
        return Scratch(extra_count, *lookups, planes, nothing, row, nothing)


@kernel
def _update_columns(
    tiles: Tiles, chosen: Indices, need_columns: Indices, extra_count: int
) -> Indices:
    """The front column for each column of the chosen tiles' Schur complements, or -1."""
    columns = np.full((len(chosen), RING + extra_count), -1, np.int32)
    for update, tile in enumerate(chosen):
        for node in range(RING):
            if tiles.ring_variables[tile, node] >= 0:
                columns[update, node] = need_columns[tile * RING + node]
        columns[update, RING + TIME] = TIME
        first = tiles.label_starts[tile]
        for entry in range(first, tiles.label_starts[tile + 1]):
            column = need_columns[tiles.ring_variables.size + entry]
            columns[update, RING + FIRST_LABEL + entry - first] = column
    return columns
