"""Counting minimum forests by an elimination in the extended number format.

Give each tight edge an *order*: the number of groups that it leaves, beyond its tail. Forests of
least total order are exactly the minimum forests, and any other is behind by at least 1. So a
walker whose weights fall with order by more than the number of all forests counts the minimum ones
alone. This holds at any ratio of counts, but is slower than `root_counts`.
"""

import numpy as np
from numba import uint32, uint64

from dprobws.runtime.kernels import kernel
from dprobws.solvers.arborescence.groups import Contraction, edges_of
from dprobws.solvers.arrays import Indices, Mask

_MARGIN = 50


def separating_mu(tails: Indices) -> float:
    """A `mu` at which one order outweighs all the forests that edges with these tails can form."""
    return float(np.log(np.unique(tails, return_counts=True)[1]).sum()) + _MARGIN


@kernel
def list_tight_edges(found: Contraction, wanted: Mask) -> tuple[Indices, Indices]:
    """The number and order of each tight edge from a wanted node.

    The nodes of an outermost group are all wanted, or none.
    """
    tight, depths = found.tight, np.zeros(len(found.groups), np.int32)
    edges, orders = np.empty(len(tight), np.int32), np.empty(len(tight), np.int32)
    count = 0
    for span in range(len(found.spans) - 1, -2, -1):
        first, stop = (
            (found.spans[span, 0], found.spans[span, 1]) if span >= 0 else (0, len(wanted))
        )
        for group in range(stop - 1, first - 1, -1):
            start = uint32(found.groups[uint64(group)]["start"])
            if start and wanted[uint32(tight[start]["tail"])]:
                enclosing = found.groups[group]["enclosing"]
                depths[group] = depths[enclosing] + 1 if enclosing else 0
                for edge in edges_of(found.groups, group):
                    edges[count], orders[count] = edge, depths[group]
                    count += 1
    for at in range(count):
        orders[at] = depths[tight[edges[at]]["tail"]] - orders[at]
    return edges[:count], orders[:count]
