"""A library of signatures matched to a matrix, as it is stored: every gene accounted for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.scoring.methods import METHODS
from .._core.scoring.scorer import Scorer
from .._core.scoring.sets import GeneSets
from .._utils import _arguments
from .._utils._errors import NotFoundError, not_found
from ._signature import Signature

#: Why a listed gene is not a member, by the code stored for it.
GENE_REASONS = (
    "",
    "not in the matrix",
    "detected in too few cells",
    "listed twice",
    "both up and down",
    "excluded",
)
MEMBER, ABSENT, UNDETECTED, REPEATED, CONTRADICTED, EXCLUDED = range(6)


@dataclass
class Library:
    """Signatures by name, the genes they list, and what became of each."""

    names: NDArray[np.object_]
    descriptions: NDArray[np.object_]
    sources: NDArray[np.object_]
    used: NDArray[np.bool_]
    #: Signature s lists the entries `indptr[s]:indptr[s + 1]` of the next four.
    indptr: NDArray[np.int64]
    gene: NDArray[np.int32]
    sign: NDArray[np.int8]
    status: NDArray[np.int8]
    #: The sizes of the weights as given. It is empty if all are 1.
    weight: NDArray[np.float64]
    #: For each distinct gene: as listed, its matrix column or -1, its var_name and its symbol.
    #: A gene stands once for each of its orthologs.
    vocabulary: NDArray[np.object_]
    column: NDArray[np.int32]
    var_names: NDArray[np.object_]
    symbols: NDArray[np.object_]
    #: Whether the gene was matched as an ortholog.
    translated: NDArray[np.bool_]
    gene_symbols: str
    min_genes: int
    min_detected: float
    exclude: NDArray[np.object_]
    #: Whether the sizes of the weights count.
    weighted: bool
    #: What makes up the :attr:`scorer`. `gene_moments` is flat, and empty for most methods.
    method: str
    max_rank: int
    n_genes: int
    gene_moments: NDArray[np.float64]

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Library:
        return cls(**{field.name: record[field.name] for field in fields(cls)})

    def record(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def options(self) -> dict[str, Any]:
        """The arguments with which it was scored. `None` stands for the method's default."""
        method, max_rank = self.scorer.method, int(self.max_rank)
        usual_rank = method.max_rank(self.n_genes) if method.max_rank else 0
        pairs = self.vocabulary[self.translated], self.var_names[self.translated]
        orthologs: dict[str, list[str]] = {}
        for gene, ortholog in zip(*pairs, strict=True):
            orthologs.setdefault(gene, []).append(ortholog)
        return {
            "method": method.name,
            "weighted": bool(self.weighted) or not method.weighted,
            "max_rank": None if max_rank == usual_rank else max_rank,
            "exclude": list(self.exclude),
            "orthologs": orthologs or None,
            "gene_symbols": self.gene_symbols or None,
            "min_genes": int(self.min_genes),
            "min_detected": None if self.min_detected == method.min_detected else self.min_detected,
        }

    @property
    def about(self) -> dict[str, Any]:
        """What the scores are, for the `attrs` of tables."""
        method, weighted = self.scorer.method, self.sets.weights is not None
        named = {"method": method.name, "unit": method.unit}
        return named | {"weighted": weighted, "exclude": list(self.exclude)}

    @cached_property
    def scorer(self) -> Scorer:
        """The scorer that gave the scores."""
        moments = self.gene_moments.reshape(2, -1) if len(self.gene_moments) else None
        return Scorer(METHODS[self.method], int(self.n_genes), int(self.max_rank), moments)

    @cached_property
    def magnitudes(self) -> NDArray[np.float64]:
        """`weight`, with the ones spelled out."""
        return self.weight if len(self.weight) else np.ones(len(self.gene))

    @cached_property
    def scored(self) -> pd.Index:
        """The names of the columns of the score matrix."""
        return pd.Index(self.names[self.used], name="name")

    @cached_property
    def owner(self) -> NDArray[np.int64]:
        """The signature of each entry."""
        return np.repeat(np.arange(len(self.names)), np.diff(self.indptr))

    @cached_property
    def is_member(self) -> NDArray[np.bool_]:
        """The entries that enter a score."""
        return np.asarray((self.status == MEMBER) & self.used[self.owner])

    @cached_property
    def sets(self) -> GeneSets:
        """The members of the scored signatures, with the weights that their scores take."""
        entries, half = self.is_member, 2 * self.owner + (self.sign < 0)

        def by_half(counted: NDArray[np.bool_]) -> NDArray[np.int64]:
            counts = np.bincount(half[counted], minlength=2 * len(self.names))
            return np.asarray(counts.reshape(-1, 2)[self.used])

        weights = None
        if len(self.weight) and self.weighted:
            weights = _with_mean_square_1(self.weight[entries], self.owner[entries])
        missing = by_half((self.status == ABSENT) | (self.status == UNDETECTED))
        genes = self.column[self.gene[entries]]
        return GeneSets.in_a_row(genes, by_half(entries).ravel(), weights, missing)

    def count(self, sign: int = 0) -> NDArray[np.int64]:
        """Return each signature's number of matched genes, or of those with one sign."""
        counted = (self.status == MEMBER) & (self.sign != -sign)
        return np.bincount(self.owner[counted], minlength=len(self.names))

    def reasons(self) -> list[str]:
        """Say why each signature was not scored, or "" if it was."""
        listed, least = np.diff(self.indptr), self.min_genes
        return [
            "" if used else f"{n} of {total} genes are in the matrix and detected; {least} needed"
            for used, n, total in zip(self.used, self.count(), listed, strict=True)
        ]

    def number(self, name: str) -> int:
        """Return the place of any signature that was given."""
        found = np.flatnonzero(self.names == name)
        if not len(found):
            raise not_found("signature", name, self.names)
        return int(found[0])

    def columns(self, names: str | Iterable[str]) -> NDArray[np.intp]:
        """Return the places of signatures in the score matrix."""
        wanted = _arguments.listed(names)
        places = np.asarray(self.scored.get_indexer(wanted))
        if (places < 0).any():
            name = wanted[places.argmin()]
            raise NotFoundError(f"{name!r} was not scored: {self.reasons()[self.number(name)]}.")
        return places

    def signatures(self) -> dict[str, Signature]:
        """Return the signatures as they were given."""
        listed = ~pd.Index(self.vocabulary).duplicated()[self.gene]  # not its further orthologs
        bounds = np.concatenate([[0], np.cumsum(listed)])[self.indptr[1:-1]]
        entries = self.vocabulary[self.gene], self.sign, self.magnitudes
        by_signature = (np.split(values[listed], bounds) for values in entries)
        parts = zip(self.names, self.descriptions, self.sources, *by_signature, strict=True)
        return {
            name: Signature(genes[sign > 0], genes[sign < 0], description, source, weights)
            for name, description, source, genes, sign, weights in parts
        }


def _with_mean_square_1(
    weights: NDArray[np.float64], owner: NDArray[np.int64]
) -> NDArray[np.float32] | None:
    """Scale each signature's weights, which changes no score but keeps float32 from overflowing."""
    weights = weights / pd.Series(weights).groupby(owner).transform("max").to_numpy()
    weights /= np.sqrt(np.bincount(owner, weights**2)[owner] / np.bincount(owner)[owner])
    return None if (weights == 1).all() else weights.astype(np.float32)
