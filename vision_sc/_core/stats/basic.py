"""Small statistics that every kind of variable shares."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from ..._utils import _parallel
from ..._utils._jit import kernel, u64

#: A test is a hit below this false discovery rate, in every table, figure and report.
MAX_FDR = 0.05


def empirical_pvalue(reached: ArrayLike, drawn: ArrayLike) -> NDArray[np.float64]:
    """Return the p-value of a statistic that so many of so many random draws have reached."""
    return np.asarray(np.add(reached, 1) / np.add(drawn, 1))


def fdr(pvalues: NDArray[np.floating]) -> NDArray[np.float64]:
    """Benjamini-Hochberg along the last axis. NaN stays NaN, and does not count as a test."""
    order = np.argsort(pvalues, axis=-1)
    n_tests = np.isfinite(pvalues).sum(axis=-1, keepdims=True)
    raised = np.take_along_axis(pvalues, order, -1) * n_tests / np.arange(1, order.shape[-1] + 1)
    out = np.empty(pvalues.shape)
    np.put_along_axis(out, order, np.fmin.accumulate(raised[..., ::-1], axis=-1)[..., ::-1], -1)
    return np.minimum(out, 1)


def chi_squared(tables: NDArray[np.number]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return Cramér's V and the p-value of the tables in the last two axes.

    There is no continuity correction. Empty rows and columns do not count, and a table with fewer
    than two of either gives NaN.
    """
    rows, columns = tables.sum(axis=-1, dtype=np.float64), tables.sum(axis=-2, dtype=np.float64)
    total = np.maximum(rows.sum(axis=-1), 1e-300)
    expected = rows[..., :, None] * columns[..., None, :] / total[..., None, None]
    statistic = ((tables - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(-2, -1))
    free = np.array([np.count_nonzero(margin, axis=-1) - 1.0 for margin in (rows, columns)])
    free[free < 1] = np.nan
    cramers_v = np.sqrt(statistic / (total * free.min(axis=0)))
    return cramers_v, special.chdtrc(free.prod(axis=0), statistic)


def correlation(a: NDArray[np.floating], b: NDArray[np.floating]) -> NDArray[np.float64]:
    """Pearson correlation of each column of `a` with each column of `b`; NaN if one is constant."""
    mean_a, mean_b = (x.mean(axis=0, dtype=np.float64).astype(x.dtype) for x in (a, b))
    products = np.zeros((a.shape[1], b.shape[1]))
    squares_a, squares_b = np.zeros(a.shape[1]), np.zeros(b.shape[1])
    for cells in _parallel.spans(len(a), 2048):  # short float32 sums, gathered in float64
        left = a[cells] - mean_a
        right = left if b is a else b[cells] - mean_b
        products += left.T @ right
        squares_a += np.einsum("ij,ij->j", left, left)
        squares_b += np.einsum("ij,ij->j", right, right)
    products /= np.sqrt(np.where(np.ptp(a, axis=0) > 0, squares_a, np.nan))[:, None]
    products /= np.sqrt(np.where(np.ptp(b, axis=0) > 0, squares_b, np.nan))
    return np.asarray(np.clip(products, -1, 1, out=products))


def residuals(values: NDArray[np.float32], covariate: NDArray[np.floating]) -> NDArray[np.float32]:
    """Take from each row of `values` its cubic fit to `covariate`."""
    basis = np.polynomial.legendre.legvander(covariate / max(np.abs(covariate).max(), 1), 3)
    basis = basis.astype(np.float32)
    fit = np.linalg.lstsq(basis.T @ basis, basis.T @ values.T, rcond=None)[0]
    return np.asarray(values - fit.T @ basis.T, np.float32)


def group_means(values: NDArray[np.number], group: NDArray[np.integer]) -> NDArray[np.float64]:
    """Average the rows of `values` by `group`. Group -1 and what is not finite are excluded."""
    sums, counts = np.zeros((2, group.max() + 1, values.shape[1]))
    floats = np.ascontiguousarray(values, np.result_type(values, np.float32))
    _add_rows(floats, group.astype(np.int64), sums, counts)
    return np.asarray(sums / np.where(counts, counts, np.nan))


@kernel
def _add_rows(
    values: NDArray[np.floating],
    group: NDArray[np.int64],
    sums: NDArray[np.float64],
    counts: NDArray[np.float64],
) -> None:
    for i in np.flatnonzero(group >= 0):
        row, total, count = values[i], sums[group[i]], counts[group[i]]
        for v in range(u64(len(row))):
            total[v] += row[v] if np.isfinite(row[v]) else 0
            count[v] += np.isfinite(row[v])
