"""Keep the graphs of an AnnData in step with its cells, and give the one to test on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .. import _store, pp
from .._core.graph.folded import FoldedGraph
from .._core.graph.neighbors import default_k
from .._core.graph.weights import gaussian_weights, linked
from .._utils import _arguments, _arrays, _call_cache, _memory
from .._utils._errors import InputError, not_found
from .._utils._settings import logger
from . import _other_graphs, _results, _spaces

if TYPE_CHECKING:
    from anndata import AnnData

#: Larger graphs are stored without their distances, which would double their size.
MAX_DISTANCES = 100_000_000


@dataclass
class Graph:
    """A graph ready to test on."""

    key: str
    weights: sparse.csr_matrix

    @cached_property
    def cells(self) -> NDArray[np.bool_]:
        """The cells that have an edge. The others sit out."""
        return linked(self.weights)

    @cached_property
    def folded(self) -> FoldedGraph:
        folded = FoldedGraph.of(self.weights)
        return folded if self.cells.all() else folded.among(self.cells)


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
    `n_neighbors` as the user gave it. Cells with empty rows sit out of every test.
    """
    ours = key.startswith(_store.PREFIX) or _store.find(adata, "graphs", key) is not None
    if "/" in key or key == _store.UNS or (key in adata.uns and not ours):
        raise InputError(f"key_added={key!r} is taken or holds a '/'. Choose another name.")
    matrices = {"distances": distances.copy()} if distances.nnz <= MAX_DISTANCES else {}
    gaussian_weights(distances.indptr, distances.data)
    k, params = int(np.diff(distances.indptr).max()), dict(params or {})
    registered = params | {"n_neighbors": k, "method": "vision", "random_state": seed}
    _store.set_graph(adata, key, matrices | {"connectivities": distances}, registered)

    record = {"kind": kind, "n_neighbors": n_neighbors or 0, "k": k, "seed": seed}
    if "use_rep" in params:
        record |= _spaces.depends_on(adata, params["use_rep"])
    _remember(adata, "graphs", key, distances, params | record)
    logger.info(f"Wrote the graph {key!r}, with {k:,} neighbours a cell.")


def resolve(
    adata: AnnData,
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
) -> Graph:
    """Return the graph that the arguments name, built or rebuilt if need be."""
    if (use_rep is not None or n_pcs is not None) + (neighbors_key is not None) + bool(obsp) > 1:
        raise InputError("use_rep, neighbors_key and obsp each name a graph. Give one of them.")
    key = obsp or neighbors_key or _store.NEIGHBORS
    registered = _registered(adata)
    owner = next((name for name, matrix in registered.items() if matrix == obsp), None)
    if obsp is not None and owner is not None and _store.find(adata, "graphs", owner):
        key, obsp = owner, None
    if obsp == "distances" or (obsp or "").endswith("_distances"):
        raise InputError(
            f"obsp={obsp!r} holds distances, which would weigh far cells most. Name the "
            "connectivities instead."
        )
    record = None if obsp else _store.find(adata, "graphs", key)

    if record is not None and use_rep is None and n_pcs is None:
        if not _is_current(adata, key, record):
            logger.info(f"The graph {key!r} no longer fits these cells, so it is built again.")
            _build(adata, key, record, int(record["n_neighbors"]) or None)
    elif key == _store.NEIGHBORS:
        same = record is not None and (record["use_rep"], record.get("n_pcs")) == (use_rep, n_pcs)
        if record is None or not same or not _is_current(adata, key, record):
            pp.neighbors(adata, use_rep=use_rep, n_pcs=n_pcs)
    elif obsp is not None or (key not in registered and key in adata.obsp):
        return _theirs(adata, key, key, owner)
    elif key in registered:
        return _theirs(adata, key, registered[key], key)
    else:
        raise not_found("graph", key, [*registered, *adata.obsp])

    weights = _arrays.in_memory(adata.obsp[_registered(adata)[key]]).tocsr()
    return _call_cache.once(adata, ("graph", key, _identity(weights)), lambda: Graph(key, weights))


def space_of_neighbors(adata: AnnData) -> tuple[str | None, int | None]:
    """Return the `use_rep` and `n_pcs` that the default graph was asked for with."""
    record = _store.find(adata, "graphs", _store.NEIGHBORS) or {}
    if record.get("default_space") or record.get("use_rep") not in adata.obsm:
        return None, None
    return record["use_rep"], record.get("n_pcs")


def variant(adata: AnnData, key: str, record: _store.Record, n_neighbors: int) -> Graph:
    """Build one of our graphs with another number of neighbours, and store nothing."""
    scratch = type(adata)(obs=adata.obs, obsm=dict(adata.obsm), uns=dict(adata.uns))
    _build(scratch, key, record, n_neighbors)
    return Graph(key, scratch.obsp.pop(_registered(scratch)[key]))


def _build(adata: AnnData, key: str, record: _store.Record, n_neighbors: int | None) -> None:
    space = {name: record[name] for name in ("use_rep", "n_pcs") if name in record}
    if record.get("default_space"):
        space = {}
    builder = getattr(pp, record["kind"])
    builder(adata, **space, n_neighbors=n_neighbors, key_added=key, rng=int(record["seed"]))


def _registered(adata: AnnData) -> dict[str, str]:
    """Map each neighbors_key to its key in obsp."""
    entries = {key: value for key, value in adata.uns.items() if isinstance(value, Mapping)}
    found = {
        k: str(v["connectivities_key"]) for k, v in entries.items() if "connectivities_key" in v
    }
    return ({"neighbors": "connectivities"} if "neighbors" in entries else {}) | found


def _identity(weights: sparse.csr_matrix) -> str:
    some = slice(None, None, max(1, weights.nnz // 10_000))
    indptr, indices = weights.indptr.astype(np.int64), weights.indices[some].astype(np.int64)
    return _arrays.digest(indptr, indices, weights.data[some])


def _remember(
    adata: AnnData, section: str, key: str, weights: sparse.csr_matrix, record: _store.Record
) -> None:
    """Store what is known of a graph. If it is not the one before, that one's results go."""
    before, identity = _store.find(adata, section, key), _identity(weights)
    if before is None or before["identity"] != identity:
        _results.drop_made_from(adata, "graph", key)
    _store.write(adata, section, record | {"identity": identity, "n_edges": weights.nnz}, key)


def _is_current(adata: AnnData, key: str, record: _store.Record) -> bool:
    weights = _arrays.in_memory(adata.obsp.get(_registered(adata).get(key, "")))
    if getattr(weights, "nnz", 0) != record["n_edges"] or _spaces.has_changed(adata, record):
        return False
    space = record.get("use_rep"), record.get("n_pcs")
    if record.get("default_space") and _spaces.default_latent(adata) not in (space, (None, None)):
        return False
    return _store.is_current(adata, record)


def _theirs(adata: AnnData, key: str, matrix: str, neighbors_key: str | None) -> Graph:
    weights = _other_graphs.weights(adata, key, matrix, neighbors_key)
    _remember(adata, _other_graphs.SEEN, key, weights, {"n_cells": adata.n_obs})
    return Graph(key, weights)
