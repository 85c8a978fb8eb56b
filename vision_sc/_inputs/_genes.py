"""Match the genes that signatures name to those of a matrix, and say how well they fit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._types._library import ABSENT, CONTRADICTED, MEMBER, REPEATED, UNDETECTED, Library
from .._types._signature import Signature
from .._utils import _arrays
from .._utils._errors import InputError, not_found, some, warn
from .._utils._settings import logger
from ._matrix import Expression

_ENSEMBL = re.compile(r"(ENS[A-Z]*\d{6,})(\.\d+)?", re.IGNORECASE)
_NAME_COLUMNS = re.compile(r"(gene|feature|hgnc|mgi|external.gene)?.?(symbol|name|id)s?|genes?")


def match(
    signatures: Mapping[str, Signature],
    expression: Expression,
    *,
    gene_symbols: str | None,
    min_genes: int,
    min_detected: float,
) -> Library:
    """Match every listed gene to the matrix, and log one summary."""
    halves = [half for one in signatures.values() for half in (one.up, one.down)]
    lengths = np.array([len(half) for half in halves], np.int64)
    gene, vocabulary = pd.factorize(np.array(list(chain.from_iterable(halves)), dtype=object))
    sign = np.repeat(np.tile(np.array([1, -1], np.int8), len(signatures)), lengths)
    indptr = np.cumsum([0, *lengths.reshape(-1, 2).sum(axis=1)])

    gene_symbols = symbol_column(expression, vocabulary, gene_symbols)
    labels = expression.labels(gene_symbols)
    if locate(expression, vocabulary, gene_symbols).max(initial=-1) < 0:
        raise InputError(
            f"No gene of the signatures is in {expression.name}. The signatures list "
            f"{some(vocabulary)}; the matrix has {some(labels)}. Name the var column that holds "
            "the same kind of ID with gene_symbols=, or convert the signatures."
        )
    detected = expression.matrix.cells_per_gene
    column = locate(expression, vocabulary, gene_symbols, detected)
    usable = usable_genes(expression, min_detected)
    status = _statuses(indptr, column[gene], sign, usable)

    library = Library(
        names=_arrays.strings(signatures),
        descriptions=_arrays.strings(one.description for one in signatures.values()),
        sources=_arrays.strings(one.source for one in signatures.values()),
        used=np.ones(len(signatures), bool),
        indptr=indptr,
        gene=gene.astype(np.int32),
        sign=sign,
        status=status,
        vocabulary=vocabulary,
        column=column,
        var_names=np.where(column < 0, "", expression.var_names[column]),
        symbols=np.where(column < 0, "", labels.to_numpy()[column]),
        gene_symbols=gene_symbols,
        min_genes=min_genes,
        min_detected=min_detected,
    )
    library.used = library.count() >= min_genes
    _report(library, expression)
    return library


def usable_genes(expression: Expression, min_detected: float) -> NDArray[np.bool_]:
    """Tell which genes may be members of a signature, real or random."""
    matrix = expression.matrix
    return np.asarray(matrix.cells_per_gene >= min_detected * matrix.n_cells - 1e-9)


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


def _statuses(
    indptr: NDArray[np.int64],
    column: NDArray[np.int32],
    sign: NDArray[np.int8],
    usable: NDArray[np.bool_],
) -> NDArray[np.int8]:
    status = np.select([column < 0, ~usable[column]], [ABSENT, UNDETECTED]).astype(np.int8)
    # Two spellings may have met in one gene.
    entries = np.flatnonzero(status == MEMBER)
    owner = np.searchsorted(indptr, entries, "right")
    pair, distinct = pd.factorize(owner * len(usable) + column[entries])
    if len(distinct) < len(entries):
        status[entries[pd.Index(pair).duplicated()]] = REPEATED
        opposed = np.abs(np.bincount(pair, sign[entries])) < np.bincount(pair)
        status[entries[opposed[pair]]] = CONTRADICTED
    return status


def _report(library: Library, expression: Expression) -> None:
    found = library.column >= 0
    share = float(found[library.gene].mean())
    summary = f"{share:.0%} of the listed genes are in {expression.name}"
    if library.gene_symbols:
        summary += f", by var[{library.gene_symbols!r}]"
    spelled = (library.vocabulary != library.symbols) & (library.vocabulary != library.var_names)
    if n_loose := int((found & spelled).sum()):
        summary += f" ({n_loose:,} genes match only if case or version is ignored)"
    summary += "."
    advice = _cut_matrix_advice(expression) if share < 0.5 else ""
    if not library.used.any():
        raise InputError(
            f"No signature has min_genes={library.min_genes} genes that are in the matrix and "
            f"detected; the best has {library.count().max()}. {summary} {advice or ''}"
            f"{'' if advice else 'Check the species and the gene IDs, or lower min_genes.'}"
        )
    logger.info(
        f"Scoring {library.used.sum():,} of {len(library.names):,} signatures; "
        f"vs.get.signatures accounts for each. {summary}"
    )
    if advice:
        warn(f"Only {summary} {advice}")


def _cut_matrix_advice(expression: Expression) -> str:
    var, raw = expression.var, expression.adata.raw
    n_raw = 0 if raw is None else raw.shape[1]
    variable = "highly_variable" in var.columns and bool(var["highly_variable"].all())
    if not variable and len(var) > 5000:
        return ""
    remedy = f"pass use_raw=True for {n_raw:,}" if n_raw > len(var) else "score before cutting it"
    cause = "was cut to highly variable genes" if variable else "may be cut to variable genes"
    return f"The matrix has {len(var):,} genes and {cause}: {remedy}."
