"""The LLVM instructions behind SIMD vectors, for each of the three number formats.

Weights are float32, float64 or *extended*. An extended-range number is ``mantissa * 2**exponent``
with both parts float64, so it never underflows. Arrays of them are complex128, with the exponent as
the imaginary part.
"""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils

Value = Any
_INDEX, _BITS, _DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_ZERO_EXPONENT = -1e300
_BIAS, _MANTISSA_BITS = 1023, 52


class FloatEmitter:
    """Emits arithmetic on `lanes` floats of `bits` bits."""

    def __init__(self, builder: Any, bits: int, lanes: int) -> None:
        self.builder, self.bits, self.lanes = builder, bits, lanes
        self.vector = ir.VectorType(ir.FloatType() if bits == 32 else _DOUBLE, lanes)
        self.type: Any = self.vector

    def add(self, a: Value, b: Value) -> Value:
        return self.builder.fadd(a, b, flags=["contract"])

    def multiply(self, a: Value, b: Value) -> Value:
        return self.builder.fmul(a, b, flags=["contract"])

    def is_zero(self, a: Value) -> Value:
        """Whether every lane is zero."""
        lanes = self.builder.fcmp_unordered("!=", a, self.vector(0.0))
        bits = ir.IntType(self.lanes)
        return self.builder.icmp_unsigned("==", self.builder.bitcast(lanes, bits), bits(0))

    def maximum(self, a: Value, b: Value) -> Value:
        return self._larger(a, b)

    def reciprocal(self, a: Value) -> Value:
        return self.builder.fdiv(self.vector(1.0), a)

    def permute(self, a: Value, lanes: list[int]) -> Value:
        return self._shuffle(a, a, lanes)

    def from_floats(self, floats: Value) -> Value:
        return self._resize(floats, self.vector)

    def to_floats(self, a: Value, vector: Any) -> Value:
        return self._resize(a, vector)

    def load(self, pointer: Value, count: Value) -> Value:
        """The first `count` lanes, or all if that is None, from memory; the rest are zero."""
        return self.from_floats(self._read(pointer, self.lanes, count))

    def store(self, pointer: Value, a: Value, count: Value) -> None:
        vector = ir.VectorType(pointer.type.pointee, self.lanes)
        self._write(pointer, self.to_floats(a, vector), count)

    def power_of_two(self, costs: Value, scale: Value) -> Value:
        """``2 ** (costs * scale)`` from float64 vectors; zero where a cost is infinite."""
        build, constant = self.builder, costs.type
        whole = self._call("rint", build.fmul(costs, scale))
        # The fused product is exact, so equal sums of costs stay equal at any scale.
        rest = self._call("fma", costs, scale, build.fneg(whole))
        rest = self._smaller(self._larger(rest, constant(-1.0)), constant(1.0))
        rest = self._resize(rest, self.vector)
        series = rest.type(0.0)
        for order in range(7 if self.bits == 32 else 13, -1, -1):
            term = rest.type(math.log(2) ** order / math.factorial(order))
            series = FloatEmitter.add(self, FloatEmitter.multiply(self, series, rest), term)
        missing = build.fcmp_ordered("==", costs, constant(math.inf))
        series = build.select(missing, series.type(0.0), series)
        return self._scaled(series, build.select(missing, constant(0.0), whole))

    def _scaled(self, mantissa: Value, exponent: Value) -> Value:
        return self.multiply(mantissa, self.from_floats(self._exp2_integer(exponent)))

    def _exp2_integer(self, exponent: Value) -> Value:
        """``2 ** exponent`` for whole exponents up to 1023, written straight into the bits."""
        build, doubles, integers = self.builder, exponent.type, ir.VectorType(_BITS, self.lanes)
        exponent = self._larger(exponent, doubles(-float(_BIAS)))
        biased = build.fadd(exponent, doubles(2.0**_MANTISSA_BITS + _BIAS))
        bits = build.shl(build.bitcast(biased, integers), integers(_MANTISSA_BITS))
        return build.bitcast(bits, doubles)

    def _larger(self, a: Value, b: Value) -> Value:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), a, b)

    def _smaller(self, a: Value, b: Value) -> Value:
        return self.builder.select(self.builder.fcmp_ordered("<", a, b), a, b)

    def _resize(self, floats: Value, vector: Any) -> Value:
        if floats.type == vector:
            return floats
        change = self.builder.fpext if vector.element == _DOUBLE else self.builder.fptrunc
        return change(floats, vector)

    def _shuffle(self, a: Value, b: Value, lanes: list[int]) -> Value:
        return self.builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(lanes))(lanes))

    def _read(self, pointer: Value, length: int, count: Value) -> Value:
        vector = ir.VectorType(pointer.type.pointee, length)
        pointer = self.builder.bitcast(pointer, vector.as_pointer())
        if count is None:
            return self.builder.load(pointer, align=4)
        arguments = pointer, _INDEX(4), self._mask(length, count), vector(0.0)
        return self._intrinsic(f"masked.load.{_suffix(vector)}.p0", vector, arguments)

    def _write(self, pointer: Value, floats: Value, count: Value) -> None:
        pointer = self.builder.bitcast(pointer, floats.type.as_pointer())
        if count is None:
            self.builder.store(floats, pointer, align=4)
        else:
            arguments = floats, pointer, _INDEX(4), self._mask(floats.type.count, count)
            self._intrinsic(f"masked.store.{_suffix(floats.type)}.p0", ir.VoidType(), arguments)

    def _mask(self, length: int, count: Value) -> Value:
        indices = ir.VectorType(_INDEX, length)
        limit = self.builder.insert_element(
            indices(0), self.builder.trunc(count, _INDEX), _INDEX(0)
        )
        lane_of = indices([position * self.lanes // length for position in range(length)])
        return self.builder.icmp_signed("<", lane_of, self._shuffle(limit, limit, [0] * length))

    def _call(self, name: str, *arguments: Value) -> Value:
        vector = arguments[0].type
        return self._intrinsic(f"{name}.{_suffix(vector)}", vector, arguments)

    def _intrinsic(self, name: str, result: Any, arguments: tuple[Value, ...]) -> Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}")
        return self.builder.call(function, arguments)


class ExtendedEmitter(FloatEmitter):
    """Emits arithmetic on `lanes` extended numbers. Storing normalises mantissas to [1, 2)."""

    def __init__(self, builder: Any, lanes: int) -> None:
        super().__init__(builder, 64, lanes)
        self.type = ir.LiteralStructType([self.vector, self.vector])

    def add(self, a: Value, b: Value) -> Value:
        terms = self._parts(a), self._parts(b)
        top = self._larger(terms[0][1], terms[1][1])
        aligned = [
            FloatEmitter.multiply(
                self, mantissa, self._exp2_integer(self.builder.fsub(exponent, top))
            )
            for mantissa, exponent in terms
        ]
        return self._joined(super().add(*aligned), top)

    def multiply(self, a: Value, b: Value) -> Value:
        mantissas, exponents = zip(self._parts(a), self._parts(b), strict=True)
        return self._joined(super().multiply(*mantissas), super().add(*exponents))

    def is_zero(self, a: Value) -> Value:
        return super().is_zero(self._parts(a)[0])

    def maximum(self, a: Value, b: Value) -> Value:
        """The sum, which is at most twice the maximum."""
        return self.add(a, b)

    def reciprocal(self, a: Value) -> Value:
        mantissa, exponent = self._parts(a)
        return self._joined(super().reciprocal(mantissa), self.builder.fneg(exponent))

    def permute(self, a: Value, lanes: list[int]) -> Value:
        return self._joined(*(self._shuffle(part, part, lanes) for part in self._parts(a)))

    def from_floats(self, floats: Value) -> Value:
        return self._scaled(self._resize(floats, self.vector), self.vector(0.0))

    def to_floats(self, a: Value, vector: Any) -> Value:
        mantissa, exponent = self._parts(a)
        return self._resize(self.builder.fmul(mantissa, self._exp2_integer(exponent)), vector)

    def load(self, pointer: Value, count: Value) -> Value:
        if not isinstance(pointer.type.pointee, ir.LiteralStructType):
            return super().load(pointer, count)
        length = 2 * self.lanes
        pairs = self._read(self.builder.bitcast(pointer, _DOUBLE.as_pointer()), length, count)
        return self._scaled(
            *(self._shuffle(pairs, pairs, [*range(at, length, 2)]) for at in (0, 1))
        )

    def store(self, pointer: Value, a: Value, count: Value) -> None:
        if not isinstance(pointer.type.pointee, ir.LiteralStructType):
            super().store(pointer, a, count)
            return
        build, integers = self.builder, ir.VectorType(_BITS, self.lanes)
        mantissa, exponent = self._parts(a)
        field = build.lshr(build.bitcast(mantissa, integers), integers(_MANTISSA_BITS))
        shift = build.sub(field, integers(_BIAS))
        shift = build.sitofp(build.trunc(shift, ir.VectorType(_INDEX, self.lanes)), self.vector)
        mantissa = build.fmul(mantissa, self._exp2_integer(build.fneg(shift)))
        order = [lane + part * self.lanes for lane in range(self.lanes) for part in (0, 1)]
        pairs = self._shuffle(mantissa, build.fadd(exponent, shift), order)
        self._write(pointer, pairs, count)

    def _scaled(self, mantissa: Value, exponent: Value) -> Value:
        """Join the parts. Zero gets the lowest exponent, so that sums align to the other term."""
        zero = self.builder.fcmp_ordered("==", mantissa, self.vector(0.0))
        return self._joined(
            mantissa, self.builder.select(zero, self.vector(_ZERO_EXPONENT), exponent)
        )

    def _parts(self, a: Value) -> tuple[Value, Value]:
        return self.builder.extract_value(a, 0), self.builder.extract_value(a, 1)

    def _joined(self, mantissa: Value, exponent: Value) -> Value:
        return cgutils.make_anonymous_struct(self.builder, [mantissa, exponent])


def _suffix(vector: Any) -> str:
    return f"v{vector.count}f{64 if vector.element == _DOUBLE else 32}"
