"""The presets that are told what to look for: bright or dark objects, or their boundaries."""

from dataclasses import replace

import numpy as np

from dprobws.costs.cell_costs import cell_terms
from dprobws.costs.edge_presets import Gradient, WithLinks
from dprobws.costs.model import OBJECT_PREVIEWS, PreviewGrid, Seeding
from dprobws.costs.object_costs import object_terms
from dprobws.costs.seed_colours import ObjectColours, SeedColours
from dprobws.costs.terms import CostTerms
from dprobws.features.level import Level
from dprobws.features.pyramid import Features

_OBJECT_ASYMMETRY = 0.2
# In features of variance 1.
_LEAST_CONTRAST = 1e-3
_CLEAR_CONTRAST = 1.0


class BrightObjects:
    """Unless the background is named, it is the darkest label."""

    sign = 1

    def __init__(self, features: Features) -> None:
        self._features = features

    def preview_grid(self, coarse: Seeding) -> PreviewGrid | None:
        return None if coarse.link_similar else OBJECT_PREVIEWS

    def fit(self, level: Level, seeding: Seeding) -> CostTerms:
        appearance, background = self._appearance(level, seeding)
        if level.valid is not None and self.sign * appearance.contrast[0] < _CLEAR_CONTRAST:
            # What looked like a margin around a scene is the background of a single object.
            level = replace(level, valid=None)
            appearance, background = self._appearance(level, seeding)
        if self.sign * appearance.contrast[0] < _LEAST_CONTRAST:
            return Gradient(self._features).fit(level, seeding)
        on_background = seeding._replace(background=background)
        terms = object_terms(level, on_background, appearance.heights(level))
        return replace(terms, asymmetry=_OBJECT_ASYMMETRY)

    def _appearance(self, level: Level, seeding: Seeding) -> tuple[ObjectColours, int]:
        colours = SeedColours.of(replace(level, features=level.features[:1]), seeding.seeds)
        background = seeding.background
        if background is None:
            background = int(colours.listed.ids[np.argmin(self.sign * colours.means[:, 0])])
        if np.all(colours.listed.ids == background):
            return ObjectColours(np.zeros(1), np.zeros(1), np.eye(1)), background
        # The median may lie on the objects, if they fill the image.
        ground_quartile = np.quantile(colours.sample, 0.5 - self.sign / 4, 0)
        colours = colours._replace(median=ground_quartile)
        return colours.on_background(colours.rank(background))[0], background


class DarkObjects(BrightObjects):
    sign = -1


class DarkBoundaries(WithLinks):
    sign = 1

    def terms(self, level: Level, seeding: Seeding) -> CostTerms:
        return cell_terms(level, seeding, self.sign * level.features[0])


class BrightBoundaries(DarkBoundaries):
    sign = -1
