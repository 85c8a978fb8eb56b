"""Read signatures from whatever holds them: files, tables, dicts and lists."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ..._types._signature import Signature as Signature
from ..._utils import _arguments
from ..._utils._errors import InputError, NotFoundError, some
from ..._utils._settings import logger
from .._tabular import _sheets, _text
from .._tabular._sheets import Sheet, cell_text
from . import _wide
from ._long import read_long
from ._mappings import SUFFIX, entry_of, from_mapping, in_order, is_scalar, parse
from ._members import Builder, Entry, Options, check_count
from ._notes import are_notes, without_total
from ._pairs import by_name, pair_halves, tell_apart
from ._spectra import read_spectra

#: What :func:`read_signatures` takes. A DataFrame is one of the iterables.
SignatureSource: TypeAlias = str | os.PathLike[str] | Signature | Mapping[Any, Any] | Iterable[Any]

#: The name of a signature that comes without one.
_UNNAMED = "signature"


def read_signatures(
    source: SignatureSource,
    *,
    pair: bool = True,
    name: str | Iterable[str] | None = None,
    gene: str | None = None,
    weight: str | None = None,
    top: int | None = None,
) -> dict[str, Signature]:
    """Read gene signatures. Every `signatures` argument in the package takes what this takes.

    Parameters
    ----------
    source
        One of these, or a list of them:

        - The path of a GMT, GMX, GRP, JSON or YAML file, or of a CSV, TSV or xlsx table. Text
          files are UTF-8 and may be gzipped.
        - A DataFrame. Like a table in a file, it is long (``signature``, ``gene``, and perhaps
          ``direction`` or ``weight``), has a column for each signature, or is the export of a
          tool such as DESeq2, Seurat or scanpy.
        - A dict from names to lists of genes, to ``{gene: weight}``, to
          ``{"up": [...], "down": [...]}`` or to :class:`Signature` objects.
        - One list of genes, which gets the name ``"signature"``.
    pair
        Merge ``X_UP`` and ``X_DN`` into a signed ``X`` where both exist. A lone half keeps its
        name and counts as up. :class:`Signature` objects are never merged.
    name
        The column that names a table's signatures, or several whose values are joined. ``""``
        reads the table as one signature.
    gene
        The column of genes. Row names without a header are ``"index"``.
    weight
        The column of weights or directions. A fold change gives only signs unless it is named
        here. ``""`` counts every gene as up.
    top
        Keep this many genes of each signature, up and down together: those with the largest
        weights or test statistics, or else a table's first. A table of all genes needs it.

    Returns
    -------
    The signatures by name, in the order given, the empty ones included. A gene listed twice
    counts once, and one listed as up and down is left out. Of two different signatures with one
    name, the second gets its file's name or a number added.

    Raises
    ------
    InputError
        If a table can be read in several ways. The message shows the call that chooses one.

    Examples
    --------
    >>> import vision_sc as vs
    >>> sets = {"EFFECTOR_UP": ["GZMB", "PRF1"], "EFFECTOR_DN": ["CCR7"]}
    >>> vs.io.read_signatures(sets)["EFFECTOR"].coefficients()
    {'GZMB': 1.0, 'PRF1': 1.0, 'CCR7': -1.0}
    """
    options = Options(
        pair,
        None if name is None else list(filter(None, _arguments.listed(name))),
        None if gene is None else str(gene),
        None if weight is None else str(weight),
        None if top is None else _arguments.count(top, "top"),
    )
    if isinstance(source, Mapping) and source and options == Options(pair):
        check_count(len(source))
        if all(isinstance(k, str) and isinstance(v, Signature) for k, v in source.items()):
            return dict(source)
    builder = Builder(options)
    entries = _read(source, builder)
    check_count(len(entries))
    if options.columns and not builder.tables:
        raise InputError(
            f"The columns {some(options.columns)} are named, but no source is a table."
        )
    builder.report()
    return by_name(entries)


def _read(source: object, builder: Builder) -> list[Entry]:
    """Read a source. Halves pair within each part of a list before they pair across parts."""
    label = f"The {type(source).__name__}"
    if isinstance(source, str | os.PathLike):
        label, entries = repr(Path(source).name), _from_file(Path(source), builder)
    elif isinstance(source, pd.DataFrame):
        rows = _sheets.frame_rows(source)
        entries = _from_rows(rows, "DataFrame", builder, _UNNAMED, "", by_column=True)
    elif isinstance(source, Signature):
        entries = [entry_of(_UNNAMED, source, builder, "")]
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
            entries = [entry for part in parts for entry in _read(part, builder)]
    else:
        raise InputError(
            f"Signatures cannot be read from an object of type {type(source).__name__}. "
            "Give a path, a DataFrame, a dict of gene lists, or a list of genes."
        )
    if not entries:
        raise InputError(f"{label} holds no signatures: it is empty, or has only a header.")
    return pair_halves(entries, builder)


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
    if suffix in (".json", ".yaml", ".yml") or re.match(r'\s*[{\[]\s*"', text):
        content = parse(text, source, is_json=suffix not in (".yaml", ".yml"))
        if isinstance(content, dict):
            return from_mapping(content, builder, name, source)
        if isinstance(content, list) and content and all(isinstance(r, dict) for r in content):
            rows = _sheets.frame_rows(pd.DataFrame(content))
            return _from_rows(rows, source, builder, name, source, by_column=True)
        return [] if content is None else [entry_of(name, content, builder, source)]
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
    rows = without_total(rows)
    entries = read_spectra(rows, label, builder, source)
    if entries is None:
        entries = read_long(rows, label, builder, name, source)
    if entries is None:
        return _wide.read_wide(rows, label, builder, name, source, by_column=by_column)
    return entries


def _from_workbook(
    sheets: dict[str, Sheet], builder: Builder, name: str, source: str
) -> list[Entry]:
    """Read every sheet. One that holds something else, such as notes, is logged and passed."""
    if len(sheets) == 1:
        return _from_rows(next(iter(sheets.values())), source, builder, name, source)
    parts, errors = {}, []
    for title, rows in sheets.items():
        label = f"{source}, sheet {title}"
        try:
            if are_notes(title, rows):
                raise _wide.NoGenesError(f"{label!r} holds notes.")
            parts[title] = _from_rows(rows, label, builder, title, source)
        except (_wide.NoGenesError, NotFoundError) as error:
            errors.append(error)
    if errors and not any(parts.values()):
        raise errors[-1]
    for skipped in errors:
        logger.warning(f"A sheet is left out. {skipped}")
    return tell_apart(parts, builder)
