"""From any picture to the classifier's features: its channels, scale and normalisation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dprobws.blocks import block_centres
from dprobws.errors import InputError
from dprobws.features import regions
from dprobws.features.filters import Floats, shrink
from dprobws.image import Picture, proportions
from dprobws.runtime.memory import require_memory
from dprobws.teaching.brightness import Brightness, Normalisation
from dprobws.teaching.examples import Example
from dprobws.teaching.pixel_features import pixel_features

# In pixels: the scale of the features where there are only areas.
_AREA_RADIUS = 8.0
_LEAST_RADIUS = 2.5
# Larger objects are found on blocks of pixels, with at least this many to a radius.
_BLOCKS_PER_RADIUS = 16
_BYTES_PER_BLOCK = 160
_BYTES_PER_CHANNEL = 28
# Larger magnitudes are markers for missing data.
_LARGEST_VALUE = 1e30


@dataclass(frozen=True)
class Grid:
    """The blocks on which one picture's objects are found. Lengths are in the finest blocks."""

    steps: tuple[int, ...]
    """The pixels in a block along each axis."""
    spacing: tuple[float, ...]
    radius: float
    """Of a typical object."""

    @property
    def radii(self) -> tuple[float, ...]:
        """The radius in blocks along each axis."""
        return tuple(self.radius / step for step in self.spacing)

    @property
    def usual_size(self) -> float:
        """The blocks in a typical object."""
        return regions.ball_volume(self.radius, len(self.steps)) / math.prod(self.spacing)

    def sample(self, values: np.ndarray) -> np.ndarray:
        """One pixel from the middle of each block."""
        return block_centres(values, self.steps)

    def any(self, mask: np.ndarray) -> np.ndarray:
        """The blocks that hold any pixel of `mask`."""
        return shrink(mask.astype(np.float32), self.steps) > 0


@dataclass(frozen=True, eq=False)
class Scale:
    """The size of the taught objects, in the finest pixels of the first taught picture."""

    radius: float
    spacing: tuple[float, ...]
    pixel_size: float | None
    unit: str | None

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Scale":
        first = examples[0].picture
        pixel_size = min(first.spacing) if first.spacing else None
        scale = cls(_AREA_RADIUS, proportions(first), pixel_size, first.unit)
        volumes = np.concatenate(
            [
                regions.sizes(example.objects)[1:] * math.prod(scale._spacing(example.picture))
                for example in examples
            ]
        )
        if not len(volumes):
            return scale
        radius = regions.ball_radius(np.median(volumes), len(scale.spacing))
        return replace(scale, radius=max(float(radius), _LEAST_RADIUS))

    def grid(self, picture: Picture) -> Grid:
        spacing = self._spacing(picture)
        steps = tuple(max(1, int(self.radius / size / _BLOCKS_PER_RADIUS)) for size in spacing)
        blocks = np.multiply(spacing, steps)
        finest = float(blocks.min())
        return Grid(steps, tuple((blocks / finest).tolist()), self.radius / finest)

    def _spacing(self, picture: Picture) -> tuple[float, ...]:
        """A picture's spacing in the taught picture's finest pixels."""
        if len(picture.spatial_shape) != len(self.spacing):
            own, taught = ("a volume", "flat") if picture.is_volume else ("flat", "a volume")
            raise InputError(f"this image is {own}, but the taught one is {taught}")
        if picture.spacing is None:
            return self.spacing
        if self.pixel_size and self.unit and picture.unit == self.unit:
            return tuple(size / self.pixel_size for size in picture.spacing)
        return proportions(picture)


@dataclass(frozen=True, eq=False)
class Appearance:
    """What turns any picture of the taught kind into comparable features.

    Attributes
    ----------
    channel_count
        Without alpha, and 1 for grey that is stored as colour.
    weights
        Mix the normalised channels into the plane whose slopes and curvatures are features.
    """

    scale: Scale
    channel_count: int
    brightness: Brightness
    weights: Floats

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Appearance":
        scale = Scale.of(examples)
        count = max(_channel_count(example.picture) for example in examples)
        pictures, objects, backgrounds = [], [], []
        for example in examples:
            grid = scale.grid(example.picture)
            pictures.append(read_channels(example.picture, count, grid.steps))
            objects.append(grid.sample(example.objects) > 0)
            backgrounds.append(grid.sample(example.segmented) == example.background.id)
        has_areas = any(example.areas for example in examples)
        brightness = Brightness.of(pictures, objects, backgrounds, has_areas, grid.radii)
        weights = np.full(count, 1 / math.sqrt(count), np.float32)
        if brightness.direction is not None:
            colours = [
                brightness.planes(picture, brightness.normalisation([picture], grid.radii))[:, own]
                for picture, own in zip(pictures, objects, strict=True)
            ]
            contrast = np.concatenate(colours, 1).mean(1)
            weights = contrast / max(np.square(contrast).sum(), np.float32(1e-6))
        return cls(scale, count, brightness, weights)

    def of_even_colours(self, colours: Floats) -> Floats:
        """``(pixels, features)`` inside wide, even regions of these ``(pixels, channels)``."""
        ndim = len(self.scale.spacing)
        units = np.eye(self.channel_count, dtype="f4").reshape(-1, self.channel_count, *(1,) * ndim)
        rows = [pixel_features(unit, self.weights, 1.0, (1.0,) * ndim).ravel() for unit in units]
        return colours @ np.array(rows)

    @property
    def haze(self) -> Floats:
        """What an even haze as strong as the objects adds to every feature."""
        return self.of_even_colours(self.weights / np.square(self.weights).sum())

    def noise(self, grid: Grid) -> Floats:
        """``(pixels, features)`` of white noise that is as strong as the objects."""
        shape = (self.channel_count, *(64 if len(grid.steps) == 2 else 16 for _ in grid.steps))
        planes = np.random.default_rng(0).standard_normal(shape, np.float32)
        planes /= np.linalg.norm(self.weights)
        features = pixel_features(planes, self.weights, grid.radius, grid.spacing)
        return features.reshape(len(features), -1).T

    def normalisation(self, pictures: Sequence[Picture]) -> Normalisation:
        grid = self.scale.grid(pictures[0])
        pieces = [read_channels(picture, self.channel_count, grid.steps) for picture in pictures]
        return self.brightness.normalisation(pieces, grid.radii)

    def features(self, picture: Picture, normalisation: Normalisation | None = None) -> Floats:
        """``(features, *blocks)``. The first are the normalised channels, barely blurred."""
        grid = self.scale.grid(picture)
        count = math.prod(picture.spatial_shape)
        per_block = _BYTES_PER_BLOCK + _BYTES_PER_CHANNEL * self.channel_count
        require_memory(per_block * count // math.prod(grid.steps), count, "Finding objects")
        channels = read_channels(picture, self.channel_count, grid.steps)
        normalisation = normalisation or self.brightness.normalisation([channels], grid.radii)
        planes = self.brightness.planes(channels, normalisation)
        return pixel_features(planes, self.weights, grid.radius, grid.spacing)


def _without_alpha(picture: Picture) -> np.ndarray:
    return picture.channels[..., :-1] if picture.has_alpha else picture.channels


def _channel_count(picture: Picture) -> int:
    values = _without_alpha(picture)
    is_grey = values.shape[-1] == 3 and all(
        np.array_equal(values[..., 0], values[..., other], equal_nan=True) for other in (1, 2)
    )
    return 1 if is_grey else values.shape[-1]


def read_channels(picture: Picture, count: int, steps: Sequence[int]) -> Floats:
    """The block means of `count` channels, channels first, with NaN where there is no data."""
    values = _without_alpha(picture)
    if count not in (values.shape[-1], _channel_count(picture)):
        raise InputError(
            f"this image has {values.shape[-1]} channel(s), but the taught one has {count}"
        )
    with np.errstate(over="ignore"):
        channels = np.moveaxis(values[..., :count], -1, 0).astype(np.float32, order="C")
    if values.dtype.kind == "f":
        channels[np.abs(channels) > _LARGEST_VALUE] = np.nan
    return shrink(channels, steps)
