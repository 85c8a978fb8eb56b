"""The h5ad for cellxgene keeps the data and the results."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import vision_sc as vs
from vision_sc import InputError


def test_results_read_back_without_the_graph(analysed, tmp_path):
    columns = list(analysed.obs)
    vs.io.write_cellxgene(analysed, tmp_path / "a.h5ad")
    back = ad.read_h5ad(tmp_path / "a.h5ad")
    assert list(analysed.obs) == columns
    assert "vision_neighbors_connectivities" in set(analysed.obsp) - set(back.obsp)
    assert any(name.startswith("vision_module_") for name in back.obs)
    assert vs.get.results(back)["current"].all()
    for getter in (vs.get.scores, vs.get.autocorr, vs.get.modules, vs.get.audit):
        pd.testing.assert_frame_equal(getter(back), getter(analysed), check_index_type=False)
    vs.report.write(back, tmp_path / "report.html")
    vs.tl.autocorr(back, n_null=100)
    assert set(vs.get.autocorr(back, "obs").index) == set(vs.get.autocorr(analysed, "obs").index)


def test_mending_keeps_values_and_results(cells, library, tmp_path):
    cells.obs["T/NK"] = pd.array([True, False, None] * 200, dtype="boolean")
    cells.obs["big"] = np.arange(600) + 2**40
    cells.obsm["table"] = pd.DataFrame({"CD3": np.arange(600.0)}, cells.obs_names)
    cells.layers["csc"] = sparse.csc_matrix(cells.X)
    vs.tl.score(cells, library)
    vs.tl.differential(cells, "T/NK")
    vs.io.write_cellxgene(cells, tmp_path / "a.h5ad")
    back = ad.read_h5ad(tmp_path / "a.h5ad")
    assert (back.obs["big"] == cells.obs["big"]).all()
    assert back.obsm["table"][5, 0] == 5
    assert list(back.uns["obsm_kept"]["table_columns"]) == ["CD3"]
    assert back.layers["csc"].format == "csr"
    expected = vs.get.differential(cells, "T/NK")["auroc"]
    np.testing.assert_array_equal(vs.get.differential(back, "T_NK")["auroc"], expected)


@pytest.mark.parametrize("lazy", [False, True])
def test_input_on_disk_is_written_but_never_replaced(cells, tmp_path, lazy):
    cells.raw = cells.copy()
    source = tmp_path / "in.h5ad"
    vs.io.write_cellxgene(cells, source)
    opened = ad.experimental.read_lazy(source) if lazy else ad.read_h5ad(source, backed="r")
    with pytest.raises(InputError, match="backs"):
        vs.io.write_cellxgene(opened, source, overwrite=True)
    with pytest.raises(InputError, match="overwrite=True"):
        vs.io.write_cellxgene(cells, source)
    vs.io.write_cellxgene(opened, tmp_path / "out.h5ad")
    back = ad.read_h5ad(tmp_path / "out.h5ad")
    assert (back.X != cells.X).sum() == (back.raw.X != cells.X).sum() == 0


def test_what_cannot_stay_as_it_is_is_kept_elsewhere(cells, tmp_path):
    cells.obsm["umap"] = cells.obsm.pop("X_umap")
    cells.obsm["X_one"] = np.arange(600.0)
    cells.obsm["sparse"] = sparse.csr_matrix(np.eye(600, 3))
    cells.obsm["text"] = pd.DataFrame({"clone": "a"}, cells.obs_names)
    cells.uns |= {"gone_colors": ["red"], "empty": [], "nested": {"none": None, "pair": (1, 2)}}
    vs.io.write_cellxgene(cells, tmp_path / "a.h5ad")
    back = ad.read_h5ad(tmp_path / "a.h5ad")
    np.testing.assert_array_equal(back.obsm["X_umap"], cells.obsm["umap"])
    np.testing.assert_array_equal(back.obsm["not_X_one"][:, 0], np.arange(600))
    np.testing.assert_array_equal(back.obsm["sparse"], np.eye(600, 3))
    assert set(back.uns["obsm_kept"]["text"]["clone"]) == {"a"}
    assert list(back.uns["gone_colors_unused"]) == ["red"]
    assert "empty" not in back.uns
    assert {key: list(value) for key, value in back.uns["nested"].items()} == {"pair": [1, 2]}


@pytest.mark.parametrize("palette", [["#808080ff", "red"], {"stim": "r", "ctrl": "#808080"}])
def test_palettes_lose_their_alpha(cells, tmp_path, palette):
    cells.uns["condition_colors"] = palette
    vs.io.write_cellxgene(cells, tmp_path / "a.h5ad")
    assert list(ad.read_h5ad(tmp_path / "a.h5ad").uns["condition_colors"]) == ["#808080", "#ff0000"]


def test_reserved_names_are_freed_where_the_schema_applies(cells, library, tmp_path):
    cells.obs["cell_type_ontology_term_id"] = "unknown"
    cells.var["feature_name"], cells.var_names = cells.var_names, cells.var_names + "_id"
    vs.tl.score(cells, library)
    vs.tl.compare(cells, "condition", sample="donor", within="cell_type")
    vs.io.write_cellxgene(cells, tmp_path / "a.h5ad")
    back = ad.read_h5ad(tmp_path / "a.h5ad")
    assert ("cell_type" in back.obs, list(back.var)) == (False, ["author_feature_name"])
    assert list(back.obs["author_cell_type"]) == list(cells.obs["cell_type"])
    np.testing.assert_array_equal(vs.get.compare(back)["pval"], vs.get.compare(cells)["pval"])
    np.testing.assert_allclose(vs.get.expression(back, ["G1"]), vs.get.expression(cells, ["G1"]))


def test_a_users_column_with_one_of_our_names_stays(analysed, tmp_path):
    vs.io.write_cellxgene(analysed, tmp_path / "a.h5ad")
    back = ad.read_h5ad(tmp_path / "a.h5ad")
    name = next(name for name in back.obs if name.startswith("vision_module_"))
    analysed.obs[name] = "mine"
    vs.io.write_cellxgene(analysed, tmp_path / "b.h5ad")
    obs = ad.read_h5ad(tmp_path / "b.h5ad").obs
    assert set(obs[name]) == {"mine"}
    np.testing.assert_array_equal(obs[f"{name}_"], back.obs[name])
    vs.io.write_cellxgene(back, tmp_path / "c.h5ad")
    assert list(ad.read_h5ad(tmp_path / "c.h5ad").obs) == list(back.obs)
