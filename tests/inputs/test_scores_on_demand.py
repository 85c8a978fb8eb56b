"""Above the budget only the strongest scores are held, and nothing else shows it."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc._core.expression.blocks import Blocks
from vision_sc._inputs import _scores
from vision_sc._utils._parallel import spans


@pytest.fixture(scope="module")
def whole_and_partial():
    whole, library = vs.datasets.simulate(300, n_genes=800, n_signatures=200)
    partial = whole.copy()
    with pytest.MonkeyPatch.context() as patch:
        for adata, budget in [(whole, None), (partial, 1e-4)]:
            patch.setattr(vs.settings, "max_scores_memory", budget)
            vs.tl.analyze(adata, library, within="donor")
            vs.tl.compare(adata, "condition", sample="donor")
    return whole, partial


def test_every_table_and_score_is_the_same(whole_and_partial, tmp_path):
    whole, partial = whole_and_partial
    partial.write_h5ad(tmp_path / "a.h5ad")
    for adata in (partial, ad.read_h5ad(tmp_path / "a.h5ad", backed="r")):
        tables = vs.get.tables(adata)
        for name, expected in vs.get.tables(whole).items():
            pd.testing.assert_frame_equal(tables[name], expected, obj=name, atol=1e-6)
        pd.testing.assert_frame_equal(vs.get.scores(adata), vs.get.scores(whole))
    pd.testing.assert_frame_equal(vs.get.scores(partial[5:9]), vs.get.scores(whole[5:9]))


def test_the_strongest_are_held(whole_and_partial):
    whole, partial = whole_and_partial
    strongest = vs.get.scores(whole, vs.get.autocorr(whole).index[:100])
    np.testing.assert_array_equal(partial.obsm["vision_scores"], strongest)
    assert whole.obsm["vision_scores"].shape == (300, 200)


def test_the_report_computes_the_others(whole_and_partial, tmp_path):
    pages = [vs.report.write(a, tmp_path / f"{i}.html") for i, a in enumerate(whole_and_partial)]
    raw = [[line for line in page.read_text().splitlines() if '">r' in line[:50]] for page in pages]
    assert raw[0] and raw[0] == raw[1]


def test_no_score_is_computed_from_an_edited_matrix(whole_and_partial):
    adata = whole_and_partial[1].copy()
    names = vs.get.autocorr(adata).index
    adata.X.data[:50] += 5
    assert vs.get.scores(adata, names[0]).shape == (300, 1)
    with pytest.raises(vs.StaleError, match="matrix changed"):
        vs.get.scores(adata, names[-1])


@pytest.fixture
def passes(monkeypatch):
    """The labels of the passes over a matrix, as they are made."""
    labels, make = [], Blocks._run
    monkeypatch.setattr(Blocks, "_run", lambda *a: labels.append(a[3]) or make(*a))
    return labels


def test_the_default_analysis_makes_few_passes_and_no_copy(passes, monkeypatch):
    for copy in "expression.gene_major.GeneMajor.build", "graph.folded.FoldedGraph.of":
        monkeypatch.setattr(f"vision_sc._core.{copy}", None)
    for n_signatures in 20, 400:
        passes.clear()
        vs.tl.analyze(*vs.datasets.simulate(300, n_genes=800, n_signatures=n_signatures))
        assert len(passes) == 7  # with one for the depth of counts


def test_only_ranks_take_more_passes_for_more_signatures(
    whole_and_partial, passes, monkeypatch, tmp_path
):
    adata = whole_and_partial[1].copy()
    monkeypatch.setattr(vs.settings, "max_scores_memory", 1e-4)  # 64 signatures a pass
    vs.tl.components(adata)
    vs.tl.modules(adata, max_fdr=1.1)
    vs.io.write_cellxgene(adata, tmp_path / "a.h5ad")
    assert passes == ["Components", "Modules", "Scores"]
    assert vs.get.modules(adata)["module"].nunique() > 3


@pytest.mark.parametrize("size", [1, 7, 64, 150])
def test_each_window_is_scored_once_in_any_order(whole_and_partial, passes, monkeypatch, size):
    whole, partial = whole_and_partial
    monkeypatch.setattr(vs.settings, "max_scores_memory", 4 * 300 * 130e-9)
    which = np.random.default_rng(0).permutation(200)
    source, parts = _scores.stored(partial).source(which), spans(200, size)
    for number in np.random.default_rng(size).permutation(len(parts)):
        expected = whole.obsm["vision_scores"][:, which[parts[number]]].T
        np.testing.assert_array_equal(source(parts[number]), expected)
    assert passes == ["Scores"] * 2
    assert not source.pieces
