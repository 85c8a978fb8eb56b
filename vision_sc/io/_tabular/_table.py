"""Read a table with known column names, as people save it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from ..._utils._errors import InputError, some
from . import _sheets, _text
from ._sheets import Sheet

#: The header is looked for in this many of the first rows that are not blank.
HEADER_ROWS = 50


def read_table(
    source: str | PathLike[str] | pd.DataFrame,
    required: Sequence[str],
    *,
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV (either may be gzipped), xlsx or a DataFrame as a table of strings.

    The header is the first row that holds every `required` name or one of its `aliases`, in any
    case and with any punctuation. Of a workbook, the first sheet with such a row is read.

    Returns
    -------
    The rows below the header that are not blank, indexed by line number. Cells are trimmed, and
    empty ones are ``""``. The `required` columns have the names asked for, and the other named
    columns keep theirs.
    """
    if isinstance(source, pd.DataFrame):
        name, sheets = "DataFrame", [_sheets.frame_rows(source)]
    else:
        name, data = Path(source).name, _text.read_bytes(source)
        if _sheets.is_workbook(data):
            sheets = list(_sheets.workbook_rows(data, name).values())
        else:
            sheets = [_sheets.text_rows(_text.decode(data, name), name)]
    for rows in sheets:
        table = _find(rows, name, required, aliases or {})
        if table is not None:
            return table
    top = [row for rows in sheets for row in rows if row][:HEADER_ROWS]
    if not top:
        raise InputError(f"{name!r} is empty. It needs the columns {some(required, 10)}.")
    widest = max(top, key=lambda row: sum(map(bool, row)))
    raise InputError(
        f"{name!r} needs a header with the columns {some(required, 10)}, but has "
        f"{some(widest, 10)}. Rename or add columns."
    )


def _find(
    rows: Sheet, name: str, required: Sequence[str], aliases: Mapping[str, Sequence[str]]
) -> pd.DataFrame | None:
    """Return the table that :func:`read_table` describes, or `None` if no row is its header."""
    spellings = {column: [keyword(word) for word in aliases.get(column, ())] for column in required}
    for column, words in spellings.items():
        if keyword(column) not in words:  # aliases that list the name itself set its priority
            words.insert(0, keyword(column))
    filled = (line for line, row in enumerate(rows) if row)
    for line, _ in zip(filled, range(HEADER_ROWS), strict=False):
        keys = [keyword(cell) for cell in rows[line]]
        known: dict[int, str] = {}
        for column, words in spellings.items():
            found = [keys.index(word) for word in words if word in keys]
            if free := [position for position in found if position not in known]:
                known[free[0]] = column
        if set(required) <= set(known.values()):
            for position in known:
                if keys.count(keys[position]) > 1:
                    raise InputError(
                        f"{name!r} has two columns named {rows[line][position]!r}. Keep one."
                    )
            header = tuple(known.get(position, cell) for position, cell in enumerate(rows[line]))
            others = [cell for cell in header if cell and cell not in known.values()]
            table = table_below(rows, line, name, header=header, first=known)
            return table[list(dict.fromkeys([*known.values(), *others]))]
    return None


def table_below(
    rows: Sheet,
    line: int,
    name: str,
    *,
    header: tuple[str, ...] | None = None,
    first: Iterable[int] = (),
) -> pd.DataFrame:
    """Return the rows under position `line`, whose cells or `header` name the columns.

    Row names without a header are ``index``, and other such columns ``column 3`` and so on. Of
    columns with one name the leftmost is kept, unless the position of another is in `first`.
    """
    header = header or rows[line]
    lines = [
        number
        for number, row in enumerate(rows[line + 1 :], line + 2)
        if row and row != rows[line] and not is_comment(row)
    ]
    body = [rows[number - 1] for number in lines]
    width = len(header)
    _sheets.check_cells(len(body) * width, name)
    if body and all(len(row) == width + 1 and row[-1] for row in body):
        body = [(*row[1:], row[0]) for row in body]  # R's write.table gives row names no header
        header, width = (*header, "index"), width + 1
    for number, row in zip(lines, body, strict=True):
        if len(row) > width and any(row[width:]):
            raise InputError(
                f"{name!r}, line {number}: there are {len(row)} cells under a header of {width}. "
                "Put quotation marks around text that holds the separator."
            )
    positions: dict[str, int] = {}
    for position in (*first, *range(width)):
        unnamed = f"column {position + 1}" if position else "index"
        positions.setdefault(header[position] or unnamed, position)
    columns = {
        column: [row[position] if position < len(row) else "" for row in body]
        for column, position in positions.items()
    }
    return pd.DataFrame(columns, index=pd.Index(lines, name="line"), dtype=object)


def is_comment(row: tuple[str, ...]) -> bool:
    """Tell whether a row is only a remark that starts with ``#``."""
    return row[0].startswith("#") and not any(row[1:])


def keyword(text: str) -> str:
    """Reduce a column name or a keyword to its lower-case letters and digits."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def number(text: str) -> float | None:
    """Read a number with a decimal point or a decimal comma; other text gives `None`."""
    try:
        return float(text.replace(",", ".").replace("−", "-").replace("_", " "))
    except ValueError:
        return None
