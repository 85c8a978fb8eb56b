"""Check a graph that another tool made, before its weights are used."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from .. import _store
from .._core.graph.weights import linked, row_normalised
from .._utils import _arrays
from .._utils._errors import InputError, StaleError, not_found

if TYPE_CHECKING:
    from anndata import AnnData

#: The section that remembers these graphs, so as to notice when one is replaced or thinned.
SEEN = "seen_graphs"


def weights(adata: AnnData, key: str, matrix: str, neighbors_key: str | None) -> sparse.csr_matrix:
    """Return ``obsp[matrix]`` with rows that sum to 1. `key` is the name of its results."""
    if matrix not in adata.obsp:
        raise not_found("obsp key", matrix, adata.obsp)
    stored = sparse.csr_matrix(_arrays.in_memory(adata.obsp[matrix]))
    if not np.isfinite(stored.data).all() or stored.data.min(initial=0) < 0:
        raise InputError(f"obsp[{matrix!r}] holds negative or non-finite weights. Mend them.")
    normalised = row_normalised(stored)
    if linked(normalised).sum() < 5:
        raise InputError(f"obsp[{matrix!r}] links fewer than 5 cells. Name another graph.")
    if _is_thinned(adata, np.diff(normalised.indptr), key, neighbors_key):
        raise StaleError(
            f"obsp[{matrix!r}] was built for more cells, and subsetting has thinned it. Build it "
            "again for these cells (sc.pp.neighbors), or leave it out to use the latent space."
        )
    return normalised


def _is_thinned(adata: AnnData, degrees: np.ndarray, key: str, neighbors_key: str | None) -> bool:
    entry = adata.uns.get(neighbors_key, {})
    params = entry.get("params", {})
    if "n_neighbors" in params and params.get("knn", True) and "coord_type" not in params:
        # scanpy counts the cell itself, and stores as many distances for every cell.
        distances = _arrays.in_memory(adata.obsp.get(entry.get("distances_key", "distances")))
        listed = np.diff(distances.tocsr().indptr) if sparse.issparse(distances) else degrees
        return bool(np.maximum(listed, degrees).min() < np.ravel(params["n_neighbors"])[0] - 1)
    seen = _store.find(adata, SEEN, key)
    if seen and seen["n_cells"] > adata.n_obs:
        return bool(degrees.mean() < 0.9 * seen["n_edges"] / seen["n_cells"])
    # squidpy states a number of neighbours, which cells at the edge of a grid fall short of.
    counted = "coord_type" in params and params.get("radius") is None
    return bool(counted and degrees.mean() < 0.7 * params.get("n_neighbors", 0))
