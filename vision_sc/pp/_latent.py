"""The paper's latent space."""

from __future__ import annotations

from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.expression.pca import pca, variable_genes
from .._core.graph.diffusion import diffusion_coordinates
from .._inputs import _graphs, _map, _matrix, _spaces
from .._store import _editing, _keys, _records, _registry
from .._utils import _arguments, _call_cache
from .._utils._errors import InputError
from .._utils._settings import logger


def latent(
    adata: AnnData,
    *,
    n_comps: int = 30,
    min_detected: float = 0.1,
    n_mads: float = 2.0,
    layer: str | None = None,
    use_raw: bool | None = None,
    transform: _matrix.Transform = "auto",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Filter genes as the paper does, and write their PCA to ``obsm["X_vision_pca"]``.

    Genes detected in `min_detected` of the cells are cut into 30 bins by mean. Those whose Fano
    factor is `n_mads` median absolute deviations above their bin's median go into the PCA. If
    fewer than 100 pass, as in a small panel, the next most variable make up the number.

    Parameters
    ----------
    n_comps
        Principal components to keep; fewer if there are too few cells or genes.
    min_detected, n_mads
        The two filters.
    layer, use_raw, transform
        Which matrix, as in :func:`~vision_sc.tl.score`.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.pp.latent(adata)
    >>> adata.obsm["X_vision_pca"].shape
    (400, 30)
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        _arguments.count(n_comps, "n_comps")
        expression = _matrix.choose(adata, layer=layer, use_raw=use_raw, transform=transform)
        genes = variable_genes(
            expression.survey, min_detected=min_detected, n_mads=n_mads, at_least=max(100, n_comps)
        )
        if len(genes) < 2:
            raise InputError(f"Fewer than 2 genes vary in {expression.name}. Check the matrix.")
        n_comps = min(n_comps, len(genes), adata.n_obs - 1)
        _editing.set_obsm(adata, _keys.LATENT, pca(expression.blocks, genes, n_comps))
        params = {"min_detected": min_detected, "n_mads": n_mads}
        _records.write(adata, _registry.LATENT, params | {"genes": expression.var.index[genes]})
        logger.info(f"Wrote obsm[{_keys.LATENT!r}]: {n_comps} components of {len(genes):,} genes.")
    return adata if copy else None


def space(
    adata: AnnData, use_rep: str | None, n_pcs: int | None, **matrix: Any
) -> tuple[str, int | None, NDArray[np.floating]]:
    """Return a latent space's key, dimensions and coordinates. By default, the user's map's."""
    found = _map.default(adata) if use_rep is None else _map.Map(use_rep)
    found = with_space(adata, found, **matrix)
    key = _spaces.key_of(adata, str(found.use_rep))
    n_pcs = found.n_pcs if n_pcs is None else n_pcs
    return key, n_pcs, _spaces.coordinates(adata, key, n_pcs)


def with_space(adata: AnnData, found: _map.Map, **matrix: Any) -> _map.Map:
    """Give a map that has no latent space one: of its graph, or else of the expression."""
    if found.graph:
        weights = _graphs.of_user(adata, found.graph, found.graph).weights
        points = _call_cache.once(
            adata.obsp[found.graph], "diffusion", lambda: diffusion_coordinates(weights)
        )
        _editing.set_obsm(adata, _keys.DIFFUSION, points)
        return _map.Map(_keys.DIFFUSION)
    if found.use_rep is None:
        latent(adata, **matrix)
        return _map.Map(_keys.LATENT)
    return found
