"""The one path from a picture to a result. The library, the commands and the window all use it.

Each stage keeps its last value only; docs/architecture.md lists them. Previews have caches of their
own for the stages that depend on seeds, so they neither wait for an exact result nor affect it.

A picture that is too large to solve whole has a pipeline for each of its working regions.
"""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from dprobws.boxes import Box
from dprobws.costs.presets import model_class
from dprobws.costs.settings import CostSettings, Stage
from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.pipeline.caches import GridCaches, Maps, SeededGraph
from dprobws.pipeline.objects import Objects
from dprobws.pipeline.previews import Previews
from dprobws.pipeline.solution import Inputs, Solution, Variant
from dprobws.pipeline.working_regions import WorkingRegions
from dprobws.plane import Plane
from dprobws.result import Result, check_method
from dprobws.runtime.cache import LastValueCache
from dprobws.runtime.memory import require_memory
from dprobws.tiles import SEED_TYPE, LabelTiles

if TYPE_CHECKING:  # These load numba, which the window must not wait for.
    from dprobws.costs.model import CostModel, Seeding
    from dprobws.costs.terms import CostTerms
    from dprobws.features.level import Level
    from dprobws.features.pyramid import Features
    from dprobws.graph import Graph

# The peak of a whole segmentation, by the number of spatial axes.
BYTES_PER_PIXEL = {2: 330, 3: 450}
# A volume of objects on a background needs no multigrid. So only a volume that lacks even this much
# is refused before its costs are known, and the solvers check for the rest.
_LEAST_BYTES_PER_PIXEL = BYTES_PER_PIXEL | {3: 200}


def require_room(shape: Sequence[int], per_pixel: dict[int, int] = BYTES_PER_PIXEL) -> None:
    """Refuse, before any work, an image whose segmentation cannot fit in memory."""
    count = math.prod(shape)
    require_memory(per_pixel[len(shape)] * count, count, "Segmenting this image")


def has_room(shape: Sequence[int]) -> bool:
    """Whether an image of this shape can be solved whole in the memory that is free."""
    try:
        require_room(shape)
    except InputError:
        return False
    return True


def result_key(inputs: Inputs, variant: Variant) -> Hashable:
    """Equal for two sets of inputs only if `variant` has the same result for both."""
    check_method(variant.method)
    return variant, inputs if variant.method == "dprobws" else inputs._replace(mu=math.inf)


class Pipeline:
    """Segments one picture, doing each piece of work once. Any thread may call it.

    With `in_regions`, and for a picture that is not in memory, only working regions are solved.
    """

    def __init__(self, picture: Picture, in_regions: bool = False) -> None:
        self.picture = picture
        self.in_regions = in_regions or not picture.is_in_memory
        self._regions = WorkingRegions(picture, Pipeline)
        self._features: LastValueCache[Features] = LastValueCache()
        self._model: LastValueCache[CostModel] = LastValueCache()
        self._full, self.previews = GridCaches(), Previews(picture.spatial_shape)
        self._solutions: dict[Variant, LastValueCache[Solution]] = defaultdict(LastValueCache)

    def features(self, costs: CostSettings) -> Features:
        from dprobws.features.pyramid import Features

        def build() -> Features:
            if self.in_regions:
                raise InputError("this needs the whole image's graph, which is too large to build")
            require_room(self.picture.spatial_shape, _LEAST_BYTES_PER_PIXEL)
            return Features(
                self.picture, costs.channels, costs.smoothing, costs.neighbours, costs.boundary_map
            )

        return self._features.get(costs.up_to(Stage.FEATURES), build)

    def model(self, costs: CostSettings) -> CostModel:
        from dprobws.costs.model import NetworkModel

        def build() -> CostModel:
            kind, features = model_class(costs.model), self.features(costs)
            return kind(features, costs) if issubclass(kind, NetworkModel) else kind(features)

        return self._model.get((costs.up_to(Stage.MODEL), costs.may_download), build)

    def objects(self, inputs: Inputs, coarse: bool = False) -> Objects:
        """The accepted objects and the repaired ones. Previews have a cache of their own."""
        key = inputs._replace(mu=0, costs=inputs.costs.up_to(Stage.FEATURES))
        caches = self.previews.caches if coarse else self._full
        return caches.objects.get(key, lambda: Objects.of(self.picture, inputs))

    def graph(self, inputs: Inputs, directed: bool = True) -> Graph:
        """The graph of the open labels, in which objects have no edges."""
        objects = self.objects(inputs)
        if objects.tiles and not objects.seeds:  # No model can be fitted, and none is needed.
            from dprobws.costs.terms import CostTerms

            level, walls = self.features(inputs.costs).full, objects.tiles.read() != 0
            return CostTerms(0.0).graph(level, objects.seeds.read(), 0.0, None, walls)
        return self._full_graph(inputs, directed, objects).graph

    def region_graph(self, inputs: Inputs, box: Box) -> Graph:
        """The directed graph of one of the working regions in a result."""
        return self._regions.graph(inputs, self.objects(inputs), box)

    def solve(self, inputs: Inputs, variant: Variant) -> Solution:
        """The exact result. It reports progress, so it can be cancelled."""

        def build() -> Solution:
            objects, result, seconds = self.objects(inputs), None, 0.0
            if self.in_regions:
                started = time.perf_counter()
                large = self._regions.result(inputs, objects, variant)
                return Solution(variant, large, time.perf_counter() - started)
            if objects.needs_solve:
                seeded = self._full_graph(inputs, variant.directed, objects)
                is_walker = variant.method == "dprobws" and inputs.mu < math.inf
                shared = 0 if is_walker else seeded.contraction_seconds
                problem, started = seeded.problem, time.perf_counter()
                result = problem.solve(variant.method, inputs.mu)
                seconds = shared + time.perf_counter() - started
            ids = objects.tiles.read() if objects.tiles else None
            return Solution(variant, objects.added_to(result, variant.method, ids), seconds)

        return self._solutions[variant].get(result_key(inputs, variant), build)

    def cached(self, inputs: Inputs, variant: Variant) -> Solution | None:
        """What `solve` would return, if it has been computed. This never waits."""
        return self._solutions[variant].peek(result_key(inputs, variant))

    def preview(
        self,
        inputs: Inputs,
        variant: Variant,
        plane: Plane | None = None,
        box: Box | None = None,
        coarse: bool = False,
    ) -> Solution:
        """A quick result: of the whole on blocks, of one `plane`, or of a `box` in full detail.

        With `coarse` the whole is on the coarse grid, even if that is too coarse for its objects.
        """
        check_method(variant.method)
        started, previews = time.perf_counter(), self.previews
        result: Result
        if self.in_regions:
            large = self._regions.result(inputs, self.objects(inputs, True), variant, box is None)
            result, step, plane = large.cropped(box) if box else large, 1, None
        elif box is not None:
            result, step = previews.of_box(self, inputs, variant, box), 1
        elif plane is not None:
            result, step = previews.of_plane(self, inputs, variant, plane)
        else:
            result, step = previews.of_whole(self, inputs, variant, coarse)
        return Solution(variant, result, time.perf_counter() - started, True, step, plane, box)

    def warm_up(self, costs: CostSettings) -> None:
        """Do the work that needs no seeds and load the kernels, ahead of the first stroke."""
        if self.in_regions:
            self._regions.warm_up(costs)
            return
        features = self.features(costs)
        if not self.picture.is_volume:
            _ = features.full.gradients  # Or the first preview of a box would wait for them.
        seeds = np.zeros(features.coarse.shape, SEED_TYPE)
        seeds.flat[[0, -1]] = 1, 2
        inputs = Inputs(LabelTiles(self.picture.spatial_shape), costs, 1)
        seeding = Maps(seeds).seeding(inputs, is_preview=True)
        seeded = self.seeded_graph(GridCaches(), features.coarse, inputs, True, lambda: seeding)
        seeded.problem.solve("forest" if self.picture.is_volume else "dprobws")

    def _full_graph(self, inputs: Inputs, directed: bool, objects: Objects) -> SeededGraph:
        def read() -> Seeding:
            ids = objects.tiles.read() if objects.tiles else None
            return Maps(objects.seeds.read(), ids).seeding(inputs, is_preview=False)

        level = self.features(inputs.costs).full
        return self.seeded_graph(self._full, level, inputs, directed, read)

    def seeded_graph(
        self,
        caches: GridCaches,
        level: Level,
        inputs: Inputs,
        directed: bool,
        read: Callable[[], Seeding],
    ) -> SeededGraph:
        """The graph on `level`. `read` is called only if `caches` lack it."""
        from dprobws.costs.links import with_background
        from dprobws.costs.model import NetworkModel

        costs, model = inputs.costs, self.model(inputs.costs)
        is_preview = caches is not self._full
        is_stand_in = is_preview and isinstance(model, NetworkModel) and not model.is_ready()

        def fit() -> tuple[CostTerms, Seeding]:
            seeding = read()
            return with_background(model.fit(level, seeding), seeding), seeding

        def build() -> SeededGraph:
            fit_key = key._replace(costs=costs.up_to(Stage.FIT))
            terms, seeding = caches.fit.get((fit_key, is_stand_in), fit)
            direction = costs.direction if directed else 0.0
            graph = terms.graph(level, seeding.seeds, direction, costs.levels, seeding.excluded)
            return SeededGraph(graph, seeding)

        key = inputs._replace(mu=0)
        return caches.graphs[directed].get((key, is_stand_in), build)
