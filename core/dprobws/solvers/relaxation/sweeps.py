"""Red-black successive over-relaxation of ``x = b + P x``, only where `x` is not negligible."""

import math
from typing import NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray

from dprobws.runtime.kernels import fast_kernel, inlined, kernel
from dprobws.runtime.threads import run_ranges
from dprobws.solvers.arrays import Doubles, Indices
from dprobws.solvers.relaxation.stencil import EXIT, RUN, Singles, Stencil

STAGE = "Solving"
_CHUNK = 2**12
# A run is swept once it is active. It spreads, which activates its neighbours, once `x` in it is
# no longer negligible.
_INACTIVE, _ACTIVE, _SPREADING, _SPREAD = range(4)


class _Field(NamedTuple):
    x: Doubles
    """``(colour, place // 2)``, as is `b`. Both are 0 in inactive runs."""
    b: Singles
    states: NDArray[np.uint8]
    runs: Indices
    """It begins with those that are not inactive."""


class Sweeper:
    """Solves for one right-hand side after another, each in time linear in its active runs."""

    def __init__(self, stencil: Stencil) -> None:
        run_count = stencil.transitions.shape[1]
        shape = 2, run_count * RUN
        states = np.full(run_count, _SPREAD, np.uint8)  # So the margins are never activated.
        states[stencil.margin : -stencil.margin] = _INACTIVE
        runs = np.empty(run_count, np.int32)
        self._stencil, self._count = stencil, 0
        self._field = _Field(np.zeros(shape), np.zeros(shape, np.float32), states, runs)

    def add_sources(self, places: Indices, values: Singles) -> None:
        """Add to `b`, and to `x`, for which that is a fair start."""
        self._count = _add_sources(self._field, self._count, places, values)

    def sweep(self, factor: float, negligible: float) -> tuple[float, bool]:
        """Over-relax both colours by `factor`.

        Returns a bound on the residuals left in the runs that were swept, and whether more runs
        became active. If none did, residuals elsewhere are at most `negligible`, as `x` is nearby.
        """
        met = max(self._relax(colour, factor, negligible) for colour in (0, 1))
        before, self._count = self._count, _spread(self._stencil, self._field, self._count)
        if has_spread := self._count > before:
            self._field.runs[: self._count].sort()
        # A voxel keeps `factor - 1` of its residual, and gains its neighbours' later changes.
        return (2 * factor - 1) * met, has_spread

    def take(self) -> tuple[Indices, Singles]:
        """The free nodes in active runs, and `x` there. All is then as it was at the start."""
        count, self._count = self._count, 0
        return _take(self._stencil, self._field, count)

    def _relax(self, colour: int, factor: float, negligible: float) -> float:
        found = [0.0]

        def relax(start: int, stop: int) -> None:
            arguments = colour, factor, negligible, start, stop
            found.append(_relax_runs(self._stencil, self._field, *arguments))

        run_ranges(relax, self._count, _CHUNK, STAGE)
        return max(found)


@fast_kernel
def _relax_runs(
    stencil: Stencil,
    field: _Field,
    colour: int,
    factor: float,
    negligible: float,
    start: int,
    stop: int,
) -> float:
    """Relax one colour in some of the listed runs. Returns a bound on the residuals that it met.

    Residuals come from differences, so rounding the transitions neither makes nor loses walkers.
    A run's Euclidean norm stands in for its largest entry, because sums vectorise.
    """
    own, other, b = field.x[colour], field.x[1 - colour], field.b[colour]
    transitions = stencil.transitions[colour]
    offsets = to_fixed_tuple((stencil.shifts + colour) // 2, EXIT)  # Held in registers.
    largest = 0.0
    for listed in range(start, stop):
        run = np.int64(np.uint32(field.runs[listed]))
        residuals = values = 0.0
        for lane in range(RUN):
            at = run * RUN + lane
            x = own[at]
            residual = b[at] - transitions[run, EXIT, lane] * x
            for step, offset in enumerate(offsets):
                residual += transitions[run, step, lane] * (other[np.uint64(at + offset)] - x)
            x += factor * residual
            own[at] = x
            residuals += residual * residual
            values += x * x
        largest = max(largest, residuals)
        if values > negligible * negligible and field.states[run] == _ACTIVE:
            field.states[run] = _SPREADING
    return math.sqrt(largest)


@kernel
def _spread(stencil: Stencil, field: _Field, count: int) -> int:
    """Activate the neighbours of spreading runs. Returns the new number of listed runs."""
    for run in field.runs[:count]:
        if field.states[run] == _SPREADING:
            field.states[run] = _SPREAD
            for shift in stencil.shifts:
                for place in 2 * RUN * run + shift, 2 * RUN * (run + 1) - 1 + shift:
                    count = _activate(field, count, place)
    return count


@kernel
def _add_sources(field: _Field, count: int, places: Indices, values: Singles) -> int:
    """Add `values` at `places`. Returns the new number of listed runs."""
    for source, place in enumerate(places):
        field.b[place % 2, place // 2] += values[source]
        field.x[place % 2, place // 2] += values[source]
        count = _activate(field, count, place)
    return count


@inlined
def _activate(field: _Field, count: int, place: int) -> int:
    """List the run of `place` if it is inactive. Returns the new number of listed runs."""
    run = place // (2 * RUN)
    if field.states[run] != _INACTIVE:
        return count
    field.states[run], field.runs[count] = _ACTIVE, run
    return count + 1


@kernel
def _take(stencil: Stencil, field: _Field, count: int) -> tuple[Indices, Singles]:
    """`Sweeper.take`, for the first `count` listed runs."""
    nodes, values = np.empty(2 * RUN * count, np.int32), np.empty(2 * RUN * count, np.float32)
    taken = 0
    for run in field.runs[:count]:
        field.states[run] = _INACTIVE
        for place in range(2 * RUN * run, 2 * RUN * (run + 1)):
            if stencil.nodes[place] >= 0:
                nodes[taken], values[taken] = stencil.nodes[place], field.x[place % 2, place // 2]
                taken += 1
            field.x[place % 2, place // 2] = field.b[place % 2, place // 2] = 0
    return nodes[:taken], values[:taken]
