from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import sparse, stats
from statsmodels.stats.oneway import anova_oneway

import vision_sc as vs

N_GENES, SIZE = 1000, 20
LIBRARY = {f"SET_{i}": [f"G{g}" for g in range(SIZE * i, SIZE * (i + 1))] for i in range(50)}


def cohort(seed=0, *, n=24, effect=0.0, batch_effect=0.0, ageing=0.0):
    """`n` donors in two arms. Three quarters of the cases were run in batch 1, and a quarter of the
    controls. The arm acts on set 0, the age on set 1, and the batch on sets 2 to 6."""
    rng, donor = np.random.default_rng(seed), np.arange(n)
    case, age = donor >= n / 2, rng.integers(20, 80, n)
    batch = np.where(donor % 4 == 0, ~case, case)
    logs = rng.normal(-0.5, 1, N_GENES) + rng.normal(0, 0.1, (n, N_GENES))
    logs[:, :SIZE] += effect * case[:, None]
    logs[:, SIZE : 2 * SIZE] += ageing * (age[:, None] - 50)
    logs[:, 2 * SIZE : 7 * SIZE] += batch_effect * batch[:, None]
    arm = pd.Categorical.from_codes(case.astype(int), ["control", "case"])
    of_cell = np.repeat(donor, rng.integers(20, 40, n))
    obs = pd.DataFrame({"donor": donor, "arm": arm, "age": age, "batch": batch}).iloc[of_cell]
    obs = obs.assign(size=rng.normal(obs["arm"] == "case"), type=rng.choice(["B", "T"], len(obs)))
    counts = sparse.csr_matrix(rng.poisson(np.exp(logs[of_cell])), dtype=np.float32)
    genes = pd.DataFrame(index=[f"G{g}" for g in range(N_GENES)])
    adata = ad.AnnData(counts, obs.reset_index(drop=True).rename(index=str), genes)
    vs.tl.score(adata, LIBRARY)
    return adata


@pytest.fixture
def adata():
    return cohort(effect=0.5, ageing=0.02)


def samples(adata, name, **options):
    """The values that were tested, with what obs says of their donors."""
    donors = adata.obs.drop_duplicates("donor").astype({"donor": str})
    table = vs.get.sample_means(adata, name, **options).astype({"score": float})
    return table.merge(donors, left_on="sample", right_on="donor")


def check(row, result):
    interval = result.confidence_interval()
    assert [row.ci_low, row.ci_high] == pytest.approx(list(interval), abs=1e-4)
    assert row.effect == pytest.approx(np.mean(interval), abs=1e-4)
    assert row.pval == pytest.approx(result.pvalue, rel=1e-3)


def check_model(row, formula, term, table):
    fit = smf.ols(formula, table).fit().get_robustcov_results("HC2", use_t=True)
    fit.df_resid_inference = row.df  # tests/core/stats/test_designs.py checks these
    test = fit.t_test(np.array(fit.model.exog_names) == term)
    expected = [test.effect[0], test.sd.item(), *test.conf_int()[0], test.pvalue.item()]
    assert [row.effect, row.se, row.ci_low, row.ci_high, row.pval] == pytest.approx(expected)


def test_a_sample_is_scored_as_its_pseudobulk(adata):
    vs.tl.compare(adata, "arm", sample="donor")
    counts = adata.X.toarray()
    normalised = counts / counts.sum(axis=1, keepdims=True)

    def score(cells):
        logs = np.log1p(cells.mean(axis=0) * depth)
        return (logs[:SIZE] - logs.mean()).sum() / logs.std(ddof=1) / SIZE**0.5

    probed = counts[:: len(counts) // 250]
    depth = np.median([cell.sum() / np.median(cell[cell > 0]) for cell in probed])
    for row in vs.get.sample_means(adata, "SET_0").itertuples():
        own = normalised[adata.obs["donor"] == int(row.sample)]
        halves = sum(len(half) * score(half) for half in (own[::2], own[1::2])) / len(own)
        assert row.score == pytest.approx(2 * score(own) - halves, abs=2e-3)
        assert row.n_cells == len(own)
    best = vs.get.compare(adata).iloc[0]
    assert (best["name"], best["condition"], best["reference"]) == ("SET_0", "case", "control")
    assert (best["hit"], best["method"]) == (True, "pseudobulk")
    assert best["pval_random"] < 1e-6


@pytest.mark.parametrize(("total", "base"), [(1e4, np.e), (1e6, 2)])
def test_the_way_counts_were_normalised_makes_no_difference(adata, total, base):
    logged = adata.copy()
    logged.X = sparse.csr_matrix(adata.X.multiply(total / adata.X.sum(axis=1))).log1p() / np.log(
        base
    )
    vs.tl.score(logged, LIBRARY)
    tables = [
        vs.get.compare(vs.tl.compare(a, "arm", sample="donor", copy=True)) for a in (adata, logged)
    ]
    pd.testing.assert_frame_equal(*tables, rtol=1e-2, atol=1e-3)


def test_paired_samples_agree_with_scipy(analysed):
    table = vs.get.compare(analysed)
    assert (table["n_pairs"] >= 3).mean() > 0.8
    for row in table.query("n_pairs >= 3").iloc[::17].itertuples():
        points = vs.get.sample_means(analysed, row.name).query("group == @row.group")
        pairs = points.pivot(index="sample", columns="condition", values="score").dropna()
        assert row.n_pairs == len(pairs)
        check(row, stats.ttest_rel(pairs["stim"], pairs["ctrl"]))


def test_several_conditions_get_welchs_tests_and_keep_each_reference(adata):
    adata.obs["dose"] = np.array([0, 10, 20, 30])[np.digitize(adata.obs["donor"], [8, 16, 22])]
    vs.tl.compare(adata, "dose", sample="donor", reference=10)
    vs.tl.compare(adata, "dose", sample="donor", reference=0)
    assert set(vs.get.compare(adata)["reference"]) == {"0"}
    table = vs.get.compare(adata, reference=10).set_index(["condition", "name"])
    scores = samples(adata, "SET_0").groupby("dose")["score"].apply(list)
    row = table.loc["20", "SET_0"]
    assert (row.n_condition, row.n_reference, row.n_pairs) == (6, 8, 0)
    check(row, stats.ttest_ind(scores[20], scores[10], equal_var=False))
    assert row.pval_overall == pytest.approx(anova_oneway(list(scores[:3])).pvalue)
    assert table.loc["30"]["pval"].isna().all()
    assert table.loc["30"]["reason"].str.startswith("fewer than 3 samples").all()

    adata.obs["dose"] = adata.obs["dose"] + 1.0  # no rerun could use the old references again
    vs.tl.compare(adata, "dose", sample="donor", reference=1)
    with pytest.raises(vs.NotFoundError):
        vs.get.compare(adata, reference=10)


def test_covariates_agree_with_statsmodels(adata):
    vs.tl.compare(adata, "arm", sample="donor", within="type", covariates=["age", "batch"])
    table = vs.get.compare(adata)
    assert table.attrs["covariates"] == ["age", "batch"]
    for row in table.iloc[::23].itertuples():
        points = samples(adata, row.name).query("group == @row.group")
        check_model(row, "score ~ arm + age + batch", "arm[T.case]", points)
    adata.obs["age"] += 1
    with pytest.raises(vs.StaleError, match=r"covariates=\['age', 'batch'\]"):
        vs.get.compare(adata)


def test_a_number_gets_a_slope(adata):
    vs.tl.compare(adata, "age", sample="donor", covariates="arm")
    row = vs.get.compare(adata).iloc[0]
    assert (row["name"], row.condition, row.reference) == ("SET_1", "higher age", "lower age")
    assert row.hit and row.effect > 0
    check_model(row, "score ~ condition + arm", "condition", samples(adata, "SET_1"))


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_makes_hits_unless_it_is_a_covariate(seed):
    adata = cohort(seed, n=56, effect=0.3, batch_effect=0.4)
    vs.tl.compare(adata, "arm", sample="donor")
    assert set(vs.get.compare(adata).query("hit")["name"]) >= {f"SET_{i}" for i in range(2, 7)}
    vs.tl.compare(adata, "arm", sample="donor", covariates="batch")
    assert list(vs.get.compare(adata).query("hit")["name"]) == ["SET_0"]


def test_a_confounded_design_is_refused(adata):
    adata.obs["site"] = (adata.obs["donor"] // 6).astype(str)
    with pytest.raises(vs.InputError, match=r"obs\['arm'\] is confounded with 'site':"):
        vs.tl.compare(adata, "arm", sample="donor", covariates=["age", "site", "batch"])
    adata.obs["site"] = adata.obs["site"].where(adata.obs["donor"] != 12, "0")
    with pytest.raises(vs.InputError, match="would rest on a single sample"):
        vs.tl.compare(adata, "arm", sample="donor", covariates="site")

    # In one group alone, it is the reason for that group's NaN.
    adata = adata[(adata.obs["type"] == "T") | (adata.obs["donor"] % 4 > 0)].copy()
    vs.tl.compare(adata, "arm", sample="donor", within="type", covariates="batch")
    reasons = vs.get.compare(adata).groupby("group")["reason"].agg(set)
    assert reasons.to_dict() == {"B": {"confounded with 'batch'"}, "T": {""}}


def test_numbers_and_proteins_are_compared_by_their_means(adata):
    adata.obs.loc[adata.obs["donor"] == 3, "size"] = np.nan
    adata.obsm["adt"] = pd.DataFrame({"CD3": adata.obs["size"].fillna(0) ** 2})
    vs.tl.compare(adata, "arm", sample="donor", proteins="adt")
    assert set(vs.get.compare(adata, kind="obs")["name"]) == {"size", "age"}
    for kind, values, n in (
        ("obs", adata.obs["size"], 11),
        ("proteins", adata.obsm["adt"]["CD3"], 12),
    ):
        means = values.groupby(adata.obs["donor"]).mean().dropna()
        row = vs.get.compare(adata, kind=kind).set_index("name").loc[values.name]
        check(row, stats.ttest_ind(means.loc[12:], means.loc[:11], equal_var=False))
        assert (row.n_reference, row.method, row.hit) == (n, "mean of cells", True)
        assert np.isnan(row.pval_random)


def test_cells_without_a_covariate_are_left_out(adata):
    adata.obs["age"] = adata.obs["age"].where(adata.obs["donor"] != 5)
    with pytest.warns(vs.VisionWarning, match="of donor '5', have no 'age'"):
        vs.tl.compare(adata, "arm", sample="donor", covariates="age")
    assert set(vs.get.compare(adata)["n_reference"]) == {11}


def test_scaled_values_are_averaged_with_a_warning(adata):
    adata.X = stats.zscore(np.log1p(adata.X.toarray()))
    vs.tl.score(adata, LIBRARY, transform="none")
    with pytest.warns(vs.VisionWarning, match="scores are averaged"):
        vs.tl.compare(adata, "arm", sample="donor")
    assert set(vs.get.compare(adata)["method"]) == {"mean of cells"}


def test_a_file_on_disk_gives_the_same_table(adata, tmp_path):
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    for one in (adata, backed):
        vs.tl.compare(one, "age", sample="donor", within="type", covariates="batch")
    backed.file.close()
    adata.write_h5ad(tmp_path / "again.h5ad")
    again = ad.read_h5ad(tmp_path / "again.h5ad")
    pd.testing.assert_frame_equal(vs.get.compare(backed), vs.get.compare(again))


@pytest.mark.parametrize("dtype", [int, float, str, "category"])
def test_pools_that_mix_samples_are_refused(adata, dtype):
    adata.obs["donor"] = adata.obs["donor"].astype(dtype)
    adata.obs["metacell"] = (np.arange(adata.n_obs) // 7).astype(str)
    pooled = vs.pp.micropool(adata, pools="metacell")
    pooled.obs["renamed"] = pooled.obs["donor"].astype(str)
    for pools in (pooled, ad.concat([pooled[:50], pooled[50:]])):
        for sample in ("donor", "renamed"):
            with pytest.raises(vs.InputError, match=f"may mix cells that differ in '{sample}'"):
                vs.tl.compare(pools, "arm", sample=sample)


def test_pools_within_samples_give_the_effects_of_their_cells(adata):
    adata.obsm["X_pca"] = np.random.default_rng(0).normal(size=(adata.n_obs, 5))
    pooled = vs.pp.micropool(adata, cells_per_pool=5, within="donor")
    pooled.obs["label"] = pooled.obs["arm"].astype(str)  # follows from the donor
    vs.tl.score(pooled, LIBRARY)
    vs.tl.compare(pooled, "label", sample="donor", reference="control")
    vs.tl.compare(adata, "arm", sample="donor")
    for kind, tolerance in (("signatures", 0.15), ("obs", 1e-6)):
        cells, pools = (vs.get.compare(a, kind=kind).set_index("name") for a in (adata, pooled))
        assert (pools["effect"] - cells["effect"]).abs().max() < tolerance
    with pytest.raises(vs.InputError, match="differ in 'type'"):
        vs.tl.compare(pooled, "type", sample="donor")


@pytest.mark.parametrize(
    ("condition", "options", "message"),
    [
        ("donor", {}, "must be different"),
        ("arm", {"covariates": "arm"}, "must be different"),
        ("arm", {"reference": "Control"}, "Did you mean 'control'"),
        ("arm", {"covariates": "agee"}, "Did you mean 'age'"),
        ("arm", {"covariates": "day"}, "convert them to numbers"),
        ("arm", {"obs": "type"}, "Give columns of numbers"),
        ("arm", {"min_cells": 100}, "No sample has"),
        ("size", {}, "differs from cell to cell"),
    ],
)
def test_bad_arguments(adata, condition, options, message):
    adata.obs["day"] = pd.to_datetime(adata.obs["age"], unit="D")
    with pytest.raises(vs.InputError, match=message):
        vs.tl.compare(adata, condition, sample="donor", **options)


def test_a_comparison_of_the_first_release_says_how_it_was_made():
    old = ad.read_h5ad(Path(__file__).parents[1] / "data/format1.h5ad")
    table = vs.get.compare(old)
    assert set(table["method"]) == {"mean of cells"} and table["pval_random"].isna().all()
    assert table["hit"].equals(table["fdr"] < 0.05)
