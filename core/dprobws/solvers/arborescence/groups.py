"""The Chu-Liu/Edmonds contraction, which describes all minimum in-forests at once.

A group of nodes with no seed must be left by some edge, so its least cost is subtracted from all
the edges that leave it. Those now at zero are *tight*. Groups whose tight edges lead only to each
other merge into one, which does the same. The minimum forests are exactly the forests of tight
edges that leave every group once (Chu and Liu, 1965; Edmonds, 1967).

Nodes are the first groups, and a group's number is below that of any that holds it. Threads number
groups and tight edges in ranges of their own, so both have gaps. No tight edge has number 0.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint32, uint64
from numpy.typing import NDArray

from dprobws.runtime.kernels import inlined, kernel
from dprobws.solvers.arrays import Indices, Offsets

STAGE = "Finding minimum forests"
CHUNK = 2**17

# Kernels jump from record to record, so separate arrays would each miss the cache.
Records = NDArray[Any]

GROUP = np.dtype(
    [
        ("start", "i4"),  # With `stop`, the range of the edges that it made tight.
        ("stop", "i4"),
        ("enclosing", "i4"),  # The group that it merged into, or 0.
        ("in_edge", "i4"),  # The first tight edge into it from the other parts of that, or 0.
    ]
)
TIGHT_EDGE = np.dtype(
    [
        ("tail", "i4"),
        ("head", "i4"),
        ("place", "i4"),  # Where `out_edge` has it.
        ("owner", "i4"),  # The group that made it tight.
        ("next_in_edge", "i4"),  # The next tight edge into the same part, or 0.
    ]
)
# A tight edge of an outermost group, with that group's outer index.
LINK = np.dtype([("edge", "i4"), ("owner", "i4"), ("next_link", "i4")])


class OuterGraph(NamedTuple):
    """The outermost groups, each under an *outer index*, and their tight edges.

    Outer indices have no gaps, so that this graph is small enough to be searched in the cache.
    """

    indices: Indices
    """For each node, the outer index of the group that holds it."""
    groups: Indices
    """The group at each outer index."""
    first_links: Indices
    """By outer index: where the list of the links into the group begins. Lists end at 0."""
    links: Records


class Contraction(NamedTuple):
    groups: Records
    tight: Records
    part_counts: Indices
    """For each merged group, the number of groups that merged into it."""
    spans: Offsets
    """The ranges of merged groups. Those of the last may hold those of any other."""
    outer: OuterGraph


@inlined
def edges_of(groups: Records, group: int) -> range:
    """The numbers of the edges that a group made tight."""
    return range(groups[uint32(group)]["start"], groups[uint32(group)]["stop"])


@kernel
def gather(values: Indices, indices: Indices, out: Indices, start: int, stop: int) -> None:
    """A range of ``values[indices]``. NumPy would first widen the indices."""
    for at in range(start, stop):
        out[uint64(at)] = values[uint32(indices[uint64(at)])]
