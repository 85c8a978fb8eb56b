"""Wilcoxon rank-sum tests of groups of cells, against the rest or against one group."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..._utils import _arrays
from ..._utils._jit import kernel, u64
from .ranks import WIDTH


@dataclass(frozen=True)
class Groups:
    """Each cell's group, or -1 if it is excluded."""

    codes: NDArray[np.int32]
    n_groups: int
    #: The group that the others are compared with, or -1 for each group's complement.
    reference: int = -1

    def among(self, cells: NDArray[np.bool_]) -> Groups:
        return Groups(np.where(cells, self.codes, np.int32(-1)), self.n_groups, self.reference)

    @cached_property
    def digest(self) -> str:
        return _arrays.digest(self.codes, [self.reference, self.n_groups])

    @cached_property
    def sizes(self) -> NDArray[np.float64]:
        return np.bincount(self.codes + 1, minlength=self.n_groups + 1)[1:].astype(np.float64)

    @cached_property
    def others(self) -> NDArray[np.float64]:
        """The number of cells that each group is compared with."""
        if self.reference < 0:
            return np.asarray(self.sizes.sum() - self.sizes)
        return np.where(np.arange(self.n_groups) == self.reference, 0, self.sizes[self.reference])

    def auroc(self, rank_sums: NDArray[np.float64]) -> NDArray[np.float64]:
        """Turn groups × variables sums of centred ranks into areas under the ROC curve."""
        pairs = self.sizes * self.others
        return np.asarray(0.5 + rank_sums / np.where(pairs > 0, pairs, np.nan)[:, None])

    def pvalues(
        self, rank_sums: NDArray[np.float64], squares: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Return two-sided p-values, with tie and continuity corrections."""
        n = self.sizes + self.others
        variance = (self.sizes * self.others / np.maximum(n * (n - 1), 1))[:, None] * squares
        spread = np.sqrt(np.where(variance > 0, variance, np.nan))
        return np.asarray(2 * special.ndtr(-np.maximum(np.abs(rank_sums) - 0.5, 0) / spread))

    def against_reference(
        self, ranks: NDArray[np.float32]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the rank sums and sums of squares that each group and the reference have alone.

        `ranks` are the variables' centred ranks among all cells that take part.
        """
        sums, ties = _against(ranks, *self._by_group, self.reference)
        n = self.sizes + self.others
        return sums - (self.sizes * self.others / 2)[:, None], ((n**3 - n)[:, None] - ties) / 12

    @cached_property
    def _by_group(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        order = np.argsort(self.codes[self.codes >= 0], kind="stable")
        return order, np.cumsum([0, *self.sizes]).astype(np.int64)


@kernel
def add_by_group(
    ranks: NDArray[np.float32], codes: NDArray[np.int32], sums: NDArray[np.float64]
) -> None:
    """Add each column of up to `WIDTH` ranks to one row of `sums` for each row of `codes`."""
    n_rows, n = ranks.shape
    strip = np.zeros((64, WIDTH))  # stays in the first-level cache while it is turned
    for start in range(0, n, 64):
        size = u64(min(64, n - start))
        for row in range(u64(n_rows)):
            for i in range(size):
                strip[i, row] = ranks[row, u64(start) + i]
        for grouping in range(u64(len(codes))):
            for i in range(size):
                group = u64(codes[grouping, u64(start) + i])
                for v in range(u64(WIDTH)):
                    sums[group, v] += strip[i, v]


@kernel
def _against(
    ranks: NDArray[np.float32], order: NDArray[np.int64], bounds: NDArray[np.int64], reference: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Mann-Whitney U of each group against the reference, and Σ (t³ − t) over their ties."""
    n = ranks.shape[1]
    u, ties = np.zeros((len(bounds) - 1, len(ranks))), np.zeros((len(bounds) - 1, len(ranks)))
    level, below = np.empty(n, np.uint32), np.empty(n)
    for v in range(len(ranks)):
        tied = np.zeros(n)
        for at in range(n):
            # Distinct ranks stay distinct. Beyond 2²⁴ cells, rounding can pass either end.
            level[at] = min(max(int(ranks[v, order[at]] + (n - 1) / 2), 0), n - 1)
        own_ties, count = 0.0, 0.0
        for at in range(bounds[reference], bounds[reference + 1]):
            own_ties += 3 * tied[level[at]] * (tied[level[at]] + 1)
            tied[level[at]] += 1
        for i in range(n):
            below[i] = count + tied[i] / 2
            count += tied[i]
        for group in range(len(bounds) - 1):
            ties[group, v] = own_ties
            for at in range(bounds[group], bounds[group + 1]):
                u[group, v] += below[level[at]]
                ties[group, v] += 3 * tied[level[at]] * (tied[level[at]] + 1)
                tied[level[at]] += 1
            for at in range(bounds[group], bounds[group + 1]):
                tied[level[at]] -= 1
    return u, ties
