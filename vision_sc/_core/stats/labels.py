"""Contingency tables of labels: against the labels of neighbours, and against groups."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from ..._utils._jit import kernel, u64
from ..graph.weights import edges
from . import mantel
from .groups import Groups

#: Pearson's test is trusted where so many cells are expected in each entry (Cochran's rule).
_EXPECTED = 5
#: Tables are tested about this many entries at a time.
_ENTRIES = 500_000


def differential(
    groups: Groups, columns: NDArray[np.int32], n_labels: NDArray[np.integer], *, paper: bool
) -> NDArray[np.float64]:
    """Return Cramér's V and the p-value (2 × groups × columns) of columns × cells labels."""
    entries = np.cumsum(n_labels) * groups.n_groups // _ENTRIES
    found = []
    for own in np.split(np.arange(len(columns)), np.flatnonzero(np.diff(entries)) + 1):
        bounds = np.cumsum([0, *n_labels[own]])
        inside = _count(groups.codes, groups.n_groups, columns[own[0] : own[-1] + 1], bounds)
        outside = inside.sum(axis=0) - inside if groups.reference < 0 else inside[groups.reference]
        found.append(two_row_tests(inside, np.broadcast_to(outside, inside.shape), bounds, paper))
    return np.concatenate(found, axis=-1)


def two_row_tests(
    a: NDArray[np.integer], b: NDArray[np.integer], bounds: NDArray[np.integer], paper: bool
) -> NDArray[np.float64]:
    """Test each row of counts `a` against that row of `b`, in each run of columns.

    Pearson's chi-squared is far too bold where labels are rare. There the test counts pairs of
    cells that share a label, by its permutation moments, and no p-value is below the probability
    of the table itself. The `paper`'s test takes only that bound, where under one cell is expected.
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
    rare = (np.minimum(n_a, n_b) * rarest < (1 if paper else _EXPECTED) * n) & ~np.isnan(free)
    if rare.any():
        offsets = mantel.offsets(1 - each, spread(n), spread(total(both * (1 - each))))
        observed = total((sums**2 - squares) * each + 2 * offsets * squares)
        rows = mantel.Centred.of_values(n, *(n_a * high**k + n_b * low**k for k in (2, 3, 4, 6)))
        pairs = mantel.pvalues(
            observed, *mantel.moments(rows, mantel.Centred.of_labels(both, total))
        )[1]
        chance = np.exp(total(_log_choose(a, b)) - _log_choose(n_a, n_b)).clip(max=1)
        pvalues[rare] = np.maximum(pvalues if paper else np.nan_to_num(pairs, nan=1), chance)[rare]
    return np.array([cramers_v, pvalues])


def _log_choose(x: NDArray[np.number], y: NDArray[np.number]) -> NDArray[np.float64]:
    return np.asarray(special.gammaln(x + y + 1) - special.gammaln(x + 1) - special.gammaln(y + 1))


def neighbour_labels(
    weights: sparse.csr_matrix, codes: NDArray[np.int32], n_labels: int
) -> NDArray[np.float64]:
    """Return the paper's contingency table: each label's cells against their neighbours' labels.

    Cells with a negative code are excluded, and each cell's other neighbours share their weight.
    """
    return _neighbour_labels(*edges(weights), codes, n_labels)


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
        own = range(u64(indptr[i]), u64(indptr[i + 1]))
        labelled = 0.0
        for e in own:
            labelled += data[e] * (codes[u64(indices[e])] >= 0)
        if codes[i] >= 0 and labelled > 0:
            row, share = table[codes[i]], 1 / labelled
            for e in own:
                label = codes[u64(indices[e])]
                if label >= 0:
                    row[u64(label)] += data[e] * share
    return table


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
