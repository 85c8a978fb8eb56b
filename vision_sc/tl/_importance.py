"""Which genes carry each signature."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._store import _editing, _records, _registry
from .._utils import _call_cache
from . import _prepare


def importance(adata: AnnData, *, n_jobs: int | None = None, copy: bool = False) -> AnnData | None:
    """Measure how much each member gene carries its signature's score.

    A gene's importance is its signed weight times the covariance, over cells, of its transformed
    value (by default (e − ē) / σ) with the score. The weights of a signature are scaled to a mean
    square of 1. Read it with :func:`vision_sc.get.importance`.

    Parameters
    ----------
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.importance(adata)
    >>> vs.get.importance(adata, "PROGRAM_0").is_monotonic_decreasing
    True
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        _records.write(adata, _registry.IMPORTANCE, {"values": ask(adata)()})
    return adata if copy else None


def ask(adata: AnnData) -> Callable[[], NDArray[np.float32]]:
    """Ask for the sums, which any pass of this call may then take along."""
    scores, expression = _prepare.scores(adata)
    return _call_cache.once(
        scores.library,
        "importance",
        lambda: scores.scorer.importance(expression.blocks, scores.sets),
    )
