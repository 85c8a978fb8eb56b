"""Time and peak memory where the data are large, each job in a process of its own.

python benchmarks/large.py --cells 500000 --jobs memory bare disk
python benchmarks/large.py --data two_million --jobs disk
python benchmarks/large.py --cells 500000 --jobs library
python benchmarks/large.py --cells 200000 --jobs disk cluster
"""

import argparse
import os

import anndata as ad
import numpy as np
import workload

import vision_sc as vs


def _analyze(adata, library):
    if "X_pca" in adata.obsm:
        adata.obsm["X_umap"] = np.asarray(adata.obsm["X_pca"][:, :2])
    seconds = workload.seconds(vs.tl.analyze, adata, library)
    return seconds, "", vs.get.autocorr(adata)


def memory(folder):
    """`analyze`, in memory"""
    return _analyze(*workload.read(folder))


def bare(folder):
    """The same with no latent space, map or labels"""
    adata, library = workload.read(folder)
    adata.obs = adata.obs[[]]
    adata.obsm.clear()
    return _analyze(adata, library)[0], "", None


def disk(folder):
    """`analyze`, from disk"""
    return _analyze(*workload.read(folder, backed="r"))


def library(folder):
    """The core job from disk, with 35,000 signatures"""
    adata, given = workload.read(folder, backed="r")
    rng, genes = np.random.default_rng(0), adata.var_names.to_numpy()
    sizes = rng.lognormal(np.log(70), 0.9, 35_000 - len(given)).clip(10, 500).astype(int)
    given |= {f"MORE_{i}": list(rng.choice(genes, n, replace=False)) for i, n in enumerate(sizes)}
    return sum(workload.core_job(adata, given).values()), "", None


def cluster(folder):
    """`analyze` on four dask workers"""
    from distributed import Client, LocalCluster

    _, library = workload.read(folder, backed="r")
    limit = 0.9 * (folder / "cells.h5ad").stat().st_size
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": int(limit)}
    with (
        LocalCluster(n_workers=4, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        seconds, _, table = _analyze(ad.experimental.read_lazy(folder / "cells.h5ad"), library)
        peaks = [workload.peak(pid) for pid in client.run(os.getpid).values()]
    note = (
        f"Workers {', '.join(f'{peak:.1f}' for peak in peaks)} GB, limited to {limit / 1e9:.1f}. "
    )
    return seconds, note, table


JOBS = {job.__name__: job for job in (memory, bare, disk, library, cluster)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    workload.add_arguments(parser, 50_000)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=["memory", "bare", "disk"])
    args = parser.parse_args()
    print("| Job | Seconds | Ratio to the first | Peak GB | Note |\n|---|---|---|---|---|")
    unit = first = None
    with workload.folder(args.cells, args.data) as folder:
        for job in map(JOBS.get, args.jobs):
            (seconds, note, table), peak = workload.alone(job, folder)
            if table is not None and first is not None:
                error = (table["c_prime"] - first["c_prime"]).abs().max()
                differing = (table["hit"] != first["hit"][table.index]).sum()
                note += f"C′ within {error:.0e}; {differing} verdicts differ."
            unit, first = unit or seconds, table if first is None else first
            cells = job.__doc__, f"{seconds:.0f}", f"{seconds / unit:.2f}", f"{peak:.1f}", note
            print("|", " | ".join(cells), "|", flush=True)
