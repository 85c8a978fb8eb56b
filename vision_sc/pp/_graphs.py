"""What every graph that we build shares: its size, its weights and its record."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.graph.neighbors import default_k
from .._core.graph.weights import gaussian_weights
from .._inputs._graphs import recipe
from .._store import _editing, _keys, _records
from .._store._fingerprints import Input
from .._store._registry import GRAPHS
from .._utils import _arguments, _memory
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
        14 * edges + 8 * edges * (edges <= MAX_DISTANCES),
        f"A graph of {n_cells:,} cells with {k:,} neighbours each",
        "Lower n_neighbors, or pool the cells with vs.pp.micropool.",
    )
    return int(k)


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
    ours = key.startswith(_keys.PREFIX) or recipe(adata, key) is not None
    if "/" in key or key == _keys.UNS or (key in adata.uns and not ours):
        raise InputError(f"key_added={key!r} is taken or holds a '/'. Choose another name.")
    matrices = {"distances": distances.copy()} if distances.nnz <= MAX_DISTANCES else {}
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
