"""One minimum in-forest: a choice of one tight edge out of every group of a contraction."""

from typing import NamedTuple

import numpy as np

from dprobws.core.kernels import inlined, kernel
from dprobws.core.solvers.arrays import Edges, Indices, out_edge
from dprobws.core.solvers.limit.contraction import Contraction

_UNDECIDED, _NO_EXIT = 0, -1


class Inflows(NamedTuple):
    """Linked lists of the tight edges into groups. They count edges from 1, and end at 0."""

    first: Indices
    following: Indices
    owners: Indices


class Drainage(NamedTuple):
    """How the outermost groups drain to the seeds, which settles every node's label."""

    best: Indices
    """Each node's label, or -1."""
    order: Indices
    """The seeds, then each group after the one that it drains to."""
    exits: Indices
    """Each group's chosen tight edge, counted from 1."""
    inflows: Inflows


class Forest(NamedTuple):
    chosen: Indices
    """Each node's tight edge, or -1."""
    parents: Indices
    cost: float


@kernel
def drain(found: Contraction, roles: Indices) -> Drainage:
    """Attach the outermost groups breadth first, which splits a plateau down the middle."""
    tight, tops, group_count = found.tight, found.tops, len(found.enclosing)
    following, owners = (
        np.empty(len(tight.tails) + 1, np.int32),
        np.empty(len(tight.tails) + 1, np.int32),
    )
    inflows = Inflows(np.zeros(group_count, np.int32), following, owners)
    for group in range(group_count):
        if not found.enclosing[group]:
            for edge in range(tight.starts[group], tight.starts[group + 1]):
                _add_inflow(inflows, edge, group, tops[tight.heads[edge]])
    exits, order = np.zeros(group_count, np.int32), np.empty(len(roles), np.int32)
    labels, seed_count = np.empty(group_count, np.int32), 0
    for node in range(len(roles)):
        labels[node] = max(roles[node], -1)
        if roles[node] >= 0:
            order[seed_count], exits[node] = node, _NO_EXIT
            seed_count += 1
    order = order[: _attach(inflows, exits, order, seed_count)]
    for group in order[seed_count:]:
        labels[group] = labels[tops[tight.heads[exits[group] - 1]]]
    best = np.empty(len(roles), np.int32)
    for node in range(len(roles)):
        best[node] = labels[np.uint32(tops[node])]
    return Drainage(best, order, exits, inflows)


@kernel
def expand(edges: Edges, found: Contraction, drainage: Drainage) -> Forest:
    """Choose the edges inside the groups too.

    From the outside in: the part of a group that holds the tail of its exit leaves by that exit,
    and the other parts drain to that one. Fills in the rest of `drainage`.
    """
    tight, exits, inflows = found.tight, drainage.exits, drainage.inflows
    count, group_count = edges.node_count, len(found.enclosing)
    for group in range(group_count):
        if found.enclosing[group] and not found.pairs[np.uint32(found.enclosing[group])]:
            for edge in range(tight.starts[group], tight.starts[group + 1]):
                _add_inflow(inflows, edge, group, found.targets[edge])
    holders, queue = np.full(group_count - count, -1, np.int32), np.empty(count, np.int32)
    for group in range(group_count - 1, count - 1, -1):
        if holders[group - count] < 0:
            part = np.int64(tight.tails[exits[group] - 1])
            while part != group:
                holders[np.uint64(found.enclosing[np.uint64(part)] - count)] = part
                part = np.int64(found.enclosing[np.uint64(part)])
        holder = np.uint32(holders[group - count])
        exits[holder] = exits[group]
        if found.pairs[group]:
            other = np.uint32(found.pairs[group] ^ holder)
            exits[other] = tight.starts[other] + 1
        else:
            queue[0] = holder
            _attach(inflows, exits, queue, 1)

    chosen, parents, cost = queue, np.empty(count, np.int32), 0.0
    for node in range(count):
        chosen[node] = parents[node] = -1
        if exits[node] > 0:
            chosen[node] = exits[node] - 1
            _, parents[node], step = out_edge(edges, node, np.int64(tight.places[exits[node] - 1]))
            cost += step
    return Forest(chosen, parents, cost)


@inlined
def _add_inflow(inflows: Inflows, edge: int, owner: int, target: int) -> None:
    inflows.following[edge + 1], inflows.owners[edge + 1] = inflows.first[target], owner
    inflows.first[target] = edge + 1


@inlined
def _attach(inflows: Inflows, exits: Indices, queue: Indices, stop: int) -> int:
    """Give an exit to each group that can drain to those in the queue; return its new length."""
    done = 0
    while done < stop:
        edge = np.uint32(inflows.first[np.uint32(queue[done])])
        done += 1
        while edge:
            owner = np.uint32(inflows.owners[edge])
            if exits[owner] == _UNDECIDED:
                exits[owner], queue[stop] = edge, owner
                stop += 1
            edge = np.uint32(inflows.following[edge])
    return stop
