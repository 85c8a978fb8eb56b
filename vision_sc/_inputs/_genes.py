"""Match the genes that signatures name to those of a matrix, and say how well they fit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.scoring.methods import METHODS
from .._core.scoring.scorer import Scorer
from .._types._library import ABSENT, CONTRADICTED, EXCLUDED, MEMBER, REPEATED, UNDETECTED, Library
from .._types._signature import Signature, merge_members, settle_doubtful
from .._utils import _arrays
from .._utils._errors import InputError, some, warn
from .._utils._settings import logger
from ._gene_names import check_exclude, excluded, locate, names_in, symbol_column
from ._matrix import Expression
from ._orthologs import translate


def match(
    signatures: Mapping[str, Signature],
    expression: Expression,
    *,
    method: str,
    weighted: bool,
    max_rank: int | None,
    exclude: Sequence[str],
    orthologs: Mapping[str, Sequence[str]] | None,
    gene_symbols: str | None,
    min_genes: int,
    min_detected: float | None,
) -> Library:
    """Match every listed gene to the matrix, set up the method, and log one summary."""
    listed = _Listed.of(signatures)
    others = [*(orthologs or ()), *chain.from_iterable((orthologs or {}).values())]
    gene_symbols = symbol_column(expression, [*listed.vocabulary, *others], gene_symbols)

    def in_matrix(genes: Sequence[str]) -> list[list[str]]:
        return translate(genes, orthologs, expression, gene_symbols)

    def are_genes(genes: list[str]) -> NDArray[np.bool_]:
        by_name = locate(expression, genes, gene_symbols) >= 0
        return np.asarray(by_name | np.array(list(map(bool, in_matrix(genes)))))

    settled = settle_doubtful(signatures, are_genes)
    if any(settled[name] is not one for name, one in signatures.items()):
        signatures, listed = settled, _Listed.of(settled)
    wanted, translated = listed.vocabulary, np.zeros(len(listed.vocabulary), bool)
    if orthologs:
        found = in_matrix(list(wanted))
        names = [theirs or [own] for own, theirs in zip(wanted, found, strict=True)]
        counts = np.array(list(map(len, names)), np.int64)
        listed, translated = listed.repeated(counts), np.repeat(list(map(bool, found)), counts)
        wanted = _arrays.strings(chain.from_iterable(names))

    labels = expression.labels(gene_symbols)
    if locate(expression, wanted, gene_symbols).max(initial=-1) < 0:
        raise InputError(
            f"No gene of the signatures is in {expression.name}. The signatures list "
            f"{some(wanted)}; the matrix has {some(labels)}. Name the var column that holds "
            "the same kind of ID with gene_symbols=, or translate the genes with orthologs=."
        )
    check_exclude(expression, exclude)
    left_out = excluded(expression, exclude)
    min_detected = METHODS[method].min_detected if min_detected is None else min_detected
    column = locate(expression, wanted, gene_symbols, expression.survey.cells_per_gene)
    usable = usable_genes(expression, min_detected, exclude)
    of_column = np.select([left_out, ~usable], [EXCLUDED, UNDETECTED], MEMBER)
    scorer = Scorer.fit(expression.blocks, method, max_rank, expression.survey)

    library = Library(
        names=_arrays.strings(signatures),
        descriptions=_arrays.strings(one.description for one in signatures.values()),
        sources=_arrays.strings(one.source for one in signatures.values()),
        used=np.ones(len(signatures), bool),
        **listed._asdict(),
        status=_statuses(listed, column[listed.gene], of_column),
        column=column,
        var_names=np.where(column < 0, "", expression.var_names[column]),
        symbols=np.where(column < 0, "", labels.to_numpy()[column]),
        translated=translated,
        gene_symbols=gene_symbols,
        min_genes=min_genes,
        min_detected=min_detected,
        exclude=_arrays.strings(exclude),
        weighted=bool(weighted) and scorer.method.weighted,
        method=method,
        max_rank=scorer.max_rank,
        n_genes=scorer.n_genes,
        gene_moments=np.ravel([] if scorer.gene_moments is None else scorer.gene_moments),
    )
    library.used = library.count() >= min_genes
    _report(library, expression)
    if orthologs and not translated.any():
        warn(
            f"No gene of the signatures has an ortholog in {expression.name}. The table lists "
            f"{some(others)}, and the signatures {some(wanted)}. Check the species and the IDs."
        )
    return library


def usable_genes(
    expression: Expression, min_detected: float, exclude: Iterable[str] = ()
) -> NDArray[np.bool_]:
    """Tell which genes may be members of a signature, of a random set or of a program."""
    detected = expression.survey.cells_per_gene >= min_detected * expression.adata.n_obs - 1e-9
    return np.asarray(detected & ~excluded(expression, exclude))


class _Listed(NamedTuple):
    """The genes that signatures list, in the fields of :class:`Library`."""

    indptr: NDArray[np.int64]
    gene: NDArray[np.int32]
    sign: NDArray[np.int8]
    weight: NDArray[np.float64]
    vocabulary: NDArray[np.object_]

    @classmethod
    def of(cls, signatures: Mapping[str, Signature]) -> _Listed:
        halves = [half for one in signatures.values() for half in (one.up, one.down)]
        lengths = np.array([len(half) for half in halves], np.int64)
        gene, vocabulary = pd.factorize(np.array(list(chain.from_iterable(halves)), dtype=object))
        sign = np.repeat(np.tile(np.array([1, -1], np.int8), len(signatures)), lengths)
        indptr = np.cumsum([0, *lengths.reshape(-1, 2).sum(axis=1)])
        weight = np.ones(len(gene) if any(one.weights for one in signatures.values()) else 0)
        for start, one in zip(indptr, signatures.values(), strict=False):
            weight[start : start + len(one.weights)] = one.weights
        return cls(indptr, gene.astype(np.int32), sign, weight, vocabulary)

    def repeated(self, counts: NDArray[np.int64]) -> _Listed:
        """Let each gene of the vocabulary stand so many times, there and in every signature."""
        times = counts[self.gene]
        bounds, entry = np.concatenate([[0], np.cumsum(times)]), np.repeat(range(len(times)), times)
        gene = (
            (np.cumsum(counts) - counts)[self.gene[entry]] + np.arange(len(entry)) - bounds[entry]
        )
        weight = self.weight[entry] if len(self.weight) else self.weight
        entries = gene.astype(np.int32), self.sign[entry], weight
        return _Listed(bounds[self.indptr], *entries, np.repeat(self.vocabulary, counts))


def _statuses(
    listed: _Listed, column: NDArray[np.int32], of_column: NDArray[np.int64]
) -> NDArray[np.int8]:
    """Say what becomes of each entry, given its matrix column and what holds for each column."""
    status = np.where(column < 0, ABSENT, of_column[column]).astype(np.int8)
    # Two spellings, or two genes with one ortholog, may have met in one gene.
    entries = np.flatnonzero(status == MEMBER)
    pairs = np.searchsorted(listed.indptr, entries, "right") * len(of_column) + column[entries]
    met = pd.Index(pairs).duplicated(keep=False)
    entries, pairs = entries[met], pairs[met]
    weights = listed.sign[entries] * (listed.weight[entries] if len(listed.weight) else 1.0)
    members = list(zip(pairs.tolist(), weights.tolist(), strict=True))
    kept, both_ways = merge_members(members)
    status[entries] = np.where(np.isin(pairs, both_ways), CONTRADICTED, REPEATED)
    for entry, (pair, weight) in zip(entries, members, strict=True):
        if kept.get(pair) == weight:
            status[entry] = MEMBER
            del kept[pair]
    return status


def _report(library: Library, expression: Expression) -> None:
    found = library.column >= 0
    share = float(found[library.gene].mean())
    summary = f"{share:.0%} of the listed genes are in {expression.name}"
    if library.gene_symbols:
        summary += f", by var[{library.gene_symbols!r}]"
    names = names_in(expression, library.gene_symbols).to_numpy()[library.column]
    spelled = (library.vocabulary != names) & (library.vocabulary != library.var_names)
    if n_loose := int((found & spelled & ~library.translated).sum()):
        summary += f" ({n_loose:,} genes match only if case, punctuation or version is ignored)"
    if n_translated := int(library.translated.sum()):
        summary += f" ({n_translated:,} genes match as orthologs)"
    summary += "."
    if 2 * n_loose > found.sum() and not n_translated:
        summary += " If the signatures are of another species, orthologs= matches more."
    if n_excluded := len(np.unique(library.gene[library.status == EXCLUDED])):
        summary += f" exclude= leaves out {n_excluded:,} of them."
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
    if n_raw <= len(var) and not (variable and len(var) > 1000):  # a targeted panel lacks genes too
        return ""
    remedy = f"pass use_raw=True for {n_raw:,}" if n_raw > len(var) else "score before cutting it"
    cause = "was cut to highly variable genes" if variable else "was cut"
    return f"The matrix has {len(var):,} genes and {cause}: {remedy}."
