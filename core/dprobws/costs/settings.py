"""What a user can choose about the costs."""

from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from numbers import Integral, Real
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.costs.presets import BOUNDARY_MAP, PRESET_DESCRIPTIONS, PRESET_TABLE, Preset
from dprobws.costs.sam.weights import DEFAULT_MODEL
from dprobws.errors import InputError
from dprobws.result import check_mu

MAX_DIRECTION = 10.0
MAX_SMOOTHING = 100.0
MAX_LEVELS = 2**16
DEFAULT_MU = 1.0
"""Every cost model is scaled for this."""


class Stage(IntEnum):
    """The stages of the pipeline that read settings, in order."""

    FEATURES = 1
    MODEL = 2
    FIT = 3
    GRAPH = 4


# The first stage that reads each setting. Those not listed are read by the features.
_FIRST_READER = {
    "preset": Stage.MODEL,
    "sam_model": Stage.MODEL,
    "link_similar": Stage.FIT,
    "direction": Stage.GRAPH,
    "levels": Stage.GRAPH,
}


@dataclass(frozen=True, eq=False)
class CostSettings:
    """How an image becomes a graph.

    Parameters
    ----------
    preset
        One of `PRESETS`.
    direction
        The strength of the directed terms; 0 gives an undirected graph.
    smoothing
        The standard deviation, in pixels, of a blur applied to the image first.
    neighbours
        4 or 8. Volumes always have 6.
    levels
        Round costs to this many values. Fewer levels make more ties.
    channels
        The positions of the channels to use; all of them if None.
    boundary_map
        Another tool's boundary strength per pixel, high on boundaries, at any scale. It takes the
        place of the image and of the preset.
    link_similar
        Link pixels to the label that they look like, so that objects with no seed of their own
        are selected too.
    sam_model
        For the preset ``"sam"``: a SAM 2 model's name on the Hugging Face hub, or a folder with its
        ``config.json`` and ``model.safetensors``.
    may_download
        Whether that model is downloaded if it is missing. This changes no result and is not saved:
        it is false in the settings of a project that was opened.

    Examples
    --------
    >>> dprobws.CostSettings("dark-boundaries", neighbours=8).smoothing
    0.0
    """

    preset: str = "auto"
    direction: float = 1.0
    smoothing: float = 0.0
    neighbours: int = 4
    levels: int | None = None
    channels: tuple[int, ...] | None = None
    boundary_map: NDArray[Any] | None = field(default=None, repr=False)
    link_similar: bool = False
    sam_model: str = DEFAULT_MODEL
    may_download: bool = field(default=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.preset, str) or self.preset not in PRESET_DESCRIPTIONS:
            names = ", ".join(PRESET_DESCRIPTIONS)
            raise InputError(f"unknown costs {self.preset!r}: choose from {names}")
        _check_range("direction", self.direction, Real, 0, MAX_DIRECTION)
        _check_range("smoothing", self.smoothing, Real, 0, MAX_SMOOTHING)
        if not isinstance(self.neighbours, Integral) or self.neighbours not in (4, 8):
            raise InputError(f"neighbours must be 4 or 8, not {self.neighbours!r}")
        if self.levels is not None:
            _check_range("levels", self.levels, Integral, 2, MAX_LEVELS)
        if not isinstance(self.link_similar, bool | np.bool_):
            raise InputError(f"link_similar must be true or false, not {self.link_similar!r}")
        if self.sam_model != DEFAULT_MODEL:
            object.__setattr__(self, "sam_model", _checked_model(self.sam_model))
        if self.channels is not None:
            object.__setattr__(self, "channels", _checked_channels(self.channels))
        if self.boundary_map is not None:
            object.__setattr__(self, "boundary_map", _frozen_map(self.boundary_map))

    @property
    def model(self) -> Preset:
        """The row of the table of cost models that these settings select."""
        return PRESET_TABLE[self.preset] if self.boundary_map is None else BOUNDARY_MAP

    @property
    def uses_network(self) -> bool:
        """Whether these are the costs of Segment Anything."""
        return self.preset == "sam" and self.boundary_map is None

    def up_to(self, stage: Stage) -> "CostSettings":
        """A cache key for `stage`: these settings, with those of later stages at their defaults."""
        later = (name for name, reader in _FIRST_READER.items() if reader > stage)
        return replace(self, **{name: getattr(CostSettings, name) for name in later})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CostSettings) or self._plain_values() != other._plain_values():
            return False
        mine, theirs = self.boundary_map, other.boundary_map
        if mine is None or theirs is None:
            return mine is theirs
        return mine is theirs or np.array_equal(mine, theirs, equal_nan=True)

    def __hash__(self) -> int:
        return hash(self._plain_values())

    def _plain_values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in PLAIN_SETTINGS)


PLAIN_SETTINGS = [f.name for f in fields(CostSettings) if f.compare and f.name != "boundary_map"]
"""The settings that a result depends on, apart from the one that is an array."""


def _check_range(name: str, value: Any, kind: type, least: float, most: float) -> None:
    if not isinstance(value, kind) or not least <= value <= most:  # type: ignore[operator]
        number = "whole number" if kind is Integral else "number"
        raise InputError(f"{name} must be a {number} from {least:g} to {most:g}, not {value!r}")


def _checked_model(model: Any) -> str:
    """A folder by its whole path, so that a project finds it from anywhere."""
    if not (isinstance(model, str | PurePath) and str(model).strip()):
        raise InputError(f"sam_model must be a name or a folder, not {model!r:.40}")
    # An absolute path is not looked at, since a project may name another computer's.
    with suppress(OSError):
        if isinstance(model, PurePath) or (not Path(model).anchor and Path(model).is_dir()):
            return str(Path(model).absolute())
    return str(model)


def _checked_channels(channels: Any) -> tuple[int, ...]:
    chosen = tuple(channels) if np.iterable(channels) else (channels,)
    if not chosen or not all(isinstance(c, Integral) and int(c) >= 0 for c in chosen):
        raise InputError(f"channels must list one or more positions from 0 up, not {channels!r}")
    return tuple(sorted({int(channel) for channel in chosen}))


def _frozen_map(values: Any) -> NDArray[Any]:
    """A read-only copy, so that later edits to the caller's array cannot change the settings."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3):
        raise InputError("a boundary map must hold one real number per pixel")
    if array.flags.writeable or not array.flags.owndata:
        array = array.copy()
        array.flags.writeable = False
    return array


PRESETS = {name: CostSettings(name) for name in PRESET_DESCRIPTIONS if name != "sam"}
"""The presets that need no extra."""


def resolve_costs(costs: str | CostSettings) -> CostSettings:
    """The settings that a preset's name stands for. Settings pass through."""
    return costs if isinstance(costs, CostSettings) else CostSettings(costs)


def resolve_mu(mu: float | None) -> float:
    return DEFAULT_MU if mu is None else check_mu(mu)
