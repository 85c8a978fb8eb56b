"""The weights of a graph in CSR form: the paper's, or another tool's scaled as the paper's are."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..._utils._errors import InputError
from ..._utils._jit import kernel, u64


def gaussian_weights(indptr: NDArray[np.integer], distance: NDArray[np.float32]) -> None:
    """Replace the distances of a CSR graph by exp(−d² / σ²), each row scaled to sum to 1.

    σ is the row's largest distance. Where that is 0, the neighbours weigh the same.
    """
    bounds = indptr.astype(np.int64)
    _parallel.each(
        lambda rows: _gaussian(bounds[rows.start : rows.stop + 1], distance),
        _parallel.spans(len(bounds) - 1, 4096),
    )


def row_normalised(weights: Any, name: str = "The graph") -> sparse.csr_matrix:
    """Return a float32 copy of a graph with no diagonal and with rows that sum to 1, or to 0."""
    out = sparse.csr_matrix(weights, dtype=np.float64, copy=True)
    if not np.isfinite(out.data).all() or out.data.min(initial=0) < 0:
        raise InputError(f"{name} holds negative or non-finite weights. Replace them.")
    out.data[out.indices == np.repeat(np.arange(out.shape[0]), np.diff(out.indptr))] = 0
    out.eliminate_zeros()
    out.data /= np.repeat(np.asarray(out.sum(axis=1)).ravel(), np.diff(out.indptr))
    return out.astype(np.float32)


def edges(weights: sparse.csr_matrix) -> tuple[NDArray[np.int64], Any, Any]:
    """Return a graph's arrays as kernels take them. Only the rows' bounds are copied."""
    return weights.indptr.astype(np.int64), weights.indices, weights.data


def linked(weights: sparse.csr_matrix) -> NDArray[np.bool_]:
    """Tell which cells have an edge, to or from them."""
    cells = np.diff(weights.indptr) > 0
    if not cells.all():
        cells[weights.indices] = True
    return np.asarray(cells)


@kernel
def _gaussian(indptr: NDArray[np.int64], values: NDArray[np.float32]) -> None:
    for i in range(len(indptr) - 1):
        edges = range(u64(indptr[i]), u64(indptr[i + 1]))
        sigma, total = np.float32(1e-30), 0.0
        for e in edges:
            sigma = max(sigma, values[e])
        for e in edges:
            values[e] = np.exp(-((values[e] / sigma) ** 2))
            total += values[e]
        for e in edges:
            values[e] /= np.float32(total)
