"""Annotate the dimensions of a latent space."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from .. import _store
from .._core.stats.basic import correlation
from .._core.stats.scan import by_cells
from .._inputs import _graphs, _obs, _proteins, _scores, _spaces

if TYPE_CHECKING:
    from anndata import AnnData


def components(
    adata: AnnData,
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    obs: str | Iterable[str] | None = None,
    proteins: str | AnnData | None = None,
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
    obs, proteins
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
    with _store.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        if use_rep is None and n_pcs is None:
            use_rep, n_pcs = _graphs.space_of_neighbors(adata)
        variables = _proteins.with_obs(adata, obs, proteins)
        use_rep, _, points = _spaces.latent(adata, use_rep, n_pcs)
        space = _spaces.depends_on(adata, use_rep)
        _store.drop(adata, [f"components_{kind}" for kind in variables])
        if _scores.exist(adata):
            r = correlation(_scores.current(adata).values, points).astype(np.float32)
            _store.write(adata, "components_signatures", {"r": r} | space)
        for kind, some in variables.items():
            numeric = [v for v in some if isinstance(v, _obs.Numeric)]
            r = np.empty((len(numeric), points.shape[1]), np.float32)
            for cells, places in by_cells(v.present for v in numeric):
                values = np.column_stack([numeric[place].values[cells] for place in places])
                r[places] = correlation(values, points[cells])
            if numeric:
                record = _obs.named(numeric) | {"r": r} | space
                _store.write(adata, f"components_{kind}", record)
    return adata if copy else None
