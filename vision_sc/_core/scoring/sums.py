"""Weighted sums of genes, in a block of cells."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils._jit import kernel, u64
from ..expression.blocks import CellBlock

#: Each gene's list of sets is padded to packets of this many. A loop over lists of uneven length
#: spends half its time on mispredicted branches, and a loop over packets has none.
_PACKET = 4
#: Padding adds to this many spare sums in turn, so that one addition does not wait for the last.
_SPARE = 64


class WeightedSums(NamedTuple):
    """A sets × genes matrix of weights, held gene by gene: the sets that each gene is in."""

    #: Gene g has the packets `first[g]:first[g + 1]` of `sets` and `weights`.
    first: NDArray[np.uint32]
    sets: NDArray[np.uint32]
    weights: NDArray[np.float32]
    n_sets: int
    #: Where each entry of the CSR matrix lies in `sets` and `weights`.
    places: NDArray[np.int64]

    @classmethod
    def of(cls, matrix: sparse.spmatrix) -> WeightedSums:
        """Take a sparse sets × genes matrix."""
        by_set = sparse.csr_matrix(matrix)
        entries = np.arange(by_set.nnz)
        by_gene = sparse.csr_matrix((entries, by_set.indices, by_set.indptr), by_set.shape).tocsc()
        counts, n_sets = np.diff(by_gene.indptr), by_set.shape[0]
        first = np.concatenate([[0], np.cumsum(-(-counts // _PACKET))])
        places = np.empty_like(entries)
        places[by_gene.data] = entries + np.repeat((_PACKET * first - by_gene.indptr)[:-1], counts)
        sets = n_sets + np.arange(_PACKET * first[-1], dtype=np.uint32) % _SPARE
        weights = np.zeros(len(sets), np.float32)
        sets[places] = np.repeat(np.arange(n_sets), np.diff(by_set.indptr))
        weights[places] = by_set.data
        return cls(first.astype(np.uint32), sets, weights, n_sets, places)

    def __call__(self, block: CellBlock) -> NDArray[np.float32]:
        """Return Σ weight · value, as cells × sets."""
        out = np.empty((block.n_cells, self.n_sets), np.float32)
        _add_up(*block, self.first, self.sets, self.weights, out)
        return out

    def products(self, block: CellBlock, factors: NDArray[np.float32]) -> NDArray[np.float64]:
        """Return Σ value · `factors[cell, set]` over the cells, for each entry of the matrix."""
        out = np.zeros(len(self.sets))
        _multiply(*block, self.first, self.sets, factors, out)
        return out[self.places]


@kernel
def _add_up(
    indptr: NDArray[np.int64],
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    first: NDArray[np.uint32],
    sets: NDArray[np.uint32],
    weights: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    # In float64, sums of float32 values are exact. So cells whose members hold the same values in
    # another order tie, and up and down genes that cancel give exactly 0.
    sums = np.zeros(out.shape[1] + _SPARE)
    packets = np.empty(first[-1] + _PACKET, np.uint32)
    held = np.empty(len(packets), np.float32)
    for i in range(len(out)):
        cell = slice(indptr[i], indptr[i + 1])
        for p in range(_queue(genes[cell], values[cell], first, packets, held)):
            start, value = u64(packets[p]) * u64(_PACKET), np.float64(held[p])
            for j in range(u64(_PACKET)):
                sums[sets[start + j]] += value * weights[start + j]
        for s in range(u64(out.shape[1])):
            out[i, s], sums[s] = sums[s], 0


@kernel
def _multiply(
    indptr: NDArray[np.int64],
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    first: NDArray[np.uint32],
    sets: NDArray[np.uint32],
    factors: NDArray[np.float32],
    out: NDArray[np.float64],
) -> None:
    row = np.zeros(factors.shape[1] + _SPARE)
    packets = np.empty(first[-1] + _PACKET, np.uint32)
    held = np.empty(len(packets), np.float32)
    for i in range(len(factors)):
        for s in range(u64(factors.shape[1])):
            row[s] = factors[i, s]
        cell = slice(indptr[i], indptr[i + 1])
        for p in range(_queue(genes[cell], values[cell], first, packets, held)):
            start, value = u64(packets[p]) * u64(_PACKET), np.float64(held[p])
            for j in range(u64(_PACKET)):
                out[start + j] += value * row[sets[start + j]]


@kernel
def _queue(
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    first: NDArray[np.uint32],
    packets: NDArray[np.uint32],
    held: NDArray[np.float32],
) -> int:
    """List the packets of one cell's genes, each with its gene's value. Return their number."""
    at = u64(0)
    for e in range(u64(len(genes))):
        gene, value = u64(np.uint32(genes[e])), values[e]
        start = u64(first[gene])
        count = u64(first[gene + u64(1)]) - start
        # Most genes have only a few packets. Writing too many, which the next gene overwrites,
        # is faster than asking.
        for p in range(u64(_PACKET)):
            packets[at + p], held[at + p] = start + p, value
        p = u64(_PACKET)
        while p < count:
            packets[at + p], held[at + p] = start + p, value
            p += u64(1)
        at += count
    return at  # type: ignore[no-any-return]
