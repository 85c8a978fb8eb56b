"""Hash the rows of a matrix at the speed of memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils import _parallel
from .._utils._jit import kernel, u64


def row_hashes(matrix: Any) -> NDArray[np.uint64]:
    """Return a hash of each row's values, as float32.

    It is a sum over the non-zero entries, so it is the same for dense, CSR and CSC matrices and
    survives scipy's sorting of indices in place.
    """
    out = np.zeros(matrix.shape[0], np.uint64)
    spans = _parallel.spans(len(out), 16384)
    if not sparse.issparse(matrix):
        table = np.asarray(matrix).reshape(len(out), -1)
        _parallel.each(lambda s: _dense(np.ascontiguousarray(table[s], np.float32), out[s]), spans)
    elif matrix.format == "csc":
        _by_column(matrix.indptr, matrix.indices, matrix.data, out)
    else:
        rows = matrix.tocsr()
        entries = rows.indices, rows.data
        _parallel.each(lambda s: _by_row(rows.indptr[s.start :], *entries, out[s]), spans)
    return out


@kernel
def _term(column: Any, value: Any) -> Any:
    """The value's bits times an odd pseudo-random number for the column."""
    factor = (u64(column) + u64(1)) * u64(0x9E3779B97F4A7C15)
    bits = u64(np.float32(value).view(np.uint32))
    return ((factor ^ (factor >> u64(29))) | u64(1)) * bits * u64(bits != u64(2**31))  # −0 is 0


@kernel
def _dense(table: NDArray[np.float32], out: NDArray[np.uint64]) -> None:
    for i in range(len(out)):
        total = u64(0)
        for j in range(u64(table.shape[1])):
            total += _term(j, table[i, j])
        out[i] = total


@kernel
def _by_row(indptr: Any, columns: Any, values: Any, out: NDArray[np.uint64]) -> None:
    for i in range(len(out)):
        total = u64(0)
        for e in range(u64(indptr[i]), u64(indptr[i + 1])):
            total += _term(columns[e], values[e])
        out[i] = total


@kernel
def _by_column(indptr: Any, rows: Any, values: Any, out: NDArray[np.uint64]) -> None:
    for j in range(len(indptr) - 1):
        for e in range(u64(indptr[j]), u64(indptr[j + 1])):
            out[u64(rows[e])] += _term(j, values[e])
