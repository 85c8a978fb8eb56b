"""The core job as the paper describes it, from scipy, scikit-learn and scanpy, on every core."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import scanpy as sc
from scipy import sparse, stats
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph


def core_job(adata, library, n_null=3000, between=lambda: None):
    """Return C′ and the p-value of each signature. `between` is called before each of 5 nulls."""
    n_cells, n_genes = adata.shape
    k = int(np.ceil(np.sqrt(n_cells)))
    graph = sparse.csr_matrix(kneighbors_graph(adata.obsm["X_pca"], k, mode="distance", n_jobs=-1))
    distances = graph.data.reshape(n_cells, k)
    kernel = np.exp(-np.square(distances / distances.max(axis=1, keepdims=True)))
    graph.data = (kernel / kernel.sum(axis=1, keepdims=True)).ravel()

    expression = sparse.csr_array(adata.X.T)
    mean = expression.mean(axis=0)
    sd = np.sqrt(((expression * expression).sum(axis=0) - n_genes * mean**2) / (n_genes - 1))
    universe = np.flatnonzero(np.diff(expression.indptr) >= n_cells / 1000)

    def ranks(signs):
        net, size = signs.sum(axis=1)[:, None], abs(signs).sum(axis=1)[:, None]
        scores = ((signs @ expression).toarray() - net * mean) / (sd * np.sqrt(size))
        return stats.rankdata(scores, axis=1)

    def c_prime(halves):
        found = []
        with ThreadPoolExecutor() as pool:
            for start in range(0, len(halves), 256):
                signs = _signs(halves[start : start + 256], n_genes)
                parts = pool.map(ranks, [signs[i : i + 32] for i in range(0, signs.shape[0], 32)])
                found.extend(1 - sc.metrics.gearys_c(graph, np.concatenate(list(parts))))
        return np.array(found)

    column = dict(zip(adata.var_names[universe], universe, strict=True))
    real = {
        name: [[column[gene] for gene in half if gene in column] for half in (one.up, one.down)]
        for name, one in library.items()
    }
    real = {name: (up, down) for name, (up, down) in real.items() if len(up) + len(down) >= 5}
    table = pd.DataFrame({"c_prime": c_prime(list(real.values())), "pval": 1.0}, index=list(real))

    counts = np.array([[len(half) for half in halves] for halves in real.values()])
    shapes = np.column_stack(
        [np.log10(counts.sum(axis=1)), counts.max(axis=1) / counts.sum(axis=1)]
    )
    backgrounds, rng = KMeans(5, n_init=10, random_state=0).fit(shapes), np.random.default_rng(0)
    for label, (log_size, balance) in enumerate(backgrounds.cluster_centers_):
        between()
        size = round(10**log_size)
        draws = (rng.choice(universe, size, replace=False) for _ in range(n_null))
        null = np.sort(c_prime([np.split(genes, [round(size * balance)]) for genes in draws]))
        members = backgrounds.labels_ == label
        higher = n_null - np.searchsorted(null, table.loc[members, "c_prime"])
        table.loc[members, "pval"] = (higher + 1) / (n_null + 1)
    return table


def _signs(halves, n_genes):
    lengths = np.array([[len(up), len(down)] for up, down in halves])
    genes = np.concatenate([half for pair in halves for half in pair]).astype(np.int32)
    values = np.repeat(np.tile(np.float32([1, -1]), len(halves)), lengths.ravel())
    indptr = np.cumsum([0, *lengths.sum(axis=1)]).astype(np.int32)
    return sparse.csr_array((values, genes, indptr), (len(halves), n_genes))
