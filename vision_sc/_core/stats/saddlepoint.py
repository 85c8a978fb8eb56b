"""The matched null of Σ w·u, where each gene has one number u, such as its change in a group.

The null swaps each member for a random gene of its abundance bin, so the statistic is a sum of
independent draws. The saddlepoint approximation (Barndorff-Nielsen's r*) gives the tail of such a
sum with a small relative error however far out, and needs no draws.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from .bins import Bins

#: Each bin's cumulant generating function is tabulated at so many points on either side of 0,
#: and so far apart, in units of one over the bin's standard deviation.
_POINTS, _STEP = 40, 0.2


class Matched(NamedTuple):
    """Profiles × sets. NaN where a set has no usable member, or its bins do not vary."""

    #: The standard normal quantile of the sum in its null: positive where it is high.
    zscore: NDArray[np.float64]

    @property
    def pvalues(self) -> NDArray[np.float64]:
        """Two-sided p-values."""
        return self.towards(self.zscore)

    def towards(self, direction: NDArray[np.floating]) -> NDArray[np.float64]:
        """Two-sided p-values, which are 1 where the sum's sign is not that of `direction`."""
        tail = special.ndtr(-self.zscore * np.sign(direction))
        return np.asarray(np.clip(2 * tail, np.finfo(np.float64).tiny, 1))


def matched_sums(profiles: NDArray[np.floating], weights: sparse.csr_matrix, bins: Bins) -> Matched:
    """Test Σ w·u of each set (a row of `weights`) in each row u of `profiles` (profiles × genes).

    A gene that is not finite in a profile counts as 0 there.
    """
    members = bins.members(weights)
    terms = _terms(members, bins)

    def some(rows: slice) -> NDArray[np.float64]:
        values = np.nan_to_num(
            profiles[rows][:, bins.genes].T.astype(np.float64), posinf=0, neginf=0
        )
        centred = bins.centred(values)
        centred[np.abs(centred) <= 1e-12 * np.abs(values)] = 0
        sums = np.ascontiguousarray((members @ centred).T)
        return _zscores(np.ascontiguousarray(centred.T), bins.bounds, sums, *terms)

    parts = _parallel.run(some, _parallel.spans(len(profiles), 4), "Matched null")
    return Matched(np.concatenate([np.empty((0, weights.shape[0])), *parts]))


def damped(profiles: NDArray[np.floating], usable: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Keep each row's typical values and take the root of its large ones, with their signs.

    A few strong genes then neither own the null's tail nor make a set of bystanders a hit.
    """
    values = np.nan_to_num(profiles.astype(np.float64), posinf=0, neginf=0)
    typical = np.abs(values[:, usable]).mean(axis=1, keepdims=True)
    values /= np.where(typical > 0, typical, 1)
    return np.asarray(values / np.sqrt(np.hypot(1, values)))


def _terms(
    members: sparse.csr_matrix, bins: Bins
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """Return the distinct (bin, weight) pairs of each set, and how many members each stands for."""
    n_sets = members.shape[0]
    owner = np.repeat(np.arange(n_sets), np.diff(members.indptr))
    bin_, weight = bins.codes[members.indices], members.data
    order = np.argsort(2 * (owner * len(bins) + bin_) + (weight < 0), kind="stable")
    bin_, weight, new = bin_[order], weight[order], np.ones(len(order), bool)
    new[1:] = (np.diff(owner) != 0) | (np.diff(bin_) != 0) | (np.diff(weight) != 0)
    first = np.flatnonzero(new)
    counts = np.diff(first, append=len(new)).astype(np.float64)
    return np.searchsorted(owner[first], np.arange(n_sets + 1)), bin_[first], weight[first], counts


@kernel
def _zscores(
    profiles: NDArray[np.float64],
    bounds: NDArray[np.int64],
    sums: NDArray[np.float64],
    indptr: NDArray[np.int64],
    bins: NDArray[np.int64],
    weights: NDArray[np.float64],
    counts: NDArray[np.float64],
) -> NDArray[np.float64]:
    out = np.full(sums.shape, np.nan)
    for row in range(len(profiles)):
        spread, table = _tabulate(profiles[row], bounds)
        for s in range(len(indptr) - 1):
            own = slice(indptr[s], indptr[s + 1])
            out[row, s] = _solve(table, spread, bins[own], weights[own], counts[own], sums[row, s])
    return out


@kernel
def _tabulate(
    values: NDArray[np.float64], bounds: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each bin's standard deviation, and K, K′ and K″ of its standardised values."""
    spread, table = np.zeros(len(bounds) - 1), np.zeros((len(bounds) - 1, 2 * _POINTS + 1, 3))
    for b in range(len(spread)):
        own = values[bounds[b] : bounds[b + 1]]
        spread[b] = np.sqrt((own * own).sum() / max(len(own), 1))
        if not spread[b]:
            continue
        x = own / spread[b]
        factor, tilt = np.exp(_STEP * x), np.exp(-_POINTS * _STEP * x)
        for point in range(2 * _POINTS + 1):
            total, first, second = 0.0, 0.0, 0.0
            for g in range(u64(len(x))):
                total += tilt[g]
                first += tilt[g] * x[g]
                second += tilt[g] * x[g] * x[g]
                tilt[g] *= factor[g]
            mean = first / total
            table[b, point, 0], table[b, point, 1] = np.log(total / len(x)), mean
            # The floor keeps Newton's method finite where a sum is the largest possible.
            table[b, point, 2] = max(second / total - mean * mean, 0.01)
    return spread, table


@kernel
def _solve(
    table: NDArray[np.float64],
    spread: NDArray[np.float64],
    bins: NDArray[np.int64],
    weights: NDArray[np.float64],
    counts: NDArray[np.float64],
    observed: float,
) -> float:
    """Find the t at which K′(t) is `observed`, by Newton's method in a bracket, and return r*."""
    variance, third = 0.0, 0.0
    for term in range(u64(len(bins))):
        b = u64(bins[term])
        scale = weights[term] * spread[b]
        variance += counts[term] * scale * scale
        third += counts[term] * scale**3 * (table[b, _POINTS + 1, 2] - table[b, _POINTS - 1, 2])
    if not variance > 0:
        return np.nan
    z = observed / np.sqrt(variance)
    if abs(z) < 1:  # r* tends to 0 / 0 at the mean, and one Cornish-Fisher term does as well there
        return float(z - third / (2 * _STEP * variance**1.5) * (z * z - 1) / 6)

    sign, size = np.sign(observed), abs(observed)
    t, low, high = size / variance, 0.0, 1e300
    for _ in range(60):
        value, slope, curvature = _cumulants(table, spread, bins, weights, counts, sign * t)
        gap = size - sign * slope
        if gap * gap < 1e-3 * curvature:
            break
        low, high = (t, high) if gap > 0 else (low, t)
        t = min(t + gap / curvature, 4 * t)
        t = t if low < t < high else (low + high) / 2
    r = np.sqrt(max(2 * (t * size - value) + gap * gap / curvature, 1e-6))
    return float(sign * max(r + np.log((t + gap / curvature) * np.sqrt(curvature) / r) / r, 0))


@kernel
def _cumulants(
    table: NDArray[np.float64],
    spread: NDArray[np.float64],
    bins: NDArray[np.int64],
    weights: NDArray[np.float64],
    counts: NDArray[np.float64],
    t: float,
) -> tuple[float, float, float]:
    """Return K, K′ and K″ of the sum. K″ is linear between points, and constant beyond them."""
    value, slope, curvature = 0.0, 0.0, 0.0
    for term in range(u64(len(bins))):
        b = u64(bins[term])
        scale = weights[term] * spread[b]
        place = t * scale / _STEP + _POINTS
        inside = min(max(place, 0.0), 2.0 * _POINTS)
        near = int(inside + 0.5)
        far = near + (inside > near) - (inside < near)
        h = (place - near) * _STEP
        k0, k1, k2 = table[b, u64(near), 0], table[b, u64(near), 1], table[b, u64(near), 2]
        change = (table[b, u64(far), 2] - k2) * abs(inside - near)
        value += counts[term] * (k0 + h * (k1 + h * (k2 / 2 + change / 6)))
        slope += counts[term] * scale * (k1 + h * (k2 + change / 2))
        curvature += counts[term] * scale * scale * (k2 + change)
    return value, slope, curvature
