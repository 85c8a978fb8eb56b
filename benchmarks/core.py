"""Time the core job beside the baseline, each in a process of its own.

    python benchmarks/core.py --cells 50000
    python benchmarks/core.py --cells 500000 --jobs memory disk pooled

The core job is the graph, the scores, and C′ with p-values: from 15,000 random signatures in the
"paper" job, as in the baseline, and from the default test in the others. Reading the file
is not timed, except from disk. Peak memory includes the data.

The baseline takes minutes, in which a machine's speed can drift. So it pauses five times while the
other jobs run, and their times are the means of those runs.
"""

import argparse
import time

import numpy as np
import pandas as pd
import workload

import vision_sc as vs


def baseline(folder, others):
    """Also returns the runs of the `others`, which are made in its pauses."""
    import baseline

    baseline.core_job(*workload.simulate(300, n_genes=1000, n_signatures=20), n_null=10)
    (adata, library), rounds, pauses = workload.read(folder), [], []

    def pause():
        pauses.append(workload.seconds(lambda: rounds.append(run_each(folder, others))))

    start = time.perf_counter()
    table = baseline.core_job(adata, library, between=pause)
    return {"baseline": time.perf_counter() - start - sum(pauses)}, table, rounds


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


JOBS = {job.__name__: job for job in (paper, memory, extras, disk, pooled)}


def run_each(folder, names):
    return {name: workload.alone(JOBS[name], folder) for name in names}


def measure(folder, names):
    """Return each job's runs, as ((seconds by step, results), peak)."""
    others, runs = [name for name in names if name != "baseline"], {}
    if "baseline" in names:
        (times, table, rounds), peak = workload.alone(baseline, folder, others)
        runs["baseline"] = [((times, table), peak)]
    else:
        rounds = [run_each(folder, others)]
    runs |= {name: [one[name] for one in rounds] for name in others}
    return [runs[name] for name in names]


def agreement(table, first):
    error = (table["c_prime"] - first["c_prime"]).abs().max()
    spearman = table["pval"].corr(first["pval"], method="spearman")
    return f"C′ within {error:.0e}, p-values' Spearman {spearman:.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    workload.add_arguments(parser, 10_000)
    default = ["paper", "baseline", "memory", "extras"]
    parser.add_argument("--jobs", nargs="+", choices=["baseline", *JOBS], default=default)
    args = parser.parse_args()
    print("| Job | Seconds | Range | Ratio to the first | Peak GB | Answers |")
    print("|---" * 6 + "|")
    unit = first = None
    with workload.folder(args.cells, args.data) as folder:
        for runs in measure(folder, args.jobs):
            results, peaks = zip(*runs, strict=True)
            times, table = pd.DataFrame([one for one, _ in results]), results[0][1]
            answers = "" if table is None or first is None else agreement(table, first)
            first, peak = table if first is None else first, f"{max(peaks):.1f}"
            for name, seconds in times.items():
                mean = seconds.mean()
                unit = unit or mean
                spread = f"{seconds.min():.1f} to {seconds.max():.1f}" * (len(runs) > 1)
                print(
                    f"| {name} | {mean:.2f} | {spread} | {mean / unit:.2f} | {peak} | {answers} |"
                )
                peak = answers = ""
