"""Settle what a report shares: which meta-data, genes and results."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import get
from .._inputs import _obs, _spaces, _tables
from .._inputs._matrix import Expression
from .._store import _provenance
from .._types._variables import Categorical, Numeric, Skipped
from .._utils import _arguments, _names
from .._utils._errors import InputError, NotFoundError, StaleError
from ..get._expression import find_genes
from ..get._library import Scores, all_scores, check_matrix
from ..get._results import tested_graphs

Names = str | Iterable[str] | None


@dataclass
class Shared:
    """All that goes into a report. Names are in the order of the page's shelves."""

    adata: AnnData
    results: pd.DataFrame
    #: The graphs that were tested, the latest first.
    graphs: list[str]
    #: Trajectories made from an obs column that is not shared. They stay out with their results.
    withheld: set[str]
    scores: Scores | None
    #: Strongest first, so that the weakest are the ones left out for size.
    signatures: pd.Index
    #: The name that each program has in the page.
    programs: pd.Series
    obs: dict[str, Numeric | Categorical]
    proteins: pd.DataFrame
    external: pd.DataFrame
    expression: Expression | None
    #: Matrix columns by name, the members of programs and of the strongest signatures first.
    genes: pd.Series

    def names(self, kind: str) -> pd.Index:
        shelves = {"signatures": self.signatures, "obs": self.obs}
        shelves |= {"proteins": self.proteins, "external": self.external}
        shelves |= {"programs": self.programs.index, "genes": self.genes.index}
        return pd.Index(list(shelves[kind]), dtype=object)

    def parameters(self) -> pd.DataFrame:
        """Return `get.parameters`, less the rows about what is not shared."""
        table = get.parameters(self.adata)
        hidden = set(map(str, self.adata.obs.columns)) - set(self.obs) | self.withheld
        naming = table[table["name"].isin(_provenance.NAMING)]
        telling = [i for i, v in naming["value"].items() if not set(np.ravel(v)) <= {"", *self.obs}]
        return table[~table["key"].isin(hidden) & ~table.index.isin(telling)]

    def has(self, analysis: str, kind: str = "signatures", key: str | None = None) -> bool:
        found = self.results[
            (self.results["analysis"] == analysis) & (self.results["kind"] == kind)
        ]
        return bool(len(found) if key is None else (found["key"] == key).any())


def choose(adata: AnnData, obs: Names, genes: Names) -> Shared:
    """Check the arguments and the results, before anything is written."""
    results = get.results(adata)
    if not results["current"].all():
        raise StaleError(results.query("not current")["reason"].iloc[0])
    scores, graphs = all_scores(adata), tested_graphs(adata)
    if results.empty and scores is None:
        raise NotFoundError("There is nothing to report. Run vs.tl.analyze(adata, ...) first.")
    check_matrix(adata)
    columns = _choose_obs(adata, results, obs)
    withheld = _provenance.withheld_graphs(adata, columns)
    graphs = [key for key in graphs if key not in withheld]

    signatures = pd.Index([]) if scores is None else scores.library.scored
    ranked = set(results.query("analysis == 'autocorr' and kind == 'signatures'")["key"])
    if key := next((key for key in graphs if key in ranked), None):
        signatures = get.autocorr(adata, neighbors_key=key).index
    kept = _tables.kept(adata)
    proteins, external = (kept.get(kind, pd.DataFrame()) for kind in _tables.NOUNS)
    members = _program_members(adata, results, withheld)
    expression, chosen = _choose_genes(adata, genes, scores, signatures, members["var_name"])
    programs = _name_programs(members, chosen.index)
    shared = Shared(
        adata,
        results,
        graphs,
        withheld,
        scores,
        signatures,
        programs,
        columns,
        proteins,
        external,
        expression,
        chosen,
    )
    if not len(signatures) + len(programs) + len(columns) + len(kept) + len(chosen):
        raise InputError("obs= and genes= leave nothing to show. Name a column or a gene.")
    return shared


def planar_graphs(adata: AnnData) -> dict[str, list[str]]:
    """Return the graphs that were built on a map itself, as a tissue's is, by that map's key."""
    spaces = get.parameters(adata).query("step == 'graphs' and name == 'use_rep'")
    on_maps = spaces[spaces["value"].isin(_spaces.maps(adata))]
    return {key: list(rows["key"]) for key, rows in on_maps.groupby("value")}


def _choose_obs(
    adata: AnnData, results: pd.DataFrame, wanted: Names
) -> dict[str, Numeric | Categorical]:
    labels = list(results["obs_columns"].explode().dropna())
    for key in planar_graphs(adata):
        labels += [column for slide in get.slides(adata, key)[:1] for column in slide.columns]
    graphs = results.query("analysis == 'autocorr' and kind == 'obs'")["key"]
    names = {name for key in graphs for name in get.autocorr(adata, "obs", neighbors_key=key).index}
    names = names.union(*_provenance.of_graphs(adata).values())
    tested = [name for name in map(str, adata.obs.columns) if name in names]
    columns: dict[str, Numeric | Categorical] = {}
    for name in _arguments.listed([*tested, *labels] if wanted is None else wanted):
        read = _obs.labels(adata, name, "obs") if name in labels else None
        variable = read or _obs.variable(adata, name)
        if not isinstance(variable, Skipped):
            columns[name] = variable
        elif wanted is not None:
            raise InputError(f"obs[{name!r}] cannot be shown ({variable.reason}). Leave it out.")
    return columns


def _program_members(adata: AnnData, results: pd.DataFrame, withheld: set[str]) -> pd.DataFrame:
    """Return the programs' genes, unless they were found on a graph that is not shared."""
    if (results["analysis"] == "programs").any():
        members = get.programs(adata)
        if members.attrs["graph"] not in withheld:
            return members
    return pd.DataFrame(columns=["program", "gene", "var_name"])


def _name_programs(members: pd.DataFrame, genes: pd.Index) -> pd.Series:
    """Programs are named after their top genes, so those with one that is left out get a number."""
    top = members.groupby("program", sort=False).head(3)
    is_shared = top["gene"].isin(genes).groupby(top["program"], sort=False).all()
    numbers = [f"Program {i + 1}" for i in range(len(is_shared))]
    return pd.Series(np.where(is_shared, is_shared.index, numbers), is_shared.index, object)


def _choose_genes(
    adata: AnnData, wanted: Names, scores: Scores | None, signatures: pd.Index, first: pd.Series
) -> tuple[Expression | None, pd.Series]:
    named = _arguments.listed(wanted)
    if not named and (wanted is not None or (scores is None and adata.X is None)):
        return None, pd.Series([], dtype=np.int64)
    expression, _, labels, columns = find_genes(adata, named)
    if not named:
        columns = np.arange(len(labels))
    if not named and scores is not None:
        members = scores.library.sets[scores.library.columns(signatures)]
        columns = np.concatenate([*(np.concatenate(halves) for halves in members), columns])
    if not named:
        columns = np.concatenate([np.flatnonzero(expression.var.index.isin(first)), columns])
    columns = pd.unique(columns).astype(np.int64)
    return expression, pd.Series(columns, _names.numbered(labels[columns]))
