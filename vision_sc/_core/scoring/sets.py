"""Signed sets of genes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse


@dataclass(frozen=True)
class GeneSets:
    """Signed gene sets, as windows on one list of genes.

    Set s has the up genes `genes[begin[s]:middle[s]]` and the down genes `genes[middle[s]:end[s]]`.
    Where windows overlap, the shared genes are read once.
    """

    genes: NDArray[np.int32]
    begin: NDArray[np.int64]
    middle: NDArray[np.int64]
    end: NDArray[np.int64]

    @classmethod
    def of(cls, members: Iterable[tuple[ArrayLike, ArrayLike]]) -> GeneSets:
        """Gather (up, down) pairs."""
        halves = [np.asarray(half, np.int32) for pair in members for half in pair]
        return cls.in_a_row(np.concatenate(halves), np.array(list(map(len, halves))))

    @classmethod
    def in_a_row(cls, genes: NDArray[np.int32], lengths: NDArray[np.int64]) -> GeneSets:
        """Cut `genes` into an up half, a down half, the next up half, and so on."""
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        return cls(genes, bounds[:-1:2], bounds[1::2], bounds[2::2])

    def __len__(self) -> int:
        return len(self.begin)

    def __getitem__(self, which: slice | NDArray[np.integer]) -> GeneSets:
        return GeneSets(self.genes, self.begin[which], self.middle[which], self.end[which])

    def __iter__(self) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int32]]]:
        """Give each set's up and down genes."""
        for begin, middle, end in zip(self.begin, self.middle, self.end, strict=True):
            yield self.genes[begin:middle], self.genes[middle:end]

    @property
    def sizes(self) -> NDArray[np.int64]:
        return self.end - self.begin

    @property
    def nets(self) -> NDArray[np.int64]:
        """The number of up genes less the number of down genes."""
        return 2 * self.middle - self.begin - self.end

    @property
    def bounds(self) -> NDArray[np.int64]:
        """Each set's `begin`, `middle` and `end`."""
        return np.column_stack([self.begin, self.middle, self.end])

    def matrix(self, n_genes: int) -> sparse.csr_matrix:
        """Return sets × genes weights, negative for the down genes."""
        indptr = np.concatenate([[0], np.cumsum(self.sizes)])
        entries = np.arange(indptr[-1]) + np.repeat(self.begin - indptr[:-1], self.sizes)
        signs = np.where(entries < np.repeat(self.middle, self.sizes), 1, -1).astype(np.float32)
        return sparse.csr_matrix((signs, self.genes[entries], indptr), (len(self), n_genes))
