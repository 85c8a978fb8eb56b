"""A library of signatures matched to a matrix, as it is stored: every gene accounted for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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
)
MEMBER, ABSENT, UNDETECTED, REPEATED, CONTRADICTED = range(5)


@dataclass
class Library:
    """Signatures by name, the genes they list, and what became of each."""

    names: NDArray[np.object_]
    descriptions: NDArray[np.object_]
    sources: NDArray[np.object_]
    used: NDArray[np.bool_]
    #: Signature s lists the entries `indptr[s]:indptr[s + 1]` of the next three.
    indptr: NDArray[np.int64]
    gene: NDArray[np.int32]
    sign: NDArray[np.int8]
    status: NDArray[np.int8]
    #: For each distinct gene: as listed, its matrix column or -1, its var_name and its symbol.
    vocabulary: NDArray[np.object_]
    column: NDArray[np.int32]
    var_names: NDArray[np.object_]
    symbols: NDArray[np.object_]
    gene_symbols: str
    min_genes: int
    min_detected: float

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Library:
        return cls(**{field.name: record[field.name] for field in fields(cls)})

    def record(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def options(self) -> dict[str, Any]:
        """The arguments with which it was matched."""
        limits = {"min_genes": int(self.min_genes), "min_detected": float(self.min_detected)}
        return {"gene_symbols": self.gene_symbols or None} | limits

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
        """The members of the scored signatures."""
        lengths = np.column_stack([self.count(1), self.count(-1)])[self.used]
        return GeneSets.in_a_row(self.column[self.gene[self.is_member]], lengths.ravel())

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
        genes = np.split(self.vocabulary[self.gene], self.indptr[1:-1])
        signs = np.split(self.sign, self.indptr[1:-1])
        parts = zip(self.names, genes, signs, self.descriptions, self.sources, strict=True)
        return {
            name: Signature(tuple(listed[sign > 0]), tuple(listed[sign < 0]), description, source)
            for name, listed, sign, description, source in parts
        }
