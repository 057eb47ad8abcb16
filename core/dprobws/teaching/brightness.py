"""Bringing pictures of any type and exposure to the scale of the taught one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.filters import threshold_otsu

from dprobws.features import regions
from dprobws.features.filters import Floats, shrink
from dprobws.features.ranges import Mask, sample_places

Colour = NDArray[np.float64]

_SAMPLES = 2**11
# Objects stand out if their colours lie this many standard deviations from the background's.
_LEAST_SEPARATION = 2.0
# The background is the lowest value within this many radii.
_SURROUND = 3.0
# In blocks of a quarter of a radius, the window in which an object's side falls to the background.
_SIDE_WIDTH = 5
# A picture may be empty, so its noise and shading may grow to this many times the taught ones.
_MOST_NOISE_GAIN = 3.0
# Or, if that is more, to these shares of the objects' contrast.
_TOLERATED_NOISE = 1 / 12
_TOLERATED_SHADING = 0.25
# In transmitted light the background sets the gain, while the objects' contrast stays within this
# span of the taught one. Beyond it the gain follows the contrast, up to a limit.
_STAIN_SPAN = (0.7, 1.25)
_MOST_STAIN_GAIN = 2.0
# Stray light, as a share of the background. It bounds the optical density.
_FLARE = 0.05
# Without objects that stand out, a freer scaling must fit the taught colours this much better.
_BETTER_FIT = 0.6


class Normalisation(NamedTuple):
    """``(pixels - offset) / gain`` is on the taught picture's scale, with its background at 0."""

    offset: Colour
    gain: Colour


class _Levels(NamedTuple):
    background: Colour
    contrast: float
    noise: float
    shading: float


@dataclass(frozen=True, eq=False)
class Brightness:
    """The taught picture's intensities.

    Attributes
    ----------
    colours
        A sample of its pixels, as ``(pixels, channels)``.
    direction
        The unit vector from the background's colour toward the objects', if they stand out.
    has_areas
        Whether there are areas, any of which may fill a picture and hide the background.
    """

    colours: Floats
    direction: Colour | None
    levels: _Levels
    has_areas: bool

    @classmethod
    def of(
        cls,
        pictures: Sequence[Floats],
        objects: Sequence[Mask],
        backgrounds: Sequence[Mask],
        has_areas: bool,
        radii: Sequence[float],
    ) -> "Brightness":
        """Pictures have their channels first, and `radii` is an object's along each axis."""
        colours = np.concatenate([_sample(picture) for picture in pictures])
        outside = np.concatenate(list(map(_sample, pictures, backgrounds)))
        inside = [_sample(*pair) for pair in zip(pictures, objects, strict=True) if pair[1].any()]
        direction = _direction(np.concatenate(inside), outside) if inside else None
        if direction is not None and not has_areas:
            return cls(colours, direction, _measure(pictures, direction, radii), has_areas)
        spread = float(np.sqrt(colours.var(0, np.float64).sum())) or 1.0
        levels = _Levels(np.median(outside, 0).astype(float), 2 * spread, 0.0, 0.0)
        return cls(colours, direction, levels, has_areas)

    @property
    def is_absorbing(self) -> bool:
        """Whether the objects are dark on a lit background, as stains are."""
        return bool(
            self.direction is not None
            and self.direction.sum() < 0
            and self.levels.background.min() > 0
        )

    def normalisation(self, pieces: Sequence[Floats], radii: Sequence[float]) -> Normalisation:
        """One normalisation for a picture, from all of it or from some pieces."""
        taught = self.levels
        if self.direction is None or self.has_areas:
            return self._best_fit(np.concatenate([_sample(piece) for piece in pieces]))
        own = _measure(pieces, self.direction, radii)
        gain = own.contrast / taught.contrast
        if self.is_absorbing and own.background.min() > 0:
            lamps = own.background / taught.background
            stain = gain / lamps.mean()
            excess = stain / np.clip(stain, *_STAIN_SPAN)
            return Normalisation(own.background, lamps * max(excess, 1 / _MOST_STAIN_GAIN))
        allowed_noise = max(_MOST_NOISE_GAIN * taught.noise, _TOLERATED_NOISE * taught.contrast)
        allowed_shading = max(
            _MOST_NOISE_GAIN * taught.shading, _TOLERATED_SHADING * taught.contrast
        )
        gain = max(gain, own.noise / allowed_noise, own.shading / allowed_shading) or 1.0
        return Normalisation(own.background, np.full(len(own.background), gain))

    def planes(self, channels: Floats, normalisation: Normalisation) -> Floats:
        """Channels with the background near 0 and objects about 1 away. Stains become densities."""
        column = (-1,) + (1,) * (channels.ndim - 1)
        offset, gain = (np.asarray(part, np.float32).reshape(column) for part in normalisation)
        values = np.nan_to_num((channels - offset) / gain, nan=0)
        if not self.is_absorbing:
            return np.clip(values / np.float32(self.levels.contrast), -8, 8)
        white = self.levels.background.astype(np.float32).reshape(column)
        return np.log(1 + _FLARE, dtype=np.float32) - np.log(
            np.clip(1 + values / white, 0, 2) + np.float32(_FLARE)
        )

    def _best_fit(self, colours: Floats) -> Normalisation:
        """No change, a gain, or a gain and an offset: whichever gives the taught colours.

        Matching quantiles alone would go wrong when the areas' shares differ between pictures.
        """
        low, high = np.quantile(colours.mean(1), [0.01, 0.99])
        taught_low, taught_high = np.quantile(self.colours.mean(1), [0.01, 0.99])
        choices = [(0.0, 1.0)]
        if high > 0 and taught_high > 0:
            choices.append((0.0, high / taught_high))
        if high > low and taught_high > taught_low:
            gain = (high - low) / (taught_high - taught_low)
            choices.append((low - gain * taught_low, gain))
        tree = KDTree(self.colours)
        errors = [
            (tree.query((colours - offset) / gain)[0].mean() + self.levels.contrast / 100)
            / _BETTER_FIT**rank
            for rank, (offset, gain) in enumerate(choices)
        ]
        offset, gain = choices[int(np.argmin(errors))]
        background = self.levels.background
        return Normalisation(offset + gain * background, np.full(len(background), gain))


def _sample(channels: Floats, where: Mask | None = None) -> Floats:
    """Evenly spread pixels that have data, as ``(pixels, channels)``."""
    flat = channels.reshape(len(channels), -1)
    colours = flat[:, sample_places(flat.shape[1], _SAMPLES, where)].T
    colours = colours[np.isfinite(colours).all(1)]
    return colours if len(colours) else np.zeros((1, len(flat)), np.float32)


def _direction(inside: Floats, outside: Floats) -> Colour | None:
    difference = inside.mean(0, np.float64) - np.median(outside, 0)
    length = float(np.linalg.norm(difference))
    if not length:
        return None
    direction = difference / length
    low, middle, high = np.quantile(outside @ direction, [0.16, 0.5, 0.84])
    # A quantile, since a class of objects on the other side of the background must not be lost.
    lead = np.quantile(inside @ direction, 0.25) - middle
    return direction if lead > max(_LEAST_SEPARATION / 4 * (high - low), length / 8) else None


def _floors(relief: Floats, window: Sequence[int]) -> Floats:
    """The background's level under each block: the lowest value within `window`.

    An object that is wider than the window leaves a plateau there. Its sides are steep, unlike
    those of shading, so it is levelled to what surrounds it.
    """
    floors = ndimage.minimum_filter(relief, window)
    known = np.isfinite(relief)
    if not known.any():
        return floors
    low, high = np.quantile(floors[known], [0.05, 0.99])
    raised = known & (floors > (low + high) / 2)
    plateaus = ndimage.label(raised)[0]
    sides = raised & ndimage.binary_dilation(known & ~raised)
    feet = ndimage.minimum_filter(floors, _SIDE_WIDTH)
    drops = regions.means(plateaus * sides, np.where(sides, floors, 0) - np.where(sides, feet, 0))
    is_steep = np.isin(plateaus, np.flatnonzero(drops > (high - low) / 2)) & raised
    if not is_steep.any():
        return floors
    outside = ~ndimage.maximum_filter(is_steep, _SIDE_WIDTH)
    if not outside.any():
        return floors
    nearest = ndimage.distance_transform_edt(~outside, return_distances=False, return_indices=True)
    return np.minimum(floors, floors[*nearest])


def _measure(pieces: Sequence[Floats], direction: Colour, radii: Sequence[float]) -> _Levels:
    """The background's colour and noise, and the height of a typical object above it.

    Heights are measured from the local background, so that shading does not pass for objects.
    """
    steps = [max(1, round(radius / 4)) for radius in radii]
    window = [2 * round(_SURROUND * r / step) + 1 for r, step in zip(radii, steps, strict=True)]
    columns: list[tuple[NDArray[Any], ...]] = []
    for piece in pieces:
        intensity = np.tensordot(direction.astype(np.float32), piece, 1)
        roughness = np.abs(np.diff(intensity, axis=-1, append=intensity[..., -1:]))
        small, roughness = shrink(intensity, steps), shrink(roughness, steps)
        known = np.isfinite(small) & np.isfinite(roughness)
        smooth = ndimage.median_filter(np.where(known, small, np.inf), 3, axes=(-2, -1))
        known &= np.isfinite(smooth)
        floors = _floors(smooth, window)[known]
        columns.append(
            (smooth[known] - floors, floors, roughness[known], shrink(piece, steps)[:, known].T)
        )
    heights, floors, roughness, colours = map(np.concatenate, zip(*columns, strict=True))
    if not len(heights):
        return _Levels(np.zeros(len(direction)), 0.0, 0.0, 0.0)
    # The square root keeps a few very bright objects from drawing the threshold to themselves.
    roots = np.sqrt(heights)
    high = roots > threshold_otsu(roots)
    contrast = np.median(heights[high]) - np.median(heights[~high]) if high.any() else 0.0
    background = np.median(colours[~high], 0).astype(float)
    shading = np.ptp(np.quantile(floors, [0.05, 0.95]))
    return _Levels(background, float(contrast), float(np.median(roughness[~high])), float(shading))
