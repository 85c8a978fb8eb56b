"""Signed, weighted sets of genes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse


class Totals(NamedTuple):
    """Each set's Σ w over its up genes and over its down genes, its Σ w², and its `missing`."""

    up: NDArray[np.float64]
    down: NDArray[np.float64]
    squares: NDArray[np.float64]
    missing: NDArray[np.int64]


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
    #: The positive size of the weight of each of `genes`. `None` stands for all 1.
    weights: NDArray[np.float32] | None = None
    #: sets × 2: how many more up and down genes were listed, but not found. `None` for none.
    missing: NDArray[np.int64] | None = None

    @classmethod
    def of(cls, members: Iterable[tuple[ArrayLike, ArrayLike]]) -> GeneSets:
        """Gather (up, down) pairs."""
        halves = [np.asarray(half, np.int32) for pair in members for half in pair]
        return cls.in_a_row(np.concatenate(halves), np.array(list(map(len, halves))))

    @classmethod
    def in_a_row(
        cls,
        genes: NDArray[np.int32],
        lengths: NDArray[np.int64],
        weights: NDArray[np.float32] | None = None,
        missing: NDArray[np.int64] | None = None,
    ) -> GeneSets:
        """Cut `genes` into an up half, a down half, the next up half, and so on."""
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        return cls(genes, bounds[:-1:2], bounds[1::2], bounds[2::2], weights, missing)

    def __len__(self) -> int:
        return len(self.begin)

    def __getitem__(self, which: slice | NDArray[np.integer]) -> GeneSets:
        bounds = self.begin[which], self.middle[which], self.end[which]
        missing = None if self.missing is None else self.missing[which]
        return GeneSets(self.genes, *bounds, self.weights, missing)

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

    @property
    def magnitudes(self) -> NDArray[np.float32]:
        """`weights`, with the ones spelled out."""
        return np.ones(len(self.genes), np.float32) if self.weights is None else self.weights

    @property
    def entries(self) -> NDArray[np.int64]:
        """The places in `genes` of the members of the first set, then of the second, and so on."""
        sizes = self.sizes
        return np.arange(sizes.sum()) + np.repeat(self.end - np.cumsum(sizes), sizes)

    def matrix(self, n_genes: int) -> sparse.csr_matrix:
        """Return sets × genes weights, negative for the down genes."""
        entries, indptr = self.entries, np.concatenate([[0], np.cumsum(self.sizes)])
        weights = self.magnitudes[entries]
        weights[entries >= np.repeat(self.middle, self.sizes)] *= -1
        return sparse.csr_matrix((weights, self.genes[entries], indptr), (len(self), n_genes))

    def half_sums(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Sum a value of each of `genes` over each set's up and down genes, as 2 × sets."""
        # One more value, since reduceat takes no bound past the end.
        sums = np.add.reduceat(np.append(values, 0), self.bounds.ravel(), dtype=np.float64)
        return np.asarray((sums.reshape(-1, 3)[:, :2] * (np.diff(self.bounds) > 0)).T)

    def totals(self) -> Totals:
        """Return the sums of the weights."""
        weights = self.magnitudes.astype(np.float64)
        missing = np.zeros((len(self), 2), np.int64) if self.missing is None else self.missing
        up, down = self.half_sums(weights)
        return Totals(up, down, self.half_sums(weights**2).sum(axis=0), missing)

    def keeping(self, kept: NDArray[np.bool_]) -> GeneSets:
        """Return the sets with only some members, given in the order of `entries`."""
        halves = np.repeat(np.arange(2 * len(self)), np.diff(self.bounds).ravel())
        lengths, entries = np.bincount(halves[kept], minlength=2 * len(self)), self.entries[kept]
        weights = None if self.weights is None else self.weights[entries]
        return self.in_a_row(self.genes[entries], lengths, weights, self.missing)

    def half(self, *, down: bool) -> GeneSets:
        """Return only the up genes, or only the down genes, as unsigned sets."""
        begin, end = (self.middle, self.end) if down else (self.begin, self.middle)
        missing = (
            None if self.missing is None else np.pad(self.missing[:, [int(down)]], [(0, 0), (0, 1)])
        )
        return GeneSets(self.genes, begin, end, end, self.weights, missing)

    def without(self, places: NDArray[np.integer]) -> GeneSets:
        """Return each set less its member at one place."""
        return self.keeping(self.entries != np.repeat(self.begin + places, self.sizes))
