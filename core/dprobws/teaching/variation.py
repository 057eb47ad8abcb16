"""Random changes to the pixel classifier's samples, so that it copes with other pictures."""

import numpy as np

from dprobws.features.filters import Floats
from dprobws.features.ranges import Mask
from dprobws.teaching.appearance import Appearance, Grid
from dprobws.teaching.pixel_features import colour_rows

# Standard deviations. Haze and noise are shares of the objects' contrast.
_GAIN_SPREAD = 0.3
_HAZE_SPREAD = 0.06
_NOISE_SPREAD = 0.06
_TINT_SPREAD = 0.15
# Areas may differ in nothing but brightness, so with them only this share of the changes is used.
_STRENGTH_WITH_AREAS = 0.3
# This share of the cores' samples is made flat, as the inside of a much larger object is.
_FLAT_SHARE = 0.1


def vary(
    samples: Floats, is_core: Mask, appearance: Appearance, grid: Grid, random: np.random.Generator
) -> None:
    """Change ``(pixels, features)`` in place."""
    brightness = appearance.brightness
    # Only where objects stand out does their contrast alone tell them from all else.
    if brightness.direction is not None and not brightness.has_areas:
        rows = colour_rows(appearance.channel_count)
        flat = is_core & (random.random(len(samples)) < _FLAT_SHARE)
        samples[flat] = appearance.of_even_colours(samples[flat][:, rows[0]])
        samples[:, rows] += _tints(samples[:, rows], appearance.weights, random)
    strength = _STRENGTH_WITH_AREAS if brightness.has_areas else 1.0
    gains, hazes, noises = strength * random.standard_normal((3, len(samples), 1), np.float32)
    samples *= np.exp(_GAIN_SPREAD * gains)
    samples += _HAZE_SPREAD * hazes * appearance.haze
    samples += _NOISE_SPREAD * np.abs(noises) * random.choice(appearance.noise(grid), len(samples))


def _tints(colours: Floats, weights: Floats, random: np.random.Generator) -> Floats:
    """Changes of hue for ``(pixels, scales, channels)``. They leave the mixed plane as it is."""
    direction = weights / np.linalg.norm(weights)
    tints = _TINT_SPREAD * random.standard_normal((len(colours), len(weights)), np.float32)
    tints -= np.outer(tints @ direction, direction)
    return (colours @ direction)[..., None] * tints[:, None]
