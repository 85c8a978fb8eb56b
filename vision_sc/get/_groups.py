"""The tables of the tests between groups of cells and between conditions."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.stats.basic import MAX_FDR, fdr
from .._core.stats.replicates import MIN_SAMPLES
from .._inputs import _obs, _results, _scores
from .._store import _records
from .._store._registry import COMPARE, DIFFERENTIAL, Kind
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
        ``"signatures"``, ``"obs"`` or ``"proteins"``.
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


@_call_cache.remembering()
def compare(adata: AnnData, condition: str | None = None) -> pd.DataFrame:
    """Return the results of :func:`vision_sc.tl.compare`, which has an example.

    Parameters
    ----------
    condition
        The obs column that was compared. By default, the last one.

    Returns
    -------
    One row per ``group``, ``condition`` and ``name``, by p-value: the ``effect`` (mean score in
    the condition less that in the ``reference``), its 95% interval from ``ci_low`` to
    ``ci_high``, ``pval``, ``fdr`` (within the group and condition), the samples used
    (``n_condition``, ``n_reference`` and ``n_pairs``), and the ``reason`` for any NaN.
    """
    record = _results.read(adata, COMPARE, condition)
    names = _scores.library(adata).scored.to_numpy()
    order = np.argsort(record["pval"], axis=-1, kind="stable")
    found = {name: np.take_along_axis(record[name], order, -1) for name in COMPARE.columns}
    missing = np.isnan(found["pval"]).astype(int) + np.isnan(found["effect"])
    too_few = f"fewer than {MIN_SAMPLES} samples with {record['min_cells']} cells on one side"
    reasons = np.array(["", "the samples do not vary", too_few], dtype=object)
    table = {
        "group": np.repeat(record["groups"], len(names)),
        "name": names[order].ravel(),
        **{name: values.ravel() for name, values in found.items()},
        "fdr": fdr(found["pval"]).ravel(),
        **{n: np.repeat(record[n], len(names)) for n in ("n_condition", "n_reference", "n_pairs")},
        "condition": np.repeat(record["conditions"], len(names)),
        "reference": record["reference"],
        "reason": reasons[missing.ravel()],
    }
    return pd.DataFrame(table)


@_call_cache.remembering()
def sample_means(adata: AnnData, name: str, condition: str | None = None) -> pd.DataFrame:
    """Return the mean scores of one signature that :func:`vision_sc.tl.compare` tested.

    Returns
    -------
    One row per ``group``, ``condition`` and ``sample``, with ``n_cells`` and the mean ``score``.
    ``attrs`` names the obs columns behind the three, and the ``reference``.
    """
    record = _results.read(adata, COMPARE, condition)
    table = pd.DataFrame(
        {part: record[f"unit_{part}s"] for part in ("group", "condition", "sample")}
    )
    table["n_cells"] = record["unit_sizes"]
    table["score"] = record["unit_means"][:, _scores.library(adata).columns(name)[0]]
    table.attrs = {"condition": record["key"][0], "group": record["within"]}
    table.attrs |= {"sample": record["sample"], "reference": record["reference"]}
    return table
