"""Spellings of genes, genes that are left out, and orthologs."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import vision_sc as vs

MHC = ["HLA-DRA", "HLA-DRB1", "HLA-DQA1", "HLA-A", "HLA-B", "CD74"]
ORTHOLOGS = pd.DataFrame(
    [
        *[("HLA-DRA", "H2-Ea"), ("HLA-DRB1", "H2-Eb1"), ("HLA-DQA1", "H2-Aa")],
        *[("HLA-A", "H2-K1"), ("HLA-A", "H2-D1"), ("HLA-B", "H2-K1"), ("TP53", None)],
    ],
    columns=["human", "mouse"],
)


def cells_with(genes, **var):
    counts = np.random.default_rng(0).poisson(3, (30, len(genes))).astype(np.float32)
    return ad.AnnData(counts, var=pd.DataFrame(var, index=genes))


def matched(adata, genes, **options):
    vs.tl.score(adata, {"set": genes}, min_genes=1, **options)
    table = vs.get.genes(adata, "set")
    return table.loc[table["used"], "var_name"].tolist()


@pytest.fixture
def mouse():
    return cells_with(["H2-Eb1", "H2-Aa", "H2-K1", "H2-D1", "Cd74", "Actb", "Cd3e"])


def test_names_as_r_writes_them_match_both_ways():
    usual, of_r = ["HLA-DRA", "NKX2-1", "2810417H13Rik"], ["HLA.DRA", "NKX2.1", "X2810417H13Rik"]
    assert matched(cells_with(usual), of_r) == usual
    assert matched(cells_with(of_r), usual) == of_r


def test_the_exact_spelling_wins():
    assert matched(cells_with(["A-1", "A.1", "B"]), ["A.1"]) == ["A.1"]
    assert matched(cells_with(["A-1", "A.1", "B"]), ["A-1"]) == ["A-1"]


@pytest.mark.parametrize("dtype", ["int64", "Int64", "float64", "float32", "category", "str"])
def test_entrez_ids_match_a_column_of_numbers(dtype):
    adata = cells_with(["TP53", "CD4", "CD8A"], n_cells=[925, 920, 7157])
    last = np.nan if dtype in ("Int64", "float64", "float32") else 925
    adata.var["entrez_id"] = pd.Series([7157, 920, last], adata.var_names).astype(dtype)
    assert matched(adata, ["7157", "920"]) == ["TP53", "CD4"]
    if dtype not in ("category", "str"):
        assert vs.get.genes(adata, "set")["symbol"].tolist() == ["TP53", "CD4"]


def test_counts_in_var_are_no_entrez_ids():
    with pytest.raises(vs.InputError, match="No gene"):
        matched(cells_with(["TP53", "CD4"], n_cells=[920, 7157]), ["7157", "920"])


def test_a_gmt_without_descriptions_keeps_its_first_genes(shared):
    adata = cells_with(["AA1", "AA2", "AA3", "BB1", "BB2", "BB3"])
    vs.tl.score(adata, shared / "cases/no_description.gmt", min_genes=1)
    assert vs.get.genes(adata, "Alpha").index.tolist() == ["AA1", "AA2", "AA3"]
    assert vs.get.genes(adata, "Beta").index.tolist() == ["BB1", "BB2", "BB3"]
    adata = cells_with(["AA2", "AA3", "BB2", "BB3"])
    vs.tl.score(adata, shared / "cases/no_description.gmt", min_genes=1)
    assert vs.get.signatures(adata)["description"].tolist() == ["AA1", "BB1"]


@pytest.mark.parametrize(
    ("exclude", "gone"),
    [
        ("malat1", ["MALAT1"]),
        (["MT-*", "MALAT1"], ["MT-CO1", "MALAT1"]),
        ("RP[SL]*", ["RPL3", "RPS6KA1"]),
        (r"^RP[SL]\d+$", ["RPL3"]),
        ("mt", ["MT-CO1"]),
        ("M*", ["MT-CO1", "MTOR", "MALAT1"]),
    ],
)
def test_exclude_takes_names_patterns_and_columns(exclude, gone):
    genes = ["MT-CO1", "MTOR", "RPL3", "RPS6KA1", "MALAT1", "CD4"]
    ids = [f"ENSG0000000000{i}" for i in range(6)]
    notes = [f"made of {gene}" for gene in genes]
    adata = cells_with(ids, symbol=genes, mt=[True] + [False] * 5, description=notes)
    kept = [one for one, gene in zip(ids, genes, strict=True) if gene not in gone]
    assert matched(adata, ids, exclude=exclude) == kept
    assert (vs.get.genes(adata, "set")["reason"] == "excluded").sum() == len(gone)
    without = vs.tl.score(adata, {"set": kept}, min_genes=1, copy=True)
    assert vs.get.scores(adata).equals(vs.get.scores(without))


def test_an_entry_that_excludes_nothing_is_named(mouse):
    with pytest.warns(UserWarning, match="'Rp\\*'"):
        matched(mouse, ["Cd74", "Actb"], exclude=["Actb", "Rp*"])
    mouse.obsm["X_pca"] = mouse.X[:, :3]
    vs.tl.autocorr(mouse, obs=[], test="paper", n_null=10)  # and only once


def test_orthologs_carry_mhc_genes_to_the_mouse(mouse):
    assert matched(mouse, MHC[4:]) == ["Cd74"]
    assert matched(mouse, MHC, orthologs=ORTHOLOGS) == ["H2-Eb1", "H2-Aa", "H2-K1", "H2-D1", "Cd74"]
    table = vs.get.genes(mouse, "set")
    assert table.loc["HLA-A", "symbol"].tolist() == ["H2-K1", "H2-D1"]
    assert table.loc[["HLA-DRA", "HLA-B"], "reason"].tolist() == [
        "not in the matrix",
        "listed twice",
    ]


def test_orthologs_keep_signs_and_weights_through_rescoring(mouse):
    human = {"set": {"HLA.DRB1": 3, "CD74": 1, "HLA-A": -2}}
    direct = {"set": {"H2-Eb1": 3, "Cd74": 1, "H2-K1": -2, "H2-D1": -2}}
    vs.tl.score(mouse, human, orthologs=ORTHOLOGS, min_genes=1)
    before, subset = vs.get.genes(mouse, "set"), mouse[:20].copy()
    vs.tl.importance(subset)
    assert vs.get.genes(subset, "set").equals(before)
    expected = vs.get.scores(vs.tl.score(subset, direct, min_genes=1, copy=True))
    assert vs.get.scores(subset).equals(expected)


def test_a_table_of_orthologs_has_many_forms(mouse, tmp_path):
    ORTHOLOGS.to_csv(tmp_path / "numbered.csv")
    ORTHOLOGS.to_csv(tmp_path / "bare.tsv", sep="\t", header=False, index=False)
    ORTHOLOGS.to_excel(tmp_path / "book.xlsx", index=False)
    by_human = ORTHOLOGS.set_index("human")
    forms = [ORTHOLOGS[["mouse", "human"]], by_human, by_human["mouse"], *tmp_path.iterdir()]
    forms.append(ORTHOLOGS.groupby("human")["mouse"].agg(list).to_dict())
    expected = matched(mouse, MHC, orthologs=ORTHOLOGS)
    for form in forms:
        assert matched(mouse, MHC, orthologs=form) == expected


def test_results_go_when_other_genes_are_excluded_from_their_null(cells, library):
    one = {"PROGRAM_0": library["PROGRAM_0"]}
    others = cells.var_names.difference(list(one["PROGRAM_0"].coefficients()))
    vs.tl.score(cells, one)
    vs.tl.autocorr(cells, obs=[], n_null=100)
    scores = vs.get.scores(cells)
    vs.tl.score(cells, one, exclude=others[:5])
    assert vs.get.scores(cells).equals(scores)
    with pytest.raises(vs.NotFoundError):
        vs.get.autocorr(cells)


@pytest.mark.parametrize("test", ["matched", "paper"])
def test_excluded_genes_stay_out_of_the_null(cells, library, test):
    one = {"set": library["PROGRAM_0"]}
    others = ~cells.var_names.isin(list(one["set"].coefficients())) & (np.arange(1500) % 3 == 0)
    cells.X = np.log1p(cells.X.toarray())
    changed = cells.copy()
    changed.X[:, others] = np.random.default_rng(0).permutation(cells.X[:, others])

    def null(adata, exclude):
        vs.tl.score(adata, one, method="none", transform="none", exclude=exclude)
        vs.tl.autocorr(adata, obs=[], test=test, n_null=200)
        return vs.get.null(adata, "set")

    left_out = cells.var_names[others]
    np.testing.assert_allclose(null(changed, left_out), null(cells, left_out), atol=1e-5)
    assert not np.allclose(null(changed, None), null(cells, None), atol=1e-3)


def test_excluded_genes_stay_out_of_programs(cells, library):
    vs.tl.programs(cells)
    strongest = vs.get.programs(cells)["gene"][:5]
    vs.tl.score(cells, library, exclude=strongest)
    vs.tl.programs(cells)
    assert len(vs.get.programs(cells))
    assert not vs.get.programs(cells)["gene"].isin(strongest).any()
