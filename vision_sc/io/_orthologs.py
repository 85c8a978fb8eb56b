"""Read a table of orthologs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from .._utils._errors import InputError, some
from ._tabular import _sheets, _text

OrthologSource: TypeAlias = (
    pd.DataFrame | pd.Series | Mapping[str, str | Iterable[str]] | str | PathLike[str]
)

_FORM = "orthologs= takes two columns: the genes of the signatures, and their orthologs in the data"


def read_orthologs(source: OrthologSource) -> dict[str, list[str]]:
    """Return each gene's orthologs, from a table, a mapping or a file.

    A file's header is read as one more pair, which matches no gene.
    """
    rows: Iterable[Iterable[object]]
    if isinstance(source, pd.DataFrame):
        rows = source.itertuples(index=source.shape[1] == 1)
    elif isinstance(source, Mapping | pd.Series):
        rows = pd.Series(source, dtype=object).explode().items()
    elif isinstance(source, str | PathLike):
        rows = _rows_of_file(Path(source))
    else:
        raise InputError(f"{_FORM}. Give a DataFrame, a dict or a path.")
    cells = [[*filter(None, map(_sheets.cell_text, row))] for row in rows]
    if wide := next((row for row in cells if len(row) > 2), None):
        raise InputError(f"{_FORM}, but a row holds {some(wide)}. Select those two columns.")
    orthologs: dict[str, list[str]] = {}
    for gene, other in (row for row in cells if len(row) == 2):
        orthologs.setdefault(gene, []).append(other)
    if not orthologs:
        raise InputError(f"{_FORM}, but no row holds two genes. See vs.datasets.orthologs.")
    return orthologs


def _rows_of_file(path: Path) -> Iterable[tuple[str, ...]]:
    data = _text.read_bytes(path)
    if _sheets.is_workbook(data):
        rows = next(iter(_sheets.workbook_rows(data, path.name).values()), [])
    else:
        rows = _sheets.text_rows(_text.decode(data, path.name), path.name)
    rows = [row for row in rows if row and not row[0].startswith("#")]
    # pandas and R write the numbers of the rows first, under an empty or absent heading.
    if rows and max(map(len, rows)) == 3 and len([*filter(None, rows[0])]) == 2:
        return [row[1:] for row in rows[1:]]
    return rows
