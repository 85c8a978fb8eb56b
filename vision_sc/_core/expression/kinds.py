"""Tell from a sample of cells how their expression has been processed."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..stats.basic import correlation

#: No logarithm of an expression value is this large: 2²⁵ is over 30 million.
LARGEST_LOG = 25


def kind_of(sample: sparse.csr_matrix, std: NDArray[np.floating] | None) -> str:
    """Return "log", "counts", "unlogged", "scaled", or "mixed" for counts among logged cells.

    `std` is what scanpy's `scale` recorded for each gene, if it ran.
    """
    values = sample.data
    if (values < 0).any() or (std is not None and _divided_by(sample, std)):
        return "scaled"
    whole = values == np.rint(values)
    if whole.all():
        return "counts" if len(values) else "log"
    starts = sample.indptr[:-1][np.diff(sample.indptr) > 0]
    whole_cells = np.logical_and.reduceat(whole, starts)
    if whole_cells.any() and values[~whole].max() < LARGEST_LOG < values.max():
        return "mixed"
    if values.max() > LARGEST_LOG:
        return "counts" if whole.mean() > 0.8 else "unlogged"  # estimated counts have fractions
    totals = np.add.reduceat(values.astype(np.float64), starts)
    return "unlogged" if np.ptp(totals) < 1e-4 * totals.mean() else "log"


def _divided_by(sample: sparse.csr_matrix, std: NDArray[np.floating]) -> bool:
    """Recognise `scale(zero_center=False)`, which leaves no negative value.

    Genes that vary little have small non-zero values before it, and large ones after it.
    """
    n_detected = sample.getnnz(axis=0)
    genes = (n_detected > 0) & (std > 0)
    typical = np.ravel(sample.sum(axis=0))[genes] / n_detected[genes]
    if genes.sum() < 10:
        return False
    return bool(correlation(np.log(typical)[:, None], np.log(std[genes])[:, None]) < -0.5)
