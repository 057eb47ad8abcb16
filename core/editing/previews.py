"""Quick answers on a grid of blocks, whose cost does not grow with the picture."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.core.costs.model import CostModel
from dprobws.core.costs.shrink import shrink_seeds
from dprobws.core.editing.latest import Latest
from dprobws.core.editing.plane import Plane, on_plane, slice_shape
from dprobws.core.editing.tiles import SEED_TYPE, Box, SeedTiles
from dprobws.core.files.picture import Picture
from dprobws.core.result import Result
from dprobws.core.solvers.problem import Problem


class SmallSeeds:
    """Shrinks one version of the seeds after another, redoing only the blocks that differ."""

    def __init__(self, shape: tuple[int, ...], step: int) -> None:
        self._step = step
        self._last = SeedTiles(shape), np.zeros([-(-size // step) for size in shape], SEED_TYPE)

    def of(self, seeds: SeedTiles) -> NDArray[np.int32]:
        shrunk, small = self._last
        small, step = small.copy(), self._step
        for box in seeds.differences(shrunk):
            blocks = tuple(slice(part.start // step, -(-part.stop // step)) for part in box)
            small[blocks] = shrink_seeds(seeds.read(self._pixels_of(blocks, seeds.shape)), step)
        self._last = seeds, small
        return small

    def _pixels_of(self, blocks: Box, shape: tuple[int, ...]) -> Box:
        return tuple(
            slice(part.start * self._step, min(part.stop * self._step, size))
            for part, size in zip(blocks, shape, strict=True)
        )


class Previewer:
    """The previews of one picture under one set of costs."""

    def __init__(self, picture: Picture, model: CostModel) -> None:
        self._picture = picture
        self._model = model
        self._small_seeds = SmallSeeds(picture.spatial_shape, model.preview_step)
        self._problem: Latest[Problem] = Latest()
        self._slice_model: Latest[CostModel] = Latest()

    def solve(
        self, seeds: SeedTiles, method: str, mu: float, plane: Plane | None
    ) -> tuple[Result, int]:
        """A result, and the size of its blocks."""
        problem = self._problem.get(
            seeds, lambda: _problem(self._model, self._small_seeds.of(seeds))
        )
        if plane is None:
            return problem.solve(method, mu), self._model.preview_step
        slice_shape(seeds.shape, plane)
        model = self._slice_model.get(plane, lambda: self._model_of_slice(plane))
        box = list(seeds.whole)
        box[plane.axis] = slice(plane.position, plane.position + 1)
        own = shrink_seeds(seeds.read(tuple(box)).squeeze(plane.axis), model.preview_step)
        return _problem(model, own).solve(method, mu), model.preview_step

    def _model_of_slice(self, plane: Plane) -> CostModel:
        picture, settings = self._picture, self._model.settings
        if settings.boundary_map is not None:
            settings = replace(settings, boundary_map=on_plane(settings.boundary_map, plane))
        spacing = picture.spacing and tuple(np.delete(picture.spacing, plane.axis))
        shape = slice_shape(picture.spatial_shape, plane)
        return CostModel(on_plane(picture.pixels, plane), shape, settings, spacing)


def _problem(model: CostModel, small_seeds: NDArray[Any]) -> Problem:
    return Problem(model.preview_graph(small_seeds), small_seeds)
