"""Read a file of limited size, as bytes or as text."""

from __future__ import annotations

import gzip
import io
import re
import unicodedata
import zlib
from os import PathLike
from pathlib import Path

from ..._utils._errors import InputError, MissingFileError, TooLargeError

#: The largest file read, also after unpacking. All of MSigDB is about 30 MB as GMT.
MAX_BYTES = 512 * 2**20
#: The most lines in a file. All of MSigDB is about 4 million rows as a long table.
MAX_LINES = 20_000_000

_GZIP = b"\x1f\x8b"
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")
_NO_BREAK = re.compile("[\u00a0\u2007\u202f]")


def read_bytes(path: str | PathLike[str]) -> bytes:
    """Return a file's content, gunzipped if need be."""
    file = Path(path).expanduser()
    try:
        with file.open("rb") as stream:
            check_size(file.stat().st_size, file.name)
            data = stream.read(MAX_BYTES + 1)
        if data.startswith(_GZIP):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    except FileNotFoundError:
        where = "" if file.is_absolute() else f" The working folder is {str(Path.cwd())!r}."
        raise MissingFileError(f"There is no file {str(path)!r}.{where}") from None
    except IsADirectoryError:
        raise InputError(f"{str(path)!r} is a folder. Give a file in it.") from None
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(f"{file.name[:200]!r} cannot be read: {error}.") from error
    check_size(len(data), file.name)
    return data


def check_size(n_bytes: int, name: str) -> None:
    """Refuse a file above the limit."""
    if n_bytes > MAX_BYTES:
        raise TooLargeError(
            f"{name!r} holds more than the limit of {MAX_BYTES / 2**20:g} MB, unpacked. "
            "Check that it is the right file, or split it."
        )


def decode(data: bytes, name: str) -> str:
    """Return UTF-8 text with plain line ends."""
    remedy = "Save it as UTF-8 text (in Excel, 'CSV UTF-8') or as .xlsx."
    if b"\0" in data:
        raise InputError(f"{name!r} holds NUL bytes, as UTF-16 and binary files do. {remedy}")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"{name!r} is not in the UTF-8 encoding. {remedy}") from error
    if text.count("\n") > MAX_LINES:
        raise TooLargeError(f"{name!r} has more than the limit of {MAX_LINES:,} lines. Split it.")
    return plain(text)


def plain(text: str) -> str:
    """Drop invisible characters, and make a space of a non-breaking one."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _NO_BREAK.sub(" ", _INVISIBLE.sub("", text)))
