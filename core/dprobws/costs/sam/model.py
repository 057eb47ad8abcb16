"""The cost model: the network says what the objects are, and the graph decides their pixels."""

import weakref

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from dprobws.costs.auto import Auto
from dprobws.costs.model import Seeding
from dprobws.costs.sam.background import likely_background
from dprobws.costs.sam.marks import Places, by_label, find_marks
from dprobws.costs.sam.objects import ObjectFinder, PlacedSeeds
from dprobws.costs.sam.pixels import logit_terms
from dprobws.costs.sam.views import Views
from dprobws.costs.sam.weights import has_weights, require_extra, weights_folder
from dprobws.costs.settings import CostSettings
from dprobws.costs.terms import CostTerms
from dprobws.features.level import Level
from dprobws.features.pyramid import Features
from dprobws.runtime.cache import cached_property


class SamModel:
    def __init__(self, features: Features, settings: CostSettings) -> None:
        self._features, self._settings = features, settings
        self._views = Views(features.picture, features.channels)
        self._default_costs = Auto(features)

    def is_ready(self) -> bool:
        """Whether previews use the network yet. If not, this sets it to work, without waiting."""
        require_extra()
        if self._settings.may_download and not has_weights(self._settings.sam_model):
            return False  # The exact result downloads them.
        self._finder.whole.start()
        return self._finder.whole.is_ready

    def fit(self, level: Level, seeding: Seeding) -> CostTerms:
        if seeding.is_preview and not self.is_ready():
            return self._default_costs.fit(level, seeding)
        self._finder.whole.wait()
        placed, seeds, features = self._placed_seeds(seeding), seeding.seeds, self._features
        patches = self._finder.patches(placed, None if seeding.is_preview else seeds)
        step = 1 if features.is_full(level) else features.coarse_step
        dtype = np.min_scalar_type(max([placed.background or 0, *by_label(placed.marks)]))
        return logit_terms(level, step, patches, placed.background, dtype)

    def _placed_seeds(self, seeding: Seeding) -> PlacedSeeds:
        """The seeds on the coarse grid, so that a preview and the exact result share answers."""
        coarse = seeding.on_coarse_grid(self._features)
        cell = np.divide(self._features.coarse_step, self._features.full.shape)
        background = coarse.background or likely_background(find_marks(coarse.seeds, cell, None))
        taken = np.empty((0, 2)) if coarse.excluded is None else _interior(coarse.excluded) * cell
        return PlacedSeeds(find_marks(coarse.seeds, cell, background), background, taken)

    @cached_property
    def _finder(self) -> ObjectFinder:
        folder = weights_folder(self._settings.sam_model, self._settings.may_download)
        finder = ObjectFinder(folder, self._views)
        weakref.finalize(self, finder.whole.stop)
        return finder


def _interior(mask: NDArray[np.bool_]) -> Places:
    """A sample of a mask's cells, away from its outline, which a neighbour's mask may overlap."""
    return 2 * np.argwhere(ndimage.binary_erosion(mask)[::2, ::2]).astype(np.float64) + 0.5
