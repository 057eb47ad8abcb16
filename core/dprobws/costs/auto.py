"""The default costs: those for strokes and for many like objects, mixed as the seeds suggest."""

import numpy as np

from dprobws.costs.cell_costs import cell_terms
from dprobws.costs.instances import Instances, recognise
from dprobws.costs.model import CELL_PREVIEWS, OBJECT_PREVIEWS, PreviewGrid, Seeding
from dprobws.costs.object_costs import object_terms
from dprobws.costs.seed_colours import SeedColours
from dprobws.costs.seed_list import SeedList
from dprobws.costs.strokes.linking import linking_terms
from dprobws.costs.strokes.model import StrokeModel
from dprobws.costs.terms import GRADIENT_TERMS, CostTerms, mixed
from dprobws.features.level import Level
from dprobws.features.pyramid import Features
from dprobws.runtime.cache import cached_property

# Between these numbers of labels, superpixels become too few to tell them apart, and the plain
# gradient takes over from the stroke model.
_MANY_LABELS = (200, 400)


class Auto:
    def __init__(self, features: Features) -> None:
        self._features = features
        self._last: tuple[Seeding, Instances] | None = None

    @cached_property
    def _strokes(self) -> StrokeModel:
        return StrokeModel(self._features)

    def _recognise(self, coarse: Seeding) -> Instances:
        """Kept, since a preview asks for its grid and then fits the same seeding."""
        last = self._last
        if last is None or last[0] is not coarse:
            last = self._last = coarse, recognise(self._features.coarse, coarse)
        return last[1]

    def preview_grid(self, coarse: Seeding) -> PreviewGrid | None:
        found = self._recognise(coarse)
        if found.weight < 1:  # The stroke model has a share, and that is tied to the coarse grid.
            return None
        return OBJECT_PREVIEWS if found.object_weight else CELL_PREVIEWS

    def fit(self, level: Level, seeding: Seeding) -> CostTerms:
        coarse = seeding.on_coarse_grid(self._features)
        found = self._recognise(coarse)

        def learnt() -> CostTerms:
            if seeding.link_similar:
                return linking_terms(self._features, level, seeding)
            return self._strokes.fit(level, coarse)

        def for_strokes() -> CostTerms:
            share = np.interp(len(SeedList.of(coarse.seeds).ids), _MANY_LABELS, (0, 1))
            return mixed(learnt, lambda: GRADIENT_TERMS, share)

        return mixed(for_strokes, lambda: _instance_terms(level, seeding, found), found.weight)


def _instance_terms(level: Level, seeding: Seeding, found: Instances) -> CostTerms:
    """The costs for objects on a background, for cells between walls, or a mixture of both."""

    def objects() -> CostTerms:
        if level.window and np.isin(seeding.seeds, [0, found.background]).all():
            return GRADIENT_TERMS
        # Coarse blocks mix the colours of small objects with the background's.
        colours = SeedColours.of(level, seeding.seeds)
        appearance, _ = colours.on_background(colours.rank(found.background))
        on_background = seeding._replace(background=found.background)
        return object_terms(level, on_background, appearance.heights(level))

    total = found.cell_weight + found.object_weight
    share = found.cell_weight / total if found.object_weight else 1
    return mixed(objects, lambda: cell_terms(level, seeding, found.cells.heights(level)), share)
