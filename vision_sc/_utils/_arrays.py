"""Load arrays, make them storable, and take their fingerprints."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def in_memory(value: Any) -> Any:
    """Load an element of an AnnData that is backed or was read lazily."""
    if isinstance(value, Mapping) and not hasattr(value, "to_memory"):
        return {key: in_memory(item) for key, item in value.items()}
    for method in ("to_memory", "compute"):
        if hasattr(type(value), method):
            return getattr(value, method)()
    return value


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.number]) -> np.ndarray:
    """Return zeros that start on a cache line, so that no run of 64 bytes spans two."""
    n, size = math.prod(shape), np.dtype(dtype).itemsize
    memory = np.zeros(n + 64 // size, dtype)
    return memory[-memory.ctypes.data % 64 // size :][:n].reshape(shape)


def digest(*parts: Any) -> str:
    """Return a short fingerprint of arrays and of sequences of names."""
    hasher = hashlib.sha1(usedforsecurity=False)
    for part in parts:
        array = np.asarray(part)
        if array.dtype.kind in "OUT":
            hasher.update("\0".join(map(str, array.tolist())).encode(errors="replace"))
        else:
            hasher.update(np.ascontiguousarray(array).data)
    return hasher.hexdigest()[:16]


def strings(values: Iterable[object]) -> np.ndarray:
    """Return an array of strings that every version of anndata can write."""
    return np.array([str(value) for value in values], dtype=object)
