import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc import InputError


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.filterwarnings("ignore:Only .* of the listed genes")
def test_heme_metabolism_lights_up_the_erythroid_arm(shared):
    adata = ad.read_h5ad(shared / "data/paul2015.h5ad")
    vs.tl.score(adata, shared / "data/signatures/mh.all.v2024.1.Mm.symbols.gmt")
    vs.pp.trajectory(adata, shared / "data/trajectories/paul2015")
    vs.tl.autocorr(adata, neighbors_key="vision_trajectory", obs=[], n_null=100)
    ax = vs.pl.trajectory(adata, "HALLMARK_HEME_METABOLISM", show=False)
    dots, at = ax.collections[0], {text.get_text(): text.xy for text in ax.texts}
    brightest = dots.get_offsets()[np.argsort(dots.get_array())[-200:]].mean(axis=0)
    assert min(at, key=lambda name: np.linalg.norm(at[name] - brightest)) == "M6"

    first = vs.pl.trend(adata, show=False)[0]
    assert first.get_title() == "HALLMARK_HEME_METABOLISM"
    ends = {line.get_label(): line.get_ydata()[-1] for line in first.lines}
    assert ends["M1 → M6"] > 4 > 0 > ends["M1 → M5"]


@pytest.fixture
def adata():
    """A chain that forks, and apart from it a cycle. `twice` is twice the distance gone."""
    edges = [("b", "c", 2, 1), ("a", "b", 1, 0), ("c", "d", 1, 3), ("c", "e", 3, 3)]
    edges += [("p", "q", 1, 0), ("q", "p", 2, 1)]
    edges = pd.DataFrame(edges, columns=["from", "to", "length", "depth"])
    rows = edges.loc[np.arange(600) % 6].set_axis(pd.RangeIndex(600, name="cell_id").astype(str))
    rows["percentage"] = np.random.default_rng(0).random(600)
    rows["twice"] = 2 * (rows["depth"] + rows["percentage"] * rows["length"])
    adata = ad.AnnData(obs=rows[::-1].copy())
    adata.obs.loc["7", "twice"] = np.inf
    vs.pp.trajectory(adata, {"milestone_network": edges, "progressions": rows[5:]})
    return adata


def test_trend_follows_each_branch(adata):
    lines = {line.get_label(): line for line in vs.pl.trend(adata, "twice", show=False).lines}
    sizes = {name: len(line.get_xdata()) for name, line in lines.items()}
    assert sizes == {"a → c": 9, "c → d": 4, "c → e": 4, "p → p": 9}
    for line in lines.values():
        np.testing.assert_allclose(line.get_ydata(), 2 * np.asarray(line.get_xdata()))
    with pytest.raises(InputError, match="holds labels"):
        vs.pl.trend(adata, "from")


def test_cells_are_coloured_by_edge_by_default(adata):
    ax = vs.pl.trajectory(adata, show=False)
    assert len(ax.collections[0].get_offsets()) == 595
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 6
    assert sorted(text.get_text() for text in ax.texts) == list("abcdepq")


def test_an_error_leaves_no_figure_open(cells):
    vs.pp.trajectory(cells, "pseudotime")
    before = plt.get_fignums()
    with pytest.raises(InputError, match="vmin"):
        vs.pl.trajectory(cells, "n_counts", vmin="low")
    assert plt.get_fignums() == before
