"""The saddlepoint tail against the exact distribution, which whole numbers allow."""

import numpy as np
import pytest
from scipy import sparse

from vision_sc._core.stats.bins import Bins
from vision_sc._core.stats.saddlepoint import damped, matched_sums

N = 2000
BINS = Bins.of(np.arange(N, dtype=float), np.ones(N, bool))


def exact_tail(profile, genes, weights):
    """P(Σ w·u > observed), and half of the tie, by convolution."""
    density, lowest = np.ones(1), 0
    for gene, weight in zip(genes, weights, strict=True):
        draws = weight * profile[BINS.codes == BINS.codes[gene]]
        density = np.convolve(density, np.bincount(draws - draws.min()) / len(draws))
        lowest += draws.min()
    at = weights @ profile[genes] - lowest
    return density[at + 1 :].sum() + density[at] / 2


@pytest.mark.parametrize("size", [5, 20, 100])
@pytest.mark.parametrize("choices", [[1], [1, -1], [1, 2, -3]])
def test_tail_is_exact_to_a_small_factor(size, choices):
    rng = np.random.default_rng(size)
    profile = (rng.gamma(2, 8, N) * np.linspace(0.5, 1.5, N)).astype(int)
    ratios, smallest = [], 1
    for tilt in np.linspace(0, 1, 15):
        weights, genes = rng.choice(choices, size), []
        for weight in weights:
            odds = np.exp(tilt * np.sign(weight) * profile / (1.5 * np.sqrt(size) + 5))
            odds[genes] = 0
            genes.append(rng.choice(N, p=odds / odds.sum()))
        row = sparse.csr_matrix((weights, genes, [0, size]), (1, N))
        exact = exact_tail(profile, np.array(genes), weights)
        found = matched_sums(profile[None], row, BINS).towards(np.ones(1))[0, 0]
        if 1e-12 < exact < 0.5:
            ratios.append(found / 2 / exact)
            smallest = min(smallest, exact)
    assert smallest < 1e-5
    assert 0.5 < min(ratios) < max(ratios) < 2


def test_random_sets_are_uniform_whatever_abundance_does():
    rng = np.random.default_rng(0)
    profiles = damped(rng.standard_t(2, (8, N)) + np.linspace(0, 9, N), np.ones(N, bool))
    genes = np.array([rng.choice(np.arange(1000, N), 10, replace=False) for _ in range(5000)])
    weights = sparse.csr_matrix((np.ones(genes.size), genes.ravel(), 10 * np.arange(5001)))
    p = matched_sums(profiles, weights, BINS).pvalues
    for level in (0.5, 0.05, 0.002):
        assert 0.6 * level < (p < level).mean() < 1.3 * level


def test_empty_sets_and_flat_profiles_have_no_test():
    weights = sparse.csr_matrix(([1.0, 1.0], [3, 900], [0, 2, 2]), (2, N))
    profiles = np.array([np.full(N, 0.1), np.sin(np.arange(N))])
    z = matched_sums(profiles, weights, BINS).zscore
    assert np.isnan(z).tolist() == [[True, True], [False, True]]
