"""A 4-ary min-heap of edges, in a stretch of an array that has free entries after it."""

import numpy as np
from numba import uint64

from dprobws.runtime.kernels import inlined
from dprobws.solvers.arborescence.groups import Records

ENTRY = np.dtype([("key", "i8"), ("tail", "i4"), ("head", "i4"), ("place", "i4")], align=True)
WAYS = 4
_ABOVE_ALL_KEYS = 2**62


@inlined
def push(entries: Records, start: int, size: int, key: int, source: int) -> None:
    """Insert the edge at `source` under a new key. The heap grows by one."""
    edge, hole = entries[uint64(source)], size
    tail, head, place = edge["tail"], edge["head"], edge["place"]
    while hole and entries[uint64(start + ((hole - 1) >> 2))]["key"] > key:
        entries[uint64(start + hole)] = entries[uint64(start + ((hole - 1) >> 2))]
        hole = (hole - 1) >> 2
    entry = entries[uint64(start + hole)]
    entry["key"], entry["tail"], entry["head"], entry["place"] = key, tail, head, place


@inlined
def pop(entries: Records, start: int, size: int) -> None:
    """Remove the least entry. The heap shrinks by one."""
    last = start + size - 1
    key, hole = entries[uint64(last)]["key"], 0
    for beyond in range(WAYS - 1):
        entries[uint64(last + beyond)]["key"] = _ABOVE_ALL_KEYS
    while WAYS * hole + 2 < size:
        child = start + WAYS * hole + 1
        # Comparisons become numbers, not branches, which would be mispredicted.
        a, b = entries[uint64(child)]["key"], entries[uint64(child + 1)]["key"]
        c, d = entries[uint64(child + 2)]["key"], entries[uint64(child + 3)]["key"]
        second = (min(c, d) - min(a, b)) >> 63
        child += ((2 + (d < c)) & second) | ((b < a) & ~second)
        entries[uint64(start + hole)] = entries[uint64(child)]
        hole = child - start
    push(entries, start, hole, key, last)
