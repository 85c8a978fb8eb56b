"""Tell from a sample of cells how their expression has been processed."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

#: No logarithm of an expression value is this large: 2²⁵ is over 30 million.
LARGEST_LOG = 25

#: "fractions" are normalised to so small a total that their log1p is almost linear. "mixed" has
#: logged cells among unlogged ones. "unclear" may or may not be logged.
Kind = Literal["counts", "unlogged", "fractions", "log", "scaled", "mixed", "unclear"]

Floats = NDArray[np.floating]


def kind_of(sample: sparse.csr_matrix, *, log_recorded: bool = False) -> Kind:
    """Judge a cells × genes matrix without explicit zeros.

    `log_recorded` says that scanpy's `log1p` has run on this AnnData, though perhaps on another
    of its matrices. It only settles what the values leave open.
    """
    values = sample.data
    if not len(values):
        return "log"
    if values.min() < 0:
        return "scaled"
    whole = values == np.rint(values)
    if whole.all():
        return "counts"

    cells = _Cells(sample)
    linear, concave = cells.steps()
    if concave.mean() > 0.1 and linear.mean() > 0.1:
        return "mixed"
    if concave.mean() > 0.5:
        return "mixed" if cells.counts_among_logs(whole) else "log"
    if linear.mean() > 0.5:
        return cells.normalised()
    if _genes_scaled(sample):
        return "scaled"
    if cells.counts_among_logs(whole):
        return "mixed"
    if values.max() <= 1:
        return "fractions"
    if np.ptp(cells.totals) < 1e-3 * cells.totals.mean():
        return cells.normalised()
    if values.max() <= LARGEST_LOG:
        logged = cells.logged()
        if logged or (logged is None and log_recorded):
            return "log"
        if logged is None:
            return "unclear"
    # Corrected or estimated counts, unless the totals differ as little as dropped genes make them.
    return "counts" if whole.mean() > 0.8 or _spread(cells.totals) > 0.1 else cells.normalised()


class _Cells:
    """The non-zero values of each cell that has any."""

    def __init__(self, sample: sparse.csr_matrix) -> None:
        sizes = np.diff(sample.indptr)
        self.values, self.sizes = sample.data, sizes[sizes > 0]
        self.starts = sample.indptr[:-1][sizes > 0]
        self.totals = self.sum(self.values)

    def sum(self, values: NDArray[np.generic]) -> Floats:
        sums: Floats = np.add.reduceat(values, self.starts, dtype=np.float64)
        return sums

    def steps(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return the cells that show their counts times a factor, and those that show their logs.

        Many genes of a cell have one count, so they share its smallest value. The next value
        stands for two counts: it is twice as large, unless a logarithm has drawn them together.
        Cells with a single distinct value show nothing, and are left out.
        """
        first = np.minimum.reduceat(self.values, self.starts)
        units = self.values / np.repeat(first, self.sizes)
        second = np.minimum.reduceat(np.where(units > 1, units, np.inf), self.starts)
        tied = self.sum(units == 1) >= np.maximum(3, 0.1 * self.sizes)
        multiples = self.sum(np.abs(units - np.rint(units)) > 0.02) <= 0.01 * self.sizes
        # Rounding also makes multiples, but of a unit that is the same in all cells.
        is_rounding = (first < 1) & (np.median(first) == first.min())
        telling = np.isfinite(second)
        if not telling.any():
            return telling, telling
        return (tied & multiples & ~is_rounding)[telling], (tied & (second < 1.9))[telling]

    def counts_among_logs(self, whole: NDArray[np.bool_]) -> bool:
        """Whether only cells of whole numbers hold values too large for a logarithm."""
        of_counts = np.repeat(np.logical_and.reduceat(whole, self.starts), self.sizes)
        return bool(self.values[~of_counts].max() < LARGEST_LOG < self.values.max())

    def normalised(self) -> Kind:
        """Judge values that are proportional to counts and corrected for depth."""
        small = np.median(self.totals / self.sizes) < 0.1 and np.median(self.totals) < 5000
        return "fractions" if small or self.values.max() <= 1 else "unlogged"

    def logged(self) -> bool | None:
        """Undo a logarithm, and see whether the result can be expression. `None` if unsure.

        Undoing a real logarithm makes the cells' totals alike, as normalising left them. Undoing
        one that was never taken spreads them far apart.
        """
        stored = _spread(self.totals)
        undone = [np.expm1(self.values * np.float32(np.log(base))) for base in (np.e, 2)]
        natural, binary = (_spread(self.sum(values)) for values in undone)
        if min(natural, binary) <= max(0.3, 0.9 * stored, min(1.4 * stored, 0.45)):
            return True
        if natural < 1.5 and self.values.max() < 4 * np.median(self.values):  # no long tail
            return True
        return False if natural > max(3 * stored, 0.8) else None


def _spread(totals: Floats) -> float:
    """Return the standard deviation of the totals' logarithm, from its central 80%."""
    low, high = np.quantile(np.log(np.maximum(totals, 1e-30)), [0.1, 0.9])
    return float(high - low) / 2.563


def _genes_scaled(sample: sparse.csr_matrix) -> bool:
    """Recognise genes that were each divided by a number, as `scale(zero_center=False)` does."""
    n, n_genes = sample.shape
    n_detected = np.bincount(sample.indices, minlength=n_genes)
    sums = np.bincount(sample.indices, sample.data, n_genes)
    squares = np.bincount(sample.indices, sample.data.astype(np.float64) ** 2, n_genes)
    common = n_detected >= max(10, 0.2 * n)
    if common.sum() >= 10:
        variance = squares[common] / n - (sums[common] / n) ** 2
        low, high = np.quantile(variance, [0.1, 0.9])
        # In sparse data, the variances of common genes are near 1 without any scaling.
        if low < 1.2 and 0.9 < high < low * (5 if n_detected.mean() > 0.5 * n else 1.6):
            return True
    if sample.data.max() == 1 and len(np.unique(sample.indices[sample.data == 1])) >= 10:
        return True  # each gene's largest value was made 1
    # Where it is detected, a rare gene has smaller values than a common one. Division by the
    # standard deviation turns that round: its values grow as one over the root of its rate.
    rare = (n_detected >= 2) & (n_detected <= n / 2)
    if rare.sum() < 10 or n_detected[rare].max() < 3 * n_detected[rare].min():
        return False
    rate, typical = np.log(n_detected[rare]), np.log(sums[rare] / n_detected[rare])
    return bool(np.polyfit(rate, typical, 1)[0] < -0.15 and np.corrcoef(rate, typical)[0, 1] < -0.5)
