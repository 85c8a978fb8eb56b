"""Slides that share a coordinate frame stay apart, in graphs, tests and figures."""

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

import vision_sc as vs

SETS = {"gradient": [f"g{i}" for i in range(15)], "batch": [f"g{i}" for i in range(15, 30)]}
GRAPH = "vision_neighbors_connectivities"


@pytest.fixture
def tissue():
    """Two slides: one program runs in opposite directions, and one only differs between them."""
    rng, slide = np.random.default_rng(0), np.tile([0, 1, 1], 300)
    xy = rng.random((900, 2)) * [100, 50]
    rate = np.tile(rng.lognormal(0, 0.5, 300), (900, 1))
    rate[:, :15] *= np.exp((xy[:, :1] / 50 - 1) * (2 * slide[:, None] - 1))
    rate[:, 15:30] *= 1 + 2 * slide[:, None]
    adata = ad.AnnData(
        sparse.csr_matrix(rng.poisson(rate).astype(np.float32)),
        obs=pd.DataFrame({"section": np.array(["A", "B"])[slide]}, [f"c{i}" for i in range(900)]),
        var=pd.DataFrame(index=[f"g{i}" for i in range(300)]),
        obsm={"spatial": xy},
    )
    scale = {"tissue_hires_scalef": 0.5}
    images = {name: {"hires": rng.random((30, 60, 3))} for name in "AB"}
    adata.uns["spatial"] = {name: {"images": images[name], "scalefactors": scale} for name in "AB"}
    return adata


def crossing(adata, column="section"):
    rows, columns = adata.obsp[GRAPH].nonzero()
    return (adata.obs[column].to_numpy()[rows] != adata.obs[column].to_numpy()[columns]).mean()


def test_each_slide_gets_the_graph_that_it_has_alone(tissue):
    vs.pp.neighbors(tissue, use_rep="spatial")
    for name in "AB":
        cells = (tissue.obs["section"] == name).to_numpy()
        alone = tissue[cells].copy()
        vs.pp.neighbors(alone, use_rep="spatial")
        assert abs(tissue.obsp[GRAPH][cells][:, cells] - alone.obsp[GRAPH]).max() < 1e-5
    assert crossing(tissue) == 0


def test_slides_are_found_by_uns_by_library_id_or_by_within(tissue):
    unnamed = tissue.copy()
    unnamed.obs["section"] = unnamed.obs["section"].str.lower()
    with pytest.raises(vs.InputError, match="library_key="):
        vs.pp.neighbors(unnamed, use_rep="spatial")
    vs.pp.neighbors(unnamed, use_rep="spatial", library_key=[])
    assert crossing(unnamed) > 0.3
    del unnamed.uns["spatial"]
    vs.tl.analyze(unnamed, SETS, use_rep="spatial", within="section")
    assert crossing(unnamed) == 0
    tissue.obs, tissue.uns = tissue.obs.rename(columns={"section": "library_id"}), {}
    vs.tl.autocorr(tissue, use_rep="spatial")
    assert crossing(tissue, "library_id") == 0


def test_clusters_follow_expression_and_not_places(tissue):
    vs.tl.analyze(tissue, SETS, use_rep="spatial")
    y = pd.Series(tissue.obsm["spatial"][:, 1], tissue.obs_names)
    assert y.groupby(tissue.obs["vision_leiden"], observed=True).mean().std() < 0.3 * y.std()


def test_figures_give_each_slide_a_panel_over_its_image(tissue):
    vs.tl.score(tissue, SETS)
    panels = vs.pl.signature(tissue, ["gradient"], show=False)
    dots = [panel.collections[0] for panel in panels]
    assert [len(one.get_offsets()) for one in dots] == [300, 600]
    assert dots[0].get_clim() == dots[1].get_clim()
    for panel, name in zip(panels, "AB", strict=True):
        assert panel.get_aspect() == 1 and panel.yaxis_inverted()
        assert panel.get_title().endswith(name)
        assert list(panel.images[0].get_extent()) == [0, 120, 60, 0]
        assert (panel.images[0].get_array() == tissue.uns["spatial"][name]["images"]["hires"]).all()
    assert vs.pl.signature(tissue, "batch", library_id="B", show=False).get_title().endswith("B")
    plt.close("all")


def test_a_users_spatial_graph_must_keep_the_slides_apart(tissue):
    tissue.obsp["spatial_connectivities"] = kneighbors_graph(tissue.obsm["spatial"], 6)
    with pytest.raises(vs.InputError, match=r"join different slides.*library_key="):
        vs.tl.autocorr(tissue, obsp="spatial_connectivities")
    vs.tl.analyze(tissue, SETS, obsp="spatial_connectivities", library_key=[])
    assert vs.get.results(tissue)["current"].all()


def test_the_slides_of_a_graph_survive_subsetting_and_follow_their_column(tissue):
    del tissue.uns["spatial"]
    vs.pp.neighbors(tissue, use_rep="spatial", library_key="section")
    subset = tissue[:600].copy()
    vs.tl.autocorr(subset)
    assert crossing(subset) == 0
    subset.obs["section"] = np.repeat(["A", "B"], 300)
    assert not vs.get.results(subset)["current"].any()
    vs.tl.autocorr(subset)
    assert crossing(subset) == 0


def test_a_targeted_panel_is_ordinary_input(tissue):
    tissue.var["highly_variable"] = True
    genome_wide = SETS["gradient"] + [f"absent{i}" for i in range(200)]
    vs.tl.analyze(tissue, {"wide": genome_wide}, use_rep="spatial")
    assert vs.get.autocorr(tissue).loc["wide", "fdr"] < 0.05


@pytest.mark.parametrize("test", ["matched", "paper"])
def test_opposite_patterns_keep_their_c_prime_and_a_difference_of_slides_is_none(tissue, test):
    tissue.obs["stain"] = (tissue.obs["section"] == "B") + np.random.default_rng(0).random(900)
    alone = [tissue[tissue.obs["section"] == name].copy() for name in "AB"]
    for adata in (tissue, *alone):
        vs.tl.score(adata, SETS)
        vs.tl.autocorr(adata, use_rep="spatial", test=test, n_null=200)
    table, each = vs.get.autocorr(tissue), [vs.get.autocorr(a).c_prime["gradient"] for a in alone]
    assert table.c_prime["gradient"] == pytest.approx(np.average(each, weights=[1, 2]), abs=0.005)
    assert table.hit.to_dict() == {"gradient": True, "batch": False}
    assert abs(table.c_prime["batch"]) < 0.03
    assert not vs.get.autocorr(tissue, "obs").hit.any()
