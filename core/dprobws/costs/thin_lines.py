"""The preset for thin lines, such as vessels and cracks.

The potential is high on ridges, so a walker on a line keeps to it until it finds a seed. Off the
lines, every pixel has an edge to the background.
"""

import numpy as np
from scipy import ndimage
from skimage.measure import block_reduce

from dprobws.costs.links import edges_to
from dprobws.costs.model import Seeding
from dprobws.costs.object_grid import with_room_for
from dprobws.costs.seed_list import SeedList
from dprobws.costs.terms import CostTerms
from dprobws.features.filters import Floats
from dprobws.features.level import Level
from dprobws.features.pyramid import Features
from dprobws.features.ranges import sample_places
from dprobws.features.ridges import ridge_strength
from dprobws.runtime.cache import cached_property

# A line is this many standard deviations above the median ridge, but that limit stays between
# these shares of the seeded lines' strength.
_LEAST_SPREADS = 1.5
_LEAST_SHARE = 0.2
_MOST_SHARE = 0.5
# It ends sideways at this share of the strongest ridge within a window of this many pixels.
_FLANK_SHARE = 0.45
_FLANK_WINDOW = 5
# Finding a seed n pixels away takes about n squared steps, none of which may leave the line.
_CLIMB = 22.0
_GRADIENT_WEIGHT = 0.3
# The cost of an edge to a label, off the lines; and, with `link_similar`, on them.
_BACKGROUND_COST = 0.0
_LINK_COST = 8.0
_SAMPLES = 2**14


class ThinLines:
    """Bright or dark lines, whichever the seeds lie on.

    Unless the background is named, it is the label that lies on the weakest ridges.
    """

    def __init__(self, features: Features) -> None:
        self._features = features

    @cached_property
    def _full_ridges(self) -> list[Floats]:
        return [ridge_strength(self._features.full, sign) for sign in (1, -1)]

    @cached_property
    def _coarse_ridges(self) -> list[Floats]:
        """Block maxima, since lines would fade in block means."""
        step = self._features.coarse_step
        return [block_reduce(ridges, step, np.max) for ridges in self._full_ridges]

    def fit(self, level: Level, seeding: Seeding) -> CostTerms:
        both = self._full_ridges if self._features.is_full(level) else self._coarse_ridges
        if level.window:
            both = [ridges[level.window] for ridges in both]
        listed = SeedList.of(seeding.seeds)
        # A dot may be wider than its line, so strong responses count for most.
        seeded = np.array([listed.means(r.take(listed.places) ** 4.0) ** 0.25 for r in both])
        background = seeding.background
        if background is None:
            means = sum(listed.means(ridges.take(listed.places)) for ridges in both)
            background = int(listed.ids[np.argmin(means)])
        is_line = listed.ids != background
        if not is_line.any():
            return CostTerms(_GRADIENT_WEIGHT)
        polarity = int(seeded[:, is_line].mean(1).argmax())
        ridges = both[polarity]

        sample = ridges.take(sample_places(ridges.size, _SAMPLES, level.valid))
        median, upper = np.quantile(sample, [0.5, 0.75])
        noise = median + _LEAST_SPREADS * (upper - median) / 0.6745  # As for a Gaussian.
        strength = seeded[polarity, is_line].mean()
        least = np.float32(
            max(np.clip(noise, _LEAST_SHARE * strength, _MOST_SHARE * strength), 1e-6)
        )
        crest = np.maximum(ndimage.maximum_filter(ridges, _FLANK_WINDOW), least)
        # Positive on a line, and 1 well within it.
        lineness = np.minimum(ridges / least - 1, 4 * (ridges / crest - _FLANK_SHARE))
        potential = _CLIMB * np.clip(lineness, 0, 1)

        is_linked = (lineness > 0.5) & seeding.link_similar
        labels = np.full_like(with_room_for(seeding.seeds, background), background)
        labels[is_linked] = listed.ids[np.argmax(np.bincount(listed.ranks) * is_line)]
        costs = np.where(is_linked, np.float32(_LINK_COST), np.float32(_BACKGROUND_COST))
        to_labels = edges_to(labels, costs, where=is_linked | (lineness < 0.1))
        return CostTerms(_GRADIENT_WEIGHT, potential, label_costs=to_labels, quantum=0.5)
