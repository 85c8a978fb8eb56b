"""Find the genes that signatures name among the genes of a matrix."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._utils._errors import not_found

if TYPE_CHECKING:
    from ._expression import Expression

_ENSEMBL = re.compile(r"(ENS[A-Z]*\d{6,})(\.\d+)?", re.IGNORECASE)
_NAME_COLUMNS = re.compile(r"(gene|feature|hgnc|mgi|external.gene)?.?(symbol|name|id)s?|genes?")


def symbol_column(expression: Expression, wanted: NDArray[np.object_], given: str | None) -> str:
    """Return the var column that names the `wanted` genes best, or "" if var_names do."""
    var = expression.var
    if given is not None:
        if given not in var.columns:
            raise not_found(f"var column in {expression.name}", given, var.columns)
        return given
    folded = set(_fold(wanted))

    def n_found(names: Iterable[object]) -> int:
        return len(folded.intersection(_fold(names)))

    texts = var.select_dtypes(exclude=["number", "bool"]).columns
    if texts.empty:
        return ""
    by_index = n_found(var.index)
    are_ids = not by_index or sum(bool(_ENSEMBL.fullmatch(str(g))) for g in var.index[:200]) > 100
    counts = {
        column: n_found(var[column].dropna())
        for column in texts
        if are_ids or _NAME_COLUMNS.fullmatch(str(column).lower())
    }
    best = max(counts, key=counts.__getitem__, default="")
    return str(best) if counts.get(best, 0) >= max(by_index, 1) else ""


def locate(
    expression: Expression,
    wanted: Iterable[str],
    gene_symbols: str,
    detected: NDArray[np.integer] | None = None,
) -> NDArray[np.int32]:
    """Return the matrix column of each gene, or -1.

    Exact matches come first, then matches that ignore case and Ensembl versions. Among genes of
    the same name, the one `detected` in most cells wins.
    """
    order = (
        np.arange(len(expression.var)) if detected is None else np.argsort(-detected, kind="stable")
    )
    order = order[::-1]  # later entries of a dict replace earlier ones
    names, columns = expression.var_names[order].tolist(), order.tolist()
    if gene_symbols:
        names, columns = names + expression.labels(gene_symbols)[order].tolist(), columns * 2
    exact, listed = dict(zip(names, columns, strict=True)), np.array(list(wanted), dtype=object)
    found = np.array([exact.get(gene, -1) for gene in listed], np.int32)
    if (found < 0).any():
        folded = dict(zip(_fold(names), columns, strict=True))
        found[found < 0] = [folded.get(gene, -1) for gene in _fold(listed[found < 0])]
    return found


def _fold(names: Iterable[object]) -> list[str]:
    """Return names in upper case, and without their Ensembl version."""
    upper = [str(name).strip().upper() for name in names]
    return [
        m[1] if name[:3] == "ENS" and (m := _ENSEMBL.fullmatch(name)) else name for name in upper
    ]
