"""The test of single genes, against dense formulas, permutations and known effects."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from vision_sc._core.programs import residuals as limits
from vision_sc._core.programs.genes import null_moments
from vision_sc._core.stats.basic import fdr
from vision_sc._utils import _parallel


def dense_weights(graph):
    """The weights between cells that a pooled graph stands for."""
    between = graph.upper.toarray().astype(float)
    between = between + between.T + graph.inner * np.eye(len(between))
    out = between[np.ix_(graph.pool, graph.pool)] * np.outer(graph.pool >= 0, graph.pool >= 0)
    np.fill_diagonal(out, 0)
    return out


def dense_residuals(values, strata):
    out = np.zeros(values.shape)
    for code in np.unique(strata[strata >= 0]):
        own = values[strata == code]
        design = np.vander(stats.zscore(own.sum(axis=1)), 3)
        out[strata == code] = own - design @ np.linalg.lstsq(design, own, rcond=None)[0]
    return out / out[strata >= 0].std(axis=0)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 1000),
    n_strata=st.integers(1, 3),
    n_pools=st.sampled_from([None, 1, 12]),
    block=st.integers(30, 200),
)
def test_the_statistic_is_its_formula(seed, n_strata, n_pools, block, knn, tested, droplets):
    rng = np.random.default_rng(seed)
    values, graph = droplets(np.full((150, 70), 0.7), rng), knn(rng.normal(size=(150, 2)), 9)
    strata, cells = rng.integers(n_strata, size=150), rng.random(150) < 0.9
    residuals, tests = tested(values, graph, strata, cells=cells, block=block, n_pools=n_pools)

    strata, weights = np.where(cells, strata, -1), dense_weights(residuals.graph)
    same = (strata[:, None] == strata) & cells
    given_weights = (graph + graph.T).toarray() / 2 * same
    assert not weights[~same].any()
    assert weights.sum() == pytest.approx(given_weights.sum(), rel=1e-4)
    if n_pools is None:
        np.testing.assert_allclose(weights, given_weights, atol=1e-6)
    r = dense_residuals(values, strata)
    excess = (r * (weights @ r)).sum(axis=0)
    for own in (strata == code for code in range(n_strata)):
        excess += weights[own].sum() * (r[own] ** 2).sum(axis=0) / (own.sum() * (own.sum() - 1))
    np.testing.assert_allclose(tests.c_prime, excess / weights.sum(), atol=1e-5)


@pytest.mark.parametrize("n_pools", [None, 40])
def test_the_moments_are_those_of_permutations(n_pools, knn, tested, droplets):
    rng = np.random.default_rng(0)
    strata = np.arange(300) // 150
    graph = knn(rng.normal(size=(300, 3)) + 50 * strata[:, None], 12)
    values = droplets(np.tile([0.05, 0.2, 3, *[2] * 200], (300, 1)), rng)
    residuals, _ = tested(values, graph, strata, n_pools=n_pools)
    weights, r = dense_weights(residuals.graph), dense_residuals(values, strata)
    mean, variance, third = null_moments(residuals.graph, residuals.powers)
    for gene in range(3):
        halves = rng.permuted(np.tile(r[:, gene].reshape(2, 150), (20_000, 1, 1)), axis=2)
        shuffled = halves.reshape(-1, 300)
        null = ((shuffled @ weights) * shuffled).sum(axis=1)
        assert null.mean() == pytest.approx(mean[gene], abs=0.03 * null.std())
        assert null.var() == pytest.approx(variance[gene], rel=0.05)
        assert stats.skew(null) == pytest.approx(third[gene] / variance[gene] ** 1.5, abs=0.1)


@pytest.mark.parametrize("n_pools", [None, 100])
def test_without_a_pattern_rare_and_common_genes_are_calibrated(n_pools, knn, tested, droplets):
    rng = np.random.default_rng(1)
    values = droplets(np.tile(np.geomspace(0.005, 1, 4000), (1000, 1)), rng)
    runs = [tested(values, knn(rng.normal(size=(1000, 5)), 32), n_pools=n_pools) for _ in range(10)]
    p, n_cells = np.array([tests.pval for _, tests in runs]), runs[0][0].n_cells
    for low, high in (5, 10), (10, 30), (30, 200), (200, 1001):
        assert 0.03 < (p[:, (low <= n_cells) & (n_cells < high)] < 0.05).mean() < 0.07
    assert np.isnan(p[:, n_cells < 5]).all()
    assert (p < 1e-3).sum() < 55  # of 39 expected
    assert (p < 1e-4).sum() < 10


def test_depth_alone_is_no_pattern(knn, tested, droplets):
    rng = np.random.default_rng(2)
    points = rng.normal(size=(1500, 2))
    values = droplets(
        np.tile(np.geomspace(0.02, 3, 1500), (1500, 1)), rng, np.exp(points[:, 0] / 2)
    )
    graph = knn(points, 39)
    plain = stats.zscore(values)
    assert ((plain * (graph @ plain)).mean(axis=0) > 0.015).mean() > 0.1  # three sd of the null
    p = tested(values, graph)[1].pval
    assert (p < 0.05).mean() < 0.09
    assert (fdr(p) < 0.05).sum() < 15


@pytest.mark.parametrize("n_pools", [None, 100])
def test_a_pattern_is_found_but_not_a_difference_between_strata(n_pools, knn, tested, droplets):
    rng = np.random.default_rng(3)
    points, strata = rng.random((1200, 2)), np.arange(1200) % 2
    rates = np.full((1200, 300), 0.5)
    rates[:, :5] *= np.where(points[:, :1] < 0.3, 3, 1)
    rates[:, 5:10] *= np.where(strata[:, None], 3, 1)
    values, graph = droplets(rates, rng), knn(points + 10 * strata[:, None], 25)
    assert (tested(values, graph, n_pools=n_pools)[1].pval[:10] < 1e-6).all()
    p = tested(values, graph, strata, n_pools=n_pools)[1].pval
    assert (p[:5] < 1e-6).all()
    assert (p[5:10] > 1e-3).all()


def test_past_the_limits_cells_are_pooled_and_keep_their_patterns(knn, tested, monkeypatch):
    rng = np.random.default_rng(4)
    points = rng.random((2000, 2))
    values = 5 + rng.normal(size=(2000, 200)) + np.sin(9 * points[:, :1]) * rng.normal(0, 0.4, 200)
    graph = knn(points, 45)
    whole, exact = tested(values, graph)
    monkeypatch.setattr(limits, "MAX_ENTRIES", 40_000)
    with _parallel.threads(1):
        pooled, tests = tested(values, graph)
    assert whole.graph.is_exact
    assert 150 < len(pooled.graph.sizes) <= 200
    assert np.corrcoef(exact.zscore, tests.zscore)[0, 1] > 0.99
    np.testing.assert_allclose(tests.c_prime, exact.c_prime, rtol=0.15, atol=0.01)
    with _parallel.threads(3):
        np.testing.assert_array_equal(tested(values, graph)[1].pval, tests.pval)


def test_a_graph_in_many_small_pieces_is_pooled_piece_by_piece(tested):
    rng = np.random.default_rng(5)
    piece = rng.permutation(800) // 4
    graph = sparse.csr_matrix(((piece[:, None] == piece) & ~np.eye(800, dtype=bool)) / 3)
    values = 5 + rng.normal(size=(800, 50))
    values[:, 0] += 2 * rng.normal(size=200)[piece]
    residuals, tests = tested(values, graph.astype(np.float32), n_pools=100)
    assert (residuals.graph.pool >= 0).all()
    assert tests.pval[0] < 1e-10 < tests.pval[1:].min()


def test_what_cannot_vary_is_not_tested(knn, tested):
    rng = np.random.default_rng(6)
    values = np.column_stack([np.zeros(40), np.full(40, 2.0), rng.random((40, 9))])
    p = tested(values, knn(rng.random((40, 2)), 5))[1].pval
    assert np.isnan(p).tolist() == [True, True] + [False] * 9
    complete = sparse.csr_matrix((1 - np.eye(40, dtype=np.float32)) / 39)
    assert not (tested(values, complete)[1].pval < 0.01).any()
