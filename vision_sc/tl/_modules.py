"""Modules of signatures that tell the same story."""

from __future__ import annotations

import numpy as np
from anndata import AnnData

from .. import get
from .._core.stats.modules import MAX_CELLS, cluster
from .._inputs import _results, _scores
from .._store import _editing, _records, _registry
from .._utils import _arguments, _arrays
from .._utils._settings import logger


def modules(
    adata: AnnData,
    *,
    neighbors_key: str | None = None,
    max_fdr: float = 0.05,
    min_c_prime: float = 0.2,
    n_modules: int | None = None,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Cluster the autocorrelated signatures by the absolute correlation of their scores.

    The tree is built by average linkage, and cut where the modularity is highest. Each module is
    named after its member with the highest C′. Read them with :func:`vision_sc.get.modules`.

    Parameters
    ----------
    neighbors_key
        The graph whose hits are clustered. By default, the last one tested.
    max_fdr, min_c_prime
        What counts as a hit.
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
        hits = table[(table["fdr"] < max_fdr) & (table["c_prime"] > min_c_prime)]
        leader, r, order = np.empty(0, np.intp), np.empty(0), np.empty(0, np.intp)
        if len(hits):
            scores = _scores.stored(adata)
            cells = np.sort(np.random.default_rng(rng).permutation(adata.n_obs)[:MAX_CELLS])
            values = scores.values[np.ix_(cells, scores.library.columns(hits.index))]
            leader, r, order = cluster(values, n_modules)
        record = {
            "names": _arrays.strings(hits.index[order]),
            "module": _arrays.strings(hits.index[leader[order]]),
            "c_prime": hits["c_prime"].to_numpy()[order],
            "correlation": r[order],
        }
        params = {"max_fdr": max_fdr, "min_c_prime": min_c_prime}
        _records.write(adata, _registry.MODULES, record | params, key)
        logger.info(f"Modules: {len(set(leader)):,}, from {len(hits):,} of the signatures.")
    return adata if copy else None
