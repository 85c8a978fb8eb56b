"""Scores that another tool made."""

import anndata as ad
import numpy as np
import oracle
import pandas as pd
import pytest

import vision_sc as vs


@pytest.fixture
def scored(cells, library):
    """Cells with two outside scores: one of a planted program, and noise."""
    program = vs.get.scores(vs.tl.score(cells, library, method="ulm", copy=True))["PROGRAM_0"]
    noise = np.random.default_rng(0).normal(size=cells.n_obs)
    cells.obsm["score_ulm"] = pd.DataFrame({"IFN/γ": program, "noise": noise})
    return cells


def test_outside_scores_are_tested_beside_proteins_under_their_key(scored, library, tmp_path):
    given = scored.obsm["score_ulm"].copy()
    tables = {"external": "score_ulm", "proteins": "protein"}
    vs.tl.analyze(scored, library, **tables, groupby="condition", obs=[], n_null=300)
    vs.tl.compare(scored, "condition", sample="donor", reference="ctrl")
    assert scored.obsm["score_ulm"].equals(given)
    del scored.obsm["score_ulm"]
    scored.write_h5ad(tmp_path / "cells.h5ad")
    adata = ad.read_h5ad(tmp_path / "cells.h5ad")

    table = vs.get.autocorr(adata, "external")
    expected = oracle.c_prime(adata.obsp["vision_neighbors_connectivities"], given["IFN/γ"].values)
    assert table.loc["IFN/γ", "c_prime"] == pytest.approx(expected, abs=1e-3)
    assert table.loc["IFN/γ", "pval"] < 0.01 < table.loc["noise", "pval"]
    assert len(vs.get.autocorr(adata, "proteins")) == 4
    markers = vs.get.differential(adata, "condition", kind="external").set_index(["group", "name"])
    assert markers.loc[("stim", "IFN/γ"), "auroc"] > 0.8
    compared = vs.get.compare(adata, kind="external").set_index("name")
    assert compared.loc["IFN/γ", "fdr"] < 0.01 < compared.loc["noise", "fdr"]
    assert vs.get.components(adata, "external").index.tolist() == ["IFN/γ", "noise"]
    assert vs.get.values(adata, "IFN/γ").attrs == {"kind": "external", "unit": "score_ulm"}
    assert vs.get.values(adata, "protein0").attrs == {"kind": "proteins", "unit": "protein"}


def test_outside_scores_follow_the_cells_into_subsets_and_pools(scored, library):
    given = scored.obsm["score_ulm"]
    vs.tl.score(scored, library)
    vs.tl.components(scored, external="score_ulm")
    subset = vs.tl.focus(scored, "condition == 'stim'", embedding="none", obs=[], n_null=100)
    assert set(vs.get.autocorr(subset, "external").index) == set(given)
    pooled = vs.pp.micropool(scored)
    means = given["noise"].groupby(scored.obs["vision_pool"], observed=True).mean()
    found = vs.get.values(pooled, "noise")
    np.testing.assert_allclose(found, means[found.index], atol=1e-5)
    assert found.attrs["unit"] == "score_ulm"


def test_other_outside_scores_take_the_results_of_the_first_with_them(scored):
    vs.tl.autocorr(scored, external="score_ulm", obs=[], n_null=100)
    vs.tl.components(scored, external="X_umap")
    assert vs.get.components(scored, "external").index.tolist() == ["X_umap_1", "X_umap_2"]
    with pytest.raises(vs.NotFoundError, match="external="):
        vs.get.autocorr(scored, "external")


def test_a_table_of_text_is_refused(scored):
    scored.obsm["words"] = np.full((scored.n_obs, 2), "high")
    with pytest.raises(vs.InputError, match="external= must name a table of numbers"):
        vs.tl.autocorr(scored, external="words")
    with pytest.raises(vs.NotFoundError, match="score_ulm"):
        vs.tl.autocorr(scored, external="score_um")
