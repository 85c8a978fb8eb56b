"""Annotate the dimensions of a latent space."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.stats.basic import co_moments, correlation, correlation_from
from .._core.stats.scan import by_cells
from .._inputs import _graphs, _results, _scores
from .._store import _editing, _records
from .._store._fingerprints import Input
from .._store._registry import COMPONENTS
from .._types import _variables
from .._utils import _arrays, _call_cache
from ..pp._latent import space
from . import _prepare


def components(
    adata: AnnData,
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    obs: str | Iterable[str] | None = None,
    proteins: str | AnnData | None = None,
    external: str | AnnData | None = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Correlate signatures, numeric meta-data and proteins with each latent dimension.

    This is the paper's LCAnnotator. Read the Pearson correlations with
    :func:`vision_sc.get.components`.

    Parameters
    ----------
    use_rep, n_pcs
        The latent space. By default the one that ``"vision_neighbors"`` was built on, or would be.
    obs, proteins, external
        As in :func:`~vision_sc.tl.autocorr`.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.components(adata)
    >>> vs.get.components(adata).shape
    (40, 30)
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        if use_rep is None and n_pcs is None:
            use_rep, n_pcs = _graphs.space_of_neighbors(adata)
        variables = _prepare.variables(adata, obs, proteins, external)
        use_rep, _, points = space(adata, use_rep, n_pcs)
        on, inputs = {"use_rep": use_rep}, [Input("obsm", use_rep)]
        _records.drop(adata, COMPONENTS)
        if _scores.exist(adata):
            r = correlation_from(*ask(adata, points)()).astype(np.float32)
            _records.write(adata, COMPONENTS.of("signatures"), {"r": r} | on, inputs=inputs)
        for kind, some in variables.items():
            numeric = [v for v in some if isinstance(v, _variables.Numeric)]
            r = np.empty((len(numeric), points.shape[1]), np.float32)
            for cells, places in by_cells(v.present for v in numeric):
                values = np.column_stack([numeric[place].values[cells] for place in places])
                r[places] = correlation(values, points[cells])
            if numeric:
                record = _results.rows_named(numeric) | {"r": r} | on
                _records.write(adata, COMPONENTS.of(kind), record, inputs=inputs)
    return adata if copy else None


def ask(adata: AnnData, points: NDArray[np.floating]) -> Callable[[], Any]:
    """Ask for the scores' sums with a space, which any pass of this call may then take along."""
    scores = _prepare.scores(adata)[0]
    return _call_cache.once(
        scores.library,
        ("components", _arrays.digest(points)),
        lambda: scores.sum(
            lambda cells, x: co_moments(x, points[cells] - points[0]),
            np.arange(scores.n_sets),
            "Components",
        ),
    )
