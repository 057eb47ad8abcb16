"""Summarising probabilities one label at a time, so that no table of them is needed."""

import math
from typing import Any

import numpy as np
from numba import types, uint64
from numba.extending import intrinsic
from numpy.typing import NDArray

from dprobws.result import Summary
from dprobws.runtime.kernels import fast_kernel, inlined

_SQRT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))


@fast_kernel
def add_label(summary: Summary, label: int, probabilities: NDArray[np.float32]) -> None:
    """Update every node's running argmax, maximum and entropy with one more label."""
    for node in range(len(probabilities)):
        add_probability(summary, node, label, probabilities[node])


@inlined
def add_probability(summary: Summary, node: int, label: int, probability: Any) -> None:
    """`add_label` for one node."""
    best, confidence, at = summary.best, summary.confidence, uint64(node)
    best[at] = label if probability > confidence[at] else best[at]
    confidence[at] = max(probability, confidence[at])
    # Rounding can lift a certain label just past 1, where its term would turn negative.
    summary.entropy[at] += max(-probability * _log(probability), np.float32(0))


@inlined
def _log(x: Any) -> Any:
    """A float32 logarithm that vectorises, which the library's does not. Finite at 0."""
    exponent = np.int32(np.int32(_reinterpret(x) - _SQRT_HALF_BITS) >> 23)
    mantissa = _reinterpret(np.int32(_reinterpret(x) - (exponent << 23)))
    z = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    square = z * z
    series = np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7))
    return np.float32(exponent) * np.float32(math.log(2)) + z * (np.float32(2) + square * series)


@intrinsic
def _reinterpret(_: Any, number: Any) -> Any:
    """The same 32 bits, as an integer if they were a float and the other way round."""
    other = types.int32 if number == types.float32 else types.float32

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(other))

    return other(number), generate
