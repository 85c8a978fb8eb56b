"""The default graph is of the map that the user made, and replaces nothing of theirs."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import vision_sc as vs
from vision_sc import InputError

OURS = "vision_neighbors_connectivities"


def knn(points, k, metric="euclidean"):
    far = cdist(points, points, metric)
    np.fill_diagonal(far, np.inf)
    return sparse.csr_matrix(np.where(far <= np.sort(far)[:, [k - 1]], far, 0))


def register(adata, distances, key="neighbors", **params):
    """Store a graph as scanpy does."""
    prefix = "" if key == "neighbors" else f"{key}_"
    adata.obsp[f"{prefix}distances"] = distances
    adata.obsp[f"{prefix}connectivities"] = ((distances + distances.T) > 0).astype(np.float32)
    adata.uns[key] = {f"{part}_key": f"{prefix}{part}" for part in ("connectivities", "distances")}
    adata.uns[key]["params"] = {"n_neighbors": 15, "method": "umap", "metric": "euclidean"} | params


def within_batch(adata, matrix=OURS):
    edges, batch = adata.obsp[matrix].tocoo(), adata.obs["batch"].to_numpy()
    return np.mean(batch[edges.row] == batch[edges.col])


def edges(matrix):
    return (matrix > 0).toarray()


@pytest.fixture
def batched(cells):
    """Four batches lie far apart in X_pca, and are mixed in `clean`."""
    cells.obs["batch"] = pd.Categorical(np.arange(cells.n_obs) % 4)
    cells.obsm["clean"] = cells.obsm["X_pca"].copy()
    cells.obsm["X_pca"][:, 0] += 1000 * (np.arange(cells.n_obs) % 4)
    return cells


@pytest.mark.parametrize(
    "params",
    [
        {"use_rep": "X_pca", "bbknn": {"batch_key": "batch"}},
        {"use_rep": "X"},
        {"n_pcs": 0},
        {"use_rep": "X_deleted"},
        {"use_rep": {"rna": "X_pca", "adt": "X_pca"}},
        {"metric": "minkowski", "metric_kwds": {"p": 3}},
    ],
)
def test_a_graph_that_no_space_gives_is_taken_as_it_is(batched, params):
    register(batched, knn(batched.obsm["clean"], 14), **params)
    vs.pp.neighbors(batched)
    np.testing.assert_array_equal(edges(batched.obsp[OURS]), edges(batched.obsp["connectivities"]))
    assert within_batch(batched) < 0.3
    with pytest.raises(InputError, match="use_rep="):
        vs.pp.neighbors(batched, n_neighbors=5)


def test_a_graph_without_an_entry_is_taken_unless_concat_made_it(batched):
    batched.obsp["connectivities"] = knn(batched.obsm["clean"], 14)
    assert within_batch(vs.pp.neighbors(batched, copy=True)) < 0.3
    halves = [knn(points, 14) for points in np.split(batched.obsm["clean"], 2)]
    batched.obsp["connectivities"] = sparse.block_diag(halves, "csr")
    with pytest.raises(InputError, match=r"after concat.*use_rep="):
        vs.pp.neighbors(batched)


def test_every_step_follows_bbknn(batched, library):
    register(batched, knn(batched.obsm["clean"], 14), use_rep="X_pca", bbknn={})
    vs.tl.analyze(batched, library, n_null=100)
    assert vs.get.autocorr(batched, "obs").loc["batch", "pval"] > 0.01
    assert vs.get.components(batched).columns[0] == "DC1"
    for smaller in (
        vs.tl.focus(batched, np.arange(600) < 300, n_null=100, embedding="none"),
        vs.tl.analyze(batched, library, cells_per_pool=4, within="batch", n_null=100),
    ):
        assert within_batch(smaller) < 0.35
    with pytest.raises(vs.StaleError, match=r"thinned.*use_rep="):
        vs.tl.autocorr(batched[:300].copy())
    register(batched, knn(batched.obsm["X_pca"], 14))
    vs.tl.autocorr(batched, n_null=100)
    assert within_batch(batched) == 1


@pytest.mark.parametrize("key", ["neighbors", "mine"])
@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_the_users_metric_and_dimensions(cells, key, metric):
    points = cells.obsm["X_pca"][:, :8]
    register(cells, knn(points, 14), key, metric=metric, n_pcs=8)
    vs.pp.neighbors(cells, n_neighbors=9)
    right = knn(points, 9, metric.replace("manhattan", "cityblock"))
    np.testing.assert_allclose(
        cells.obsp["vision_neighbors_distances"].toarray(), right.toarray(), atol=1e-4
    )


def test_a_metric_of_ones_own_outlives_subsetting(cells):
    vs.pp.neighbors(cells, metric="correlation", n_neighbors=9)
    half = cells[:300].copy()
    vs.tl.autocorr(half, obs="cell_type", n_null=100)
    right = knn(half.obsm["X_pca"], 9, "correlation")
    np.testing.assert_array_equal(edges(half.obsp[OURS]), edges(right))
    with pytest.raises(InputError, match="Did you mean 'cosine'"):
        vs.pp.neighbors(cells, metric="cosin")


@pytest.mark.parametrize("key", ["X_pca_harmony", "X_scVI", "X_scANVI", "X_integrated.rpca"])
def test_one_corrected_space_is_taken_and_two_are_asked_about(batched, library, key):
    batched.obsm[key] = batched.obsm["clean"]
    batched.obsm["X_umap_harmony"] = batched.obsm["X_umap"]
    vs.pp.neighbors(batched)
    assert within_batch(batched) < 0.3
    batched.obsm["X_scanorama"] = batched.obsm["clean"]
    with pytest.raises(InputError, match=r"'X_scanorama'.*use_rep="):
        vs.tl.analyze(batched, library)
    vs.pp.neighbors(batched, use_rep=key)
    vs.tl.autocorr(batched, obs="batch", n_null=100)


@pytest.mark.parametrize("argument", [{"neighbors_key": "mine"}, {"obsp": "mine_connectivities"}])
def test_analyze_on_a_named_graph(batched, library, argument):
    register(batched, knn(batched.obsm["X_pca"], 14))
    register(batched, knn(batched.obsm["clean"], 14), "mine", use_rep="clean")
    vs.tl.analyze(batched, library, n_null=100, **argument)
    assert OURS not in batched.obsp
    assert vs.get.components(batched).attrs["use_rep"] == "clean"
    table = vs.get.autocorr(batched)
    vs.tl.autocorr(batched, n_null=100, **argument)
    pd.testing.assert_series_equal(vs.get.autocorr(batched)["c_prime"], table["c_prime"])
    with pytest.raises(InputError, match="use_rep= shapes a new graph"):
        vs.tl.analyze(batched, library, use_rep="clean", **argument)


def as_squidpy(adata, percentile=100):
    distances = knn(np.random.default_rng(0).random((adata.n_obs, 2)), 6)
    distances.data[distances.data > np.percentile(distances.data, percentile)] = 0
    distances.eliminate_zeros()
    register(adata, distances, "spatial", n_neighbors=6, coord_type="generic")
    adata.obsp["spatial_connectivities"] = (distances > 0).astype(np.float32)
    adata.uns["spatial_neighbors"] = adata.uns.pop("spatial")


def test_squidpys_percentile_is_no_thinning(cells):
    options = {"neighbors_key": "spatial_neighbors", "obs": "cell_type", "n_null": 100}
    as_squidpy(cells)
    with pytest.raises(vs.StaleError, match="thinned"):
        vs.tl.autocorr(cells[::2].copy(), **options)
    as_squidpy(cells, percentile=50)
    vs.tl.autocorr(cells, **options)
    assert vs.get.autocorr(cells, "obs")["pval"].item() > 0.01


def test_the_users_keys_are_not_replaced(cells):
    vs.pp.neighbors(cells, key_added="spatial")
    vs.pp.neighbors(cells, key_added="spatial", n_neighbors=5)
    as_squidpy(cells)
    cells.obs["mine_edge"] = cells.obs["vision_pool"] = "mine"
    before = cells.copy()
    with pytest.raises(InputError, match=r"taken by obsp\['spatial_connectivities'\]"):
        vs.pp.neighbors(cells, key_added="spatial")
    with pytest.raises(InputError, match="obs already has 'mine_edge'"):
        vs.pp.trajectory(cells, "pseudotime", key_added="mine")
    with pytest.raises(InputError, match="obs already has 'vision_pool'"):
        vs.pp.micropool(cells)
    pd.testing.assert_frame_equal(cells.obs, before.obs)
    assert (cells.obsp["spatial_connectivities"] != before.obsp["spatial_connectivities"]).nnz == 0
