"""The separate marks in a map of seeds."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dprobws.costs.seed_list import SeedList
from dprobws.graph import step_shift


class Marks(NamedTuple):
    """The connected pieces of each label's seeds, in reading order. Diagonals connect.

    Attributes
    ----------
    numbers
        The mark of each seed in the `SeedList`. All other arrays have an entry for each mark.
    ranks
        The label, as in the `SeedList`.
    places
        The flat index of its first pixel.
    centres, variances
        ``(marks, axes)``: of its pixels' indices.
    """

    numbers: NDArray[np.int32]
    ranks: NDArray[np.intp]
    places: NDArray[np.intp]
    sizes: NDArray[np.intp]
    centres: NDArray[np.float64]
    variances: NDArray[np.float64]

    @classmethod
    def of(cls, listed: SeedList) -> "Marks":
        indices = np.unravel_index(listed.places, listed.shape)
        numbers, firsts = _group_seeds(listed, indices)
        sizes = np.bincount(numbers)
        centres = [np.bincount(numbers, along) / sizes for along in indices]
        variances = [
            np.bincount(numbers, np.square(along - centre[numbers])) / sizes
            for along, centre in zip(indices, centres, strict=True)
        ]
        ranks, places = listed.ranks[firsts], listed.places[firsts]
        return cls(numbers, ranks, places, sizes, np.stack(centres, 1), np.stack(variances, 1))

    def radii(self, pixel_size: ArrayLike = 1.0) -> NDArray[np.float64]:
        """The radii of gyration."""
        return np.sqrt((self.variances * np.square(pixel_size)).sum(1))

    @property
    def elongations(self) -> NDArray[np.float64]:
        """The moment of inertia over that of a disc of the same size: 1 for a dot."""
        return np.maximum(2 * math.pi * self.variances.sum(1) / self.sizes, 1)

    def dot_count(self, without: int = -1) -> float:
        """The number of marks if they are equal dots, leaving out one rank.

        Strokes count for less. So do small marks beside large ones, which are corrections.
        """
        kept = self.ranks != without
        if not kept.any():
            return 0.0
        shares = self.sizes[kept] / self.sizes[kept].sum()
        return float(1 / np.square(shares).sum() / math.sqrt(shares @ self.elongations[kept]))

    def extents(self) -> NDArray[np.float64]:
        """For each label, the size of all its strokes together, or of its largest mark."""
        extents = np.bincount(self.ranks, self.sizes * np.clip(self.elongations - 1.5, 0, 1))
        np.maximum.at(extents, self.ranks, self.sizes)
        return extents.astype(np.float64)


def mark_count(seeds: NDArray[Any]) -> int:
    return len(Marks.of(SeedList.of(seeds)).sizes)


def _group_seeds(
    listed: SeedList, indices: tuple[NDArray[np.intp], ...]
) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Each seed's mark and each mark's first seed, in a time that does not depend on the image.

    Seeds lie in runs along rows. If two runs touch, one of them starts beside the other.
    """
    shape = tuple(size + 1 for size in listed.shape)  # So that no move wraps onto a seed.
    places, ranks = np.ravel_multi_index(indices, shape), listed.ranks
    is_start = (np.diff(places, prepend=-2) != 1) | (np.diff(ranks, prepend=-1) != 0)
    starts, runs = np.flatnonzero(is_start), np.cumsum(is_start) - 1
    shifts = [step_shift(move, shape) for move in itertools.product((-1, 0, 1), repeat=len(shape))]
    beside = np.add.outer(places[starts], shifts)
    found = np.searchsorted(places[:-1], beside)
    touches = (places[found] == beside) & (ranks[found] == ranks[starts, None])
    heads, ends = runs[found[touches]], np.r_[0, touches.sum(1).cumsum()]
    links = sparse.csr_array((np.ones(len(heads)), heads, ends), (len(starts), len(starts)))
    numbers = connected_components(links, directed=False)[1]
    return numbers[runs], starts[np.unique(numbers, return_index=True)[1]]
