import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, read_h5ad
from scipy import sparse

import vision_sc as vs
from vision_sc import InputError


def annotated(**columns):
    obs = pd.DataFrame(columns)
    return AnnData(obs=obs.set_axis(obs.index.astype(str)))


def rows(table):
    return table.to_numpy().tolist()


def test_one_pseudotime(tmp_path):
    adata = annotated(time=[2, 6, np.inf, 3, np.nan])
    (tmp_path / "t.csv").write_text("Barcode,Pseudotime\n0,2\n1,6\n2,Inf\n3,3\n4,NA\n")
    for trajectory in (
        vs.io.read_trajectory(adata, pseudotime="time"),
        vs.io.read_trajectory(adata.obs["time"]),
        vs.io.read_trajectory(tmp_path / "t.csv"),
    ):
        assert rows(trajectory.milestone_network) == [["start", "end", 4]]
        assert rows(trajectory.progressions[["cell_id", "percentage"]]) == [
            ["0", 0],
            ["1", 1],
            ["3", 0.25],
        ]


def test_paga_runs_away_from_the_earliest_group():
    adata = annotated(group=pd.Categorical(list("aabbbccdd")), time=[3, 5, 0, 1, 2, 2, 6, 7, 8])
    tree = sparse.csr_matrix(([0.9, 0.2], ([0, 1], [1, 2])), (4, 4))
    adata.uns["paga"] = {"groups": "group", "connectivities_tree": tree}
    trajectory = vs.io.read_trajectory(adata, pseudotime="time", paga=True)
    expected = [["b", "a", 2], ["start of b", "b", 2], ["b", "c", 4], ["start of d", "d", 1]]
    assert rows(trajectory.milestone_network) == expected
    assert trajectory.progressions["to"].tolist() == list("aabbbccdd")
    assert trajectory.progressions["percentage"].tolist() == [0, 1, 0, 0.5, 1, 0, 1, 0, 1]
    with pytest.raises(InputError, match=r"Run sc\.tl\.paga again"):
        vs.io.read_trajectory(adata[:5].copy(), pseudotime="time", paga=True)


def test_scfates():
    adata = annotated(seg=pd.Categorical(["1", "2", "3", "3"]), t=[0.5, 4, 3, 6.1])
    adata.uns["graph"] = {
        "pp_seg": pd.DataFrame(
            {"n": list("123"), "from": [3, 1, 1], "to": [1, 0, 2], "d": [2, 2, 4]}
        ),
        "pp_info": pd.DataFrame({"time": [4.0, 2, 6, 0]}),
        "milestones": {"Root": 3, "Fork": 1, "Ery": 0},
    }
    trajectory = vs.io.read_trajectory(adata)
    expected = [["Root", "Fork", 2], ["Fork", "Ery", 2], ["Fork", "2", 4]]
    assert rows(trajectory.milestone_network) == expected
    assert trajectory.progressions["percentage"].tolist() == [0.25, 1, 0.25, 1]


@pytest.mark.parametrize("form", ["slingshot", "no weights", "palantir"])
def test_lineages_fork_where_cells_commit(form):
    """Lineage x leaves at time 1, and y and z part at time 2."""
    rng = np.random.default_rng(0)
    time, fate = rng.uniform(0, 3, 3000), rng.integers(3, size=3000)
    forks = np.array([[9, 1, 1], [1, 9, 2], [1, 2, 9]])
    adata = annotated(time=time)
    on = pd.DataFrame(time[:, None] < forks[fate], adata.obs_names, list("xyz"))
    times = on.mul(time, axis=0).where(on)
    if form == "palantir":
        odds = on * [0.1, 0.7, 0.2]
        adata.obsm["fates"] = odds.div(odds.sum(axis=1), axis=0)
        trajectory = vs.io.read_trajectory(adata, pseudotime="time", weights="fates")
    else:
        weights = on[::-1] * 1.0 if form == "slingshot" else None
        trajectory = vs.io.read_trajectory(pseudotime=times[list("zxy")], weights=weights)
    lengths = trajectory.milestone_network.set_index(["from", "to"])["length"].round(1).to_dict()
    assert lengths == {
        ("start", "fork 1"): 1,
        ("fork 1", "end of x"): 2,
        ("fork 1", "fork 2"): 1,
        ("fork 2", "end of y"): 1,
        ("fork 2", "end of z"): 1,
    }
    heading = trajectory.progressions.set_index("cell_id")["to"][adata.obs_names]
    committed = on.sum(axis=1) == 1
    assert (heading[committed] == "end of " + on[committed].idxmax(axis=1)).all()
    assert (heading[time < 0.99] == "fork 1").all()


def test_lineages_that_share_no_cell_stay_apart():
    times = pd.DataFrame({"x": [0, 1, None, None], "y": [None, None, 2, 5]}, list("abcd"))
    network = vs.io.read_trajectory(pseudotime=times).milestone_network
    assert rows(network) == [["start 1", "end of x", 1], ["start 2", "end of y", 3]]


def test_real_slingshot_curves(shared):
    folder = shared / "data/trajectories/paul2015_slingshot"
    heading = vs.io.read_trajectory(folder).progressions.set_index("cell_id")["to"]
    cluster = pd.read_csv(folder / "cells.csv", index_col=0)["cluster"]
    for number, milestone in (5, "end of curve1"), (6, "end of curve2"):
        assert (heading[cluster.index[cluster == number]] == milestone).all()


def test_real_palantir_fates_part_early(shared):
    adata, fates = read_h5ad(shared / "data/paul2015.h5ad"), "palantir_fate_probabilities"
    table = pd.read_csv(shared / "data/trajectories/paul2015_palantir.csv", index_col=0)
    adata.obs["palantir_pseudotime"] = table.pop("palantir_pseudotime")
    adata.obsm[fates] = table.loc[adata.obs_names].to_numpy()
    adata.uns[f"{fates}_columns"] = np.array(["red", "white"])
    trajectory = vs.io.read_trajectory(adata, pseudotime="palantir_pseudotime", weights=fates)
    lengths = trajectory.milestone_network.set_index("to")["length"]
    assert list(lengths.index) == ["fork 1", "end of red", "end of white"]
    assert 0.15 < lengths["fork 1"] < 0.25

    vs.pp.trajectory(adata, "palantir_pseudotime")
    cluster = adata.obs["cluster"].astype(int).to_numpy()
    neighbors = adata.obsp["vision_trajectory_connectivities"][cluster <= 6].indices
    assert np.mean(cluster[neighbors] >= 12) < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no scFates tree"),
        ({"pseudotime": "tim"}, "Did you mean 'time'"),
        ({"pseudotime": "word"}, "must hold numbers"),
        ({"pseudotime": "flat"}, "fewer than two distinct"),
        ({"pseudotime": "time", "paga": True}, r"Run sc\.tl\.paga first"),
        ({"paga": True}, "need pseudotime="),
        ({"pseudotime": pd.Series([1, 2], ["a", "a"])}, "more than once"),
        ({"pseudotime": "time", "weights": pd.DataFrame({"x": [1]}, ["0"])}, "has the cells '1'"),
        ({"pseudotime": "time", "weights": pd.DataFrame({"x": -1}, ["0", "1"])}, "not negative"),
        ({"pseudotime": pd.DataFrame(np.ones((2, 101)))}, "at most 100"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        vs.io.read_trajectory(annotated(time=[0, 1], word=["a", "b"], flat=1), **options)
