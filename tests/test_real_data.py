"""R VISION's numbers, the paper's findings, and calibration, on public data."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import vision_sc as vs

ALPHA, GAMMA = "HALLMARK_INTERFERON_ALPHA_RESPONSE", "HALLMARK_INTERFERON_GAMMA_RESPONSE"
CD4 = "cell_type in ['CD4 Naive T', 'CD4 Memory T']"


@pytest.fixture
def reference(shared):
    return lambda name, index=0: pd.read_csv(
        shared / f"reference/kang2018_hallmark/{name}.csv", index_col=index
    )


def random_sets(adata, sizes, n_each, down_shares=(0,)):
    rng = np.random.default_rng(0)
    genes = adata.var_names[adata.X.getnnz(axis=0) >= 0.001 * adata.n_obs].to_numpy()
    sets = {}
    for size in sizes:
        for share in down_shares:
            for i in range(n_each):
                down, up = np.split(rng.choice(genes, size, replace=False), [int(share * size)])
                sets[f"random {size} {share} #{i}"] = vs.io.Signature(tuple(up), tuple(down))
    return sets


def test_scores_and_components_match_r(kang_analysed, reference):
    expected = reference("scores")
    found = vs.get.scores(kang_analysed).loc[expected.index, expected.columns]
    np.testing.assert_allclose(found, expected, atol=1e-3, rtol=0)
    expected = reference("components")
    found = vs.get.components(kang_analysed).loc[expected.index].iloc[:, :10]
    np.testing.assert_allclose(found, expected, atol=1e-3, rtol=0)


def test_autocorrelation_matches_r(kang_analysed, reference):
    vs.tl.autocorr(kang_analysed, test="paper")
    expected = reference("autocorr_signatures")
    found = vs.get.autocorr(kang_analysed).loc[expected.index]
    np.testing.assert_array_equal(found["n_genes"], expected["n_genes"])
    np.testing.assert_allclose(found["c_prime"], expected["c_prime"], atol=1e-4, rtol=0)
    assert found["pval"].corr(expected["pval"], method="spearman") >= 0.98
    expected = reference("autocorr_obs")
    found = vs.get.autocorr(kang_analysed, "obs").loc[expected.index]
    np.testing.assert_allclose(
        found["c_prime"].fillna(found["cramers_v"]), expected["statistic"], atol=1e-3
    )
    # One cell's 53rd and 54th neighbours tie in float32. Which is taken depends on the processor,
    # and moves donor's p-value of 6e-48 by 0.7%.
    np.testing.assert_allclose(found["pval"], expected["pval"], rtol=1e-2)


def test_differential_tests_and_importance_match_r(kang_analysed, reference):
    for groupby, expected in reference("differential", ["group", "name"]).groupby("groupby"):
        found = vs.get.differential(kang_analysed, groupby).set_index(["group", "name"])
        np.testing.assert_allclose(
            found.loc[expected.index, "auroc"], expected["auroc"], atol=1e-4, rtol=0
        )
    for name, expected in reference("importance", "gene").groupby("name"):
        found = vs.get.importance(kang_analysed, name)[expected.index]
        np.testing.assert_allclose(found, expected["importance"], atol=1e-3, rtol=0)


def test_counts_score_as_normalised_values_do(kang, kang_analysed, hallmark):
    sc.pp.normalize_total(kang)
    sc.pp.log1p(kang)
    vs.tl.score(kang, hallmark)
    np.testing.assert_allclose(vs.get.scores(kang), vs.get.scores(kang_analysed), atol=1e-4)


def test_the_papers_finding_in_cd4_t_cells(kang_analysed):
    cd4 = vs.tl.focus(kang_analysed, CD4, embedding="none", within="donor")
    top = vs.get.autocorr(cd4).head(2)
    assert set(top.index) == {ALPHA, GAMMA}
    assert top["c_prime"].min() > 0.7
    assert (
        vs.get.differential(cd4, "condition")
        .set_index(["group", "name"])
        .loc[("stim", ALPHA), "auroc"]
        >= 0.99
    )
    assert not vs.get.audit(cd4).loc[top.index, "flags"].any()
    stim, ctrl = (
        vs.get.autocorr(vs.tl.focus(cd4, f"condition == '{c}'", embedding="none", n_null=100)).loc[
            ALPHA, "c_prime"
        ]
        for c in ("stim", "ctrl")
    )
    assert stim > 0.2
    assert ctrl < 0.15


def test_interferon_responses_share_a_module_and_are_not_the_donors(kang_analysed):
    assert vs.get.modules(kang_analysed).loc[[ALPHA, GAMMA], "module"].nunique() == 1
    vs.tl.audit(kang_analysed, [ALPHA, GAMMA], within=["donor"])
    assert not vs.get.audit(kang_analysed)["flags"].any()


def test_the_cd14_protein_marks_cd14_monocytes(shared):
    adata = ad.read_h5ad(shared / "data/citeseq_pbmc.h5ad")
    vs.tl.differential(adata, "cell_type", proteins="protein")
    table = vs.get.differential(adata, "cell_type", "proteins")
    best = table[table["name"].str.fullmatch(r"CD14(\D.*)?")].nlargest(1, "auroc").iloc[0]
    assert best.group == "CD14+ monocytes"
    assert best.auroc > 0.95


@pytest.mark.parametrize("name", ["kang2018", "citeseq_pbmc"])
def test_the_papers_test_is_calibrated_at_every_size(shared, hallmark, name):
    adata = ad.read_h5ad(shared / f"data/{name}.h5ad")
    random = random_sets(adata, [5, 6, 10, 20, 50, 100, 300, 1000], 600, (0, 0.25, 0.5))
    vs.tl.score(adata, [hallmark, random])
    vs.tl.autocorr(adata, obs=[], test="paper")
    pvalues = vs.get.autocorr(adata).loc[list(random), "pval"]
    rates = (pvalues < 0.05).groupby(lambda name: name.split("#")[0]).mean()
    assert rates.between(0.01, 0.09).all(), rates


def test_random_sets_are_not_markers(kang, hallmark):
    random = random_sets(kang, [20, 50, 100, 200], 25)
    vs.tl.score(kang, [hallmark, random])
    vs.tl.differential(kang, ["cell_type", "condition"])
    table = vs.get.differential(kang, "cell_type").groupby("name")[["fdr", "fdr_random"]].min()
    marks = (table.loc[list(random)] < 0.05).mean()
    assert marks["fdr"] > 0.9
    assert marks["fdr_random"] <= 0.1
    best = vs.get.differential(kang, "condition").query("group == 'stim'").iloc[0]
    assert best["name"] == ALPHA
    assert best.fdr_random < 0.05


def test_donors_as_replicates(kang_analysed):
    adata = kang_analysed
    vs.tl.compare(adata, "condition", sample="donor", within="cell_type", reference="ctrl")
    rows = vs.get.compare(adata).set_index(["name", "group"]).loc[ALPHA]
    rows = rows.loc[["CD14 Mono", "CD4 Naive T", "CD4 Memory T"]]
    assert (rows["effect"] > 0).all()
    assert (rows["fdr"] < 0.01).all()

    rng, pvalues = np.random.default_rng(0), []
    for _ in range(30):
        adata.obs["split"] = rng.permutation(8)[adata.obs["donor"].cat.codes] < 4
        vs.tl.compare(adata, "split", sample="donor", within="cell_type")
        pvalues += list(vs.get.compare(adata)["pval"].dropna())
    assert 0.02 < np.mean(np.array(pvalues) < 0.05) < 0.07


def test_pooling_keeps_the_ranking(kang, shared):
    library = vs.io.read_signatures(shared / "data/signatures/c2.cgp.v2024.1.Hs.symbols.gmt")
    c_prime = []
    for adata in (vs.pp.micropool(kang, cells_per_pool=5), kang):
        vs.tl.score(adata, library)
        vs.tl.autocorr(adata, obs=[], test="paper", n_null=10)
        c_prime.append(vs.get.autocorr(adata)["c_prime"])
    assert c_prime[0].corr(c_prime[1], method="spearman") >= 0.9


@pytest.mark.parametrize(
    ("name", "n_scored"), [("paul2015", 40), ("citeseq_pbmc", 48), ("cellxgene_human", 40)]
)
def test_every_data_set_takes_human_hallmark(shared, hallmark, name, n_scored):
    adata = ad.read_h5ad(shared / f"data/{name}.h5ad")
    vs.tl.analyze(adata, hallmark, embedding="none", n_null=100)
    assert vs.get.autocorr(adata)["c_prime"].notna().sum() >= n_scored
    obs = vs.get.autocorr(adata, "obs")
    assert (obs["pval"].isna() == (obs["reason"] != "")).all()
