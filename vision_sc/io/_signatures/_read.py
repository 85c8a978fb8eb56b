"""Read signatures from whatever holds them: files, tables, dicts and lists."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ..._types._signature import Signature as Signature
from ..._utils._errors import InputError
from ..._utils._settings import logger
from .._tabular import _sheets, _text
from .._tabular._sheets import Sheet, cell_text
from . import _wide
from ._long import read_long
from ._mappings import SUFFIX, entry_of, from_json, from_mapping, in_order, is_scalar
from ._members import Builder, Entry, check_count
from ._pairs import by_name, pair_halves

#: What :func:`read_signatures` takes. A DataFrame is one of the iterables.
SignatureSource: TypeAlias = str | os.PathLike[str] | Signature | Mapping[Any, Any] | Iterable[Any]

#: The name of a signature that comes without one.
_UNNAMED = "signature"


def read_signatures(source: SignatureSource, *, pair: bool = True) -> dict[str, Signature]:
    """Read gene signatures. Every `signatures` argument in the package takes what this takes.

    Parameters
    ----------
    source
        One of these, or a list of them:

        - The path of a GMT, GMX, GRP or JSON file, or of a CSV, TSV or xlsx table. Text files
          are UTF-8 and may be gzipped.
        - A DataFrame. Like a table in a file, it is long (``signature``, ``gene``, and perhaps
          ``direction`` or ``weight``) or has a column for each signature.
        - A dict from names to lists of genes, to ``{gene: sign}``, to
          ``{"up": [...], "down": [...]}`` or to :class:`Signature` objects.
        - One list of genes, which gets the name ``"signature"``.
    pair
        Merge ``X_UP`` and ``X_DN`` into a signed ``X`` where both exist. A lone half keeps its
        name and counts as up. :class:`Signature` objects are never merged.

    Returns
    -------
    The signatures by name, in the order given, the empty ones included. A weight gives only its
    sign. A gene listed twice counts once, and one listed as up and down is left out. Of two
    different signatures with one name, the second gets its file's name or a number added.

    Examples
    --------
    >>> import vision_sc as vs
    >>> sets = {"EFFECTOR_UP": ["GZMB", "PRF1"], "EFFECTOR_DN": ["CCR7"]}
    >>> vs.io.read_signatures(sets)["EFFECTOR"].coefficients()
    {'GZMB': 1.0, 'PRF1': 1.0, 'CCR7': -1.0}
    """
    if isinstance(source, Mapping) and source:
        check_count(len(source))
        if all(isinstance(k, str) and isinstance(v, Signature) for k, v in source.items()):
            return dict(source)
    builder = Builder()
    entries = _read(source, builder, pair=pair)
    check_count(len(entries))
    builder.report()
    return by_name(entries)


def _read(source: object, builder: Builder, *, pair: bool) -> list[Entry]:
    """Read a source. Halves pair within each part of a list before they pair across parts."""
    label = f"The {type(source).__name__}"
    if isinstance(source, str | os.PathLike):
        label, entries = repr(Path(source).name), _from_file(Path(source), builder)
    elif isinstance(source, pd.DataFrame):
        rows = _sheets.frame_rows(source)
        entries = _from_rows(rows, "DataFrame", builder, _UNNAMED, "", by_column=True)
    elif isinstance(source, Signature):
        entries = [Entry(_UNNAMED, source, final=True)]
    elif isinstance(source, pd.Series) and source.index.inferred_type != "string":
        entries = [entry_of(cell_text(source.name) or _UNNAMED, source, builder, "")]
    elif isinstance(source, Mapping | pd.Series):
        name = cell_text(getattr(source, "name", None)) or _UNNAMED
        entries = from_mapping(dict(source.items()), builder, name, "")
    elif isinstance(source, Iterable) and not isinstance(source, bytes) and not _is_data(source):
        parts = in_order(source)
        if parts and all(map(is_scalar, parts)) and not _are_paths(parts):
            entries = [entry_of(_UNNAMED, parts, builder, "")]
        else:
            entries = [entry for part in parts for entry in _read(part, builder, pair=pair)]
    else:
        raise InputError(
            f"Signatures cannot be read from an object of type {type(source).__name__}. "
            "Give a path, a DataFrame, a dict of gene lists, or a list of genes."
        )
    if not entries:
        raise InputError(f"{label} holds no signatures: it is empty, or has only a header.")
    return pair_halves(entries, builder) if pair else entries


def _is_data(source: object) -> bool:
    """Recognise an AnnData or an open file, which can be iterated but are no lists of genes."""
    return hasattr(source, "obs") or hasattr(source, "read")


def _are_paths(items: list[object]) -> bool:
    """Tell a list of files, some of which may be missing, from a list of genes."""
    texts = [item for item in items if isinstance(item, str)]
    if texts and all("/" in text or "\\" in text for text in texts):  # a few symbols hold a slash
        return True
    return any(
        SUFFIX.search(text) or text.startswith(("/", "./", "../", "~")) or os.path.isfile(text)  # noqa: PTH113 (Path.is_file raises on long text)
        for text in texts
    )


def _from_file(path: Path, builder: Builder) -> list[Entry]:
    data, source = _text.read_bytes(path), path.name
    unpacked = re.sub(r"\.gz$", "", source, flags=re.IGNORECASE)
    name, suffix = SUFFIX.sub("", unpacked) or _UNNAMED, Path(unpacked).suffix.lower()
    if _sheets.is_workbook(data):
        return _from_workbook(_sheets.workbook_rows(data, source), builder, name, source)
    text = _text.decode(data, source)
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.IGNORECASE):
        raise InputError(f"{source!r} is a web page or XML, not gene sets. Download the GMT file.")
    if suffix == ".json" or re.match(r'\s*[{\[]\s*"', text):
        return from_json(text, builder, name, source)
    rows = _sheets.text_rows(text, source, plain_tabs=suffix in (".gmt", ".gmx"))
    if suffix == ".gmt":
        return _wide.read_gmt(rows, source, builder, source)
    if suffix == ".gmx":
        return _wide.read_columns(rows, source, builder, name, source, described=True)
    if suffix == ".grp":
        return _wide.read_list(rows, builder, name, source)
    return _from_rows(rows, source, builder, name, source)


def _from_rows(
    rows: Sheet, label: str, builder: Builder, name: str, source: str, *, by_column: bool = False
) -> list[Entry]:
    entries = read_long(rows, label, builder, name, source)
    if entries is None:
        return _wide.read_wide(rows, label, builder, name, source, by_column=by_column)
    return entries


def _from_workbook(
    sheets: dict[str, Sheet], builder: Builder, name: str, source: str
) -> list[Entry]:
    """Read every sheet. One that holds something else, such as notes, is logged and passed."""
    entries, errors = [], []
    for title, rows in sheets.items():
        label, own = (f"{source}, sheet {title}", title) if len(sheets) > 1 else (source, name)
        try:
            entries += _from_rows(rows, label, builder, own, source)
        except InputError as error:
            errors.append(error)
        check_count(builder.count)
    if errors and not entries:
        raise errors[0]
    for skipped in errors:
        logger.warning(f"A sheet is left out. {skipped}")
    return entries
