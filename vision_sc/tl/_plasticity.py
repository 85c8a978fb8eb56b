"""How often a label changes on the way from a lineage tree's root to each cell."""

from __future__ import annotations

import numpy as np
from anndata import AnnData

from .._core.graph import lineage
from .._inputs import _models, _obs
from .._store import _editing, _keys
from .._utils._errors import InputError
from .._utils._settings import logger


def plasticity(
    adata: AnnData,
    groupby: str,
    *,
    neighbors_key: str = _keys.TREE,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score how readily each cell's relatives switch between the labels of a column.

    An inner node's rate is the Fitch-Hartigan parsimony of its subtree, which is the fewest changes
    of label that explain the leaves, over the subtree's number of branches. A cell's score is the
    mean rate of its ancestors, the root included. Branch lengths play no part.

    Reads the tree of :func:`~vision_sc.pp.tree`, and writes
    ``obs["vision_plasticity_" + groupby]``. Cells that have no label or are not on the tree are
    pruned from it, and get NaN.

    Parameters
    ----------
    groupby
        An obs column of labels.
    neighbors_key
        The tree's `key_added`. Any but the default is added to the end of the column's name.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata = vs.datasets.simulate(400)[0][:6].copy()
    >>> adata.obs_names, adata.obs["state"] = list("abcdef"), list("AABCAC")
    >>> vs.pp.tree(adata, "(((a,b),c),((d,e),f));")
    >>> vs.tl.plasticity(adata, "state")
    >>> adata.obs["vision_plasticity_state"].round(3).tolist()
    [0.183, 0.183, 0.275, 0.35, 0.35, 0.275]
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        tree = _models.tree(adata, neighbors_key)
        codes = _obs.labels(adata, groupby, "groupby").codes.astype(np.int64)
        if (codes[tree.cell[tree.cell >= 0]] >= 0).sum() < 2:
            raise InputError(f"groupby={groupby!r} labels fewer than two cells of the tree.")
        name = _keys.plasticity_column(groupby, neighbors_key)
        owner = _models.plasticity_owner(neighbors_key)
        columns = {old: adata.obs[old].to_numpy() for old in _editing.own_columns(adata, owner)}
        _editing.set_obs(adata, owner, columns | {name: lineage.plasticity(tree, codes)})
        logger.info(f"Wrote obs[{name!r}].")
    return adata if copy else None
