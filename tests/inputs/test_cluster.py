"""On a dask cluster the matrix stays on the workers, and the results are one machine's."""

import os
import pickle
import signal
import threading

import anndata as ad
import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, Future, LocalCluster
from scipy import sparse

import vision_sc as vs
from vision_sc._core.expression import sources
from vision_sc._core.expression.pseudobulk import pseudobulks
from vision_sc._core.stats.ranks import rank_rows
from vision_sc._inputs import _matrix
from vision_sc._utils import _cluster
from vision_sc.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", silence_logs=50, **options) as cluster:
        yield cluster


def in_chunks(adata, folder):
    """Return `adata` with an X whose chunks the workers load from files."""
    chunks, lazy = [], adata.copy()
    for start in range(0, adata.n_obs, 50):
        sparse.save_npz(folder / f"{start}.npz", adata.X[start : start + 50])
        task = dask.delayed(sparse.load_npz)(str(folder / f"{start}.npz"))
        chunks.append(da.from_delayed(task, (50, adata.n_vars), meta=adata.X[:0, :0]))
    lazy.X = da.concatenate(chunks)
    return lazy


def assert_same_tables(adata, expected):
    found = vs.get.tables(adata)
    for name, table in vs.get.tables(expected).items():
        pd.testing.assert_frame_equal(found[name], table, obj=name, atol=1e-6)


def test_only_a_sample_of_the_matrix_reaches_the_client(
    cells, library, cluster, tmp_path, monkeypatch
):
    del cells.obsm["X_pca"]
    lazy, sizes, read = in_chunks(cells, tmp_path), [], sources.read
    vs.tl.analyze(cells, library)
    vs.tl.compare(cells, "condition", sample="donor")
    monkeypatch.setattr(sources, "read", lambda x, s: sizes.append(s.stop - s.start) or read(x, s))
    with Client(cluster):
        vs.tl.analyze(lazy, library)
        vs.tl.compare(lazy, "condition", sample="donor")
        assert set(sizes) == {100}
        assert_same_tables(lazy, cells)

        cells.X.data[cells.X.indptr[150]] = np.nan
        with pytest.raises(vs.InputError, match="NaN, for cell 'cell150'"):
            vs.tl.score(in_chunks(cells, tmp_path), library)


def test_the_client_gets_one_total_of_each_pass(cells, library, cluster, tmp_path, monkeypatch):
    """Neither cells nor blocks' sums come back, be the samples as small as one cell."""
    monkeypatch.setattr(vs.settings, "max_memory", 1e-4)
    lazy, fetched, result = in_chunks(cells, tmp_path), [], Future.result
    monkeypatch.setattr(Future, "result", lambda f: fetched.append(found := result(f)) or found)
    with Client(cluster):
        blocks = _matrix.choose(lazy, layer=None, use_raw=None, transform="log1p").blocks
        bulks = pseudobulks(blocks, np.arange(600), np.zeros(600, int))
        assert len(blocks.spans) > 2
        assert sum(not isinstance(one, int) for one in fetched) == 1
        np.testing.assert_allclose(bulks[0].sums[:, 0], cells.X.toarray(), 1e-5)

        fetched.clear()
        vs.tl.programs(lazy)
    assert len(vs.get.programs(lazy))
    assert not any(
        b"scipy.sparse" in (text := pickle.dumps(one)) or b"CellBlock" in text for one in fetched
    )


@pytest.mark.parametrize("form", ["uneven", "one chunk", "dense grid", "sparse grid"])
def test_persisted_chunks_of_any_shape(cells, library, cluster, form, monkeypatch):
    monkeypatch.setattr(vs.settings, "max_memory", 1e-4)
    chunks = {"uneven": ((7, 300, 1, 92, 200), -1), "one chunk": -1}.get(form, (40, 700))
    lazy = cells.copy()
    vs.tl.score(cells, library)
    vs.tl.importance(cells)
    with Client(cluster):
        matrix = cells.X.toarray() if form == "dense grid" else cells.X
        lazy.X = da.from_array(matrix, chunks).persist()
        vs.tl.score(lazy, library)
        vs.tl.importance(lazy)
        np.testing.assert_array_equal(lazy.obsm["vision_scores"], cells.obsm["vision_scores"])
        assert_same_tables(lazy, cells)


def test_a_function_passes_from_worker_to_worker(cluster):
    offset = np.arange(3)
    with Client(cluster) as client:
        client.wait_for_workers(2)
        sent = _cluster.share(lambda x: rank_rows(np.float32([offset + x])).tolist())
        for address in client.nthreads():
            task = client.submit(_cluster.call, sent, 1, workers=[address], pure=False)
            assert task.result(timeout=120) == [[-1, 0, 1]]


def test_the_command(cells, library, cluster, tmp_path):
    cells.write_h5ad(tmp_path / "a.h5ad")
    vs.io.write_gmt(library, tmp_path / "a.gmt")
    arguments = ["analyze", tmp_path / "a.h5ad", "-s", tmp_path / "a.gmt", "-o", tmp_path / "out"]
    arguments += ["--backed", "--report", "none", "--scheduler", cluster.scheduler_address]
    before = cluster.scheduler.n_tasks
    assert main(list(map(str, arguments))) == 0
    assert cluster.scheduler.n_tasks > before + 20
    vs.tl.analyze(cells, library)
    found = vs.get.autocorr(ad.read_h5ad(tmp_path / "out/vision.h5ad"))
    pd.testing.assert_frame_equal(found, vs.get.autocorr(cells))


@pytest.mark.parametrize("options", [{}, {"test": "paper", "n_null": 3000}])
def test_a_cluster_that_loses_a_worker(cells, library, cluster, tmp_path, options):
    lazy, done, killed = in_chunks(cells, tmp_path), threading.Event(), []
    vs.tl.analyze(cells, library, **options)
    with Client(cluster) as client:
        client.wait_for_workers(2)
        victim, before = next(iter(client.run(os.getpid).values())), cluster.scheduler.n_tasks

        def kill_midway():
            while not done.wait(0.002) and not killed:
                if cluster.scheduler.n_tasks > before + 50:
                    os.kill(victim, signal.SIGKILL)
                    killed.append(cluster.scheduler.n_tasks)

        watcher = threading.Thread(target=kill_midway)
        watcher.start()
        try:
            vs.tl.analyze(lazy, library, **options)
        finally:
            done.set()
            watcher.join()
    assert killed and killed[0] < cluster.scheduler.n_tasks - 20
    assert_same_tables(lazy, cells)
