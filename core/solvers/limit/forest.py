"""One minimum in-forest, grown from the seeds through the tight edges of a contraction."""

from typing import NamedTuple

import numpy as np

from dprobws.core.kernels import kernel
from dprobws.core.solvers.arrays import Indices
from dprobws.core.solvers.limit.contraction import Contraction


class Forest(NamedTuple):
    best: Indices
    """The label of each node's seed, or -1."""
    parents: Indices
    chosen: Indices
    """The forest's edges, as places among the tight edges; each comes after its head's."""
    first_into: Indices
    next_into: Indices
    """Linked lists, ending at -1, of the tight edges into each node."""


@kernel
def grow_forest(found: Contraction, roles: Indices) -> Forest:
    """Attach nodes breadth first, which splits a plateau down the middle.

    A tight edge is taken if its owner has no way out yet. It then is the way out of every group
    from its tail up to its owner.
    """
    count = len(roles)
    first_into, next_into = np.full(count, -1, np.int32), np.empty(len(found.heads), np.int32)
    for tight in range(len(found.heads)):
        head = found.heads[tight]
        next_into[tight], first_into[head] = first_into[head], tight
    best, parents = np.empty(count, np.int32), np.full(count, -1, np.int32)
    queue, chosen = np.empty(count, np.int32), np.empty(count, np.int32)
    has_exit = np.zeros(len(found.enclosing), np.uint8)
    stop = 0
    for node in range(count):
        best[node] = max(roles[node], -1)
        if roles[node] >= 0:
            queue[stop] = node
            stop += 1
    seed_count, done = stop, 0
    while done < stop:
        head = queue[done]
        done += 1
        tight = first_into[head]
        while tight >= 0:
            if not has_exit[found.owners[tight]]:
                tail = group = found.tails[tight]
                best[tail], parents[tail], queue[stop], chosen[stop] = best[head], head, tail, tight
                stop += 1
                while group >= 0 and not has_exit[group]:
                    has_exit[group] = 1
                    group = found.enclosing[group]
            tight = next_into[tight]
    return Forest(best, parents, chosen[seed_count:stop], first_into, next_into)
