"""The costs for strokes on a photograph or any other picture."""

from dprobws.costs.model import Seeding
from dprobws.costs.strokes.constants import Constants
from dprobws.costs.strokes.corrections import corrected
from dprobws.costs.strokes.pixels import pixel_terms
from dprobws.costs.strokes.posterior import Posterior, SeedCues, posterior
from dprobws.costs.strokes.region_graph import RegionGraph
from dprobws.costs.strokes.sorted_seeds import SortedSeeds
from dprobws.costs.terms import CostTerms
from dprobws.features.level import Level
from dprobws.features.pyramid import Features

_FITTED = Constants()


class StrokeModel:
    def __init__(self, features: Features) -> None:
        self._features, self._graph = features, RegionGraph(features)

    def fit(self, level: Level, coarse: Seeding) -> CostTerms:
        """The costs on any level, learnt from the seeding of the coarse grid."""
        graph = self._graph
        seeds = SortedSeeds.of(graph, self._features.coarse, coarse)
        prior, given_colour = posterior(graph, seeds, SeedCues.of(graph, seeds), _FITTED.posterior)
        learnt = Posterior(corrected(graph, seeds, prior, _FITTED.corrections), given_colour)
        return pixel_terms(self._features, graph, level, seeds.ids, learnt, _FITTED.pixels)
