"""Read tables of numbers that come with the cells: proteins, and scores made elsewhere."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._store import _keys, _records
from .._store._registry import TABLES, TableKind
from .._utils import _arrays
from .._utils._errors import InputError, NotFoundError, not_found, some

NOUNS: dict[TableKind, str] = {"proteins": "protein", "external": "outside score"}


def kept(adata: AnnData) -> dict[TableKind, pd.DataFrame]:
    """Return the tables that are kept with the results, by kind. ``attrs["unit"]`` labels each."""
    tables = {}
    for kind, section in TABLES.items():
        record, key = _records.find(adata, section), _keys.copy_of(kind)
        if record is not None and key in adata.obsm:
            values = np.asarray(_arrays.in_memory(adata.obsm[key]))
            tables[kind] = pd.DataFrame(values, adata.obs_names, record["names"])
            tables[kind].attrs["unit"] = str(record["unit"])
    return tables


def table(adata: AnnData, kind: TableKind) -> pd.DataFrame:
    """Return one of the kept tables, as cells × variables."""
    tables = kept(adata)
    if kind not in tables:
        raise NotFoundError(f"No {NOUNS[kind]}s were analysed. Pass {kind}= to vs.tl.analyze.")
    return tables[kind]


def read(adata: AnnData, kind: TableKind, source: Any) -> pd.DataFrame:
    """Return the table that the argument `kind` stands for, as cells × variables."""
    unit = NOUNS[kind]
    if isinstance(source, str):
        if source not in adata.obsm:
            raise not_found(f"obsm key for {kind}=", source, adata.obsm)
        values = _arrays.in_memory(adata.obsm[source])
        values = values[:, None] if values.ndim == 1 else values
        names = getattr(values, "columns", [f"{source}_{i + 1}" for i in range(values.shape[1])])
        unit = source if kind == "external" else unit
    elif hasattr(source, "var_names"):
        rows = _rows_of(adata, source, kind)
        values, names = _arrays.in_memory(source.X)[rows], source.var_names
    else:
        raise InputError(f"{kind}= takes an obsm key, or an AnnData of the same cells.")
    names = pd.Index(_arrays.strings(names), dtype=object)
    if names.has_duplicates:
        raise InputError(f"{some(names[names.duplicated()])} occur twice in {kind}=. Rename them.")
    if isinstance(values, pd.DataFrame):
        if text := list(values.select_dtypes(exclude=["number", "bool"])):
            raise InputError(f"The columns {some(text)} of {kind}= are not numbers. Drop them.")
        values = values.to_numpy(np.float32, na_value=np.nan)
    dense = values.toarray() if sparse.issparse(values) else values
    if dense.ndim != 2 or dense.dtype.kind not in "biuf" or not len(names):
        raise InputError(f"{kind}= must name a table of numbers, as cells × {NOUNS[kind]}s.")
    found = pd.DataFrame(np.asarray(dense, np.float32), columns=names)
    found.attrs["unit"] = unit
    return found


def _rows_of(adata: AnnData, other: AnnData, kind: str) -> NDArray[np.intp]:
    if other.obs_names.equals(adata.obs_names):
        return np.arange(adata.n_obs)
    if other.obs_names.has_duplicates:
        raise InputError(f"The AnnData of {kind}= repeats cell names. Make them unique in both.")
    rows = np.asarray(other.obs_names.get_indexer(adata.obs_names))
    if (rows < 0).any():
        raise InputError(
            f"{(rows < 0).sum():,} cells, such as {some(adata.obs_names[rows < 0], 3)}, are not in "
            f"the AnnData of {kind}=, which has {some(other.obs_names, 3)}. Make them agree."
        )
    return rows
