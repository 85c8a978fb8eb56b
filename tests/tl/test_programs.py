"""Programs and the tests of genes, through the public API."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import vision_sc as vs


@pytest.fixture(scope="module")
def _found(_simulated):
    adata = _simulated[0].copy()
    vs.tl.programs(adata)
    return adata


@pytest.fixture
def found(_found):
    """`cells` with programs, and no signatures."""
    return _found.copy()


def members(adata):
    return {name: set(genes) for name, genes in vs.get.programs(adata).groupby("program")["gene"]}


def holding(adata, genes):
    """The program that has most of `genes`."""
    return max(members(adata).items(), key=lambda item: len(item[1] & set(genes)))[0]


def test_planted_genes_form_programs_that_are_named_after_their_heaviest(found, library):
    table = vs.get.programs(found)
    assert table["gene"].is_unique
    assert (table["weight"] > 0).all()
    for name, genes in table.groupby("program"):
        assert name == "+".join(genes["gene"][:3])
        assert genes["weight"].is_monotonic_decreasing
    scores = vs.get.program_scores(found)
    assert (
        list(scores) == list(table["program"].unique()) == list(vs.get.program_summary(found).index)
    )
    stimulated = found.obs["condition"] == "stim"
    assert scores[holding(found, library["PROGRAM_0"].up)].corr(stimulated) > 0.75
    assert scores[holding(found, library["PROGRAM_1"].up)].corr(found.obs["pseudotime"]) > 0.8


def test_genes_are_tested_alone_as_for_programs(cells, found):
    vs.tl.autocorr(cells, obs=[], genes=True)
    table, with_programs = vs.get.autocorr(cells, "genes"), vs.get.autocorr(found, "genes")
    pd.testing.assert_frame_equal(table, with_programs.drop(columns="program"))
    assert len(table) == cells.n_vars
    assert table["zscore"].dropna().is_monotonic_decreasing
    assert (table["pval"].isna() == (table["n_cells"] < 5)).all()
    assert set(table["reason"]) == {"", "detected in fewer than 5 cells"}
    assert with_programs.query("program != ''")["hit"].all()


def test_the_c_prime_of_a_program_is_that_of_its_unranked_score(found):
    edges, scores = (
        found.obsp["vision_neighbors_connectivities"].tocoo(),
        found.obsm["vision_programs"],
    )
    differences = edges.data @ (scores[edges.row] - scores[edges.col]) ** 2
    expected = 1 - differences / (2 * edges.sum() * scores.var(axis=0, ddof=1))
    np.testing.assert_allclose(vs.get.program_summary(found)["c_prime"], expected, atol=1e-4)
    with pytest.raises(vs.InputError, match="no p-value"):
        vs.get.autocorr(found, "programs")


def test_a_saved_library_of_programs_gives_their_scores(found, tmp_path):
    vs.io.write_gmt(vs.get.programs(found), tmp_path / "programs.gmt")
    expected = vs.get.program_scores(found)
    for source in tmp_path / "programs.gmt", vs.get.programs(found):
        scored = vs.tl.score(found, source, copy=True)
        np.testing.assert_allclose(vs.get.scores(scored)[expected.columns], expected, atol=1e-3)


def test_enrichment_is_hypergeometric_among_the_tested_genes(analysed, library):
    table, programs = vs.get.enrichment(analysed), members(analysed)
    tested = set(vs.get.autocorr(analysed, "genes").dropna(subset="pval").index)
    halves = {
        (name, sign): set(genes) & tested
        for name, one in library.items()
        for sign, genes in ((1, one.up), (-1, one.down))
        if genes
    }
    first = table["program"].iloc[0]
    expected = pd.DataFrame(
        [(*key, len(programs[first] & genes), len(genes)) for key, genes in halves.items()],
        columns=["name", "sign", "overlap", "size"],
    ).set_index(["name", "sign"])
    n = len(programs[first])
    expected["pval"] = stats.hypergeom.sf(expected.overlap - 1, len(tested), n, expected["size"])
    expected["fdr"] = stats.false_discovery_control(expected["pval"])
    expected["fold"] = expected.overlap / (n * expected["size"] / len(tested))
    own = table[table["program"] == first].set_index(["name", "sign"])
    assert set(own.index) == set(expected.query("overlap > 0").index)
    columns = ["overlap", "fold", "pval", "fdr"]
    np.testing.assert_allclose(own[columns], expected.loc[own.index, columns], rtol=1e-8)
    random = table[table["name"].str.startswith("RANDOM")]
    assert (random["fdr"] < 0.05).sum() <= 1
    assert table["pval"].min() < 1e-15


def test_hits_go_to_the_program_that_drives_them(cells, library):
    up = library["PROGRAM_1"].up
    vs.tl.analyze(cells, library | {"falling": dict.fromkeys(up, -1)})
    table, program = vs.get.autocorr(cells), holding(cells, up)
    assert table.loc[["PROGRAM_1", "falling"], "program"].tolist() == [program] * 2
    assert table.loc[["PROGRAM_1", "falling"], "opposite"].tolist() == [False, True]
    assert (table.query("~hit")["program"] == "").all()
    summary = vs.get.program_summary(cells).loc[program]
    assert summary["n_hits"] == (table["program"] == program).sum()
    assert summary["top_hit"] == table.index[table["program"] == program][0]
    assert {"PROGRAM_1", "falling (down)"} <= set(summary["description"].split(", "))


def test_programs_are_tested_between_groups_and_conditions(found, library):
    raised = holding(found, library["PROGRAM_0"].up)
    vs.tl.differential(found, "condition")
    table = vs.get.differential(found, "condition", "programs", groups="stim").set_index("name")
    values = vs.get.values(found, raised)
    stim = found.obs["condition"] == "stim"
    u = stats.mannwhitneyu(values[stim], values[~stim]).statistic
    assert table.index[0] == raised
    assert table.loc[raised, "auroc"] == pytest.approx(u / stim.sum() / (~stim).sum(), abs=1e-4)
    vs.tl.compare(found, "condition", sample="donor", reference="ctrl")
    compared = vs.get.compare(found, kind="programs").set_index("name")
    assert compared["effect"].idxmax() == raised
    assert compared.loc[raised, "fdr"] < 1e-3


def test_a_subset_keeps_its_scores_and_tools_score_it_again(found):
    before = vs.get.program_scores(found)
    subset = found[found.obs["cell_type"] != "type0"].copy()
    pd.testing.assert_frame_equal(vs.get.program_scores(subset), before.loc[subset.obs_names])
    with pytest.raises(vs.StaleError, match=r"vs\.tl\.programs"):
        vs.get.programs(subset)
    vs.tl.differential(subset, "condition")
    assert members(subset) == members(found)
    assert set(vs.get.differential(subset, "condition", "programs")["name"]) == set(before)


def test_a_changed_graph_or_edited_scores_make_programs_stale(found):
    vs.tl.differential(found, "condition")
    edited, moved = found.copy(), found.copy()
    edited.obsm["vision_programs"][:, 0] = 0
    moved.obsm["X_pca"] = moved.obsm["X_pca"][::-1].copy()
    for adata in edited, moved:
        with pytest.raises(vs.StaleError):
            vs.get.programs(adata)
        with pytest.raises(vs.StaleError):
            vs.get.differential(adata, "condition", "programs")
        vs.tl.programs(adata)
        assert vs.get.results(adata)["current"].all()


def test_a_shuffled_map_gives_empty_tables_that_can_be_saved(cells, library, tmp_path):
    cells.obsm["X_pca"] = np.random.default_rng(0).permutation(cells.obsm["X_pca"])
    vs.tl.analyze(cells, library)
    vs.io.write_cellxgene(cells, tmp_path / "cells.h5ad")
    read = ad.read_h5ad(tmp_path / "cells.h5ad")
    assert vs.get.program_scores(read).shape == (600, 0)
    for getter in vs.get.programs, vs.get.program_summary, vs.get.enrichment:
        assert getter(read).empty
    assert vs.get.local_correlation(read).empty
    with pytest.raises(vs.NotFoundError, match="No program was found"):
        vs.pl.programs(read)


def test_excluded_genes_stay_out(found, library):
    heaviest = list(vs.get.programs(found)["gene"][:4])
    given = vs.tl.programs(found, exclude=heaviest, copy=True)
    vs.tl.analyze(found, library, exclude=heaviest)
    for adata in given, found:
        assert not set(heaviest) & set(vs.get.programs(adata)["gene"])
        assert set(vs.get.autocorr(adata, "genes").loc[heaviest, "reason"]) == {"excluded"}


@pytest.mark.parametrize("form", ["dense", "csc", "backed", "layer", "one thread"])
def test_the_form_of_the_matrix_does_not_matter(form, cells, found, tmp_path):
    options = {"layer": {"layer": "counts"}, "one thread": {"n_jobs": 1}}.get(form, {})
    if form == "backed":
        cells.write_h5ad(tmp_path / "cells.h5ad")
        cells = ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    elif form == "layer":
        cells.layers["counts"], cells.X = cells.X, np.random.default_rng(0).normal(size=cells.shape)
    elif form != "one thread":
        cells.X = cells.X.toarray() if form == "dense" else sparse.csc_matrix(cells.X)
    vs.tl.programs(cells, **options)
    pd.testing.assert_frame_equal(vs.get.programs(cells), vs.get.programs(found))
    pd.testing.assert_frame_equal(vs.get.program_scores(cells), vs.get.program_scores(found))
    pd.testing.assert_frame_equal(vs.get.expression(cells, "G1"), vs.get.expression(found, "G1"))
    cells.file.close()


def test_genes_indexed_by_id_are_named_by_symbol(cells, found):
    cells.var["feature_name"] = cells.var_names
    cells.var_names = [f"ENSG{i:011}" for i in range(cells.n_vars)]
    cells.var["gene_ids"] = cells.var_names
    vs.tl.programs(cells)
    assert members(cells) == members(found)
    assert vs.get.programs(cells)["var_name"].str.startswith("ENSG").all()


def test_analyze_and_focus_need_no_signatures(cells, found, tmp_path):
    del cells.obsm["X_umap"]
    vs.tl.analyze(cells, embedding="none")
    assert members(cells) == members(found)
    assert {"programs", "autocorr_genes", "differential_programs"} <= set(vs.get.tables(cells))
    assert len(vs.pl.signature(cells, show=False)) == 4
    subset = vs.tl.focus(cells, "cell_type == 'type0'", embedding="none", use_rep="X_pca")
    assert len(vs.get.program_scores(subset)) == subset.n_obs

    cells.obsm["X_umap"] = found.obsm["X_umap"]
    vs.io.write_cellxgene(cells, tmp_path / "cells.h5ad")
    name, scores = next(vs.get.program_scores(cells).items())
    np.testing.assert_array_equal(
        ad.read_h5ad(tmp_path / "cells.h5ad").obs[f"vision_program_{name}"], scores
    )
    sets = pd.read_csv(tmp_path / "cells_gene_sets.csv").groupby("gene_set_name")["gene_symbol"]
    assert {name: set(genes) for name, genes in sets} == members(cells)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_genes": 1}, "min_genes=1"),
        ({"max_fdr": 5}, "between 0 and 1"),
        ({"min_correlation": "high"}, "between 0 and 1"),
        ({"layer": "nope"}, "layer"),
    ],
)
def test_bad_arguments_are_explained_and_write_nothing(cells, options, message):
    with pytest.raises(vs.InputError, match=message):
        vs.tl.programs(cells, **options)
    assert "vision" not in cells.uns


def test_lupus_cells_give_the_known_programs(kang):
    vs.tl.score(kang, vs.datasets.immune_programs())
    vs.tl.programs(kang)
    summary, names = vs.get.program_summary(kang), []
    for genes, signature in [
        (["ISG15", "ISG20", "IFIT1", "IFIT3", "IFI6"], "INTERFERON_RESPONSE"),
        (["S100A8", "S100A9", "CD14", "VCAN"], "CLASSICAL_MONOCYTE"),
        (["CD79A", "MS4A1", "BANK1"], "B_CELL"),
        (["GNLY", "NKG7", "GZMB", "PRF1"], "CYTOTOXICITY"),
    ]:
        names.append(holding(kang, genes))
        assert len(members(kang)[names[-1]] & set(genes)) >= 3
        assert signature in summary.loc[names[-1], "description"].split(", ")
    assert len(set(names)) == 4


def test_the_cerebellum_gives_its_layers(shared):
    adata = ad.read_h5ad(shared / "data/slideseq.h5ad")
    vs.tl.programs(adata, use_rep="spatial")
    layers = ["PCP4", "CAR8", "CALB1"], ["PLP1", "MBP", "MOBP"], ["NEUROD1", "CBLN3", "RBFOX3"]
    names = [holding(adata, genes) for genes in layers]
    assert len(set(names)) == 3
    assert all(
        set(genes) <= members(adata)[name] for genes, name in zip(layers, names, strict=True)
    )
