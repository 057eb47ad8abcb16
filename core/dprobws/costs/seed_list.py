"""The seeds as a list. Labels are ranked by position, so that costs cannot depend on their ids."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class SeedList(NamedTuple):
    """The seeded pixels, with their labels ranked by first appearance."""

    places: NDArray[np.intp]
    """Flat indices."""
    ranks: NDArray[np.intp]
    """For each place, from 0."""
    ids: NDArray[Any]
    """For each rank."""
    shape: tuple[int, ...]

    @classmethod
    def of(cls, seeds: NDArray[Any]) -> "SeedList":
        places = np.flatnonzero(seeds != 0)
        labels = seeds.take(places)
        # Seeds come in long runs, and only the start of a run can be a first appearance.
        starts = np.flatnonzero(np.concatenate([labels[:1] != 0, labels[1:] != labels[:-1]]))
        ids, firsts, positions = np.unique(labels[starts], return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        ranks = np.repeat(np.argsort(order)[positions], np.diff(starts, append=len(labels)))
        return cls(places, ranks, ids[order], seeds.shape)

    def ids_with(self, background: int | None) -> NDArray[Any]:
        """`ids`, followed by the background if that has no seeds."""
        if background is None or background in self.ids:
            return self.ids
        ids = [*self.ids.tolist(), background]
        return np.array(ids, np.min_scalar_type(max(ids)))

    def means(self, values: NDArray[Any]) -> NDArray[np.floating]:
        """Each label's mean of `values`, which has an entry for each place."""
        return np.bincount(self.ranks, values) / np.bincount(self.ranks)
