"""Scores, and the matrix they are taken from."""

import anndata as ad
import numpy as np
import oracle
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse

import vision_sc as vs


def scores(adata, library, **options):
    vs.tl.score(adata, library, **options)
    return adata.obsm["vision_scores"]


def expected(adata, library, e):
    return np.column_stack([oracle.score(e, *oracle.members(adata, s)) for s in library.values()])


def logged(adata):
    adata = adata.copy()
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    return adata


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.uint16])
@pytest.mark.parametrize(
    "form", [oracle.dense, sparse.csr_matrix, sparse.csc_matrix, sparse.csr_array]
)
def test_scores_follow_the_formula(cells, library, form, dtype):
    cells.X = form(cells.X).astype(dtype)
    before = cells.X.copy()
    found = scores(cells, library)
    assert found.dtype == np.float32
    np.testing.assert_allclose(
        found, expected(cells, library, oracle.log_normalise(before)), atol=1e-4
    )
    np.testing.assert_array_equal(oracle.dense(cells.X), oracle.dense(before))


def test_counts_score_as_scanpys_normalisation_does(cells, library, caplog):
    np.testing.assert_allclose(scores(logged(cells), library), scores(cells, library), atol=1e-4)
    assert "used as they are" in caplog.text
    assert "scaled to the median depth" in caplog.text


@pytest.mark.parametrize("total", [1e6, 500])
def test_unlogged_values_are_logged(cells, library, total):
    sc.pp.normalize_total(cells, target_sum=total)
    e = np.log1p(oracle.dense(cells.X))
    np.testing.assert_allclose(scores(cells, library), expected(cells, library, e), atol=1e-4)


@pytest.mark.parametrize("zero_center", [True, False])
def test_scaled_x_falls_back_on_raw(cells, library, zero_center):
    truth, adata = scores(cells.copy(), library), logged(cells)
    adata.raw = adata
    adata = adata[:, :500].copy()
    adata.X = adata.X.toarray()
    sc.pp.scale(adata, zero_center=zero_center)
    np.testing.assert_allclose(scores(adata, library), truth, atol=1e-4)
    adata.raw = None
    with pytest.raises(vs.InputError, match=r"X is scaled.*layer="):
        vs.tl.score(adata, library)


def test_explicit_choices_override(cells, library):
    counts, truth = oracle.dense(cells.X), scores(cells.copy(), library)
    np.testing.assert_allclose(
        scores(cells, library, transform="none"), expected(cells, library, counts), atol=1e-4
    )
    cells.layers["counts"], cells.X = cells.X, counts - 0.5
    np.testing.assert_allclose(scores(cells, library, layer="counts"), truth)
    with pytest.raises(vs.InputError, match=r"is scaled.*transform='none'"):
        np.testing.assert_allclose(
            scores(cells, library, use_raw=False), expected(cells, library, cells.X), atol=1e-3
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": "count"}, "no layer 'count'"),
        ({"use_raw": True}, "no .raw"),
        ({"transform": "log"}, "log1p"),
        ({"gene_symbols": "symbol"}, "no var column"),
        ({"min_detected": 3}, "share of the cells"),
        ({"min_genes": 10_000}, "No signature has min_genes"),
        ({"n_jobs": 0}, "n_jobs=0"),
    ],
)
def test_bad_arguments(cells, library, options, message):
    with pytest.raises(vs.InputError, match=message):
        vs.tl.score(cells, library, **options)


@pytest.mark.parametrize("value", [np.nan, np.inf, -3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_bad_values_are_located(cells, library, value, form):
    matrix = cells.X.toarray()
    matrix[203, 77] = value
    cells.X = form(matrix)
    with pytest.raises(vs.InputError, match="cell 'cell203' and gene 'G77'"):
        vs.tl.score(cells, library)


def test_counts_joined_to_logged_cells_are_refused(cells, library):
    with pytest.raises(vs.InputError, match="counts for some cells and logged values for others"):
        vs.tl.score(ad.concat([cells[:300], logged(cells)[300:]]), library)


def test_empty_cells_constant_genes_and_duplicates(cells, library):
    matrix = cells.X.toarray()
    matrix[:, 5], matrix[:, 6], matrix[10:20] = 0, 2, matrix[9]
    matrix[:3] = 0
    cells.X = sparse.csr_matrix(matrix)
    cells.obsm["X_pca"][10:60] = cells.obsm["X_pca"][9]
    found = scores(cells, library)
    np.testing.assert_allclose(
        found, expected(cells, library, oracle.log_normalise(matrix)), atol=1e-4
    )
    assert not found[:3].any()
    vs.tl.autocorr(cells, n_null=100)
    assert vs.get.autocorr(cells)["c_prime"].notna().all()


def test_untidy_sparse_storage(cells, library):
    truth, coo = scores(cells.copy(), library), cells.X.tocoo()
    silent = np.flatnonzero(cells.X.getnnz(axis=0) == 0)[0]
    rows = np.concatenate([coo.row, coo.row, np.arange(600)])
    genes = np.concatenate([coo.col, coo.col, np.full(600, silent)])
    data = np.concatenate([coo.data - 1, np.ones(coo.nnz), np.zeros(600)])
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), rows))
    matrix = sparse.csr_matrix(cells.shape)
    matrix.data, matrix.indices = data[order], genes[order].astype(np.int64)
    matrix.indptr = np.cumsum([0, *np.bincount(rows)]).astype(np.int64)
    cells.X = matrix
    library["silent"] = vs.io.Signature((cells.var_names[silent],))
    np.testing.assert_allclose(scores(cells, library), truth, atol=1e-5)
    np.testing.assert_array_equal(cells.X.indices, genes[order])
    assert vs.get.genes(cells, "silent")["reason"].tolist() == ["detected in too few cells"]


def test_up_and_down_parts(cells, library):
    vs.tl.score(cells, library)
    e, (up, down) = oracle.log_normalise(cells.X), oracle.members(cells, library["PROGRAM_1"])
    for part, genes in [("up", up), ("down", down)]:
        found = vs.get.scores(cells, "PROGRAM_1", part=part)["PROGRAM_1"]
        np.testing.assert_allclose(found, oracle.score(e, genes, []), atol=1e-4)
    assert vs.get.scores(cells, "PROGRAM_0", part="down").isna().all().all()


def test_obs_columns_are_replaced_and_the_users_are_not(cells, library):
    one = library["PROGRAM_0"]
    cells.obs["vision_mine"] = 1.0
    with pytest.warns(vs.VisionWarning, match="taken"):
        vs.tl.score(cells, {"T/NK": one, "T_NK": library["RANDOM_0"], "mine": one})
    ours = cells.obs[["vision_T_NK", "vision_T_NK_", "vision_mine_"]]
    np.testing.assert_array_equal(ours, cells.obsm["vision_scores"])
    vs.tl.score(cells, {"other": one})
    assert list(cells.obs.filter(like="vision_")) == ["vision_mine", "vision_other"]
    pd.testing.assert_series_equal(
        cells.obs["vision_mine"], pd.Series(1.0, cells.obs_names), check_names=False
    )


def test_a_job_too_large_for_memory_is_refused(cells, library, monkeypatch):
    monkeypatch.setattr("vision_sc._utils._memory.available", lambda: 10_000)
    with pytest.raises(
        vs.TooLargeError, match=r"40 signatures in 600 cells would take about.*micropool"
    ):
        vs.tl.score(cells, library)
    with pytest.raises(vs.TooLargeError, match="Lower n_neighbors"):
        vs.pp.neighbors(cells)


@pytest.mark.parametrize("few", ["logged", "counts"])
def test_a_few_cells_of_the_other_kind_are_noticed(cells, library, few):
    most, others = (cells, logged(cells))[:: 1 if few == "logged" else -1]
    with pytest.raises(vs.InputError, match=r"cell 'cell15\d'.*counts for some cells"):
        vs.tl.score(ad.concat([most[:150], others[150:170], most[170:]]), library)


def test_uncentred_scaling_is_recognised_in_one_cell_type(cells, library, caplog):
    adata = logged(cells)
    adata.raw, adata.X = adata.copy(), adata.X.toarray()
    sc.pp.scale(adata, zero_center=False, max_value=10)
    subset = adata[adata.obs["cell_type"] == "type0"].copy()
    truth = scores(subset, library).copy()
    assert "so .raw is used" in caplog.text
    subset.X, subset.raw = subset.raw.X, None
    np.testing.assert_array_equal(scores(subset, library), truth)
