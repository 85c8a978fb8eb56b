"""What is stored: the list of results, all their tables, and how each was made."""

from collections.abc import Iterable
from importlib import import_module

import pandas as pd
from anndata import AnnData

from .._core.stats.basic import MAX_FDR
from .._inputs import _results, _scores
from .._store import _fingerprints, _records, _registry
from .._store._records import Record
from .._store._registry import Section
from .._utils import _call_cache
from . import _programs
from ._library import signatures

#: The names that :func:`tables` can give.
TABLES = [
    "signatures",
    "program_summary",
    "enrichment",
    *(section.stored_as for section in _registry.RESULTS),
]
#: The column that tells apart the results in one of :func:`tables`, by the argument it stands for.
_KEY_COLUMNS = {"neighbors_key": "graph", "groupby": "groupby", "condition": "column"}


@_call_cache.remembering()
def results(adata: AnnData) -> pd.DataFrame:
    """List the results that are stored, each analysis oldest first.

    Returns
    -------
    One row per result: the ``analysis``; the ``kind`` of variable; the ``key``, which is the
    graph, the grouping or the condition; the ``reference`` group, if any; whether it is
    ``current``, or the ``reason`` why not; and the ``obs_columns`` that it was made from.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.tl.autocorr(adata)
    >>> vs.get.results(adata).iloc[0].tolist()[:3]
    ['autocorr', 'obs', 'vision_neighbors']
    """
    rows = []
    for section, record, reason in _results.listing(adata):
        key, reference = [*record["key"], ""][:2]
        what = (
            section.name,
            section.kind or ("programs" if section.name == "programs" else "signatures"),
            key,
            reference,
        )
        rows.append((*what, not reason, reason, tuple(_fingerprints.obs_columns(record))))
    columns = ["analysis", "kind", "key", "reference", "current", "reason", "obs_columns"]
    return pd.DataFrame(rows, columns=columns)


@_call_cache.remembering()
def tables(adata: AnnData) -> dict[str, pd.DataFrame]:
    """Return every current result, in one table for each analysis and kind of variable.

    These are the command's CSV files. A column names the graph, grouping or condition. Of
    :func:`enrichment`, only the rows with FDR < 0.05 are kept.
    """
    parts = {"signatures": [signatures(adata)]} if _scores.exist(adata) else {}
    for section, record, stale in _results.listing(adata):
        if not stale:
            parts.setdefault(section.stored_as, []).append(_table(adata, section, record))
    if "programs" in parts:
        parts["program_summary"] = [_programs.program_summary(adata)]
        if "signatures" in parts:
            parts["enrichment"] = [_programs.enrichment(adata).query(f"fdr < {MAX_FDR}")]
    return {name: pd.concat(found) for name, found in parts.items()}


@_call_cache.remembering()
def parameters(adata: AnnData) -> pd.DataFrame:
    """Return how the scores, the graphs and each result were made.

    Returns
    -------
    One row per parameter: the ``step``, its ``kind`` and ``key`` as in :func:`results`, and the
    parameter's ``name`` and ``value``.
    """
    steps = _registry.SIGNATURES, _registry.LATENT, _registry.GRAPHS, *_registry.RESULTS
    rows = [
        (section.name, section.kind, record["key"][0], name, record[name])
        for section in steps
        for record in _records.records(adata, section)
        for name in section.parameters
        if str(record.get(name, ""))
    ]
    return pd.DataFrame(rows, columns=["step", "kind", "key", "name", "value"])


def tested_graphs(adata: AnnData) -> list[str]:
    """Return the names of the graphs that have results, the latest first."""
    parts = _registry.AUTOCORR.parts
    keys = {record["key"][0] for part in parts for record in _records.records(adata, part)}
    return [key for key in reversed(_results.tested_graphs(adata)) if key in keys]


def frame(section: Section, record: Record, names: Iterable[object] | None = None) -> pd.DataFrame:
    """Return the fields of a record that are the columns of its table, by its rows' names."""
    index = pd.Index(record["names"] if names is None else names, name="name")
    columns = {column: record[column] for column in section.columns if column in record}
    return pd.DataFrame(columns, index, copy=True)


def _table(adata: AnnData, section: Section, record: Record) -> pd.DataFrame:
    arguments = dict(zip(section.key, record["key"], strict=False))
    arguments |= {"kind": section.kind} if section.kind else {}
    if section.name == "differential" and not arguments["reference"]:
        arguments["reference"] = "rest"
    table = getattr(import_module(__package__), section.name)(adata, **arguments)
    if isinstance(table, pd.Series):
        return table.reset_index()
    for name in section.key[:1]:
        table.insert(
            0 if name == "groupby" else table.shape[1], _KEY_COLUMNS[name], arguments[name]
        )
    return table
