"""Bring selections made in the report back into obs."""

from __future__ import annotations

import re
from os import PathLike
from typing import TYPE_CHECKING

import pandas as pd

from .._store import _editing
from .._utils import _names
from .._utils._errors import InputError, some, warn
from .._utils._settings import logger
from ._tabular._table import read_table

if TYPE_CHECKING:
    from anndata import AnnData

#: The apostrophe that the report puts before text that a spreadsheet would run.
_GUARD = re.compile(r"^'(?='*[=+\-@])")


def read_selections(
    adata: AnnData, source: str | PathLike[str] | pd.DataFrame, *, overwrite: bool = False
) -> list[str]:
    """Add each selection that was exported from the report to obs, as a column of booleans.

    Parameters
    ----------
    source
        A table with a row for each ``cell`` of each ``selection``.
    overwrite
        Whether to replace columns of the same names.

    Returns
    -------
    The names of the columns: those of the selections, with ``_`` for ``/``, which h5ad files do
    not allow. ``vs.tl.focus(adata, adata.obs[name])`` analyses one on its own.

    Examples
    --------
    >>> import pandas as pd
    >>> adata, _ = vs.datasets.simulate(400)
    >>> table = pd.DataFrame({"cell": adata.obs_names[:50], "selection": "island"})
    >>> vs.io.read_selections(adata, table)
    ['island']
    >>> int(adata.obs["island"].sum())
    50
    """
    table = read_table(source, ["cell", "selection"])[["cell", "selection"]]
    table = table.map(lambda text: _GUARD.sub("", text))
    if table.empty:
        raise InputError("The table lists no cells. Export the selections from the report again.")
    if (blank := (table == "").any(axis=1)).any():
        raise InputError(f"Line {blank.idxmax()} lacks a cell or a selection. Fill or delete it.")
    cells = pd.Index([str(name).strip() for name in adata.obs_names], dtype=object)
    if len(twice := cells[cells.duplicated()].intersection(table["cell"])):
        raise InputError(
            f"Several cells are named {some(twice)}. Run adata.obs_names_make_unique(), write the "
            "report again, and select the cells there."
        )
    unknown = table["cell"][~table["cell"].isin(cells)]
    if len(unknown) == len(table):
        raise InputError(
            f"None of the selected cells, such as {some(unknown, 3)}, is in this AnnData, which "
            f"has {some(cells, 3)}. Use the AnnData that the report was written from."
        )

    columns = {}
    for name, rows in table.groupby("selection", sort=False):
        column = _names.storable(name)
        if column in columns or column == "_index":
            raise InputError(f"The selection {name!r} cannot be obs[{column!r}]. Rename it.")
        columns[column] = cells.isin(rows["cell"])
    if not overwrite and (taken := [column for column in columns if column in adata.obs]):
        raise InputError(f"obs already has {some(taken)}. Pass overwrite=True, or rename them.")
    if len(unknown):
        warn(f"{unknown.nunique():,} selected cells, such as {some(unknown, 3)}, are not here.")
    with _editing.editing(adata):
        _editing.add_obs(adata, columns)
    logger.info(f"Wrote the obs columns {some(columns)}.")
    return list(columns)
