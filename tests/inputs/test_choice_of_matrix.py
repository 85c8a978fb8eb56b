"""Whatever was done to the counts, the default gives their scores or an error."""

import numpy as np
import pytest
import scanpy as sc

import vision_sc as vs


def scores(adata, library, **options):
    return vs.tl.score(adata, library, copy=True, **options).obsm["vision_scores"]


def logged(adata, total=None):
    adata = adata.copy()
    sc.pp.normalize_total(adata, target_sum=total)
    sc.pp.log1p(adata)
    return adata


def test_rows_that_sum_to_one(cells, library):
    right = scores(logged(cells, 1e4), library)
    sc.pp.normalize_total(cells, target_sum=1)
    np.testing.assert_allclose(scores(cells, library), right, atol=1e-4)


def test_small_unlogged_values(cells, library):
    sc.pp.normalize_total(cells)
    cells = cells[:, cells.X.max(axis=0).toarray().ravel() < 20].copy()
    right = scores(cells, library, transform="log1p")
    np.testing.assert_allclose(scores(cells, library), right, atol=1e-4)


def test_corrected_counts_of_a_panel(cells, library):
    cells = cells[:, cells.X.max(axis=0).toarray().ravel() < 24].copy()
    cells.X.data *= np.random.default_rng(0).beta(8, 1, cells.X.nnz).astype(np.float32)
    np.testing.assert_allclose(scores(cells, library), scores(logged(cells), library), atol=1e-4)


def test_scaling_without_centring_is_seen_in_the_values(cells, library):
    adata = logged(cells)
    sc.pp.scale(adata, zero_center=False)
    adata.var = adata.var[[]]
    adata.raw = adata  # as if it had shared X's memory
    with pytest.raises(vs.InputError, match=r"X is scaled.*layer=.*adata\.copy"):
        scores(adata, library)
    adata.layers["unspliced"], adata.layers["counts"] = cells.X[::-1], cells.X
    np.testing.assert_array_equal(scores(adata, library), scores(cells, library))
    adata.layers["lognorm"] = logged(cells).X
    with pytest.raises(vs.InputError, match=r"'counts', 'lognorm'.*layer="):
        scores(adata, library)


def test_raw_stands_in_for_variable_genes_but_not_for_filtered_ones(cells, library):
    adata = logged(cells)
    adata.raw = adata.copy()
    np.testing.assert_array_equal(scores(adata[:, ::4].copy(), library), scores(adata, library))
    filtered = adata[:, np.argsort(adata.X.getnnz(axis=0))[100:]].copy()
    np.testing.assert_array_equal(
        scores(filtered, library), scores(filtered, library, use_raw=False)
    )


def test_a_few_cells_of_a_scored_matrix_keep_its_kind(cells, library):
    sc.pp.normalize_total(cells, target_sum=1e4)
    vs.tl.score(cells, library)
    gene = cells.var_names[cells.X[0].indices[0]]
    assert vs.get.expression(cells[:1].copy(), [gene]).iloc[0, 0] == pytest.approx(
        np.log1p(cells.X[0].data[0])
    )
