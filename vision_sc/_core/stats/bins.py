"""Bins of genes that are equally abundant, from which the matched null draws."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..._utils._jit import kernel

#: A bin holds this many genes, or fewer where that would leave under `_FEWEST_BINS` bins.
_LARGEST, _SMALLEST, _FEWEST_BINS = 100, 25, 20
#: A random set of up to this many genes takes none twice. A larger one may, which widens its null a
#: little: among hundreds of genes, even a slight mismatch within the bins would add up to a hit.
SMALL = 24
#: Random sets are drawn about this many genes at a time.
_DRAWN = 500_000


@dataclass(frozen=True)
class Bins:
    """The usable genes in order of abundance, cut into bins of nearly equal size."""

    #: Bin b holds `genes[bounds[b]:bounds[b + 1]]`.
    genes: NDArray[np.intp]
    bounds: NDArray[np.int64]
    n_genes: int

    @classmethod
    def of(cls, abundance: NDArray[np.floating], usable: NDArray[np.bool_]) -> Bins:
        """Bin the `usable` genes by `abundance`, which is their mean log expression."""
        genes = np.flatnonzero(usable)
        genes = genes[np.argsort(abundance[genes], kind="stable")]
        size = np.clip(len(genes) // _FEWEST_BINS, _SMALLEST, _LARGEST)
        bounds = np.linspace(0, len(genes), max(1, len(genes) // size) + 1)
        return cls(genes, bounds.round().astype(np.int64), len(usable))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.bounds)

    @cached_property
    def codes(self) -> NDArray[np.int64]:
        """The bin of each of `genes`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def indicator(self) -> sparse.csr_matrix:
        """`genes` × bins: 1 where the gene is in the bin."""
        n = len(self.genes)
        return sparse.csr_matrix((np.ones(n), self.codes, np.arange(n + 1)), (n, len(self)))

    def members(self, weights: sparse.csr_matrix) -> sparse.csr_matrix:
        """Turn sets × all genes into sets × `genes`, each set's members in order of abundance."""
        members = sparse.csr_matrix(weights[:, self.genes], dtype=np.float64)
        members.sum_duplicates()
        members.eliminate_zeros()
        return members

    def draw(
        self, members: sparse.csr_matrix, n: int, rng: np.random.Generator
    ) -> Iterator[sparse.csr_matrix]:
        """Yield `n` random sets that match the one set in `members`, some rows at a time."""
        codes = self.codes[members.indices]
        for some in _parallel.spans(n, 1 + _DRAWN // len(codes)):
            uniform = rng.random((some.stop - some.start, len(codes)))
            if len(codes) <= SMALL:
                genes = _draw(self.bounds, codes, uniform)
            else:
                genes = self.bounds[codes] + (uniform * self.sizes[codes]).astype(np.int64)
            indptr = len(codes) * np.arange(len(uniform) + 1)
            parts = np.tile(members.data, len(uniform)), genes.ravel(), indptr
            yield sparse.csr_matrix(parts, (len(uniform), len(self.genes)))

    def means(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Average by bin an array with a row for each of `genes`."""
        shares = self.indicator.multiply(1 / np.maximum(self.sizes, 1))
        return np.asarray(shares.T @ values)

    def centred(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Subtract its bin's mean from the row of each of `genes`."""
        return np.asarray(values - self.means(values).astype(values.dtype)[self.codes])


@kernel
def _draw(
    bounds: NDArray[np.int64], codes: NDArray[np.int64], uniform: NDArray[np.float64]
) -> NDArray[np.int64]:
    """Take for each of the ascending `codes` a gene of that bin, by Fisher and Yates's shuffle."""
    genes, out = np.arange(bounds[-1]), np.empty(uniform.shape, np.int64)
    for row in range(len(out)):
        at = 0
        for member, code in enumerate(codes):
            at = max(at, bounds[code])
            other = at + int(uniform[row, member] * (bounds[code + 1] - at))
            genes[at], genes[other] = genes[other], genes[at]
            out[row, member] = genes[at]
            at += 1
    return out
