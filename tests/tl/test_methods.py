"""Weights and methods, through the public functions."""

import anndata as ad
import numpy as np
import oracle
import pandas as pd
import pytest
import score_oracles

import vision_sc as vs
from vision_sc import InputError
from vision_sc._core.scoring.methods import METHODS

EVERY_GENE = {"min_genes": 1, "min_detected": 0}


@pytest.fixture
def weighted(library):
    rng = np.random.default_rng(0)
    return {
        name: vs.io.Signature(one.up, one.down, weights=rng.lognormal(size=len(one.up + one.down)))
        for name, one in library.items()
    }


def weights_of(adata, signatures):
    table = pd.DataFrame([one.coefficients() for one in signatures.values()])
    return table.reindex(columns=adata.var_names).fillna(0).to_numpy()


@pytest.mark.parametrize("method", METHODS)
def test_each_method_follows_its_formula_in_memory_and_on_disk(cells, weighted, method, tmp_path):
    cells, ranks = cells[:40].copy(), {"max_rank": 200} if "ucell" in method else {}
    cells.X = np.log1p(cells.X)
    ad.AnnData(cells.X, var=cells.var[[]]).write_h5ad(tmp_path / "cells.h5ad")
    w = weights_of(cells, weighted)
    w = w if METHODS[method].weighted else np.sign(w)
    expected = score_oracles.scores(oracle.dense(cells.X), w, method, 200)
    for adata in cells, ad.read_h5ad(tmp_path / "cells.h5ad", backed="r"):
        vs.tl.score(adata, weighted, method=method, **ranks, **EVERY_GENE)
        np.testing.assert_allclose(vs.get.scores(adata), expected, rtol=1e-4, atol=1e-4)
    adata.file.close()


def test_weights_count_by_size_but_not_by_scale(cells, library, weighted):
    def scores(signatures, **options):
        return vs.get.scores(vs.tl.score(cells, signatures, copy=True, **options))

    found = scores(weighted)
    assert found.attrs["weighted"]
    assert np.abs(found - scores(library)).max().min() > 0.1
    assert scores(weighted, weighted=False).equals(scores(library))
    assert not scores(weighted, weighted=False).attrs["weighted"]
    tiny = {
        name: vs.io.Signature(one.up, one.down, weights=1e-60 * np.array(one.weights))
        for name, one in weighted.items()
    }
    np.testing.assert_allclose(scores(tiny), found, atol=1e-5)


def test_importance_and_halves_carry_the_weights(cells, weighted):
    vs.tl.score(cells, weighted, **EVERY_GENE)
    vs.tl.importance(cells)
    name = next(name for name, one in weighted.items() if one.down)
    w = pd.Series(weighted[name].coefficients())
    assert vs.get.genes(cells, name)["weight"].equals(w)
    z = pd.DataFrame(oracle.standardise(oracle.log_normalise(cells.X)), columns=cells.var_names)
    score = z[w.index] @ w / np.sqrt(w @ w)
    expected = z[w.index].apply(score.cov) * w / np.sqrt((w**2).mean())
    np.testing.assert_allclose(vs.get.importance(cells, name)[w.index], expected, atol=1e-4)
    down = -w[w < 0]
    half = vs.get.scores(cells, name, part="down")[name]
    np.testing.assert_allclose(half, z[down.index] @ down / np.sqrt(down @ down), atol=1e-4)


@pytest.mark.parametrize("method", ["ulm", "aucell", "ucell", "znorm_rows_then_columns"])
def test_every_later_step_works_with_a_method(cells, weighted, method, tmp_path):
    vs.tl.analyze(cells, weighted, method=method, groupby="cell_type", obs=[], n_null=200)
    vs.tl.compare(cells, "condition", sample="donor", reference="ctrl")
    assert vs.get.autocorr(cells).index[0].startswith("PROGRAM")
    changed = vs.get.compare(cells).query("hit")["name"]
    assert "PROGRAM_0" in set(changed)
    assert changed.str.startswith("PROGRAM").all()
    assert vs.get.values(cells, "PROGRAM_0").attrs["unit"] == METHODS[method].unit

    cells.write_h5ad(tmp_path / "cells.h5ad")
    subset = ad.read_h5ad(tmp_path / "cells.h5ad")[:300].copy()
    fresh = vs.tl.score(subset, weighted, method=method, copy=True)
    vs.tl.importance(subset)  # scores again, with the stored method and weights
    assert vs.get.scores(subset).equals(vs.get.scores(fresh))


def test_focus_keeps_the_way_of_scoring(cells, weighted):
    options = {"method": "aucell", "max_rank": 300, "exclude": "G1*"}
    vs.tl.score(cells, weighted, **options)
    subset = vs.tl.focus(cells, "condition == 'stim'", embedding="none", obs=[], n_null=100)
    fresh = vs.tl.score(subset, weighted, **options, copy=True)
    assert vs.get.scores(subset).equals(vs.get.scores(fresh))


@pytest.mark.parametrize("method", ["vision", "ucell", "znorm_rows"])
def test_the_papers_null_fits_weighted_random_sets_and_finds_a_program(cells, weighted, method):
    rng = np.random.default_rng(1)
    genes = cells.var_names[np.ravel((cells.X > 0).sum(axis=0)) > 0]
    decoys = {
        f"decoy {i}": dict(zip(rng.choice(genes, 40, False), rng.lognormal(size=40), strict=True))
        for i in range(600)
    }
    vs.tl.score(cells, decoys | {"real": weighted["PROGRAM_0"]}, method=method)
    vs.tl.autocorr(cells, obs=[], test="paper", n_null=1000)
    pvalues = vs.get.autocorr(cells)["pval"]
    assert pvalues.pop("real") < 0.01
    assert 0.02 < (pvalues < 0.05).mean() < 0.08
    assert (pvalues < 0.005).mean() < 0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "UCell"}, "ucell"),
        ({"max_rank": 100}, "aucell"),
        ({"method": "ucell", "max_rank": 1}, "at least 2"),
        ({"exclude": "^RP[SL"}, "not a regular expression"),
        ({"exclude": "*"}, "exclude"),
        ({"orthologs": pd.DataFrame([["a", "b", "c"]])}, "two columns"),
        ({"orthologs": {}}, "no row holds two genes"),
    ],
)
def test_bad_options_are_named(cells, library, options, message):
    with pytest.raises((InputError, vs.NotFoundError), match=message):
        vs.tl.analyze(cells, library, **options)
    assert "vision" not in cells.uns
