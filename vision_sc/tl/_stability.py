"""How much the results depend on the number of neighbours."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.graph.fewer import fewer_neighbors
from .._core.stats.basic import MAX_FDR, fdr
from .._inputs import _graphs, _results
from .._store import _editing, _records, _registry
from .._store._registry import AUTOCORR
from .._utils import _arguments, _memory, _parallel
from .._utils._errors import InputError
from ..pp._graphs import choose_k
from . import _prepare
from ._ranked import Ranked
from ._signature_tests import SignatureTests, Test


def stability(
    adata: AnnData,
    n_neighbors: int | Iterable[int] | None = None,
    *,
    neighbors_key: str | None = None,
    test: Test | None = None,
    max_fdr: float = MAX_FDR,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Repeat the signatures' tests with other numbers of neighbours, as the paper does.

    For each number, :func:`vision_sc.get.stability` gives the rank correlation of C′ with the
    stored C′ among the stored hits (among all signatures if there are fewer than three hits), and
    the Jaccard index of the two sets of hits. One search serves all the numbers, and one
    ranking all whose graphs fit in memory. The stored graph and results stay as they are.

    Parameters
    ----------
    n_neighbors
        By default an eighth, a quarter, half, once and twice the graph's own number.
    neighbors_key
        A graph built by ``vs.pp``. By default, the last one tested.
    test
        As in :func:`~vision_sc.tl.autocorr`. By default, the test of the stored results.
    max_fdr
        What counts as a hit.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.autocorr(adata, n_null=500)
    >>> vs.tl.stability(adata, [10, 40])
    >>> list(vs.get.stability(adata))
    ['spearman', 'jaccard', 'n_hits']
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        key = _results.graph_key(adata, neighbors_key)
        stored = _results.read(adata, AUTOCORR.of("signatures"), key)
        graph = _graphs.recipe(adata, key)
        if graph is None or "copy_of" in graph:
            raise InputError(
                f"{key!r} was built by another tool. Build one with vs.pp.neighbors(use_rep=...)."
            )
        if n_neighbors is None:
            n_neighbors = np.clip(graph["k"] * 2 ** np.arange(5) // 8, 1, adata.n_obs - 1)
        given = n_neighbors if isinstance(n_neighbors, Iterable) else [n_neighbors]
        ks = sorted({choose_k(k, adata.n_obs) for k in given})
        test, seed = test or stored["test"], int(stored["seed"])
        _arguments.choice(test, "test", Test)
        tests = SignatureTests(adata, test, int(stored["n_null"]), seed)
        stored = _results.read(adata, AUTOCORR.of("signatures"), key)  # unless just rescored
        own = _prepare.graph(adata, neighbors_key=key)
        if test != stored["test"]:
            [stored] = tests.on_graphs([own], stored["c_prime"][None])

        hits = fdr(stored["pval"]) < max_fdr
        compared = hits if hits.sum() >= 3 else np.isfinite(stored["c_prime"])
        # The matched test does not use C′, so only the signatures that are compared need it.
        needed = np.flatnonzero(compared | (test == "paper"))
        scores = _prepare.scores(adata)[0]
        ranked = Ranked(scores.source(needed), len(needed))
        # Slides may each have their own number of neighbours, which a given number replaces.
        enough = max(ks, default=0) <= graph["k"] and own.strata is None
        largest = own if enough else _prepare.variant(adata, key, graph, ks[-1])
        results, rows = dict.fromkeys(ks, stored), []
        for others in _batches([k for k in ks if k != graph["k"]], adata.n_obs):
            cut = [fewer_neighbors(largest.weights, k, np.random.default_rng(seed)) for k in others]
            variants = [replace(own, weights=weights, order=own.edges.order) for weights in cut]
            c_prime = np.tile(stored["c_prime"], (len(variants), 1))
            c_prime[:, needed] = ranked.c_prime(variants)
            results |= zip(others, tests.on_graphs(variants, c_prime), strict=True)
        for k, again in results.items():
            found = fdr(again["pval"]) < max_fdr
            pair = pd.DataFrame({"stored": stored["c_prime"], "again": again["c_prime"]})[compared]
            jaccard = (
                (hits & found).sum() / (hits | found).sum() if (hits | found).any() else np.nan
            )
            rows.append((k, pair.corr("spearman").iloc[0, 1], jaccard, found.sum()))
        table = pd.DataFrame(rows, columns=["n_neighbors", "spearman", "jaccard", "n_hits"])
        record: _records.Record = {name: column.to_numpy() for name, column in table.items()}
        record |= {"test": test, "max_fdr": max_fdr, "k": graph["k"]}
        _records.write(adata, _registry.STABILITY, record, key)
    return adata if copy else None


def _batches(ks: list[int], n_cells: int) -> list[list[int]]:
    """Group the numbers so that each group's graphs, folded too, fit half of the free memory."""
    room = _memory.available() / 2
    return _parallel.batches(ks, (13 * n_cells * k / room for k in ks))
