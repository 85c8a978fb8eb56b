"""A column that is left out or deleted is in no file that we write, nor what was made from it."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from report.driver import everything, manifest

import vision_sc as vs
from vision_sc.cli import main

SECRETS = b"Zebedee", b"patient", b"days_ill"


@pytest.fixture
def private(cells):
    cells.obs["patient"] = cells.obs.pop("donor").cat.rename_categories(lambda d: f"Zebedee {d}")
    cells.obs["days_ill"] = cells.obs.pop("pseudotime")
    return cells


def leaked(path):
    files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
    texts = [everything(f) if f.suffix == ".html" else f.read_bytes() for f in files]
    return {secret for secret in SECRETS if any(secret in text for text in texts)}


def test_what_obs_leaves_out(private, library, tmp_path, caplog):
    vs.tl.analyze(private, library, n_null=100)
    assert leaked(vs.report.write(private, tmp_path / "r.html")) == set(SECRETS)
    vs.tl.analyze(private, library, obs=["cell_type"], n_null=100)
    assert not leaked(vs.report.write(private, tmp_path / "r.html"))
    assert "shares the obs columns 'cell_type'." in caplog.text
    vs.tl.differential(private, obs="condition")
    assert not leaked(vs.report.write(private, tmp_path / "r.html"))


@pytest.mark.parametrize(
    "options", [["--condition", "condition", "--sample", "donor"], ["--cells-per-pool", "3"]]
)
def test_what_the_command_is_told_to_leave_out(private, library, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    private.obs["donor"] = private.obs["patient"].cat.codes
    vs.tl.compare(private, "condition", sample="patient")  # an earlier result in the input
    private.write_h5ad("in.h5ad")
    vs.io.write_gmt(library, "a.gmt")
    command = ["analyze", "in.h5ad", "-s", "a.gmt", "--n-null", "100", "--obs", "cell_type"]
    assert main([*command, *options]) == 0
    assert not leaked(tmp_path / "vision_results")
    assert "cell_type" in ad.read_h5ad("vision_results/vision.h5ad").obs


@pytest.mark.parametrize("deleted", [True, False])
def test_every_result_goes_with_its_column(private, library, tmp_path, deleted):
    tree = f"({','.join(private.obs_names)});"
    vs.tl.analyze(private, library, trajectory="days_ill", within="patient", n_null=100)
    vs.tl.compare(private, "condition", sample="patient")
    vs.pp.tree(private, tree)
    vs.tl.plasticity(private, "patient")
    private.uns["rank_genes_groups"] = {"params": {"groupby": "patient"}, "names": ["Zebedee"]}
    private.uns["dendrogram_patient"] = {"groupby": ["patient"], "categories_ordered": ["Zebedee"]}
    before = {
        kind: vs.get.autocorr(private, kind, neighbors_key="vision_neighbors")
        for kind in ("signatures", "obs")
    }
    correlations = vs.get.components(private, "obs")
    vs.io.write_cellxgene(private, tmp_path / "all.h5ad")
    whole = vs.report.write(private, tmp_path / "all.html")
    assert leaked(tmp_path / "all.h5ad") == leaked(whole) == set(SECRETS)
    assert "Trajectory" in [one["name"] for one in manifest(whole)["maps"]]

    others = [name for name in private.obs if name.encode() not in SECRETS and "vision" not in name]
    if deleted:
        del private.obs["patient"], private.obs["days_ill"]
    chosen = {} if deleted else {"obs": others}
    vs.io.write_cellxgene(private, tmp_path / "some.h5ad", **chosen)
    page = vs.report.write(private, tmp_path / "some.html", **chosen)
    assert not leaked(tmp_path / "some.h5ad") | leaked(page)
    assert b"vision_trajectory" not in (tmp_path / "some.h5ad").read_bytes()
    assert "Trajectory" not in [one["name"] for one in manifest(page)["maps"]]
    assert [one["key"] for one in manifest(page)["graphs"]] == ["vision_neighbors"]

    back = ad.read_h5ad(tmp_path / "some.h5ad")
    assert vs.get.results(back)["current"].all()
    assert not [key for key in (*back.obsm, *back.obs, *back.uns["vision"]) if "program" in key]
    for kind, table in before.items():
        kept = table.drop(["patient", "days_ill"], errors="ignore")
        pd.testing.assert_series_equal(
            vs.get.autocorr(back, kind)["pval"].sort_index(),
            kept["pval"].sort_index(),
            check_index_type=False,
        )
    np.testing.assert_array_equal(vs.get.components(back, "obs"), correlations.drop("days_ill"))
    assert set(vs.get.differential(back, "cell_type", "obs")["name"]) == set(others) - {"cell_type"}


def test_comparisons_lose_a_compared_column_and_go_with_a_covariate(private, library, tmp_path):
    private.obs["donor"] = private.obs.pop("patient").cat.rename_categories(lambda d: d[-2:])
    private.obs["patient_age"] = 20 + 7.5 * private.obs["donor"].cat.codes
    private.obs["arm"] = pd.Categorical(private.obs["donor"].cat.codes % 2)
    vs.tl.score(private, library)
    vs.tl.compare(private, "arm", sample="donor", covariates="patient_age")
    vs.tl.compare(private, "condition", sample="donor", obs=["days_ill", "n_counts"])
    means = vs.get.sample_means(private, "n_counts", "condition", kind="obs")
    assert b"patient" in leaked(vs.report.write(private, tmp_path / "r.html"))
    shown = ["arm", "condition", "donor", "n_counts"]
    assert not leaked(vs.report.write(private, tmp_path / "r.html", obs=shown))
    vs.io.write_cellxgene(private, tmp_path / "a.h5ad", obs=shown)
    assert not leaked(tmp_path / "a.h5ad")
    back = vs.get.sample_means(
        ad.read_h5ad(tmp_path / "a.h5ad"), "n_counts", "condition", kind="obs"
    )
    np.testing.assert_array_equal(back["score"], means["score"])


def test_shares_of_pools_go_with_their_column(private, tmp_path):
    pooled = vs.pp.micropool(private)
    del pooled.obs["patient"], pooled.obs["days_ill"]
    vs.io.write_cellxgene(pooled, tmp_path / "a.h5ad")
    assert not leaked(tmp_path / "a.h5ad")
    assert "condition_stim" in ad.read_h5ad(tmp_path / "a.h5ad").obs


def test_a_page_that_is_no_report_is_not_replaced(analysed, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(vs.InputError, match="not a report"):
        vs.report.write(analysed, tmp_path / "index.html")
    assert (tmp_path / "index.html").read_text() == "mine"
