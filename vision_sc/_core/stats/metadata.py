"""Do neighbours share a label, or have alike numbers? Permutation p-values with no floor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel, _progress
from ..._utils._jit import kernel, u64
from ..graph.cell_graph import CellGraph
from ..graph.weights import edges
from . import mantel
from .ranks import as_rankable, rank_within
from .scan import by_cells

#: Triangles are counted around so many cells of each stratum.
_SAMPLED = 256


@_progress.step("Meta-data")
def neighbours_agree(columns: Sequence[NDArray[Any]], graph: CellGraph) -> NDArray[np.float64]:
    """Return each column's z-score and p-value (2 × columns), permuting cells within their strata.

    A column of integers holds labels, and one of floats holds numbers, which are ranked. Cells with
    NaN or a negative label are excluded.
    """
    out = np.full((2, len(columns)), np.nan)
    present = (~np.isnan(one) if one.dtype.kind == "f" else one >= 0 for one in columns)
    for cells, places in by_cells(own & graph.cells for own in present):
        if cells.any():
            test, own = _Test(graph.among(cells)), [columns[place] for place in places]
            out[:, places] = np.transpose(list(_parallel.run(test, own, "Columns")))
    return out


class _Test:
    """The test of any column that has a value in all the cells of a graph, on W + Wᵀ."""

    def __init__(self, graph: CellGraph):
        self.graph, self.cells = graph, graph.cells
        self.stratum = graph.strata[self.cells].astype(np.int64)
        self.n, r = np.bincount(self.stratum), graph.degree[self.cells]
        i, j, s, share = graph.pairs()
        cells, stands_for = graph.sample(_SAMPLED, graph.n)

        def by_stratum(cells: NDArray[np.integer], values: Any) -> NDArray[np.float64]:
            return np.asarray(np.bincount(graph.strata[cells], values, len(self.n)), np.float64)

        self.edges = mantel.Centred.of(
            self.n,
            r=(self.total(r), self.total(r**2), self.total(r**3)),
            squares=by_stratum(i, share * s),
            cubes=by_stratum(i, share * s * s),
            triangles=by_stratum(
                cells, stands_for * _triangles(*edges(graph.weights), graph.strata, cells)
            ),
            qr=by_stratum(i, share * s * (graph.degree[i] + graph.degree[j]) / 2),
            rxr=2 * self.total(r * graph.product(r)),
        )
        self.offsets = mantel.offsets(r, self.n[self.stratum], self.total(r)[self.stratum])

    def __call__(self, column: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        values = column[self.cells]
        if column.dtype.kind == "f":
            y = rank_within(as_rankable(values)[None], self.stratum)[0].astype(np.float64)
            observed = 2 * y @ (self.graph.product(y) + self.offsets * y)
            alike = mantel.Centred.of_values(self.n, *(self.total(y**k) for k in (2, 3, 4, 6)))
        else:
            joint = self.stratum * (values.max() + 1) + values
            counts = np.bincount(joint, minlength=len(self.n) * (values.max() + 1))
            size = counts[joint]
            shared = self.graph.weight_of_alike(joint)
            observed = 2 * ((shared - self.offsets * (size - 1)) / size).sum()
            alike = mantel.Centred.of_labels(counts.reshape(len(self.n), -1), lambda x: x.sum(1))
        return mantel.test(observed, self.edges, alike)

    def total(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Sum by stratum."""
        return np.asarray(np.bincount(self.stratum, values), np.float64)


@kernel
def _triangles(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    data: NDArray[np.float32],
    strata: NDArray[np.int32],
    cells: NDArray[np.intp],
) -> NDArray[np.float64]:
    """Estimate the diagonal of (W + Wᵀ)³ at `cells`, as 8 Σ w_ij w_jk w_ik in a stratum."""
    row, total = np.zeros(len(strata)), np.zeros(len(cells))
    for at, i in enumerate(cells):
        own = range(indptr[i], indptr[i + 1])
        for e in own:
            row[indices[e]] = data[e] * (strata[indices[e]] == strata[i])
        for e in own:
            onward = 0.0
            for step in range(u64(indptr[indices[e]]), u64(indptr[indices[e] + 1])):
                onward += data[step] * row[u64(indices[step])]
            total[at] += row[indices[e]] * onward
        for e in own:
            row[indices[e]] = 0
    return 8 * total
