"""Backed, lazy and dask input give the in-memory results."""

import gc
import pickle
import tempfile
from types import SimpleNamespace

import anndata as ad
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import vision_sc as vs
from vision_sc._core.expression import sources
from vision_sc._core.expression.tiles import Tile, TileFile

FORMS = {"csr": sparse.csr_matrix, "csc": sparse.csc_matrix, "dense": lambda x: x.toarray()}


def assert_same_results(adata, expected):
    np.testing.assert_array_equal(adata.obsm["vision_scores"], expected.obsm["vision_scores"])
    for getter in (vs.get.autocorr, vs.get.audit, lambda a: vs.get.differential(a, "cell_type")):
        pd.testing.assert_frame_equal(getter(adata), getter(expected))


@pytest.mark.filterwarnings("ignore:.*zarr:UserWarning")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["backed", "lazy", "dask"])
def test_input_that_is_not_in_memory(cells, library, analysed, tmp_path, kind, form):
    cells.X = FORMS[form](cells.X)
    if kind == "backed":
        cells.write_h5ad(tmp_path / "a.h5ad")
        adata = ad.read_h5ad(tmp_path / "a.h5ad", backed="r")
    elif kind == "lazy":
        cells.write_zarr(tmp_path / "a.zarr")
        adata = ad.experimental.read_lazy(tmp_path / "a.zarr")
    else:
        adata = cells
        adata.X = da.from_array(cells.X, chunks=(128, -1))
    vs.tl.analyze(adata, library, proteins="protein", n_null=500)
    assert_same_results(adata, analysed)
    assert not isinstance(adata.X, np.ndarray | sparse.spmatrix)
    pd.testing.assert_frame_equal(
        *(vs.get.expression(a, ["G1"]) for a in (adata, analysed)),
        check_index_type=False,
        check_names=False,
    )
    assert (
        vs.tl.focus(adata, "donor == 'D1'", embedding="none", n_null=10).n_obs
        == (cells.obs["donor"] == "D1").sum()
    )
    assert vs.pp.micropool(adata).obs["vision_pool_size"].sum() == 600


@pytest.mark.parametrize("max_memory", [1e-4, None])
def test_little_memory_sizes_the_blocks_and_spills(
    cells, library, analysed, monkeypatch, max_memory
):
    monkeypatch.setattr(vs.settings, "max_memory", max_memory)
    monkeypatch.setattr("vision_sc._utils._memory.available", lambda: 2e5)
    monkeypatch.setattr("vision_sc._utils._memory.require", lambda *_: None)
    sizes, files, read, make = [], [], sources.read, tempfile.TemporaryFile

    def spy(source, span):
        if source is cells.X:
            sizes.append(span.stop - span.start)
        return read(source, span)

    monkeypatch.setattr(sources, "read", spy)
    noting = SimpleNamespace(TemporaryFile=lambda: files.append(make()) or files[-1])
    monkeypatch.setattr("vision_sc._core.expression.tiles.tempfile", noting)
    vs.tl.analyze(cells, library, n_null=500)
    assert_same_results(cells, analysed)
    assert not files
    vs.tl.autocorr(cells, test="paper", n_null=50)
    assert max(sizes) <= 256
    gc.collect()
    assert [file.closed for file in files] == [True]


def test_a_csc_file_is_read_once_whatever_the_blocks(
    cells, library, analysed, tmp_path, monkeypatch
):
    cells.X = cells.X.tocsc()
    cells.write_h5ad(tmp_path / "a.h5ad")
    adata = ad.read_h5ad(tmp_path / "a.h5ad", backed="r")
    monkeypatch.setattr(vs.settings, "max_memory", 1e-4)
    sizes, get = [], type(adata.X).__getitem__
    monkeypatch.setattr(
        type(adata.X), "__getitem__", lambda *a: sizes.append((part := get(*a)).nnz) or part
    )
    vs.tl.score(adata, library)
    assert sum(sizes) == cells.X.nnz
    np.testing.assert_array_equal(adata.obsm["vision_scores"], analysed.obsm["vision_scores"])


def test_a_csc_matrix_whose_cells_are_out_of_order(cells, library, analysed):
    backwards = cells.X[::-1].tocsc()
    indices = cells.n_obs - 1 - backwards.indices
    cells.X = sparse.csc_matrix((backwards.data, indices.copy(), backwards.indptr), cells.shape)
    vs.tl.score(cells, library)
    np.testing.assert_array_equal(cells.obsm["vision_scores"], analysed.obsm["vision_scores"])
    np.testing.assert_array_equal(cells.X.indices, indices)


def test_more_tiles_than_open_files_can_be_sent_to_workers():
    resource, file = pytest.importorskip("resource"), TileFile(stay_mapped=False)
    for number in range(600):
        file[number] = Tile(np.arange(2), np.zeros(1, np.uint16), np.float32([number]))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, limits[1]))
    try:
        sent = pickle.loads(pickle.dumps(file))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert [tile.values[0] for tile in sent.values()] == list(range(600))


def test_cells_loaded_from_a_backed_file(analysed, tmp_path):
    analysed.write_h5ad(tmp_path / "a.h5ad")
    subset, expected = (
        ad.read_h5ad(tmp_path / "a.h5ad", backed="r")[:200].to_memory(),
        analysed[:200],
    )
    for adata in (subset, expected):
        vs.tl.autocorr(adata, n_null=50)
    pd.testing.assert_frame_equal(vs.get.autocorr(subset), vs.get.autocorr(expected))


@pytest.mark.filterwarnings("ignore:.*zarr:UserWarning")
def test_results_read_lazily(analysed, tmp_path):
    analysed.write_zarr(tmp_path / "a.zarr")
    lazy = ad.experimental.read_lazy(tmp_path / "a.zarr")
    assert vs.get.results(lazy)["current"].all()
    pd.testing.assert_frame_equal(vs.get.autocorr(lazy), vs.get.autocorr(analysed))


def test_a_backed_matrix_goes_to_cellxgene_in_blocks(analysed, tmp_path, monkeypatch):
    analysed.raw = analysed.copy()
    analysed.write_h5ad(tmp_path / "a.h5ad")
    adata = ad.read_h5ad(tmp_path / "a.h5ad", backed="r")
    monkeypatch.setattr("vision_sc.io._cellxgene._write._CELLS", 250)
    written, write = [], ad.io.write_elem
    monkeypatch.setattr(ad.io, "write_elem", lambda *a, **k: written.append(a) or write(*a, **k))
    vs.io.write_cellxgene(adata, tmp_path / "b.h5ad")
    assert [value.shape[0] for _, key, value in written if key == "X"] == [250, 250]
    again = ad.read_h5ad(tmp_path / "b.h5ad")
    assert (again.X != analysed.X).nnz == (again.raw.X != analysed.X).nnz == 0
