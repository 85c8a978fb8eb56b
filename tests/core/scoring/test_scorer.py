import numpy as np
import pytest
import score_oracles
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from vision_sc._core.expression.blocks import Blocks, CellBlock, from_dense
from vision_sc._core.expression.gene_major import GeneMajor
from vision_sc._core.expression.survey import survey
from vision_sc._core.expression.tiles import TileFile
from vision_sc._core.scoring.methods import METHODS
from vision_sc._core.scoring.scorer import Scorer
from vision_sc._core.scoring.sets import GeneSets
from vision_sc._core.scoring.sums import WeightedSums
from vision_sc._core.scoring.windows import WindowScorer
from vision_sc._core.stats.null import NullDesign
from vision_sc._utils import _parallel

quick = settings(max_examples=12)
every_method = pytest.mark.parametrize("method", METHODS)


def blocks_of(e, size):
    return Blocks(lambda span: from_dense(e[span]), _parallel.spans(len(e), size), e.shape[1])


def random_case(seed, method, n_sets=12):
    """Cells with ties, an empty cell and an undetected gene; sets that overlap or lack a half."""
    rng = np.random.default_rng(seed)
    e = np.log1p(rng.poisson(rng.choice([0.05, 2]), (40, 200)) * rng.random((40, 1)))
    e[3], e[:, 7], e[5] = 0, 0, rng.random(200) * (np.arange(200) != 7)
    bounds = np.cumsum(rng.integers([0, 0, 0], [170, 12, 12], (n_sets, 3)), axis=1)
    bounds[:, 2] += bounds[:, 2] == bounds[:, 0]
    weights = rng.lognormal(size=200).astype(np.float32) if METHODS[method].weighted else None
    sets = GeneSets(rng.permutation(200).astype(np.int32), *bounds.T, weights)
    return e.astype(np.float32), sets


@every_method
@quick
@given(st.integers(3, 60), st.integers(0, 99))
def test_scores_and_importance_follow_the_formulas(method, size, seed):
    e, sets = random_case(seed, method)
    blocks, w = blocks_of(e, size), sets.matrix(200)
    scorer = Scorer.fit(blocks, method, 30)
    expected = score_oracles.scores(e, w.toarray(), method, 30)
    np.testing.assert_allclose(scorer.score(blocks, sets), expected, rtol=1e-4, atol=1e-4)

    x = score_oracles.transformed(e, method, 30)
    covariance = (x - x.mean(axis=0)).T @ expected / (len(e) - 1)
    owner = np.repeat(np.arange(len(sets)), sets.sizes)
    wanted = w.data * covariance[w.indices, owner]
    found = scorer.importance(blocks, sets)()
    np.testing.assert_allclose(found, wanted, atol=2e-4 * max(np.abs(wanted).max(), 1))


@every_method
@quick
@given(st.integers(1, 150), st.integers(3, 60), st.booleans(), st.integers(0, 99))
def test_overlapping_windows_score_as_sets_of_their_own(method, n_sets, size, on_disk, seed):
    e, sets = random_case(seed, method, n_sets)
    blocks, file = blocks_of(e, size), TileFile(stay_mapped=False) if on_disk else None
    scorer = Scorer.fit(blocks, method, 30)
    windows = WindowScorer.build(scorer, blocks, lambda b: GeneMajor.build(b, file=file))
    expected = scorer.score(blocks, sets)
    found = windows.for_sets(sets)(slice(None)).T
    np.testing.assert_allclose(found, expected, atol=1e-3 * max(np.abs(expected).max(), 1))


def test_halves_that_cancel_tie_exactly():
    e = np.random.default_rng(0).random((200, 100))
    e[:100, 50:56] = 0
    e[:, 53:56] = e[:, 52:49:-1]
    bounds = np.array([[0, 100, 100], [50, 53, 56]])
    blocks, sets = blocks_of(e, 200), GeneSets(np.arange(100, dtype=np.int32), *bounds.T)
    scorer = Scorer.fit(blocks)
    assert not scorer.score(blocks, sets)[:, 1].any()
    assert not WindowScorer.build(scorer, blocks).for_sets(sets)(slice(None))[1].any()


@given(st.integers(0, 99), st.floats(0, 1))
def test_weighted_sums_are_a_matrix_product(seed, density):
    rng = np.random.default_rng(seed)
    e = rng.normal(size=(9, 30)) * (rng.random((9, 30)) < 0.5)
    w = rng.normal(size=(70, 30)) * (rng.random((70, 30)) < density)
    found = WeightedSums.of(sparse.csr_matrix(w))(from_dense(e))
    np.testing.assert_allclose(found, e @ w.T, atol=1e-5)


@pytest.mark.parametrize("method", ["aucell", "rank_norm_columns"])
def test_stored_zeros_and_negative_values_rank_where_they_belong(method):
    e = np.array([[2, 0, -1, 0, 2, -3, 1, 0]], np.float32)
    stored = np.array([0, 1, 2, 4, 5, 6], np.int32)
    block = CellBlock(np.array([0, 6]), stored, e[0, stored])
    sets = GeneSets.of(([gene], []) for gene in range(8))
    found = Scorer(METHODS[method], 8, 8).for_sets(sets)(block)
    np.testing.assert_allclose(found, score_oracles.scores(e, np.eye(8), method, 8), atol=1e-6)


def test_a_set_keeps_its_weights_when_members_leave():
    sets = GeneSets.in_a_row(
        np.arange(5, dtype=np.int32), [2, 1, 0, 2], np.float32([1, 2, 3, 4, 5])
    )
    fewer = sets[np.array([1, 0])].without(np.array([0, 1]))
    assert fewer.matrix(5).toarray().tolist() == [[0, 0, 0, 0, -5], [1, 0, -3, 0, 0]]


def test_survey():
    e, _ = random_case(0, "vision")
    found = survey(blocks_of(e, 7))
    assert (found.cells_per_gene == (e != 0).sum(axis=0)).all()
    assert (found.genes_per_cell == (e != 0).sum(axis=1)).all()
    np.testing.assert_allclose(found.mean, e.mean(axis=0), rtol=1e-5)
    np.testing.assert_allclose(found.variance, e.var(axis=0, ddof=1), rtol=1e-4)


@quick
@given(st.integers(1, 40), st.integers(0, 99))
def test_the_papers_random_sets_take_the_weights_of_the_real_ones(n_sets, seed):
    _, sets = random_case(seed, "vision", n_sets)
    design = NullDesign.around(sets, 200)
    drawn = design.draw(np.arange(500, 600), np.random.default_rng(0)).matrix(600)
    assert drawn.indices.min() >= 500
    for row, node in zip(sets.matrix(200), design.points[:, 0], strict=True):
        if row.nnz > 1:
            draws = drawn[node :: len(design.halves)]
            assert any(np.array_equal(row.data, one.data) for one in draws)
            assert all(len(set(one.indices)) == one.nnz for one in draws)
