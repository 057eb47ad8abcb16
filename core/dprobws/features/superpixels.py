"""Superpixels: small connected regions of like colour, and the graph of those that touch.

They come from Ward's agglomerative clustering (Ward 1963) of colour and position, in which only
neighbours merge. Unlike a regular grid, it keeps thin parts and small objects of high contrast.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dprobws.features.filters import Floats
from dprobws.features.level import Level
from dprobws.graph import step_slices
from dprobws.runtime.kernels import kernel

Indices = NDArray[np.int32]

_COUNT = 1500
# The weight of position beside colour, for a distance of one superpixel.
_COMPACTNESS = 0.15
# Each round merges only among this share of the regions: those that are cheapest to merge.
_SHARE_PER_ROUND = 0.6


@dataclass(frozen=True, eq=False)
class Superpixels:
    """Lengths are shares of the image's diagonal. Edges are listed both ways, by tail.

    Attributes
    ----------
    index
        Each pixel's superpixel.
    sizes, areas
        In pixels, and as shares of the image.
    contacts
        Per edge: the number of pixel pairs along it.
    """

    index: Indices
    sizes: NDArray[np.intp]
    areas: Floats
    colours: Floats
    centres: Floats
    starts: Indices
    tails: Indices
    heads: Indices
    contacts: Floats

    @classmethod
    def of(cls, level: Level) -> "Superpixels":
        size, planes = math.prod(level.shape), len(level.features)
        places = _positions(level).reshape(-1, size)
        numbers = np.arange(size, dtype=np.int32).reshape(level.shape)
        sides = [step_slices(step) for step in level.forward_steps if np.abs(step).sum() == 1]
        tails, heads = (np.concatenate([numbers[s[end]].ravel() for s in sides]) for end in (0, 1))
        scale = np.float32(_COMPACTNESS * _COUNT ** (1 / len(level.shape)))
        points = np.vstack([level.features.reshape(planes, size), scale * places]).T.copy()
        index = _cluster(points, tails.copy(), heads.copy(), _COUNT)

        sizes = np.bincount(index)
        means = np.stack([np.bincount(index, values) / sizes for values in points.T], 1)
        tails, heads = index[tails], index[heads]
        apart = tails != heads
        tails, heads = tails[apart].astype(np.int64), heads[apart].astype(np.int64)
        both_ways = np.append(tails * len(sizes) + heads, heads * len(sizes) + tails)
        pairs, contacts = np.unique(both_ways, return_counts=True)
        tails, heads = np.divmod(pairs, len(sizes))
        return cls(
            index.reshape(level.shape),
            sizes,
            (sizes / size).astype(np.float32),
            means[:, :planes].astype(np.float32),
            (means[:, planes:] / scale).astype(np.float32),
            np.searchsorted(tails, np.arange(len(sizes) + 1)).astype(np.int32),
            tails.astype(np.int32),
            heads.astype(np.int32),
            contacts.astype(np.float32),
        )

    def __len__(self) -> int:
        return len(self.areas)


def pixel_size(level: Level) -> Floats:
    """A pixel's size along each axis, as a share of the image's diagonal."""
    diagonal = np.linalg.norm(np.multiply(level.shape, level.spacing))
    return (np.array(level.spacing) / diagonal).astype(np.float32)


def _positions(level: Level) -> Floats:
    """``(axes, *shape)``: each pixel's centre, as a share of the image's diagonal."""
    places = np.indices(level.shape, np.float32) + np.float32(0.5)
    return places * pixel_size(level).reshape(-1, *[1] * len(level.shape))


def _cluster(points: Floats, tails: Indices, heads: Indices, count: int) -> Indices:
    """Merge neighbours in rounds until about `count` regions remain, and number them."""
    means, sizes = points.copy(), np.ones(len(points), np.float32)
    index = np.arange(len(points), dtype=np.int32)
    while len(sizes) > 1.05 * count:
        costs, partners = _cheapest_merges(means, sizes, tails, heads)
        wanted = min(int(_SHARE_PER_ROUND * len(sizes)), 2 * (len(sizes) - count))
        candidates = np.argsort(costs, kind="stable")[:wanted].astype(np.int32)
        renumbered, regions, edges = _merge(means, sizes, tails, heads, candidates, partners)
        means, sizes, tails, heads = means[:regions], sizes[:regions], tails[:edges], heads[:edges]
        index = renumbered[index]
    return index


@kernel
def _cheapest_merges(
    means: Floats, sizes: Floats, tails: Indices, heads: Indices
) -> tuple[Floats, Indices]:
    """For each region, the least rise in squared error from joining a neighbour, and which."""
    costs = np.full(len(sizes), np.inf, np.float32)
    partners = np.zeros(len(sizes), np.int32)
    for edge in range(len(tails)):
        a, b = tails[edge], heads[edge]
        cost = np.float32(0)
        for axis in range(means.shape[1]):
            cost += (means[a, axis] - means[b, axis]) ** 2
        cost *= sizes[a] * sizes[b] / (sizes[a] + sizes[b])
        if cost < costs[a]:
            costs[a], partners[a] = cost, b
        if cost < costs[b]:
            costs[b], partners[b] = cost, a
    return costs, partners


@kernel
def _merge(
    means: Floats,
    sizes: Floats,
    tails: Indices,
    heads: Indices,
    candidates: Indices,
    partners: Indices,
) -> tuple[Indices, int, int]:
    """Join candidates to their partners, each region once, and compact the arrays in place.

    Returns each old region's new number, and the counts of regions and of edges that remain.
    """
    mates = np.arange(len(sizes), dtype=np.int32)
    for a in candidates:
        b = partners[a]
        if mates[a] == a and mates[b] == b:
            mates[a], mates[b] = b, a
    numbers, regions = np.empty(len(sizes), np.int32), 0
    for a in range(len(sizes)):
        b = mates[a]
        if b >= a:
            size = sizes[a] + (sizes[b] if b > a else 0)
            for axis in range(means.shape[1]):
                change = (means[b, axis] - means[a, axis]) * sizes[b] / size
                means[regions, axis] = means[a, axis] + change
            sizes[regions], numbers[a], numbers[b] = size, regions, regions
            regions += 1
    edges = 0
    for edge in range(len(tails)):
        a, b = numbers[tails[edge]], numbers[heads[edge]]
        if a != b:
            tails[edges], heads[edges] = a, b
            edges += 1
    return numbers, regions, edges
