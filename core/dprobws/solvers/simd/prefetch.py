"""Asking the processor for memory before it is needed."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# About as many steps of a loop as pass while memory answers.
LOOK_AHEAD = 8


@intrinsic
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Start loading the beginning of a row of an array. Rows outside the array are harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view, word = context.make_array(array)(context, builder, arguments[0]), ir.IntType(32)
        offset = builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        address = cgutils.pointer_add(builder, view.data, offset, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, into every level of the data cache.
        builder.call(call, [address, word(0), word(3), word(1)])

    return types.void(array, types.int64), emit
