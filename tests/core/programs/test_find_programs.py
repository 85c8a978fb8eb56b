"""Grouping genes into programs."""

import itertools

import numpy as np
import pytest
from scipy import stats

from vision_sc._core.programs import find


def programs(residuals, tests):
    found = find.find_programs(
        residuals, tests, max_fdr=0.05, min_correlation=0.8, min_genes=5, seed=0
    )
    return [set(found.genes[a:b]) for a, b in itertools.pairwise(found.bounds)]


@pytest.fixture(scope="module")
def nested(knn, droplets):
    """Two large programs, and one of 1% of the cells that lies inside the first."""
    rng = np.random.default_rng(0)
    points, rates = rng.random((2000, 2)), np.full((2000, 1200), 0.5)
    rare = np.argsort(((points - 0.25) ** 2).sum(axis=1))[:20]
    rates[points[:, 0] < 0.5, :100] *= 4
    rates[points[:, 1] < 0.3, 100:130] *= 4
    rates[:, 130:140] = 0.02
    rates[rare, 130:140] = 2
    return droplets(rates, rng), knn(points, 30)


@pytest.mark.parametrize("n_pools", [None, 300])
@pytest.mark.parametrize("batch", [1024, 64])
def test_a_rare_program_stays_apart_from_large_ones(nested, tested, n_pools, batch, monkeypatch):
    monkeypatch.setattr(find, "_BATCH", batch)  # with 64, the first program fills a whole batch
    found = programs(*tested(*nested, n_pools=n_pools))
    for planted in range(100), range(100, 130), range(130, 140):
        assert set(planted) in found


def test_local_correlation_is_its_formula(nested, tested):
    values, graph = nested
    genes = np.arange(60, 140)
    design = np.vander(stats.zscore(values.sum(axis=1)), 3)
    r = (values - design @ np.linalg.lstsq(design, values, rcond=None)[0])[:, genes]
    covariance = r.T @ ((graph + graph.T) @ r)
    expected = covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    found = find.local_correlation(*tested(values, graph), genes)
    np.testing.assert_allclose(found, expected.clip(-1, 1), atol=0.01)


def test_a_shuffled_map_gives_no_program(nested, tested):
    values, graph = nested
    for seed in range(3):
        assert programs(*tested(np.random.default_rng(seed).permutation(values), graph)) == []


def test_a_map_made_from_noise_gives_no_program(knn, tested, droplets):
    values = droplets(np.full((600, 1500), 1.0), np.random.default_rng(1))
    components = np.linalg.svd(stats.zscore(values), full_matrices=False)[0][:, 1:4]
    residuals, tests = tested(values, knn(components, 25))
    assert (tests.pval < 1e-3).sum() > 15  # chance gives 1.5: the genes made the map
    assert programs(residuals, tests) == []
