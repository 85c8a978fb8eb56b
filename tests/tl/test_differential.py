import numpy as np
import oracle
import pandas as pd
import pytest
from scipy import stats

import vision_sc as vs
from vision_sc.tl import _ranked


@pytest.mark.parametrize("reference", [None, "type2"])
def test_wilcoxon_tests_agree_with_scipy(analysed, reference):
    vs.tl.differential(analysed, "cell_type", reference=reference, n_null=200)
    labels = analysed.obs["cell_type"]
    for kind in ("signatures", "proteins"):
        table = vs.get.differential(analysed, "cell_type", kind)
        assert set(table["group"]) == set(labels) - {reference}
        for row in table.iloc[::5].itertuples():
            values = vs.get.values(analysed, row.name).astype(float)
            others = labels != row.group if reference is None else labels == reference
            expected = oracle.wilcoxon(values[labels == row.group], values[others])
            assert (row.auroc, row.pval) == pytest.approx(expected)
        for _, group in table.groupby("group"):
            np.testing.assert_allclose(group["fdr"], stats.false_discovery_control(group["pval"]))
    assert set(vs.get.differential(analysed, "cell_type", reference="rest")["reference"]) == {
        "rest"
    }


def test_some_groups_only(analysed):
    expected = vs.get.differential(analysed, "donor").query("group == 'D3'").reset_index(drop=True)
    pd.testing.assert_frame_equal(vs.get.differential(analysed, "donor", groups="D3"), expected)


def test_two_groups_give_one_test_either_way(analysed):
    rest = vs.get.differential(analysed, "condition").query("group == 'stim'")
    vs.tl.differential(analysed, "condition", reference="ctrl", n_null=500)
    paired = vs.get.differential(analysed, "condition")
    np.testing.assert_allclose(paired.select_dtypes("number"), rest.select_dtypes("number"))


def test_categorical_meta_data_get_chi_squared(analysed):
    table = vs.get.differential(analysed, "cell_type", "obs").set_index(["group", "name"])
    counts = pd.crosstab(analysed.obs["cell_type"] == "type1", analysed.obs["donor"])
    row = table.loc["type1", "donor"]
    assert row.pval == pytest.approx(stats.chi2_contingency(counts, correction=False).pvalue)
    assert row.cramers_v == pytest.approx(stats.contingency.association(counts.to_numpy()))


def test_a_coin_flip_has_no_hits(analysed):
    analysed.obs["coin"] = np.random.default_rng(0).random(600) < 0.5
    vs.tl.autocorr(analysed, obs=["coin"], n_null=10)
    vs.tl.differential(analysed, "coin")
    assert vs.get.autocorr(analysed, "obs")["pval"].item() > 0.05
    assert vs.get.differential(analysed, "coin")[["fdr", "fdr_random"]].min().min() > 0.05


@pytest.mark.parametrize(("test", "n_scans"), [("matched", 1), ("paper", 2)])
def test_analyze_ranks_the_scores_and_the_null_once(cells, library, monkeypatch, test, n_scans):
    calls, scan = [], _ranked.scan
    monkeypatch.setattr(_ranked, "scan", lambda *a, **k: calls.append(a[1]) or scan(*a, **k))
    vs.tl.analyze(cells, library, groupby="cell_type", obs=[], test=test, n_null=300)
    assert calls.count(len(library)) == 1
    assert sum(n >= len(library) for n in calls) == n_scans  # the programs are fewer
    shared = vs.get.differential(cells, "cell_type")
    vs.tl.differential(cells, "cell_type", test=test, n_null=300)
    pd.testing.assert_frame_equal(vs.get.differential(cells, "cell_type"), shared)


def test_numbers_can_be_named_as_labels(analysed):
    analysed.obs["cluster"] = analysed.obs["cell_type"].cat.codes
    vs.tl.differential(analysed, "cluster", reference=0, n_null=0)
    assert list(vs.get.differential(analysed, "cluster")["group"].unique()) == list("12345")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groupby": "pseudotime"}, "holds measurements"),
        ({"groupby": "condition", "reference": "ctl"}, "Did you mean 'ctrl'"),
        ({"reference": "ctrl"}, "needs one column"),
    ],
)
def test_bad_arguments(analysed, options, message):
    with pytest.raises(vs.InputError, match=message):
        vs.tl.differential(analysed, **options)


def test_one_cell_with_a_rare_label_is_no_certainty(cells):
    cells.obs["one"], cells.obs["rare"] = np.arange(600) < 1, np.arange(600) < 6
    for test, expected in ("matched", 1), ("paper", 6 / 600):
        vs.tl.differential(cells, "one", obs="rare", test=test)
        np.testing.assert_allclose(vs.get.differential(cells, "one", "obs")["pval"], expected)
