"""Read obs columns as numbers or labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._store import _editing, _keys
from .._types._variables import (
    MAX_CATEGORIES,
    Categorical,
    Variable,
    as_labels,
    as_variable,
    column_of,
)
from .._utils import _arguments, _arrays
from .._utils._errors import InputError, not_found, some


def series(adata: AnnData, name: str) -> pd.Series:
    """Return an obs column by its name as text."""
    column = column_of(_arrays.in_memory(adata.obs), name)
    if column is None:
        raise not_found("obs column", name, adata.obs.columns)
    return column


def variable(adata: AnnData, name: str) -> Variable:
    """Read one obs column, or say why it cannot be tested."""
    return as_variable(name, series(adata, name))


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


def select(adata: AnnData, names: str | Iterable[str] | None) -> list[Variable]:
    """Read some obs columns. `None` takes all but those that this package wrote."""
    if names is None:
        ours = set(_editing.own_columns(adata)) - {_keys.CLUSTERS, _keys.CLADES}
        names = [column for column in adata.obs.columns if column not in ours]
    return [variable(adata, name) for name in _arguments.listed(names)]


def labels(adata: AnnData, name: str, argument: str) -> Categorical:
    """Read a column that `argument` says holds labels, be they numbers."""
    column = series(adata, name)
    found = as_labels(name, column)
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


def groupings(
    adata: AnnData, groupby: str | Iterable[str] | None, obs: str | Iterable[str] | None = None
) -> list[Categorical]:
    """Read the columns that `groupby` stands for.

    `None` takes every usable categorical one, or those among `obs` and our own clusters.
    """
    if groupby is None:
        if obs is not None:
            ours = {_keys.CLUSTERS, _keys.CLADES}.intersection(adata.obs.columns)
            obs = [*_arguments.listed(obs), *sorted(ours)]
        return [v for v in select(adata, obs) if isinstance(v, Categorical)]
    return [grouping(adata, name) for name in _arguments.listed(groupby)]
