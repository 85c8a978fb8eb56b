import numpy as np
import oracle
import pandas as pd
import pytest
from sklearn.manifold import trustworthiness
from sklearn.metrics import homogeneity_score

import vision_sc as vs


def test_nothing_is_added_that_is_there(analysed, cells):
    assert set(analysed.obsm) == {
        *cells.obsm,
        "vision_scores",
        "vision_programs",
        "vision_proteins",
    }
    assert "vision_leiden" not in analysed.obs
    np.testing.assert_array_equal(analysed.obsm["X_umap"], cells.obsm["X_umap"])
    pd.testing.assert_frame_equal(analysed.obs[cells.obs.columns], cells.obs)


@pytest.mark.parametrize(("embedding", "key"), [("auto", "X_umap"), ("tsne", "X_tsne")])
def test_a_bare_matrix_gets_a_space_a_map_and_clusters(cells, library, embedding, key):
    bare = type(cells)(cells.X[:300], var=cells.var)
    vs.tl.analyze(bare, library, embedding=embedding, n_null=100)
    assert set(bare.obsm) == {"X_vision_pca", key, "vision_scores", "vision_programs"}
    assert trustworthiness(bare.obsm["X_vision_pca"], bare.obsm[key]) > 0.8
    assert set(vs.get.differential(bare, "vision_leiden")["group"]) == set(
        bare.obs["vision_leiden"]
    )


def test_the_clusters_part_the_cell_types(cells, library):
    truth, cells.obs = cells.obs["cell_type"], cells.obs[["n_counts"]]
    vs.tl.analyze(cells, library, n_null=100)
    assert homogeneity_score(truth, cells.obs["vision_leiden"]) > 0.99
    assert cells.obs["vision_leiden"].nunique() < 12


def test_latent_is_the_pca_of_the_filtered_genes():
    adata, _ = vs.datasets.simulate(500, n_genes=6000)
    vs.pp.latent(adata, n_comps=5)
    e = pd.DataFrame(oracle.log_normalise(adata.X), columns=adata.var_names)
    common = e.loc[:, (e > 0).mean() >= 0.1]
    fano = (common.var() / common.mean())[common.mean().sort_values().index]
    genes = []
    for part in (fano.iloc[rows] for rows in np.array_split(np.arange(len(fano)), 30)):
        genes += list(part.index[part > part.median() + 2 * (part - part.median()).abs().median()])
    u, s, _ = np.linalg.svd(e[genes] - e[genes].mean(), full_matrices=False)
    np.testing.assert_allclose(np.abs(adata.obsm["X_vision_pca"]), np.abs(u * s)[:, :5], atol=1e-3)


def test_two_dozen_cells(cells, library):
    few = type(cells)(cells.X[:24], var=cells.var)
    vs.tl.analyze(few, library, n_null=100)
    assert vs.get.autocorr(few)["pval"].between(0, 1).all()
    assert few.obsm["X_umap"].shape == (24, 2)


@pytest.mark.parametrize("kind", ["query", "mask", "column", "names", "reversed series"])
def test_focus_analyses_a_subset_on_its_own(analysed, library, cells, kind):
    mask = analysed.obs["condition"] == "stim"
    analysed.obs["chosen"] = mask
    chosen = {
        "query": "condition == 'stim'",
        "mask": mask.to_numpy(),
        "column": "chosen",
        "names": list(mask.index[mask]),
        "reversed series": mask[::-1],
    }[kind]
    before = vs.get.autocorr(analysed)
    subset = vs.tl.focus(analysed, chosen, embedding="none", n_null=100)
    fresh = type(cells)(cells.X[mask.to_numpy()], cells.obs[mask], cells.var)
    vs.tl.analyze(fresh, library, embedding="none", n_null=100)
    pd.testing.assert_frame_equal(vs.get.autocorr(subset), vs.get.autocorr(fresh))
    assert len(vs.get.autocorr(subset, "proteins")) == 4
    pd.testing.assert_frame_equal(vs.get.autocorr(analysed), before)


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ("conditon == 'a'", "not a query"),
        ("condition == 'a'", "selects 0"),
        ([True], "1 entries"),
        ("donor", "true or false"),
    ],
)
def test_focus_explains_a_bad_selection(analysed, chosen, message):
    with pytest.raises(vs.InputError, match=message):
        vs.tl.focus(analysed, chosen)


@pytest.mark.parametrize("option", ["groupby", "obs", "within", "use_rep", "proteins", "embedding"])
def test_a_mistyped_name_stops_it_before_scoring(cells, library, option, monkeypatch):
    monkeypatch.setattr("vision_sc.tl._prepare.write_scores", None)
    with pytest.raises(vs.NotFoundError, match="'typo'"):
        vs.tl.analyze(cells, library, **{option: "typo"})


def test_a_trajectory_and_a_tree_stand_beside_the_latent_space(cells, library):
    order = cells.obs_names[np.argsort(cells.obs["condition"].to_numpy(), kind="stable")]
    newick = (
        "(" + ",".join(f"({','.join(clade)})" for clade in np.split(order.to_numpy(), 20)) + ");"
    )
    vs.tl.analyze(cells, library, trajectory="pseudotime", tree=newick, n_null=200)
    best = {
        key: vs.get.autocorr(cells, neighbors_key=f"vision_{key}").index[0]
        for key in ("trajectory", "tree")
    }
    assert best["trajectory"] in ("PROGRAM_1", "PROGRAM_7")
    assert best["tree"] in ("PROGRAM_0", "PROGRAM_6")
    assert len(vs.get.modules(cells, neighbors_key="vision_neighbors")) > len(vs.get.modules(cells))


def test_focus_on_another_layer_treats_it_by_its_own_values(cells, library):
    cells.layers["counts"], cells.X = cells.X, np.sqrt(cells.X.toarray()) / 3
    vs.tl.score(cells, library)
    subset = vs.tl.focus(cells, "donor == 'D1'", layer="counts", embedding="none", n_null=20)
    expected = vs.tl.score(subset, library, layer="counts", copy=True)
    pd.testing.assert_frame_equal(vs.get.scores(subset), vs.get.scores(expected))


def test_no_stale_result_outlives_an_analysis(analysed, library):
    subset = analysed[::2].copy()
    vs.tl.analyze(subset, library, groupby="condition", n_null=20)
    assert vs.get.results(subset)["current"].all()
