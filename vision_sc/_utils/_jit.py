"""The one way kernels are compiled."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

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
