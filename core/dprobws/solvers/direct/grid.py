"""Elimination of a 2-D grid: tiles in batches, then the separators between them in fronts."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from dprobws.graph import Graph
from dprobws.result import Summary
from dprobws.runtime.kernels import kernel
from dprobws.runtime.threads import thread_count
from dprobws.solvers.arrays import Edges, Indices
from dprobws.solvers.direct.accuracy import STEP_TIMES, PrecisionLoss
from dprobws.solvers.direct.buffers import aligned
from dprobws.solvers.direct.dissection import Tiles, dissect, find_tile_variables
from dprobws.solvers.direct.fronts import Entries, TileUpdates
from dprobws.solvers.direct.substitution import Solutions
from dprobws.solvers.direct.system import System, seed_variables
from dprobws.solvers.direct.tile_plan import EXITS_AT_ONCE, NODES, RING, SIDE, plan_tile
from dprobws.solvers.direct.tile_substitution import back_substitute_tiles
from dprobws.solvers.direct.tile_weights import Scratch, TileInputs
from dprobws.solvers.direct.tiles import eliminate_tiles
from dprobws.solvers.direct.tree import FIRST_LABEL, TIME, group_by, plan_tree
from dprobws.solvers.direct.weights import BoxWeights, box_weights
from dprobws.solvers.simd.vectors import lane_count

# A larger grid saves memory by weighing its edges again for back substitution.
_MOST_NODES_FOR_ALL_WEIGHTS = 2**21

_Weigher = Callable[[int], BoxWeights]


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
        is_small = self.edges.node_count <= _MOST_NODES_FOR_ALL_WEIGHTS
        cached = lru_cache(None if is_small else 2 * thread_count())
        weigh = cached(partial(self._weigh, mu, number))
        summarise, updates = partial(self._summarise, weigh), partial(self._updates, weigh, number)
        return self._solve(np.empty(0, number), keep, summarise, updates)

    def _updates(self, weigh: _Weigher, number: np.dtype, job: int) -> TileUpdates:
        tiles = self._tiles_of(job)
        if not len(tiles):
            return TileUpdates.none(number)
        inputs, scratch = self._prepare(tiles, weigh(job))
        lanes = lane_count(number.itemsize)
        size = RING * (RING + scratch.extra_count) * lanes
        numbers = aligned(-(-len(tiles) // lanes) * size, number, np.empty)
        eliminate_tiles(inputs, tiles, scratch, numbers)
        columns = _update_columns(self._tiles, tiles, self._columns, scratch.extra_count)
        return TileUpdates(numbers, self._tiles.fronts[tiles], columns, RING)

    def _summarise(self, weigh: _Weigher, job: int, solutions: Solutions, summary: Summary) -> None:
        tiles = self._tiles_of(job)
        tiles = tiles[solutions.widths[self._tiles.fronts[tiles]] > FIRST_LABEL]
        if len(tiles):
            inputs, scratch = self._prepare(tiles, weigh(job))
            known = self.tree, solutions, self._columns
            if not back_substitute_tiles(inputs, tiles, scratch, *known, summary):
                raise PrecisionLoss

    def _tiles_of(self, job: int) -> Indices:
        return self._by_job[self._job_starts[job] : self._job_starts[job + 1]]

    def _weigh(self, mu: float, number: np.dtype, job: int) -> BoxWeights:
        """The weights in the box round a job's tiles."""
        corners, shape = self._tiles.corners[self._tiles_of(job)], self._tiles[:2]
        ends = zip(corners.min(0).tolist(), corners.max(0).tolist(), shape, strict=True)
        box = (range(max(first, 0), min(last + SIDE, size)) for first, last, size in ends)
        return box_weights(self.edges, mu, number, self._tiles.width, *box)

    def _prepare(self, tiles: Indices, weights: BoxWeights) -> tuple[TileInputs, Scratch]:
        """What the tile kernels read, and their scratch space."""
        plan, starts, number = self._plan, self._tiles.label_starts, weights.planes.dtype
        extra_count = FIRST_LABEL + int((starts[tiles + 1] - starts[tiles]).max())
        planes = len(self.edges.shifts) + self.edges.label_planes
        sizes = NODES * planes, NODES * extra_count, NODES + EXITS_AT_ONCE, len(plan.exits)
        buffers = (aligned(size * lane_count(number.itemsize), number) for size in sizes)
        step_time = STEP_TIMES[number]
        inputs = TileInputs(self._heads, weights, self._node_labels, plan, self._tiles, step_time)
        lookups = np.zeros(self.label_count, np.int32), np.empty_like(plan.node_at)
        return inputs, Scratch(extra_count, *lookups, *buffers)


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
