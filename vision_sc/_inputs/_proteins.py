"""Proteins: read from obsm or another AnnData, and kept with the results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .. import _store
from .._utils import _arrays
from .._utils._errors import InputError, NotFoundError, not_found, some
from . import _results
from ._obs import Numeric, Skipped, Variable, numeric, select

if TYPE_CHECKING:
    from anndata import AnnData


def store(adata: AnnData, source: str | AnnData | None) -> list[Numeric | Skipped]:
    """Keep the proteins of `source` with the results, and return those that are kept."""
    if source is not None:
        given = _read(adata, source)
        identity = _arrays.digest(given.columns, given.to_numpy())
        before = _store.find(adata, "proteins")
        if before is not None and before["identity"] != identity:
            _results.drop_made_from(adata, "proteins")
        _store.set_obsm(adata, _store.PROTEINS, given.to_numpy())
        _store.write(adata, "proteins", {"names": given.columns, "identity": identity})
    if not exist(adata):
        return []
    return [numeric(name, column.to_numpy()) for name, column in table(adata).items()]


def exist(adata: AnnData) -> bool:
    """Tell whether proteins are kept with the results."""
    return _store.PROTEINS in adata.obsm and _store.find(adata, "proteins") is not None


def table(adata: AnnData) -> pd.DataFrame:
    """Return the proteins that are kept with the results, as cells × proteins."""
    if not exist(adata):
        raise NotFoundError("No proteins were analysed. Pass proteins= to vs.tl.analyze.")
    values = np.asarray(_arrays.in_memory(adata.obsm[_store.PROTEINS]))
    return pd.DataFrame(values, adata.obs_names, _store.records(adata, "proteins")[-1]["names"])


def with_obs(
    adata: AnnData, obs: str | Iterable[str] | None, proteins: str | AnnData | None
) -> dict[str, Sequence[Variable]]:
    """Return the variables that a tool's `obs` and `proteins` arguments stand for."""
    return {"obs": select(adata, obs), "proteins": store(adata, proteins)}


def _read(adata: AnnData, source: Any) -> pd.DataFrame:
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
