"""Meta-data, as the tests need them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _store
from .._core.stats.groups import Groups
from .._utils import _arguments, _arrays, _call_cache
from .._utils._errors import InputError, StaleError, not_found, some

if TYPE_CHECKING:
    from anndata import AnnData

#: A column with more categories than this is not tested.
MAX_CATEGORIES = 2000
CONSTANT = "the same in every cell"
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal"}
_TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}


@dataclass(frozen=True)
class Numeric:
    """Numbers, with NaN where one is missing or infinite."""

    name: str
    values: NDArray[np.float64]

    @property
    def present(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values)

    @property
    def digest(self) -> str:
        return _arrays.digest(np.nan_to_num(self.values.clip(-1e38, 1e38), nan=-3e38).astype("f4"))


@dataclass(frozen=True)
class Categorical:
    """Codes into the labels that occur, with -1 where a label is missing."""

    name: str
    codes: NDArray[np.int32]
    labels: NDArray[np.object_]

    @property
    def present(self) -> NDArray[np.bool_]:
        return self.codes >= 0

    @property
    def digest(self) -> str:
        """The same whatever the order of the categories."""
        rank = np.append(np.argsort(np.argsort(self.labels)), -1).astype(np.int32)
        return _arrays.digest(np.sort(self.labels), rank[self.codes])

    def code(self, label: object) -> int:
        """Return the code of a label that a user gave."""
        if str(label) not in self.labels:
            raise not_found(f"group in obs[{self.name!r}] named", label, self.labels)
        return list(self.labels).index(str(label))

    def groups(self, reference: object = None) -> Groups:
        """Return the comparison of each label's cells with the rest, or with one label's."""
        return Groups(
            self.codes, len(self.labels), -1 if reference is None else self.code(reference)
        )


@dataclass(frozen=True)
class Skipped:
    """A column that cannot be tested."""

    name: str
    reason: str

    @property
    def digest(self) -> str:
        return ""


Variable = Numeric | Categorical | Skipped


def series(adata: AnnData, name: str) -> pd.Series:
    """Return an obs column by its name as text."""
    obs = _arrays.in_memory(adata.obs)
    places = [place for place, column in enumerate(obs.columns) if str(column) == str(name)]
    if not places:
        raise not_found("obs column", name, obs.columns)
    return obs.iloc[:, places[0]]


def per_cell(adata: AnnData, values: Any, argument: str) -> pd.Series:
    """Return one value per cell: by name from a Series that has names, or else by position."""
    named = isinstance(values, pd.Series) and not isinstance(values.index, pd.RangeIndex)
    if named and not values.index.equals(adata.obs_names):
        if values.index.has_duplicates:
            twice = values.index[values.index.duplicated()]
            raise InputError(f"{argument}= lists {some(twice)} twice. List each cell once.")
        values = values.astype(object).reindex(adata.obs_names)
    if len(values) != adata.n_obs:
        raise InputError(f"{argument}= has {len(values):,} entries for {adata.n_obs:,} cells.")
    return pd.Series(np.asarray(values, dtype=object), dtype=object)


def variable(adata: AnnData, name: str) -> Variable:
    """Read one obs column, or say why it cannot be tested."""
    column = series(adata, name)
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind in _TIMES:
        return Skipped(name, "dates or times; convert them to numbers or to categories")
    if kind in _NUMERIC:
        values = pd.to_numeric(column).to_numpy(np.float64, na_value=np.nan)
        return numeric(name, values)
    found = _categorical(name, column)
    n_labels, n_cells = len(found.labels), int(found.present.sum())
    if n_labels < 2:
        return Skipped(name, CONSTANT if n_labels else "no values")
    if n_labels > n_cells / 2:
        return Skipped(name, f"an identifier: {n_labels:,} labels in {n_cells:,} cells")
    if n_labels > MAX_CATEGORIES:
        return Skipped(name, f"{n_labels:,} categories; the limit is {MAX_CATEGORIES:,}")
    return found


def numeric(name: str, values: NDArray[np.floating]) -> Numeric | Skipped:
    """Wrap numbers, or say why they cannot be tested."""
    finite = np.isfinite(values)
    if finite.sum() < 4:
        return Skipped(name, "fewer than 4 values" if finite.any() else "no values")
    if np.ptp(values[finite]) == 0:
        return Skipped(name, CONSTANT)
    return Numeric(name, np.where(finite, values, np.nan).astype(np.float64))


def select(adata: AnnData, names: str | Iterable[str] | None) -> list[Variable]:
    """Read some obs columns. `None` takes all but those that this package wrote."""
    if names is None:
        ours = set(_store.own_columns(adata)) - {_store.CLUSTERS}
        names = [column for column in adata.obs.columns if column not in ours]
    return [variable(adata, name) for name in _arguments.listed(names)]


def labels(adata: AnnData, name: str, argument: str) -> Categorical:
    """Read a column that `argument` says holds labels, be they numbers."""
    column = series(adata, name)
    found = _categorical(name, column)
    fractions = column.dtype.kind == "f" and (column.dropna() % 1 != 0).any()
    if fractions and len(found.labels) > found.present.sum() / 2:
        raise InputError(
            f"{argument}={name!r} holds measurements. Give a column of labels, or bin this one."
        )
    if not 0 < len(found.labels) <= MAX_CATEGORIES:
        raise InputError(
            f"{argument}={name!r} has {len(found.labels):,} distinct values. Give a column of "
            f"labels, with at most {MAX_CATEGORIES:,} of them."
        )
    return found


def grouping(adata: AnnData, name: str, argument: str = "groupby") -> Categorical:
    """Read a column that must split the cells into two groups or more."""
    found = labels(adata, name, argument)
    if not 2 <= len(found.labels) <= found.present.sum() / 2:
        raise InputError(
            f"{argument}={name!r} has {len(found.labels):,} distinct values in {adata.n_obs:,} "
            "cells. Give a column that splits the cells into groups."
        )
    return found


def groupings(adata: AnnData, groupby: str | Iterable[str] | None) -> list[Categorical]:
    """Read the columns that `groupby` stands for. `None` takes every usable categorical one."""
    if groupby is None:
        return [v for v in select(adata, None) if isinstance(v, Categorical)]
    return [grouping(adata, name) for name in _arguments.listed(groupby)]


def depends_on(columns: Iterable[Categorical]) -> _store.Record:
    """Return the fields by which :func:`check_labels` notices that a record is out of date."""
    columns = list(columns)
    names, digests = [c.name for c in columns], [c.digest for c in columns]
    return {"obs_columns": _arrays.strings(names), "obs_digests": _arrays.strings(digests)}


def check_labels(adata: AnnData, record: _store.Record, rerun: str) -> None:
    """Raise :class:`StaleError` if a column that `record` depends on has changed."""
    for name, digest in zip(
        record.get("obs_columns", ()), record.get("obs_digests", ()), strict=True
    ):
        present = name in map(str, adata.obs.columns)
        if not present or _categorical(name, series(adata, name)).digest != digest:
            raise StaleError(f"obs[{name!r}] changed after this result. Run {rerun} again.")


def named(variables: Sequence[Variable]) -> _store.Record:
    """Return the fields that name tested variables, and let :func:`unchanged` check them."""
    return {"names": [v.name for v in variables], "digests": [v.digest for v in variables]}


def unchanged(adata: AnnData, record: _store.Record) -> NDArray[np.bool_]:
    """Tell which of a record's obs columns still hold what was tested."""
    obs, present = adata.obs, set(map(str, adata.obs.columns))

    def digest(name: str) -> str:
        return _call_cache.once(obs, ("digest", name), lambda: variable(adata, name).digest)

    pairs = zip(record["names"], record["digests"], strict=True)
    return np.array([name in present and digest(name) == was for name, was in pairs], bool)


def _categorical(name: str, column: pd.Series) -> Categorical:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype == object:  # may hold anything, lists too
            column = column.map(str, na_action="ignore")
        column = column.astype("category")
    column = column.cat.remove_unused_categories()
    # Categories such as 1 and "1" become one label.
    merged, names = pd.factorize(_arrays.strings(column.cat.categories))
    return Categorical(name, np.append(merged, -1)[column.cat.codes].astype(np.int32), names)
