"""Downloads, from a server on this machine."""

import gzip
import http.server
import threading

import anndata as ad
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc import InputError
from vision_sc.datasets import _download, _orthologs


@pytest.fixture
def pages(monkeypatch, tmp_path):
    pages = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name in ("MSIGDB", "ENRICHR", "KANG"):
            monkeypatch.setattr(_download, name, f"http://127.0.0.1:{server.server_port}/x")
        monkeypatch.setattr(_orthologs, "HCOP", f"http://127.0.0.1:{server.server_port}/x")
        monkeypatch.setenv("VISION_SC_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield pages
        server.shutdown()


def test_msigdb_is_cached(pages):
    pages["/x/2024.1.Mm/mh.all.v2024.1.Mm.symbols.gmt"] = b"A\tna\tIsg15\n"
    assert vs.datasets.msigdb("mh.all")["A"].up == ("Isg15",)
    pages.clear()
    assert vs.datasets.msigdb("mh.all")["A"].up == ("Isg15",)
    with pytest.raises(InputError, match="404"):
        vs.datasets.msigdb("h.al")


def test_an_error_page_is_not_cached(pages):
    route = "/x/geneSetLibrary?mode=text&libraryName=KEGG"
    pages[route] = b"<html>Down for repairs</html>"
    with pytest.raises(InputError, match="not a GMT"):
        vs.datasets.enrichr("KEGG")
    pages[route] = b"A\t\tMX1,1.0\t\n"
    assert vs.datasets.enrichr("KEGG")["A"].up == ("MX1",)


def test_all_of_msigdb_is_human(pages):
    pages["/x/2024.1.Hs/msigdb.v2024.1.Hs.symbols.gmt"] = b"A\tna\tISG15\n"
    pages["/x/2024.1.Mm/m2.all.v2024.1.Mm.symbols.gmt"] = b"A\tna\tIsg15\n"
    assert vs.datasets.msigdb("msigdb")["A"].up == ("ISG15",)
    assert vs.datasets.msigdb("m2.all")["A"].up == ("Isg15",)


def test_a_download_that_does_not_parse_leaves_the_cache(pages, tmp_path):
    route, broken = "/x/geneSetLibrary?mode=text&libraryName=KEGG", b"A\t\tMX1\n\0\0\1\2" * 9
    pages[route] = broken
    with pytest.raises(InputError, match="cannot be read"):
        vs.datasets.enrichr("KEGG")
    assert not list((tmp_path / "cache").iterdir())
    (tmp_path / "cache/KEGG.gmt").write_bytes(broken)
    pages[route] = b"A\t\tMX1\n"
    assert vs.datasets.enrichr("KEGG")["A"].up == ("MX1",)


def test_downloads_need_no_home(pages, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.delenv("VISION_SC_CACHE")
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "file" / name)
    pages["/x/geneSetLibrary?mode=text&libraryName=KEGG"] = b"A\t\tMX1\n"
    assert vs.datasets.enrichr("KEGG")["A"].up == ("MX1",)


def test_kang_is_verified_and_relabelled(pages, tmp_path):
    obs = pd.DataFrame({"label": "stim", "replicate": "patient_101", "cell_type": "B"}, ["c"])
    ad.AnnData(obs=obs).write_h5ad(tmp_path / "k.h5ad")
    pages["/x"] = (tmp_path / "k.h5ad").read_bytes()
    with pytest.raises(InputError, match="hash"):
        vs.datasets.kang2018()
    obs = vs.datasets.kang2018(tmp_path / "k.h5ad").obs
    assert obs.iloc[0].to_dict() == {"condition": "stim", "donor": "P101", "cell_type": "B"}


def test_orthologs_are_the_best_supported_pairs_of_hcop(pages):
    ids = "entrez_gene", "ensembl_gene", "id", "name", "symbol", "chr", "assert_ids"
    rows = [[f"{species}_{one}" for species in ("human", "mouse") for one in ids] + ["support"]]
    for human, mouse, support in [
        ("HLA-A", "H2-K1", "Ensembl,OMA,Panther,OrthoDB"),
        ("HLA-A", "H2-D1", "Ensembl,OMA,Panther"),
        ("CCL3", "Ccl3", "Ensembl,OMA,Panther,NCBI"),
        ("CCL4", "Ccl4", "Ensembl,OMA,Panther,NCBI"),
        ("CCL3", "Ccl4", "EggNOG,OrthoDB,OrthoMCL"),
        ("CXCL8", "Cxcl15", "OrthoDB,OrthoDB,OrthoDB"),
        ("TP53", "-", "Ensembl,OMA,Panther,NCBI"),
    ]:
        rows.append([*"----", human, *"------", mouse, *"--", support])
    route = "/x/human_mouse_hcop_fifteen_column.txt.gz"
    whole = gzip.compress("\n".join(map("\t".join, rows)).encode())
    for broken in b"<html>Down for repairs</html>", whole[:-20], gzip.compress(b"a\tb\n"):
        pages[route] = broken
        with pytest.raises(InputError, match="Could not download"):
            vs.datasets.orthologs()
    pages[route] = whole
    assert vs.datasets.orthologs().to_dict("list") == {
        "human": ["HLA-A", "HLA-A", "CCL3", "CCL4"],
        "mouse": ["H2-K1", "H2-D1", "Ccl3", "Ccl4"],
    }
    assert list(vs.datasets.orthologs("mouse", "human")) == ["mouse", "human"]
    with pytest.raises(InputError, match="one other species"):
        vs.datasets.orthologs("mouse", "rat")
