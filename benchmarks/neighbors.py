"""Our neighbour search beside the exact one and pynndescent, on one thread and in processor time.

    python benchmarks/neighbors.py --cells 200000 --k 30 448

Recall and the largest change of C′, over the latent dimensions, are against the exact search.
"""

import argparse
import time

import anndata as ad
import numpy as np
import workload
from pynndescent import NNDescent

import vision_sc as vs
from vision_sc._core.graph import neighbors
from vision_sc._core.graph.weights import gaussian_weights


def ours(points, k, exact_up_to=neighbors.EXACT_UP_TO):
    neighbors.EXACT_UP_TO = exact_up_to
    return neighbors.nearest(points, k, np.random.default_rng(0))


def exact(points, k):
    return ours(points, k, exact_up_to=len(points))


def pynndescent(points, k):
    index, distance = NNDescent(points, n_neighbors=k + 1, random_state=0, n_jobs=1).neighbor_graph
    return index[:, 1:].copy(), distance[:, 1:].copy()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    workload.add_arguments(parser, 200_000)
    parser.add_argument("--k", type=int, nargs="+", default=[30])
    parser.add_argument("--cloud", action="store_true", help="30 Gaussian dimensions, no clusters")
    args = parser.parse_args()
    with workload.folder(args.cells, args.data) as folder:
        points = ad.read_h5ad(folder / "cells.h5ad", backed="r").obsm["X_pca"][: args.cells]
    if args.cloud:
        points = np.random.default_rng(0).standard_normal(points.shape, np.float32)
    print("| k | Search | Seconds | Ratio | Recall | Change of C′ |\n|---|---|---|---|---|---|")
    for k in args.k:
        first = None
        for search in (exact, ours, pynndescent):
            search(points[:5000], 10)
            start = time.process_time()
            index, distance = search(points, k)
            seconds, reach = time.process_time() - start, distance.max(axis=1, keepdims=True)
            recall = (distance <= (first[1] if first else reach) * (1 + 1e-6)).mean()
            graph = neighbors.as_graph(index, distance)
            gaussian_weights(graph.indptr, graph.data)
            c_prime = vs.metrics.c_prime(graph, points.T)
            first = first or (seconds, reach, c_prime)
            print(
                f"| {k} | {search.__name__} | {seconds:.1f} | {seconds / first[0]:.2f} | "
                f"{recall:.3f} | {np.abs(c_prime - first[2]).max():.0e} |",
                flush=True,
            )
