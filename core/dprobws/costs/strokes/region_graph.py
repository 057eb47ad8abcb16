"""The graph of an image's superpixels, with the distances and the diffusion that cues use."""

from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from dprobws.blocks import border_mask
from dprobws.features.filters import Floats
from dprobws.features.pyramid import Features
from dprobws.features.superpixels import Indices, Superpixels
from dprobws.runtime.kernels import kernel

# Weights beside colour: of texture in a descriptor, and of position among similar regions.
_TEXTURE_WEIGHT = 0.25
_POSITION_WEIGHT = 1.5
_SIMILAR_COUNT = 16
# A geodesic pays this for crossing the image's diagonal where there is no contrast.
_GEODESIC_LENGTH_COST = 3.0
# In standard deviations of the image's colours.
_COLOUR_BANDWIDTH = 0.02
_FAINTEST_CHANGE = 0.02
_KEPT_GEODESICS = 256


def colour_kernel(palette: Floats, bandwidth: float) -> Floats:
    """How much each colour says about each other one. The long tail reaches unseen colours."""
    return (1 + np.square(palette[:, None] - palette).sum(-1) / bandwidth**2) ** -2


class RegionGraph:
    """All that the stroke model knows before there are seeds.

    Attributes
    ----------
    descriptors
        ``(regions, values)``: mean colour, and the logarithm of the mean gradient as texture.
    contrasts
        Per edge: the change of colour and texture, against the changes nearby. The mean is 1.
    border
        How many of each region's pixels lie on the image's border.
    histograms
        ``(regions, palette)``. Each row sums to 1.
    pixel_noise, region_noise
        The usual change of colour from one pixel, or one region, to the next.
    similar
        Averages over each region's nearest others, by descriptor and position.
    """

    def __init__(self, features: Features) -> None:
        level = features.coarse
        self.regions = regions = Superpixels.of(level)
        count, index, sizes = len(regions), regions.index.ravel(), regions.sizes
        texture = np.log(np.bincount(index, features.coarse_texture.ravel()) / sizes + 0.02)
        self.descriptors = np.c_[regions.colours, _TEXTURE_WEIGHT * texture].astype(np.float32)
        self.lengths = self._changes(regions.centres)
        self.contrasts = self._contrasts(texture)
        costs = self._matrix(self.contrasts**2 + _GEODESIC_LENGTH_COST * self.lengths + 1e-9)
        # Kept, since a new stroke leaves the other marks as they were.
        self._dijkstra = lru_cache(_KEPT_GEODESICS)(partial(csgraph.dijkstra, costs, min_only=True))

        changes = self._changes(regions.colours)
        self.region_noise = float(np.median(changes) if len(changes) else 0) + _FAINTEST_CHANGE
        self.pixel_noise = float(np.median(features.coarse_texture)) + _FAINTEST_CHANGE

        on_border = border_mask(level.shape)
        if level.valid is not None:
            on_border |= ~level.valid
        self.border = np.bincount(regions.index[on_border], minlength=count)
        self.border_geodesic = self.geodesic(np.flatnonzero(self.border))

        palette = features.palette.colours
        entries = 1 / sizes[index], (index, features.bins(level).ravel())
        self.histograms = sparse.csr_array(entries, (count, len(palette)), np.float32)
        self.colour_kernel = colour_kernel(palette, _COLOUR_BANDWIDTH)

        points = np.c_[self.descriptors, _POSITION_WEIGHT * regions.centres]
        ranks = range(2, min(_SIMILAR_COUNT + 1, count) + 1) or [1]
        nearest = KDTree(points).query(points, list(ranks))[1]
        starts = np.arange(count + 1) * len(ranks)
        shares = np.full(nearest.size, 1 / len(ranks), np.float32)
        self.similar = sparse.csr_array((shares, nearest.ravel(), starts), (count, count))

        # In this order the Laplacian is a band matrix, about a hundred wide.
        self._order = csgraph.reverse_cuthill_mckee(costs, symmetric_mode=True)
        self._rank = np.argsort(self._order)
        tails, heads = self._rank[regions.tails], self._rank[regions.heads]
        self._band_places = np.abs(tails - heads), np.minimum(tails, heads)

    def geodesic(self, sources: NDArray[np.intp]) -> NDArray[np.float64]:
        """The least sum of squared contrasts on a path from any of `sources`. Do not change it."""
        return self._dijkstra(indices=tuple(sources.tolist()))

    def connectedness(self, probabilities: Floats, seeded: NDArray[np.bool_]) -> Floats:
        """For each label and region, the least probability on the best path from a seed.

        This is fuzzy connectedness (Rosenfeld 1979).
        """
        reached = seeded.astype(np.float32)
        _spread_connectedness(reached, probabilities, self.regions.starts, self.regions.heads)
        return reached

    def diffuse(self, conductances: Floats, absorption: Floats) -> Floats:
        """Where a random walker is absorbed (Grady 2006), as ``(labels, regions)``.

        `conductances` is symmetric, per edge. `absorption` is each region's conductance to each
        label.
        """
        rows, columns = self._band_places
        band = np.zeros((rows.max(initial=0) + 1, len(self._order)), order="F")
        band[rows, columns] = -conductances
        degrees = np.bincount(self.regions.tails, conductances, len(self._order))
        band[0] = (degrees + absorption.sum(0, dtype=np.float64))[self._order]
        solved = linalg.solveh_banded(
            band, absorption.T[self._order], overwrite_ab=True, lower=True, check_finite=False
        )
        return np.maximum(solved[self._rank].T, 0).astype(np.float32, order="C")

    def _matrix(self, values: NDArray[np.floating]) -> sparse.csr_array:
        regions = self.regions
        entries = values.astype(np.float64), regions.heads, regions.starts
        return sparse.csr_array(entries, (len(regions), len(regions)))

    def _changes(self, values: NDArray[np.floating]) -> Floats:
        return np.linalg.norm(values[self.regions.tails] - values[self.regions.heads], axis=1)

    def _contrasts(self, texture: NDArray[np.float64]) -> Floats:
        regions = self.regions
        if not len(regions.tails):
            return np.empty(0, np.float32)
        changes, contacts = self._changes(regions.colours), self._matrix(regions.contacts)
        totals = contacts.sum(axis=1)
        nearby = contacts @ (self._matrix(regions.contacts * changes).sum(axis=1) / totals) / totals
        nearby = nearby[regions.tails] + nearby[regions.heads]
        # The floor keeps an image without contrast from having its rounding errors amplified.
        change, usual = (part / max(part.mean(), 1e-3) + 0.1 for part in (changes, nearby))
        contrasts = change / usual * np.exp(0.5 * self._changes(texture[:, None]))
        return (contrasts / contrasts.mean()).astype(np.float32)


@kernel
def _spread_connectedness(
    reached: Floats, probabilities: Floats, starts: Indices, heads: Indices
) -> None:
    """Sweep forward and backward, in place, until nothing rises by more than a thousandth."""
    count = reached.shape[1]
    for label in range(len(reached)):
        own, is_rising = reached[label], True
        while is_rising:
            is_rising = False
            for turn in range(2 * count):
                node = min(turn, 2 * count - 1 - turn)
                if own[node] < probabilities[label, node]:
                    for edge in range(starts[node], starts[node + 1]):
                        offered = min(own[heads[edge]], probabilities[label, node])
                        is_rising |= offered > own[node] + 1e-3
                        own[node] = max(own[node], offered)
