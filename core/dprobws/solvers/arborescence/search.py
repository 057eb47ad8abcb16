"""Tarjan's (1977) contraction: a depth-first search along tight edges that merges closed cycles.

Strongly connected components are found on the search path (Gabow, 2000). Threads first search
*bands*, which are ranges of nodes. A component that can go on only outside its band is *suspended*,
and a last search resumes it if need be. A group is represented by one of its nodes, its *leader*.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from dprobws.runtime.kernels import inlined, kernel
from dprobws.solvers.arborescence.groups import Records
from dprobws.solvers.arborescence.integer_costs import IntegerCosts, fill_row
from dprobws.solvers.arborescence.tight import (
    CANDIDATE_FIELDS,
    MAX_SCANS,
    NO_LIMIT,
    meld_heaps,
    move_candidates,
    tighten_by_heap,
    tighten_by_scan,
    tighten_node,
)
from dprobws.solvers.arrays import FREE, Indices, Mask, Offsets
from dprobws.solvers.simd.prefetch import LOOK_AHEAD, prefetch

# A group on the path. Its *position* is its index there, and positions start at 1.
PATH_ENTRY = np.dtype(
    [
        *CANDIDATE_FIELDS,
        ("group", "i4"),
        ("size", "i4"),  # In nodes.
        ("entered_by", "i4"),  # The tight edge that led the search here.
        ("in_edge", "i4"),  # The start of a list of the other tight edges that have led here.
        ("next_edge", "i4"),  # With `stop_edge`, the tight edges that are still to be followed.
        ("stop_edge", "i4"),
        ("earlier_active", "i4"),  # The last position before it that has edges to follow.
        ("earlier_root", "i4"),  # At a component's first position: that of the one before.
    ]
)


class Shared(NamedTuple):
    """What all searches share."""

    leaders: Indices
    states: Indices
    """By leader: 0 if unseen; its position on the path; the node count plus its index in
    `suspended`; or ``~group`` once that is known to reach a seed."""
    next_members: Indices
    """Links each group's nodes in a ring."""
    groups: Records
    tight: Records
    part_counts: Indices
    """With `groups` and `tight`, as in `Contraction`."""
    suspended: Records
    """The path entries of the suspended groups, from index 1 on."""
    suspended_entries: Records
    """Their candidates."""
    crossing: Mask
    """Marks the leaders of the groups whose tight edges led out of their band."""


class Cursor(NamedTuple):
    """Where a search stands. It begins with the next free index in four of the shared arrays."""

    next_group: int
    next_edge: int
    next_suspended: int
    next_entry: int
    origins_done: int = 0
    length: int = 1
    """The position after the path's last."""
    root: int = 0
    """The first position of the last strongly connected component."""
    active: int = 0
    """The last position that has tight edges to follow."""
    blocked: int = 0
    """Tight edges lead out of the band from every position up to this one."""


@kernel
def start_nodes(
    costs: IntegerCosts, shared: Shared, node_labels: Indices, start: int, stop: int
) -> None:
    """Make each of a range of nodes a group of its own."""
    for node in range(start, stop):
        at = uint64(node)
        shared.leaders[at] = shared.next_members[at] = node
        shared.states[at] = 0 if node_labels[at] == FREE else ~node
        if node < costs.edges.node_count:
            fill_row(costs, node)


@kernel
def advance(
    costs: IntegerCosts,
    shared: Shared,
    band: tuple[int, int],
    origins: Indices,
    path: Records,
    entries: Records,
    cursor: Cursor,
    steps: int,
    max_stop: int,
) -> Cursor:
    """From each of the `origins`, follow tight edges and merge closed cycles until a seed.

    Stops early after a number of `steps`, or once the candidates pass `max_stop`.
    """
    leaders, states, groups, tight = shared.leaders, shared.states, shared.groups, shared.tight
    next_group, next_edge, next_suspended, next_entry, done, length, root, active, blocked = cursor
    (first, stop), node_count = band, costs.edges.node_count
    may_suspend = stop - first < node_count
    for _ in range(steps):
        if active < root <= blocked:
            # The last component has no edge left to follow in this band: suspend it.
            for position in range(root, length):
                shared.suspended[uint64(next_suspended)] = path[uint64(position)]
                here = shared.suspended[uint64(next_suspended)]
                move_candidates(here, entries, shared.suspended_entries, next_entry)
                states[uint32(here["leader"])] = node_count + next_suspended
                next_suspended, next_entry = next_suspended + 1, here["stop"]
            length, blocked, root = root, root - 1, int64(path[uint64(root)]["earlier_root"])
            continue

        if active < root:
            # No tight edge leaves the last component: merge it.
            here, group, first_edge = path[uint64(root)], next_group, next_edge
            stop_edge = _merge(shared, path, entries, root, length, group, first_edge)
            next_group, length = group + 1, root
        else:
            owner = path[uint64(active)]
            if active:
                edge = int64(owner["next_edge"])
                owner["next_edge"], earlier = edge + 1, int64(owner["earlier_active"])
                active = active if edge + 1 < owner["stop_edge"] else earlier
                head = int64(tight[uint64(edge)]["head"])
                tight[uint64(edge)]["owner"] = owner["group"]
            else:
                # The path is empty: start from the next origin that needs a search.
                while done < len(origins):
                    state = int64(states[uint32(leaders[uint32(origins[uint64(done)])])])
                    if (state == 0) | (state > 0) & (not may_suspend):
                        break
                    done += 1
                if done == len(origins):
                    break
                edge, head = 0, int64(origins[uint64(done)])

            state = int64(states[uint32(leaders[uint64(head)])])
            is_foreign = (uint64(head - first) >= uint64(stop - first)) & (head < node_count)
            if may_suspend & (is_foreign | (state > node_count)):
                shared.crossing[uint32(owner["leader"])] |= is_foreign
                blocked = length - 1
                continue
            if state < 0:
                # The head reaches a seed, and so does the whole path.
                for position in range(1, length):
                    here = path[uint64(position)]
                    states[uint32(here["leader"])] = ~here["group"]
                length, root, active, blocked = 1, 0, 0, 0
                continue
            if 0 < state <= node_count:
                # The head is on the path, which is strongly connected from there on.
                target = path[uint64(state)]
                tight[uint64(edge)]["next_in_edge"], target["in_edge"] = target["in_edge"], edge
                while root > state:
                    root = int64(path[uint64(root)]["earlier_root"])
                continue

            # The head is suspended or unseen: add it to the path as a new component.
            here, start = path[uint64(length)], path[uint64(length - 1)]["stop"]
            if state:
                path[uint64(length)] = shared.suspended[uint64(state - node_count)]
                move_candidates(here, shared.suspended_entries, entries, start)
                group = int64(here["group"])
                first_edge, stop_edge = int64(groups[group]["start"]), int64(groups[group]["stop"])
            else:
                _prefetch_around(shared, costs.edges.shifts, head, next_edge)
                group, here["leader"], here["size"], here["start"] = head, head, 1, start
                first_edge = next_edge
                stop_edge = tighten_node(costs, entries, here, tight, first_edge)
            here["entered_by"], here["earlier_root"], root = edge, root, length

        here["next_edge"] = groups[uint64(group)]["start"] = first_edge
        here["stop_edge"] = groups[uint64(group)]["stop"] = stop_edge
        next_edge = max(next_edge, stop_edge)
        here["group"], here["in_edge"], here["earlier_active"] = group, 0, active
        states[uint32(here["leader"])] = active = length
        length += 1
        if here["stop"] > max_stop:
            break
    return Cursor(
        next_group, next_edge, next_suspended, next_entry, done, length, root, active, blocked
    )


@inlined
def group_of(shared: Shared, node_count: int, leader: int) -> int:
    """A leader's group, once all searches are over."""
    state = shared.states[uint32(leader)]
    return ~state if state < 0 else shared.suspended[uint64(state - node_count)]["group"]


@inlined
def _prefetch_around(shared: Shared, shifts: Offsets, node: int, next_edge: int) -> None:
    """Ask for what the search may need soon: nodes a few moves away, and the next tight edges."""
    for plane in range(len(shifts)):
        prefetch(shared.leaders, node + 2 * shifts[plane])
        prefetch(shared.groups, node + 2 * shifts[plane])
        prefetch(shared.leaders, node + 4 * shifts[plane])
    prefetch(shared.tight, next_edge + 4 * LOOK_AHEAD)


@inlined
def _merge(
    shared: Shared,
    path: Records,
    entries: Records,
    first: int,
    stop: int,
    group: int,
    next_edge: int,
) -> int:
    """Make one group of a stretch of the path, and number its tight edges from `next_edge`.

    It takes the first part's position and the largest part's leader. Returns the next number.
    """
    leaders, ring = shared.leaders, shared.next_members
    groups, merged = shared.groups, path[uint64(first)]
    largest, size, depth, limit = 0, 0, 0, NO_LIMIT
    for position in range(first, stop):
        part = path[uint64(position)]
        largest = max(largest, int64(part["size"]) << 32 | part["leader"])
        size, depth = size + part["size"], max(depth, part["depth"] + 1)
        limit = min(limit, part["limit"])
    leader = uint32(largest)
    for position in range(first, stop):
        part = path[uint64(position)]
        record = groups[uint32(part["group"])]
        record["enclosing"], record["in_edge"] = group, part["entered_by"]
        shared.tight[uint32(part["entered_by"])]["next_in_edge"] = part["in_edge"]
        # Joining two rings puts the part's nodes straight after the leader.
        member = uint32(part["leader"])
        ring[member], ring[leader] = ring[leader], ring[member]
    # The edge that entered the first part comes from outside the group.
    groups[uint32(merged["group"])]["in_edge"] = merged["in_edge"]
    shared.part_counts[uint64(group)] = stop - first
    member = leader
    for _ in range(size - (largest >> 32)):
        member = uint32(ring[member])
        leaders[member] = leader
    if depth > MAX_SCANS:
        meld_heaps(leaders, entries, path[first:stop], int64(leader), int64(limit))
    merged["leader"], merged["size"], merged["depth"], merged["limit"] = leader, size, depth, limit
    if depth <= MAX_SCANS:
        merged["stop"] = path[uint64(stop - 1)]["stop"]
        return tighten_by_scan(leaders, entries, merged, shared.tight, next_edge)
    # Closing the gap below the heap once it exceeds the heap keeps time and memory linear.
    floor = path[uint64(first - 1)]["stop"]
    if merged["start"] - floor > merged["stop"] - merged["start"]:
        move_candidates(merged, entries, entries, floor)
    return tighten_by_heap(leaders, entries, merged, shared.tight, next_edge)
