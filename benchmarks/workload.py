"""The data that the benchmarks run on, and how a job is measured."""

import logging
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import anndata as ad
import h5py
import numpy as np

import vision_sc as vs

logging.getLogger("vision_sc").setLevel(logging.ERROR)
vs.settings.progress = False


def add_arguments(parser, n_cells):
    parser.add_argument("--cells", type=int, default=n_cells, help="simulate this many cells")
    parser.add_argument(
        "--data", type=Path, help="a folder with cells.h5ad and signatures.gmt, to use instead"
    )


def simulate(n_cells, n_genes=20_000, n_signatures=1000, **options):
    """Log-normalised droplet-like cells, and signatures."""
    adata, library = vs.datasets.simulate(
        n_cells, n_genes=n_genes, n_signatures=n_signatures, **options
    )
    scale = (1e4 / adata.obs["n_counts"].to_numpy()).astype(np.float32)
    adata.X.data *= np.repeat(scale, np.diff(adata.X.indptr))
    np.log1p(adata.X.data, out=adata.X.data)
    return adata, library


@contextmanager
def folder(n_cells, given=None):
    """A folder with cells.h5ad and signatures.gmt: `given`, or a temporary one.

    If it holds no cells yet, they are simulated.
    """
    with tempfile.TemporaryDirectory() as scratch:
        target = given or Path(scratch)
        if not (target / "cells.h5ad").exists():
            alone(_write, n_cells, target)
        yield target


def read(folder, **options):
    """The cells and signatures of a folder. The kernels are loaded too."""
    warm_up()
    library = vs.io.read_signatures(folder / "signatures.gmt")
    return ad.read_h5ad(folder / "cells.h5ad", **options), library


def core_job(adata, library, test="matched"):
    """Run the core job, and return the seconds of each step."""
    return {
        "pp.neighbors": seconds(vs.pp.neighbors, adata),
        "tl.score": seconds(vs.tl.score, adata, library),
        "tl.autocorr": seconds(vs.tl.autocorr, adata, obs=[], test=test),
    }


def warm_up():
    """Load the compiled kernels, or compile them."""
    adata, library = simulate(400, n_genes=1000, n_signatures=20)
    vs.tl.analyze(adata, library)
    vs.tl.autocorr(adata, test="paper", n_null=100)
    vs.pp.micropool(adata)


def compile_umap():
    """Fill UMAP's own cache of kernels, in another process. Loading them is left to the job."""
    alone(_make_map)


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def alone(function, *arguments):
    """Call `function` in a new process. Returns its result, and that process's peak GB (Linux)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def peak(process="self"):
    """The most gigabytes that a process has held (Linux)."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return int(dict(line.split(":", 1) for line in lines)["VmHWM"].split()[0]) * 1024 / 1e9


def _with_peak(function, *arguments):
    return function(*arguments), peak()


def _make_map():
    adata, _ = simulate(15_000, n_genes=1000, n_signatures=20)
    del adata.obsm["X_umap"]
    vs.tl.analyze(adata)


def _write(n_cells, target):
    """More cells than memory can simulate are repeats, moved a little in the latent space."""
    target.mkdir(parents=True, exist_ok=True)
    repeats = -(-n_cells // 500_000)
    adata, library = simulate(n_cells // repeats, n_proteins=10)
    vs.io.write_gmt(library, target / "signatures.gmt")
    whole = ad.concat([ad.AnnData(obs=adata.obs, obsm=adata.obsm)] * repeats, index_unique="-")
    latent = whole.obsm["X_pca"][adata.n_obs :]
    latent += np.random.default_rng(0).normal(0, 0.5, latent.shape)
    ad.AnnData(obs=whole.obs, var=adata.var, obsm=whole.obsm).write_h5ad(target / "cells.h5ad")
    with h5py.File(target / "cells.h5ad", "a") as file:
        ad.io.write_elem(file, "X", adata.X, dataset_kwargs={"indptr_dtype": np.int64})
        for _ in range(repeats - 1):
            ad.io.sparse_dataset(file["X"]).append(adata.X)
