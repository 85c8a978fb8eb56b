"""Each gene's profile: its standardised expression, projected on the smooth basis of a graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils._jit import kernel, u64
from ..expression.blocks import Blocks, CellBlock
from ..expression.survey import Survey
from ..expression.totals import by_row
from ..graph.basis import SmoothBasis


class Projected(NamedTuple):
    """What one pass finds for each gene, over the cells that take part."""

    #: Strata × genes.
    means: NDArray[np.float64]
    #: The standard deviation about those means: 0 for a gene that does not vary.
    spread: NDArray[np.float64]
    #: Genes × functions: the projection of the gene divided by `spread`. With no pattern, a
    #: column's variance is its function's sum of squares.
    profiles: NDArray[np.float32]


def project(blocks: Blocks, basis: SmoothBasis, genes: Survey) -> Callable[[], Projected]:
    """Ask for the profiles: see :meth:`Blocks.later`.

    Sums are in float64, so that the null's draws do not depend on the blocks.
    """
    shape = len(basis.strata), blocks.n_genes

    def of_block(cells: slice, block: CellBlock) -> tuple[Any, Any]:
        pool = basis.pool[cells]
        return by_row(block, pool, shape), _excluded_squares(*block, pool, shape[1])

    def of_pools(sums: tuple[Any, Any]) -> Projected:
        by_pool, excluded = sums
        members = sparse.csr_matrix((np.ones(shape[0]), (basis.strata, np.arange(shape[0]))))
        totals, sizes = members @ by_pool, members @ basis.sizes
        means = totals / sizes[:, None]
        left = genes.squares - excluded - (totals * means).sum(axis=0)
        spread = np.sqrt(np.where(left > 1e-9 * genes.squares, left, 0) / sizes.sum())
        projection = by_pool.T @ basis.values / np.where(spread > 0, spread, np.inf)[:, None]
        return Projected(means, spread, projection.astype(np.float32))

    return blocks.later(of_block, "Gene profiles", of_pools)


@kernel
def _excluded_squares(
    indptr: NDArray[np.int64],
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    pool: NDArray[np.int32],
    n_genes: int,
) -> NDArray[np.float64]:
    """Return each gene's Σ x² over the cells that are in no pool."""
    squares = np.zeros(n_genes)
    for i in np.flatnonzero(pool < 0):
        for e in range(u64(indptr[i]), u64(indptr[i + 1])):
            squares[np.uint32(genes[e])] += np.float64(values[e]) ** 2
    return squares
