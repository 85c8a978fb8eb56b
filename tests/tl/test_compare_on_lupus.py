"""Comparisons in the three largest cell types of the lupus study, with and without an effect."""

import anndata as ad
import numpy as np
import pytest
from scipy import sparse

import vision_sc as vs

#: Hallmark sets with FDR < 0.05 after stimulation, by paired t-tests of the cells' mean scores.
BY_MEAN_SCORES = {"CD14 Mono": 41, "CD4 Naive T": 9, "CD4 Memory T": 16}


@pytest.fixture(scope="module")
def lupus(shared):
    adata = ad.read_h5ad(shared / "data/kang2018.h5ad")
    adata = adata[adata.obs["cell_type"].isin(list(BY_MEAN_SCORES))]
    return ad.AnnData(sparse.csr_matrix(adata.X), adata.obs.copy(), adata.var.copy())


def compared(adata, library, **options):
    vs.tl.score(adata, library, **options)
    vs.tl.compare(adata, "condition", sample="donor", within="cell_type", obs=[])
    return vs.get.compare(adata)


def thin(adata, cells, rng):
    entries = np.repeat(cells, np.diff(adata.X.indptr))
    adata.X.data[entries] = rng.binomial(adata.X.data[entries].astype(int), 0.3)
    adata.X.eliminate_zeros()


def test_stimulation_keeps_its_hits_with_interferon_first(lupus, hallmark):
    for group, table in compared(lupus.copy(), hallmark).groupby("group"):
        assert (table["fdr"] < 0.05).sum() >= 0.9 * BY_MEAN_SCORES[group]
        assert table["name"].iloc[:2].str.contains("INTERFERON").all()
        assert table["hit"].iloc[:2].all() and (table["effect"].iloc[:2] > 0).all()


def test_random_sets_change_too_but_are_not_particular(lupus):
    rng, genes = np.random.default_rng(0), lupus.var_names[lupus.X.getnnz(axis=0) >= 3]
    random = {str(i): list(rng.choice(genes, rng.integers(10, 200), False)) for i in range(1000)}
    table = compared(lupus.copy(), random)
    passed = (table[["pval", "pval_random"]] < 0.05).groupby(table["group"]).mean()
    assert passed.loc["CD14 Mono", "pval"] > 0.5
    assert passed["pval_random"].between(0.02, 0.07).all()
    assert (table["pval_random"] < 0.001).mean() < 0.003


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("handicap", ["depth", "cells"])
def test_less_depth_or_fewer_cells_make_no_hits(lupus, hallmark, handicap, seed):
    rng, control = np.random.default_rng(seed), lupus[lupus.obs["condition"] == "ctrl"].copy()
    side = rng.random(control.n_obs) < {"depth": 1 / 2, "cells": 1 / 6}[handicap]
    control.obs["condition"] = side
    if handicap == "depth":
        thin(control, side, rng)
    table = compared(control, hallmark)
    assert table["pval"].notna().all()
    assert (table["fdr"] < 0.05).groupby(table["group"]).sum().max() <= 1


@pytest.mark.parametrize("method", ["vision", "aucell", "ucell", "rank_norm_columns"])
def test_many_small_samples_leave_little_bias_with_any_method(lupus, hallmark, method):
    rng = np.random.default_rng(0)
    pool = np.flatnonzero(
        (lupus.obs["condition"] == "ctrl") & (lupus.obs["cell_type"] == "CD14 Mono")
    )
    side = np.tile(np.arange(36) < 6, 24)
    adata = ad.AnnData(lupus.X[rng.choice(pool, len(side))], var=lupus.var)
    adata.obs = adata.obs.assign(condition=side, donor=np.arange(len(side)) // 36, cell_type="one")
    table = compared(adata, hallmark, method=method)
    # The mean square of t is about 1 without bias.
    assert ((table["effect"] / table["se"]) ** 2).mean() < 2.5
