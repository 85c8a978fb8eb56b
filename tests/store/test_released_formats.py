"""Files that a release wrote must open, whole, in every later release.

`data/format<N>.h5ad` holds simulated cells with every kind of result. `data/format<N>.json` holds
what the getters gave when it was written. None of these files ever changes.
"""

import json
from pathlib import Path

import anndata as ad
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc._store._migrations import FORMAT

DATA = Path(__file__).parents[1] / "data"
GETTERS = {
    "scores": lambda a: vs.get.scores(a).head(),
    "signatures": vs.get.signatures,
    "genes": lambda a: vs.get.genes(a, "T/NK"),
    "importance": lambda a: vs.get.importance(a, "PROGRAM_0").to_frame(),
    "autocorr": lambda a: vs.get.autocorr(a, neighbors_key="vision_neighbors"),
    "autocorr on the trajectory": lambda a: vs.get.autocorr(a, neighbors_key="vision_trajectory"),
    "autocorr of obs on the tree": lambda a: vs.get.autocorr(a, "obs", neighbors_key="vision_tree"),
    "autocorr of proteins": lambda a: vs.get.autocorr(a, "proteins"),
    "null": lambda a: pd.DataFrame({"null": vs.get.null(a, "PROGRAM_0")[::10]}),
    "differential": lambda a: vs.get.differential(a, "condition", reference="rest"),
    "differential of obs": lambda a: vs.get.differential(a, "condition", "obs", reference="ctrl"),
    "components": lambda a: vs.get.components(a).iloc[:, :3],
    "modules": vs.get.modules,
    "audit": vs.get.audit,
    "stability": vs.get.stability,
    "compare": vs.get.compare,
    "sample_means": lambda a: vs.get.sample_means(a, "PROGRAM_0"),
}
#: Format 2's library is larger than the 100 signatures that its table holds.
GETTERS_2 = GETTERS | {
    "scores": lambda a: vs.get.scores(a).iloc[:3, ::6],
    "null": lambda a: pd.DataFrame({"null": vs.get.null(a, "PROGRAM_0", neighbors_key="paper")}),
    "concordance with slides": lambda a: vs.get.autocorr(a, neighbors_key="tissue"),
    "the paper's test": lambda a: vs.get.autocorr(a, neighbors_key="paper"),
    "autocorr of genes": lambda a: vs.get.autocorr(a, "genes", neighbors_key="vision_neighbors"),
    "autocorr of outside scores": lambda a: vs.get.autocorr(a, "external"),
    "programs": vs.get.programs,
    "program_scores": lambda a: vs.get.program_scores(a).head(),
    "program_summary": vs.get.program_summary,
    "enrichment": vs.get.enrichment,
    "differential of programs": lambda a: vs.get.differential(a, "cell_type", "programs"),
    "compare of programs": lambda a: vs.get.compare(a, kind="programs"),
}
FORMATS = {1: GETTERS, 2: GETTERS_2}


@pytest.fixture
def old():
    return ad.read_h5ad(DATA / "format1.h5ad")


@pytest.mark.parametrize(("number", "name"), [(n, name) for n in FORMATS for name in FORMATS[n]])
def test_every_result_reads_as_it_did(number, name):
    expected = json.loads((DATA / f"format{number}.json").read_text(encoding="utf-8"))[name]
    found = FORMATS[number][name](ad.read_h5ad(DATA / f"format{number}.h5ad")).reset_index()
    assert len(found)
    expected = pd.DataFrame(expected).astype(found.dtypes[list(expected)])
    pd.testing.assert_frame_equal(
        found[list(expected)], expected, check_names=False, check_column_type=False
    )


def test_todays_format_has_a_file():
    assert ad.read_h5ad(DATA / f"format{FORMAT}.h5ad").uns["vision"]["format"] == FORMAT


@pytest.mark.parametrize("number", FORMATS)
def test_work_goes_on_from_it(number, tmp_path):
    old = ad.read_h5ad(DATA / f"format{number}.h5ad")
    assert vs.get.results(old)["current"].all()
    vs.report.write(old, tmp_path / "report.html")
    subset = old[:60].copy()
    for key in ("vision_neighbors", "vision_trajectory", "vision_tree"):
        vs.tl.autocorr(subset, neighbors_key=key, n_null=20)
        assert vs.get.autocorr(subset)["c_prime"].notna().all()


def test_old_results_name_their_test_and_survive_a_tool_and_a_file(old, tmp_path):
    tests = vs.get.parameters(old).query("name == 'test'")
    assert set(tests["value"]) == {"paper"} and {"autocorr", "differential"} <= set(tests["step"])
    assert old.uns["vision"]["format"] == 1
    before = vs.get.tables(old)
    vs.tl.components(old)
    old.write_h5ad(tmp_path / "new.h5ad")
    new = ad.read_h5ad(tmp_path / "new.h5ad")
    assert new.uns["vision"]["format"] == 2
    for name, table in vs.get.tables(new).items():
        pd.testing.assert_frame_equal(table, before.pop(name), atol=1e-5)
    assert not before


def test_what_had_changed_before_the_migration_is_stale(old):
    old.obsm["X_pca"] = old.obsm["X_pca"][::-1]
    with pytest.raises(vs.StaleError, match="X_pca"):
        vs.get.modules(old)
