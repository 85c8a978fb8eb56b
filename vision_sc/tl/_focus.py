"""The paper's drill-down."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike, NDArray

from .. import pp
from .._core.graph.diffusion import diffusion_coordinates
from .._inputs import _graphs, _map, _obs, _scores, _slides
from .._store import _editing, _keys
from .._utils import _arrays
from .._utils._errors import InputError, some
from . import _gene_tests
from ._analyze import analyze


def focus(
    adata: AnnData, cells: str | ArrayLike, *, n_jobs: int | None = None, **options: Any
) -> AnnData:
    """Analyse some of the cells on their own, with the same signatures if there are any.

    What parts cell types hides what varies within one. The subset gets its own latent space, map,
    graph, programs and results; `adata` stays as it is.

    Parameters
    ----------
    cells
        A boolean mask, cell names, the name of a boolean obs column, or a query on obs such as
        ``"cell_type == 'CD4 T' and condition == 'stim'"``.
    n_jobs
        Threads to use (default: every core).
    options
        Passed to :func:`analyze`. A map of the whole that is no plain PCA, such as a
        batch-corrected one, is kept; ``use_rep`` names another space to keep.

    Returns
    -------
    The analysed subset.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> stimulated = vs.tl.focus(adata, "condition == 'stim'", embedding="none")
    >>> stimulated.n_obs < 400 and len(vs.get.autocorr(stimulated)) == 40
    True
    """
    library = _scores.library(adata) if _scores.exist(adata) else None
    if library is None:
        genes = _gene_tests.choose(adata, options.get("layer"), options.get("use_raw"))
        earlier = {"gene_symbols": genes.gene_symbols or None, "exclude": genes.exclude}
    else:
        genes = _gene_tests.Genes(_scores.find_matrix(adata)[0], "", [])
        earlier = library.options
    mask = _mask(adata, cells)
    subset = adata[mask].to_memory(copy=True)
    if options.get("use_rep") is None:
        options = options | _corrected_space(adata, subset, mask)
    kept_space = options.get("use_rep")
    _editing.forget_maps(subset, keep=[kept_space, f"X_{kept_space}"])

    matrix = genes.arguments
    if given := {name: options.pop(name) for name in matrix if name in options}:
        matrix = given
    with _editing.editing(subset, n_jobs=n_jobs):
        if kept_space is None:
            pp.latent(subset, **matrix)
        options = {"embedding": "umap"} | matrix | earlier | options
        pooled = analyze(subset, library.signatures() if library else None, **options)
    return subset if pooled is None else pooled


def _corrected_space(adata: AnnData, subset: AnnData, mask: NDArray[np.bool_]) -> dict[str, Any]:
    """Return the arguments that keep a batch-corrected map, which a new PCA would undo."""
    record = _graphs.recipe(adata, _keys.NEIGHBORS)
    found = _map.of_recipe(record) if record else _map.default(adata)
    if found.graph in adata.obsp:
        weights = _graphs.of_user(adata, found.graph, found.graph).weights
        _editing.set_obsm(subset, _keys.DIFFUSION, diffusion_coordinates(weights)[mask])
        return {"use_rep": _keys.DIFFUSION}
    plain = found.use_rep in _map.PLAIN_PCA or _slides.is_spatial(found.use_rep)
    if plain or found.use_rep not in adata.obsm:
        return {}
    return {"use_rep": found.use_rep} | ({"n_pcs": found.n_pcs} if found.n_pcs else {})


def _mask(adata: AnnData, cells: str | ArrayLike) -> NDArray[np.bool_]:
    obs = _arrays.in_memory(adata.obs)
    if isinstance(cells, str):
        try:
            cells = obs[cells] if cells in obs.columns else obs.eval(cells, engine="python")
        except (AttributeError, NameError, SyntaxError, TypeError, ValueError, KeyError) as error:
            raise InputError(
                f"cells={cells!r} is not a query on obs ({error}). Write it like "
                f"\"cell_type == 'B'\", with columns such as {some(obs.columns)}."
            ) from error
    chosen = cells if isinstance(cells, pd.Series) else pd.Series(np.ravel(cells))
    if pd.api.types.infer_dtype(chosen) == "boolean":
        mask = _obs.per_cell(adata, chosen, "cells").to_numpy(bool, na_value=False)
    elif len(unknown := chosen[~chosen.isin(obs.index)]):
        raise InputError(f"cells must be true or false, or cell names; {some(unknown, 3)} are not.")
    else:
        mask = obs.index.isin(chosen)
    if mask.sum() < 10:
        raise InputError(f"cells selects {mask.sum()} cells; at least 10 are needed. Check it.")
    return np.asarray(mask)
