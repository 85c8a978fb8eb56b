import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.oneway import anova_oneway
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

from vision_sc._core.stats import designs


def study(condition, donor=None, *, covariates="", seed=0, n_variables=3):
    """Samples with unequal variances, as a table for statsmodels and as our arguments."""
    rng, n = np.random.default_rng(seed), len(condition)
    table = pd.DataFrame({"x": condition, "donor": np.arange(n) if donor is None else donor})
    table["age"], table["batch"] = rng.normal(50, 10, n), rng.permutation(n) % 3
    noise = (
        rng.normal(size=(n, n_variables))
        * (1 + table["x"].rank(method="min", pct=True) * 2).to_numpy()[:, None]
    )
    values = noise + (0 if donor is None else rng.normal(size=(n, n_variables))[table["donor"]])
    columns = {"age": table[["age"]].to_numpy(), "batch": np.eye(3)[table["batch"]]}
    chosen = {name: columns[name] for name in covariates.split()}
    samples = designs.Samples(
        np.arange(n), table["donor"].to_numpy(), table["x"].to_numpy(float), chosen
    )
    return table.assign(y=values[:, 0]), samples, values


def check(design, values, effect, interval, pvalue):
    found = design.fit(values)[0]
    assert found.effect[0] == pytest.approx(effect)
    assert found.effect[0] + np.array([-1, 1]) * found.margin[0] == pytest.approx(interval)
    assert found.pval[0] == pytest.approx(pvalue)


def slow_df(fit, term, strata):
    """Bell and McCaffrey's degrees of freedom, times Welch's allowance for unequal variances."""
    x = fit.model.exog
    weights = np.linalg.pinv(x)[fit.model.exog_names.index(term)]
    residual = np.eye(len(x)) - x @ np.linalg.pinv(x)
    kept = np.diag(residual)
    roots = np.linalg.eigvalsh(residual @ np.diag(weights**2 / kept) @ residual)

    def welch(parts):
        by = pd.DataFrame({"part": parts, "df": kept})[np.abs(weights) > 1e-9].groupby(strata).sum()
        return by["part"].sum() ** 2 / (by["part"] ** 2 / by["df"]).sum()

    unequal = welch(weights**2 * np.asarray(fit.resid) ** 2 / kept) / welch(weights**2)
    return roots.sum() ** 2 / (roots**2).sum() * unequal


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(3, 12), st.integers(3, 12), st.integers(0, 8), st.integers(0, 99))
def test_groups_get_welchs_test(n_reference, n_level, n_other, seed):
    table, samples, values = study(np.repeat([0, 1, 2], [n_reference, n_level, n_other]), seed=seed)
    a, b = (table["y"][table["x"] == level] for level in (1, 0))
    welch = CompareMeans.from_data(a, b)
    interval, pvalue = welch.tconfint_diff(usevar="unequal"), welch.ttest_ind(usevar="unequal")[1]
    check(designs.contrast(samples, 1, 0), values, a.mean() - b.mean(), interval, pvalue)


def test_pairs_get_the_paired_test_without_the_unpaired():
    table, samples, values = study([0] * 6 + [1] * 5 + [2] * 6, [*range(6), *range(5), *range(6)])
    wide = table.pivot(index="donor", columns="x", values="y")
    paired = DescrStatsW((wide[1] - wide[0]).dropna())
    design = designs.contrast(samples, 1, 0)
    assert design.counts == (5, 5, 5)
    check(design, values, paired.mean, paired.tconfint_mean(), paired.ttest_mean()[1])


@pytest.mark.parametrize(
    ("condition", "donor", "covariates", "formula", "term"),
    [
        (np.arange(20) % 2, None, "age batch", "x + age + C(batch)", "x"),
        (np.arange(24) % 3, None, "age batch", "C(x) + age + C(batch)", "C(x)[T.1]"),
        (np.arange(20) % 2, np.arange(20) // 2, "age batch", "x + age + C(batch) + C(donor)", "x"),
        (np.arange(15) ** 1.5, None, "", "x", "x"),
        (np.arange(15) ** 1.5, None, "age batch", "x + age + C(batch)", "x"),
        (np.arange(24) % 4 * 2.5, np.arange(24) // 4, "age", "x + age + C(donor)", "x"),
    ],
)
def test_designs_agree_with_statsmodels(condition, donor, covariates, formula, term):
    table, samples, values = study(condition, donor, covariates=covariates)
    is_slope = condition.dtype.kind == "f"
    fit = smf.ols(f"y ~ {formula}", table).fit().get_robustcov_results("HC2", use_t=True)
    fit.df_resid_inference = slow_df(fit, term, table["x"] * (not is_slope))
    test = fit.t_test(np.array(fit.model.exog_names) == term)
    design = designs.slope(samples) if is_slope else designs.contrast(samples, 1, 0)
    check(design, values, test.effect[0], test.conf_int()[0], test.pvalue)

    between = smf.ols(f"y ~ {formula.replace(' + C(donor)', '')}", table).fit()
    unit = table["x"].std() if is_slope else 1
    assert design.fit(values)[1][0] == pytest.approx(unit * test.effect[0] / between.scale**0.5)


def test_the_overall_test_is_welchs_anova():
    table, samples, values = study(np.repeat([0, 1, 2, 3, 4], [4, 9, 6, 5, 2]))
    design, table = designs.overall(samples), table[table["x"] < 4]
    expected = anova_oneway(table["y"], table["x"], use_var="unequal").pvalue
    assert design.model.joint_pvalues(values[design.samples.rows])[0] == pytest.approx(expected)


@pytest.mark.parametrize("paired", [False, True])
def test_the_overall_test_with_covariates_nears_statsmodels_wald_test(paired):
    donor = np.arange(300) // 3 if paired else None
    table, samples, values = study(np.arange(300) % 3, donor, covariates="age batch")
    values += 0.5 * table[["x"]].to_numpy()
    formula = "y ~ C(x) + age + C(batch)" + " + C(donor)" * paired
    fit = smf.ols(formula, table.assign(y=values[:, 0])).fit(cov_type="HC2")
    wald = fit.f_test(np.eye(len(fit.params))[1:3]).pvalue
    found = designs.overall(samples).model.joint_pvalues(values)[0]
    assert wald < 0.1
    assert np.log(found) == pytest.approx(np.log(wald), rel=0.03)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("test", ["contrast", "slope", "overall"])
def test_pvalues_are_calibrated_and_find_an_effect(test, paired):
    donor = np.arange(36) // 3 if paired else None
    table, samples, values = study(
        np.arange(36) % 3, donor, covariates="age batch", n_variables=30_000
    )
    design = getattr(designs, test)(samples, *[1, 0] * (test == "contrast"))

    def pvalues(values):
        if test == "overall":
            return design.model.joint_pvalues(values[design.samples.rows])
        return design.fit(values)[0].pval

    null = pvalues(values + 0.1 * table[["age"]].to_numpy())
    assert 0.035 < (null < 0.05).mean() < 0.06
    assert (null < 0.001).mean() < 0.002
    assert (pvalues(values[:, :500] + 4 * table[["x"]].to_numpy()) < 0.05).mean() > 0.9


def test_a_donor_never_counts_twice_between_donors():
    # Healthy donors beside patients before and after treatment.
    _, samples, _ = study(np.repeat([0, 1, 2], [4, 8, 8]), [*range(12), *range(4, 12)])
    design = designs.overall(samples)
    assert not design.paired
    assert sorted(design.samples.donor) == list(range(12))
    assert np.bincount(design.samples.condition.astype(int)).tolist() == [4, 4, 4]
    assert designs.contrast(samples, 2, 1).counts == (8, 8, 8)
    assert designs.contrast(samples, 2, 0).counts == (8, 4, 0)
    _, samples, _ = study(np.arange(10.0), [*range(8), 0, 0])
    assert designs.slope(samples).counts == (8, 8, 0)


def test_confounders_are_named_and_redundant_covariates_do_no_harm():
    table, samples, values = study(np.arange(12) % 2, covariates="age")
    x, age = table[["x"]].to_numpy(float), samples.covariates["age"]

    def design(**more):
        changed = designs.Samples(
            samples.rows, samples.donor, samples.condition, {"age": age} | more
        )
        return designs.contrast(changed, 1, 0)

    assert not design(site=np.hstack([x, 1 - x])).usable
    assert design(site=np.hstack([x, 1 - x])).confounders() == ["site"]
    assert design(other=age + 3 * x).confounders() == ["age", "other"]
    again = design(born=2020 - age, same=np.full((12, 1), 0.1))
    np.testing.assert_allclose(again.fit(values)[0].pval, design().fit(values)[0].pval)


def test_values_without_noise_get_no_pvalue():
    table, samples, values = study(np.arange(12) % 3)
    values[:, 1], values[:, 2] = 0.1, table["x"]
    found, standardised = designs.contrast(samples, 1, 0).fit(values)
    for result in (found.pval, standardised, designs.overall(samples).model.joint_pvalues(values)):
        assert np.isnan(result).tolist() == [False, True, True]
    assert found.pval[0] == pytest.approx(
        stats.ttest_ind(values[1::3, 0], values[::3, 0], equal_var=False).pvalue
    )
