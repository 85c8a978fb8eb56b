"""The comparisons between conditions, laid out for ``app/src/data/comparisons.ts``."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .. import get
from ._chunks import Chunks, Json, deflated
from ._shared import Shared

_CONTRAST, _TEXTS = ["group", "condition"], ["method", "reason"]


def tables(shared: Shared) -> list[dict[str, pd.DataFrame]]:
    """Return each comparison whose obs columns are all shared, as a table for each kind."""
    found: dict[tuple[str, str], dict[str, pd.DataFrame]] = {}
    for row in shared.results.query("analysis == 'compare'").itertuples():
        if set(row.obs_columns) <= set(shared.obs):
            table = get.compare(shared.adata, row.key, row.kind, reference=row.reference)
            if len(table := table[table["name"].isin(shared.names(row.kind))]):
                found.setdefault((row.key, row.reference), {})[row.kind] = table
    return list(found.values())


def store(shared: Shared, chunks: Chunks) -> list[Json]:
    """Store each comparison's numbers, as variables × contrasts × measures for each kind."""
    return [_store(by_kind, shared, chunks) for by_kind in tables(shared)]


def _store(by_kind: dict[str, pd.DataFrame], shared: Shared, chunks: Chunks) -> Json:
    whole = pd.concat(by_kind.values())
    contrasts = pd.MultiIndex.from_frame(whole[_CONTRAST].drop_duplicates())
    texts = pd.Index(pd.unique(whole[_TEXTS].to_numpy().ravel()))
    measures = [*whole.select_dtypes(["number", "bool"]).columns, *_TEXTS]
    stored = {}
    for kind, table in by_kind.items():
        names = shared.names(kind)
        rows = table.assign(**{column: texts.get_indexer(table[column]) for column in _TEXTS})
        numbers = np.full((len(names), len(contrasts), len(measures)), np.nan, np.float32)
        contrast = contrasts.get_indexer(pd.MultiIndex.from_frame(rows[_CONTRAST]))
        numbers[names.get_indexer(rows["name"]), contrast] = rows.reindex(columns=measures)
        stored[kind] = chunks.add(deflated(numbers.tobytes()))
    design = next(iter(by_kind.values())).attrs
    fields = ("condition", "reference", "sample", "within", "covariates", "slope")
    return {field: design[field] for field in fields} | {
        "chunks": stored,
        "contrasts": contrasts.to_frame().to_dict("records"),
        "measures": measures,
        "texts": list(texts),
    }
