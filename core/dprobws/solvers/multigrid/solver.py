"""Absorption probabilities by aggregation multigrid, a few labels at a time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import NamedTuple

import numpy as np

from dprobws.errors import ConvergenceError
from dprobws.graph import Graph
from dprobws.result import Probabilities
from dprobws.runtime.memory import GIB, require_memory
from dprobws.runtime.progress import report, watching
from dprobws.solvers.arrays import FREE, Doubles, Edges, Indices
from dprobws.solvers.multigrid.basins import aggregate_cores, depths, is_ill_conditioned
from dprobws.solvers.multigrid.chain import AbsorbingSteps, build_chain
from dprobws.solvers.multigrid.cycle import Cycle
from dprobws.solvers.multigrid.hierarchy import MultigridLevel, first_estimate, settled_levels
from dprobws.solvers.multigrid.krylov import iterate


class _Attempt(NamedTuple):
    visit_tolerance: float
    overcorrection: float


# After a stall, the next attempt has more accurate visits and a more cautious cycle.
_ATTEMPTS = _Attempt(10.0, 1.4), _Attempt(2.0, 1.2), _Attempt(1.2, 1.0)
_BYTES_PER_EDGE = 20
_BYTES_PER_NODE = 40
_BYTES_PER_LANE = 45
_MOST_LANE_BYTES = 3 * GIB


def _width(node_count: int, label_count: int) -> int:
    """How many lanes to solve at once. It must not depend on the machine, as results would."""
    affordable = _MOST_LANE_BYTES / (_BYTES_PER_LANE * max(node_count, 1))
    return max(w for w in (2, 4, 8) if w == 2 or (w <= affordable and w < 2 * label_count))


class MultigridSolver:
    """The levels of one problem, which all its labels share."""

    def __init__(
        self, graph: Graph, node_labels: Indices, label_count: int, mu: float, table_bytes: int
    ) -> None:
        size = graph.node_count
        self._free = np.flatnonzero(node_labels[:size] == FREE).astype(np.int32)
        self._label_count, self._width = label_count, _width(len(self._free), label_count)
        needed = _BYTES_PER_EDGE * Edges.of(graph).slot_count + table_bytes
        needed += (_BYTES_PER_NODE + _BYTES_PER_LANE * self._width) * len(self._free)
        require_memory(needed, size, "DProbWS", "voxels" if graph.steps else "nodes")
        self._attempt, self._done = 0, 0.0
        self._places: Indices | None = None
        """Each free node's node in the chain, once basins' cores have been aggregated."""
        self._levels: list[MultigridLevel] = []
        with self._reporting():
            chain, self._absorbing = build_chain(graph, node_labels, mu)
            self._estimate = first_estimate(chain)

    def rows(self, tolerance: float) -> Iterator[tuple[Indices, Probabilities]]:
        """For each label, the free nodes and its probabilities there."""
        label_count, width = self._label_count, self._width
        batch = width if label_count <= width else width - 1  # The last lane holds all the others.
        for first in range(0, label_count, batch):
            count = min(batch, label_count - first)
            with self._reporting():
                lanes = self._solve(first, count, tolerance).reshape(-1, width)
            for lane in range(count):
                row = lanes[:, lane].astype(np.float32)
                yield self._free, row if self._places is None else row[self._places]
            del lanes

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Report the share of the whole, in place of each small step's own.

        Overflow needs no warning: aggregation and the error check both refuse what is not finite.
        """
        outer = copy_context()
        steady = watching(lambda stage, _: outer.run(report, stage, self._done))
        with steady, np.errstate(all="ignore"):
            yield

    def _build_levels(self, tolerance: float) -> None:
        while True:
            self._levels = []
            self._levels = settled_levels(self._estimate, _ATTEMPTS[self._attempt].visit_tolerance)
            depth = depths(self._levels)
            if not is_ill_conditioned(self._estimate.chain, depth):
                # Scale the noise down with depth, or it would swamp the flows out of a basin.
                self._start = np.random.default_rng(0).random(len(depth)) / depth
                return
            self._levels = []
            aggregation = aggregate_cores(self._estimate, depth, tolerance / 4)
            tails, labels, transitions = self._absorbing
            self._absorbing = AbsorbingSteps(
                aggregation.aggregates[tails], labels, transitions * aggregation.weights[tails]
            )
            self._places = (
                aggregation.aggregates
                if self._places is None
                else aggregation.aggregates[self._places]
            )
            self._estimate = self._estimate.coarsened(aggregation)

    def _solve(self, first: int, count: int, tolerance: float) -> Doubles:
        label_count, width = self._label_count, self._width

        def fill_right_side(vector: Doubles) -> None:
            tails, labels, transitions = self._absorbing
            lanes = np.where(
                (labels >= first) & (labels < first + count), labels - first, width - 1
            )
            np.add.at(vector.reshape(-1, width), (tails, lanes), transitions)

        def on_step(estimate: float) -> None:
            share = math.log(min(max(estimate, tolerance), 1)) / math.log(tolerance)
            self._done = max(self._done, (first + share * count) / label_count)

        while True:
            if not self._levels:
                self._build_levels(tolerance)
            cycle = Cycle(self._levels, width, _ATTEMPTS[self._attempt].overcorrection)
            lanes = iterate(cycle, fill_right_side, self._start, tolerance, on_step)
            if lanes is not None:
                return lanes
            del cycle
            self._attempt += 1
            if self._attempt == len(_ATTEMPTS):
                raise ConvergenceError(
                    f"the iterative solver could not bring its error below {tolerance:g}: "
                    "lower mu, or add seeds"
                )
            self._levels = []
