"""Building the graph of the outermost groups from a finished search."""

import numpy as np
from numba import int64, uint32, uint64

from dprobws.runtime.kernels import kernel
from dprobws.runtime.threads import run_all, run_ranges
from dprobws.solvers.arborescence.groups import CHUNK, LINK, STAGE, OuterGraph, Records, gather
from dprobws.solvers.arborescence.search import Shared, group_of
from dprobws.solvers.arrays import Indices
from dprobws.solvers.simd.prefetch import LOOK_AHEAD, prefetch

# An outermost group, with its leader and the range of its tight edges.
_LISTED = np.dtype([(name, "i4") for name in ("leader", "group", "start", "stop")])


def outer_graph(shared: Shared, node_count: int) -> OuterGraph:
    """Index the outermost groups in the order of their leaders, and link them."""
    leaders, leader_indices, indices = np.empty((3, len(shared.crossing)), np.int32)
    by_start = {}

    def list_groups(start: int, stop: int) -> None:
        listed = np.empty(stop - start + 1, _LISTED)
        count, link_count = _list_groups(shared, node_count, leaders, listed, start, stop)
        by_start[start] = listed[:count], link_count

    run_ranges(list_groups, len(leaders), CHUNK, STAGE)
    lists, link_counts = zip(*(by_start[start] for start in sorted(by_start)), strict=True)
    first_indices, first_links = np.cumsum([0, *map(len, lists)]), np.cumsum([1, *link_counts])
    groups = np.concatenate([listed["group"] for listed in lists])
    leader_indices[np.concatenate([listed["leader"] for listed in lists])] = np.arange(len(groups))
    links = np.empty(first_links[-1], LINK)

    def list_links(chunk: int) -> None:
        start = chunk * CHUNK
        gather(leader_indices, leaders, indices, start, min(start + CHUNK, len(leaders)))
        own_links = links[first_links[chunk] : first_links[chunk + 1]]
        _list_links(
            shared.tight, leaders, leader_indices, lists[chunk], first_indices[chunk], own_links
        )

    run_all(list_links, range(len(lists)), STAGE)
    outer = OuterGraph(indices, groups, np.zeros(len(groups), np.int32), links)
    _chain_links(outer)
    return outer


@kernel
def _list_groups(
    shared: Shared, node_count: int, leaders: Indices, listed: Records, start: int, stop: int
) -> tuple[int, int]:
    """Copy a range of nodes' leaders and list the groups that they lead; count groups and edges."""
    count = edge_count = 0
    for node in range(start, stop):
        leaders[uint64(node)] = leader = shared.leaders[uint64(node)]
        listed[uint64(count)]["leader"] = node
        count += leader == node
    for at in range(count):
        entry = listed[uint64(at)]
        entry["group"] = group_of(shared, node_count, entry["leader"])
        group = shared.groups[uint32(entry["group"])]
        entry["start"], entry["stop"] = group["start"], group["stop"]
        edge_count += group["stop"] - group["start"]
    return count, edge_count


@kernel
def _list_links(
    tight: Records,
    leaders: Indices,
    leader_indices: Indices,
    listed: Records,
    first_index: int,
    links: Records,
) -> None:
    """Make a link of each tight edge of the listed groups. Its `next_link` holds its target."""
    count = 0
    for at in range(len(listed)):
        prefetch(tight, int64(listed[uint64(min(at + 2 * LOOK_AHEAD, len(listed) - 1))]["start"]))
        for edge in range(listed[uint64(at)]["start"], listed[uint64(at)]["stop"]):
            link, leader = links[uint64(count)], leaders[uint32(tight[uint32(edge)]["head"])]
            link["owner"], link["edge"] = first_index + at, edge
            link["next_link"] = leader_indices[uint32(leader)]
            count += 1


@kernel
def _chain_links(outer: OuterGraph) -> None:
    """Put each link in the list of its target."""
    for number in range(1, len(outer.links)):
        link = outer.links[uint64(number)]
        target = uint32(link["next_link"])
        link["next_link"], outer.first_links[target] = outer.first_links[target], number
