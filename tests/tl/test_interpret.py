"""Importance, components, modules and stability."""

import numpy as np
import oracle
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc._core.stats import modules
from vision_sc.tl import _ranked


def test_importance_follows_the_formula(analysed, library):
    z = oracle.standardise(oracle.log_normalise(analysed.X))
    found, score = vs.get.importance(analysed, "PROGRAM_1"), analysed.obs["vision_PROGRAM_1"]
    up, down = oracle.members(analysed, library["PROGRAM_1"])
    expected = {
        analysed.var_names[g]: sign * np.cov(z[:, g], score)[0, 1]
        for genes, sign in [(up, 1), (down, -1)]
        for g in genes
    }
    assert found.to_dict() == pytest.approx(expected, abs=1e-4)


def test_components_are_pearson_correlations(analysed):
    analysed.obs["gaps"] = analysed.obs["pseudotime"].mask(analysed.obs["donor"] == "D1")
    vs.tl.components(analysed)
    latent = pd.DataFrame(analysed.obsm["X_pca"], analysed.obs_names)
    for kind, name in [("signatures", "PROGRAM_0"), ("obs", "gaps"), ("proteins", "protein2")]:
        expected = latent.corrwith(vs.get.values(analysed, name))
        np.testing.assert_allclose(vs.get.components(analysed, kind).loc[name], expected, atol=1e-5)


def test_modules_recover_planted_programs():
    adata, library = vs.datasets.simulate(1500, n_genes=4000, n_signatures=120)
    mirrored = library["PROGRAM_6"]
    library["PROGRAM_6"] = vs.io.Signature(mirrored.down, mirrored.up)
    vs.tl.analyze(adata, library, n_null=1000)
    table = vs.get.modules(adata).filter(like="PROGRAM", axis=0)
    program = table.index.str.removeprefix("PROGRAM_").astype(int) % 6
    assert len(table) >= 20
    assert table["module"].nunique() == len(set(zip(program, table["module"], strict=True))) == 6
    assert table.loc["PROGRAM_6", "correlation"] * table.loc["PROGRAM_0", "correlation"] < -0.4
    for name, members in table.groupby("module"):
        assert members["concordance"].idxmax() == name
    assert table.loc["PROGRAM_6", "opposite"] != table.loc["PROGRAM_0", "opposite"]
    assert set(vs.get.modules(adata).index) == set(vs.get.autocorr(adata).query("hit").index)


@pytest.mark.parametrize("n_programs", [1, 2, 12])
def test_the_number_of_modules_comes_from_the_data(n_programs, monkeypatch):
    monkeypatch.setattr(modules, "MAX_CLUSTERED", 36)
    rng, program = np.random.default_rng(0), np.arange(60) % n_programs
    values = rng.normal(size=(500, n_programs))[:, program] + rng.normal(size=(500, 60))
    leader, _, order = modules.cluster(values.astype(np.float32), None)
    np.testing.assert_array_equal(leader, program)
    np.testing.assert_array_equal(leader[order], np.sort(program))


@pytest.mark.parametrize("n_hits", [0, 1, 2])
def test_few_hits(analysed, n_hits):
    vs.tl.modules(
        analysed, min_c_prime=vs.get.autocorr(analysed)["c_prime"].nlargest(3).iloc[n_hits]
    )
    assert len(vs.get.modules(analysed)) == n_hits


def test_stability_compares_with_a_run_at_that_k(analysed):
    before = vs.get.autocorr(analysed)
    vs.tl.stability(analysed, [3, 25])
    table = vs.get.stability(analysed)
    assert table.loc[25, ["spearman", "jaccard"]].tolist() == pytest.approx([1, 1])
    pd.testing.assert_frame_equal(vs.get.autocorr(analysed), before)

    vs.pp.neighbors(analysed, n_neighbors=3)
    vs.tl.autocorr(analysed, n_null=500)
    after = vs.get.autocorr(analysed)
    old, new = (set(t.query("fdr < 0.05").index) for t in (before, after))
    spearman = before["c_prime"][list(old)].corr(after["c_prime"], method="spearman")
    assert table.loc[3].tolist() == pytest.approx(
        [spearman, len(old & new) / len(old | new), len(new)]
    )


def test_an_outlier_does_not_merge_two_related_programs():
    rng, program = np.random.default_rng(0), np.arange(80) % 2
    values = rng.normal(size=(2000, 1)) + rng.normal(size=(2000, 2))[:, program]
    values = np.column_stack([values + rng.normal(size=(2000, 80)), rng.normal(size=2000)])
    assert modules.cluster(values.astype(np.float32), None)[0].tolist() == [*program, 80]


def test_stability_under_the_other_test_and_with_more_neighbours(analysed):
    vs.tl.stability(analysed, [25, 60], test="paper")
    table = vs.get.stability(analysed)
    for k in table.index:
        vs.pp.neighbors(analysed, n_neighbors=k)
        vs.tl.autocorr(analysed, obs=[], test="paper", n_null=500)
        assert table.loc[k, "n_hits"] == vs.get.autocorr(analysed)["hit"].sum()


@pytest.mark.parametrize(("test", "n_scans"), [("matched", 1), ("paper", 2)])
def test_stability_ranks_once_for_all_numbers(cells, library, monkeypatch, test, n_scans):
    vs.tl.score(cells, library)
    vs.tl.autocorr(cells, obs=[], test=test, n_null=100)
    calls, scan = [], _ranked.scan
    monkeypatch.setattr(_ranked, "scan", lambda *a, **k: calls.append(k["graphs"]) or scan(*a, **k))
    vs.tl.stability(cells)
    assert list(map(len, calls)) == [4] * n_scans

    together = vs.get.stability(cells)
    monkeypatch.setattr("vision_sc._utils._memory.available", lambda: 1e5)
    monkeypatch.setattr("vision_sc._utils._memory.require", lambda *_: None)
    vs.tl.stability(cells)
    assert len(calls) > 3 * n_scans
    pd.testing.assert_frame_equal(vs.get.stability(cells), together)
