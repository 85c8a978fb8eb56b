"""What one pass over the matrix tells about each gene and each cell."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils._jit import kernel, u64
from .blocks import Blocks, CellBlock


class Survey(NamedTuple):
    """Each gene's detection, mean, variance and Σ x² over the cells, and each cell's detection."""

    cells_per_gene: NDArray[np.int64]
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]
    squares: NDArray[np.float64]
    genes_per_cell: NDArray[np.int64]


def survey(blocks: Blocks) -> Survey:
    """Make the pass."""

    def of_block(_: slice, block: CellBlock) -> tuple[Any, Any]:
        sums, detected = _sums(*block, blocks.n_genes)
        return sums, [detected]

    sums, genes_per_cell = blocks.sum(of_block, "Reading")
    counts, total, squares = sums.T
    mean = total / blocks.n_cells
    spread = squares - total * mean
    variance = np.where(spread > 1e-12 * squares, spread, 0) / max(1, blocks.n_cells - 1)
    return Survey(counts.astype(np.int64), mean, variance, squares, np.concatenate(genes_per_cell))


@kernel
def _sums(
    indptr: NDArray[np.int64], genes: NDArray[np.int32], values: NDArray[np.float32], n_genes: int
) -> tuple[Any, Any]:
    sums, detected = np.zeros((n_genes, 3)), np.zeros(len(indptr) - 1, np.int64)
    for i in range(len(detected)):
        count = 0
        for e in range(u64(indptr[i]), u64(indptr[i + 1])):
            gene, value = np.uint32(genes[e]), np.float64(values[e])
            sums[gene, 0] += value != 0
            sums[gene, 1] += value
            sums[gene, 2] += value * value
            count += value != 0
        detected[i] = count
    return sums, detected
