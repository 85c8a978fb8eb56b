"""What kernels ask of the processor that numba has no word for. LLVM has each on any processor.

Numba's cache does not notice a change here: delete it after one.
"""

from __future__ import annotations

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def on_stack(_typing: Any, like: Any, count: Any) -> Any:
    """Point to room for a constant `count` of numbers of the type of `like`.

    The compiler knows that no array overlaps such room, and so can hold it in registers.
    """

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        with builder.goto_entry_block():
            return builder.alloca(context.get_data_type(like), count.literal_value)

    return numba.types.CPointer(like)(like, count), allocate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to load ``array[index]`` into the cache. An index out of bounds does no harm."""

    def ask(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, arguments[1:]), ir.IntType(8).as_pointer())
        i32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, i32, i32, i32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, i32(0), i32(3), i32(1)])  # to read, to keep, data

    return numba.types.void(array, index), ask


@intrinsic  # type: ignore[untyped-decorator]
def at_most(_typing: Any, values: Any, limit: Any) -> Any:
    """Return a word whose bit v tells whether ``values[v] <= limit``, for 64 float32 values."""

    def compare(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        floats, i32 = ir.VectorType(ir.FloatType(), 64), ir.IntType(32)
        start = context.make_array(values)(context, builder, arguments[0]).data
        loaded = builder.load(builder.bitcast(start, floats.as_pointer()), align=4)
        first = builder.insert_element(floats(None), arguments[1], i32(0))
        limits = builder.shuffle_vector(first, first, ir.VectorType(i32, 64)(None))
        return builder.bitcast(builder.fcmp_ordered("<=", loaded, limits), ir.IntType(64))

    return numba.uint64(values, numba.float32), compare


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_typing: Any, word: Any) -> Any:
    """Return the place of the lowest bit that is set."""

    def count(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return numba.uint64(numba.uint64), count
