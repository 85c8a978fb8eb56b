"""`analyze` on data that differ from the usual in one way each, each in a process of its own."""

import time
from functools import partial

import numpy as np
import pandas as pd
import workload

import vision_sc as vs


def measure(folder, _n_cells):
    workload.compile_umap()
    for name in SHAPES:
        (seconds, note), peak = workload.alone(analyze, folder, name)
        yield name, seconds, note or f"{peak:.1f} GB"


def analyze(folder, name):
    adata, library = workload.read(folder)
    if name in GENES:
        adata = adata[:, : GENES[name](adata.n_obs)].copy()
    adata.obsm.setdefault("X_umap", adata.obsm["X_pca"][:, :2])
    library = SHAPES[name](adata, np.random.default_rng(0)) or library
    start = time.perf_counter()
    try:
        vs.tl.analyze(adata, library)
    except vs.TooLargeError:
        return time.perf_counter() - start, "refused"
    return time.perf_counter() - start, ""


def signatures(adata, rng, n):
    genes = adata.var_names.to_numpy()
    sizes = rng.lognormal(np.log(70), 0.9, n).clip(10, min(500, len(genes) // 4)).astype(int)
    drawn = (rng.choice(len(genes), size, replace=False) for size in sizes)
    return {f"SET_{i}": list(genes[members]) for i, members in enumerate(drawn)}


def dense(adata, _rng):
    adata.X = adata.X.toarray()


def by_gene(adata, _rng):
    adata.X = adata.X.tocsc()


def spatial(adata, rng):
    adata.obsm["X_pca"] = adata.obsm["X_umap"]
    return signatures(adata, rng, 1000)


def columns(adata, rng):
    n, latent = adata.n_obs, adata.obsm["X_pca"]
    numbers = {f"n{i}": latent[:, i] + rng.normal(size=n) for i in range(30)}
    codes = {f"c{i}": pd.Categorical(rng.integers(2 + i, size=n)) for i in range(25)}
    adata.obs = adata.obs.assign(**numbers, **codes)


def labels(n_columns):
    def add(adata, rng):
        codes = {f"c{i}": rng.integers(2 + i % 10, size=adata.n_obs) for i in range(n_columns)}
        adata.obs = pd.DataFrame(codes, adata.obs_names).astype("category")

    return add


def stacked(adata, rng):
    adata.obsm["X_pca"] = adata.obsm["X_pca"][rng.integers(5, size=adata.n_obs)]


def clusters(adata, rng):
    adata.obs["cell_type"] = pd.Categorical(rng.integers(500, size=adata.n_obs))


def cloud(adata, rng):
    adata.obsm["X_pca"] = rng.standard_normal((adata.n_obs, 30), np.float32)


def bare(adata, _rng):
    adata.obs = adata.obs[[]]
    adata.obsm.clear()


SHAPES = {
    "The usual shape": lambda *_: None,
    "5 signatures": partial(signatures, n=5),
    "35,000 signatures": partial(signatures, n=35_000),
    "Dense matrix": dense,
    "CSC matrix": by_gene,
    "300 genes in 2-D space": spatial,
    "60 obs columns": columns,
    "30 categorical columns": labels(30),
    "300 categorical columns": labels(300),
    "500 clusters": clusters,
    "Latent space with no clusters": cloud,
    "All cells at 5 points": stacked,
    "No latent space, map or labels": bare,
}
#: The shapes that have fewer genes. A dense matrix keeps as many as 8 GB hold.
GENES = {
    "Dense matrix": lambda n_cells: 2 * 10**9 // n_cells,
    "300 genes in 2-D space": lambda _: 300,
}
