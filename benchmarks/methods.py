"""Time ULM, AUCell and UCell beside decoupler and pyUCell, in memory and from disk.

    python benchmarks/methods.py --cells 10000

Each job runs in a process of its own, after a warm-up on 300 cells. The peak includes the cells.
Signs are dropped, since decoupler's AUCell takes none. These cells have ties, which decoupler's
AUCell breaks at random, so that row's difference is not small. decoupler's ULM needs over 4 GB.
"""

import argparse
import multiprocessing

import anndata as ad
import numpy as np
import pandas as pd
import workload

import vision_sc as vs

METHODS = "ulm", "aucell", "ucell"


def ours(adata, sets, method):
    vs.tl.score(adata, sets, method=method)
    return adata.obsm["vision_scores"]


def peer(adata, sets, method):
    if method == "ucell":
        import pyucell

        pyucell.compute_ucell_scores(adata, signatures=sets, n_jobs=2, suffix="")
        return adata.obs[list(sets)].to_numpy()
    import decoupler

    pairs = [(name, gene, 1.0) for name, genes in sets.items() for gene in genes]
    network = pd.DataFrame(pairs, columns=["source", "target", "weight"])
    getattr(decoupler.mt, method)(adata, network, empty=False)
    return adata.obsm[f"score_{method}"][list(sets)].to_numpy()


def run(job, method, folder, backed):
    """Return the job's seconds, and its scores of the first 500 cells."""
    library = vs.io.read_signatures(folder / "signatures.gmt")
    sets = {name: list(one.up) for name, one in library.items() if len(one.up) >= 5}
    adata = ad.read_h5ad(folder / "cells.h5ad", backed=backed)
    job(adata[:300].to_memory(copy=True), dict(list(sets.items())[:5]), method)
    scores = []
    seconds = workload.seconds(lambda: scores.append(job(adata, sets, method)))
    for worker in multiprocessing.active_children():  # pyUCell's would hold up this process's exit
        worker.terminate()
    return seconds, scores[0][:500]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    workload.add_arguments(parser, 10_000)
    args = parser.parse_args()
    print("| Method | Peer | vision_sc | Ratio | From disk | Largest difference |")
    print("|---" * 6 + "|")
    with workload.folder(args.cells, args.data) as folder:
        for method in METHODS:
            jobs = (peer, None), (ours, None), (ours, "r")
            runs = [workload.alone(run, job, method, folder, backed) for job, backed in jobs]
            theirs, memory, disk = (f"{s:.2f} s, {peak:.2f} GB" for (s, _), peak in runs)
            (slow, expected), (fast, found), (_, from_disk) = (result for result, _ in runs)
            gap = max(np.abs(scores - expected).max() for scores in (found, from_disk))
            print(f"| {method} | {theirs} | {memory} | {slow / fast:.0f} | {disk} | {gap:.1g} |")


if __name__ == "__main__":
    main()
