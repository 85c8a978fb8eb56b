"""Write files so that they appear whole or not at all, and so that text stays text."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import pandas as pd

from ._errors import InputError

#: A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def whole(path: str | PathLike[str]) -> Iterator[Path]:
    """Give a scratch path to write a file to, and move it to `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Give the name of a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".vision_sc-", dir=target.parent) as folder:
        scratch = Path(folder) / target.name
        yield scratch
        scratch.replace(target)


def as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def write_csv(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table's columns, and its index if that has a name, as CSV."""
    table = table.reset_index(drop=table.index.name is None)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        codes, distinct = pd.factorize(table[column])
        table[column] = pd.Series([*map(as_text, distinct), None], dtype=object).to_numpy()[codes]
    with whole(path) as scratch:
        table.rename(columns=as_text).to_csv(scratch, index=False, float_format="%.6g")
