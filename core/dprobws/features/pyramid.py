"""The features of one picture, at full resolution and on a coarse grid."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from dprobws.blocks import least_step
from dprobws.errors import InputError
from dprobws.features.channels import feature_planes, noise_level
from dprobws.features.filters import Floats, shrink
from dprobws.features.level import Level
from dprobws.features.quantisation import Bins, Palette
from dprobws.image import Picture, proportions
from dprobws.runtime.cache import cached_property

# The most blocks in the coarse grid, by the number of spatial axes.
_COARSE_BLOCKS = {2: 180**2, 3: 44**3}
# Pixels of blur per unit of noise above a floor. Noise is a share of the range of values.
_BLUR_PER_NOISE, _NOISE_FLOOR = 12.0, 0.02


def coarse_step(shape: Sequence[int]) -> int:
    """The side of a block of the coarse grid, in pixels."""
    return least_step(shape, _COARSE_BLOCKS[len(shape)])


class Features:
    """The arguments after `picture` are those of `CostSettings`."""

    def __init__(
        self,
        picture: Picture,
        channels: Sequence[int] | None = None,
        smoothing: float = 0.0,
        neighbours: int = 4,
        boundary_map: NDArray[Any] | None = None,
    ) -> None:
        self.picture, self.channels = picture, channels
        shape = picture.spatial_shape
        if not picture.pixels.size:
            raise InputError(f"the image is empty: it has shape {picture.pixels.shape}")
        if boundary_map is None:
            planes, valid = feature_planes(picture.read(), channels, picture.has_alpha)
        elif boundary_map.shape == shape:
            planes, valid = feature_planes(boundary_map[..., None], logarithmic=False)
        else:
            raise InputError(
                f"the boundary map has shape {boundary_map.shape}, but the image {shape}"
            )
        spacing = proportions(picture)
        level = Level(planes, spacing, 6 if picture.is_volume else neighbours, valid)
        denoising = _BLUR_PER_NOISE * max(noise_level(planes, valid) - _NOISE_FLOOR, 0)
        self.full = replace(level, features=level.blur(planes, math.hypot(smoothing, denoising)))
        self.coarse_step = coarse_step(shape)

    @cached_property
    def coarse(self) -> Level:
        """Blocks of `coarse_step` pixels a side. For a small picture this is `full` itself."""
        return self.full.shrunk([self.coarse_step] * len(self.full.shape))

    def is_full(self, level: Level) -> bool:
        """Whether `level` has the full resolution, if only in a window."""
        return level.window is not None or level.shape == self.full.shape

    def coarse_steps(self, level: Level) -> list[int]:
        """How many of `level`'s pixels a coarse block has along each axis."""
        return [self.coarse_step if self.is_full(level) else 1] * len(level.shape)

    @cached_property
    def coarse_texture(self) -> Floats:
        """Each block's mean change of colour from one pixel to the next, at full resolution."""
        return shrink(self.full.changes, self.coarse_steps(self.full)).mean(0)

    @cached_property
    def palette(self) -> Palette:
        return Palette.of(self.coarse.features)

    def bins(self, level: Level) -> Bins:
        """Each pixel's entry in the palette."""
        if level.window:
            return self.palette.bins(level.features)
        return self._full_bins if self.is_full(level) else self._coarse_bins

    @cached_property
    def _coarse_bins(self) -> Bins:
        return self.palette.bins(self.coarse.features)

    @cached_property
    def _full_bins(self) -> Bins:
        return self.palette.bins(self.full.features)
