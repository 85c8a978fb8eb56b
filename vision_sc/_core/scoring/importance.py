"""How much each member gene carries its signature's score."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from ..expression.gene_major import GeneMajor
from ..stats.ranks import WIDTH
from ..stats.scan import columns
from .sets import GeneSets


def importance(
    matrix: GeneMajor, sets: GeneSets, scores: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return, for each entry of `sets.genes`, its sign times its covariance with its set's score.

    A gene's values are (e − ē) / σ, with the mean and standard deviation of each cell.
    """
    out = np.zeros(len(sets.genes))

    def fill(which: slice) -> None:
        block, bounds = columns(scores, which), sets[which].bounds
        block -= block.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
        block *= matrix.precision
        for span, tile in matrix:
            _covary(*tile, matrix.mean[span], sets.genes, bounds, block, span.start, out)

    _parallel.each(fill, _parallel.spans(len(sets), WIDTH))
    return np.asarray(out / (matrix.n_cells - 1), np.float32)


@kernel
def _covary(
    indptr: NDArray[np.int64],
    cells: NDArray[np.uint16],
    values: NDArray[np.float32],
    mean: NDArray[np.float32],
    genes: NDArray[np.int32],
    bounds: NDArray[np.int64],
    weights: NDArray[np.float32],
    first_cell: int,
    out: NDArray[np.float64],
) -> None:
    """Add ±Σ (e − ē) · weight, over the cells of one tile, for each member of each set."""
    for s in range(len(bounds)):
        weight, baseline = weights[s, first_cell:], 0.0
        for i in range(u64(len(mean))):
            baseline += mean[i] * weight[i]
        for member in range(bounds[s, 0], bounds[s, 2]):
            total = 0.0
            for e in range(u64(indptr[genes[member]]), u64(indptr[genes[member] + 1])):
                total += values[e] * weight[cells[e]]
            out[member] += total - baseline if member < bounds[s, 1] else baseline - total
