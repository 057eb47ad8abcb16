"""How many minimum arborescences of a merged group have their root at each of its nodes.

The parts of a group form a Markov chain, in which a tight edge's rate is the count at its tail
within its own part. By the Markov chain tree theorem, the counts within the group are those within
each part times that part's stationary probability. So they are found from the inside out, on chains
that are mostly tiny. Only ratios within a group matter; the largest count is kept at 1.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32

from dprobws.runtime.kernels import inlined, kernel
from dprobws.runtime.progress import report
from dprobws.runtime.threads import run_all
from dprobws.solvers.arborescence.groups import Contraction, edges_of
from dprobws.solvers.arrays import Doubles, Indices
from dprobws.solvers.direct.stationary import (
    DENSE_SIZE,
    LEAST_RATE,
    SPARSE_SIZE,
    solve_dense,
    solve_large,
    solve_sparse,
)

_STAGE = "Counting minimum forests"
_GROUPS_PER_CALL = 2**16


class _Nesting(NamedTuple):
    """By group: its parts, and a weighted union-find forest of the groups that are solved."""

    part_counts: Indices
    first_part: Indices
    next_part: Indices
    positions: Indices
    """The group's position among the parts of the one that encloses it."""
    above: Indices
    """A solved group that holds it, or 0."""
    factors: Doubles
    """What turns counts within it into counts within that one."""


def root_counts(found: Contraction, members: Indices, roots: Indices, is_planar: bool) -> Doubles:
    """The count at each of the `roots` within its outermost group, or NaN if it may underflow.

    `members` are all the nodes of those groups.
    """
    count = len(found.groups)
    nesting = _Nesting._make([*np.zeros((5, count), np.int32), np.empty(count)])
    _link_parts(found, nesting, members)

    def solve(span: list[int]) -> None:
        first, stop = span
        group = first
        while group < stop:
            report(_STAGE, (group - first) / (stop - first))
            end = min(group + _GROUPS_PER_CALL, stop)
            group = _solve_small_groups(found, nesting, group, end)
            if group < end:
                chain = _list_rates(found, nesting, group)
                size = int(nesting.part_counts[group])
                _unite_large(nesting, group, solve_large(*chain, size, is_planar))
                group += 1

    *bands, last = found.spans.tolist()
    for spans in bands, [last]:
        run_all(solve, spans, _STAGE)
    return _read_counts(nesting, roots)


@kernel
def _link_parts(found: Contraction, nesting: _Nesting, members: Indices) -> None:
    """List the parts of every group that holds one of the members."""
    for node in members:
        part = uint32(node)
        while found.groups[part]["enclosing"]:
            group = uint32(found.groups[part]["enclosing"])
            nesting.next_part[part], nesting.first_part[group] = nesting.first_part[group], part
            nesting.positions[part] = nesting.part_counts[group]
            nesting.part_counts[group] += 1
            if nesting.positions[part]:
                break
            part = group


@kernel
def _solve_small_groups(found: Contraction, nesting: _Nesting, first: int, stop: int) -> int:
    """Solve a range of groups up to the first large one. Returns the next group to solve."""
    tight, positions = found.tight, nesting.positions
    matrix, result = np.empty((DENSE_SIZE, DENSE_SIZE)), np.empty(DENSE_SIZE)
    for group in range(first, stop):
        size = int64(nesting.part_counts[group])
        if size > SPARSE_SIZE:
            return group
        if size > DENSE_SIZE:
            _unite_parts(nesting, group, solve_sparse(*_list_rates(found, nesting, group), size))
        elif size:
            part = int64(nesting.first_part[group])
            for tail in range(size - 1, -1, -1):
                for head in range(size):
                    matrix[tail, head] = 0
                for edge in edges_of(found.groups, part):
                    head = positions[_find(nesting, tight[uint32(edge)]["head"])[0]]
                    matrix[tail, head] += _find(nesting, tight[uint32(edge)]["tail"])[1]
                part = int64(nesting.next_part[part])
            solve_dense(matrix, size, result)
            _unite_parts(nesting, group, result)
    return stop


@kernel
def _unite_large(nesting: _Nesting, group: int, stationary: Doubles) -> None:
    """`_unite_parts`, for Python to call."""
    _unite_parts(nesting, group, stationary)


@kernel
def _list_rates(
    found: Contraction, nesting: _Nesting, group: int
) -> tuple[Indices, Indices, Doubles]:
    """The tails, heads and rates of the chain on a group's parts."""
    tight, size = found.tight, nesting.part_counts[group]
    part, count = int64(nesting.first_part[group]), 0
    for _ in range(size):
        part, count = int64(nesting.next_part[part]), count + len(edges_of(found.groups, part))
    tails, heads, rates = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count)
    part = int64(nesting.first_part[group])
    for tail in range(size - 1, -1, -1):
        for edge in edges_of(found.groups, part):
            count -= 1
            tails[count], rates[count] = tail, _find(nesting, tight[edge]["tail"])[1]
            heads[count] = nesting.positions[_find(nesting, tight[edge]["head"])[0]]
        part = int64(nesting.next_part[part])
    return tails, heads, rates


@inlined
def _unite_parts(nesting: _Nesting, group: int, stationary: Doubles) -> None:
    """Put a group above its parts. If any probability is unsafe, all their factors are NaN."""
    size, largest, total, least = nesting.part_counts[group], 0.0, 0.0, np.inf
    for value in stationary[:size]:
        largest, least, total = max(largest, value), min(least, value), total + value
    scale = 1 / largest if total < np.inf and least > LEAST_RATE * largest else np.nan
    part = uint32(nesting.first_part[group])
    for position in range(size - 1, -1, -1):
        nesting.above[part], nesting.factors[part] = group, stationary[position] * scale
        part = uint32(nesting.next_part[part])


@inlined
def _find(nesting: _Nesting, node: int) -> tuple[int, float]:
    """The largest solved group that holds a node, and the node's count in it. Halves the path."""
    above, factors = nesting.above, nesting.factors
    group, count = uint32(node), 1.0
    while above[group]:
        parent = uint32(above[group])
        if above[parent]:
            factors[group] *= factors[parent]
            above[group] = above[parent]
        count *= factors[group]
        group = uint32(above[group])
    return group, count if count > LEAST_RATE else np.nan


@kernel
def _read_counts(nesting: _Nesting, roots: Indices) -> Doubles:
    """The counts at these nodes, once all groups are solved."""
    counts = np.empty(len(roots))
    for at, root in enumerate(roots):
        counts[at] = _find(nesting, root)[1]
    return counts
