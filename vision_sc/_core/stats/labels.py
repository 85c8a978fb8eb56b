"""Tests of labels: do neighbours in a graph share them, and does a group differ in them?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from ..graph.folded import FoldedGraph
from . import mantel
from .groups import Groups
from .scan import by_cells

#: Triangles are counted around so many cells of each stratum.
_SAMPLED = 256
#: Pearson's test is trusted where so many cells are expected in each entry (Cochran's rule).
_EXPECTED = 5
#: Tables are tested about this many entries at a time.
_ENTRIES = 500_000


def autocorrelation(
    columns: Sequence[NDArray[np.int32]],
    weights: sparse.csr_matrix,
    graph: FoldedGraph,
    strata: NDArray[np.integer],
) -> NDArray[np.float64]:
    """Return the z-score and p-value (2 × columns) of the weight of edges that join like labels.

    Labels are permuted within `strata`. Cells with a negative label or stratum are excluded.
    """
    out = np.full((2, len(columns)), np.nan)
    for cells, places in by_cells((codes >= 0) & (strata >= 0) for codes in columns):
        if cells.any():
            test = _graph_test(weights, graph, np.where(cells, strata, -1))
            out[:, places] = np.transpose(list(_parallel.run(test, [columns[p] for p in places])))
    return out


def _graph_test(
    weights: sparse.csr_matrix, graph: FoldedGraph, strata: NDArray[np.integer]
) -> Callable[[NDArray[np.int32]], Any]:
    """Return the test of any column that has a label wherever `strata` is not negative."""
    cells = strata >= 0
    stratum, ones = strata[cells].astype(np.int64), np.ones(len(strata))
    n = np.bincount(stratum)

    def total(values: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.asarray(np.bincount(stratum, values[cells]), np.float64)

    r, q, c = (graph.product(ones, strata, power) for power in (1, 2, 3))
    order = np.flatnonzero(cells)[np.argsort(stratum, kind="stable")]
    edges = weights.indptr.astype(np.int64), weights.indices, weights.data, strata.astype(np.int64)
    triangles = [
        len(own) * _triangles(*edges, own[:: max(1, len(own) // _SAMPLED)])
        for own in np.split(order, np.cumsum(n)[:-1])
    ]
    described = mantel.Centred.of(
        n,
        r=(total(r), total(r**2), total(r**3)),
        squares=total(q),
        cubes=total(c),
        triangles=np.array(triangles),
        qr=total(q * r),
        rxr=total(r * graph.product(r, strata)),
    )
    offsets = mantel.offsets(r[cells], n[stratum], total(r)[stratum])

    def test(codes: NDArray[np.int32]) -> Any:
        joint = np.where(cells, strata.astype(np.int64) * (codes.max() + 1) + codes, -1)
        counts = np.bincount(joint[cells], minlength=len(n) * (codes.max() + 1))
        size = counts[joint[cells]]
        observed = ((graph.product(ones, joint)[cells] - 2 * offsets * (size - 1)) / size).sum()
        labels = _like_labels(counts.reshape(len(n), -1), lambda x: x.sum(axis=1))
        return mantel.test(observed, described, labels)

    return test


def _like_labels(counts: NDArray[np.number], total: Callable[[Any], Any]) -> mantel.Centred:
    """Describe the matrix that is 1 / m for two cells that share a label of m cells, and else 0."""
    each = 1 / np.maximum(counts, 1)
    pairs, r = counts * (counts - 1.0), 1 - each
    return mantel.Centred.of(
        total(counts),
        r=(total(counts * r), total(counts * r**2), total(counts * r**3)),
        squares=total(pairs * each**2),
        cubes=total(pairs * each**3),
        triangles=total(pairs * (counts - 2) * each**3),
        qr=total(pairs * each**2 * r),
        rxr=total(pairs * each * r**2),
    )


def differential(
    groups: Groups, columns: NDArray[np.int32], n_labels: NDArray[np.integer]
) -> NDArray[np.float64]:
    """Return Cramér's V and the p-value (2 × groups × columns) of columns × cells labels."""
    entries = np.cumsum(n_labels) * groups.n_groups // _ENTRIES
    found = []
    for own in np.split(np.arange(len(columns)), np.flatnonzero(np.diff(entries)) + 1):
        bounds = np.cumsum([0, *n_labels[own]])
        inside = _count(groups.codes, groups.n_groups, columns[own[0] : own[-1] + 1], bounds)
        outside = inside.sum(axis=0) - inside if groups.reference < 0 else inside[groups.reference]
        found.append(two_row_tests(inside, np.broadcast_to(outside, inside.shape), bounds))
    return np.concatenate(found, axis=-1)


def two_row_tests(
    a: NDArray[np.integer], b: NDArray[np.integer], bounds: NDArray[np.integer]
) -> NDArray[np.float64]:
    """Test each row of counts `a` against that row of `b`, in each run of columns.

    Pearson's chi-squared is far too bold where labels are rare. There the test counts pairs of
    cells that share a label, by its permutation moments, and no p-value is below the probability
    of the table itself.
    """

    def total(values: Any) -> Any:
        return np.add.reduceat(values, bounds[:-1], axis=1, dtype=np.float64)

    def spread(values: Any) -> Any:
        return np.repeat(values, np.diff(bounds), axis=1)

    both = a + b
    n_a, n_b, each = total(a), total(b), 1 / np.maximum(both, 1)
    n, free = np.maximum(n_a + n_b, 1), total(both > 0) - 1
    free[(free < 1) | (n_a * n_b == 0)] = np.nan
    # With y the indicator of row a, less its mean, these are Σ y and Σ y² of each label's cells.
    high, low = n_b / n, -n_a / n
    sums, squares = (a * spread(high**k) + b * spread(low**k) for k in (1, 2))
    chi_squared = total(sums**2 * each) / np.where(np.isnan(free), np.nan, -high * low)
    cramers_v, pvalues = np.sqrt(chi_squared / n), special.chdtrc(free, chi_squared)

    rarest = np.minimum.reduceat(np.where(both > 0, both, np.inf), bounds[:-1], axis=1)
    rare = (np.minimum(n_a, n_b) * rarest < _EXPECTED * n) & ~np.isnan(free)
    if rare.any():
        offsets = mantel.offsets(1 - each, spread(n), spread(total(both * (1 - each))))
        observed = total((sums**2 - squares) * each + 2 * offsets * squares)
        rows = mantel.Centred.of_values(n, *(n_a * high**k + n_b * low**k for k in (2, 3, 4, 6)))
        pairs = mantel.pvalues(observed, *mantel.moments(rows, _like_labels(both, total)))[1]
        chance = np.exp(total(_log_choose(a, b)) - _log_choose(n_a, n_b)).clip(max=1)
        pvalues[rare] = np.maximum(np.nan_to_num(pairs, nan=1), chance)[rare]
    return np.array([cramers_v, pvalues])


def _log_choose(x: NDArray[np.number], y: NDArray[np.number]) -> NDArray[np.float64]:
    return np.asarray(special.gammaln(x + y + 1) - special.gammaln(x + 1) - special.gammaln(y + 1))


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


@kernel
def _triangles(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    data: NDArray[np.float32],
    strata: NDArray[np.int64],
    cells: NDArray[np.intp],
) -> float:
    """Estimate the mean diagonal of (W + Wᵀ)³ at `cells`, as 8 Σ w_ij w_jk w_ik in their stratum."""
    row, total = np.zeros(len(strata)), 0.0
    for i in cells:
        edges = range(indptr[i], indptr[i + 1])
        for e in edges:
            row[indices[e]] = data[e] * (strata[indices[e]] == strata[i])
        for e in edges:
            for onward in range(indptr[indices[e]], indptr[indices[e] + 1]):
                total += row[indices[e]] * data[onward] * row[u64(indices[onward])]
        for e in edges:
            row[indices[e]] = 0
    return 8 * total / max(len(cells), 1)


@kernel
def _count(
    groups: NDArray[np.int32], n_groups: int, columns: NDArray[np.int32], bounds: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Return groups × the labels of one column after another."""
    out = np.zeros((n_groups, bounds[-1]), np.int64)
    for c in range(len(columns)):
        width = bounds[c + 1] - bounds[c] + 1  # the first row and column count the missing
        table, codes = np.zeros((n_groups + 1) * width, np.int32), columns[c]
        for i in range(u64(len(groups))):
            table[u64((groups[i] + 1) * width + codes[i] + 1)] += 1
        out[:, bounds[c] : bounds[c + 1]] = table.reshape(n_groups + 1, width)[1:, 1:]
    return out
