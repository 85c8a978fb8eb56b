"""Time vs.tl.programs beside the paper's core job and Hotspot, each in a process of its own.

    python benchmarks/programs.py --cells 10000
    python benchmarks/programs.py --cells 500000 --jobs programs disk core
    python benchmarks/programs.py --data FOLDER --jobs recovery

`programs` includes the graph, the tests of all genes and the scores. Hotspot (pip install hotspotsc
"pandas<3") tests the genes found in 1% of the cells, correlates the best 1,000, cuts them into
modules and scores those. It is skipped if it is not installed.

`recovery` takes a folder whose cells.h5ad holds counts and obsm["X_pca"]. It plants programs in
them in two ways, and compares the genes' z-scores and the programs with Hotspot's.
"""

import argparse
import contextlib
import importlib.util
import itertools
import os
import sys
import time

import anndata as ad
import numpy as np
import pandas as pd
import workload
from scipy import sparse

import vision_sc as vs

SHARES, PLANTED = (0.01, 0.02, 0.05, 0.15, 0.5), 20


def programs(folder, **options):
    workload.warm_up()
    adata = ad.read_h5ad(folder / "cells.h5ad", **options)
    # The kernels for pools, which small data do not load.
    vs.tl.programs(workload.simulate(50_001, n_genes=100, n_signatures=1)[0])
    seconds = workload.seconds(vs.tl.programs, adata)
    return seconds, f"{len(vs.get.program_summary(adata))} programs"


def disk(folder):
    return programs(folder, backed="r")


def core(folder):
    def job(adata, library):
        vs.pp.neighbors(adata)
        vs.tl.score(adata, library)
        vs.tl.autocorr(adata, obs=[], test="paper")

    job(*workload.simulate(400, n_genes=1000, n_signatures=20))
    return workload.seconds(job, *workload.read(folder)), ""


def hotspot(folder):
    adata = ad.read_h5ad(folder / "cells.h5ad")
    hotspot_modules(adata[:300].copy())  # compiles
    start = time.perf_counter()
    modules = hotspot_modules(adata)
    return time.perf_counter() - start, f"{len(modules)} modules"


def as_hotspot(adata):
    from hotspot import Hotspot

    adata = adata[:, np.ravel((adata.X > 0).sum(axis=0)) >= 0.01 * adata.n_obs].copy()
    adata.X = adata.X.tocsc()
    return Hotspot(adata, model="normal", latent_obsm_key="X_pca")


def hotspot_modules(adata):
    found, jobs = as_hotspot(adata), len(os.sched_getaffinity(0))
    found.create_knn_graph(weighted_graph=False, n_neighbors=30)
    best = found.compute_autocorrelations(jobs=jobs).index[: min(1000, adata.n_obs // 3)]
    with contextlib.redirect_stdout(sys.stderr):  # its messages would break up the table
        found.compute_local_correlations(best, jobs=jobs)
        module = found.create_modules(min_gene_threshold=15)
        found.calculate_module_scores()
    return [set(genes.index) for number, genes in module.groupby(module) if number > 0]


def hotspot_zscores(adata):
    """Hotspot's z-scores on our graph."""
    from hotspot.knn import make_weights_non_redundant

    found, graph = as_hotspot(adata), adata.obsp["vision_neighbors_connectivities"]
    index = graph.indices.reshape(adata.n_obs, -1).astype(np.int64)
    weights = make_weights_non_redundant(index, graph.data.reshape(index.shape).astype(float))
    found.neighbors, found.weights = pd.DataFrame(index), pd.DataFrame(weights)
    return found.compute_autocorrelations()["Z"]


def plant(adata, how, rng):
    """Give random genes a program in the cells nearest to a random cell, and log-normalise."""
    counts, points = adata.X.toarray().astype(int), adata.obsm["X_pca"]
    detected, depth = (counts > 0).mean(axis=0), counts.sum(axis=1) / np.median(counts.sum(axis=1))
    usable = detected > 0.04 if how == "thinned" else (detected > 0.01) & (detected < 0.2)
    genes, planted = iter(rng.permutation(np.flatnonzero(usable))), []
    for share, strong in itertools.product(SHARES, (False, True)):
        own = list(itertools.islice(genes, PLANTED))
        distance = np.linalg.norm(points - points[rng.integers(len(points))], axis=1)
        inside = distance <= np.quantile(distance, share)
        if how == "thinned":  # outside those cells, to a half or a quarter
            outside = np.ix_(~inside, own)
            counts[outside] = rng.binomial(counts[outside], 0.25 if strong else 0.5)
        else:  # 0.5 or 1.5 more counts in those cells
            rate = depth[inside, None] * (1.5 if strong else 0.5)
            counts[np.ix_(inside, own)] += rng.poisson(rate, (inside.sum(), PLANTED))
        planted.append(set(adata.var_names[own]))
    totals = counts.sum(axis=1, keepdims=True)
    values = sparse.csr_matrix(np.log1p(counts * np.median(totals) / totals), dtype=np.float32)
    return ad.AnnData(values, adata.obs[[]], adata.var[[]], obsm={"X_pca": points}), planted


def best_f1(planted, found):
    return [
        max((2 * len(one & other) / (len(one) + len(other)) for other in found), default=0)
        for one in planted
    ]


def recovery(folder, seed):
    print(
        f"| Planted | Tool | Mean F1 | {' | '.join(f'{s:.0%}' for s in SHARES)} | Spearman of z |"
    )
    print("|---" * (4 + len(SHARES)) + "|")
    for how in ("thinned", "added"):
        adata, planted = plant(
            ad.read_h5ad(folder / "cells.h5ad"), how, np.random.default_rng(seed)
        )
        vs.tl.programs(adata)
        ours = [set(genes) for _, genes in vs.get.programs(adata).groupby("program")["var_name"]]
        z = vs.get.autocorr(adata, "genes")["zscore"].corr(hotspot_zscores(adata), "spearman")
        for tool, found in ("vision_sc", ours), ("Hotspot", hotspot_modules(adata)):
            f1 = np.reshape(best_f1(planted, found), (len(SHARES), -1)).mean(axis=1)
            cells = " | ".join(f"{value:.2f}" for value in (f1.mean(), *f1))
            print(f"| {how} | {tool} | {cells} | {z:.3f} |", flush=True)


JOBS = {job.__name__: job for job in (programs, disk, core, hotspot)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    workload.add_arguments(parser, 10_000)
    parser.add_argument("--jobs", nargs="+", choices=[*JOBS, "recovery"], default=list(JOBS))
    parser.add_argument("--seed", type=int, default=0, help="of the planted programs")
    args = parser.parse_args()
    jobs, unit = [job for job in args.jobs if job in JOBS], None
    if not importlib.util.find_spec("hotspot"):
        jobs = [job for job in jobs if job != "hotspot"]
    with workload.folder(args.cells, args.data) as folder:
        if jobs:
            print("| Job | Seconds | Ratio to the first | Peak GB | Found |\n|---|---|---|---|---|")
        for job in jobs:
            (seconds, found), peak = workload.alone(JOBS[job], folder)
            unit = unit or seconds
            print(
                f"| {job} | {seconds:.2f} | {seconds / unit:.2f} | {peak:.1f} | {found} |",
                flush=True,
            )
        if "recovery" in args.jobs:
            recovery(folder, args.seed)
