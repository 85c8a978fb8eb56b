"""Find genes of a matrix by name, however the name is spelled, or by pattern."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import _call_cache
from .._utils._errors import InputError, not_found, some, warn
from ._matrix import Expression

_ENSEMBL = re.compile(r"(ENS[A-Z]*\d{6,})(\.\d+)?", re.IGNORECASE)
_NAME_COLUMNS = re.compile(r"(gene|feature|hgnc|mgi|external.gene)?.?(symbol|name|id)s?|genes?")
#: Columns of numbers count only under such a name, or ``n_cells`` would pass for Entrez IDs.
_ENTREZ_COLUMNS = re.compile(r".*(entrez|ncbi).*|(gene|feature)?.?ids?|eg.?id")
#: In lines of upper-case names: an Ensembl version, the ".0" of an ID that was once a float, and
#: the X that R's make.names puts before a digit.
_DECORATIONS = re.compile(r"^(?:(ENS[A-Z]*\d{6,})\.\d+$|(\d+)\.0$|X(?=\d))", re.MULTILINE)


def symbol_column(expression: Expression, wanted: Iterable[str], given: str | None) -> str:
    """Return the var column that names the `wanted` genes best, or "" if var_names do."""
    var = expression.var
    if given is not None:
        if given not in var.columns:
            raise not_found(f"var column in {expression.name}", given, var.columns)
        return given
    numbers = var.select_dtypes("number").columns
    entrez = [column for column in numbers if _ENTREZ_COLUMNS.fullmatch(str(column).lower())]
    columns = [*var.select_dtypes(exclude=["number", "bool"]).columns, *entrez]
    if not columns:
        return ""
    folded = set(fold(wanted))

    def n_found(names: Iterable[object]) -> int:
        return len(folded.intersection(fold(names)))

    by_index = n_found(var.index)
    are_ids = not by_index or sum(bool(_ENSEMBL.fullmatch(str(g))) for g in var.index[:200]) > 100
    counts = {
        column: n_found(var[column].dropna())
        for column in columns
        if are_ids or column in entrez or _NAME_COLUMNS.fullmatch(str(column).lower())
    }
    best = max(counts, key=counts.__getitem__, default="")
    return str(best) if counts.get(best, 0) >= max(by_index, 1) else ""


def readable_column(expression: Expression, given: str | None) -> str:
    """Return the var column that names genes for people, or "" if var_names do, or none does."""
    if given is not None:
        return symbol_column(expression, (), given)

    def are_ids(names: Iterable[object]) -> bool:
        ids = [bool(_ENSEMBL.fullmatch(str(name))) or str(name).isdigit() for name in names]
        return 2 * sum(ids) >= len(ids)

    var = expression.var
    texts = var.select_dtypes(exclude=["number", "bool"]).columns if are_ids(var.index) else ()
    named = (column for column in texts if _NAME_COLUMNS.fullmatch(str(column).lower()))
    return next((str(column) for column in named if not are_ids(var[column].dropna())), "")


def locate(
    expression: Expression,
    wanted: Iterable[str],
    gene_symbols: str,
    detected: NDArray[np.integer] | None = None,
) -> NDArray[np.int32]:
    """Return the matrix column of each gene, or -1.

    Exact matches come first, then those of :func:`fold`. Among genes of the same name, the one
    `detected` in most cells wins.
    """
    order = (
        np.arange(len(expression.var)) if detected is None else np.argsort(-detected, kind="stable")
    )
    order = order[::-1]  # later entries of a dict replace earlier ones
    names, columns = expression.var_names[order].tolist(), order.tolist()
    if gene_symbols:
        names, columns = names + names_in(expression, gene_symbols)[order].tolist(), columns * 2
    exact, listed = dict(zip(names, columns, strict=True)), np.array(list(wanted), dtype=object)
    found = np.array([exact.get(gene, -1) for gene in listed], np.int32)
    if (found < 0).any():
        folded = dict(zip(fold(names), columns, strict=True))
        found[found < 0] = [folded.get(gene, -1) for gene in fold(listed[found < 0])]
    return found


def names_in(expression: Expression, column: str) -> pd.Index:
    """Return each gene's name in a var column, which may hold IDs as numbers."""
    values = expression.var.get(column)
    if values is None or not pd.api.types.is_numeric_dtype(values):
        return expression.labels(column)
    ids = values.astype(float).map("{:.0f}".format).to_numpy(object)
    return pd.Index(np.where(values.isna(), expression.var_names, ids), dtype=object)


def fold(names: Iterable[object]) -> list[str]:
    """Return names in a form that their usual spellings share.

    Case and Ensembl versions go. R writes ``HLA-DRA`` as ``HLA.DRA``, and Seurat turns ``_`` into
    ``-``, so those three characters count as one.
    """
    lines = "".join(" ".join(str(name).split()) + "\n" for name in names).upper()
    return _DECORATIONS.sub(r"\1\2", lines).replace(".", "-").replace("_", "-").split("\n")[:-1]


def excluded(expression: Expression, entries: Iterable[str]) -> NDArray[np.bool_]:
    """Tell which genes an `exclude` argument stands for."""
    mask = np.zeros(len(expression.var), bool)
    for columns in _matched(expression, entries).values():
        mask[columns] = True
    return mask


def check_exclude(expression: Expression, entries: Iterable[str]) -> None:
    """Warn, once in a call, of the entries of an `exclude` argument that match no gene."""
    if idle := [entry for entry, at in _matched(expression, entries).items() if not len(at)]:
        message = (
            f"No gene of {expression.name} matches {some(idle)} of exclude=. Check the spelling "
            f"against its genes, such as {some(expression.var_names[:3])}."
        )
        _call_cache.once(expression.adata, message, lambda: warn(message))


def _matched(expression: Expression, entries: Iterable[str]) -> dict[str, NDArray[np.intp]]:
    key = "excluded", expression.name, tuple(entries)
    return _call_cache.once(expression.adata, key, lambda: _matching(expression, key[-1]))


def _matching(expression: Expression, entries: Iterable[str]) -> dict[str, NDArray[np.intp]]:
    """Return the matrix columns that each entry of an `exclude` argument stands for.

    An entry is a boolean var column, a name, a shell pattern, or a regular expression that starts
    with "^". Names are sought in var_names and in every var column of names, whatever their case.
    """
    entries, var = list(entries), expression.var
    if not entries:
        return {}
    texts = var.select_dtypes(exclude=["number", "bool"]).columns
    named = [c for c in var if _ENTREZ_COLUMNS.fullmatch(str(c).lower()) and c not in texts]
    named += [c for c in texts if _holds_names(var[c])]
    names = [*expression.var_names, *(name for c in named for name in names_in(expression, c))]
    places: dict[str, list[int]] = {}
    for place, name in enumerate(fold(names)):
        places.setdefault(name, []).append(place)

    def find(entry: str, folded: str) -> Iterable[int]:
        if entry in var.columns and pd.api.types.is_bool_dtype(var[entry]):
            return list(np.flatnonzero(var[entry].to_numpy(bool, na_value=False)))
        if entry.startswith("^"):
            pattern = _compiled(entry)
            return [place for place, name in enumerate(names) if pattern.search(name)]
        if set(entry) & set("*?["):
            return [place for name in fnmatch.filter(places, folded) for place in places[name]]
        return places.get(folded, [])

    found = zip(entries, map(find, entries, fold(entries)), strict=True)
    return {entry: np.unique(np.fromiter(at, np.intp) % len(var)) for entry, at in found}


def _holds_names(column: pd.Series) -> bool:
    """Tell names of genes from their descriptions, chromosomes and types."""
    values = column.dropna().astype(str)
    return bool(2 * values.nunique() > len(values) > 2 * values.str.contains(" ").sum())


def _compiled(entry: str) -> re.Pattern[str]:
    try:
        return re.compile(entry, re.IGNORECASE)
    except re.error as error:
        raise InputError(
            f"exclude={entry!r} is not a regular expression ({error}). Write it like '^RP[SL]\\d'."
        ) from error
