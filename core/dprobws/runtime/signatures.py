"""Kernels and their argument types as plain values, so that a file can list them."""

from importlib import import_module
from typing import Any

import numba
import numpy as np
from numba import types

_ALIGNED = "aligned/"


def name_of(named: Any) -> str:
    return f"{named.__module__}:{named.__name__}"


def look_up(name: str) -> Any:
    module, attribute = name.split(":")
    return getattr(import_module(module), attribute)


def encode(kind: Any) -> Any:
    """A numba type as text, such as ``"float32 2 C readonly"``, or as a list of those."""
    if isinstance(kind, types.BaseNamedTuple):
        return {name_of(kind.instance_class): [encode(item) for item in kind]}
    if isinstance(kind, types.BaseTuple | tuple):
        return [encode(item) for item in kind]
    if isinstance(kind, types.Array):
        form = f"{encode(kind.dtype)} {kind.ndim} {kind.layout}"
        return form if kind.mutable else f"{form} readonly"
    if isinstance(kind, types.Record):
        fields = ",".join(f"{name}:{field}" for name, field in kind.members)
        return f"{_ALIGNED}{fields}" if kind.aligned else fields
    return str(kind)


def decode(plain: Any) -> Any:
    """The inverse of `encode`."""
    if isinstance(plain, dict):
        ((name, items),) = plain.items()
        return types.BaseTuple.from_types([decode(item) for item in items], look_up(name))
    if isinstance(plain, list):
        return types.BaseTuple.from_types([decode(item) for item in plain])
    if plain == "none":
        return types.none
    dtype, *array = plain.split()
    fields = [tuple(field.split(":")) for field in dtype.removeprefix(_ALIGNED).split(",")]
    scalar = numba.from_dtype(
        np.dtype(fields if ":" in dtype else dtype, dtype.startswith(_ALIGNED))
    )
    if not array:
        return scalar
    return types.Array(scalar, int(array[0]), array[1], readonly="readonly" in array)
