"""Expression and proteins, pool by pool."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from ..stats.basic import group_means
from .blocks import from_dense
from .gene_major import GeneMajor


def expression(matrix: GeneMajor, pool: NDArray[np.int32], log_base: float) -> sparse.csr_matrix:
    """Return pools × genes log expression, averaged before the logarithm."""
    sizes, unit = np.bincount(pool).astype(np.float32), np.float32(np.log(log_base))

    def average(genes: slice) -> sparse.csr_matrix:
        sums = np.zeros((genes.stop - genes.start, len(sizes)), np.float32)
        for span, tile in matrix:
            indptr = tile.indptr[genes.start : genes.stop + 1]
            entries = slice(indptr[0], indptr[-1])
            unlogged = np.expm1(tile.values[entries] * unit)
            _add(indptr - indptr[0], tile.cells[entries], unlogged, pool[span], sums)
        block = sparse.csr_matrix(from_dense(sums / sizes)[::-1], sums.shape)
        block.data = np.log1p(block.data) / unit
        return block

    blocks = _parallel.run(average, _parallel.spans(len(matrix.cells_per_gene), 128), "Pooling")
    return sparse.vstack(list(blocks), format="csr").T.tocsr()


def coherence(values: NDArray[np.floating], pool: NDArray[np.integer]) -> NDArray[np.float64]:
    """Return each column's standard deviation in each pool over that in all cells."""
    within = group_means((values - group_means(values, pool)[pool]) ** 2, pool)
    everyone = np.zeros_like(pool)
    overall = group_means((values - group_means(values, everyone)) ** 2, everyone)
    within[np.bincount(pool) < 2] = np.nan
    return np.asarray(np.sqrt(within / np.where(overall > 0, overall, np.nan)))


@kernel
def _add(
    indptr: NDArray[np.int64],
    cells: NDArray[np.uint16],
    values: NDArray[np.float32],
    pool: NDArray[np.int32],
    sums: NDArray[np.float32],
) -> None:
    for gene in range(len(sums)):
        for e in range(u64(indptr[gene]), u64(indptr[gene + 1])):
            sums[gene, np.uint32(pool[cells[e]])] += values[e]
