import numpy as np
import oracle
import pandas as pd
import pytest
from scipy import sparse, stats

import vision_sc as vs


def own_weights(adata):
    return adata.obsp["vision_neighbors_connectivities"]


def test_the_papers_statistics_follow_the_formulas(analysed):
    matched = vs.get.autocorr(analysed)
    vs.tl.autocorr(analysed, test="paper", n_null=500)
    w = oracle.weights(analysed.obsm["X_pca"], 25)
    np.testing.assert_allclose(own_weights(analysed).toarray(), w, atol=1e-6)
    table, scores = vs.get.autocorr(analysed), vs.get.scores(analysed)
    assert table.groupby("hit")["c_prime"].is_monotonic_decreasing.all()
    assert (table.attrs["test"], matched.attrs["test"]) == ("paper", "matched")
    assert table["c_prime"].equals(matched["c_prime"][table.index])
    assert table["concordance"].isna().all()
    expected = [oracle.c_prime(w, scores[name].to_numpy()) for name in table.index]
    np.testing.assert_allclose(table["c_prime"], expected, atol=1e-5)
    np.testing.assert_allclose(table["fdr"], stats.false_discovery_control(table["pval"]))
    for name, row in table.iterrows():
        null = vs.get.null(analysed, name)
        assert row.pval == pytest.approx(((null >= row.c_prime).sum() + 1) / 501, abs=1.1 / 501)
        assert row.zscore == pytest.approx(
            (row.c_prime - null.mean()) / null.std(), rel=0.05, abs=0.01
        )

    obs, proteins = vs.get.autocorr(analysed, "obs"), vs.get.autocorr(analysed, "proteins")
    assert set(obs.index) == {"cell_type", "donor", "condition", "n_counts", "pseudotime"}
    found = obs.loc["condition", ["cramers_v", "pval"]].tolist()
    assert found == pytest.approx(oracle.label_test(w, analysed.obs["condition"]), rel=1e-4)
    for row, values in [
        (obs.loc["n_counts"], analysed.obs["n_counts"]),
        (proteins.loc["protein1"], analysed.obsm["protein"]["protein1"]),
    ]:
        assert row.c_prime == pytest.approx(oracle.c_prime(w, values.to_numpy()), abs=1e-5)


def test_the_matched_test_agrees_with_its_null(analysed):
    vs.tl.autocorr(analysed, obs=[])
    table = vs.get.autocorr(analysed)
    assert table["hit"].is_monotonic_decreasing
    assert table["hit"].equals(table["fdr"] < 0.05)
    assert table.query("hit")["concordance"].is_monotonic_decreasing
    for name, row in table.iloc[::3].iterrows():
        null = vs.get.null(analysed, name)
        assert row.pval == pytest.approx((null >= row.concordance).mean(), abs=0.15)
        assert row.zscore == pytest.approx(
            (row.concordance - null.mean()) / null.std(), rel=0.4, abs=0.3
        )


def test_planted_programs_are_the_hits(analysed):
    hits = vs.get.autocorr(analysed).query("fdr < 0.05").index
    assert len(hits) >= 6
    assert hits.str.startswith("PROGRAM").all()


def test_a_signature_alone_gets_its_pvalue_in_a_library(cells, library):
    vs.tl.score(cells, library)
    vs.tl.autocorr(cells, obs=[])
    together = vs.get.autocorr(cells)["pval"]
    for name in ["PROGRAM_3", *(f"RANDOM_{i}" for i in range(6))]:
        vs.tl.score(cells, {name: library[name]})
        vs.tl.autocorr(cells, obs=[])
        assert vs.get.autocorr(cells)["pval"].item() == pytest.approx(together[name], abs=0.08)


def test_the_seed_and_not_the_threads_decide(cells, library):
    def run(**options):
        adata = vs.tl.analyze(cells, library, n_null=300, copy=True, **options)
        return pd.concat(
            [vs.get.autocorr(adata), vs.get.autocorr(adata, "obs"), vs.get.audit(adata)]
        )

    pd.testing.assert_frame_equal(run(n_jobs=1), run(n_jobs=5), check_exact=True)
    assert not run(rng=1)["pval"].equals(run()["pval"])
    assert "vision" not in cells.uns


def test_the_default_space_is_the_one_scanpy_used(cells):
    cells.obsm["X_scvi"] = np.random.default_rng(0).normal(size=(600, 8))
    cells.uns["neighbors"] = {"params": {"use_rep": "X_scvi", "n_pcs": 3}}
    vs.pp.neighbors(cells, n_neighbors=7)
    expected = oracle.weights(cells.obsm["X_scvi"][:, :3], 7)
    np.testing.assert_allclose(own_weights(cells).toarray(), expected, atol=1e-6)


def test_spatial_coordinates_without_signatures(cells):
    cells.obsm["spatial"] = np.indices((20, 30)).reshape(2, -1).T
    cells.obs["column"] = cells.obsm["spatial"][:, 1]
    vs.tl.autocorr(cells, use_rep="spatial", obs=["column", "pseudotime"])
    table = vs.get.autocorr(cells, "obs")
    assert table.loc["column", "c_prime"] > 0.95
    assert table.loc["pseudotime", "pval"] > 0.01
    with pytest.raises(vs.NotFoundError, match=r"vs\.tl\.score"):
        vs.get.autocorr(cells)


def test_a_graph_of_the_users_own(analysed):
    w = sparse.random(600, 600, 0.03, random_state=0).toarray() + np.eye(600)
    w[:10], w[:, :10] = 0, 0
    analysed.obsp["mine"] = sparse.csc_matrix(w)
    before = vs.get.autocorr(analysed)
    vs.tl.autocorr(analysed, obsp="mine", n_null=50)
    np.testing.assert_array_equal(analysed.obsp["mine"].toarray(), w)
    w = (w - np.diag(w.diagonal()))[10:, 10:]
    expected = oracle.c_prime(
        w / w.sum(axis=1, keepdims=True), analysed.obs["vision_PROGRAM_0"].to_numpy()[10:]
    )
    assert vs.get.autocorr(analysed).loc["PROGRAM_0", "c_prime"] == pytest.approx(
        expected, abs=1e-5
    )
    pd.testing.assert_frame_equal(
        vs.get.autocorr(analysed, neighbors_key="vision_neighbors"), before
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_rep": "X_pac"}, "Did you mean 'X_pca'"),
        ({"use_rep": "X_pca", "obsp": "a"}, "Give one of them"),
        ({"neighbors_key": "nope"}, "no graph 'nope'"),
        ({"n_pcs": 31}, "has 30 dimensions"),
        ({"obs": ["donr"]}, "Did you mean 'donor'"),
        ({"proteins": "proteins"}, "Did you mean 'protein'"),
        ({"n_null": 0}, "n_null=0"),
        ({"test": "mached"}, "'matched'"),
    ],
)
def test_bad_arguments(cells, options, message):
    with pytest.raises(vs.InputError, match=message):
        vs.tl.autocorr(cells, **options)


def test_nan_in_the_latent_space_is_located(cells):
    cells.obsm["X_pca"][17, 2] = np.nan
    with pytest.raises(vs.InputError, match="cell 'cell17' in dimension 3"):
        vs.tl.autocorr(cells)


def test_a_large_library_copies_its_strongest_to_obs():
    adata, library = vs.datasets.simulate(200, n_genes=600, n_signatures=130)
    vs.tl.score(adata, library)
    vs.tl.autocorr(adata, n_null=50)
    top = vs.get.autocorr(adata).index[:100]
    assert list(adata.obs.filter(like="vision_")) == [f"vision_{name}" for name in top]
    vs.tl.autocorr(adata, n_null=50)
    assert len(vs.get.autocorr(adata, "obs")) == 5


def test_proteins_from_another_anndata_are_aligned(analysed):
    expected = vs.get.autocorr(analysed, "proteins")
    other = type(analysed)(analysed.obsm["protein"].iloc[::-1])
    vs.tl.autocorr(analysed, proteins=other, n_null=500)
    pd.testing.assert_frame_equal(vs.get.autocorr(analysed, "proteins"), expected)
    with pytest.raises(vs.InputError, match="100 cells, such as 'cell0'"):
        vs.tl.autocorr(analysed, proteins=other[:500])


def test_a_library_that_is_worth_a_copy_of_the_graph_gets_the_same_numbers(
    cells, library, monkeypatch
):
    vs.tl.score(cells, library)
    vs.tl.autocorr(cells, obs=[])
    before = vs.get.autocorr(cells)["c_prime"]
    monkeypatch.setattr("vision_sc.tl._ranked._WORTH_FOLDING", 10)
    monkeypatch.setattr("vision_sc._core.graph.cell_graph.CellGraph.c_prime", None)
    vs.tl.autocorr(cells, obs=[])
    np.testing.assert_allclose(vs.get.autocorr(cells)["c_prime"][before.index], before, atol=1e-6)
