"""What every graph that we build shares: its size, its weights and its record."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.graph.neighbors import default_k
from .._core.graph.weights import gaussian_weights, linked
from .._inputs._graphs import of_user
from .._store import _editing, _keys, _records
from .._store._fingerprints import Input
from .._store._registry import GRAPHS
from .._utils import _arguments, _memory, _parallel
from .._utils._errors import InputError
from .._utils._settings import logger

#: Larger graphs are stored without their distances, which would double their size.
MAX_DISTANCES = 100_000_000


def choose_k(n_neighbors: int | None, n_cells: int) -> int:
    """Return the number of neighbours, after checking that such a graph can be made."""
    if n_cells < 5:
        raise InputError(f"A graph needs at least 5 cells, and there are {n_cells}.")
    k = default_k(n_cells) if n_neighbors is None else n_neighbors
    edges = n_cells * _arguments.count(k, "n_neighbors", most=n_cells - 1)
    _memory.require(
        9 * edges + 8 * edges * (edges <= MAX_DISTANCES),
        f"A graph of {n_cells:,} cells with {k:,} neighbours each",
        "Lower n_neighbors, or pool the cells with vs.pp.micropool.",
    )
    return int(k)


def check_key(adata: AnnData, key: str) -> None:
    """Refuse a name under which a graph of ours would replace something of the user's."""
    if not key or "/" in key or key == _keys.UNS:
        raise InputError(f"key_added={key!r} is taken, empty or holds a '/'. Choose another name.")
    if key.startswith(_keys.PREFIX):
        return
    entry, registered = adata.uns.get(key), _keys.registered_graphs(adata.uns)
    ours = key in registered and entry.get("params", {}).get("method") == "vision"
    weights = f"{key}_connectivities"
    # squidpy writes to obsp["spatial_connectivities"] whoever wrote there before.
    ours &= all(name == key for name, matrix in registered.items() if matrix == weights)
    taken = [f"obsp[{name!r}]" for name in (weights, f"{key}_distances") if name in adata.obsp]
    taken += [f"uns[{key!r}]"] * (entry is not None)
    if taken and not ours:
        raise InputError(f"key_added={key!r} is taken by {taken[0]}. Choose another name.")


def adopt(adata: AnnData, key: str, matrix: str, seed: int) -> None:
    """Store a copy of the user's graph ``obsp[matrix]`` as the default map's graph."""
    weights = of_user(adata, key, matrix).weights
    if matrix not in _keys.registered_graphs(adata.uns).values() and _in_pieces(weights):
        raise InputError(
            f"obsp[{matrix!r}] has no entry in uns, and falls apart as graphs do after concat or "
            f"subsetting. Name a latent space with use_rep=, or this graph with obsp={matrix!r}."
        )
    k = round(weights.nnz / adata.n_obs)
    params = {"default_space": True, "copy_of": matrix}
    _editing.set_graph(adata, key, {"connectivities": weights}, params | {"method": "vision"})
    record = {"kind": "neighbors", "n_neighbors": 0, "k": k, "seed": seed}
    record |= {"n_cells": adata.n_obs, "n_edges": weights.nnz}
    inputs = [Input("obsp", matrix), Input("obsp", f"{key}_connectivities")]
    _records.write(adata, GRAPHS, params | record, key, inputs)
    logger.info(f"No latent space gives your graph obsp[{matrix!r}], so {key!r} is a copy of it.")


def _in_pieces(weights: sparse.csr_matrix) -> bool:
    """Tell whether a cell has no edge, or no edge joins the first cells to the others."""
    if not linked(weights).all():
        return True
    edges = weights.tocoo()
    ends = np.minimum(edges.row, edges.col), np.maximum(edges.row, edges.col)
    opened, closed = (np.bincount(end, minlength=weights.shape[0]) for end in ends)
    return not np.cumsum(opened - closed)[:-1].all()


def put(
    adata: AnnData,
    key: str,
    distances: sparse.csr_matrix,
    *,
    kind: str,
    n_neighbors: int | None,
    seed: int,
    params: Mapping[str, Any] | None = None,
) -> None:
    """Store a graph with the paper's weights. `distances` is used up.

    `kind` names the function of ``vs.pp`` that builds it again, from `params`, `seed` and
    `n_neighbors` as the user gave it. Cells with empty rows are excluded from every test.
    """
    matrices = {}
    if distances.nnz <= MAX_DISTANCES:
        copies = _parallel.run(np.copy, [distances.data, distances.indices, distances.indptr])
        matrices["distances"] = sparse.csr_matrix(tuple(copies), distances.shape)
    gaussian_weights(distances.indptr, distances.data)
    k, params = int(np.diff(distances.indptr).max()), dict(params or {})
    registered = params | {"n_neighbors": k, "method": "vision", "random_state": seed}
    _editing.set_graph(adata, key, matrices | {"connectivities": distances}, registered)

    record = {"kind": kind, "n_neighbors": n_neighbors or 0, "k": k, "seed": seed}
    inputs = [Input("obsp", f"{key}_connectivities")]
    inputs += [Input("obsm", params["use_rep"])] if "use_rep" in params else []
    inputs += [Input("labels", name) for name in params.get("library_key", ())]
    _records.write(adata, GRAPHS, params | record, key, inputs)
    logger.info(f"Wrote the graph {key!r}, with {k:,} neighbours a cell.")
