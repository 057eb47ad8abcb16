"""The order of elimination inside a tile, which is the same for every tile of every grid.

Every 16th row and column of a grid is a separator. A tile is the 15 x 15 pixels between them, and
its *ring* is the 64 separator pixels round it. Within a tile, nodes are numbered ring first, and
are eliminated from the last.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dprobws.graph import Step
from dprobws.solvers.arrays import Indices

PITCH = 16
SIDE = PITCH + 1
NODES = SIDE * SIDE
RING = 4 * PITCH
EXITS_AT_ONCE = 4


class TilePlan(NamedTuple):
    node_at: Indices
    """``[y, x]``, counted from the ring's top left corner."""
    places: Indices
    """Each node's flat index in `node_at`."""
    neighbours: Indices
    """``[node, plane]``; -1 for another tile's edges, as those along the upper and left sides."""
    opposites: Indices
    """For each plane, that of the opposite move."""
    exit_starts: Indices
    exits: Indices
    """The nodes that each node can step to when it is eliminated.

    Each list is filled up to a multiple of `EXITS_AT_ONCE` with numbers from `NODES` on, which
    always have probability 0.
    """
    earlier_starts: Indices
    earlier: Indices
    """The eliminated nodes that each node steps to, in the order of elimination."""
    shared_exits: Indices
    """For a node that forms a supernode with the next three, the number of their common exits."""


@cache
def plan_tile(steps: tuple[Step, ...]) -> TilePlan:
    """Order a tile by minimum degree, and list the pattern of its factor."""
    y, x = np.divmod(np.arange(NODES), SIDE)
    inside = (y % PITCH > 0) & (x % PITCH > 0)
    heads = np.full((NODES, len(steps)), -1)
    linked = np.zeros((NODES, NODES), bool)
    for plane, (down, right) in enumerate(steps):
        within = (np.minimum(y + down, x + right) >= 0) & (np.maximum(y + down, x + right) < SIDE)
        is_own = (np.maximum(y, y + down) > 0) & (np.maximum(x, x + right) > 0)
        tails = np.flatnonzero(within & is_own)
        heads[tails, plane] = tails + down * SIDE + right
        linked[tails, heads[tails, plane]] = True

    order = []
    degrees = np.where(inside, linked.sum(axis=1), 2 * NODES)
    for _ in range(NODES - RING):
        node = degrees.argmin()
        order.append(node)
        others = np.flatnonzero(linked[node])
        linked[others] |= linked[node]
        linked[others, others] = linked[others, node] = False
        inside[node], degrees[node] = False, 3 * NODES
        others = others[inside[others]]
        degrees[others] = linked[others].sum(axis=1)

    pixels = np.concatenate([np.flatnonzero(degrees == 2 * NODES), order[::-1]])
    node_of = np.append(np.argsort(pixels), -1)
    exits = linked[np.ix_(pixels, pixels)]
    exits[:RING] = False
    filling = np.arange(EXITS_AT_ONCE) < -exits.sum(axis=1, keepdims=True) % EXITS_AT_ONCE
    exit_rows, exit_nodes = np.nonzero(np.hstack([exits, filling]))
    earlier_rows, from_last = np.nonzero(exits[::-1].T)
    # Each node of a supernode steps to the next one, and otherwise to the same nodes as that does.
    follows = (exits[1:] == exits[:-1] | np.eye(NODES - 1, NODES, dtype=bool)).all(axis=1)
    has_three = sliding_window_view(follows, 3).all(axis=1)
    parts = (
        node_of[:-1].reshape(SIDE, SIDE),
        pixels,
        node_of[heads[pixels]],
        [steps.index((-down, -right)) for down, right in steps],
        np.searchsorted(exit_rows, np.arange(NODES + 1)),
        exit_nodes,
        np.searchsorted(earlier_rows, np.arange(NODES + 1)),
        NODES - 1 - from_last,
        np.pad(has_three * exits[:-3].sum(axis=1), (3, 0)),
    )
    return TilePlan(*(np.ascontiguousarray(part, np.int32) for part in parts))
