import anndata as ad

import vision_sc as vs
from vision_sc.cli import main


def test_the_command_scores_as_asked(cells, library, tmp_path):
    cells.obsm["usage"] = cells.obsm["protein"]
    cells.write_h5ad(tmp_path / "cells.h5ad")
    genes = list(library["PROGRAM_0"].up)
    vs.io.write_gmt({"theirs": [f"other{gene}" for gene in genes]}, tmp_path / "sets.gmt")
    (tmp_path / "pairs.csv").write_text("".join(f"other{gene},{gene}\n" for gene in genes))
    files = [tmp_path / "cells.h5ad", "-s", tmp_path / "sets.gmt", "-o", tmp_path / "out"]
    options = ["--method", "ucell", "--max-rank", 400, "--no-weighted", "--exclude", genes[0]]
    options += ["--orthologs", tmp_path / "pairs.csv", "--external", "usage", "--obs"]
    assert main(["analyze", *map(str, files + options)]) == 0
    assert "protein3" in (tmp_path / "out/autocorr_external.csv").read_text()
    found = vs.get.scores(ad.read_h5ad(tmp_path / "out/vision.h5ad"))
    vs.tl.score(cells, {"theirs": genes[1:]}, method="ucell", max_rank=400)
    assert found.equals(vs.get.scores(cells))
