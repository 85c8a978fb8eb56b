"""What is written, where, and what is kept out."""

import anndata as ad
import pytest
from report.driver import everything, manifest

import vision_sc as vs
from vision_sc import InputError, NotFoundError, StaleError
from vision_sc.report import _codec


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_analysed_columns_and_no_paths(cells, library, tmp_path):
    vs.io.write_gmt(library, tmp_path / "sets.gmt")
    vs.tl.score(cells, tmp_path / "sets.gmt")
    vs.tl.autocorr(cells, obs=["cell_type"], n_null=100)
    page = vs.report.write(cells, tmp_path / "r.html")
    assert manifest(page)["shelves"]["obs"]["names"] == ["cell_type"]
    assert b"sets.gmt" in everything(page)
    assert tmp_path.name.encode() not in everything(page)


def test_obs_and_genes_remove_data_and_results(analysed, tmp_path):
    vs.tl.audit(analysed, within=["donor", "cell_type"])
    gene = vs.get.audit(analysed)["top_gene"].iloc[0]
    secrets = ["donor", "explained by cell_type", f'"{gene}"', '"ci_low"']
    secrets += [f'"{analysed.obs[column].iloc[0]}"' for column in ("donor", "cell_type")]
    whole = everything(vs.report.write(analysed, tmp_path / "all.html"))
    page = vs.report.write(analysed, tmp_path / "some.html", obs="condition", genes=["g0"])
    for secret in map(str.encode, secrets):
        assert secret in whole
        assert secret not in everything(page)
    assert manifest(page)["shelves"]["genes"]["names"] == ["G0"]


def test_max_size_drops_genes_before_scores(analysed, tmp_path):
    shelves = manifest(vs.report.write(analysed, tmp_path / "r.html", max_size=0.4))["shelves"]
    assert shelves["signatures"]["bounds"][-1] == len(shelves["signatures"]["names"])
    assert shelves["genes"]["bounds"][-1] < analysed.n_vars


def test_replacing_a_folder_keeps_other_files(analysed, tmp_path):
    first = manifest(vs.report.write(analysed, tmp_path))["folder"]
    mine = [tmp_path / "notes.txt", tmp_path / first / "notes.txt"]
    for path in mine:
        path.write_text("mine")
    second = manifest(vs.report.write(analysed, tmp_path, genes=[]))["folder"]
    left = {path for path in files(tmp_path) if path.parent.name != second}
    assert left == {*mine, tmp_path / "index.html"}


@pytest.mark.parametrize("name", ["r.html", "site"])
def test_a_failure_leaves_the_old_report(analysed, tmp_path, monkeypatch, name):
    vs.report.write(analysed, tmp_path / name)
    before = files(tmp_path)

    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(_codec, "genes", fail)
    with pytest.raises(OSError, match="No space"):
        vs.report.write(analysed, tmp_path / name)
    assert files(tmp_path) == before


def test_other_folders_and_files_are_refused(analysed, tmp_path):
    for name in ("index.html", "cells.h5ad"):
        (tmp_path / name).write_text("mine")
    before = files(tmp_path)
    for path in (tmp_path, tmp_path / "cells.h5ad"):
        with pytest.raises(InputError, match="is not a report"):
            vs.report.write(analysed, path)
    assert files(tmp_path) == before


def test_bad_input_writes_nothing(analysed, cells, tmp_path):
    path = tmp_path / "site"
    with pytest.raises(NotFoundError, match="nothing to report"):
        vs.report.write(cells, path)
    with pytest.raises(NotFoundError, match="Did you mean 'donor'"):
        vs.report.write(analysed, path, obs=["Donor"])
    with pytest.raises(NotFoundError, match="no gene 'nope'"):
        vs.report.write(analysed, path, genes=["nope"])
    with pytest.raises(StaleError, match=r"Run vs\.tl\."):
        vs.report.write(analysed[:300].copy(), path)
    analysed.obs["cell_type"] = analysed.obs["cell_type"].to_numpy()[::-1]
    with pytest.raises(StaleError, match="cell_type"):
        vs.report.write(analysed, path)
    assert not path.exists()


def test_a_backed_file_gives_the_same_report(analysed, tmp_path):
    analysed.write_h5ad(tmp_path / "cells.h5ad")
    backed = ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    pages = [vs.report.write(a, tmp_path / f"{i}.html") for i, a in enumerate([analysed, backed])]
    backed.file.close()
    assert everything(pages[0]) == everything(pages[1])
