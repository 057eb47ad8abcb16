"""Pairing heaps of nodes, whose keys can all be lowered at once.

A root holds its own key; any other node holds how far it lies above its parent.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.core.kernels import inlined

NONE = -1
Records = NDArray[Any]


@inlined
def meld(nodes: Records, a: int, b: int) -> int:
    """Join two heaps, either of which may be empty, and return the new root."""
    if a == NONE or b == NONE:
        return max(a, b)
    return _link(nodes, a, b)


@inlined
def _link(nodes: Records, a: int, b: int) -> int:
    swap = nodes[np.uint64(b)]["key"] < nodes[np.uint64(a)]["key"]
    root, child = (b if swap else a), (a if swap else b)
    above, below = nodes[np.uint64(root)], nodes[np.uint64(child)]
    below["key"] -= above["key"]
    below["sibling"], above["child"] = above["child"], child
    return root


@inlined
def pop(nodes: Records, root: int) -> int:
    """Take off the root and return the next. Every key falls by the old root's."""
    pairs, a = NONE, np.int64(nodes[np.uint64(root)]["child"])
    while a != NONE:
        b, rest = np.int64(nodes[np.uint64(a)]["sibling"]), np.int64(NONE)
        if b != NONE:
            rest = np.int64(nodes[np.uint64(b)]["sibling"])
            a = _link(nodes, a, b)
        nodes[np.uint64(a)]["sibling"], pairs, a = pairs, a, rest
    root = NONE
    while pairs != NONE:
        rest = np.int64(nodes[np.uint64(pairs)]["sibling"])
        root, pairs = meld(nodes, root, pairs), rest
    return root
