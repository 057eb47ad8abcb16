"""The one formula that every cost model fills in, and the graph that it gives.

    cost(i -> j) = symmetric(i, j) + max(0, potential[i] - potential[j]) + 2 log(length of the move)

The symmetric cost is high across outlines. The potential is high where a pixel's label is certain:
a walker pays to move toward doubt and moves away from it for free, so it leaves an outline for the
region that it is in. A model may add edges from pixels straight to labels.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.features.filters import CHUNK, STAGE, Floats
from dprobws.features.level import Level
from dprobws.features.quantisation import Bins
from dprobws.graph import Graph, Step, step_shift, step_slices
from dprobws.runtime.kernels import kernel
from dprobws.runtime.threads import run_ranges

# With the range of the potential, this keeps every basin within the range of float32.
MAX_SYMMETRIC_COST = 25.0
# A walker hardly ever takes an edge to a label that costs this much.
_NEGLIGIBLE_COST = 20.0


class LabelCosts(NamedTuple):
    """Up to ``k`` edges from each pixel to a label, as two arrays of ``(k, *shape)``."""

    labels: NDArray[Any]
    costs: Floats
    """Infinite where there is no edge."""

    def joined(self, other: "LabelCosts") -> "LabelCosts":
        labels = np.concatenate([self.labels, other.labels], dtype=np.uint64, casting="unsafe")
        smallest = np.min_scalar_type(int(labels.max()))
        return LabelCosts(labels.astype(smallest), np.concatenate([self.costs, other.costs]))


@dataclass(frozen=True, eq=False)
class CostTerms:
    """``symmetric(i, j) = gradient_weight * gradient(i, j) + bin_costs[bin i, bin j]``.

    Attributes
    ----------
    asymmetry
        The symmetric cost is higher by this share toward a lower potential, and lower by it the
        other way. Unless it is 0, the walk is not reversible.
    quantum
        Costs are rounded to multiples of this, a binary fraction, so that minimum forests tie.
    """

    gradient_weight: float
    potential: Floats | None = None
    bins: Bins | None = None
    bin_costs: Floats | None = None
    asymmetry: float = 0.0
    label_costs: LabelCosts | None = None
    quantum: float = 0.0

    def graph(
        self,
        level: Level,
        seeds: NDArray[Any],
        direction: float,
        levels: int | None,
        walls: NDArray[np.bool_] | None = None,
    ) -> Graph:
        """`direction` and `levels` are as in `CostSettings`. The pixels of `walls` get no edges."""
        grid = self.grid_costs(level, direction)
        to_labels = np.array(self.label_costs.costs if self.label_costs else [], np.float32)
        if walls is not None:
            for plane, step in zip(grid, level.steps, strict=True):
                tails, heads = step_slices(step)
                np.copyto(plane[tails], np.inf, where=walls[tails] | walls[heads])
            if self.label_costs:
                np.copyto(to_labels, np.inf, where=walls)
        if quantum := _quantum_for(levels, grid, to_labels) if levels else self.quantum:
            _round(grid.reshape(-1), quantum)
            _round(to_labels.reshape(-1), quantum)
        graph = Graph.from_grid(grid, copy=False)
        if not self.label_costs:
            return graph
        return graph.with_label_edges(self.label_costs.labels, to_labels, seeds, copy=False)

    def grid_costs(self, level: Level, direction: float) -> Floats:
        """The planes that `Graph.from_grid` takes. Without `direction` they are symmetric."""
        count = math.prod(level.shape)
        fields = (
            np.zeros(count, np.float32) if self.potential is None else self.potential.ravel(),
            np.zeros(count, np.uint8) if self.bins is None else self.bins.ravel(),
            np.zeros((1, 1), np.float32) if self.bin_costs is None else self.bin_costs,
        )
        costs = np.zeros((len(level.steps), count), np.float32)

        def fill(step: Step, gradients: Floats) -> None:
            forth = costs[level.steps.index(step)]
            back = costs[level.steps.index(tuple(-move for move in step))]
            factors = _Factors(
                float(self.gradient_weight),
                self.asymmetry * min(direction, 1.0),
                (1 + direction) / 2,
                max(1 - direction, 0) / 2,
                # A longer move conducts less, as in the finite-difference Laplacian.
                2 * math.log(math.hypot(*np.multiply(step, level.spacing))),
            )
            shift = step_shift(step, level.shape)
            run_ranges(
                lambda *ends: _edge_costs(gradients, *fields, factors, shift, forth, back, *ends),
                count - shift,
                CHUNK,
                STAGE,
            )

        for step, gradients in zip(level.forward_steps, level.gradients, strict=True):
            fill(step, gradients.ravel())
        return costs.reshape(-1, *level.shape)


GRADIENT_TERMS = CostTerms(gradient_weight=5.0)


def mixed(
    first: Callable[[], CostTerms], second: Callable[[], CostTerms], share: float
) -> CostTerms:
    """`share` of the second terms and the rest of the first. Each is built only if it counts.

    At most one of the two may have `bins`.
    """
    if share in (0, 1):
        return second() if share else first()
    parts = [(first(), np.float32(1 - share)), (second(), np.float32(share))]
    potentials = [
        weight * terms.potential for terms, weight in parts if terms.potential is not None
    ]
    binned, binned_weight = max(parts, key=lambda part: part[0].bins is not None)
    return CostTerms(
        sum(float(weight) * terms.gradient_weight for terms, weight in parts),
        reduce(np.add, potentials) if potentials else None,
        binned.bins,
        None if binned.bin_costs is None else binned_weight * binned.bin_costs,
        label_costs=_mixed_label_costs([(terms.label_costs, weight) for terms, weight in parts]),
        quantum=max(terms.quantum for terms, _ in parts),
    )


def _mixed_label_costs(parts: list[tuple[LabelCosts | None, np.float32]]) -> LabelCosts | None:
    """Average each pixel's shares of the labels, and the cost of all its edges to labels together.

    Averaging the edges' weights instead would let the model with the stronger edges decide alone.
    """
    shares, joint_cost = [], np.float32(0)
    for edges, weight in parts:
        cost: Any = np.float32(_NEGLIGIBLE_COST)
        if edges:
            cost = -np.log(np.exp(-edges.costs).sum(0) + np.exp(-cost))
            shares.append(LabelCosts(edges.labels, edges.costs - cost - np.log(weight)))
        joint_cost += weight * cost
    if not shares:
        return None
    labels, costs = reduce(LabelCosts.joined, shares)
    return LabelCosts(labels, costs + joint_cost)


class _Factors(NamedTuple):
    gradient: float
    asymmetry: float
    descent: float
    """The cost per unit of potential lost."""
    ascent: float
    length_penalty: float


@kernel
def _edge_costs(
    gradients: Floats,
    potential: Floats,
    bins: Bins,
    bin_costs: Floats,
    factors: _Factors,
    shift: int,
    forth: Floats,
    back: Floats,
    start: int,
    stop: int,
) -> None:
    """Cost both ways between pixels `shift` apart. The graph drops pairs that wrap round a row."""
    tails, heads = slice(start, stop), slice(start + shift, stop + shift)
    gradients, forth, back = gradients[tails], forth[tails], back[heads]
    tail_bins, head_bins, here, there = bins[tails], bins[heads], potential[tails], potential[heads]
    for i in range(len(forth)):
        forth[i] = bin_costs[tail_bins[i], head_bins[i]]
    for i in range(len(forth)):
        symmetric = min(factors.gradient * gradients[i] + forth[i], MAX_SYMMETRIC_COST)
        loss = np.float64(here[i]) - there[i]
        skew = factors.asymmetry * symmetric * ((loss > 0) * 1.0 - (loss < 0))
        both = factors.length_penalty + symmetric
        forth[i] = both + skew + max(factors.descent * loss, -factors.ascent * loss)
        back[i] = both - skew + max(-factors.descent * loss, factors.ascent * loss)


def _quantum_for(levels: int, *arrays: Floats) -> float:
    """The step that gives `levels` values. Its multiples are exact in float32, so that sums tie."""
    highest = max(float(costs.max(initial=0, where=costs < np.inf)) for costs in arrays)
    unit = math.ldexp(1, math.frexp(highest)[1] - 22)
    return max(math.ceil(highest / (levels - 1) / unit), 1) * unit


def _round(costs: Floats, quantum: float) -> None:
    run_ranges(lambda *ends: _round_range(costs, quantum, *ends), len(costs), CHUNK, STAGE)


@kernel
def _round_range(costs: Floats, quantum: float, start: int, stop: int) -> None:
    """Round to multiples of `quantum`, in place."""
    part = costs[start:stop]
    for i in range(len(part)):
        part[i] = np.rint(part[i] / quantum) * quantum
