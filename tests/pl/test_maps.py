import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy.stats import spearmanr

import vision_sc as vs
from vision_sc.pl._cells import draw_cells


def cells_drawn(ax, xy):
    """Return the row of `xy` behind each dot."""
    rows = {tuple(point): row for row, point in enumerate(np.asarray(xy, float))}
    return np.array([rows[tuple(point)] for point in ax.collections[0].get_offsets()])


def test_signature_draws_each_score_at_its_cell(analysed):
    ax = vs.pl.signature(analysed, "PROGRAM_0", show=False)
    scores, dots = vs.get.scores(analysed)["PROGRAM_0"].to_numpy(), ax.collections[0]
    rows = cells_drawn(ax, analysed.obsm["X_umap"])
    assert sorted(rows) == list(range(analysed.n_obs))
    np.testing.assert_allclose(dots.get_array(), scores[rows])
    np.testing.assert_allclose(dots.get_clim(), np.percentile(scores, [2, 98]), rtol=1e-5)
    result = vs.get.autocorr(analysed).loc["PROGRAM_0"]
    effect, fdr = ax.get_title().split("\nFDR = ")
    assert effect == f"PROGRAM_0\nconcordance = {result.concordance:.2f}"
    assert float(fdr) == pytest.approx(result.fdr, rel=0.4, abs=0)
    assert not dots.get_rasterized()


def test_signature_defaults_to_the_strongest(analysed):
    titles = [ax.get_title().split("\n")[0] for ax in vs.pl.signature(analysed, show=False)]
    assert titles == list(vs.get.autocorr(analysed).index[:4])


def test_signature_needs_only_scores(cells, library):
    vs.tl.score(cells, library)
    ax = vs.pl.signature(cells, "PROGRAM_0", basis="pca", vmin=0, vmax="p50", show=False)
    assert (ax.get_title(), ax.get_xlabel()) == ("PROGRAM_0", "PC1")
    assert len(set(cells_drawn(ax, cells.obsm["X_pca"][:, :2]))) == cells.n_obs
    median = vs.get.scores(cells)["PROGRAM_0"].median()
    assert ax.collections[0].get_clim() == pytest.approx((0, median))


def test_signature_takes_the_graph(analysed):
    vs.pp.trajectory(analysed, "pseudotime")
    vs.tl.autocorr(analysed, neighbors_key="vision_trajectory", obs=[], n_null=500)
    titles = set()
    for key in ("vision_neighbors", "vision_trajectory"):
        effect = vs.get.autocorr(analysed, neighbors_key=key).loc["PROGRAM_0", "concordance"]
        title = vs.pl.signature(analysed, "PROGRAM_0", neighbors_key=key, show=False).get_title()
        assert f"concordance = {effect:.2f}" in title
        titles.add(title)
    assert len(titles) == 2


def test_a_subset_is_drawn_without_the_old_result(analysed):
    ax = vs.pl.signature(analysed[:200], "PROGRAM_0", show=False)
    assert ax.get_title() == "PROGRAM_0"
    assert len(ax.collections[0].get_offsets()) == 200


def test_the_users_colours_are_used(analysed):
    analysed.obs["condition"] = analysed.obs["condition"].cat.set_categories(["x", "stim", "ctrl"])
    analysed.obs.loc[analysed.obs_names[:5], "condition"] = np.nan
    analysed.uns["condition_colors"] = np.array(["#000001", "#000002", "#000003"])
    ax = vs.pl.signature(analysed, "condition", show=False)
    labels = analysed.obs["condition"].to_numpy()[cells_drawn(ax, analysed.obsm["X_umap"])]
    expected = [{"stim": "#000002", "ctrl": "#000003"}.get(label, "#d9d9d9") for label in labels]
    assert [to_hex(color) for color in ax.collections[0].get_facecolors()] == expected
    assert pd.isna(labels[:5]).all()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["stim", "ctrl", "missing"]


def test_rcparams_are_used(analysed):
    mpl.rcParams.update({"image.cmap": "magma", "axes.prop_cycle": mpl.cycler(color=["r", "k"])})
    numbers, labels = vs.pl.signature(analysed, ["PROGRAM_0", "condition"], show=False)
    assert numbers.collections[0].get_cmap().name == "magma"
    assert set(map(to_hex, labels.collections[0].get_facecolors())) == {"#ff0000", "#000000"}


@pytest.mark.parametrize("odd", [np.inf, np.nan, 1.0])
def test_odd_values_leave_a_finite_scale(odd, cells, illegible):
    cells.obs["rare"] = np.r_[odd, 5.0, np.ones(cells.n_obs - 2)]
    cells.obs["flat"] = odd
    rare, flat = vs.pl.signature(cells, ["rare", "flat"], show=False)
    assert rare.collections[0].get_clim() == (1, 5)
    assert np.isfinite(flat.collections[0].get_clim()).all()
    assert illegible(rare.figure) == []


def test_half_a_million_cells_are_thinned_fairly_and_rasterised():
    xy = np.random.default_rng(0).normal(size=(500_000, 2))
    xy[0] = 8  # a lone cell must stay
    late = pd.Series(np.arange(len(xy)) / len(xy), name="late")
    dots = draw_cells(plt.gca(), xy, late)
    assert dots.get_rasterized()
    assert 10_000 < len(dots.get_offsets()) < 110_000
    assert dots.get_offsets().max() == 8
    assert dots.get_array().mean() == pytest.approx(0.5, abs=0.01)


def test_a_legend_of_hundreds_lists_the_largest(cells, illegible):
    cells.obs["clone"] = [f"c{min(i, 499)}" for i in range(cells.n_obs)]
    ax = vs.pl.signature(cells, "clone", show=False)
    assert "largest 48 of 500" in ax.get_legend().get_title().get_text()
    assert "c499" in [text.get_text() for text in ax.get_legend().get_texts()]
    assert illegible(ax.figure) == []


def test_scatter_draws_one_value_against_the_other(analysed):
    protein = analysed.obsm["protein"].columns[0]
    xy = np.column_stack([vs.get.values(analysed, name) for name in ("PROGRAM_0", protein)])
    ax = vs.pl.scatter(analysed, "PROGRAM_0", protein, color="G1", show=False)
    gene = vs.get.expression(analysed, "G1")["G1"].to_numpy()
    np.testing.assert_allclose(ax.collections[0].get_array(), gene[cells_drawn(ax, xy)])
    assert ax.get_title() == f"Spearman ρ = {spearmanr(xy).statistic:.2f}, 600 cells"


def test_scatter_puts_labels_in_strips(analysed):
    ax = vs.pl.scatter(analysed, "condition", "n_counts", show=False)
    x, y = ax.collections[0].get_offsets().T
    for place, label in enumerate(ax.get_xticklabels()):
        members = analysed.obs["condition"] == label.get_text()
        assert sorted(y[np.round(x) == place]) == sorted(analysed.obs["n_counts"][members])
