"""One minimum in-forest: a choice of one tight edge, its *exit*, out of every group."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from dprobws.runtime.kernels import inlined, kernel
from dprobws.runtime.threads import run_all, run_ranges
from dprobws.solvers.arborescence.groups import CHUNK, STAGE, Contraction, OuterGraph, gather
from dprobws.solvers.arrays import FREE, Edges, Indices, Mask, Offsets, out_edge
from dprobws.solvers.simd.prefetch import LOOK_AHEAD, prefetch

_UNATTACHED = -2
_PREFETCHED_GROUPS = 32


class Attachment(NamedTuple):
    """An exit out of each outermost group, which settles every node's label."""

    best: Indices
    """Each node's label, or -1."""
    order: Indices
    """Outer indices: of the nodes that are not free, then of each group after its exit's target."""
    exits: Indices
    """By outer index: the tight edge that the group is left by, or 0."""
    forks: Mask
    """By outer index: whether the group's tight edges enter different labels."""


class Forest(NamedTuple):
    parents: Indices
    cost: float


def attach_groups(outer: OuterGraph, node_labels: Indices) -> Attachment:
    """Attach the outermost groups breadth first, which splits a plateau down the middle."""
    count, fixed = len(outer.groups), np.flatnonzero(node_labels != FREE)
    labels, order = np.full(count, _UNATTACHED, np.int32), np.empty(count, np.int32)
    order[: len(fixed)] = outer.indices[fixed]
    labels[order[: len(fixed)]] = np.maximum(node_labels[fixed], -1)
    best, exits = np.empty(len(node_labels), np.int32), np.zeros(count, np.int32)
    attachment = Attachment(best, order, exits, np.zeros(count, bool))
    _attach_outermost(outer, attachment, labels, len(fixed))
    run_ranges(partial(gather, labels, outer.indices, best), len(best), CHUNK, STAGE)
    return attachment


def expand(edges: Edges, found: Contraction, attachment: Attachment, ends: Offsets) -> Forest:
    """Choose the exits inside the groups too. `ends` has the parent to give for each terminal."""
    exits, holders = np.zeros((2, len(found.groups)), np.int32)
    choose = partial(_choose_outermost, found, attachment.exits, exits)
    run_ranges(choose, len(attachment.exits), CHUNK, STAGE)
    *bands, last = found.spans.tolist()
    for spans in [last], bands:
        run_all(lambda span: _expand(found, exits, holders, *span), spans, STAGE)
    parents, costs = np.empty(edges.node_count, np.int32), []

    def follow(start: int, stop: int) -> None:
        costs.append(_follow_exits(edges, exits, ends, parents, start, stop))

    run_ranges(follow, edges.node_count, CHUNK, STAGE)
    return Forest(parents, math.fsum(costs))


@kernel
def _attach_outermost(
    outer: OuterGraph, attachment: Attachment, labels: Indices, count: int
) -> None:
    """Extend the attachment's order from its first `count` groups to all, and label them."""
    links, first_links, order = outer.links, outer.first_links, attachment.order
    for done in range(len(order)):
        # Each of these reads what the one before it asked for, some steps ago.
        prefetch(first_links, _coming(order, done + 3 * LOOK_AHEAD, count))
        prefetch(links, int64(first_links[_coming(order, done + 2 * LOOK_AHEAD, count)]))
        link = links[uint32(first_links[_coming(order, done + LOOK_AHEAD, count)])]
        prefetch(links, int64(link["next_link"]))
        prefetch(labels, int64(link["owner"]))
        target = uint32(order[uint64(done)])
        number, label = uint32(first_links[target]), labels[target]
        while number:
            link = links[number]
            owner, number = uint32(link["owner"]), uint32(link["next_link"])
            if labels[owner] == _UNATTACHED:
                labels[owner], attachment.exits[owner] = label, link["edge"]
                order[uint64(count)], count = owner, count + 1
            elif labels[owner] != label:
                attachment.forks[owner] = True


@inlined
def _coming(queue: Indices, position: int, count: int) -> int:
    """The entry at a position of a queue, or its last."""
    return uint32(queue[uint64(min(position, count - 1))])


@kernel
def _choose_outermost(
    found: Contraction, chosen: Indices, exits: Indices, start: int, stop: int
) -> None:
    """Record the `chosen` edges of a range of outermost groups in `exits`."""
    for index in range(start, stop):
        prefetch(found.tight, int64(chosen[min(index + LOOK_AHEAD, stop - 1)]))
        if chosen[index]:
            _choose(exits, found.outer.groups[index], found.tight[chosen[index]])


@kernel
def _expand(found: Contraction, exits: Indices, holders: Indices, first: int, stop: int) -> None:
    """Choose the exits of the parts of a range of merged groups, outermost first.

    The part that holds the tail of a group's exit leaves by that exit, and the other parts attach
    to that one. `holders` caches that part's number, plus 1.
    """
    groups, queue = found.groups, np.empty(len(found.outer.indices), np.int32)
    for number in range(stop - 1, first - 1, -1):
        if number % _PREFETCHED_GROUPS == 0 and number - 2 * _PREFETCHED_GROUPS >= first:
            # A group's parts mostly made their edges tight just before it did.
            coming = groups[number - 2 * _PREFETCHED_GROUPS], groups[number - _PREFETCHED_GROUPS]
            for edge in range(coming[0]["start"], coming[1]["start"]):
                tail = int64(found.tight[uint32(edge)]["tail"])
                prefetch(groups, tail)
                prefetch(exits, tail)
        group = uint32(number)
        if not holders[group]:
            part = uint32(exits[group] - 1)
            while part != group:
                enclosing = uint32(groups[part]["enclosing"])
                holders[enclosing], exits[enclosing] = part + 1, exits[group]
                part = enclosing
        queue[0] = groups[uint32(holders[group] - 1)]["in_edge"]
        _attach_parts(found, exits, queue, found.part_counts[group])


@inlined
def _attach_parts(found: Contraction, exits: Indices, queue: Indices, part_count: int) -> None:
    """Choose the exits of a group's parts breadth first. The queue holds lists of in-edges."""
    count = 1
    for done in range(part_count):
        number = uint32(queue[uint64(done)])
        while number:
            edge = found.tight[number]
            owner, number = uint32(edge["owner"]), uint32(edge["next_in_edge"])
            if not exits[owner]:
                _choose(exits, owner, edge)
                if count + 1 == part_count:
                    return
                queue[uint64(count)] = in_edge = found.groups[owner]["in_edge"]
                prefetch(found.tight, int64(in_edge))
                count += 1


@inlined
def _choose(exits: Indices, group: int, edge: Any) -> None:
    """Let a group leave by a tight edge.

    `exits` has 1 plus the edge's tail for a merged group, and 1 plus its place for a node.
    """
    exits[uint32(group)] = edge["tail"] + 1
    exits[uint32(edge["tail"])] = edge["place"] + 1


@kernel
def _follow_exits(
    edges: Edges, exits: Indices, ends: Offsets, parents: Indices, start: int, stop: int
) -> float:
    """Fill the parents of a range of nodes, and return the cost of their edges."""
    total = 0.0
    for node in range(start, stop):
        parents[node] = -1
        if exits[node]:
            _, head, cost = out_edge(edges, node, exits[node] - 1)
            parents[node] = head if head < edges.node_count else ends[head - edges.node_count]
            total += cost
    return total
