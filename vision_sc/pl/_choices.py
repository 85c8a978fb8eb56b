"""Choose the names and groups that a figure shows."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from .._inputs import _obs
from .._utils import _arguments
from .._utils._errors import InputError, not_found

#: Unless the user names them, at most so many groups are shown.
USUAL_GROUPS = 40
NOUNS = {
    "signatures": "signature",
    "programs": "program",
    "genes": "gene",
    "obs": "obs column",
    "proteins": "protein",
    "external": "outside score",
}
#: The axis label and the short name of each statistic that a test on a graph may have.
STATISTICS = {
    "c_prime": ("Autocorrelation (C′)", "C′"),
    "concordance": ("Concordance of the genes' patterns", "concordance"),
}


def named(names: str | Iterable[str], known: Iterable[str], what: str) -> list[str]:
    """Return the names that a user gave, checked against the `known` ones."""
    wanted, known = some_names(names), dict.fromkeys(known)
    for name in wanted:
        if name not in known:
            raise not_found(what, name, known)
    return wanted


def top(table: pd.DataFrame, names: str | Iterable[str] | None, n: int, what: str) -> pd.DataFrame:
    """Return the rows that were named, or else the first `n`."""
    if names is None:
        return table.head(_arguments.count(n, "n"))
    return table.loc[named(names, table.index, what)]


def choose_groups(
    merit: pd.Series, groups: str | Iterable[str] | None, best: str, most: int = USUAL_GROUPS
) -> tuple[list[str], str]:
    """Return the named groups, or else those of most `merit` and a note if some are left out."""
    if groups is not None:
        return named(groups, merit.index, "group"), ""
    kept = np.sort(np.argsort(-merit.to_numpy(float), kind="stable")[:most])
    note = f"The {most} {best} of {len(merit):,} groups" if len(merit) > most else ""
    return list(merit.index[kept]), note


def some_names(names: str | Iterable[object]) -> list[str]:
    """Return one name or several as a list, which may not be empty."""
    wanted = _arguments.listed(names)
    if not wanted:
        raise InputError("There is nothing to draw. Give at least one name.")
    return wanted


def cells_by_group(
    adata: AnnData,
    groupby: str,
    groups: str | Iterable[str] | None,
    present: np.ndarray | None = None,
) -> tuple[dict[str, np.ndarray], str]:
    """Return the `present` cells of each group to show, and a note if only the largest are."""
    column = _obs.labels(adata, groupby, "groupby")
    codes = column.codes if present is None else np.where(present, column.codes, -1)
    sizes = pd.Series(np.bincount(codes + 1, minlength=len(column.labels) + 1)[1:], column.labels)
    if not sizes.any():
        raise InputError(f"No cell with a value has a label in groupby={groupby!r}. Give another.")
    shown, note = choose_groups(sizes[sizes > 0], groups, "largest")
    return {name: np.flatnonzero(codes == column.code(name)) for name in shown}, note
