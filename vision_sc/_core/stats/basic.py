"""Small statistics that every kind of variable shares."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from ..expression.totals import total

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
    # About the first cell, so that no large mean costs digits.
    parts = (co_moments(a[s] - a[0], b[s] - b[0]) for s in _parallel.spans(len(a), 2048))
    return correlation_from(*total(parts))


def co_moments(a: NDArray[np.floating], b: NDArray[np.floating]) -> tuple[Any, ...]:
    """Return what adds up over runs of cells: n, Σ a, Σ b, Σ a², Σ b² and Σ a·b.

    The products are taken about the run's means, where float32 loses little.
    """
    n, means = len(a), [x.mean(axis=0, dtype=np.float64) for x in (a, b)]
    left, right = a - means[0].astype(a.dtype), b - means[1].astype(b.dtype)
    squares = [
        np.einsum("ij,ij->j", x, x) + n * mean**2
        for x, mean in zip((left, right), means, strict=True)
    ]
    return (
        n,
        n * means[0],
        n * means[1],
        *squares,
        left.T @ right + np.outer(n * means[0], means[1]),
    )


def correlation_from(
    n: int, a: Any, b: Any, squares_a: Any, squares_b: Any, products: Any
) -> NDArray[np.float64]:
    """Return the correlations that the total of some :func:`co_moments` gives."""

    def length(sums: Any, squares: Any) -> Any:
        spread = squares - sums**2 / n
        return np.sqrt(np.where(spread > 1e-13 * squares, spread, np.nan))

    r = (products - np.outer(a, b / n)) / length(a, squares_a)[:, None] / length(b, squares_b)
    return np.asarray(np.clip(r, -1, 1, out=r))


def cubics(covariate: NDArray[np.floating]) -> NDArray[np.float32]:
    """Return orthonormal rows that span the cubics of `covariate`."""
    basis = np.polynomial.legendre.legvander(covariate / max(np.abs(covariate).max(), 1), 3)
    rows, lengths, _ = np.linalg.svd(basis.astype(np.float64), full_matrices=False)
    return np.ascontiguousarray(rows.T[lengths > 1e-6 * lengths[0]], np.float32)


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
        row, own, count = values[i], sums[group[i]], counts[group[i]]
        for v in range(u64(len(row))):
            own[v] += row[v] if np.isfinite(row[v]) else 0
            count[v] += np.isfinite(row[v])
