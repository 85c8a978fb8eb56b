"""Find the map of the cells that the user made: a latent space and a metric, or a graph alone."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from .._core.graph.metrics import METRICS
from .._store import _keys
from .._utils._errors import InputError, some
from . import _slides

PLAIN_PCA = ("X_pca", "pca", _keys.LATENT)
#: Words in the obsm keys that integration tools write, and that atlases give such spaces.
_CORRECTED = re.compile(
    r"harmony|sca?n?vi|(total|multi|peak|mr|sys)vi|scanorama|mnn|combat|scpoli|scgen|trvae|liger"
    r"|inmf|glue|integrat|corrected|(?<![a-z])(cca|rpca|emb|latent)(?![a-z])",
    re.IGNORECASE,
)
#: Such tools also put tables of features, and 2-D maps, into obsm.
_NOT_A_SPACE = re.compile(r"umap|tsne|mde|normali|denois|express|protein|^_", re.IGNORECASE)


class Map(NamedTuple):
    """With neither `use_rep` nor `graph`, there is no map yet."""

    use_rep: str | None = None
    n_pcs: int | None = None
    metric: str = "euclidean"
    #: The obsp key of a graph that no space in obsm would give again.
    graph: str = ""


def default(adata: AnnData) -> Map:
    """Return what the user's graph was built on, else their one corrected space, else their PCA."""
    graphs = {
        key: matrix
        for key, matrix in _keys.registered_graphs(adata.uns).items()
        if _params(adata, key).get("method") != "vision" and not is_spatial(adata, key)
    }
    if "neighbors" in graphs or "connectivities" in adata.obsp:
        return behind(adata, graphs.get("neighbors", "connectivities"))
    maps = {behind(adata, matrix) for matrix in graphs.values()}
    if len(maps) > 1:
        raise InputError(
            f"This AnnData has the graphs {some(graphs)}, of different maps. Name one with "
            "neighbors_key=, or a latent space with use_rep=."
        )
    if maps:
        return maps.pop()
    if len(spaces := [key for key in adata.obsm if is_corrected(adata, key)]) > 1:
        raise InputError(
            f"obsm has the latent spaces {some(spaces)}, and no graph says which is your map. "
            "Name one with use_rep=."
        )
    return Map(spaces[0]) if spaces else pca(adata)


def to_show(adata: AnnData) -> Map:
    """Return the default map or, where that is in doubt, the PCA. Nothing is tested on this."""
    try:
        return default(adata)
    except InputError:
        return pca(adata)


def of_recipe(record: Mapping[str, Any]) -> Map:
    """Return the map that one of our graphs was built on."""
    metric = record.get("metric", "euclidean")
    return Map(record.get("use_rep"), record.get("n_pcs"), metric, record.get("copy_of", ""))


def pca(adata: AnnData) -> Map:
    """Return the user's PCA, or ours."""
    return Map(next((key for key in PLAIN_PCA if key in adata.obsm), None))


def behind(adata: AnnData, matrix: str) -> Map:
    """Return the space that ``obsp[matrix]`` was built on, or the graph itself if none gives it."""
    owners = [key for key, own in _keys.registered_graphs(adata.uns).items() if own == matrix]
    params = _params(adata, owners[0]) if owners else {}
    use_rep, metric = params.get("use_rep"), params.get("metric", "euclidean")
    n_pcs = None if params.get("n_pcs") is None else int(np.ravel(params["n_pcs"])[0])
    # Unless it is told a space, scanpy takes the PCA, or X if that is narrow or n_pcs is 0.
    on_x = use_rep is None and (n_pcs == 0 or (adata.n_vars <= 50 and matrix in adata.obsp))
    if use_rep is None and params and not on_x:
        use_rep = next((key for key in ("X_pca", "pca") if key in adata.obsm), None)
    has_space = isinstance(use_rep, str) and use_rep in adata.obsm
    has_metric = isinstance(metric, str) and metric in METRICS and not params.get("metric_kwds")
    if has_space and has_metric and "bbknn" not in params:  # BBKNN corrects the graph alone
        return Map(str(use_rep), min(n_pcs or 0, adata.obsm[use_rep].shape[1]) or None, metric)
    if matrix not in adata.obsp and use_rep in (None, "X", *PLAIN_PCA) and "bbknn" not in params:
        return pca(adata)  # an entry that has outlived its graph, and tells of no correction
    return Map(graph=matrix)


def metric_of(adata: AnnData, use_rep: str) -> str:
    """Return the metric with which ``sc.pp.neighbors`` ran on a space, if it did."""
    theirs = to_show(adata)
    return theirs.metric if theirs.use_rep == use_rep else "euclidean"


def is_corrected(adata: AnnData, key: str) -> bool:
    """Tell by its key and shape whether an obsm entry is a batch-corrected latent space."""
    shape = adata.obsm[key].shape
    named = _CORRECTED.search(key) and not _NOT_A_SPACE.search(key)
    return bool(named) and len(shape) == 2 and shape[1] > 3 and shape[1] != adata.n_vars


def is_spatial(adata: AnnData, key: str) -> bool:
    """Tell whether a graph, named by its neighbors_key or obsp key, links cells in tissue."""
    params = _params(adata, key)
    return "coord_type" in params or _slides.is_spatial(f"{key} {params.get('use_rep')}")


def _params(adata: AnnData, key: str) -> Mapping[str, Any]:
    entry = adata.uns.get(key)
    return entry.get("params", {}) if isinstance(entry, Mapping) else {}
