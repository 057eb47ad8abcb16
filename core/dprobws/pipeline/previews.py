"""Quick results: on the coarse grid, on a finer one for many small objects, or of a part."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from dprobws.blocks import block_centres, least_step
from dprobws.boxes import Box, overlap, padded
from dprobws.costs.settings import CostSettings, Stage
from dprobws.pipeline.caches import GridCaches, Maps, SeededGraph
from dprobws.pipeline.coarse_seeds import CoarseSeeds
from dprobws.pipeline.objects import Objects
from dprobws.pipeline.slices import on_slice, slice_pipeline, slice_seeds
from dprobws.pipeline.solution import Inputs, Variant
from dprobws.plane import Plane
from dprobws.result import Result
from dprobws.runtime.cache import LastValueCache

if TYPE_CHECKING:
    from dprobws.costs.model import Seeding
    from dprobws.features.level import Level
    from dprobws.pipeline.pipeline import Pipeline

# Pixels solved around a box, by the number of axes, so that errors at the border stay outside it.
_MARGIN = {2: 16, 3: 4}
# A preview of many small objects is upsampled to at most this many values.
_MOST_UPSAMPLED = 1_500_000


class _Blocks:
    """The features, seeds and objects on blocks of the size that was last asked for."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._seeds, self._objects = CoarseSeeds(shape), CoarseSeeds(shape, block_centres)
        self._level: LastValueCache[Level] = LastValueCache()

    def level(self, pipeline: Pipeline, costs: CostSettings, step: int) -> Level:
        full = pipeline.features(costs).full
        key = costs.up_to(Stage.FEATURES), step
        return self._level.get(key, lambda: full.shrunk([step] * len(full.shape)))

    def maps(self, objects: Objects, step: int) -> Maps:
        seeds = self._seeds.of(objects.seeds, step)
        if not objects.tiles:
            return Maps(seeds)
        # A block with a seed stays open, or the seed would be lost.
        return Maps(seeds, np.where(seeds, 0, self._objects.of(objects.tiles, step)))


class Previews:
    """The caches of one pipeline's previews. The pipeline is an argument, to avoid a cycle."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.caches, self._fine_caches = GridCaches(), GridCaches()
        self._coarse, self._fine, self._upsampled = (_Blocks(shape) for _ in range(3))
        self._slice: LastValueCache[tuple[Pipeline, CostSettings]] = LastValueCache()

    def of_whole(
        self, pipeline: Pipeline, inputs: Inputs, variant: Variant, coarse: bool = False
    ) -> tuple[Result, int]:
        """The result on blocks, and their side."""
        objects, features = pipeline.objects(inputs, True), pipeline.features(inputs.costs)
        step = features.coarse_step
        maps, result = self._coarse.maps(objects, step), None
        if objects.needs_solve:
            seeding = maps.seeding(inputs, is_preview=True)
            if not coarse and (fine_step := _fine_step(pipeline, inputs.costs, seeding)):
                return self._of_small_objects(pipeline, inputs, variant, seeding, fine_step)
            seeded = pipeline.seeded_graph(
                self.caches, features.coarse, inputs, variant.directed, lambda: seeding
            )
            result = seeded.result(variant.method, inputs.mu)
        return objects.added_to(result, variant.method, maps.objects, is_preview=True), step

    def _of_small_objects(
        self, pipeline: Pipeline, inputs: Inputs, variant: Variant, coarse: Seeding, step: int
    ) -> tuple[Result, int]:
        """Solved on blocks of `step`, and then upsampled along the image's edges."""
        from dprobws.pipeline.upsampling import upsampled

        objects, level = (
            pipeline.objects(inputs, True),
            self._fine.level(pipeline, inputs.costs, step),
        )
        maps = self._fine.maps(objects, step)
        seeding = maps.seeding(inputs, is_preview=True)._replace(whole=coarse)
        seeded = pipeline.seeded_graph(
            self._fine_caches, level, inputs, variant.directed, lambda: seeding
        )
        result = seeded.result(variant.method, inputs.mu)
        if (finer := least_step(inputs.seeds.shape, _MOST_UPSAMPLED)) < step:
            guide = self._upsampled.level(pipeline, inputs.costs, finer)
            result = upsampled(result, level, maps.seeds != 0, guide, step / finer)
            step = finer
            if objects.tiles:
                maps = self._upsampled.maps(objects, step)
        return objects.added_to(result, variant.method, maps.objects, is_preview=True), step

    def of_plane(
        self, pipeline: Pipeline, inputs: Inputs, variant: Variant, plane: Plane
    ) -> tuple[Result, int]:
        """One slice of a volume on a coarse grid of its own, and the side of its blocks."""
        flat, costs = self._slice.get(
            (plane, inputs.costs), lambda: slice_pipeline(pipeline, plane, inputs.costs)
        )
        objects, step = pipeline.objects(inputs, True), flat.features(costs).coarse_step
        ids = block_centres(on_slice(objects.tiles, plane), step) if objects.tiles else None
        result = None
        if objects.needs_solve:
            labels = self._coarse_graph(pipeline, inputs, variant).problem.solve("forest").labels
            volume_step = pipeline.features(inputs.costs).coarse_step
            seeds = slice_seeds(objects.seeds, plane, step, labels, volume_step)
            maps = Maps(seeds if ids is None else np.where(ids, 0, seeds), ids)
            if ids is None or maps.seeds.any():
                caches, inputs = flat.previews.caches, inputs._replace(costs=costs)
                level, seeding = flat.features(costs).coarse, maps.seeding(inputs, is_preview=True)
                seeded = flat.seeded_graph(caches, level, inputs, variant.directed, lambda: seeding)
                result = seeded.problem.solve(variant.method, inputs.mu)
        return objects.added_to(result, variant.method, ids, is_preview=True), step

    def of_box(self, pipeline: Pipeline, inputs: Inputs, variant: Variant, box: Box) -> Result:
        """A box at full resolution."""
        from dprobws.pipeline.region import cropped, solve_window

        shape, objects = inputs.seeds.shape, pipeline.objects(inputs, True)
        window, result = padded(box, _MARGIN[len(shape)], shape), None
        if objects.needs_solve and pipeline.features(inputs.costs).coarse_step == 1:
            whole = self.of_whole(pipeline, inputs, variant)[0]
            return cropped(whole, box)
        ids = objects.tiles.read(window) if objects.tiles else None
        if objects.needs_solve:
            coarse = self._coarse_graph(pipeline, inputs, variant)
            maps = Maps(objects.seeds.read(window), ids)
            result = solve_window(pipeline, inputs, variant, coarse, window, maps)
        result = objects.added_to(result, variant.method, ids, is_preview=True)
        return cropped(result, overlap(window, box))

    def _coarse_graph(self, pipeline: Pipeline, inputs: Inputs, variant: Variant) -> SeededGraph:
        objects, features = pipeline.objects(inputs, True), pipeline.features(inputs.costs)

        def read() -> Seeding:
            return self._coarse.maps(objects, features.coarse_step).seeding(inputs, is_preview=True)

        return pipeline.seeded_graph(self.caches, features.coarse, inputs, variant.directed, read)


def _fine_step(pipeline: Pipeline, costs: CostSettings, coarse: Seeding) -> int | None:
    """The side of the blocks for a preview of many small objects; None if there are too few."""
    from dprobws.costs.marks import mark_count
    from dprobws.costs.model import CELL_PREVIEWS, InstanceModel

    features, model = pipeline.features(costs), pipeline.model(costs)
    if features.coarse_step == 1 or coarse.seeds.ndim == 3 or not isinstance(model, InstanceModel):
        return None
    count, shape = mark_count(coarse.seeds), features.full.shape
    # Asking the model takes time, which a few strokes should not pay.
    grid = count * CELL_PREVIEWS.blocks_per_mark > coarse.seeds.size and model.preview_grid(coarse)
    if not grid or count * grid.blocks_per_mark <= coarse.seeds.size:
        return None
    enough = math.isqrt(math.prod(shape) // (count * grid.blocks_per_mark))
    return max(enough, least_step(shape, grid.most_blocks))
