"""Try `vs.tl.compare` on a large cohort for speed, or on a real study for false hits.

    python benchmarks/cohorts.py speed --cells 500000
    python benchmarks/cohorts.py trials lupus.h5ad h.all.gmt

`speed` deals the cells to 100 donors and 20 cell types, and sets `compare` beside the core job.

`trials` takes counts with the obs columns `condition` (`ctrl` and `stim`), `donor` and `cell_type`.
It splits the control cells of the three largest types at random, handicaps one side, and counts
the signatures with `fdr` < 0.05. Every one of them is false.
"""

import argparse
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import workload
from scipy import sparse

import vision_sc as vs


def as_cohort(adata, *, paired):
    """Give the cells 100 donors in two conditions, 20 types, an age and a batch."""
    rng = np.random.default_rng(0)
    donor = rng.integers(100, size=adata.n_obs)
    treated = rng.integers(2, size=adata.n_obs) if paired else donor % 2
    adata.obs["donor"] = pd.Categorical(donor)
    adata.obs["condition"] = pd.Categorical.from_codes(treated, ["ctrl", "stim"])
    adata.obs["cell_type"] = pd.Categorical(rng.integers(20, size=adata.n_obs))
    adata.obs["age"] = rng.uniform(20, 80, 100)[donor]
    adata.obs["batch"] = pd.Categorical(rng.integers(5, size=(100, 2))[donor, treated])


def time_compare(folder, backed):
    small, few = workload.simulate(400, n_genes=1000, n_signatures=20)
    vs.tl.score(small, few)
    vs.tl.compare(small, "condition", sample="donor")  # loads the kernels
    adata, library = workload.read(folder, backed=backed)
    seconds = {"core job": sum(workload.core_job(adata, library).values())}
    for design in ("unpaired", "paired"):
        as_cohort(adata, paired=design == "paired")
        options = {"sample": "donor", "within": "cell_type", "covariates": ["age", "batch"]}
        seconds[design] = workload.seconds(vs.tl.compare, adata, "condition", **options)
    return seconds


def speed(args):
    with workload.folder(args.cells, args.data) as folder:
        for place in args.jobs:
            seconds, peak = workload.alone(time_compare, folder, "r" if place == "disk" else None)
            core = seconds.pop("core job")
            shares = ", ".join(f"{name} {s:.2f} s ({s / core:.2f})" for name, s in seconds.items())
            print(f"{place}: core job {core:.1f} s; compare {shares}; peak {peak:.1f} GB")


def split(cells, rng, *, share, depth):
    """Put a `share` of each donor's cells on the second side."""
    return two_sides(cells, cells.obs["donor"], rng.random(cells.n_obs) < share, depth, rng)


def many_donors(cells, rng, *, sizes, depth):
    """Draw 30 donors from the same cells, with `sizes` cells on the two sides."""
    second = np.tile(np.repeat([False, True], sizes), 30)
    drawn = rng.integers(cells.n_obs, size=len(second))
    return two_sides(cells, np.arange(len(second)) // sum(sizes), second, depth, rng, drawn)


def two_sides(cells, donor, second, depth, rng, rows=slice(None)):
    """Return cells in two conditions, with the counts of the `second` thinned to `depth`."""
    counts = sparse.csr_matrix(cells.X, copy=True)[rows]
    thinned = np.repeat(second, np.diff(counts.indptr))
    counts.data[thinned] = rng.binomial(counts.data[thinned].astype(int), depth)
    counts.eliminate_zeros()
    obs = pd.DataFrame({"condition": second, "donor": np.asarray(donor)}).rename(index=str)
    return ad.AnnData(counts, obs, cells.var)


def compared(adata, library, method="vision"):
    vs.tl.score(adata, library, method=method)
    vs.tl.compare(adata, "condition", sample="donor", obs=[])
    return vs.get.compare(adata)


def trials(args):
    adata, library = ad.read_h5ad(args.h5ad), vs.io.read_signatures(args.signatures)
    handicaps = {
        "30% of the depth": (split, {"share": 1 / 2, "depth": 0.3}),
        "a fifth of the cells": (split, {"share": 1 / 6, "depth": 1}),
        "30 donors, 10 cells, 30% of the depth": (many_donors, {"sizes": (10, 10), "depth": 0.3}),
        "30 donors, 10 cells against 50": (many_donors, {"sizes": (50, 10), "depth": 1}),
    }
    for kind in adata.obs["cell_type"].value_counts().index[:3]:
        cells = adata[adata.obs["cell_type"] == kind].copy()
        control = cells[cells.obs["condition"] == "ctrl"].copy()
        table = compared(cells, library, args.method)
        print(f"{kind}: stimulation gives {(table['fdr'] < 0.05).sum()} of {len(table)} by fdr")
        print(f"  {table['hit'].sum()} hits, first {table['name'].iloc[0]}")

        rng = np.random.default_rng(0)
        genes = cells.var_names[sparse.csr_matrix(cells.X).getnnz(axis=0) >= 3]
        random = {
            str(i): list(rng.choice(genes, rng.integers(10, 200), False)) for i in range(2000)
        }
        passed = compared(cells, random, args.method)[["pval", "pval_random"]].lt(0.05).mean()
        print(f"  random sets: {passed['pval']:.1%} by pval, {passed['pval_random']:.1%} by both")

        for name, (make, options) in handicaps.items():
            splits = (make(control, np.random.default_rng(s), **options) for s in range(args.seeds))
            hits = [
                int((compared(one, library, args.method)["fdr"] < 0.05).sum()) for one in splits
            ]
            print(f"  {name}: {hits}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    one = commands.add_parser("speed")
    workload.add_arguments(one, 50_000)
    one.add_argument("--jobs", nargs="+", choices=["memory", "disk"], default=["memory", "disk"])
    one.set_defaults(run=speed)
    one = commands.add_parser("trials")
    one.add_argument("h5ad", type=Path)
    one.add_argument("signatures", type=Path)
    one.add_argument("--seeds", type=int, default=10)
    one.add_argument("--method", default="vision")
    one.set_defaults(run=trials)
    arguments = parser.parse_args()
    arguments.run(arguments)
