"""Read proteins: from obsm, from another AnnData, or those kept with the results."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._store import _keys, _records, _registry
from .._utils import _arrays
from .._utils._errors import InputError, NotFoundError, not_found, some


def exist(adata: AnnData) -> bool:
    """Tell whether proteins are kept with the results."""
    return _keys.PROTEINS in adata.obsm and _records.find(adata, _registry.PROTEINS) is not None


def table(adata: AnnData) -> pd.DataFrame:
    """Return the proteins that are kept with the results, as cells × proteins."""
    if not exist(adata):
        raise NotFoundError("No proteins were analysed. Pass proteins= to vs.tl.analyze.")
    values = np.asarray(_arrays.in_memory(adata.obsm[_keys.PROTEINS]))
    return pd.DataFrame(
        values, adata.obs_names, _records.records(adata, _registry.PROTEINS)[-1]["names"]
    )


def read(adata: AnnData, source: Any) -> pd.DataFrame:
    """Return the proteins that a `proteins` argument stands for, as cells × proteins."""
    if isinstance(source, str):
        if source not in adata.obsm:
            raise not_found("obsm key for proteins=", source, adata.obsm)
        values = _arrays.in_memory(adata.obsm[source])
        names = getattr(values, "columns", [f"{source}_{i + 1}" for i in range(values.shape[1])])
    elif hasattr(source, "var_names"):
        values, names = _arrays.in_memory(source.X)[_rows_of(adata, source)], source.var_names
    else:
        raise InputError("proteins= takes an obsm key, or an AnnData of the same cells.")
    names = pd.Index(_arrays.strings(names), dtype=object)
    if names.has_duplicates:
        raise InputError(f"Proteins {some(names[names.duplicated()])} occur twice. Rename them.")
    if isinstance(values, pd.DataFrame):
        if text := list(values.select_dtypes(exclude=["number", "bool"])):
            raise InputError(f"The protein columns {some(text)} are not numbers. Drop them.")
        values = values.to_numpy(np.float32, na_value=np.nan)
    dense = values.toarray() if sparse.issparse(values) else values
    return pd.DataFrame(np.asarray(dense, np.float32), columns=names)


def _rows_of(adata: AnnData, other: AnnData) -> NDArray[np.intp]:
    if other.obs_names.equals(adata.obs_names):
        return np.arange(adata.n_obs)
    if other.obs_names.has_duplicates:
        raise InputError("The proteins' AnnData repeats cell names. Make them unique in both.")
    rows = np.asarray(other.obs_names.get_indexer(adata.obs_names))
    if (rows < 0).any():
        raise InputError(
            f"{(rows < 0).sum():,} cells, such as {some(adata.obs_names[rows < 0], 3)}, are not in "
            f"the proteins' AnnData, which has {some(other.obs_names, 3)}. Make them agree."
        )
    return rows
