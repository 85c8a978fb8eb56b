"""Each gene's profile: its standardised expression, projected on the smooth basis of a graph."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from ..expression.blocks import Blocks, CellBlock
from ..graph.basis import SmoothBasis

#: Pools are summed and projected this many at a time, which bounds the memory.
_POOLS = 64


class Projected(NamedTuple):
    """What one pass finds for each gene, over the cells that take part."""

    #: Strata × genes.
    means: NDArray[np.float64]
    #: The standard deviation about those means: 0 for a gene that does not vary.
    spread: NDArray[np.float64]
    #: Genes × functions: the projection of the gene divided by `spread`. With no pattern, a
    #: column's variance is its function's sum of squares.
    profiles: NDArray[np.float32]


def project(blocks: Blocks, basis: SmoothBasis) -> Projected:
    """Make the pass. Sums are in float64, so that the null's draws do not depend on the blocks."""
    functions, n_genes = basis.values, blocks.n_genes

    def of_block(cells: slice, block: CellBlock) -> tuple[Any, Any, Any]:
        pool = basis.pool[cells]
        present = np.unique(pool[pool >= 0])
        order = np.argsort(pool, kind="stable")
        bounds = np.append(np.searchsorted(pool[order], present), len(pool))
        projection = np.zeros((n_genes, functions.shape[1]))
        totals, squares = np.zeros((basis.n_strata, n_genes)), np.zeros(n_genes)
        for some in _parallel.spans(len(present), _POOLS):
            pools, own = present[some], bounds[some.start : some.stop + 1]
            sums = _pool_sums(*block, order, own, basis.strata[pools], totals, squares)
            projection += sums.T @ functions[pools]
        return projection, totals, squares

    projection, totals, squares = blocks.sum(of_block, "Gene profiles")
    sizes = np.bincount(basis.strata, basis.sizes)
    means = totals / sizes[:, None]
    left = squares - (totals * means).sum(axis=0)
    spread = np.sqrt(np.where(left > 1e-9 * squares, left, 0) / sizes.sum())
    projection /= np.where(spread > 0, spread, np.inf)[:, None]
    return Projected(means, spread, projection.astype(np.float32))


@kernel
def _pool_sums(
    indptr: NDArray[np.int64],
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    order: NDArray[np.intp],
    bounds: NDArray[np.intp],
    strata: NDArray[np.intp],
    totals: NDArray[np.float64],
    squares: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Return pools × genes sums of cells `order[bounds[p]:bounds[p + 1]]`, and add to the rest."""
    sums, running = np.empty((len(strata), len(squares))), np.zeros(len(squares))
    for pool in range(len(strata)):
        for i in order[bounds[pool] : bounds[pool + 1]]:
            for e in range(u64(indptr[i]), u64(indptr[i + 1])):
                gene, value = np.uint32(genes[e]), np.float64(values[e])
                running[gene] += value
                squares[gene] += value * value
        row, total = sums[pool], totals[strata[pool]]
        for g in range(u64(len(running))):
            row[g] = running[g]
            total[g] += running[g]
            running[g] = 0
    return sums
