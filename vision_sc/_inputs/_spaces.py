"""Find latent spaces and 2-D maps in obsm."""

from __future__ import annotations

from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._store import _keys
from .._utils import _arrays
from .._utils._errors import InputError, not_found
from . import _map

_USUAL_MAPS = ("X_umap", "umap", "X_tsne", "tsne")


def default_latent(adata: AnnData) -> tuple[str | None, int | None]:
    """Return the obsm key and dimensions of the latent space to show, if there is one."""
    found = _map.to_show(adata)
    if found.graph:
        return _keys.DIFFUSION if _keys.DIFFUSION in adata.obsm else _map.pca(adata).use_rep, None
    return found.use_rep, found.n_pcs


def key_of(adata: AnnData, name: str) -> str:
    """Return the obsm key for `name`, which may leave out the ``X_``."""
    for key in (name, f"X_{name}"):
        if key in adata.obsm:
            return key
    raise not_found("obsm key", name, adata.obsm)


def table(adata: AnnData, key: str) -> NDArray[Any]:
    """Return an obsm entry as a dense cells × dimensions array."""
    stored = _arrays.in_memory(adata.obsm[key])
    points = np.asarray(stored.toarray() if sparse.issparse(stored) else stored)
    if points.ndim > 2 or not points.size or points.dtype.kind not in "fiub":
        raise InputError(f"obsm[{key!r}] is not a table of numbers. Name a latent space.")
    return points.reshape(len(points), -1)


def coordinates(adata: AnnData, name: str, n_dims: int | None = None) -> NDArray[np.floating]:
    """Return the first `n_dims` columns of a space, checked to be finite numbers."""
    key = key_of(adata, name)
    points = table(adata, key)
    if n_dims is not None and not 1 <= n_dims <= points.shape[1]:
        raise InputError(f"n_pcs={n_dims}, but obsm[{key!r}] has {points.shape[1]} dimensions.")
    points = points[:, :n_dims].astype(np.result_type(points, np.float32), copy=False)
    if not np.isfinite(points).all():
        row, column = np.argwhere(~np.isfinite(points))[0]
        raise InputError(
            f"obsm[{key!r}] holds NaN or inf, first for cell {adata.obs_names[row]!r} in dimension "
            f"{column + 1}. Drop those cells, or compute the space again."
        )
    return points


def maps(adata: AnnData) -> list[str]:
    """Return the obsm keys that hold a 2-D or 3-D map of the cells, the usual ones first."""
    others = [key for key in adata.obsm if key.startswith("X_") or key == "spatial"]
    keys = [key for key in dict.fromkeys([*_USUAL_MAPS, *others]) if key in adata.obsm]
    return [key for key in keys if adata.obsm[key].shape[1:] in ((2,), (3,))]


def axis_names(key: str, n_dims: int) -> list[str]:
    """Name the dimensions of a space as scanpy does: PC1, UMAP2, and so on."""
    name = key.removeprefix("X_")
    usual = {"pca": "PC", "vision_pca": "PC", "vision_diffusion": "DC"}
    stem = (usual | {"umap": "UMAP", "tsne": "tSNE"}).get(name, name)
    return [f"{stem}{i + 1}" for i in range(n_dims)]
