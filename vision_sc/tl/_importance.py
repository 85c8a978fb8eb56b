"""Which genes carry each signature."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import _store
from .._core.scoring import importance as core
from .._inputs import _scores

if TYPE_CHECKING:
    from anndata import AnnData


def importance(adata: AnnData, *, n_jobs: int | None = None, copy: bool = False) -> AnnData | None:
    """Measure how much each member gene carries its signature's score.

    A gene's importance is its sign times the covariance, over cells, of (e − ē) / σ with the
    score. Read it with :func:`vision_sc.get.importance`.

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
    with _store.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        scores, expression = _scores.current_with_matrix(adata)
        values = core.importance(expression.matrix, scores.library.sets, scores.values)
        _store.write(adata, "importance", {"values": values})
    return adata if copy else None
