"""Results are stored whole, read back whole, and never passed off as current when they are not."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

import vision_sc as vs
from vision_sc.get import tables


def assert_same_tables(one, other):
    one, other = tables(one), tables(other)
    assert one.keys() == other.keys()
    for name, table in one.items():
        pd.testing.assert_frame_equal(table, other[name], obj=name)


def fresh_autocorr(adata, library, **options):
    fresh = ad.AnnData(adata.X.copy(), var=adata.var, obsm={"X_pca": np.array(adata.obsm["X_pca"])})
    vs.tl.score(fresh, library)
    vs.tl.autocorr(fresh, n_null=100, **options)
    return vs.get.autocorr(fresh)


@pytest.mark.filterwarnings("ignore:.*zarr:UserWarning")
@pytest.mark.parametrize("form", ["h5ad", "zarr"])
def test_results_survive_a_file(analysed, tmp_path, form):
    vs.tl.audit(analysed, ["PROGRAM_0"], within="donor")
    vs.tl.modules(analysed, min_c_prime=2)
    vs.tl.stability(analysed, [5])
    getattr(analysed, f"write_{form}")(tmp_path / f"a.{form}")
    again = getattr(ad, f"read_{form}")(tmp_path / f"a.{form}")
    assert_same_tables(again, analysed)
    pd.testing.assert_series_equal(*(vs.get.importance(a, "PROGRAM_1") for a in (again, analysed)))
    pd.testing.assert_frame_equal(*(vs.get.stability(a) for a in (again, analysed)))
    vs.tl.autocorr(again, n_null=500)
    assert_same_tables(again, analysed)


def test_uns_holds_only_plain_values(analysed):
    def leaves(tree):
        for key, value in tree.items():
            assert key.replace("_", "").isalnum()
            yield from leaves(value) if isinstance(value, dict) else [value]

    for value in leaves(analysed.uns["vision"]):
        assert isinstance(value, str | int | float | np.generic | np.ndarray)
        assert np.ndim(value) < 2 or np.size(value)


def test_a_later_format_asks_for_an_upgrade(analysed):
    analysed.uns["vision"]["format"] = 99
    with pytest.raises(vs.InputError, match="Upgrade vision_sc"):
        vs.get.autocorr(analysed)


@pytest.mark.parametrize("rows", [slice(0, 300), slice(None, None, -1)])
def test_other_cells_make_results_stale_and_rerunning_just_works(analysed, library, rows):
    subset = analysed[rows].copy()
    assert not vs.get.results(subset)["current"].any()
    for getter in (
        vs.get.autocorr,
        vs.get.modules,
        vs.get.audit,
        vs.get.compare,
        vs.get.components,
    ):
        with pytest.raises(vs.StaleError, match=rf"Run .*vs\.tl\.{getter.__name__}\(adata"):
            getter(subset)
    pd.testing.assert_frame_equal(vs.get.scores(subset), vs.get.scores(analysed).iloc[rows])
    vs.tl.autocorr(subset, n_null=100)
    pd.testing.assert_frame_equal(vs.get.autocorr(subset), fresh_autocorr(subset, library))


def test_a_chosen_k_survives_subsetting(cells):
    vs.pp.neighbors(cells, n_neighbors=7, n_pcs=4)
    subset = cells[::2].copy()
    vs.tl.autocorr(subset)
    assert set(subset.obsp["vision_neighbors_connectivities"].getnnz(axis=1)) == {7}
    assert subset.uns["vision_neighbors"]["params"]["n_pcs"] == 4


def test_a_view_leaves_its_parent_alone(analysed, library):
    before, view = analysed.copy(), analysed[:300]
    vs.tl.autocorr(view, n_null=100)
    pd.testing.assert_frame_equal(vs.get.autocorr(view), fresh_autocorr(view, library))
    assert_same_tables(analysed, before)


def test_concat_says_what_to_rerun(analysed, library):
    joined = ad.concat([analysed[:200], analysed[300:]])
    with pytest.raises(vs.NotFoundError, match=r"concat.*vs\.tl\.score\(adata, signatures\)"):
        vs.tl.autocorr(joined)
    vs.tl.score(joined, {"new": library["PROGRAM_0"]})
    assert list(joined.obs.filter(like="vision_")) == ["vision_new"]


@pytest.mark.parametrize(
    "argument", [{"neighbors_key": "neighbors"}, {"obsp": "connectivities"}, {"obsp": "bare"}]
)
def test_a_thinned_graph_of_the_users_is_refused(cells, argument):
    distances = sparse.csr_matrix(kneighbors_graph(cells.obsm["X_pca"], 14, mode="distance"))
    links = ((distances + distances.T) > 0).astype(np.float32)
    cells.obsp.update(distances=distances, connectivities=links, bare=links)
    keys = {"connectivities_key": "connectivities", "distances_key": "distances"}
    cells.uns["neighbors"] = keys | {"params": {"n_neighbors": 15}}
    vs.tl.autocorr(cells, **argument)
    with pytest.raises(vs.StaleError, match="thinned"):
        vs.tl.autocorr(cells[::2].copy(), **argument)


def test_a_new_latent_space_gets_a_new_graph(analysed, library):
    analysed.obsm["X_pca"] = analysed.obsm["X_pca"][:, :6]
    for getter in (vs.get.autocorr, vs.get.modules, vs.get.components):
        with pytest.raises(vs.StaleError, match=r"obsm\['X_pca'\] changed"):
            getter(analysed)
    vs.tl.autocorr(analysed, n_null=100)
    pd.testing.assert_frame_equal(vs.get.autocorr(analysed), fresh_autocorr(analysed, library))


def test_changed_labels_make_their_results_stale(analysed):
    analysed.obs["donor"] = analysed.obs["donor"].cat.reorder_categories(
        analysed.obs["donor"].cat.categories[::-1]
    )
    assert vs.get.results(analysed)["current"].all()
    analysed.obs["cell_type"] = analysed.obs["cell_type"].to_numpy()[::-1]
    with pytest.raises(vs.StaleError, match=r"obs\['cell_type'\] changed"):
        vs.get.differential(analysed, "cell_type")
    assert "changed" in vs.get.autocorr(analysed, "obs").loc["cell_type", "reason"]
    assert "cell_type" not in set(vs.get.differential(analysed, "donor", "obs")["name"])


def test_new_scores_remove_what_followed_from_the_old(analysed, library):
    vs.tl.score(analysed, library)
    assert len(vs.get.compare(analysed))
    vs.tl.score(analysed, dict(list(library.items())[::-1]))
    assert "signatures" not in set(vs.get.results(analysed)["kind"])


@pytest.mark.parametrize("change", ["scale", "cut"])
@pytest.mark.parametrize("raw", [True, False])
def test_the_null_is_never_scored_on_another_matrix(cells, library, change, raw):
    expected = fresh_autocorr(cells, library)
    vs.tl.score(cells, library)
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    cells.raw = cells if raw else None
    if change == "cut":
        cells = cells[:, :700].copy()
    else:
        cells.X = sc.pp.scale(cells.X.toarray())
    if raw:
        vs.tl.autocorr(cells, n_null=100)
        pd.testing.assert_frame_equal(vs.get.autocorr(cells), expected, atol=0.011)
    else:
        with pytest.raises(vs.StaleError, match="matrix that was scored is gone"):
            vs.tl.autocorr(cells)


def test_another_normalisation_is_scored_again(cells, library):
    vs.tl.score(cells, library)
    sc.pp.normalize_total(cells, target_sum=1e5)
    sc.pp.log1p(cells)
    with pytest.warns(vs.VisionWarning, match="scored again"):
        vs.tl.autocorr(cells, n_null=100)
    pd.testing.assert_frame_equal(vs.get.autocorr(cells), fresh_autocorr(cells, library))


def test_an_edit_to_one_cell_is_noticed(cells, library):
    vs.tl.score(cells, library)
    cells.X = cells.X[np.where(np.arange(600) == 150, 151, np.arange(600))]
    with pytest.raises(vs.StaleError, match="matrix changed"):
        vs.get.scores(cells, part="up")
    with pytest.warns(vs.VisionWarning, match="scored again"):
        vs.tl.autocorr(cells, n_null=100)
    pd.testing.assert_frame_equal(vs.get.autocorr(cells), fresh_autocorr(cells, library))


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interrupt_leaves_the_anndata_as_it_was(analysed, library, monkeypatch, error):
    def interrupt(*_):
        raise error

    before = analysed.copy()
    monkeypatch.setattr("vision_sc.tl._components.correlation", interrupt)
    with pytest.raises(error):
        vs.tl.analyze(
            analysed,
            {"new": library["PROGRAM_0"]},
            n_neighbors=5,
            trajectory="pseudotime",
            n_null=50,
        )
    pd.testing.assert_frame_equal(analysed.obs, before.obs)
    assert_same_tables(analysed, before)
    for slot in ("obsm", "obsp", "uns"):
        assert set(getattr(analysed, slot)) == set(getattr(before, slot))
    np.testing.assert_array_equal(analysed.obsm["vision_scores"], before.obsm["vision_scores"])
    assert (
        analysed.obsp["vision_neighbors_connectivities"]
        != before.obsp["vision_neighbors_connectivities"]
    ).nnz == 0


def test_another_layer_never_stands_in_for_the_scored_matrix(cells, library):
    cells.layers["unspliced"] = cells.X[::-1]
    vs.tl.score(cells, library)
    cells.X = cells.X.toarray() - 0.5
    with pytest.raises(vs.StaleError, match="is gone"):
        vs.tl.autocorr(cells[:400].copy())


def test_a_subset_of_uncentred_scaled_values_falls_back_on_raw(cells, library):
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    cells.raw, rows = cells.copy(), (cells.obs["cell_type"] == "type0").to_numpy()
    expected = fresh_autocorr(cells[rows], library)
    vs.tl.score(cells, library)
    cells.X = sc.pp.scale(cells.X.toarray(), zero_center=False, max_value=10)
    subset = cells[rows].copy()
    vs.tl.autocorr(subset, n_null=100)
    pd.testing.assert_frame_equal(vs.get.autocorr(subset), expected)


@pytest.mark.parametrize("merge", ["same", "unique", "first"])
def test_concat_with_merged_uns_never_mislabels_scores(cells, library, merge):
    one, other = cells[:300].copy(), cells[300:].copy()
    vs.tl.analyze(one, library, n_null=20)
    vs.tl.analyze(other, dict(list(library.items())[::-1]), n_null=20)
    joined = ad.concat([one, other], uns_merge=merge)
    with pytest.raises(vs.InputError, match="concat"):
        vs.get.scores(joined)
    vs.tl.analyze(joined, library, programs=False, n_null=100)
    pd.testing.assert_frame_equal(vs.get.autocorr(joined), fresh_autocorr(cells, library))


def test_a_users_graph_built_anew_takes_the_old_results_away(analysed):
    analysed.obsp["mine"] = kneighbors_graph(analysed.obsm["X_pca"], 10)
    vs.tl.autocorr(analysed, obsp="mine", n_null=200)
    vs.tl.modules(analysed)
    analysed.obsp["mine"] = kneighbors_graph(analysed.obsm["X_umap"], 10)  # the same weights
    vs.tl.autocorr(analysed, obsp="mine", obs=[], n_null=20)
    assert set(vs.get.results(analysed).query("key == 'mine'")["analysis"]) == {"autocorr"}
    with pytest.raises(vs.InputError, match="holds distances"):
        vs.tl.autocorr(analysed, obsp="vision_neighbors_distances")


def test_a_thinned_spatial_graph_is_refused(cells):
    cells.obsp["spatial_connectivities"] = sparse.csr_matrix(
        kneighbors_graph(cells.obsm["X_umap"], 6)
    )
    params = {"n_neighbors": 6, "coord_type": "generic", "radius": None}
    cells.uns["spatial_neighbors"] = {
        "connectivities_key": "spatial_connectivities",
        "params": params,
    }
    with pytest.raises(vs.StaleError, match="thinned"):
        vs.tl.autocorr(cells[::3].copy(), neighbors_key="spatial_neighbors")


def test_the_graph_follows_the_default_space_unless_one_was_named(analysed):
    analysed.obsm["X_harmony"] = analysed.obsm["X_pca"][:, :3]
    analysed.uns["neighbors"] = {"params": {"use_rep": "X_harmony"}}
    for options, expected in [({}, "X_harmony"), ({"use_rep": "X_pca"}, "X_pca"), ({}, "X_pca")]:
        vs.tl.autocorr(analysed, n_null=20, **options)
        assert analysed.uns["vision_neighbors"]["params"]["use_rep"] == expected
