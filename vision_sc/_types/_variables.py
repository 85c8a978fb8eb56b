"""A value for each cell, as the tests need it: numbers or labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.stats.groups import Groups
from .._utils import _arrays
from .._utils._errors import not_found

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


def column_of(table: pd.DataFrame, name: str) -> pd.Series | None:
    """Return a column by its name as text."""
    names = list(map(str, table.columns))
    return table.iloc[:, names.index(str(name))] if str(name) in names else None


def as_variable(name: str, column: pd.Series) -> Variable:
    """Read a column, or say why it cannot be tested."""
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind in _TIMES:
        return Skipped(name, "dates or times; convert them to numbers or to categories")
    if kind in _NUMERIC:
        values = pd.to_numeric(column).to_numpy(np.float64, na_value=np.nan)
        return numeric(name, values)
    found = as_labels(name, column)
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


def as_labels(name: str, column: pd.Series) -> Categorical:
    """Read a column as labels, which are text."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype == object:  # may hold anything, lists too
            column = column.map(str, na_action="ignore")
        column = column.astype("category")
    column = column.cat.remove_unused_categories()
    # Categories such as 1 and "1" become one label.
    merged, names = pd.factorize(_arrays.strings(column.cat.categories))
    return Categorical(name, np.append(merged, -1)[column.cat.codes].astype(np.int32), names)
