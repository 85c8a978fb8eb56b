"""The weighted graph of a lineage tree."""

from __future__ import annotations

from os import PathLike

import numpy as np
from anndata import AnnData

from .._core.graph import lineage
from .._inputs import _models
from .._store import _editing, _keys, _records, _registry
from .._utils import _arguments
from .._utils._errors import InputError
from .._utils._settings import logger
from ..io._trajectories._newick import read_newick
from . import _graphs


def tree(
    adata: AnnData,
    newick: str | PathLike[str] | None = None,
    *,
    branch_lengths: bool | None = None,
    n_neighbors: int | None = None,
    key_added: str = _keys.TREE,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Link each cell to its exact nearest neighbours on a lineage tree.

    Distance is the length of the path between two leaves, and weights are those of
    :func:`~vision_sc.pp.neighbors`. Leaves are matched to cells by name. Cells that are not on the
    tree get no neighbours, and are excluded from every test on this graph.

    Writes the graph as :func:`~vision_sc.pp.neighbors` does, and the tree into ``uns["vision"]``.
    A new tree removes the clades and plasticity scores of the one it replaces.

    Parameters
    ----------
    newick
        A Newick string, or the path of a Newick file, which may be gzipped. By default, the tree
        already stored under `key_added`.
    branch_lengths
        Whether to use the branches' lengths. Without them, each counts as 1. By default a new tree
        has them, and a stored one keeps the last choice.
    n_neighbors
        By default ⌈√N⌉ for the N cells on the tree.
    key_added
        The graph's name. Results on graphs with different names stand side by side.
    rng
        Breaks ties in distance.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata = vs.datasets.simulate(400)[0][:5].copy()
    >>> adata.obs_names = list("abcde")
    >>> vs.pp.tree(adata, "((a:1,b:2):1,(c:1,d:2,e:3):1);", n_neighbors=2)
    >>> adata.obsp["vision_tree_distances"].toarray()[0].tolist()
    [0.0, 3.0, 4.0, 0.0, 0.0]
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        _graphs.check_key(adata, key_added)
        if newick is not None:
            model, names = read_newick(newick, branch_lengths=branch_lengths is not False)
            _models.check_overlap(adata, names, "tree")
            record = {"names": names, "has_lengths": branch_lengths is not False} | model._asdict()
            _editing.set_obs(adata, _models.plasticity_owner(key_added), {})
            _editing.set_obs(adata, _models.clades_owner(key_added), {})
        else:
            record = _models.stored(adata, _registry.TREES, key_added, "tree")
        if branch_lengths and not record.get("has_lengths", True):
            raise InputError("The stored tree was read without its lengths. Pass it again.")
        if branch_lengths is not None:
            record["branch_lengths"] = branch_lengths
        _records.write(adata, _registry.TREES, record, key_added)
        model = _models.tree(adata, key_added)
        n_on = int((model.cell >= 0).sum())
        logger.info(f"{n_on:,} cells are on the tree, and {adata.n_obs - n_on:,} are excluded.")
        k, seed = _graphs.choose_k(n_neighbors, n_on), _arguments.seed(rng)
        distances = lineage.nearest(model, adata.n_obs, k, np.random.default_rng(seed))
        _graphs.put(adata, key_added, distances, kind="tree", n_neighbors=n_neighbors, seed=seed)
    return adata if copy else None
