"""Settle what a report shares: which meta-data, genes and results."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import _store, get
from .._inputs import _obs, _proteins, _results, _scores, _shown_genes
from .._inputs._expression import Expression
from .._inputs._obs import Categorical, Numeric, Skipped
from .._utils import _arguments, _names
from .._utils._errors import InputError, NotFoundError

if TYPE_CHECKING:
    from anndata import AnnData

Names = str | Iterable[str] | None


@dataclass
class Shared:
    """All that goes into a report. Names are in the order of the page's shelves."""

    adata: AnnData
    results: pd.DataFrame
    #: The graphs that were tested, the latest first.
    graphs: list[str]
    scores: _scores.Scores | None
    #: Strongest first, so that the weakest are the ones left out for size.
    signatures: pd.Index
    obs: dict[str, Numeric | Categorical]
    proteins: pd.DataFrame
    expression: Expression | None
    #: Matrix columns by name, the members of the strongest signatures first.
    genes: pd.Series

    def names(self, kind: str) -> pd.Index:
        shelves = {"signatures": self.signatures, "obs": self.obs, "proteins": self.proteins}
        return pd.Index(list(shelves[kind]), dtype=object)

    def has(self, analysis: str, kind: str = "signatures", key: str | None = None) -> bool:
        found = self.results[
            (self.results["analysis"] == analysis) & (self.results["kind"] == kind)
        ]
        return bool(len(found) if key is None else (found["key"] == key).any())


def choose(adata: AnnData, obs: Names, genes: Names) -> Shared:
    """Check the arguments and the results, before anything is written."""
    results = get.results(adata)
    if results.empty and not _scores.exist(adata):
        raise NotFoundError("There is nothing to report. Run vs.tl.analyze(adata, ...) first.")
    for *_, stale in _results.listing(adata):
        if stale:
            raise stale

    graphs = [key for key in reversed(_results.tested_graphs(adata)) if key in set(results["key"])]
    scores = _scores.stored(adata) if _scores.exist(adata) else None
    signatures = pd.Index([]) if scores is None else scores.library.scored
    for key in graphs:
        if _store.find(adata, "autocorr_signatures", key):
            signatures = get.autocorr(adata, neighbors_key=key).index
            break
    proteins = _proteins.table(adata) if _proteins.exist(adata) else pd.DataFrame()
    columns = _choose_obs(adata, obs)
    expression, chosen = _choose_genes(adata, genes, scores, signatures)
    shared = Shared(
        adata, results, graphs, scores, signatures, columns, proteins, expression, chosen
    )
    if not len(signatures) + len(columns) + proteins.shape[1] + len(chosen):
        raise InputError("obs= and genes= leave nothing to show. Name a column or a gene.")
    return shared


def _choose_obs(adata: AnnData, wanted: Names) -> dict[str, Numeric | Categorical]:
    records = {section: _store.records(adata, section) for section in _store.sections(adata)}
    labels = [c for some in records.values() for r in some for c in r.get("obs_columns", ())]
    tested = [name for record in records.get("autocorr_obs", ()) for name in record["names"]]
    present = set(map(str, adata.obs.columns))
    columns: dict[str, Numeric | Categorical] = {}
    analysed = [name for name in [*tested, *labels] if name in present]
    for name in _arguments.listed(analysed if wanted is None else wanted):
        read = _obs.labels(adata, name, "obs") if name in labels else None
        variable = read or _obs.variable(adata, name)
        if not isinstance(variable, Skipped):
            columns[name] = variable
        elif wanted is not None:
            raise InputError(f"obs[{name!r}] cannot be shown ({variable.reason}). Leave it out.")
    return columns


def _choose_genes(
    adata: AnnData, wanted: Names, scores: _scores.Scores | None, signatures: pd.Index
) -> tuple[Expression | None, pd.Series]:
    named = _arguments.listed(wanted)
    if not named and (wanted is not None or (scores is None and adata.X is None)):
        return None, pd.Series([], dtype=np.int64)
    expression, _, labels, columns = _shown_genes.find(adata, named)
    if not named:
        columns = np.arange(len(labels))
    if not named and scores is not None:
        members = scores.library.sets[scores.library.columns(signatures)]
        columns = np.concatenate([*(np.concatenate(halves) for halves in members), columns])
    columns = pd.unique(columns).astype(np.int64)
    return expression, pd.Series(columns, _names.numbered(labels[columns]))
