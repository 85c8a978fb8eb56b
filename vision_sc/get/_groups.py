"""The tables of the tests between groups of cells."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.stats.basic import MAX_FDR, fdr
from .._inputs import _obs, _results, _scores
from .._store import _records
from .._store._registry import DIFFERENTIAL, Kind
from .._utils import _arguments, _call_cache


@_call_cache.remembering()
def differential(
    adata: AnnData,
    groupby: str,
    kind: Kind = "signatures",
    *,
    reference: str | None = None,
    groups: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Return the results of :func:`vision_sc.tl.differential`, which has an example.

    Parameters
    ----------
    groupby
        The obs column.
    kind
        ``"signatures"``, ``"programs"``, ``"obs"`` or ``"proteins"``.
    reference
        A group, or ``"rest"``. By default, that of the last test of this column.
    groups
        Return only these groups.

    Returns
    -------
    One row per ``group`` and ``name``: ``auroc``, ``pval`` and ``fdr`` (within the group).
    Signatures add ``pval_random`` and ``fdr_random``, and obs adds ``cramers_v``. Within a group,
    hits come first, by AUROC, and then what is higher there, by ``pval_random``. A ``hit`` is a
    marker: it is not lower in the group, and has ``fdr_random`` < 0.05, or ``fdr`` < 0.05 where
    there is no such test. The ``reference`` is in the last column, and ``attrs["test"]`` names the
    test.
    """
    section = DIFFERENTIAL.of(kind)
    tested = [r["key"][1] for r in _records.records(adata, section) if r["key"][0] == groupby]
    if not tested:
        _obs.grouping(adata, groupby)  # says if it is mistyped or unusable
    if reference is None:
        against = tested[-1] if tested else ""
    else:
        against = "" if reference == "rest" and "rest" not in tested else str(reference)
    record = _results.read(adata, section, (groupby, against))

    names = _scores.library(adata).scored.to_numpy() if kind == "signatures" else record["names"]
    rows = record["groups"] != against if against else np.ones(len(record["groups"]), bool)
    if groups is not None:
        column = _obs.grouping(adata, groupby)
        codes = list(map(column.code, _arguments.listed(groups)))
        rows &= np.isin(record["groups"], column.labels[codes])
    kept = _results.unchanged(adata, record) if kind == "obs" else np.ones(len(names), bool)

    def field(name: str) -> np.ndarray:
        return np.asarray(record.get(name, record["pval"] * np.nan)[np.ix_(rows, kept)])

    columns = {"auroc": field("auroc"), "pval": field("pval"), "fdr": fdr(field("pval"))}
    if kind == "signatures":
        columns |= {"pval_random": field("pval_random"), "fdr_random": fdr(field("pval_random"))}
    if kind == "obs":
        columns["cramers_v"] = field("cramers_v")
    higher = columns["auroc"] > 0.5
    surprise = np.where(higher, 1, -1) * np.nan_to_num(field("pval_random"))
    verdict = columns["fdr_random" if "pval_random" in record else "fdr"]
    columns["hit"] = (verdict < MAX_FDR) & ~(columns["auroc"] <= 0.5)
    surprise[columns["hit"] & (record["test"] == "matched")] = 0
    order = np.lexsort((-columns["auroc"], surprise, ~higher, ~columns["hit"]), axis=-1)
    table = {
        "group": np.repeat(record["groups"][rows], kept.sum()),
        "name": names[kept][order].ravel(),
    }
    table |= {name: np.take_along_axis(v, order, -1).ravel() for name, v in columns.items()}
    found = pd.DataFrame(table | {"reference": against or "rest"})
    found.attrs["test"] = str(record["test"])
    return found
