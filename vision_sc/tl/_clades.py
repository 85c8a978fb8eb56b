"""Groups of related cells on a lineage tree."""

import pandas as pd
from anndata import AnnData

from .._core.graph.clades import cut
from .._inputs import _models
from .._store import _editing, _keys
from .._types._variables import MAX_CATEGORIES
from .._utils import _arguments, _arrays
from .._utils._settings import logger


def clades(
    adata: AnnData,
    n_clades: int = 10,
    *,
    neighbors_key: str = _keys.TREE,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Cut the lineage tree into clades, for :func:`differential` to compare.

    The largest clade is split at its root, again and again. Where a root has more than two
    children, the largest is split off and the others stay together.

    Reads the tree of :func:`~vision_sc.pp.tree`, and writes ``obs["vision_clade"]``, numbered from
    the largest clade. Cells that are not on the tree get no label.

    Parameters
    ----------
    n_clades
        There are fewer where the tree does not resolve so many.
    neighbors_key
        The tree's `key_added`. Any but the default is added to the end of the column's name.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata = vs.datasets.simulate(400)[0][:7].copy()
    >>> adata.obs_names = list("abcdefg")
    >>> vs.pp.tree(adata, "(((a,b),(c,d)),((e,f),g));")
    >>> vs.tl.clades(adata, 3)
    >>> adata.obs["vision_clade"].tolist()
    ['1', '1', '2', '2', '0', '0', '0']
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        _arguments.count(n_clades, "n_clades", 2, MAX_CATEGORIES)
        codes = cut(_models.tree(adata, neighbors_key), adata.n_obs, n_clades)
        labels = pd.Categorical.from_codes(codes, _arrays.strings(range(codes.max() + 1)))
        name = _keys.CLADES + f"_{neighbors_key}" * (neighbors_key != _keys.TREE)
        _editing.set_obs(adata, _models.clades_owner(neighbors_key), {name: labels})
        logger.info(f"Wrote obs[{name!r}]: {len(labels.categories)} clades.")
    return adata if copy else None
