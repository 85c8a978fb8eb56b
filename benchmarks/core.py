"""Time the core job beside the baseline, each in a process of its own.

    python benchmarks/core.py --cells 50000
    python benchmarks/core.py --cells 500000 --jobs memory disk pooled

The core job is the graph, the scores, and C′ with p-values: from 15,000 random signatures in the
"paper" job, as in the baseline, and from the default test in the others. Reading the file
is not timed, except from disk. Peak memory includes the data.
"""

import argparse
import time

import numpy as np
import workload

import vision_sc as vs


def baseline(folder):
    import baseline

    baseline.core_job(*workload.simulate(300, n_genes=1000, n_signatures=20), n_null=10)
    adata, library = workload.read(folder)
    start = time.perf_counter()
    table = baseline.core_job(adata, library)
    return {"baseline": time.perf_counter() - start}, table


def memory(folder):
    adata, library = workload.read(folder)
    steps = workload.core_job(adata, library)
    return {"core job": sum(steps.values())} | steps, vs.get.autocorr(adata)


def paper(folder):
    adata, library = workload.read(folder)
    steps = workload.core_job(adata, library, "paper")
    steps = {"core job": sum(steps.values())} | steps
    return {f'{name}, test="paper"': value for name, value in steps.items()}, vs.get.autocorr(adata)


def disk(folder):
    adata, library = workload.read(folder, backed="r")
    return {
        "core job from disk": workload.seconds(workload.core_job, adata, library)
    }, vs.get.autocorr(adata)


def pooled(folder):
    adata, library = workload.read(folder)
    options = {"cells_per_pool": 20, "embedding": "none"}
    return {
        "pooling by 20, and analyze": workload.seconds(vs.tl.analyze, adata, library, **options)
    }, None


def extras(folder):
    """What meta-data and the further analyses add to the core job."""
    adata, library = workload.read(folder)
    workload.core_job(adata, library)
    rng, latent, columns = np.random.default_rng(0), adata.obsm["X_pca"], {}
    for i in range(20):  # no pattern to a strong one; continuous, counts, and with gaps
        values = (
            rng.normal(size=adata.n_obs)
            + latent[:, i] / latent[:, i].std() * [0, 0.1, 0.3, 1][i % 4]
        )
        values = rng.poisson(np.exp(values)).astype(float) if i % 3 == 1 else values
        columns[f"column{i}"] = np.where(
            rng.random(adata.n_obs) < 0.05 * (i % 5 == 2), np.nan, values
        )
    times = {
        tool.__name__: workload.seconds(tool, adata)
        for tool in (vs.tl.modules, vs.tl.importance, vs.tl.components, vs.tl.differential)
    }
    adata.obs = adata.obs.assign(**columns)
    # Without signatures, this is their tests and the folding of the graph, which the core job has.
    del adata.obsm["vision_scores"], adata.uns["vision"]["signatures"]
    seconds = workload.seconds(vs.tl.autocorr, adata, obs=columns)
    return times | {"20 numeric obs columns": seconds}, None


JOBS = {job.__name__: job for job in (baseline, paper, memory, extras, disk, pooled)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    workload.add_arguments(parser, 10_000)
    parser.add_argument(
        "--jobs", nargs="+", choices=JOBS, default=["paper", "baseline", "memory", "extras"]
    )
    args = parser.parse_args()
    print("| Job | Seconds | Ratio to the first | Peak GB | Answers |\n|---|---|---|---|---|")
    unit = first = None
    with workload.folder(args.cells, args.data) as folder:
        for job in args.jobs:
            (times, table), peak = workload.alone(JOBS[job], folder)
            agreement = ""
            if table is not None and first is not None:
                error = (table["c_prime"] - first["c_prime"]).abs().max()
                spearman = table["pval"].corr(first["pval"], method="spearman")
                agreement = f"C′ within {error:.0e}, p-values' Spearman {spearman:.3f}"
            first = table if first is None else first
            for name, value in times.items():
                unit = unit or value
                print(
                    f"| {name} | {value:.2f} | {value / unit:.2f} | {peak:.1f} | {agreement} |",
                    flush=True,
                )
