import logging

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from path_oracles import assert_nearest, shortest_paths
from scipy.spatial.distance import cdist

import vision_sc as vs
from vision_sc import InputError, NotFoundError, VisionWarning

DISTANCES = "vision_trajectory_distances"


def dynverse_geodesic(folder):
    """The distances as dynverse defines them, straight from its tables."""
    edges = pd.read_csv(folder / "milestone_network.csv").set_index(["from", "to"])["length"]
    shares = pd.read_csv(folder / "milestone_percentages.csv")
    shares = shares.pivot(index="cell_id", columns="milestone_id", values="percentage")
    cells, milestones = shares.index, sorted({*edges.index.levels[0], *edges.index.levels[1]})
    corners = pd.DataFrame(np.eye(len(milestones)), milestones, milestones)
    shares = pd.concat([shares, corners]).fillna(0)
    regions = pd.read_csv(folder / "divergence_regions.csv").sort_values(
        "is_start", ascending=False
    )
    regions = [list(members) for _, members in regions.groupby("divergence_id")["milestone_id"]]
    direct = np.full((len(shares),) * 2, np.inf)
    for start, *ends in [*regions, *edges.index]:
        inside = np.flatnonzero(np.isclose(shares[[start, *ends]].sum(axis=1), 1))
        points = shares[ends].iloc[inside] * [edges[start, end] for end in ends]
        np.minimum.at(direct, np.ix_(inside, inside), cdist(points, points, "cityblock"))
    return cells, shortest_paths(direct)[: len(cells), : len(cells)]


@pytest.mark.parametrize("name", ["dyntoy_bifurcating", "dyntoy_disconnected"])
@pytest.mark.parametrize("k", [10, 98])
def test_equals_dynverse_geodesic(shared, name, k):
    folder = shared / "data/trajectories" / name
    names, expected = dynverse_geodesic(folder)
    adata = ad.AnnData(obs=pd.DataFrame(index=names))
    vs.pp.trajectory(adata, folder, n_neighbors=k)
    assert_nearest(adata.obsp[DISTANCES], expected, k)


@pytest.fixture
def paul(shared):
    return ad.read_h5ad(shared / "data/paul2015.h5ad")


@pytest.mark.parametrize("name", ["paul2015", "paul2015_slingshot"])
@pytest.mark.filterwarnings("ignore:Only .* of the listed genes")
def test_heme_metabolism_ranks_first(shared, paul, name):
    vs.tl.score(paul, shared / "data/signatures/mh.all.v2024.1.Mm.symbols.gmt")
    vs.pp.trajectory(paul, shared / "data/trajectories" / name)
    vs.tl.autocorr(paul, neighbors_key="vision_trajectory", obs=[], n_null=100)
    top = vs.get.autocorr(paul).iloc[0]
    assert top.name == "HALLMARK_HEME_METABOLISM"
    assert top["c_prime"] == pytest.approx(0.87, abs=0.01)


@pytest.mark.parametrize("order_of", ["rows", "table"])
def test_ties_do_not_leak_order(shared, paul, order_of):
    adata = paul[np.random.default_rng(0).permutation(paul.n_obs)].copy()
    adata.obs["half"] = np.where(np.arange(adata.n_obs) < adata.n_obs / 2, "A", "B")
    model = vs.io.read_trajectory(shared / "data/trajectories/paul2015")
    if order_of == "table":
        rows = model.progressions.set_index("cell_id").loc[adata.obs_names]
        tables = {"milestone_network": model.milestone_network}
        model = tables | {"progressions": rows.rename_axis("cell_id")}
    vs.pp.trajectory(adata, model)
    assert adata.obs["vision_trajectory_position"].isin([0, 1]).mean() > 0.22
    vs.tl.autocorr(adata, neighbors_key="vision_trajectory", obs=["half"])
    result = vs.get.autocorr(adata, "obs").loc["half"]
    assert result["cramers_v"] < 0.02
    assert result["pval"] > 0.05


def test_cells_without_a_pseudotime_sit_out(cells, caplog):
    time = cells.obs["pseudotime"].to_numpy(np.float64, copy=True)
    time[:150], time[150:200] = np.inf, np.nan
    cells.obs["time"] = time
    with caplog.at_level(logging.INFO, "vision_sc"):
        vs.pp.trajectory(cells, "time")
    assert "400 cells are on the trajectory, and 200 are excluded" in caplog.text
    time[:200] = np.nan
    assert_nearest(cells.obsp[DISTANCES], abs(time[:, None] - time), 20)
    expected = (time - np.nanmin(time)) / (np.nanmax(time) - np.nanmin(time))
    np.testing.assert_allclose(cells.obs["vision_trajectory_position"], expected, atol=1e-6)
    assert cells.obs["vision_trajectory_edge"].value_counts().to_dict() == {"start → end": 400}


@pytest.mark.filterwarnings("ignore:.*zarr")
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_the_stored_model_serves_a_reloaded_subset(cells, tmp_path, suffix):
    vs.pp.trajectory(cells, "pseudotime")
    time = cells.obs.pop("pseudotime")
    getattr(cells, f"write_{suffix}")(tmp_path / f"cells.{suffix}")
    subset = getattr(ad, f"read_{suffix}")(tmp_path / f"cells.{suffix}")[::-6].copy()
    vs.tl.autocorr(subset, neighbors_key="vision_trajectory", obs=["cell_type"])
    time = time[subset.obs_names].to_numpy(np.float64)
    assert_nearest(subset.obsp[DISTANCES], abs(time[:, None] - time), 10)


def test_cell_ids_that_do_not_match(cells):
    time = cells.obs["pseudotime"]

    def renamed(n):
        return time.set_axis([f"{name}-1" for name in time.index[:n]] + list(time.index[n:]))

    for n, message in (600, "No cell of this AnnData"), (400, "Only 200 of the trajectory's 600"):
        with pytest.raises(InputError, match=f"{message}.*-1'.*must match exactly"):
            vs.pp.trajectory(cells, renamed(n))
        assert "vision" not in cells.uns
    with pytest.warns(VisionWarning, match="Only 590"):
        vs.pp.trajectory(cells, renamed(10))


def test_other_bad_input(cells):
    with pytest.raises(NotFoundError, match="Did you mean 'pseudotime'"):
        vs.pp.trajectory(cells, "pseudo_time")
    with pytest.raises(NotFoundError, match="holds no trajectory"):
        vs.pp.trajectory(cells)
    with pytest.raises(InputError, match="n_neighbors=600"):
        vs.pp.trajectory(cells, "pseudotime", n_neighbors=600)
    assert "vision" not in cells.uns
