"""Seeds and objects on the grid of a preview, at the cost of what has changed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.blocks import block_counts, shrink_seeds
from dprobws.tiles import SEED_TYPE, LabelTiles


class CoarseSeeds:
    """Shrinks one version of a label map after another, redoing only the blocks that differ."""

    def __init__(
        self,
        shape: tuple[int, ...],
        shrink: Callable[[NDArray[Any], int], NDArray[Any]] = shrink_seeds,
    ) -> None:
        self._shape, self._shrink = shape, shrink
        self._last: tuple[int, LabelTiles, NDArray[np.int32]] | None = None

    def of(self, seeds: LabelTiles, step: int) -> NDArray[np.int32]:
        counts = block_counts(self._shape, [step] * len(self._shape))
        previous, coarse = LabelTiles(self._shape), np.zeros(counts, SEED_TYPE)
        if (last := self._last) and last[0] == step:
            previous, coarse = last[1], last[2].copy()
        for box in seeds.differences(previous):
            blocks = tuple(slice(part.start // step, -(-part.stop // step)) for part in box)
            pixels = seeds.read(
                tuple(
                    slice(part.start * step, min(part.stop * step, size))
                    for part, size in zip(blocks, self._shape, strict=True)
                )
            )
            largest = pixels.max()  # A wide brush leaves most boxes all of one label.
            coarse[blocks] = largest if pixels.min() == largest else self._shrink(pixels, step)
        self._last = step, seeds, coarse
        return coarse
