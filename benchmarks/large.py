"""Time and peak memory where the data are large, each job in a process of its own.

python benchmarks/large.py --cells 500000 --jobs memory bare
python benchmarks/large.py --cells 500000 --jobs disk larger library
python benchmarks/large.py --cells 500000 --jobs disk cluster killed

`larger` has four times the cells, in the folder of that number's name beside `--data`.
"""

import argparse
import os
import signal
import threading
import time

import anndata as ad
import numpy as np
import shapes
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


def larger(folder):
    """The same with four times the cells"""
    return disk(folder)[0], "", None


def library(folder):
    """The core job from disk, with 35,000 signatures"""
    adata, given = workload.read(folder, backed="r")
    given |= shapes.signatures(adata, np.random.default_rng(0), 35_000 - len(given))
    return sum(workload.core_job(adata, given).values()), "", None


def cluster(folder, kill=False):
    """`analyze` on four dask workers"""
    from distributed import Client, LocalCluster

    _, library = workload.read(folder, backed="r")
    limit = (folder / "cells.h5ad").stat().st_size // 2
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": limit}
    with (
        LocalCluster(n_workers=4, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        first, peaks = set(client.run(os.getpid).values()), []
        if kill:
            arguments = local.scheduler, min(first), peaks
            threading.Thread(target=_kill_in_a_pass, args=arguments, daemon=True).start()
        seconds, _, table = _analyze(ad.experimental.read_lazy(folder / "cells.h5ad"), library)
        last = set(client.run(os.getpid).values())
        peaks += map(workload.peak, last)
    listed = ", ".join(f"{peak:.1f}" for peak in peaks)
    note = f"Workers {listed} GB, limited to {limit / 1e9:.1f}; {len(first - last)} lost. "
    return seconds, note, table


def killed(folder):
    """`analyze` on four dask workers, one killed in a pass"""
    return cluster(folder, kill=True)


def _kill_in_a_pass(scheduler, victim, peaks):
    """Wait until the workers hold some sums of the second pass that adds up."""

    def tasks():
        prefix = scheduler.task_prefixes.get("add_up")
        return (prefix.state_counts["waiting"], prefix.state_counts["memory"]) if prefix else (0, 0)

    while not (per_pass := tasks()[0]) or not tasks()[1]:
        time.sleep(0.05)
    while tasks()[1] < 1.5 * per_pass:
        time.sleep(0.05)
    peaks.append(workload.peak(victim))
    os.kill(victim, signal.SIGKILL)


JOBS = {job.__name__: job for job in (memory, bare, disk, larger, library, cluster, killed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    workload.add_arguments(parser, 50_000)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=["memory", "bare", "disk"])
    args = parser.parse_args()
    print("| Job | Seconds | Ratio to the first | Peak GB | Note |\n|---|---|---|---|---|")
    unit = first = None
    if "bare" in args.jobs:
        workload.compile_umap()
    with workload.folder(args.cells, args.data) as folder:
        for job in map(JOBS.get, args.jobs):
            beside = args.data and args.data.with_name(str(4 * args.cells))
            place = (4 * args.cells, beside) if job is larger else (args.cells, folder)
            with workload.folder(*place) as own:
                (seconds, note, table), peak = workload.alone(job, own)
            if table is not None and first is not None:
                error = (table["c_prime"] - first["c_prime"]).abs().max()
                differing = (table["hit"] != first["hit"][table.index]).sum()
                ratio = np.log(table["pval"] / first["pval"]).abs().max()
                note += (
                    f"C′ within {error:.0e}, log p within {ratio:.0e}; {differing} verdicts differ."
                )
            unit, first = unit or seconds, table if first is None else first
            cells = job.__doc__, f"{seconds:.0f}", f"{seconds / unit:.2f}", f"{peak:.1f}", note
            print("|", " | ".join(cells), "|", flush=True)
