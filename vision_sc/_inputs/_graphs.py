"""Read a graph of the cells: one of ours, or another tool's after checking it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._core.graph.basis import SmoothBasis
from .._core.graph.cell_graph import CellGraph
from .._core.graph.folded import FoldedGraph
from .._core.graph.weights import linked, row_normalised
from .._store import _keys, _records
from .._store._records import Record
from .._store._registry import GRAPHS
from .._utils import _arrays, _call_cache
from .._utils._errors import InputError, StaleError, not_found, some
from . import _slides


@dataclass
class Graph:
    """A graph ready to test on."""

    key: str
    weights: sparse.csr_matrix
    #: Each cell's slide, if there are several. No edge joins two, and nulls permute within them.
    strata: NDArray[np.int32] | None = None
    #: The order of the cells to work in, if that of a like graph is known.
    order: NDArray[np.int64] | None = None

    @cached_property
    def cells(self) -> NDArray[np.bool_]:
        """The cells that have an edge. The others are excluded."""
        return linked(self.weights)

    @cached_property
    def edges(self) -> CellGraph:
        return CellGraph.of(self.weights, self.cells, self.strata, self.order)

    @cached_property
    def folded(self) -> FoldedGraph:
        return FoldedGraph.of(self.edges, rounded=True)

    @cached_property
    def basis(self) -> SmoothBasis:
        return SmoothBasis.of(self.weights, self.cells, self.strata)


def named(adata: AnnData, neighbors_key: str | None, obsp: str | None) -> tuple[str, str]:
    """Return the key of a graph's results, and the obsp key of its weights."""
    registered = _keys.registered_graphs(adata.uns)
    if obsp == "distances" or (obsp or "").endswith("_distances"):
        raise InputError(
            f"obsp={obsp!r} holds distances, which would weigh far cells most. Name the "
            "connectivities instead."
        )
    if obsp is not None:
        ours = [key for key, matrix in registered.items() if matrix == obsp and recipe(adata, key)]
        return [*ours, obsp][0], obsp
    key = neighbors_key or _keys.NEIGHBORS
    if key == _keys.NEIGHBORS or recipe(adata, key):
        return key, f"{key}_connectivities"
    if key not in registered and key not in adata.obsp:
        raise not_found("graph", key, [*registered, *adata.obsp])
    return key, registered.get(key, key)


def recipe(adata: AnnData, key: str) -> Record | None:
    """Return how one of our graphs was built, or `None` for any other."""
    record = _records.find(adata, GRAPHS, key)
    return record if record and record["kind"] != "user" else None


def stored(adata: AnnData, key: str) -> Graph:
    """Return one of our graphs as it stands."""
    matrix = adata.obsp[f"{key}_connectivities"]
    strata = _strata(adata, (recipe(adata, key) or {}).get("library_key", ()))
    return _call_cache.once(
        matrix, key, lambda: Graph(key, _arrays.in_memory(matrix).tocsr(), strata)
    )


def space_of_neighbors(adata: AnnData) -> tuple[str | None, int | None]:
    """Return the `use_rep` and `n_pcs` that the default graph was asked for with."""
    record = recipe(adata, _keys.NEIGHBORS) or {}
    if record.get("default_space") or record.get("use_rep") not in adata.obsm:
        return None, None
    return record["use_rep"], record.get("n_pcs")


def of_user(adata: AnnData, key: str, matrix: str, slides: Sequence[str] = ()) -> Graph:
    """Return ``obsp[matrix]`` with rows that sum to 1. `key` is the name of its results."""
    if matrix not in adata.obsp:
        raise not_found("obsp key", matrix, adata.obsp)
    normalised = row_normalised(_arrays.in_memory(adata.obsp[matrix]), f"obsp[{matrix!r}]")
    if linked(normalised).sum() < 5:
        raise InputError(f"obsp[{matrix!r}] links fewer than 5 cells. Name another graph.")
    if _is_thinned(adata, np.diff(normalised.indptr), key, matrix):
        raise StaleError(
            f"obsp[{matrix!r}] was built for more cells, and subsetting has thinned it. Build it "
            "again for these cells (sc.pp.neighbors), or name a latent space with use_rep=."
        )
    strata = _strata(adata, slides)
    if strata is not None and (n := _crossing(normalised, strata)):
        raise InputError(
            f"{n:,} edges of obsp[{matrix!r}] join different slides of {some(slides)}. Build it "
            "again with library_key=, or pass library_key=[] if the slides share one tissue."
        )
    return Graph(key, normalised, strata)


def _strata(adata: AnnData, columns: Sequence[str]) -> NDArray[np.int32] | None:
    slides = _slides.read(adata, columns)
    return slides.codes if slides is not None and len(slides.labels) > 1 else None


def _crossing(weights: sparse.csr_matrix, strata: NDArray[np.int32]) -> int:
    return int((np.repeat(strata, np.diff(weights.indptr)) != strata[weights.indices]).sum())


def _is_thinned(adata: AnnData, degrees: np.ndarray, key: str, matrix: str) -> bool:
    owners = {weights: name for name, weights in _keys.registered_graphs(adata.uns).items()}
    entry = adata.uns.get(owners.get(matrix), {})
    params = entry.get("params", {})
    if "n_neighbors" in params and params.get("knn", True) and "coord_type" not in params:
        # scanpy counts the cell itself, and stores as many distances for every cell.
        distances = _arrays.in_memory(adata.obsp.get(entry.get("distances_key", "distances")))
        listed = np.diff(distances.tocsr().indptr) if sparse.issparse(distances) else degrees
        return bool(np.maximum(listed, degrees).min() < np.ravel(params["n_neighbors"])[0] - 1)
    seen = _records.find(adata, GRAPHS, key)
    if seen and seen.get("n_cells", 0) > adata.n_obs:
        return bool(degrees.mean() < 0.9 * seen["n_edges"] / seen["n_cells"])
    # squidpy states a number of neighbours, which cells at the edge of a grid fall short of.
    counted = "coord_type" in params and params.get("radius") is None
    if not counted or degrees.mean() >= 0.7 * params.get("n_neighbors", 0):
        return False
    # With `percentile=`, which it does not record, or on a grid, many edges are about as long as
    # the longest. Among nearest neighbours only a few stray cells have such edges.
    distances = _arrays.in_memory(adata.obsp.get(entry.get("distances_key")))
    lengths = distances.tocsr().data if sparse.issparse(distances) else np.zeros(0)
    n_longest = (lengths > 0.95 * lengths.max(initial=0)).sum()
    return bool(n_longest < max(10, 0.002 * len(lengths)))
