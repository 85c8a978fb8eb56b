"""Group the cells of a latent space: into communities, and into small pools."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..._utils import _progress
from ..._utils._seeds import seeded_igraph
from .neighbors import as_graph, nearest
from .order import bisect

_NEIGHBOURS = 14


@_progress.step("Clusters")
def leiden(points: NDArray[np.floating], seed: int) -> NDArray[np.intp]:
    """Return the communities of the graph of nearest neighbours, numbered from the largest."""
    import igraph

    if len(points) <= _NEIGHBOURS:
        return np.zeros(len(points), np.intp)
    links = as_graph(*nearest(points, _NEIGHBOURS, np.random.default_rng(seed)))
    links.data[:] = 1
    links = (links + links.T).tocoo()
    upper = links.row < links.col
    graph = igraph.Graph(len(points), np.column_stack([links.row[upper], links.col[upper]]))
    with seeded_igraph(seed):
        found = graph.community_leiden("modularity", weights=links.data[upper].tolist())
    labels = np.array(found.membership)
    return np.asarray(np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels])


@_progress.step("Pools")
def split(
    points: NDArray[np.floating], parts: NDArray[np.integer], size: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """Split each part by 2-means until no pool has more than `size` cells, and number the pools."""
    pool, n_pools = np.empty(len(points), np.int32), 0
    by_part = np.argsort(parts, kind="stable")
    for members in np.split(by_part, np.flatnonzero(np.diff(parts[by_part])) + 1):
        centred = points[members] - points[members].mean(axis=0)
        order, bounds = bisect(np.ascontiguousarray(centred, np.float32), size, rng)
        pool[members[order]] = n_pools + np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        n_pools += len(bounds) - 1
    return pool
