"""On a dask cluster the matrix stays on the workers, and the results are one machine's."""

import os
import signal
import threading

import anndata as ad
import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

import vision_sc as vs
from vision_sc._core.expression import sources
from vision_sc.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:Sending large graph", "ignore::ResourceWarning")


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
