"""A solution's values at the samples of a viewport."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.large_result import LargeResult, WorkingRegion
from dprobws.pipeline.solution import Solution
from dprobws.rendering.tile_sampler import TileSampler
from dprobws.rendering.viewport import Viewport
from dprobws.result import Result
from dprobws.runtime.cache import cached_property


class Sampled:
    """Maps in the shape of the viewport. Each is made when it is asked for."""

    def __init__(self, solution: Solution, viewport: Viewport, objects: TileSampler) -> None:
        self.solution, self._objects = solution, objects
        self._viewport = viewport.flat if solution.plane else viewport
        self.label_ids = solution.result.label_ids

    @cached_property
    def labels(self) -> NDArray[Any]:
        return self._map(lambda result: result.labels, lambda ids: ids)

    @property
    def confidence(self) -> NDArray[Any]:
        return self._map(lambda result: result.confidence, lambda ids: np.float32(ids != 0))

    @property
    def bits(self) -> NDArray[Any]:
        """The entropy, or else among a hundred labels an even split of two would look sure."""
        nats = self._map(
            lambda result: result._entropy, lambda ids: np.zeros(ids.shape, np.float32)
        )
        return nats / np.float32(math.log(2))

    @property
    def tied(self) -> NDArray[Any] | None:
        results = [self.solution.result, *(region.result for region in self._regions)]
        if all(result is None or result.tied is None for result in results):
            return None
        return self._map(lambda result: result.tied, lambda ids: np.zeros(ids.shape, bool))

    def probability(self, label: int) -> NDArray[Any]:
        def of(result: Result) -> NDArray[Any]:
            return self.solution.probability(label, result)

        return self._map(of, lambda ids: np.float32(ids == label))

    @property
    def _regions(self) -> tuple[WorkingRegion, ...]:
        result, detail = self.solution.result, self.solution.detail
        if isinstance(result, LargeResult):
            return result.regions
        return (WorkingRegion(detail.box, detail.result),) if detail and detail.box else ()

    def _map(
        self, of: Callable[[Result], Any], where_certain: Callable[[NDArray[Any]], Any]
    ) -> NDArray[Any]:
        """`where_certain` gives the values from the ids, outside a large result's regions."""
        result, viewport = self.solution.result, self._viewport
        if isinstance(result, LargeResult):
            ids = self._objects.sample(result.objects, viewport).astype(np.int32)
            values = where_certain(np.where(ids, ids, np.int32(result.background or 0)))
        else:
            values = viewport.sample(of(result), self.solution.step)
            values = values.copy() if self._regions else values
        for region in self._regions:
            if region.result and (within := viewport.within(region.box)):
                place, local = within
                if (own := of(region.result)) is not None:
                    values[place] = local.sample(own, region.step)
        return values
