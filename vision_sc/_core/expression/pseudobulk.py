"""The mean expression of each sample, and its scores free of the sample's depth and size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from .blocks import Blocks, CellBlock

#: About this many cells, evenly spaced, tell what value one count has.
_PROBED_CELLS = 2000
#: Up to this many samples are summed in float64. More share the cells, so their sums are short.
_FEW_SAMPLES = 256


@dataclass(frozen=True)
class Pseudobulks:
    """Unlogged expression, summed over two halves of each sample's cells."""

    #: Samples × 2 × genes.
    sums: NDArray[np.floating]
    #: Samples × 2: the cells in each half.
    sizes: NDArray[np.float64]
    #: The counts of a typical cell, to which each pseudobulk is scaled before the logarithm.
    depth: float

    @classmethod
    def of(
        cls,
        blocks: Blocks,
        sample: NDArray[np.intp],
        *,
        log_base: float = np.e,
        cells_per_row: NDArray[np.float64] | None = None,
    ) -> Pseudobulks:
        """Sum the cells of each `sample` in one pass. Cells with -1 are in none."""
        weights = np.ones(len(sample)) if cells_per_row is None else cells_per_row
        half, n_samples = _halves(sample), int(sample.max()) + 1
        probed = np.flatnonzero(sample >= 0)
        probed = probed[:: max(1, len(probed) // _PROBED_CELLS)]

        def unlog(cells: slice, block: CellBlock) -> tuple[slice, CellBlock, list[float]]:
            values = block.values * np.float32(np.log(log_base))
            block = block._replace(values=np.expm1(values, out=values))
            own = probed[(probed >= cells.start) & (probed < cells.stop)]
            return cells, block, [_depth(block, i - cells.start) / weights[i] for i in own]

        # Sums of a block's own would be as large as all of them, since samples span the blocks.
        dtype = np.float64 if n_samples <= _FEW_SAMPLES else np.float32
        sums, depths = np.zeros((2 * n_samples, blocks.n_genes), dtype), []
        for cells, block, found in blocks.map(unlog, "Pseudobulks"):
            _add(*block, half[cells], np.argsort(half[cells], kind="stable"), weights[cells], sums)
            depths += [depth for depth in found if depth > 0]
        sizes = np.bincount(half[half >= 0], weights[half >= 0], len(sums)).reshape(-1, 2)
        return cls(sums.reshape(n_samples, 2, -1), sizes, float(np.median(depths or [1])))

    @staticmethod
    def n_bytes(n_samples: int, n_genes: int) -> int:
        """Return the memory that the sums take."""
        return 2 * n_samples * n_genes * (8 if n_samples <= _FEW_SAMPLES else 4)

    def apply(
        self,
        function: Callable[[NDArray[np.float32]], NDArray[np.float32]],
        samples: NDArray[np.intp],
    ) -> NDArray[np.float32]:
        """Return `function` of the samples' log expression, corrected by the jackknife.

        Sampling noise biases the logarithm of a mean, and so every score, in proportion to
        1 / (cells × depth). A half has twice the bias of the whole, so their difference is the
        bias to take off. `function` maps rows × genes to rows × anything, each row on its own.
        """

        def corrected(span: slice) -> NDArray[np.float32]:
            sums, sizes = self.sums[samples[span]], self.sizes[samples[span]]
            shares = (sizes / sizes.sum(axis=1, keepdims=True)).astype(np.float32)
            whole, first, second = (
                function(self._logged(part)) for part in (sums.sum(axis=1), sums[:, 0], sums[:, 1])
            )
            return np.asarray(2 * whole - shares[:, :1] * first - shares[:, 1:] * second)

        return np.vstack(list(_parallel.run(corrected, _parallel.spans(len(samples), 16))))

    def _logged(self, sums: NDArray[np.floating]) -> NDArray[np.float32]:
        totals = sums.sum(axis=1, keepdims=True, dtype=np.float64)
        scale = (self.depth / np.where(totals > 0, totals, 1)).astype(sums.dtype)
        return np.asarray(np.log1p(sums * scale, dtype=np.float32))


def _halves(sample: NDArray[np.intp]) -> NDArray[np.int64]:
    """Deal each sample's cells in turn to the halves 2 · sample and 2 · sample + 1."""
    order = np.argsort(sample, kind="stable")
    place = np.empty(len(sample), np.int64)
    place[order] = np.arange(len(sample)) - np.searchsorted(sample[order], sample[order])
    return np.where(sample >= 0, 2 * sample + place % 2, -1)


def _depth(block: CellBlock, cell: int) -> float:
    """Return a cell's total in units of its median detected gene, which in droplets is one count.

    That undoes the total to which it was normalised. Scaled any higher, single counts would reach
    the bend of the logarithm, where the bias is no longer proportional to the noise.
    """
    values = block.values[block.indptr[cell] : block.indptr[cell + 1]]
    values = values[values > 0]
    return float(values.sum(dtype=np.float64) / np.median(values)) if len(values) else 0.0


@kernel
def _add(
    indptr: NDArray[np.int64],
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    row: NDArray[np.int64],
    order: NDArray[np.intp],
    weights: NDArray[np.float64],
    sums: NDArray[np.floating],
) -> None:
    """Add each cell to its `row`, in an `order` that keeps that row in the cache."""
    for cell in order:
        if row[cell] >= 0:
            total, weight = sums[row[cell]], np.float32(weights[cell])
            for e in range(u64(indptr[cell]), u64(indptr[cell + 1])):
                total[np.uint32(genes[e])] += weight * values[e]
