"""The image at one resolution, with all that can be known about it before there are seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dprobws.boxes import Box, corner
from dprobws.features.filters import CHUNK, STAGE, Floats, blur, shrink
from dprobws.features.ranges import Mask
from dprobws.graph import GRID_STEPS, Step, fill_outward, step_shift
from dprobws.runtime.cache import cached_property
from dprobws.runtime.kernels import kernel
from dprobws.runtime.threads import run_ranges

# Differences this small, in features of variance 1, are rounding and not texture.
_FAINTEST = 1e-3
# How far "nearby" reaches, as a share of the image's side.
_TEXTURE_REACH = 0.015
# Gradients are divided by their local mean plus this many global means.
_TEXTURE_FLOOR = 0.4


@dataclass(frozen=True, eq=False)
class Level:
    features: Floats
    """``(planes, *shape)``."""
    spacing: tuple[float, ...]
    """The distance between pixels along each axis; the least is 1."""
    neighbours: int
    valid: Mask | None = None
    """False in margins and in regions without data; None if there are none."""
    window: Box | None = None
    """The part of the full resolution that this level covers, if it is only a part."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.features.shape[1:]

    @property
    def corner(self) -> tuple[int, ...]:
        """The place of the first pixel in the whole picture."""
        return corner(self.window) if self.window else (0,) * len(self.shape)

    @property
    def steps(self) -> tuple[Step, ...]:
        return GRID_STEPS[self.neighbours, len(self.shape)]

    @property
    def forward_steps(self) -> list[Step]:
        """One of each two opposite moves: the one that raises the flat index."""
        return [step for step in self.steps if step > (0,) * len(step)]

    def shrunk(self, steps: Sequence[int]) -> "Level":
        if max(steps) == 1:
            return self
        spacing = relative_spacing(np.multiply(self.spacing, steps).tolist())
        valid = None if self.valid is None else shrink(self.valid.astype(np.float32), steps) > 0.99
        if valid is not None and not valid.any():
            valid = None
        return Level(shrink(self.features, steps), spacing, self.neighbours, valid)

    def cropped(self, window: Box) -> "Level":
        """A part, whose gradients are still measured against those of the whole."""
        valid = None if self.valid is None or not self.valid[window].any() else self.valid[window]
        features = np.ascontiguousarray(self.features[:, *window])
        part = Level(features, self.spacing, self.neighbours, valid, window)
        vars(part)["gradients"] = np.ascontiguousarray(self.gradients[:, *window])
        return part

    @property
    def valid_count(self) -> int:
        return math.prod(self.shape) if self.valid is None else int(np.count_nonzero(self.valid))

    def block_steps(self, width: float) -> tuple[int, ...]:
        """The pixels along each axis of a block that is about `width` wide in every direction."""
        return tuple(max(1, round(width / distance)) for distance in self.spacing)

    def blur(self, values: Floats, sigma: float) -> Floats:
        """A blur that is round in space, whatever the spacing."""
        return blur(values, [sigma / distance for distance in self.spacing])

    @property
    def changes(self) -> Floats:
        """The distance in colour to the next pixel along each of `forward_steps`."""
        changes = np.zeros((len(self.forward_steps), *self.shape), np.float32)
        flat = self.features.reshape(len(self.features), -1)
        for plane, step in zip(changes, self.forward_steps, strict=True):
            _measure_changes(flat, step_shift(step, self.shape), plane.ravel())
            fill_outward(plane, step, 0)
        return changes

    @cached_property
    def gradients(self) -> Floats:
        """The change of colour along each of `forward_steps`, in units of the changes nearby.

        The mean is 1. An outline in a smooth area therefore counts for more than texture does.
        """
        gradients, count = self.changes, math.prod(self.shape)
        shifts = [step_shift(step, self.shape) for step in self.forward_steps]
        # Pairs that wrap round a row have no change, so flat shifts serve.
        planes = list(zip(gradients.reshape(len(shifts), -1), shifts, strict=True))
        around = np.zeros(count, np.float32)

        def add_up(start: int, stop: int) -> None:
            for plane, shift in planes:
                first = min(max(start, shift), stop)
                around[start:stop] += plane[start:stop]
                around[first:stop] += plane[first - shift : max(stop - shift, first - shift)]

        run_ranges(add_up, count, CHUNK, STAGE)
        reach = max(3.0, _TEXTURE_REACH * self.valid_count ** (1 / len(self.shape)))
        valid = ... if self.valid is None else self.valid
        floor = np.float32(_TEXTURE_FLOOR * around.reshape(self.shape)[valid].mean() + _FAINTEST)
        nearby = self.blur(around.reshape(self.shape), reach).ravel()

        def divide(start: int, stop: int) -> None:
            for plane, shift in planes:
                at_heads = nearby[start + shift : stop + shift] + floor
                tails = slice(start, start + len(at_heads))
                plane[tails] /= nearby[tails] + floor + at_heads

        run_ranges(divide, count, CHUNK, STAGE)
        gradients /= max(gradients[:, valid].mean(), _FAINTEST)
        return gradients


def relative_spacing(spacing: Sequence[float]) -> tuple[float, ...]:
    return tuple(distance / min(spacing) for distance in spacing)


def _measure_changes(features: Floats, shift: int, out: Floats) -> None:
    run_ranges(lambda *ends: _changes(features, shift, out, *ends), len(out) - shift, CHUNK, STAGE)


@kernel
def _changes(features: Floats, shift: int, out: Floats, start: int, stop: int) -> None:
    """The distance from each pixel's colour to that of the pixel `shift` further on.

    `out` starts as zeros.
    """
    part = out[start:stop]
    for plane in range(len(features)):
        here, there = features[plane, start:stop], features[plane, start + shift : stop + shift]
        for i in range(len(part)):
            change = there[i] - here[i]
            part[i] += change * change
    for i in range(len(part)):
        part[i] = np.sqrt(part[i])
