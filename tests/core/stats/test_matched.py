"""The matched test and its guard, on cells along a line."""

import numpy as np
import pytest
from scipy import sparse

from vision_sc._core.expression import sources
from vision_sc._core.expression.blocks import Blocks
from vision_sc._core.expression.survey import survey
from vision_sc._core.graph.basis import SmoothBasis
from vision_sc._core.stats.basic import fdr
from vision_sc._core.stats.bins import Bins
from vision_sc._core.stats.matched import Profiles, matched_test
from vision_sc._core.stats.profiles import project
from vision_sc._core.stats.splitting import DIMENSIONS
from vision_sc._utils._parallel import spans

N, G = 600, 2000
GAP = np.abs(np.arange(N)[:, None] - np.arange(N))
LINE = sparse.csr_matrix((GAP > 0) & (GAP <= 10), dtype=np.float32)
HALVES = np.arange(N) // (N // 2)


def blocks_of(values):
    matrix = sparse.csr_matrix(values, dtype=np.float32)
    return Blocks(lambda span: sources.read(matrix, span), spans(N, 250), values.shape[1])


def sets_of(rows, n_genes=G):
    weights = np.zeros((len(rows), n_genes))
    for row, (genes, values) in zip(weights, rows, strict=True):
        row[genes] = values
    return sparse.csr_matrix(weights)


def run(values, rows, strata=None):
    basis, n_genes = SmoothBasis.of(LINE, np.ones(N, bool), strata), values.shape[1]
    weights = sets_of(rows, n_genes)
    genes = np.ones(n_genes, bool), (values > 0).sum(axis=0)
    blocks = blocks_of(values)
    profiles = project(blocks, basis, survey(blocks))()
    return matched_test(blocks, basis, profiles, weights, *genes, 0)[0]


@pytest.fixture(scope="module")
def values():
    """Depth and four broad patterns touch every gene. The first 100 genes have programs besides."""
    rng, place = np.random.default_rng(0), np.linspace(0, 1, N)
    waves = np.sin(np.outer(place, [3, 7, 11, 17]))
    log_rate = rng.normal(-1, 1.3, G) + waves @ rng.normal(0, 0.2, (4, G)) + place[:, None]
    log_rate[:, :100] += rng.normal(-0.5, 0.7, 100) - log_rate[:, :100].mean(axis=0)
    log_rate[100:130, :20] += 1.5
    log_rate[400:460, 20:40] += np.repeat([1.2, -2], 10)
    log_rate[rng.random(N) < 0.2, 40:70] += 2
    log_rate[:, 70:100] += 1.5 * HALVES[:, None] - 0.75
    return np.log1p(rng.poisson(np.exp(log_rate)))


LOCAL, SIGNED = (np.arange(20), 1), (np.arange(20, 40), np.repeat([1, -1], 10))
UNRELATED, BY_HALF = (np.arange(40, 70), 1), (np.arange(70, 100), 1)


def test_profiles_follow_the_formula(values):
    cells = np.arange(N) % 50 > 0
    basis = SmoothBasis.of(LINE, cells, HALVES)
    blocks = blocks_of(values)
    found, kept = project(blocks, basis, survey(blocks))(), values[cells]
    means = np.array([kept[HALVES[cells] == half].mean(axis=0) for half in (0, 1)])
    residuals = kept - means[HALVES[cells]]
    expected = (residuals / residuals.std(axis=0)).T @ basis.values[basis.pool[cells]]
    np.testing.assert_allclose(found.profiles, expected, atol=1e-3)


def test_a_gene_of_excluded_cells_alone_has_no_profile(values):
    cells = np.arange(N) % 50 > 0
    blocks = blocks_of(np.column_stack([values[:, 100] * ~cells + 0.1 * ~cells, values[:, 101]]))
    found = project(blocks, SmoothBasis.of(LINE, cells), survey(blocks))()
    assert found.spread[0] == 0 and not found.profiles[0].any()
    assert found.spread[1] == pytest.approx(values[cells, 101].std())


def test_programs_are_found_and_coexpression_alone_is_not(values):
    unsigned, weighted = (SIGNED[0], 1), (LOCAL[0], np.linspace(0.1, 3, 20))
    found = run(values, [LOCAL, SIGNED, weighted, (LOCAL[0], -2), unsigned, UNRELATED])
    assert (found.pvalues[:4] < 1e-7).all()
    assert found.concordance[0] == pytest.approx(found.concordance[3])
    assert (found.concordance[:4] > 0.2).all()
    assert (found.pvalues[4:] > 0.01).all()


def test_a_difference_between_strata_is_no_pattern(values):
    assert run(values, [BY_HALF]).pvalues[0] < 1e-7
    within = run(values, [BY_HALF, LOCAL], HALVES).pvalues
    assert within[0] > 0.01
    assert within[1] < 1e-7


@pytest.mark.parametrize("size", [5, 30, 400])
def test_random_sets_are_calibrated(values, size):
    rng, order = np.random.default_rng(size), np.argsort(values.mean(axis=0))
    pools = [order[:800], order[-800:], order]
    rows = [
        (
            rng.choice(pools[i % 3], size, replace=False),
            rng.choice([1, 1, -1 if i % 2 else 1], size),
        )
        for i in range(900)
    ]
    found = run(values, rows)
    assert (found.pvalues < 0.05).mean() < 0.07
    assert found.pvalues.min() > 1e-4
    if size < 100:  # a set that takes much of its bins has a null that is too wide, on purpose
        assert (found.pvalues < 0.05).mean() > 0.025
        assert found.zscore.mean() == pytest.approx(0, abs=0.2)
        assert found.zscore.std() == pytest.approx(1, abs=0.12)


def test_a_shuffled_map_has_no_hit(values):
    rng = np.random.default_rng(0)
    rows = [(start + rng.choice(20, 12, replace=False), 1) for start in range(0, 100, 20)]
    assert run(values, rows).pvalues[0] < 1e-4
    hits = [fdr(run(rng.permutation(values), rows).pvalues).min() < 0.05 for _ in range(6)]
    assert not any(hits)


def test_one_gene_takes_its_own_test_and_makes_no_set_a_hit(values):
    values = values.copy()
    values[:, 500], values[:, 501] = 5 * (np.arange(N) < 40), 0
    values[:, 502:508] = 3 * (np.arange(N) == 77)[:, None]
    rows = [([500], 1), ([501], 1), ([500, *range(600, 606)], 1), (range(502, 508), 1)]
    found = run(values, rows)
    assert found.pvalues[0] < 1e-10
    assert np.isnan([found.pvalues[1], *found.concordance[:2]]).all()
    assert (found.pvalues[2:] > 0.01).all()


def test_a_panel(values):
    panel = np.hstack([values[:, :20], values[:, 200:380]])
    found = run(panel, [(range(10), 1), (range(50, 60), 1), (range(200), 1)])
    assert found.pvalues[0] < 1e-4
    assert found.pvalues[1] > 0.01
    assert found.pvalues[2] > 0.9


@pytest.mark.parametrize("size", [6, 40])
def test_the_tail_agrees_with_brute_force(size):
    rng, bins = np.random.default_rng(0), Bins.of(np.arange(G), np.ones(G, bool))
    genes = rng.normal(size=(G, DIMENSIONS))
    genes[rng.random(G) < 0.04, 0] += 6  # markers of a cell type, which make the tail heavy
    profiles = Profiles(bins, bins.centred(genes).astype(np.float32))
    members = bins.members(sets_of([(rng.choice(400, size, replace=False), 1)]))
    null = np.sort(np.concatenate([profiles.pairs(s)[0] for s in bins.draw(members, 500_000, rng)]))
    levels = np.array([5e-2, 1e-2, 1e-3, 1e-4])
    found = profiles.tail(members[[0] * 4], null[-(levels * len(null)).astype(int)], 0)
    assert np.abs(np.log2(found / levels)).max() < 1
