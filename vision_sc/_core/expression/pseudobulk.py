"""The mean expression of each sample, and its scores free of the sample's depth and size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _memory, _parallel
from .blocks import Blocks, CellBlock
from .totals import by_row

#: About this many cells of each group, evenly spaced, tell what value one count has.
_PROBED_CELLS = 250
#: A sample's part in the mixture with its group that is ranked in its place.
_RANKED_SHARE = 0.1

RowFunction = Callable[[NDArray[np.float32]], NDArray[np.float32]]


@dataclass(frozen=True)
class Pseudobulks:
    """The unlogged expression of one group's samples, summed over two halves of their cells."""

    #: Samples × 2 × genes.
    sums: NDArray[np.float32]
    #: Samples × 2: the cells in each half.
    sizes: NDArray[np.float64]
    #: The counts of a typical cell, to which each pseudobulk is scaled before the logarithm.
    depth: float

    def apply(self, function: RowFunction) -> NDArray[np.float32]:
        """Return `function` of each sample's log expression, corrected by the jackknife.

        Sampling noise biases the logarithm of a mean, and so every score, in proportion to
        1 / (cells × depth). A half has twice the bias of the whole, so their difference is the
        bias to take off. `function` maps rows × genes to rows × anything, each row on its own.
        """
        return self._jackknife(lambda means: function(np.log1p(means)))

    def apply_to_ranks(self, function: RowFunction) -> NDArray[np.float32]:
        """Do as :meth:`apply` does, for a function of the genes' ranks.

        Few counts leave most genes tied, and that bias follows no such rule. So each sample is
        diluted with its whole group, which has few ties, and what that changes is scaled back up.
        """
        group = self._scaled(self.sums.sum(axis=(0, 1))[None])
        centre, rest = function(np.log1p(group)), (1 - _RANKED_SHARE) * group
        diluted = self._jackknife(lambda means: function(np.log1p(rest + _RANKED_SHARE * means)))
        return np.asarray(centre + (diluted - centre) / _RANKED_SHARE)

    def _jackknife(self, function: RowFunction) -> NDArray[np.float32]:
        def corrected(samples: slice) -> NDArray[np.float32]:
            sums, sizes = self.sums[samples], self.sizes[samples]
            shares = (sizes / sizes.sum(axis=1, keepdims=True)).astype(np.float32)
            whole, first, second = (
                function(self._scaled(part)) for part in (sums.sum(axis=1), sums[:, 0], sums[:, 1])
            )
            return np.asarray(2 * whole - shares[:, :1] * first - shares[:, 1:] * second)

        return np.vstack(list(_parallel.run(corrected, _parallel.spans(len(self.sums), 16))))

    def _scaled(self, sums: NDArray[np.floating]) -> NDArray[np.float32]:
        totals = sums.sum(axis=1, keepdims=True, dtype=np.float64)
        scale = self.depth / np.where(totals > 0, totals, 1)
        return np.asarray(np.multiply(sums, scale, dtype=np.float32))


def pseudobulks(
    blocks: Blocks,
    sample: NDArray[np.intp],
    group: NDArray[np.integer],
    *,
    log_base: float = np.e,
    cells_per_row: NDArray[np.float64] | None = None,
) -> dict[int, Pseudobulks]:
    """Sum the cells of each sample in one pass, and return the samples of each group.

    `sample` has an entry for each cell, or -1. `group` has one for each sample, and is sorted.
    """
    n_genes = blocks.n_genes
    _memory.require(
        8 * len(group) * n_genes,
        f"The pseudobulks of {len(group):,} samples",
        "Compare fewer groups at a time.",
    )
    weights = np.ones(len(sample)) if cells_per_row is None else cells_per_row
    half = np.where(sample >= 0, 2 * sample + _places(sample) % 2, -1)
    of_cell = np.append(group, -1)[sample]
    strides = np.maximum(np.bincount(of_cell + 1) // _PROBED_CELLS, 1)[of_cell + 1]
    probed = (_places(of_cell) % strides == 0) & (sample >= 0)
    shape = 2 * len(group), n_genes

    def unlog(cells: slice, block: CellBlock) -> tuple[Any, list[float]]:
        """Return the unlogged expression to add to each half, and the probed cells' depths."""
        values = block.values * np.float32(np.log(log_base))
        block = block._replace(values=np.expm1(values, out=values))
        found = [_depth(block, cell) for cell in np.flatnonzero(probed[cells])]
        return by_row(block, half[cells], shape, np.float32, weights[cells]), found

    depths = np.zeros(len(sample))
    sums, depths[probed] = blocks.sum(unlog, "Pseudobulks")
    sizes = np.bincount(half + 1, weights, len(sums) + 1)[1:].reshape(-1, 2)
    typical = pd.Series(depths / weights)[depths > 0].groupby(of_cell[depths > 0]).median()
    by_sample, groups = sums.reshape(len(group), 2, -1), {}
    for code in np.unique(group).tolist():
        own = slice(*np.searchsorted(group, [code, code + 1]))
        groups[code] = Pseudobulks(by_sample[own], sizes[own], float(typical.get(code, 1)))
    return groups


def log_base_of(sample: sparse.csr_matrix, recorded: float | None) -> float:
    """Return the base of some cells' log(1 + x): what their values show, or else what is recorded.

    A cell's two lowest values stand for one count and two. Under the right base, the second is
    twice the first. Bioconductor and limma log to base 2, and leave no record of it.
    """
    lowest = [np.unique(values)[:2] for values in np.split(sample.data, sample.indptr[1:-1])]
    pairs = np.array([two for two in lowest if len(two) == 2], np.float64).reshape(-1, 2)
    for base in (recorded or np.e, np.e, 2.0, 10.0):
        one, two = np.expm1(pairs * np.log(base)).T
        if np.isclose(two, 2 * one, rtol=0.005, atol=0).sum() > len(pairs) / 2:
            return float(base)
    return float(recorded or np.e)


def _places(codes: NDArray[np.integer]) -> NDArray[np.int64]:
    """Number the cells that share a code from 0, in their order."""
    return np.asarray(pd.Series(codes).groupby(codes).cumcount(), np.int64)


def _depth(block: CellBlock, cell: np.intp) -> float:
    """Return a cell's total in units of its median detected gene, which in droplets is one count.

    That undoes the total to which it was normalised. Scaled any higher, single counts would reach
    the bend of the logarithm, where the bias is no longer proportional to the noise.
    """
    values = block.values[block.indptr[cell] : block.indptr[cell + 1]]
    values = values[values > 0]
    return float(values.sum(dtype=np.float64) / np.median(values)) if len(values) else 0.0
