"""A graph of fewer neighbours, cut from one of more with no new search."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils._jit import kernel
from .weights import edges, gaussian_weights


def fewer_neighbors(
    weights: sparse.csr_matrix, k: int, rng: np.random.Generator
) -> sparse.csr_matrix:
    """Keep each cell's `k` nearest in a graph with the paper's weights, and weigh them anew."""
    if np.diff(weights.indptr).max() <= k:
        return weights
    indptr = np.concatenate([[0], np.cumsum(np.minimum(np.diff(weights.indptr), k))])
    indices, distances = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    _keep(*edges(weights), k, rng, indices, distances)
    gaussian_weights(indptr, distances)
    return sparse.csr_matrix((distances, indices, indptr), weights.shape)


@kernel
def _keep(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    weights: NDArray[np.float32],
    k: int,
    rng: np.random.Generator,
    kept: NDArray[np.int32],
    distances: NDArray[np.float32],
) -> None:
    at = 0
    for i in np.flatnonzero(np.diff(indptr)):
        row = weights[indptr[i] : indptr[i + 1]]
        n_dropped, lightest = max(len(row) - k, 0), np.float64(row.min())
        last = np.partition(row, n_dropped)[n_dropped]
        n_tied, room = (row == last).sum(), len(row) - n_dropped - (row > last).sum()
        for e, weight in enumerate(row):
            wanted = weight > last
            if weight == last:  # ties are broken at random, since rows are often sorted by batch
                wanted = rng.random() * n_tied < room
                n_tied, room = n_tied - 1, room - wanted
            if wanted:
                # A weight is proportional to exp(−d² / σ²), and the lightest has d = σ.
                kept[at] = indices[indptr[i] + e]
                distances[at] = np.sqrt(max(1 - np.log(weight / lightest), 0))
                at += 1
