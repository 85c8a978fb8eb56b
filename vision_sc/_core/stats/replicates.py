"""Compare two conditions with samples as the replicates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

#: A comparison needs this many samples on each side.
MIN_SAMPLES = 3


class Comparison(NamedTuple):
    """A t-test for each variable, and the samples it rests on."""

    #: The difference of means, and its 95% interval.
    effect: NDArray[np.float64]
    ci_low: NDArray[np.float64]
    ci_high: NDArray[np.float64]
    pval: NDArray[np.float64]
    n_condition: int
    n_reference: int
    #: 0 unless the test is paired.
    n_pairs: int


def t_test(
    a: NDArray[np.float64],
    samples_a: NDArray[np.integer],
    b: NDArray[np.float64],
    samples_b: NDArray[np.integer],
) -> Comparison:
    """Test samples × variables means `a` against `b`.

    If at least half of the samples, and at least three, are on both sides, the test is a paired
    t-test of those. Otherwise it is Welch's test of all.
    """
    _, in_a, in_b = np.intersect1d(samples_a, samples_b, return_indices=True)
    n_pairs = len(in_a)
    if min(len(a), len(b)) < MIN_SAMPLES:
        return Comparison._make([*np.full((4, a.shape[1]), np.nan), len(a), len(b), n_pairs])
    if n_pairs >= MIN_SAMPLES and 2 * n_pairs >= len(a) + len(b) - n_pairs:
        sides, counts = [a[in_a] - b[in_b]], (n_pairs, n_pairs, n_pairs)
    else:
        sides, counts = [a, -b], (len(a), len(b), 0)

    effect = np.sum([side.mean(axis=0) for side in sides], axis=0)
    parts = np.array([side.var(axis=0, ddof=1) / len(side) for side in sides])
    variance = np.where(parts.sum(axis=0) > 1e-14, parts.sum(axis=0), np.nan)
    free = variance**2 / (parts**2 / [[len(side) - 1] for side in sides]).sum(axis=0)
    margin = special.stdtrit(free, 0.975) * np.sqrt(variance)
    pvalue = 2 * special.stdtr(free, -np.abs(effect) / np.sqrt(variance))
    return Comparison(effect, effect - margin, effect + margin, pvalue, *counts)
