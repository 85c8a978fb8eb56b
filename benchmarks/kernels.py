"""Compare each kernel of the core job, on one thread, with what the machine can do.

    python benchmarks/kernels.py --cells 50000

The limits are measured in the same run: multiply-adds by a float32 matrix product, and bytes
moved by a copy that is larger than the caches.
"""

import argparse

import numpy as np
import workload
from threadpoolctl import threadpool_limits

from vision_sc._core.graph import neighbors
from vision_sc._core.graph.cell_graph import CellGraph
from vision_sc._core.graph.folded import FoldedGraph
from vision_sc._core.scoring.scorer import Scorer
from vision_sc._core.scoring.windows import WindowScorer
from vision_sc._core.stats import ranks
from vision_sc._core.stats.null import NullDesign
from vision_sc._inputs import _matrix, _scores
from vision_sc._utils import _parallel


def best(function, repeats=3):
    return min(workload.seconds(function) for _ in range(repeats))


def limits():
    square, long = np.ones((2000, 2000), np.float32), np.ones((2, 10**8), np.float32)
    return {
        "multiply-adds": 2000**3 / best(lambda: square @ square),
        "bytes": long.nbytes / best(lambda: np.copyto(long[0], long[1])),
    }


def kernels(adata, library):
    """Yield each kernel's name, unit, amount of work and seconds."""
    workload.core_job(adata, library)
    n, rng, points = adata.n_obs, np.random.default_rng(0), adata.obsm["X_pca"]
    weights = adata.obsp["vision_neighbors_connectivities"]
    expression = _matrix.choose(adata, layer=None, use_raw=None, transform="auto")
    scorer = Scorer.fit(expression.blocks)
    windows = WindowScorer.build(scorer, expression.blocks)
    matrix, graph = windows.matrix, CellGraph.of(weights)
    folded = FoldedGraph.of(graph, rounded=True)
    design = NullDesign.around(_scores.library(adata).sets, 3000)
    sets = design.draw(np.flatnonzero(matrix.cells_per_gene >= n / 1000), rng)
    blocks = _parallel.spans(8 * ranks.WIDTH, ranks.WIDTH)
    score = windows.for_sets(sets)
    values = [score(which) for which in blocks]
    packed = [ranks.pack(ranks.rank_rows(v.copy()), graph.position, n) for v in values]
    n_values, n_pairs = 8 * ranks.WIDTH * n, (weights + weights.T).nnz / 2
    read = sum(
        matrix.cells_per_gene[sets.genes[sets.begin[w].min() : sets.end[w].max()]].sum()
        for w in blocks
    )

    yield (
        "Neighbours, counted as all pairs",
        "multiply-adds",
        n * points.size,
        best(lambda: neighbors.nearest(points, neighbors.default_k(n), rng), 1),
    )
    yield (
        "Folding the graph",
        "bytes",
        8 * weights.nnz + 7 * n_pairs,
        best(lambda: FoldedGraph.of(graph, rounded=True)),
    )
    yield (
        "Gene-major copy",
        "bytes",
        14 * adata.X.nnz,
        best(lambda: WindowScorer.build(scorer, expression.blocks)),
    )
    yield (
        "Scores",
        "bytes",
        6 * read + 4 * n_values,
        best(lambda: [score(w) for w in blocks]),
    )
    yield (
        "Ranks of random signatures",
        "bytes",
        16 * n_values,
        best(lambda: [ranks.rank_rows(v.copy(), slack=n // 200) for v in values]),
    )
    yield (
        "Exact ranks",
        "bytes",
        16 * n_values,
        best(lambda: [ranks.rank_rows(v.copy()) for v in values]),
    )
    yield (
        "Packing ranks",
        "bytes",
        6 * n_values,
        best(lambda: [ranks.pack(v, graph.position, n) for v in values]),
    )
    yield (
        "Geary's sum of random signatures",
        "multiply-adds",
        n_pairs * n_values / n,
        best(lambda: [folded.c_prime(block) for block in packed]),
    )
    yield (
        "Exact Geary's sum",
        "multiply-adds",
        weights.nnz * n_values / n,
        best(lambda: [graph.c_prime(block) for block in packed]),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    workload.add_arguments(parser, 50_000)
    args = parser.parse_args()
    with workload.folder(args.cells, args.data) as folder:
        adata, library = workload.read(folder)
    with threadpool_limits(1), _parallel.threads(1):
        limit = limits()
        print("| Kernel | Counted in | 10⁹ a second | Limit | Share |\n|---|---|---|---|---|")
        for name, unit, amount, seconds in kernels(adata, library):
            rate, most = amount / seconds / 1e9, limit[unit] / 1e9
            print(f"| {name} | {unit} | {rate:.1f} | {most:.0f} | {rate / most:.0%} |")
