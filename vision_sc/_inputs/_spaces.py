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

_USUAL_MAPS = ("X_umap", "umap", "X_tsne", "tsne")


def default_latent(adata: AnnData) -> tuple[str | None, int | None]:
    """Return the obsm key and dimensions that scanpy's neighbours ran on, else PCA, else `None`."""
    params = adata.uns.get("neighbors", {}).get("params", {})
    n_pcs = params.get("n_pcs")
    n_pcs = None if n_pcs is None else int(np.ravel(n_pcs)[0]) or None
    if params.get("use_rep") in adata.obsm:
        return str(params["use_rep"]), n_pcs
    for key in ("X_pca", "pca"):
        if key in adata.obsm:
            return key, n_pcs and min(n_pcs, adata.obsm[key].shape[1])
    return (_keys.LATENT if _keys.LATENT in adata.obsm else None), None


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
    stem = (
        "PC" if name in ("pca", "vision_pca") else {"umap": "UMAP", "tsne": "tSNE"}.get(name, name)
    )
    return [f"{stem}{i + 1}" for i in range(n_dims)]
