"""Genes as signatures name them, against genes as matrices name them."""

import numpy as np
import pytest

import vision_sc as vs


@pytest.fixture
def truth(cells, library):
    return vs.tl.score(cells, library, copy=True).obsm["vision_scores"]


def with_ensembl_ids(cells, column, version=""):
    cells.var[column] = cells.var_names.astype("category")
    cells.var_names = [f"ENSG{i:011}{version}" for i in range(cells.n_vars)]


def test_case_is_ignored_second(cells, library, truth):
    cells.var_names = cells.var_names.str.lower()
    vs.tl.score(cells, library)
    np.testing.assert_array_equal(cells.obsm["vision_scores"], truth)
    cells.var_names = ["Abc", "ABC", *cells.var_names[2:]]
    vs.tl.score(cells, {"a": ["Abc"], "b": ["ABC"]}, min_genes=1, min_detected=0)
    assert [vs.get.genes(cells, name)["var_name"].item() for name in "ab"] == ["Abc", "ABC"]


@pytest.mark.parametrize("column", ["feature_name", "whatever"])
@pytest.mark.parametrize("named", [True, False])
def test_symbols_are_found_in_var(cells, library, truth, column, named):
    with_ensembl_ids(cells, column, ".4")
    cells.var["biotype"] = "protein_coding"
    vs.tl.score(cells, library, gene_symbols=column if named else None)
    np.testing.assert_array_equal(cells.obsm["vision_scores"], truth)
    vs.tl.importance(cells)
    assert set(vs.get.importance(cells, "PROGRAM_0").index) <= set(library["PROGRAM_0"].up)


@pytest.mark.parametrize(("ours", "theirs"), [(".4", ""), ("", ".9"), (".4", ".9")])
def test_ensembl_versions_are_ignored(cells, library, truth, ours, theirs):
    with_ensembl_ids(cells, "symbol", ours)
    vs.tl.score(cells, [f"ENSG{int(gene[1:]):011}{theirs}" for gene in library["PROGRAM_0"].up])
    np.testing.assert_allclose(cells.obsm["vision_scores"][:, 0], truth[:, 0])


@pytest.mark.parametrize("order", [1, -1])
def test_the_more_detected_namesake_is_used(cells, order):
    with_ensembl_ids(cells, "symbol")
    rare, common = np.argsort(cells.X.getnnz(axis=0))[[700, -1]]
    cells.var["symbol"] = np.where(np.isin(np.arange(cells.n_vars), [rare, common]), "TWIN", None)
    winner, cells = cells.var_names[common], cells[:, ::order].copy()
    vs.tl.score(cells, ["TWIN"], min_genes=1)
    assert vs.get.genes(cells, vs.get.signatures(cells).index[0])["var_name"].item() == winner
    np.testing.assert_array_equal(*vs.get.expression(cells, ["TWIN", winner]).T.to_numpy())


def test_every_signature_and_gene_is_accounted_for(cells):
    by_detection = cells.var_names[np.argsort(cells.X.getnnz(axis=0))]
    a, b, c, silent = *by_detection[-3:], by_detection[0]
    library = {
        "kept": vs.io.Signature((a, a.lower(), b, silent, "NOPE"), (b.lower(), c), "text", "mine"),
        "dropped": vs.io.Signature((a, "NOPE")),
    }
    vs.tl.score(cells, library, min_genes=2)
    table = vs.get.signatures(cells)
    assert table.loc["kept"].tolist() == [7, 2, 1, 1, True, "", "mine", "text"]
    assert "1 of 2 genes" in table.loc["dropped", "reason"]
    assert vs.get.genes(cells, "kept")["reason"].tolist() == [
        *("", "listed twice", "both up and down", "detected in too few cells"),
        *("not in the matrix", "both up and down", ""),
    ]
    with pytest.raises(vs.NotFoundError, match="was not scored: 1 of 2 genes"):
        vs.get.scores(cells, "dropped")
    with pytest.raises(KeyError, match="Did you mean 'kept'"):
        vs.get.scores(cells, "kpet")


def test_no_match_shows_both_sides(cells):
    with pytest.raises(vs.InputError, match=r"is in X.*'1234'.*'G0'.*gene_symbols="):
        vs.tl.score(cells, {"entrez": ["1234", "5678"]})


def test_a_matrix_cut_to_variable_genes_is_called_out(cells, library):
    cells.raw = cells
    cut = cells[:, :400].copy()
    cut.var["highly_variable"] = True
    with pytest.warns(vs.VisionWarning, match="cut to highly variable genes: pass use_raw=True"):
        vs.tl.score(cut, library, use_raw=False)
