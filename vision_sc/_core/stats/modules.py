"""Cluster variables by the absolute correlation of their values."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .basic import correlation

#: Only so many variables are clustered, on so many cells. The others join the nearest module.
MAX_CLUSTERED, MAX_CELLS = 2000, 20_000
#: Cuts of the tree that are tried, in 1 − |r|: groups that correlate at 0.7 are never parted, and
#: groups that correlate at under 0.2 never joined.
_CUTS = np.linspace(0.3, 0.8, 21)


def cluster(
    values: NDArray[np.float32], n_modules: int | None
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.intp]]:
    """Cluster the columns of `values`, which come strongest first.

    Returns each column's leader (the first of its module), its correlation with that leader, and
    an order that lists the modules by leader and their members as the tree does.
    """
    n = values.shape[1]
    top = values[:, :MAX_CLUSTERED]
    labels, leaves = _cut_tree(top, n_modules) if n > 1 else (np.zeros(1), np.zeros(1, np.intp))
    _, leaders, module = np.unique(labels, return_index=True, return_inverse=True)
    r = np.nan_to_num(correlation(values, values[:, leaders]))
    module = np.concatenate([module, np.abs(r[MAX_CLUSTERED:]).argmax(axis=1)])
    place = np.concatenate([np.argsort(leaves), np.arange(MAX_CLUSTERED, n)])
    return leaders[module], r[np.arange(n), module], np.lexsort((place, leaders[module]))


def _cut_tree(
    values: NDArray[np.float32], n_modules: int | None
) -> tuple[NDArray[np.integer], NDArray[np.intp]]:
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    similarity = np.abs(np.nan_to_num(correlation(values, values)))
    np.fill_diagonal(similarity, 0)
    tree = hierarchy.linkage(1 - squareform(similarity, checks=False), "average")
    if n_modules is not None:
        return hierarchy.fcluster(tree, n_modules, "maxclust"), hierarchy.leaves_list(tree)

    # Newman's modularity. A silhouette would be highest for one outlier against all the rest.
    strength = similarity.sum(axis=1)
    surplus = similarity - np.outer(strength, strength / max(strength.sum(), 1e-12))
    cuts = {cut.max(): cut for cut in (hierarchy.fcluster(tree, h, "distance") for h in _CUTS)}
    best = max(cuts.values(), key=lambda cut: surplus.sum(where=cut[:, None] == cut))
    return best, hierarchy.leaves_list(tree)
