import anndata as ad
import numpy as np
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc.cli import main


@pytest.fixture
def study(cells, library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    number = cells.obs["donor"].cat.codes.to_numpy(int)
    cells.obs = cells.obs.assign(donor=number, age=20.5 + 7 * number, batch=number % 3)
    cells.write_h5ad("cells.h5ad")
    vs.io.write_gmt(dict(list(library.items())[:10]), "a.gmt")
    return cells


def analyze(options):
    return main(f"analyze cells.h5ad -s a.gmt -o out --report none {options}".split())


def test_a_slope_with_a_numbered_batch(study):
    design = "--condition age --sample donor --covariates batch --categorical batch --min-cells 5"
    assert analyze(f"{design} --obs cell_type n_counts") == 0
    study.obs["batch"] = study.obs["batch"].astype("category")
    vs.tl.score(study, "a.gmt")
    vs.tl.compare(study, "age", sample="donor", covariates="batch", min_cells=5, obs="n_counts")
    written = ad.read_h5ad("out/vision.h5ad")
    for kind, file in (("signatures", "compare"), ("obs", "compare_obs")):
        expected, table = vs.get.compare(study, kind=kind), pd.read_csv(f"out/{file}.csv")
        np.testing.assert_allclose(table[["effect", "pval"]], expected[["effect", "pval"]], 1e-4)
        pd.testing.assert_frame_equal(vs.get.compare(written, kind=kind), expected)
        assert set(table["condition"]) == {"higher age"}


def test_pools_keep_numbered_donors_apart_and_a_slope_a_slope(study):
    assert analyze("--condition age --sample donor --cells-per-pool 5 --obs") == 0
    table = pd.read_csv("out/compare.csv")
    assert (set(table["condition"]), set(table["n_condition"])) == ({"higher age"}, {8})


def test_a_confounded_design_stops_before_the_analysis(study, tmp_path, capsys, caplog):
    study.obs["born"] = 2020 - study.obs["age"]
    study.write_h5ad("cells.h5ad")
    design = "--condition age --sample donor --covariates batch born --categorical batch"
    assert analyze(f"{design} --backed") == 2
    assert "is confounded with 'born':" in capsys.readouterr().err
    assert "Scoring" not in caplog.text and not (tmp_path / "out").exists()
