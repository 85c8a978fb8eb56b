"""Turn delimited text, a workbook or a DataFrame into rows of trimmed strings."""

from __future__ import annotations

import csv
import datetime
import io
import re
import sys
import warnings
import zipfile
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

from ..._utils._errors import InputError, TooLargeError
from ._text import check_size, plain

if TYPE_CHECKING:
    import pandas as pd

#: The most cells in a table, the empty ones included.
MAX_CELLS = 100_000_000

#: A blank line stays as an empty row, so that a row's position gives its line number.
Sheet: TypeAlias = list[tuple[str, ...]]

_ZIP = b"PK\x03\x04"
#: A code fence, or the first line that tells Excel the separator.
_WRAPPING = re.compile(r"(```\w*|\"?sep=.\"?)\s*")


def check_cells(n_cells: int, name: str) -> None:
    """Refuse a table above the limit."""
    if n_cells > MAX_CELLS:
        raise TooLargeError(
            f"{name!r} has more than the limit of {MAX_CELLS:,} cells. "
            "Delete the rows and columns that are not needed."
        )


def is_workbook(data: bytes) -> bool:
    """Tell a zip archive, which is what an xlsx file is, from text."""
    return data.startswith(_ZIP)


def text_rows(text: str, name: str, *, plain_tabs: bool = False) -> Sheet:
    """Split text at its separator. With `plain_tabs`, quotes never hide a tab or a line end."""
    separator = _separator(text)
    check_cells(text.count(separator), name)
    bare = plain_tabs and separator == "\t"
    reader = (
        (line.split("\t") for line in text.split("\n"))
        if bare
        else csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    )
    trim = _unquote if bare and '"' in text else str.strip
    rows: Sheet = []
    try:
        for cells in reader:
            trimmed = map(trim, cells)
            row = tuple(trimmed if bare else map(sys.intern, trimmed))  # long tables repeat cells
            wrapping = len(cells) <= 2 and _WRAPPING.fullmatch(separator.join(cells))
            rows.append(row if any(row) and not wrapping else ())
    except csv.Error as error:
        raise InputError(
            f"{name!r}, line {len(rows) + 1}: {error}. Look for a stray quotation mark."
        ) from error
    return rows


def _unquote(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"').strip() if cell[:1] == cell[-1:] == '"' else cell


def _separator(text: str) -> str:
    """Return the separator that most of the first lines hold."""
    filled = (match[0].strip(" ") for match in re.finditer(r"[^\n]+", text))
    wanted = (line for line in filled if line and line[0] != "#" and not _WRAPPING.fullmatch(line))
    lines = [re.sub(r'"[^"]*"', "x", line) for line in islice(wanted, 200)]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
    best = max(counts, key=counts.__getitem__)
    return " " if not counts[best] and all(" " in line for line in lines) else best


def workbook_rows(data: bytes, name: str) -> dict[str, Sheet]:
    """Return the rows of each visible sheet that has any."""
    import openpyxl

    sheets = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), name)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state a wrong size
                rows: Sheet = []
                width = 1
                for values in sheet.values if sheet.sheet_state == "visible" else ():
                    row = tuple(map(cell_text, values))
                    rows.append(row if any(row) else ())
                    width = max(width, len(row))
                    check_cells(len(rows) * width, name)
                if any(rows):
                    sheets[sheet.title] = [row and row + ("",) * (width - len(row)) for row in rows]
    except TooLargeError:
        raise
    except Exception as error:  # openpyxl lets the errors of its zip and XML parsers through
        raise InputError(
            f"{name!r} is a zip archive but not a readable .xlsx workbook ({error}). "
            "Unpack it, or save it again as .xlsx or CSV."
        ) from error
    return sheets


def frame_rows(frame: pd.DataFrame) -> Sheet:
    """Return a DataFrame's header and rows. An index counts as a column unless it only numbers."""
    import pandas as pd

    check_cells(frame.size, "DataFrame")
    named = [
        (name[-1] if isinstance(name, tuple) else name, cells) for name, cells in frame.items()
    ]
    only_numbers = all(map(pd.api.types.is_numeric_dtype, frame.dtypes))  # Entrez IDs, or programs
    for level, name in enumerate(frame.index.names):
        labels = frame.index.get_level_values(level)
        if (
            name is not None
            or not pd.api.types.is_integer_dtype(labels)
            or (only_numbers and 0 not in labels)
        ):
            named.insert(level, (name, labels))
    columns = [map(cell_text, [name, *values.tolist()]) for name, values in named]
    return [row if any(row) else () for row in zip(*columns, strict=True)]


def cell_text(value: object) -> str:
    """Return a value as a spreadsheet shows it; a missing value is empty."""
    if isinstance(value, str):
        return plain(str(value)).strip()
    if isinstance(value, list | tuple | set | frozenset):
        items = value if isinstance(value, list | tuple) else sorted(value, key=str)
        return "; ".join(repr(v) if isinstance(v, tuple) else cell_text(v) for v in items)
    text = str(value)
    if text in ("None", "nan", "<NA>", "NaT"):
        return ""
    if isinstance(value, datetime.datetime):
        return text.removesuffix(" 00:00:00")
    return text.removesuffix(".0")
