"""Do neighbours share a label, or have alike numbers? Permutation p-values with no floor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from ..graph.folded import FoldedGraph
from . import mantel
from .ranks import as_rankable, rank_within
from .scan import by_cells

#: Triangles are counted around so many cells of each stratum.
_SAMPLED = 256


def neighbours_agree(
    columns: Sequence[NDArray[Any]],
    weights: sparse.csr_matrix,
    graph: FoldedGraph,
    strata: NDArray[np.integer],
) -> NDArray[np.float64]:
    """Return each column's z-score and p-value (2 × columns), permuting cells within `strata`.

    A column of integers holds labels, and one of floats holds numbers, which are ranked. Cells with
    NaN, or a negative label or stratum, are excluded.
    """
    out = np.full((2, len(columns)), np.nan)
    present = (~np.isnan(one) if one.dtype.kind == "f" else one >= 0 for one in columns)
    for cells, places in by_cells(own & (strata >= 0) for own in present):
        if cells.any():
            test = _Test(weights, graph, np.where(cells, strata, -1).astype(np.int64))
            out[:, places] = np.transpose(list(_parallel.run(test, [columns[p] for p in places])))
    return out


class _Test:
    """The test of any column that has a value wherever `strata` is not negative."""

    def __init__(self, weights: sparse.csr_matrix, graph: FoldedGraph, strata: NDArray[np.int64]):
        self.graph, self.strata, self.cells = graph, strata, strata >= 0
        self.stratum = strata[self.cells]
        self.n = np.bincount(self.stratum)
        r, q, c = (self.product(1, self.stratum, power) for power in (1, 2, 3))
        order = np.flatnonzero(self.cells)[np.argsort(self.stratum, kind="stable")]
        edges = weights.indptr.astype(np.int64), weights.indices, weights.data
        triangles = [
            len(own) * _triangles(*edges, strata, own[:: max(1, len(own) // _SAMPLED)].copy())
            for own in np.split(order, np.cumsum(self.n)[:-1])
        ]
        self.edges = mantel.Centred.of(
            self.n,
            r=(self.total(r), self.total(r**2), self.total(r**3)),
            squares=self.total(q),
            cubes=self.total(c),
            triangles=np.array(triangles),
            qr=self.total(q * r),
            rxr=self.total(r * self.product(r, self.stratum)),
        )
        self.offsets = mantel.offsets(r, self.n[self.stratum], self.total(r)[self.stratum])

    def __call__(self, column: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        values = column[self.cells]
        if column.dtype.kind == "f":
            y = rank_within(as_rankable(values)[None], self.stratum)[0].astype(np.float64)
            observed = y @ (self.product(y, self.stratum) + 2 * self.offsets * y)
            alike = mantel.Centred.of_values(self.n, *(self.total(y**k) for k in (2, 3, 4, 6)))
        else:
            joint = self.stratum * (values.max() + 1) + values
            counts = np.bincount(joint, minlength=len(self.n) * (values.max() + 1))
            size = counts[joint]
            observed = ((self.product(1, joint) - 2 * self.offsets * (size - 1)) / size).sum()
            alike = mantel.Centred.of_labels(counts.reshape(len(self.n), -1), lambda x: x.sum(1))
        return mantel.test(observed, self.edges, alike)

    def total(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Sum by stratum."""
        return np.asarray(np.bincount(self.stratum, values), np.float64)

    def product(self, values: Any, codes: NDArray[np.int64], power: int = 1) -> NDArray[np.float64]:
        """Return :meth:`FoldedGraph.product` among the cells that take part."""
        x, code = np.zeros(len(self.cells)), self.strata.copy()
        x[self.cells], code[self.cells] = values, codes
        return self.graph.product(x, code, power)[self.cells]


@kernel
def _triangles(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    data: NDArray[np.float32],
    strata: NDArray[np.int64],
    cells: NDArray[np.intp],
) -> float:
    """Estimate the mean diagonal of (W + Wᵀ)³ at `cells`, as 8 Σ w_ij w_jk w_ik in a stratum."""
    row, total = np.zeros(len(strata)), 0.0
    for i in cells:
        edges = range(indptr[i], indptr[i + 1])
        for e in edges:
            row[indices[e]] = data[e] * (strata[indices[e]] == strata[i])
        for e in edges:
            onward = 0.0
            for step in range(u64(indptr[indices[e]]), u64(indptr[indices[e] + 1])):
                onward += data[step] * row[u64(indices[step])]
            total += row[indices[e]] * onward
        for e in edges:
            row[indices[e]] = 0
    return 8 * total / max(len(cells), 1)
