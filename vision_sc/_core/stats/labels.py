"""Count the labels of each cell's neighbours."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils._jit import kernel, u64


def neighbour_labels(
    weights: sparse.csr_matrix, codes: NDArray[np.int32], n_labels: int
) -> NDArray[np.float64]:
    """Return the paper's contingency table: each label's cells against their neighbours' labels.

    Cells with a negative code sit out, and each cell's other neighbours share their weight.
    """
    indptr = weights.indptr.astype(np.int64)
    return _neighbour_labels(indptr, weights.indices, weights.data, codes, n_labels)


@kernel
def _neighbour_labels(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    data: NDArray[np.float32],
    codes: NDArray[np.int32],
    n_labels: int,
) -> NDArray[np.float64]:
    table = np.zeros((n_labels, n_labels))
    for i in range(len(codes)):
        edges = range(u64(indptr[i]), u64(indptr[i + 1]))
        labelled = 0.0
        for e in edges:
            labelled += data[e] * (codes[u64(indices[e])] >= 0)
        if codes[i] >= 0 and labelled > 0:
            row, share = table[codes[i]], 1 / labelled
            for e in edges:
                label = codes[u64(indices[e])]
                if label >= 0:
                    row[u64(label)] += data[e] * share
    return table
