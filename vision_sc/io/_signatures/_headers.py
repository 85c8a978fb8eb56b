"""Find the header of a long table, among titles or over several rows, or supply a missing one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

import pandas as pd

from ..._utils._errors import InputError
from .._tabular._sheets import Sheet
from .._tabular._table import HEADER_ROWS, is_comment, keyword, number, table_below
from . import _layouts as known
from ._layouts import named
from ._members import direction, weight


def find_table(rows: Sheet, label: str, columns: Sequence[str]) -> pd.DataFrame | None:
    """Return the table under the first row that has `columns` or is a familiar header."""
    lines = list(islice((i for i, r in enumerate(rows) if r and not is_comment(r)), HEADER_ROWS))
    wanted = set(map(keyword, columns)) - {"index"}
    for line, following in zip(lines, [*(rows[i] for i in lines[1:]), ()], strict=False):
        header = rows[line]
        levels = sum(map(bool, following))
        # Under a header of several rows, pandas gives the names of the index a row of their own.
        fits = 0 < levels < len(header) and not any(header[:levels] + following[levels:])
        if fits and known.layout_of(header + following).tool:
            header, line = following[:levels] + header[levels:], rows.index(following)
        if groups := known.scanpy_groups(header):
            wide = table_below(rows, line, label)
            parts = (wide[list(f)].rename(columns=f).assign(group=g) for g, f in groups.items())
            return pd.concat(parts).fillna("")
        if _is_header(header, following, wanted):
            keys = [keyword(cell) for cell in header]
            for column in named(f"{known.GENE} {known.NAME} {known.VALUE}", header):
                if keys.count(keyword(column)) > 1:
                    raise InputError(f"{label!r} has two columns named {column!r}. Keep one.")
            return table_below(rows, line, label, header=header)
    if columns and lines:  # the error will name the column that is missing
        return table_below(rows, max(lines, key=lambda i: sum(map(bool, rows[i]))), label)
    return _without_header(rows, lines, label)


def _is_header(row: tuple[str, ...], following: tuple[str, ...], wanted: set[str]) -> bool:
    """Tell the header of a long table. SET, TF and MOR are genes too, so those need support."""
    if row == ("x",) and following[:1] == ("1",):
        return True  # a vector, as R's write.table saves it
    is_short = 2 * sum(map(bool, row)) <= sum(map(bool, following))
    if is_short and row[0] and not following[0].isdecimal() and not named(known.VALUE, row):
        return False  # a title, such as "Marker genes"
    if (wanted and wanted <= set(map(keyword, row))) or named(known.GENE, row):
        return True
    # From the right, since R's write.table gives the row names no header.
    under = dict(zip(reversed(row), reversed(following), strict=False))
    has_values = any(weight(under[c]) is not None for c in named(known.VALUE, under))
    has_row_names = following and number(following[0]) is None and not row[0]
    return bool(
        known.layout_of(row).tool or has_values or (has_row_names and named(known.NAME, row))
    )


def _without_header(rows: Sheet, lines: list[int], label: str) -> pd.DataFrame | None:
    """Find R VISION's name, plus or minus, gene (the last two in any order), or GSEA's ranks."""
    if any(any(row[3:]) and not is_comment(row) for row in rows):
        return None
    for line in lines:
        first = (*rows[line], "", "")
        if direction(first[1]) and first[2]:
            header: tuple[str, ...] = ("signature", "sign", "gene")
        elif direction(first[2]) or first[2].lstrip("+-") == "1" != first[1]:
            header = ("signature", "gene", "sign")
        elif first[2]:
            break
        elif line == lines[0] and "." in first[1] and number(first[1]) and not number(first[0]):
            header = ("gene", "score")
        else:
            continue
        table = table_below([header, *rows[line:]], 0, label)
        return table.set_axis(table.index + line - 1)
    return None
