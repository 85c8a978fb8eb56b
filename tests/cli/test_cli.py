import subprocess
import sys
import urllib.request

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc.cli import main


@pytest.fixture
def folder(cells, library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells.write_h5ad("cells.h5ad")
    vs.io.write_gmt(library, "a.gmt")
    return tmp_path


def analyze(options="", source="cells.h5ad"):
    return main(f"analyze {source} --signatures a.gmt --out out --n-null 500 {options}".split())


def test_demo(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    assert "MHC_CLASS_II" in capsys.readouterr().out
    assert (tmp_path / "report.html").stat().st_size > 100_000
    markers = pd.read_csv(tmp_path / "differential_signatures.csv")
    assert markers.query("group == 'CD19+ B'")["name"].iloc[0] == "B_CELL"


def test_without_signatures_the_command_finds_programs(folder, capsys):
    comparison = "--condition condition --sample donor"
    assert main(f"analyze cells.h5ad --out out {comparison}".split()) == 0
    summary = pd.read_csv("out/program_summary.csv")
    assert summary["program"][0] in capsys.readouterr().out
    for table in "differential_programs", "compare_programs":
        assert set(pd.read_csv(f"out/{table}.csv")["name"]) == set(summary["program"])
    assert len(pd.read_csv("out/programs.csv")) == summary["n_genes"].sum()
    assert analyze("--no-programs --report none") == 0
    assert not (folder / "out/programs.csv").exists()


def test_analyze_writes_what_the_api_gives(folder, analysed, capsys):
    comparison = "--condition condition --sample donor --compare-in cell_type --reference ctrl"
    assert analyze(f"--proteins protein {comparison}") == 0
    expected = vs.get.autocorr(analysed)
    assert expected.index[0] in capsys.readouterr().out
    table = pd.read_csv("out/autocorr_signatures.csv", index_col="name")
    np.testing.assert_allclose(table[["c_prime", "fdr"]], expected[["c_prime", "fdr"]], rtol=1e-5)
    np.testing.assert_allclose(
        pd.read_csv("out/compare.csv")["effect"], vs.get.compare(analysed)["effect"], rtol=1e-5
    )
    importance = pd.read_csv("out/importance.csv").query("name == 'PROGRAM_1'").set_index("gene")
    assert importance["importance"].to_dict() == pytest.approx(
        vs.get.importance(analysed, "PROGRAM_1").to_dict(), rel=1e-5
    )
    pd.testing.assert_frame_equal(vs.get.autocorr(ad.read_h5ad("out/vision.h5ad")), expected)

    assert analyze("--report none") == 0
    assert not {"compare.csv", "report.html"} & {path.name for path in (folder / "out").iterdir()}


def test_pools_and_a_trajectory(folder):
    assert analyze("--cells-per-pool 5 --report folder") == 0
    assert pd.read_csv("out/pools.csv")["pool"].nunique() == ad.read_h5ad("out/vision.h5ad").n_obs
    assert (folder / "out/report/index.html").exists()
    assert analyze("--trajectory pseudotime") == 0
    assert set(pd.read_csv("out/autocorr_signatures.csv")["graph"]) == {
        "vision_neighbors",
        "vision_trajectory",
    }
    assert not (folder / "out/report").exists()


@pytest.mark.parametrize("option", ["--neighbors-key", "--obsp"])
def test_a_graph_of_ones_own(folder, cells, option):
    cells.obsp["mine"] = vs.pp.neighbors(cells, copy=True).obsp["vision_neighbors_connectivities"]
    cells.write_h5ad("cells.h5ad")
    assert analyze(f"{option} mine --report none") == 0
    assert set(pd.read_csv("out/autocorr_signatures.csv")["graph"]) == {"mine"}


def test_formulas_stay_text(folder, library):
    vs.io.write_gmt({"=1+1": library["PROGRAM_0"]}, "b.gmt")
    assert analyze("-s b.gmt --report none") == 0
    for table in (folder / "out").glob("*.csv"):
        cells = pd.read_csv(table, dtype=str, header=None).fillna("").to_numpy().ravel()
        assert not any(cell.startswith("=") for cell in cells), table.name
    assert "'=1+1" in (folder / "out/signatures.csv").read_text()


@pytest.mark.parametrize(
    ("options", "source", "message"),
    [
        ("", "missing.h5ad", "does not exist"),
        ("", "a.gmt", "not an AnnData"),
        ("-s missing.gmt", "cells.h5ad", "missing.gmt"),
        ("--groupby celltype", "cells.h5ad", "Did you mean 'cell_type'"),
        ("--condition condition", "cells.h5ad", "both --condition and --sample"),
        ("--condition condition --sample donor --reference x", "cells.h5ad", "'ctrl'"),
        ("--out a.gmt", "cells.h5ad", "Give a folder"),
    ],
)
def test_errors_are_one_line_and_write_nothing(folder, capsys, options, source, message):
    assert analyze(options, source) == 2
    assert message in capsys.readouterr().err
    assert not (folder / "out").exists()


def test_inputs_and_strangers_files_are_not_replaced(folder, capsys):
    (folder / "out").mkdir()
    (folder / "out/signatures.csv").write_text("mine")
    assert analyze() == 2
    assert (folder / "out/signatures.csv").read_text() == "mine"
    assert analyze("--overwrite --report none") == 0
    before = (folder / "out/vision.h5ad").read_bytes()
    assert analyze(source="out/vision.h5ad") == 2
    assert "is an input" in capsys.readouterr().err
    assert (folder / "out/vision.h5ad").read_bytes() == before


def test_view_serves_the_report(analysed, tmp_path):
    vs.report.write(analysed, tmp_path / "report.html")
    command = [sys.executable, "-m", "vision_sc", "view", str(tmp_path), "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                word for word in server.stderr.readline().split() if word.startswith("http")
            )
            assert address.startswith("http://127.0.0.1:")
            with urllib.request.urlopen(address.rstrip(".")) as reply:
                assert reply.read() == (tmp_path / "report.html").read_bytes()
        finally:
            server.terminate()
