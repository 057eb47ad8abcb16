"""Logarithms and exponentials in float32 for kernels. Unlike the library's, they vectorise."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from dprobws.runtime.kernels import inlined

_SQRT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
_BIAS = 127


@inlined
def log(x: Any) -> Any:
    """The natural logarithm. It is finite at 0."""
    exponent = np.int32(np.int32(_reinterpret(x) - _SQRT_HALF_BITS) >> 23)
    mantissa = _reinterpret(np.int32(_reinterpret(x) - (exponent << 23)))
    z = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    square = z * z
    series = np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7))
    return np.float32(exponent) * np.float32(math.log(2)) + z * (np.float32(2) + square * series)


@inlined
def exp(x: Any) -> Any:
    """The exponential of a number that is not positive. It stays above 1e-35."""
    power = max(x, np.float32(-80)) * np.float32(1 / math.log(2))
    whole = np.int32(power - np.float32(0.5))
    z = (power - np.float32(whole)) * np.float32(math.log(2))
    high = np.float32(1 / 24) + z * (np.float32(1 / 120) + z * np.float32(1 / 720))
    series = np.float32(1) + z * (np.float32(1 / 2) + z * (np.float32(1 / 6) + z * high))
    return (np.float32(1) + z * series) * _reinterpret(np.int32((whole + _BIAS) << 23))


@intrinsic
def _reinterpret(_: Any, number: Any) -> Any:
    """The same 32 bits, as an integer if they were a float and the other way round."""
    other = types.int32 if number == types.float32 else types.float32

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(other))

    return other(number), generate
