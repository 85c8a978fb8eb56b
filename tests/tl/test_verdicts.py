"""The default test on public data: what is there is found, and nothing else."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import vision_sc as vs

LINEAGES = [
    *("T_CELL", "B_CELL", "CYTOTOXICITY", "NK_CELL", "CLASSICAL_MONOCYTE"),
    *("NONCLASSICAL_MONOCYTE", "DENDRITIC_CELL", "MHC_CLASS_II"),
]


def decoys(adata, n, sizes):
    """Rare, abundant, signed and plain sets. They go by detection, and the test's bins by mean."""
    rng, counts = np.random.default_rng(0), adata.X.getnnz(axis=0)
    order = adata.var_names.to_numpy()[np.argsort(counts, kind="stable")]
    order = order[(counts < 0.001 * adata.n_obs).sum() :]
    sets = {}
    for i in range(n):
        size, kind = rng.choice(sizes), ["rare", "abundant", "signed", "any"][i % 4]
        pool = {"rare": order[:2000], "any": order}.get(kind, order[-2000:])
        genes = rng.choice(pool, size, replace=False)
        up, down = np.split(genes, [size // 2 if kind == "signed" else size])
        sets[f"{kind} {i}"] = vs.io.Signature(tuple(up), tuple(down))
    return sets


@pytest.mark.parametrize(("name", "b_cells"), [("kang2018", "B"), ("citeseq_pbmc", "B cells")])
def test_lineages_are_found_among_decoys(shared, name, b_cells):
    adata = ad.read_h5ad(shared / f"data/{name}.h5ad")
    known = {key: vs.datasets.immune_programs()[key] for key in LINEAGES}
    random = decoys(adata, 2400, [5, 5, 10, 10, 20, 50, 50, 200, 1000])
    vs.tl.score(adata, known | random)
    vs.tl.autocorr(adata, obs=[])
    table = vs.get.autocorr(adata)
    assert set(table.index[:8]) == set(LINEAGES)
    assert 8 <= table["hit"].sum() <= 10  # at FDR 0.05, 0.4 decoys are expected beside eight hits
    pvalues = table.loc[list(random), "pval"]
    rates = (pvalues < 0.05).groupby(lambda name: name.split()[0]).mean()
    assert rates.max() <= 0.07
    assert rates.drop("rare").min() >= 0.02  # the test is cautious with the rarest genes
    assert (pvalues < 0.001).mean() <= 0.0025

    vs.tl.differential(adata, "cell_type", obs=[])
    markers = vs.get.differential(adata, "cell_type")
    assert markers.query("group == @b_cells and hit")["name"].iloc[0] in ("B_CELL", "MHC_CLASS_II")
    assert markers.set_index(["group", "name"]).loc[(b_cells, "B_CELL"), "fdr_random"] < 1e-4
    assert (markers.loc[markers["name"].isin(random), "pval_random"] < 0.05).mean() < 0.07


def test_long_lists_of_the_rarest_genes_are_calibrated(shared):
    adata, rng = ad.read_h5ad(shared / "data/citeseq_pbmc.h5ad"), np.random.default_rng(0)
    rarest = adata.var_names[adata.X.getnnz(axis=0) == 2].to_numpy()
    vs.tl.score(adata, {str(i): list(rng.choice(rarest, 200, replace=False)) for i in range(400)})
    vs.tl.autocorr(adata, obs=[])
    assert (vs.get.autocorr(adata)["pval"] < 0.05).mean() < 0.07


def test_a_shuffled_map_has_no_hit(kang, hallmark):
    vs.tl.score(kang, [hallmark, vs.datasets.immune_programs()])
    for seed in range(3):
        kang.obsm["X_pca"] = np.random.default_rng(seed).permutation(kang.obsm["X_pca"])
        vs.tl.autocorr(kang, obs=[])
        assert not vs.get.autocorr(kang)["hit"].any()


def test_the_layers_of_the_cerebellum_come_before_every_decoy(shared):
    adata = ad.read_h5ad(shared / "data/slideseq.h5ad")
    known = {
        "Purkinje": ["PCP4", "CAR8", "PCP2", "CALB1", "ITPR1", "PVALB"],
        "oligodendrocyte": ["PLP1", "MBP", "MOBP", "MAL", "CNP", "MAG"],
    }
    vs.tl.score(adata, [known, decoys(adata, 200, [6, 20])])
    vs.tl.autocorr(adata, use_rep="spatial", obs=[])
    top = vs.get.autocorr(adata).head(2)
    assert set(top.index) == set(known)
    assert (top["pval"] < 3e-5).all()


def test_cell_types_are_inherited_in_the_embryo(shared):
    obs = pd.read_csv(shared / "data/trees/embryo_cells.tsv", sep="\t", index_col=0)
    adata = ad.AnnData(obs=obs.assign(shuffled=np.random.default_rng(0).permutation(obs)[:, 0]))
    vs.pp.tree(adata, shared / "data/trees/embryo_tree.newick")
    vs.tl.autocorr(adata, neighbors_key="vision_tree")
    assert vs.get.autocorr(adata, "obs").loc["Cell_Type", "pval"] < 1e-10
    assert vs.get.autocorr(adata, "obs").loc["shuffled", "pval"] > 0.01


def test_one_true_column_is_a_hit_among_hundreds(cells):
    noise = np.random.default_rng(0).normal(size=(cells.n_obs, 300))
    cells.obs = cells.obs[["pseudotime"]].join(pd.DataFrame(noise, cells.obs_names).add_prefix("x"))
    vs.tl.autocorr(cells)
    assert list(vs.get.autocorr(cells, "obs").query("hit").index) == ["pseudotime"]


@pytest.mark.parametrize("graph", ["everyone", "pairs", "star", "five cells"])
def test_odd_graphs_give_no_hit_and_no_warning(cells, library, graph):
    n, i = 200, np.arange(200)
    weights = {
        "everyone": np.ones((n, n)),
        "pairs": i[:, None] // 2 == i // 2,
        "star": np.minimum.outer(i, i) == 0,
        "five cells": (abs(i[:, None] - i) == 1) & (np.maximum.outer(i, i) < 5),
    }[graph]
    adata = cells[:n].copy()
    adata.obsp["odd"] = sparse.csr_matrix(weights, dtype=float)
    vs.tl.score(adata, library)
    vs.tl.autocorr(adata, obsp="odd")
    for kind in "signatures", "obs":
        table = vs.get.autocorr(adata, kind)
        assert not table["hit"].any()
        assert (table["pval"].isna() == (table["reason"] != "")).all()


def test_a_set_of_one_gene_has_no_random_sets(analysed):
    gene = vs.get.importance(analysed, "PROGRAM_0").idxmax()
    vs.tl.score(analysed, {"one": [gene]}, min_genes=1)
    vs.tl.autocorr(analysed, obs=[])
    assert vs.get.autocorr(analysed).loc["one", "hit"]
    with pytest.raises(vs.NotFoundError, match="no two genes"):
        vs.get.null(analysed, "one")
