"""The steps of an analysis beside the paper's core job, all in one process.

    python benchmarks/steps.py --cells 500000
    python benchmarks/steps.py --cells 500000 --backed

`programs` is counted with its graph. `compare` has 100 donors, 20 cell types and two covariates.
"""

import argparse

import cohorts
import workload

import vision_sc as vs


def measure(folder, backed):
    small, few = workload.simulate(400, n_genes=1000, n_signatures=20)
    vs.tl.score(small, few)
    vs.tl.compare(small, "condition", sample="donor")  # loads the kernels
    adata, library = workload.read(folder, backed="r" if backed else None)
    steps = workload.core_job(adata, library)
    times = {"Core job": sum(steps.values())} | {f"Its `{name}`": s for name, s in steps.items()}
    times["`tl.programs`"] = steps["pp.neighbors"] + workload.seconds(vs.tl.programs, adata)
    cohorts.as_cohort(adata, paired=True)
    options = {"sample": "donor", "within": "cell_type", "covariates": ["age", "batch"]}
    times["`tl.compare`"] = workload.seconds(vs.tl.compare, adata, "condition", **options)
    if not backed:
        paper = workload.seconds(vs.tl.autocorr, adata, obs=[], test="paper")
        times['`tl.autocorr(test="paper")`'] = paper
        times["The paper's core job"] = times["Core job"] - steps["tl.autocorr"] + paper
    return times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    workload.add_arguments(parser, 50_000)
    parser.add_argument("--backed", action="store_true", help="leave the matrix on disk")
    args = parser.parse_args()
    with workload.folder(args.cells, args.data) as folder:
        times = measure(folder, args.backed)
    print("| Step | Seconds | Share of the core job |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {seconds:.1f} | {seconds / times['Core job']:.2f} |")
