"""Read consecutive cells of a matrix: dense, CSR or CSC; in memory, backed or dask."""

from __future__ import annotations

import tempfile
from typing import Any

import numpy as np
from scipy import sparse

from ..._utils import _arrays, _parallel, _progress
from .blocks import ByGene, CellBlock, from_dense

#: A CSC matrix on disk is read this many genes at a time.
_GENES = 256


def sparse_format(matrix: Any) -> str | None:
    """Return "csr" or "csc", wherever the matrix lies, and `None` if it is dense."""
    return getattr(getattr(matrix, "_meta", matrix), "format", None)


def readable(matrix: Any) -> Any:
    """Return `matrix` in a form in which reading some cells does not read all the others."""
    if sparse_format(matrix) != "csc":
        return matrix.tocsr() if sparse.issparse(matrix) else matrix
    if not sparse.issparse(matrix):
        return _mapped(matrix)
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    return ByGene(matrix.indptr, matrix.indices, matrix.data)


def read(source: Any, span: slice) -> CellBlock:
    """Return some cells of a :func:`readable` matrix."""
    if isinstance(source, ByGene):
        block = source.cut(span)
    elif sparse.issparse(source):
        # Slicing would copy.
        start, stop = source.indptr[span.start], source.indptr[span.stop]
        block = sparse.csr_matrix((span.stop - span.start, source.shape[1]))
        block.indptr = source.indptr[span.start : span.stop + 1] - start
        block.indices, block.data = source.indices[start:stop], source.data[start:stop]
        block.indptr = block.indptr.astype(block.indices.dtype)
    else:
        block = _arrays.in_memory(source[span])
    if not sparse.issparse(block):
        return from_dense(np.asarray(block))
    block = block.tocsr()
    if not block.has_canonical_format:
        block = block.astype(np.float32, copy=True)
        block.sum_duplicates()
    indices, data = block.indices.astype(np.int32, copy=False), block.data
    return CellBlock(block.indptr.astype(np.int64), indices, data.astype(np.float32, copy=False))


@_progress.step("Copying the CSC matrix")
def _mapped(matrix: Any) -> ByGene:
    """Copy a CSC matrix from its store, which gives only whole genes, to temporary files."""
    lengths = [np.zeros(1, np.int64)]
    with tempfile.TemporaryFile() as cells, tempfile.TemporaryFile() as values:
        for genes in _parallel.spans(matrix.shape[1], _GENES):
            part = sparse.csc_matrix(_arrays.in_memory(matrix[:, genes])).sorted_indices()
            lengths.append(np.diff(part.indptr))
            cells.write(part.indices.astype(np.int32).data)
            values.write(part.data.astype(np.float32).data)
        for file in cells, values:
            file.write(bytes(4))  # an empty file cannot be mapped
            file.flush()
        return ByGene(
            np.cumsum(np.concatenate(lengths)),
            np.asarray(np.memmap(cells, np.int32, "r+")),
            np.asarray(np.memmap(values, np.float32, "r+")),
        )
