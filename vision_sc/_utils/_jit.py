"""The one way kernels are compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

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
