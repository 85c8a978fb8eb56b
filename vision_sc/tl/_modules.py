"""Modules of signatures that tell the same story."""

from __future__ import annotations

import numpy as np
from anndata import AnnData

from .. import get
from .._core.stats.basic import MAX_FDR
from .._core.stats.modules import MAX_CELLS, cluster
from .._inputs import _results, _scores
from .._store import _editing, _records, _registry
from .._utils import _arguments, _arrays
from .._utils._settings import logger


def modules(
    adata: AnnData,
    *,
    neighbors_key: str | None = None,
    max_fdr: float = MAX_FDR,
    min_c_prime: float | None = None,
    n_modules: int | None = None,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Cluster the hits by the absolute correlation of their scores.

    The tree is built by average linkage, and cut where the modularity is highest. Each module is
    named after its lead, the member that :func:`vision_sc.get.autocorr` lists first. Read them
    with :func:`vision_sc.get.modules`.

    Parameters
    ----------
    neighbors_key
        The graph whose hits are clustered. By default, the last one tested.
    max_fdr
        What counts as a hit.
    min_c_prime
        Cluster only the hits with a higher C′.
    n_modules
        Cut the tree into this many modules instead.
    rng
        Above 20,000 cells, draws that many to compute the correlations on.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.autocorr(adata)
    >>> vs.tl.modules(adata)
    >>> module = vs.get.modules(adata)["module"]
    >>> module["PROGRAM_0"] == module["PROGRAM_6"]
    True
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        if n_modules is not None:
            _arguments.count(n_modules, "n_modules")
        key = _results.graph_key(adata, neighbors_key)
        table = get.autocorr(adata, neighbors_key=key)
        hits = table[table["fdr"] < max_fdr]
        params = {"max_fdr": max_fdr}
        if min_c_prime is not None:
            hits, params["min_c_prime"] = hits[hits["c_prime"] > min_c_prime], min_c_prime
        leader, r, order = np.empty(0, np.intp), np.empty(0), np.empty(0, np.intp)
        if len(hits):
            scores = _scores.stored(adata)
            drawn = np.zeros(adata.n_obs, bool)
            drawn[np.random.default_rng(rng).permutation(adata.n_obs)[:MAX_CELLS]] = True
            which = scores.library.columns(hits.index)
            values = np.vstack(scores.sum(lambda cells, x: [x[drawn[cells]]], which, "Modules")())
            leader, r, order = cluster(values, n_modules)
        record = {
            "names": _arrays.strings(hits.index[order]),
            "module": _arrays.strings(hits.index[leader[order]]),
            "c_prime": hits["c_prime"].to_numpy()[order],
            "concordance": hits["concordance"].to_numpy()[order],
            "correlation": r[order],
        }
        _records.write(adata, _registry.MODULES, record | params, key)
        logger.info(f"Modules: {len(set(leader)):,}, from {len(hits):,} of the signatures.")
    return adata if copy else None
