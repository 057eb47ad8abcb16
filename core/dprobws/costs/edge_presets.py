"""The presets that learn nothing from the seeds: the gradient, and another tool's boundaries."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from dprobws.costs.auto import Auto
from dprobws.costs.cell_costs import background_edges
from dprobws.costs.model import CELL_PREVIEWS, PreviewGrid, Seeding
from dprobws.costs.object_grid import logistic
from dprobws.costs.terms import GRADIENT_TERMS, CostTerms
from dprobws.features.level import Level
from dprobws.features.pyramid import Features

# A gradient this many times the usual one counts as a wall around a seed.
_WALL_GRADIENT = 2.0
_MAP_CLIMB = 30.0


class WithLinks(ABC):
    """A preset that knows nothing of the labels' looks, and so takes its links from `Auto`."""

    def __init__(self, features: Features) -> None:
        self._auto = Auto(features)

    def preview_grid(self, coarse: Seeding) -> PreviewGrid | None:
        return None if coarse.link_similar else CELL_PREVIEWS

    def fit(self, level: Level, seeding: Seeding) -> CostTerms:
        terms = self.terms(level, seeding)
        if seeding.link_similar:
            return replace(terms, label_costs=self._auto.fit(level, seeding).label_costs)
        return terms

    @abstractmethod
    def terms(self, level: Level, seeding: Seeding) -> CostTerms: ...


class Gradient(WithLinks):
    def terms(self, level: Level, seeding: Seeding) -> CostTerms:
        if seeding.background is None:
            return GRADIENT_TERMS
        inside = logistic(8 * (_WALL_GRADIENT - level.blur(level.gradients.mean(0), 1.0)))
        return replace(GRADIENT_TERMS, label_costs=background_edges(level, seeding, inside))


class BoundaryMap(WithLinks):
    """Another tool's boundaries are trusted as they are."""

    def terms(self, level: Level, seeding: Seeding) -> CostTerms:
        strength = level.features[0] - level.features[0].min()
        strength /= max(strength.max(), np.float32(1e-6))
        to_background = background_edges(level, seeding, logistic(15 * (0.35 - strength)))
        return CostTerms(0.0, -_MAP_CLIMB * strength, label_costs=to_background)
