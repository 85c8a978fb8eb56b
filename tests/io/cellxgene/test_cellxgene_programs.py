"""The real viewer and validator accept what we write. `.ci/install-cellxgene` installs them."""

import os
import socket
import subprocess
import time

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import requests
from scipy import sparse

import vision_sc as vs


def program(variable):
    return os.environ.get(variable) or pytest.skip(f"set {variable} to the program's path")


@pytest.fixture
def written(shared, tmp_path):
    """A file that meets the schema, is analysed, and then gets what other tools leave behind."""
    n, rng = 320, np.random.default_rng(0)
    genes = list(ad.read_h5ad(shared / "data/cellxgene_human.h5ad").var_names[:200])
    terms = {"cell_type": "CL:0000236", "assay": "EFO:0009922", "disease": "PATO:0000461"}
    terms |= {"sex": "PATO:0000383", "tissue": "UBERON:0000178"}
    terms |= {"self_reported_ethnicity": "unknown", "development_stage": "unknown"}
    labels = {f"{key}_ontology_term_id": term for key, term in terms.items()}
    labels |= {"donor_id": "d1", "suspension_type": "cell", "tissue_type": "tissue"}
    obs = pd.DataFrame(labels, [f"c{i}" for i in range(n)]).astype("category")
    adata = ad.AnnData(
        sparse.csr_matrix(rng.poisson(0.5, (n, 200)).astype(np.float32)),
        obs.assign(is_primary_data=True),
        pd.DataFrame({"feature_is_filtered": False}, genes),
        {"title": "test", "organism_ontology_term_id": "NCBITaxon:9606"},
        obsm={"X_umap": rng.normal(size=(n, 2)), "X_pca": rng.normal(size=(n, 5))},
    )
    vs.tl.analyze(adata, {"A": genes[:20], "IFN-γ": genes[20:40]}, n_null=100)
    adata.obs["gaps"] = pd.array([1, None] * 160, dtype="Int64")
    adata.obs["__flag"] = pd.array([True, None] * 160, dtype="boolean")
    adata.obs["big"] = np.arange(n) + 2**40
    adata.obsm["my table"] = pd.DataFrame({"CD3": np.ones(n)}, adata.obs_names)
    adata.obsm["text"] = pd.DataFrame({"label": "a"}, adata.obs_names)
    adata.obsm["sparse"] = adata.X[:, :3]
    adata.obsm["X_thin"] = np.ones((n, 1))
    adata.varm["none"] = np.ones((200, 0))
    adata.layers["csc"] = adata.X.tocsc()
    adata.uns |= {"a": {"b": None, "c": np.ones((0, 2))}, "empty": {}, "x_colors": ["red"]}
    adata.obs["cell_type"] = pd.Categorical(["B", "T"] * 160)
    adata.uns |= {"cell_type_colors": ["#808080ff", "tab:blue"], "citation": "text"}
    adata.var["feature_name"] = adata.var_names
    vs.io.write_cellxgene(adata, tmp_path / "out.h5ad")
    return tmp_path / "out.h5ad", genes[0]


def test_validator_passes(request):
    command = [program("CELLXGENE_SCHEMA"), "validate", request.getfixturevalue("written")[0]]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr


def test_viewer_serves_scores_genes_layout_and_gene_sets(request):
    viewer = program("CELLXGENE")
    path, gene = request.getfixturevalue("written")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [viewer, "--no-upgrade-check", "launch", path, "--host", "127.0.0.1"]
    command += ["--port", str(port), "--disable-gene-sets-save"]
    command += ["--gene-sets-file", path.with_name("out_gene_sets.csv")]
    with subprocess.Popen(command, cwd=path.parent) as server, requests.Session() as client:
        client.trust_env = False

        def fetch(route, kind="application/octet-stream"):
            url = f"http://127.0.0.1:{port}/api/v0.2/{route}"
            reply = client.get(url, headers={"Accept": kind}, timeout=60)
            reply.raise_for_status()
            return reply

        try:
            for _ in range(240):
                assert server.poll() is None, "the viewer stopped at launch"
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            back = ad.read_h5ad(path)
            scores = back.obs["vision_A"].to_numpy(np.float32).tobytes()
            assert scores in fetch("annotations/obs?annotation-name=vision_A").content
            counts = back.X[:, 0].toarray().tobytes()
            assert counts in fetch(f"data/var?var:name_0={gene}").content
            assert b"umap_0" in fetch("layout/obs").content
            colors = fetch("colors", "application/json").json()
            assert colors == {"author_cell_type": {"B": "#808080", "T": "#1f77b4"}}
            sets = fetch("genesets", "application/json").json()["genesets"]
            assert {s["geneset_name"]: len(s["genes"]) for s in sets} == {"A": 20, "IFN-gamma": 20}
        finally:
            server.kill()
