"""The plots of result tables draw what the tables hold."""

import numpy as np
import pytest
from matplotlib.colors import to_hex

import vision_sc as vs
from vision_sc.pl._colors import BLUE, ORANGE, PALE


def rows(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def columns(ax):
    return [label.get_text().replace("\n", " ") for label in ax.get_xticklabels()]


def bars(ax):
    return [bar.get_width() for bar in ax.patches]


def colours(ax):
    return [to_hex(bar.get_facecolor()) for bar in ax.patches]


def grid(ax):
    return np.asarray(ax.collections[0].get_array())


def wide(table, values, ax):
    return table.pivot(index="name", columns="group", values=values).loc[rows(ax), columns(ax)]


def marked(ax):
    return {(rows(ax)[int(y)], columns(ax)[int(x)]) for x, y in ax.collections[1].get_offsets()}


@pytest.fixture
def no_hits(cells, library):
    """An analysis on a latent space, and by groups, that are pure noise."""
    rng = np.random.default_rng(0)
    cells.obsm["X_pca"] = rng.normal(size=(cells.n_obs, 5))
    cells.obs["coin"] = rng.choice(["heads", "tails"], cells.n_obs)
    vs.tl.analyze(cells, library, groupby="coin", obs=[], n_null=100)
    return cells


@pytest.mark.parametrize("kind", ["signatures", "proteins"])
def test_autocorr(kind, analysed):
    table, ax = vs.get.autocorr(analysed, kind).head(20), vs.pl.autocorr(analysed, kind, show=False)
    assert rows(ax) == list(table.index)
    assert ax.yaxis_inverted()
    np.testing.assert_allclose(
        bars(ax), table["concordance" if kind == "signatures" else "c_prime"]
    )
    assert colours(ax) == [BLUE if fdr < 0.05 else PALE for fdr in table["fdr"]]
    written = [float(text.get_text()) for text in ax.texts[: len(table)]]
    np.testing.assert_allclose(written, table["fdr"], rtol=0.05, atol=5e-5)


def test_autocorr_marks_the_null_and_tells_v_from_c_prime(analysed):
    ax = vs.pl.autocorr(analysed, names=["RANDOM_0"], show=False)
    tick = ax.collections[0].get_segments()[0][0, 0]
    assert (vs.get.null(analysed, "RANDOM_0") > tick).mean() == pytest.approx(0.05, abs=0.005)
    table = vs.get.autocorr(analysed, "obs")
    ax = vs.pl.autocorr(analysed, "obs", names=["cell_type", "pseudotime"], show=False)
    assert bars(ax) == [table.cramers_v["cell_type"], table.c_prime["pseudotime"]]
    assert colours(ax) == [ORANGE, BLUE]


@pytest.mark.parametrize(("test", "statistic"), [("matched", "concordance"), ("paper", "c_prime")])
def test_null(analysed, test, statistic):
    vs.tl.autocorr(analysed, obs=[], test=test, n_null=200)
    ax = vs.pl.null(analysed, "PROGRAM_1", show=False)
    counts = np.histogram(vs.get.null(analysed, "PROGRAM_1"), len(ax.patches))[0]
    assert [bar.get_height() for bar in ax.patches] == list(counts)
    assert ax.lines[0].get_xdata()[0] == vs.get.autocorr(analysed).loc["PROGRAM_1", statistic]


def test_stability(analysed):
    vs.tl.stability(analysed, [3, 40])
    table, ax = vs.get.stability(analysed), vs.pl.stability(analysed, show=False)
    drawn = [line.get_ydata() for line in ax.lines]
    np.testing.assert_array_equal(drawn, table[["spearman", "jaccard"]].T)
    assert columns(ax) == [f"{k} ({n})" for k, n in table["n_hits"].items()]


def test_differential_chooses_and_marks_against_random_sets(analysed):
    table = vs.get.differential(analysed, "cell_type")
    ax = vs.pl.differential(analysed, "cell_type", n=1, max_fdr=0.2, show=False)
    np.testing.assert_allclose(grid(ax), wide(table, "auroc", ax))
    higher = table.query("auroc > 0.5").sort_values(["pval_random", "auroc"], ascending=[1, 0])
    assert set(rows(ax)) == set(higher.groupby("group")["name"].first())

    names = list(table["name"].unique())
    ax = vs.pl.differential(analysed, "cell_type", names=names, max_fdr=0.2, show=False)
    hits = table.query("fdr_random < 0.2 and auroc > 0.5")
    assert rows(ax) == names
    assert marked(ax) == set(zip(hits["name"], hits["group"], strict=True))
    assert 0 < len(hits) < (table["fdr"] < 0.2).sum()


def test_differential_without_random_sets_uses_the_plain_fdr(analysed):
    vs.tl.differential(analysed, "condition", reference="ctrl", n_null=0)
    table = vs.get.differential(analysed, "condition")
    ax = vs.pl.differential(analysed, "condition", names=table["name"], show=False)
    assert marked(ax) == {(name, "stim") for name in table.query("hit")["name"]}
    assert "random" not in ax.get_title("left")


def test_dotplot(analysed):
    table = vs.get.differential(analysed, "cell_type", "proteins")
    groups = list(table["group"].unique()[::-1])
    ax = vs.pl.differential(
        analysed, "cell_type", "proteins", style="dotplot", groups=groups, show=False
    )
    assert columns(ax) == groups
    auroc, dots = wide(table, "auroc", ax).to_numpy(), ax.collections[0]
    x, y = np.asarray(dots.get_offsets(), int).T
    np.testing.assert_allclose(grid(ax), auroc[y, x])
    assert np.corrcoef(dots.get_sizes(), abs(auroc[y, x] - 0.5))[0, 1] == pytest.approx(1)
    ringed = np.array(dots.get_linewidths()) > 0
    np.testing.assert_array_equal(ringed, wide(table, "hit", ax).to_numpy()[y, x])


def test_similar_groups_stand_together(analysed):
    halves = np.where(np.arange(analysed.n_obs) % 2, "a ", "b ")
    analysed.obs["half"] = halves + analysed.obs["cell_type"].to_numpy(object)
    vs.tl.differential(analysed, "half", n_null=0)
    order = [label[2:] for label in columns(vs.pl.differential(analysed, "half", show=False))]
    assert order[::2] == order[1::2]


def test_hundreds_of_groups_are_cut_with_a_note(analysed, illegible):
    analysed.obs["clone"] = [f"c{i % 250}" for i in range(analysed.n_obs)]
    vs.tl.differential(analysed, "clone", obs=[], n_null=0)
    heat_map = vs.pl.differential(analysed, "clone", show=False)
    violins = vs.pl.violin(analysed, "PROGRAM_0", "clone", show=False)
    for ax, labels in [(heat_map, columns(heat_map)), (violins, rows(violins))]:
        assert len(labels) == 40
        assert "of 250 groups" in ax.get_title("left")
        assert illegible(ax.figure) == []
    with pytest.raises(vs.TooLargeError, match="at most 200"):
        vs.pl.violin(analysed, "PROGRAM_0", "clone", groups=analysed.obs["clone"])


def test_no_hits(no_hits):
    ax = vs.pl.autocorr(no_hits, show=False)
    assert set(colours(ax)) == {PALE}
    assert ax.get_legend().get_title().get_text().startswith("0 of 40")
    ax = vs.pl.differential(no_hits, "coin", show=False)
    assert ax.get_title("left").startswith("None has")
    assert rows(ax) and not marked(ax)
    assert len(vs.pl.contrast(no_hits, no_hits, show=False).texts) == 10
    with pytest.raises(vs.NotFoundError, match="no signature was a hit"):
        vs.pl.modules(no_hits)


def test_violin(analysed):
    analysed.obs["batch"] = np.r_[7, np.arange(analysed.n_obs - 1) % 2]
    analysed.obs["value"] = np.r_[1.0, np.inf, analysed.obs["pseudotime"].to_numpy()[2:]]
    analysed.uns["batch_colors"] = ["#000001", "#000002", "#000003"]
    ax = vs.pl.violin(analysed, "value", "batch", show=False)
    *bodies, boxes, medians = ax.collections
    groups = analysed.obs[np.isfinite(analysed.obs["value"])].groupby("batch")["value"]
    assert rows(ax) == ["0", "1", "7"]
    assert [to_hex(body.get_facecolor()[0]) for body in bodies] == analysed.uns["batch_colors"]
    np.testing.assert_allclose(medians.get_offsets()[:, 0], groups.median())
    quartiles = groups.quantile([0.25, 0.75]).unstack()
    np.testing.assert_allclose(np.array(boxes.get_segments())[..., 0], quartiles)
    reach = [body.get_paths()[0].get_extents().intervalx for body in bodies]
    np.testing.assert_allclose(reach, groups.agg(["min", "max"]))


def test_modules(analysed):
    table, ax = vs.get.modules(analysed), vs.pl.modules(analysed, show=False)
    names = [label.split(" ")[0] for label in rows(ax)]
    assert sorted(names) == sorted(table.index)
    np.testing.assert_allclose(grid(ax), vs.get.scores(analysed, names).corr(), atol=1e-6)
    for box in ax.patches:
        inside = names[round(box.get_x() + 0.5) :][: box.get_width()]
        assert set(inside) == set(table.index[table["module"] == inside[0]])
    leaders = {f"{name} ({size})" for name, size in table["module"].value_counts().items()}
    assert set(rows(vs.pl.modules(analysed, n=len(leaders), show=False))) == leaders


def test_importance(analysed):
    every, signs = (
        vs.get.importance(analysed, "PROGRAM_1"),
        vs.get.genes(analysed, "PROGRAM_1").sign,
    )
    left, right = vs.pl.importance(analysed, "PROGRAM_1", "cell_type", n=200, show=False)
    assert rows(left) == [f"{gene} {'↑' if signs[gene] > 0 else '↓'}" for gene in every.index]
    assert set(colours(left)) == {BLUE, ORANGE}
    np.testing.assert_allclose(bars(left), every)
    expression = vs.get.expression(analysed, every.index)
    z = (expression - expression.mean()) / expression.std(ddof=0)
    means = z.groupby(analysed.obs["cell_type"], observed=True).mean().loc[columns(right)]
    np.testing.assert_allclose(grid(right), means.T, atol=1e-4)
    assert left.get_ylim() == right.get_ylim()


@pytest.mark.parametrize("kind", ["signatures", "obs", "proteins"])
def test_components(kind, analysed):
    table = vs.get.components(analysed, kind).iloc[:, :4]
    ax = vs.pl.components(analysed, kind, n=1, n_components=4, show=False)
    assert set(rows(ax)) == set(table.abs().idxmax())
    np.testing.assert_allclose(grid(ax), table.loc[rows(ax), columns(ax)])


def test_audit(analysed):
    analysed.obs["level"] = analysed.obs["vision_PROGRAM_0"].rank().astype(int) // 100
    vs.tl.audit(analysed, ["PROGRAM_0", "PROGRAM_1", "RANDOM_0"], within="level")
    table, ax = vs.get.audit(analysed), vs.pl.audit(analysed, show=False)
    assert rows(ax) == list(table.index)
    np.testing.assert_allclose(bars(ax), table["c_prime"])
    checks = ["c_prime_no_depth", "c_prime_no_top_gene", "c_prime_within_level"]
    np.testing.assert_allclose([line.get_xdata() for line in ax.lines], table[checks].T)
    assert table["flags"].any()
    for row, (_, result) in enumerate(table.iterrows()):
        written = [text.get_text() for text in ax.texts if text.xycoords != ax.transAxes][row::3]
        assert written[:2] == [f"{result.coverage:.0%}", result.top_gene]
        assert written[-1] == (result["flags"] or "–")


def test_contrast(analysed, library, illegible):
    other = analysed[analysed.obs["condition"] == "ctrl"].copy()
    del library["RANDOM_0"]
    vs.tl.score(other, library)
    vs.pp.neighbors(other)
    vs.tl.autocorr(other, obs=[], n_null=500)
    a, b = vs.get.autocorr(analysed).drop("RANDOM_0"), vs.get.autocorr(other)
    b = b.loc[a.index]
    ax = vs.pl.contrast(analysed, other, n=2, show=False)
    in_a, in_b = a["fdr"] < 0.05, b["fdr"] < 0.05
    classes = [~in_a & ~in_b, in_a & in_b, in_a & ~in_b, ~in_a & in_b]
    for members, dots in zip(classes, ax.collections[:4], strict=True):
        expected = zip(a["c_prime"][members], b["c_prime"][members], strict=True)
        assert set(map(tuple, dots.get_offsets())) == set(expected)
    gap = (b["c_prime"] - a["c_prime"])[in_a | in_b]
    assert {text.get_text() for text in ax.texts} == {gap.idxmin(), gap.idxmax()}
    for text in ax.texts:
        assert text.xy == (a["c_prime"][text.get_text()], b["c_prime"][text.get_text()])
    assert illegible(vs.pl.contrast(analysed, other, names=a.index, return_fig=True)) == []


def test_doses_are_groups_in_figures_as_they_are_in_tests(analysed):
    analysed.obs["dose"] = np.resize([0.1, 0.5, 2.5], analysed.n_obs)
    vs.tl.differential(analysed, "dose", n_null=0)
    ax = vs.pl.differential(analysed, "dose", cluster=False, show=False)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.1", "0.5", "2.5"]
