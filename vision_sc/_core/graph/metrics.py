"""Nearest neighbours under the metrics that scanpy offers."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel, _progress
from . import neighbors

#: Euclidean distance on transformed points gives these, so their neighbours are exact at any size.
EUCLIDEAN = ("euclidean", "l2", "sqeuclidean", "cosine", "correlation")
#: scipy and pynndescent define these alike, and they take no parameters.
OTHERS = (
    *("manhattan", "cityblock", "l1", "chebyshev", "canberra", "braycurtis", "hamming", "jaccard"),
    *("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"),
)
METRICS = EUCLIDEAN + OTHERS
#: Up to this many cells, comparing all pairs takes less time than compiling pynndescent.
MAX_ALL_PAIRS = 20_000

Found = tuple[NDArray[np.int32], NDArray[np.float32]]


def nearest(points: NDArray[np.floating], k: int, rng: np.random.Generator, metric: str) -> Found:
    """Return each point's `k` nearest other points and their distances, in no particular order."""
    if metric in EUCLIDEAN:
        index, distance = neighbors.nearest(as_euclidean(points, metric), k, rng)
        if metric not in ("euclidean", "l2"):
            distance **= 2
        return index, distance
    if len(points) <= MAX_ALL_PAIRS:
        return _from_all_pairs(points, k, int(rng.integers(2**62)), metric)
    return _approximate(points, k, rng, metric)


def as_euclidean(points: NDArray[np.floating], metric: str) -> NDArray[np.floating]:
    """Return points whose squared distance is the cosine or correlation distance of `points`.

    Under other metrics the points stay as they are.
    """
    if metric not in ("cosine", "correlation"):
        return points
    if metric == "correlation":
        points = points - points.mean(axis=1, keepdims=True, dtype=np.float64)
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    # A point of length 0 has no direction. It gets one of its own, at right angles to all others.
    units = np.hstack([points / np.where(lengths > 0, lengths, 1), lengths == 0])
    return np.asarray(units * 0.5**0.5)


def _from_all_pairs(points: NDArray[np.floating], k: int, seed: int, metric: str) -> Found:
    from scipy.spatial.distance import cdist

    name = "cityblock" if metric in ("manhattan", "l1") else metric
    of_sets = metric in OTHERS[OTHERS.index("jaccard") :]
    table = points != 0 if of_sets else points.astype(np.float64)

    def search(rows: slice) -> Found:
        far = np.nan_to_num(cdist(table[rows], table, name)).astype(np.float32)
        far[np.arange(len(far)), np.arange(rows.start, rows.stop)] = np.inf
        # The distance's bits above random ones, so that ties are broken for each point anew.
        lots = np.random.default_rng([seed, rows.start]).integers(2**32, size=far.shape)
        near = np.argpartition(far.view(np.int32).astype(np.int64) << 32 | lots, k - 1)[:, :k]
        return near.astype(np.int32), np.take_along_axis(far, near, 1)

    parts = list(_parallel.run(search, _parallel.spans(len(points), 128), "Neighbours"))
    return np.vstack([near for near, _ in parts]), np.vstack([far for _, far in parts])


@_progress.step("Neighbours")
def _approximate(
    points: NDArray[np.floating], k: int, rng: np.random.Generator, metric: str
) -> Found:
    from pynndescent import NNDescent

    order = rng.permutation(len(points)).astype(np.int32)  # or ties would follow the rows' order
    seed = int(rng.integers(2**31))
    # With more threads, the result would depend on their number.
    name = "manhattan" if metric == "cityblock" else metric
    search = NNDescent(points[order], name, n_neighbors=k + 1, random_state=seed, n_jobs=1)
    near, far = search.neighbor_graph
    itself = near == np.arange(len(near))[:, None]
    itself[~itself.any(axis=1), -1] = True
    back = np.argsort(order)
    near, far = (found[~itself].reshape(-1, k)[back] for found in (near, far))
    return order[near], far.astype(np.float32)
