"""What a cost model is. `presets.py` lists them."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dprobws.blocks import shrink_seeds
from dprobws.costs.settings import CostSettings
from dprobws.costs.terms import CostTerms
from dprobws.features.filters import shrink
from dprobws.features.level import Level
from dprobws.features.pyramid import Features


class Seeding(NamedTuple):
    """What a model is fitted to.

    Attributes
    ----------
    seeds
        In the shape of the level that is fitted, with at least one that is not 0.
    background
        The label that takes whatever is no object. It need not have seeds.
    link_similar
        Whether regions without seeds should take the label that they look like.
    excluded
        True on the pixels of accepted objects, which a model must not learn from.
    is_preview
        Whether a rougher answer now is better than the exact one later.
    whole
        If the level is a window, or has blocks of another size: the seeding of the coarse grid.
    """

    seeds: NDArray[Any]
    background: int | None = None
    link_similar: bool = False
    excluded: NDArray[np.bool_] | None = None
    is_preview: bool = False
    whole: "Seeding | None" = None

    def on_coarse_grid(self, features: Features) -> "Seeding":
        """The whole picture's seeding on `features.coarse`. Previews and results learn from it."""
        if self.whole or self.seeds.shape == features.coarse.shape:
            return self.whole or self
        steps, excluded = [features.coarse_step] * self.seeds.ndim, self.excluded
        if excluded is not None:
            excluded = shrink(excluded.astype(np.float32), steps) > 0.5
        return self._replace(seeds=shrink_seeds(self.seeds, steps), excluded=excluded)


class CostModel(Protocol):
    """Built once per picture and feature settings. Two threads may call `fit` at once."""

    def __init__(self, features: Features) -> None: ...

    def fit(self, level: Level, seeding: Seeding) -> CostTerms:
        """The costs on `features.full` or, for a preview, on `features.coarse` or a window.

        They depend on the arguments alone: not on earlier calls, nor on how labels are numbered.
        """


class PreviewGrid(NamedTuple):
    """The blocks that a preview needs for each mark, and the most that it has time for."""

    blocks_per_mark: int
    most_blocks: int


# Thin walls leak on blocks sooner than objects lose their shape, but their costs are quicker.
OBJECT_PREVIEWS = PreviewGrid(blocks_per_mark=500, most_blocks=120_000)
CELL_PREVIEWS = PreviewGrid(blocks_per_mark=1200, most_blocks=270_000)


@runtime_checkable
class InstanceModel(Protocol):
    """A cost model for many small objects, which the coarse grid may be too coarse for."""

    def preview_grid(self, coarse: Seeding) -> PreviewGrid | None:
        """Unless this is None, `fit` takes these seeds on blocks of any size."""


@runtime_checkable
class NetworkModel(Protocol):
    """A cost model with slow work of its own, which previews do not wait for."""

    def __init__(self, features: Features, settings: CostSettings) -> None: ...

    def fit(self, level: Level, seeding: Seeding) -> CostTerms: ...

    def is_ready(self) -> bool:
        """False while `fit` answers previews by other costs. This never waits."""
