"""2-D maps of a latent space, from other libraries and our exact neighbours."""

from __future__ import annotations

import warnings

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel, _progress
from .neighbors import nearest

_NEIGHBOURS = 14


@_progress.step("UMAP")
def umap(points: NDArray[np.floating], seed: int) -> NDArray[np.float32]:
    """Return a UMAP with scanpy's number of neighbours and least distance."""
    n = len(points)
    index, distance = nearest(points, min(_NEIGHBOURS, n - 2), np.random.default_rng(seed))
    order = np.argsort(distance, axis=1)
    index = np.column_stack([np.arange(n, dtype=np.int32), np.take_along_axis(index, order, 1)])
    distance = np.column_stack([np.zeros(n, np.float32), np.take_along_axis(distance, order, 1)])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about features of UMAP that are not used here
        from umap.umap_ import UMAP

        model = UMAP(index.shape[1], min_dist=0.5, init=_start(points, seed), random_state=seed)
        model.set_params(precomputed_knn=(index, distance), n_jobs=_parallel.n_threads())
        if "optimizer" in model.get_params():  # from 0.6: several times faster, and on all cores
            model.set_params(optimizer="adam")
        return np.asarray(model.fit_transform(points), np.float32)


def _start(points: NDArray[np.floating], seed: int) -> NDArray[np.float32]:
    """Place the cells by their ranks on the first two principal components.

    From the components themselves, or from a spectral layout, one remote island can squeeze all
    other cells into a corner of the map.
    """
    from sklearn.decomposition import PCA

    with _parallel.single_blas:
        components = PCA(min(2, points.shape[1]), random_state=seed).fit_transform(points)
    ranks = components[:, [0, -1]].argsort(axis=0, kind="stable").argsort(axis=0)
    return np.asarray(10 * ranks / len(points), np.float32, order="C")


@_progress.step("t-SNE")
def tsne(points: NDArray[np.floating], seed: int) -> NDArray[np.float32]:
    """Return a t-SNE with the paper's perplexity of 30."""
    from sklearn.manifold import TSNE

    perplexity = min(30, (len(points) - 1) / 3)
    model = TSNE(perplexity=perplexity, random_state=seed, n_jobs=_parallel.n_threads())
    with _parallel.single_blas:  # scikit-learn's own limit would race with those of other threads
        return np.asarray(model.fit_transform(points), np.float32)
