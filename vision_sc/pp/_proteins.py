"""Keep a copy of the proteins with the results."""

from anndata import AnnData

from .._inputs import _proteins
from .._store import _editing, _keys, _records
from .._store._fingerprints import Input
from .._store._registry import PROTEINS
from .._types._variables import Numeric, Skipped, numeric


def keep(adata: AnnData, source: str | AnnData | None) -> list[Numeric | Skipped]:
    """Keep the proteins of `source`, or else those kept before, and return them."""
    if source is None and not _proteins.exist(adata):
        return []
    table = _proteins.table(adata) if source is None else _proteins.read(adata, source)
    _editing.set_obsm(adata, _keys.PROTEINS, table.to_numpy())
    _records.write(
        adata, PROTEINS, {"names": table.columns}, inputs=[Input("obsm", _keys.PROTEINS)]
    )
    return [numeric(name, column.to_numpy()) for name, column in table.items()]
