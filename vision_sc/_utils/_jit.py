"""The one way kernels are compiled, and two things that they ask of the processor."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

from ._files import temporary_folder

F = TypeVar("F", bound=Callable[..., Any])

#: Kernels index with unsigned integers, which spares numba's check for negative indices.
#: That check alone keeps most loops from vectorising.
u64: Any = numba.uint64
i64: Any = numba.int64


def kernel(function: F) -> F:
    """Compile `function` on first use, cache it on disk, and release the GIL while it runs."""
    compiler = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
    )
    return cast("F", compiler(function))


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


def _ensure_cache() -> None:
    """Give numba a temporary cache if it can write neither beside the package nor under home.

    It would otherwise refuse to define our kernels, and those of scanpy and umap too.
    """
    try:
        kernel(_ensure_cache)
    except RuntimeError:
        os.environ["NUMBA_CACHE_DIR"] = str(temporary_folder())
        numba.core.config.reload_config()


_ensure_cache()
