"""Time autocorr under both tests, and count the planted sets that each finds.

    python benchmarks/verdicts.py --cells 50000
    python benchmarks/verdicts.py --file cells.h5ad --signatures c2.cgp.gmt c7.all.gmt

In the simulated library, names that start with RANDOM are decoys and the others are planted.
"""

import argparse
from pathlib import Path

import anndata as ad
import workload

import vision_sc as vs


def compare(adata, library):
    before = workload.seconds(vs.pp.neighbors, adata) + workload.seconds(
        vs.tl.score, adata, library
    )
    print(
        "| Test | autocorr (s) | Ratio | Core job (s) | Hits | Planted found | Decoys among hits |"
    )
    print("|---|---|---|---|---|---|---|")
    unit = None
    for test in "paper", "matched":
        seconds = workload.seconds(vs.tl.autocorr, adata, obs=[], test=test)
        unit, hit = unit or seconds, vs.get.autocorr(adata)["hit"]
        decoy = hit.index.str.startswith("RANDOM")
        shares = f"{hit[~decoy].mean():.0%} | {hit[decoy].sum() / max(hit.sum(), 1):.0%}"
        print(
            f"| {test} | {seconds:.2f} | {seconds / unit:.2f} | {before + seconds:.2f} "
            f"| {hit.sum():,} of {len(hit):,} | {shares if decoy.any() else ' | '} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    workload.add_arguments(parser, 10_000)
    parser.add_argument("--file", type=Path, help="an h5ad file, to use with --signatures")
    parser.add_argument("--signatures", type=Path, nargs="+")
    args = parser.parse_args()
    if args.file:
        workload.warm_up()
        compare(ad.read_h5ad(args.file), vs.io.read_signatures(args.signatures))
    else:
        with workload.folder(args.cells, args.data) as folder:
            compare(*workload.read(folder))
