"""Any change to what a result was made from is noticed, and the remedy that is named works."""

import re

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from sklearn.neighbors import kneighbors_graph

import vision_sc as vs

OURS = "vision_neighbors_connectivities"


def permute_our_graph(adata):
    order = np.random.default_rng(0).permutation(adata.n_obs)
    adata.obsp[OURS] = adata.obsp[OURS][order][:, order]


def edit_one_weight(adata):
    adata.obsp[OURS].data[12_345] *= 2


def edit_one_coordinate(adata):
    adata.obsm["X_pca"][301, 7] += 1


def centre_the_scores(adata):
    adata.obsm["vision_scores"] -= adata.obsm["vision_scores"].mean(axis=0)


def zero_one_signature(adata):
    adata.obsm["vision_scores"][:, 2] = 0


def give_cells_each_others_scores(adata):
    adata.obsm["vision_scores"] = adata.obsm["vision_scores"][::-1]


def remove_the_scores(adata):
    del adata.obsm["vision_scores"]


def edit_x(adata):
    adata.X.data[adata.X.indptr[150] : adata.X.indptr[150] + 50] += 3


def edit_a_protein(adata):
    adata.obsm["vision_proteins"][5, 1] += 1


def relabel(adata):
    adata.obs["donor"] = adata.obs["donor"].array[::-1]


def rename_the_cells(adata):
    adata.obs_names = adata.obs_names + "x"


@pytest.mark.parametrize(
    "change",
    [
        *(permute_our_graph, edit_one_weight, edit_one_coordinate, centre_the_scores),
        *(zero_one_signature, give_cells_each_others_scores, remove_the_scores, edit_x),
        *(edit_a_protein, relabel, rename_the_cells),
    ],
)
def test_each_remedy_clears_its_error(analysed, library, change, tmp_path):
    change(analysed)
    seen = []
    while True:
        try:
            vs.report.write(analysed, tmp_path / "report.html")
            break
        except vs.StaleError as error:
            assert str(error) not in seen
            seen.append(str(error))
            for call in re.findall(r"vs\.tl\.\w+\([^()]*\)", str(error).partition("Run ")[2]):
                eval(call, {"vs": vs, "adata": analysed, "signatures": library})
    assert seen
    assert vs.get.results(analysed)["current"].all()


def test_a_permuted_graph_never_gives_the_audit_other_numbers(analysed):
    expected = vs.get.autocorr(analysed).c_prime["PROGRAM_0"]
    permute_our_graph(analysed)
    with pytest.raises(vs.StaleError, match=rf"obsp\['{OURS}'\] changed"):
        vs.get.autocorr(analysed)
    vs.tl.audit(analysed, "PROGRAM_0")
    assert vs.get.audit(analysed).c_prime["PROGRAM_0"] == pytest.approx(expected)


def test_a_replaced_graph_of_the_users_is_noticed_and_a_sorted_one_is_not(cells):
    cells.obsp["mine"] = kneighbors_graph(cells.obsm["X_pca"], 10)
    vs.tl.autocorr(cells, obsp="mine")
    cells.obsp["mine"].sort_indices()
    assert vs.get.results(cells)["current"].all()
    cells.obsp["mine"] = kneighbors_graph(cells.obsm["X_umap"], 10)
    with pytest.raises(vs.StaleError, match=r"autocorr\(adata, neighbors_key='mine'\)"):
        vs.get.autocorr(cells, "obs")
    vs.tl.autocorr(cells, neighbors_key="mine")
    assert vs.get.results(cells)["current"].all()


@pytest.mark.parametrize("edit", [centre_the_scores, zero_one_signature])
@pytest.mark.parametrize("rows", [slice(None), slice(300)])
def test_edited_scores_stop_a_tool_and_are_left_as_they_are(analysed, edit, rows):
    adata = analysed[rows].copy()
    edit(adata)
    edited = adata.obsm["vision_scores"].copy()
    with pytest.raises(vs.StaleError, match=r"was edited.*vs\.tl\.score"):
        vs.tl.autocorr(adata)
    np.testing.assert_array_equal(adata.obsm["vision_scores"], edited)


def test_compare_follows_an_edit_of_x(analysed, cells, library):
    for adata in (analysed, cells):
        edit_x(adata)
    vs.tl.score(cells, library)
    vs.tl.compare(cells, "condition", sample="donor")
    with pytest.warns(vs.VisionWarning, match="scored again"):
        vs.tl.compare(analysed, "condition", sample="donor")
    pd.testing.assert_frame_equal(vs.get.compare(analysed), vs.get.compare(cells))


def test_normalising_in_place_keeps_every_result(analysed, tmp_path):
    before = vs.get.results(analysed)
    sc.pp.normalize_total(analysed)
    sc.pp.log1p(analysed)
    vs.report.write(analysed, tmp_path / "report.html")
    vs.tl.importance(analysed)
    pd.testing.assert_frame_equal(vs.get.results(analysed), before)


def test_a_deleted_column_takes_its_results_along(analysed, tmp_path):
    del analysed.obs["donor"]
    results = vs.get.results(analysed)
    assert results["current"].all()
    assert "donor" not in set(results["key"]) and "compare" not in set(results["analysis"])
    assert vs.report.write(analysed, tmp_path / "report.html").is_file()


def test_reading_never_writes(analysed, tmp_path):
    del analysed.obsp[OURS]

    def state():
        slots = analysed.obsm, analysed.obsp, analysed.uns
        return [id(analysed.obs), *({key: id(slot[key]) for key in slot} for slot in slots)]

    before = state()
    vs.get.tables(analysed), vs.get.scores(analysed, part="up"), vs.get.values(analysed, "G1")
    vs.report.write(analysed, tmp_path / "report.html")
    vs.io.write_cellxgene(analysed, tmp_path / "cells.h5ad")
    assert state() == before


def test_no_hits_give_an_empty_audit(cells, library):
    vs.tl.analyze(cells, {"RANDOM_0": library["RANDOM_0"]}, within="donor")
    audit = vs.get.audit(cells)
    assert audit.empty and "flags" in audit
