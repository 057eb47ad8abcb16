"""Merging nodes that the walker passes between freely into the nodes of a coarser chain.

A step's *flow* is its probability times the visits to its tail. A node's *bulk* is its largest
flow, and a pair's bulk is the sum of its members'. Two nodes are merged only if the flow between
them is about as large as the lesser bulk, so no group ever spans the rim between two basins.
"""

from typing import NamedTuple

import numpy as np

from dprobws.core.errors import ConvergenceError
from dprobws.core.kernels import kernel
from dprobws.core.progress import report
from dprobws.core.solvers.arrays import Indices
from dprobws.core.solvers.iterative.chain import STAGE, Chain, Doubles

ABSORBED = -1
"""The group of a node that is tied so closely to the seeds that coarser chains leave it out."""
_UNDECIDED = -2
_PASSES = 3
_LEAST_TIE = 0.9
_LEAST_GUESSED_TIE = 0.4
# A new pair wins over a stronger tie to an old one, up to this ratio: it keeps groups compact.
_PARTNER_BONUS = 2.0


class Merger(NamedTuple):
    """A chain's nodes gathered into groups."""

    groups: Indices
    weights: Doubles
    """The visits to each node per departure from its group."""
    chain: Chain
    """The chain whose nodes are the groups."""
    departures: Doubles
    """The flow out of each group."""


def by_group(values: Doubles, groups: Indices, absorbed: float) -> Doubles:
    """Each node's entry of `values`, which has one per group."""
    return np.append(values, np.array(absorbed, values.dtype))[groups]


def coarsen(chain: Chain, visits: Doubles | None) -> Merger:
    """Pair nodes up, and then the pairs, to make a chain about an eighth of the size.

    Without `visits`, they are guessed pair by pair from detailed balance, which is exact when the
    walk is reversible.
    """
    guessing = visits is None
    visits = np.ones(len(chain.exits)) if visits is None else visits
    bulk = visits * _likeliest_steps(chain)
    merger = None
    for _ in range(_PASSES):
        least = _LEAST_GUESSED_TIE if guessing else _LEAST_TIE
        pairs, anchors, count = _pair_up(chain, visits, bulk, least, not guessing)
        if guessing:
            bulk /= visits
            visits = _balanced_visits(chain, anchors)
            bulk *= visits
        bulk = sum_by_group(bulk, pairs, count)
        groups, weights, chain, visits = merge(chain, visits, pairs, count)
        if merger is not None:
            _compose(merger.groups, merger.weights, groups, weights)
            groups, weights = merger.groups, merger.weights
        merger = Merger(groups, weights, chain, visits)
    assert merger is not None
    return merger


def merge(chain: Chain, visits: Doubles, groups: Indices, count: int) -> Merger:
    """The chain on `count` groups. Flows are only added, so a basin's faint exits survive."""
    report(STAGE)
    merged = Chain.with_room(count, len(chain.steps))
    weights, departures = _merge_rows(chain, visits, groups, merged)
    merged.trim()
    if not np.all((departures > 0) & (departures < np.inf)):
        raise ConvergenceError(
            "the ways out of a region with no seed are too unlikely for the iterative solver: "
            "lower mu, add a seed there, or use the power watershed"
        )
    return Merger(groups, weights, merged, departures)


@kernel
def sum_by_group(values: Doubles, groups: Indices, count: int) -> Doubles:
    sums = np.zeros(count + 1)
    for node in range(len(groups)):
        sums[groups[node]] += values[node]
    return sums[:count]


@kernel
def _compose(groups: Indices, weights: Doubles, outer: Indices, outer_weights: Doubles) -> None:
    for node in range(len(groups)):
        if groups[node] != ABSORBED:
            weights[node] *= outer_weights[groups[node]]
            groups[node] = outer[groups[node]]


@kernel
def _likeliest_steps(chain: Chain) -> Doubles:
    starts, _, steps, exits = chain
    likeliest = np.empty(len(exits))
    for node in range(len(exits)):
        most = exits[node]
        for edge in range(starts[node], starts[node + 1]):
            most = max(most, steps[edge])
        likeliest[node] = most
    return likeliest


@kernel
def _pair_up(
    chain: Chain, visits: Doubles, bulk: Doubles, least_tie: float, comparable: bool
) -> tuple[Indices, Indices, int]:
    """Each node's group, the neighbour that it attached itself to or -1, and the group count.

    A tie is a flow over the tail's bulk plus, if visits are `comparable` between nodes, that flow
    over the head's. A node left without a partner may join a group, but none may join through it.
    """
    starts, heads, steps, exits = chain
    groups, anchors = np.empty(len(exits), np.int32), np.empty(len(exits), np.int32)
    lightness, is_open = np.empty(len(exits)), np.empty(len(exits), np.bool_)
    for node in range(len(exits)):
        groups[node], anchors[node], is_open[node] = _UNDECIDED, -1, True
        lightness[node] = 1 / bulk[node] if comparable else 0.0
    count = 0
    for node in range(len(exits)):
        if groups[node] != _UNDECIDED:
            continue
        own = visits[node] / bulk[node]
        best, best_score, best_tie = -1, exits[node] * own, exits[node] * own
        for edge in range(starts[node], starts[node + 1]):
            head = np.int64(heads[edge])
            tie = steps[edge] * (own + visits[node] * lightness[head])
            score = tie * (_PARTNER_BONUS if groups[head] == _UNDECIDED else 1.0)
            if (score > best_score or best_tie < least_tie) and tie >= least_tie and is_open[head]:
                best, best_score, best_tie = head, score, tie
        if not best_tie >= least_tie:
            groups[node] = count
            count += 1
        elif best < 0:
            groups[node], is_open[node] = ABSORBED, False
        else:
            if groups[best] == _UNDECIDED:
                groups[best] = count
                count += 1
            else:
                is_open[node] = False
            groups[node], anchors[node] = groups[best], best
            if comparable:
                lightness[node] = lightness[best] = 1 / (bulk[node] + 1 / lightness[best])
    return groups, anchors, count


@kernel
def _balanced_visits(chain: Chain, anchors: Indices) -> Doubles:
    """Visits that make the flow from each node to its anchor equal the flow back, if any."""
    starts, heads, steps, _ = chain
    there, back, visits = np.zeros(len(anchors)), np.zeros(len(anchors)), np.ones(len(anchors))
    for node in range(len(anchors)):
        for edge in range(starts[node], starts[node + 1]):
            if anchors[node] == heads[edge]:
                there[node] += steps[edge]
            if anchors[heads[edge]] == node:
                back[heads[edge]] += steps[edge]
    for node in range(len(anchors)):
        if back[node] > 0:
            visits[node] = visits[anchors[node]] * back[node] / there[node]
    return visits


@kernel
def _merge_rows(
    chain: Chain, visits: Doubles, groups: Indices, merged: Chain
) -> tuple[Doubles, Doubles]:
    starts, heads, steps, exits = chain
    count = len(merged.exits)
    first, following = np.empty(count + 1, np.int32), np.empty(len(groups), np.int32)
    slots = np.empty(count + 1, np.int64)
    for group in range(count + 1):
        first[group] = slots[group] = -1
    for node in range(len(groups) - 1, -1, -1):
        following[node], first[groups[node]] = first[groups[node]], node
    departures, weights = np.empty(count), np.zeros(len(groups))
    filled = 0
    for group in range(count):
        begin, absorbed = filled, 0.0
        member = first[group]
        while member >= 0:
            absorbed += visits[member] * exits[member]
            for edge in range(starts[member], starts[member + 1]):
                other, flow = groups[heads[edge]], visits[member] * steps[edge]
                if other == ABSORBED:
                    absorbed += flow
                elif other != group:
                    if slots[other] < begin:
                        slots[other], merged.heads[filled] = filled, other
                        merged.steps[filled] = flow
                        filled += 1
                    else:
                        merged.steps[slots[other]] += flow
            member = following[member]
        total = absorbed
        for edge in range(begin, filled):
            total += merged.steps[edge]
        for edge in range(begin, filled):
            merged.steps[edge] /= total
        merged.starts[group + 1], merged.exits[group] = filled, absorbed / total
        departures[group] = total
    for node in range(len(groups)):
        if groups[node] != ABSORBED:
            weights[node] = visits[node] / departures[groups[node]]
    return weights, departures
