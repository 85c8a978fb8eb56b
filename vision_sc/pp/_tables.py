"""Keep a copy of the proteins, and of scores made elsewhere, with the results."""

import pandas as pd
from anndata import AnnData

from .._inputs import _tables
from .._store import _editing, _keys, _records
from .._store._fingerprints import Input
from .._store._registry import TABLES, TableKind


def keep(adata: AnnData, **sources: str | AnnData | None) -> dict[TableKind, pd.DataFrame]:
    """Keep the table that each source names, or else the one kept before, and return them."""
    tables = _tables.kept(adata)
    for kind in TABLES:
        if sources.get(kind) is not None:
            tables[kind] = _tables.read(adata, kind, sources[kind])
    for kind, table in tables.items():
        write(adata, kind, table)
    return tables


def write(adata: AnnData, kind: TableKind, table: pd.DataFrame) -> None:
    """Store one table."""
    key, record = _keys.copy_of(kind), {"names": table.columns, "unit": table.attrs["unit"]}
    _editing.set_obsm(adata, key, table.to_numpy())
    _records.write(adata, TABLES[kind], record, inputs=[Input("obsm", key)])
