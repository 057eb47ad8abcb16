"""Pairing heaps whose keys can all be lowered at once.

A root holds its own key; any other item holds how far it lies above its parent.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.core.kernels import inlined

NONE = -1
ITEM = np.dtype([("key", "i8"), ("child", "i4"), ("sibling", "i4")])
Items = NDArray[Any]


@inlined
def push(items: Items, root: int, item: int, key: int) -> int:
    """Add an item to a heap, which may be empty, and return the new root."""
    items[np.uint64(item)]["key"], items[np.uint64(item)]["child"] = key, NONE
    return item if root == NONE else _link(items, root, item)


@inlined
def meld(items: Items, a: int, b: int) -> int:
    """Join two heaps, either of which may be empty, and return the new root."""
    return max(a, b) if min(a, b) == NONE else _link(items, a, b)


@inlined
def pop(items: Items, root: int) -> int:
    """Take off the root and return the next. Every key falls by the old root's."""
    pairs, a = NONE, items[np.uint64(root)]["child"]
    while a != NONE:
        b, rest = items[np.uint64(a)]["sibling"], NONE
        if b != NONE:
            rest = items[np.uint64(b)]["sibling"]
            a = _link(items, a, b)
        items[np.uint64(a)]["sibling"], pairs, a = pairs, a, rest
    if pairs == NONE:
        return NONE
    root, pairs = pairs, items[np.uint64(pairs)]["sibling"]
    while pairs != NONE:
        rest = items[np.uint64(pairs)]["sibling"]
        root, pairs = _link(items, root, pairs), rest
    return root


@inlined
def _link(items: Items, a: int, b: int) -> int:
    """Hang the larger root under the smaller, by masks: a branch would be guessed wrong."""
    rise = items[np.uint64(b)]["key"] - items[np.uint64(a)]["key"]
    swap = (a ^ b) & (rise >> 63)
    above, below = items[np.uint64(a ^ swap)], items[np.uint64(b ^ swap)]
    below["key"], below["sibling"], above["child"] = abs(rise), above["child"], b ^ swap
    return a ^ swap
