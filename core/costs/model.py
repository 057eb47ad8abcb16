"""The cost model of one image."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.core.costs.settings import CostSettings
from dprobws.core.graph import GRID_STEPS, Graph, step_slices

PREVIEW_PIXELS = 180**2


class CostModel:
    """Everything about an image's costs that does not depend on the seeds."""

    def __init__(
        self,
        image: NDArray[Any],
        spatial_shape: Sequence[int],
        settings: CostSettings,
        spacing: Sequence[float] | None = None,
    ) -> None:
        self.shape = tuple(spatial_shape)
        self.settings = settings
        pixels = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        self._pixels = pixels.reshape(*self.shape, -1) / (pixels.std() or 1)
        self.preview_step = math.ceil(
            (math.prod(self.shape) / PREVIEW_PIXELS) ** (1 / len(self.shape))
        )

    def graph(self, seeds: NDArray[Any]) -> Graph:
        """The graph that `segment` solves for these seeds."""
        return self._graph(self._pixels)

    def preview_graph(self, small_seeds: NDArray[Any]) -> Graph:
        """The graph on blocks of `preview_step` pixels, for seeds from `shrink_seeds`."""
        return self._graph(self._pixels[(slice(None, None, self.preview_step),) * len(self.shape)])

    def _graph(self, pixels: NDArray[np.float32]) -> Graph:
        count = 6 if len(self.shape) == 3 else self.settings.neighbours
        costs = np.zeros((count, *pixels.shape[:-1]))
        for plane, step in zip(costs, GRID_STEPS[count, len(self.shape)], strict=True):
            tails, heads = step_slices(step)
            change = pixels[heads] - pixels[tails]
            lean = 1 - 0.2 * min(self.settings.direction, 1) * np.sign(change.sum(-1))
            plane[tails] = np.minimum(20 * lean * np.linalg.norm(change, axis=-1), 30)
        return Graph.from_grid(costs, copy=False)
