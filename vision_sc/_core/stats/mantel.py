"""Permutation p-values of Γ = Σ_{i≠j} A_ij B_ij, from its first three moments and with no draws.

A says which cells are neighbours and B which cells are alike (Mantel 1967). Both are symmetric,
and are *centred* first: A_ij = X_ij − f_i − f_j, with f such that every row of A sums to 0. That
takes out what a single cell can add, be it a hub or an outlier, and leaves exact moments that need
only three sums of each matrix. The tail is Pearson's type III, a shifted gamma with those moments.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

#: A number, or an array with one for each of many matrices.
Numbers = Any
#: Far out, the true tail is heavier than three moments say, as the graph's largest eigenvalue takes
#: over. So the tail at this multiple of the skewness is taken where it is the larger.
_HEAVIER = 1.35


class Centred(NamedTuple):
    """What the permutations of Γ depend on in one centred matrix A of `n` rows."""

    n: Numbers
    #: Σ A_ij², Σ A_ij³ and the trace of A³.
    squares: Numbers
    cubes: Numbers
    triangles: Numbers

    @classmethod
    def of(
        cls,
        n: Numbers,
        *,
        r: tuple[Numbers, Numbers, Numbers],
        squares: Numbers,
        cubes: Numbers,
        triangles: Numbers,
        qr: Numbers,
        rxr: Numbers,
    ) -> Centred:
        """Centre a symmetric matrix X with a zero diagonal, which is given by some of its sums.

        With row sums r_i and q_i = Σ_j X_ij², `r` is (Σ r, Σ r², Σ r³), `qr` is Σ q_i r_i and
        `rxr` is Σ r_i X_ij r_j. `squares`, `cubes` and `triangles` are those of X.
        """
        n = np.asarray(n, np.float64)
        r1, r2, r3 = r
        m = np.maximum(n, 4)
        a, b = 1 / (m - 2), r1 / (2 * (m - 1) * (m - 2))  # f = a·r − b
        f1 = a * r1 - m * b
        f2 = a * a * r2 - 2 * a * b * r1 + m * b * b
        f3 = a**3 * r3 - 3 * a * a * b * r2 + 3 * a * b * b * r1 - m * b**3
        fr, ffr = a * r2 - b * r1, a * a * r3 - 2 * a * b * r2 + b * b * r1
        fq, fxf = a * qr - b * squares, a * a * rxr - 2 * a * b * r2 + b * b * r1

        left = squares - 2 * fr
        cubes = cubes - 6 * fq + 6 * (ffr + fxf) - (2 * m - 8) * f3 - 6 * f2 * f1
        # A = H Y H, where Y = X + 2 diag(f) and H takes out the mean. Y's row sums are n·f + Σ f.
        v1, v2 = 2 * m * f1, m * m * f2 + 3 * m * f1 * f1
        vyv = m * m * (fxf + 2 * f3) + 2 * m * f1 * (fr + 2 * f2) + f1 * f1 * v1
        triangles = triangles + 6 * fq + 8 * f3 - 3 * vyv / m + 3 * v2 * v1 / m**2 - (v1 / m) ** 3
        varies = (n >= 4) & (left > 1e-9 * squares)
        return cls(n, left * varies, cubes * varies, triangles * varies)

    @classmethod
    def of_values(cls, n: Numbers, s2: Numbers, s3: Numbers, s4: Numbers, s6: Numbers) -> Centred:
        """Take X_ij = y_i y_j, given the sums of powers of values y that sum to 0."""
        return cls.of(
            n,
            r=(-s2, s4, -s6),
            squares=s2 * s2 - s4,
            cubes=s3 * s3 - s6,
            triangles=s2**3 - 3 * s2 * s4 + 2 * s6,
            qr=s6 - s2 * s4,
            rxr=s3 * s3 - s6,
        )

    @classmethod
    def of_labels(cls, counts: NDArray[np.number], total: Callable[[Any], Any]) -> Centred:
        """Take X_ij = 1 / m for two cells that share a label of m cells, and else 0.

        `counts` holds each label's m, and `total` sums such an array over each matrix's labels.
        """
        each = 1 / np.maximum(counts, 1)
        pairs, r = counts * (counts - 1.0), 1 - each
        return cls.of(
            total(counts),
            r=(total(counts * r), total(counts * r**2), total(counts * r**3)),
            squares=total(pairs * each**2),
            cubes=total(pairs * each**3),
            triangles=total(pairs * (counts - 2) * each**3),
            qr=total(pairs * each**2 * r),
            rxr=total(pairs * each * r**2),
        )


def offsets(row_sums: NDArray[np.floating], n: Numbers, total: Numbers) -> NDArray[np.float64]:
    """Return the f that centres a matrix of `n` rows, whose `row_sums` add up to `total`.

    For a graph X and values y that sum to 0, Γ is y·Xy + 2 Σ f_i y_i².
    """
    n = np.maximum(n, 4.0)
    return np.asarray((row_sums - total / (2 * (n - 1))) / (n - 2), np.float64)


def moments(a: Centred, b: Centred) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the variance and third moment of Γ over all permutations. Its mean is 0."""
    n = np.maximum(a.n, 4.0)
    (c, t), (d, u) = a[2:], b[2:]
    # Three pairs of cells can overlap in eight ways, which span from two to six cells.
    by_span = (
        4 * c * d,
        24 * c * d + 8 * t * u,
        56 * c * d + 24 * (c - t) * (d - u),
        48 * (t - 2 * c) * (u - 2 * d),
        64 * (t - 2 * c) * (u - 2 * d),
    )
    third, ways = 0.0, n
    for taken, term in enumerate(by_span, 1):
        ways = ways * np.where(n > taken, n - taken, np.inf)
        third = third + term / ways
    return np.asarray(2 * a.squares * b.squares / (n * (n - 3))), np.asarray(third)


def test(
    observed: Numbers, a: Centred, b: Centred
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return :func:`pvalues` of a Γ that is summed over strata, which are permuted one by one.

    The strata lie along the last axis of the fields of `a` and `b`.
    """
    return pvalues(observed, *(np.atleast_1d(moment).sum(axis=-1) for moment in moments(a, b)))


def pvalues(
    observed: Numbers, variance: Numbers, third: Numbers
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the z-score and upper tail of Γ. Both are NaN where no permutation changes it."""
    spread = np.sqrt(np.where(variance > 0, variance, np.nan))
    return observed / spread, upper_tail(observed / spread, third / spread**3)


def upper_tail(z: Numbers, skewness: Numbers) -> NDArray[np.float64]:
    """Return Pearson's type III tail. A left skew, which would bound it, counts as none."""
    tail = np.finfo(np.float64).tiny
    for factor in 1, _HEAVIER:
        shape = 4 / np.maximum(factor * skewness, 1e-3) ** 2
        tail = np.maximum(tail, special.gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0)))
    return np.asarray(tail)
