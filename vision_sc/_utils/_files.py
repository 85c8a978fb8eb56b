"""Write files so that they appear whole or not at all, and so that text stays text."""

from __future__ import annotations

import atexit
import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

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


def check_writable(folder: Path) -> None:
    """Raise the `OSError` that making `folder` and a file in it would, and leave nothing behind."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    tempfile.TemporaryFile(dir=nearest).close()


@cache
def temporary_folder() -> Path:
    """Return a private folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="vision_sc-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@contextmanager
def new_hdf5(path: Path) -> Iterator[Any]:
    """Open an HDF5 file to write, such that a full disk is an `OSError`.

    HDF5 cannot close a file after a failed write, and crashes the process when it tries. So it
    is not told, and the error is raised once it has closed the file.
    """
    import h5py

    with _DeferringFile(path, "w+") as stream:
        try:
            with h5py.File(stream, "w") as file:
                yield file
        finally:
            if stream.error is not None:
                raise stream.error


class _DeferringFile(io.FileIO):
    """A file that keeps the first error of writing, and drops what is written after it."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        whole = rest = memoryview(data).cast("B")
        try:
            while len(rest) and self.error is None:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0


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
