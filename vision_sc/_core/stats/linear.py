"""Least squares for many variables at once, with tests that tolerate unequal variances."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..._utils import _parallel
from .basic import group_means

#: A share of a column's length, or of a sample's variance, that counts as none.
_NEGLIGIBLE = 1e-7
#: Residuals below this share of the values are the rounding of float32.
_ROUNDING = 1e-6


class Estimate(NamedTuple):
    """One coefficient of each variable."""

    effect: NDArray[np.float64]
    se: NDArray[np.float64]
    df: NDArray[np.float64]

    @property
    def pval(self) -> NDArray[np.float64]:
        """Two-sided, from Student's t."""
        return np.asarray(2 * special.stdtr(self.df, -np.abs(self.effect) / self.se))

    @property
    def margin(self) -> NDArray[np.float64]:
        """Half the width of the 95% interval."""
        return np.asarray(special.stdtrit(self.df, 0.975) * self.se)


class LinearModel:
    """Values = `tested` · β + `nuisance` · γ + an intercept for each of the `blocks` + noise.

    All arguments have a row for each sample, and `nuisance` may have redundant columns.

    The covariance of β is the HC2 sandwich. Its degrees of freedom come from Johansen's
    approximation, in which each of the `strata` has a variance of its own. So two groups get
    exactly Welch's t-test, pairs the paired t-test, and more groups Welch's ANOVA.
    """

    def __init__(
        self,
        tested: NDArray[np.float64],
        nuisance: NDArray[np.float64],
        blocks: NDArray[np.intp],
        strata: NDArray[np.intp],
    ) -> None:
        self._blocks = np.unique(blocks, return_inverse=True)[1]
        self._block_sizes = np.bincount(self._blocks)[self._blocks]
        self._basis = _orthonormal(self._centred(nuisance), nuisance)
        unexplained = self._residuals(tested)
        self._own = _orthonormal(unexplained, tested)
        self._basis = np.hstack([self._basis, self._own])
        #: Whether other columns account for a tested one, so that β has no one value.
        self.confounded = self._own.shape[1] < tested.shape[1]
        #: β = `weights` @ values.
        self.weights = np.linalg.pinv(unexplained)

        # A residual has 1 − leverage of its sample's variance: none, if a column fits it alone.
        self._kept = 1 - 1 / self._block_sizes - (self._basis**2).sum(axis=1)
        self._matters = (self._own**2).sum(axis=1) > _NEGLIGIBLE**2
        #: Whether every sample that β rests on has a residual to show its noise.
        self.replicated = bool((self._kept[self._matters] > _NEGLIGIBLE).all())
        self._strata = [
            np.flatnonzero(self._matters & (strata == s)) for s in np.unique(strata[self._matters])
        ]

    def estimate(self, values: NDArray[np.float64]) -> Estimate:
        """Fit samples × variables `values`, for a model with one tested column."""
        parts, varies = self._covariances(values)
        variance = np.where(varies, parts.sum(axis=0)[:, 0, 0], np.nan)
        df = 1 / _uncertainty(parts / variance[:, None, None], self._df)
        return Estimate(self.weights[0] @ values, np.sqrt(variance), df)

    def joint_pvalues(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Test that all of β is 0, for each column of `values`."""
        beta, q = (self.weights @ values).T, len(self.weights)
        pvalues = np.empty(len(beta))
        for some in _parallel.spans(len(beta), max(1, 2**22 // q**3)):
            parts, varies = self._covariances(values[:, some])
            covariance = parts.sum(axis=0)
            varies &= np.linalg.matrix_rank(covariance, hermitian=True) == q
            precision = np.linalg.pinv(covariance, hermitian=True)
            spread = np.where(varies, _uncertainty(precision @ parts, self._df), np.nan)
            wald = np.einsum("vi,vij,vj->v", beta[some], precision, beta[some])
            statistic = wald / (q + 2 * spread * (q - 1) / (q + 2))
            pvalues[some] = special.fdtrc(q, q * (q + 2) / (3 * spread), statistic)
        return pvalues

    def residual_sd(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return each variable's standard deviation about its fit."""
        return np.asarray(np.sqrt((self._residuals(values) ** 2).sum(axis=0) / self._kept.sum()))

    def _centred(self, columns: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(columns - group_means(columns, self._blocks)[self._blocks])

    def _residuals(self, columns: NDArray[np.float64]) -> NDArray[np.float64]:
        centred = self._centred(columns)
        return np.asarray(centred - self._basis @ (self._basis.T @ centred))

    def _covariances(
        self, values: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Return strata × variables × β × β parts of the covariance, and where there is noise."""
        squares = self._residuals(values) ** 2
        parts = []
        for rows in self._strata:
            weights = self.weights[:, rows]
            products = weights[:, None] * weights[None] / self._kept[rows]
            parts.append(np.tensordot(squares[rows], products, (0, 2)))
        noise = np.sqrt(squares[self._matters].max(axis=0))
        return np.array(parts), noise > _ROUNDING * np.abs(values).max(axis=0)

    @cached_property
    def _df(self) -> NDArray[np.float64]:
        """Each stratum's degrees of freedom.

        They are its share of the residuals', scaled so that under equal variances the sum comes
        to Bell and McCaffrey's. That is fewer where a few samples carry most of the estimate.
        """
        df = np.array([self._kept[rows].sum() for rows in self._strata])
        shares = np.array([self._own[rows].T @ self._own[rows] for rows in self._strata])
        rows, exact = np.flatnonzero(self._matters), 0.0
        own = self._own[rows] / np.sqrt(self._kept[rows, None])
        lengths = (own**2).sum(axis=1)
        for span in _parallel.spans(len(rows), 512):
            some = rows[span, None]
            in_block = (self._blocks[some] == self._blocks[rows]) / self._block_sizes[rows]
            covariance = (some == rows) - in_block - self._basis[rows[span]] @ self._basis[rows].T
            moments = (own[span] @ own.T) ** 2 + np.outer(lengths[span], lengths)
            exact += (covariance**2 * moments).sum() / 2
        return np.asarray(df * _uncertainty(shares[:, None], df) / exact)


def _uncertainty(shares: NDArray[np.float64], df: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return Johansen's A, from strata × variables × β × β shares of the covariance.

    For one coefficient it is 1 over the Welch-Satterthwaite degrees of freedom.
    """
    moments = np.einsum("svij,svji->sv", shares, shares) + np.einsum("svii->sv", shares) ** 2
    return np.asarray(0.5 / df @ moments)


def _orthonormal(left: NDArray[np.float64], whole: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a basis of what is `left` of some columns, as far as that is more than rounding."""
    lengths = np.linalg.norm(whole, axis=0)
    vectors, sizes, _ = np.linalg.svd(left / np.where(lengths, lengths, 1), full_matrices=False)
    return np.asarray(vectors[:, sizes > _NEGLIGIBLE])
