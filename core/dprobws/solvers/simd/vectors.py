"""SIMD vectors as a numba type, with `+`, `*`, loads and stores.

Elimination is written once, on vectors, and compiled for each number format in `emitters`. A
function's `like` argument is any vector of the type wanted. Arrays are flat, and indices unchecked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

from dprobws.solvers.simd.emitters import ExtendedEmitter, FloatEmitter

SINGLE, DOUBLE, EXTENDED = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.complex128)
# The features that numba compiles for. On Apple silicon it may report none.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# LLVM splits a vector that is wider than the registers, such as the 128 bits of ARM's.
_REGISTER_BITS = 512 if "+avx512f" in _FEATURES.split(",") else 256


def lane_count(number_bytes: int) -> int:
    """The numbers in one register. Extended numbers take two registers, one for each part."""
    return _REGISTER_BITS // (8 * min(number_bytes, 8))


class SimdVector(types.Type):
    """The numba type of `lanes` numbers of `bits` bits each; 128 bits is the extended format."""

    def __init__(self, bits: int, lanes: int) -> None:
        self.bits, self.lanes = bits, lanes
        super().__init__(f"SimdVector({bits}, {lanes})")

    def emitter(self, builder: Any, lanes: int | None = None) -> FloatEmitter:
        lanes = lanes or self.lanes
        return (
            ExtendedEmitter(builder, lanes)
            if self.bits > 64
            else FloatEmitter(builder, self.bits, lanes)
        )


@register_model(SimdVector)
class _SimdModel(models.PrimitiveModel):
    def __init__(self, manager: Any, simd: SimdVector) -> None:
        super().__init__(manager, simd, simd.emitter(None).type)


def _operation(
    result: Any, simd: SimdVector, arguments: tuple[Any, ...], emit: Callable[..., Any]
) -> Any:
    """Type an intrinsic. `emit` gets the vector's emitter, then the values; arrays as pointers."""
    wanted = [types.intp if isinstance(kind, types.Integer) else kind for kind in arguments]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(wanted, values, strict=True)
        ]
        return emit(simd.emitter(builder), *values) or context.get_dummy_value()

    return result(*wanted), generate


def _at(emitter: FloatEmitter, pointer: Any, index: Any) -> Any:
    return emitter.builder.gep(pointer, [index], inbounds=True)


def _repeated(emitter: FloatEmitter, value: Any) -> Any:
    vector = ir.VectorType(value.type, emitter.lanes)
    single = emitter.builder.insert_element(vector(0.0), value, ir.IntType(32)(0))
    return FloatEmitter.permute(emitter, single, [0] * emitter.lanes)


def _zeros(lanes: Callable[[int], int]) -> Any:
    def zeros(_: Any, array: Any) -> Any:
        simd = SimdVector(array.dtype.bitwidth, lanes(array.dtype.bitwidth // 8))
        return _operation(simd, simd, (array,), lambda e, _: e.from_floats(e.vector(0.0)))

    return intrinsic(zeros)


# Zeros in an array's format: one number, one register, and the two that suit a matrix product.
scalar = _zeros(lambda size: 1)
vector = _zeros(lane_count)
vector_pair = _zeros(lambda size: lane_count(size) * (1 if size == EXTENDED.itemsize else 2))


@intrinsic
def lanes(_: Any, like: Any) -> Any:
    """The number of lanes, as a constant."""
    return _operation(types.intp, like, (like,), lambda e, _: ir.IntType(64)(e.lanes))


@intrinsic
def filled(_: Any, like: Any, value: Any) -> Any:
    """A float64 in every lane."""
    return _operation(
        like, like, (like, types.float64), lambda e, _, value: e.from_floats(_repeated(e, value))
    )


@intrinsic
def load(_: Any, like: Any, array: Any, index: Any) -> Any:
    """The numbers from `index` on."""
    return _operation(
        like, like, (like, array, index), lambda e, _, data, at: e.load(_at(e, data, at), None)
    )


@intrinsic
def load_first(_: Any, like: Any, array: Any, index: Any, count: Any) -> Any:
    """At most `count` numbers; the other lanes are zero."""

    def emit(emitter: FloatEmitter, _: Any, data: Any, at: Any, count: Any) -> Any:
        return emitter.load(_at(emitter, data, at), count)

    return _operation(like, like, (like, array, index, count), emit)


@intrinsic
def broadcast(_: Any, like: Any, array: Any, index: Any) -> Any:
    """One number of the array in every lane."""

    def emit(emitter: FloatEmitter, _: Any, data: Any, at: Any) -> Any:
        number = like.emitter(emitter.builder, 1).load(_at(emitter, data, at), None)
        return emitter.permute(number, [0] * emitter.lanes)

    return _operation(like, like, (like, array, index), emit)


@intrinsic
def store(_: Any, array: Any, index: Any, simd: Any) -> Any:
    """Write every lane, from `index` on."""

    def emit(emitter: FloatEmitter, data: Any, at: Any, value: Any) -> None:
        emitter.store(_at(emitter, data, at), value, None)

    return _operation(types.none, simd, (array, index, simd), emit)


@intrinsic
def store_first(_: Any, array: Any, index: Any, simd: Any, count: Any) -> Any:
    """Write at most `count` lanes, from `index` on."""

    def emit(emitter: FloatEmitter, data: Any, at: Any, value: Any, count: Any) -> None:
        emitter.store(_at(emitter, data, at), value, count)

    return _operation(types.none, simd, (array, index, simd, count), emit)


@intrinsic
def reciprocal(_: Any, simd: Any) -> Any:
    """One over each lane."""
    return _operation(simd, simd, (simd,), lambda e, value: e.reciprocal(value))


@intrinsic
def total(_: Any, simd: Any) -> Any:
    """The sum of the lanes, in every lane."""

    def emit(emitter: FloatEmitter, value: Any) -> Any:
        for bit in range(simd.lanes.bit_length() - 1):
            partners = [lane ^ (1 << bit) for lane in range(simd.lanes)]
            value = emitter.add(value, emitter.permute(value, partners))
        return value

    return _operation(simd, simd, (simd,), emit)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """In each lane, an upper bound on two numbers that are not negative."""
    return _operation(a, a, (a, b), lambda e, a, b: e.maximum(a, b))


@intrinsic
def is_zero(_: Any, simd: Any) -> Any:
    """Whether every lane is zero."""
    return _operation(types.boolean, simd, (simd,), lambda e, value: e.is_zero(value))


@intrinsic
def first_lane(_: Any, simd: Any) -> Any:
    """The first lane, as a float64."""

    def emit(emitter: FloatEmitter, value: Any) -> Any:
        doubles = emitter.to_floats(value, ir.VectorType(ir.DoubleType(), simd.lanes))
        return emitter.builder.extract_element(doubles, ir.IntType(32)(0))

    return _operation(types.float64, simd, (simd,), emit)


@intrinsic
def power_of_two(_: Any, like: Any, costs: Any, index: Any, scale: Any) -> Any:
    """``2 ** (scale * costs[index:])`` for a negative scale; zero where a cost is infinite."""

    def emit(emitter: FloatEmitter, _: Any, data: Any, at: Any, scale: Any) -> Any:
        doubles = FloatEmitter(emitter.builder, 64, like.lanes).load(_at(emitter, data, at), None)
        return emitter.power_of_two(doubles, _repeated(emitter, scale))

    return _operation(like, like, (like, costs, index, types.float64), emit)


def _define_operator(function: Callable[..., Any], method: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _operation(a, a, (a, b), lambda e, a, b: getattr(e, method)(a, b))

    @overload(function, jit_options={"forceinline": True, "_nrt": False})
    def on_vectors(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if isinstance(a, SimdVector) and a == b else None


_define_operator(operator.add, "add")
_define_operator(operator.iadd, "add")
_define_operator(operator.mul, "multiply")
