"""Log expression held gene by gene, in tiles of cells, in memory or in a temporary file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from .blocks import Blocks
from .tiles import Tile, TileFile

#: Genes are transposed this many at a time, so that the places written to stay in the cache.
_STRIP = 2048


@dataclass
class GeneMajor:
    """An expression matrix, with the moments of each cell over all genes."""

    spans: list[slice]
    #: The tile of each span, by its number.
    tiles: dict[int, Tile] | TileFile
    mean: NDArray[np.float32]
    #: 1 / σ of each cell, and 0 for a cell whose genes are all equal.
    precision: NDArray[np.float32]
    cells_per_gene: NDArray[np.int64]
    genes_per_cell: NDArray[np.int64]

    @classmethod
    def build(
        cls,
        blocks: Blocks,
        *,
        file: TileFile | None = None,
        only: NDArray[np.integer] | None = None,
    ) -> GeneMajor:
        """Transpose each block. With `only`, other genes are left out."""
        spans, n_genes = blocks.spans, blocks.n_genes
        keep = np.ones(n_genes, bool) if only is None else np.isin(np.arange(n_genes), only)
        tiles: dict[int, Tile] | TileFile = {} if file is None else file

        def turn(number: int) -> tuple[Any, ...]:
            rows = blocks.read(spans[number])
            counts, *moments = _survey(*rows, n_genes)
            indptr = np.concatenate([[0], np.cumsum(counts * keep, dtype=np.int64)])
            tile = Tile(indptr, np.empty(indptr[-1], np.uint16), np.empty(indptr[-1], np.float32))
            _transpose(*rows, keep, *tile)
            tiles[number] = tile
            return counts, *moments

        counts, *moments = zip(*_parallel.run(turn, range(len(spans)), "Reading"), strict=True)
        mean, precision, detected = map(np.concatenate, moments)
        return cls(spans, tiles, mean, precision, np.sum(counts, axis=0, dtype=np.int64), detected)

    @property
    def n_cells(self) -> int:
        return len(self.mean)

    def __iter__(self) -> Iterator[tuple[slice, Tile]]:
        return ((span, self.tiles[number]) for number, span in enumerate(self.spans))

    def genes(self, genes: NDArray[np.integer]) -> NDArray[np.float32]:
        """Return some genes as a dense genes × cells array."""
        return np.hstack([self.dense_tile(number, genes) for number in range(len(self.spans))])

    def dense_tile(self, number: int, genes: NDArray[np.integer]) -> NDArray[np.float32]:
        """Return some genes in one tile's cells, as a dense genes × cells array."""
        span = self.spans[number]
        out = np.zeros((len(genes), span.stop - span.start), np.float32)
        _fill(*self.tiles[number], genes.astype(np.int64), out)
        return out

    def gene_moments(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return each gene's mean and variance over the cells."""
        sums = _parallel.run(lambda number: _gene_sums(*self.tiles[number]), range(len(self.spans)))
        total, squares = np.sum(list(sums), axis=0)
        mean = total / self.n_cells
        return mean, np.maximum(squares - total * mean, 0) / (self.n_cells - 1)


@kernel
def _survey(
    indptr: NDArray[np.int64], genes: NDArray[np.int32], values: NDArray[np.float32], n_genes: int
) -> tuple[Any, Any, Any, Any]:
    """Return the cells per gene, and each cell's mean, 1 / σ and number of genes."""
    n = len(indptr) - 1
    counts, detected = np.zeros(n_genes, np.int32), np.zeros(n, np.int64)
    mean, precision = np.zeros(n, np.float32), np.zeros(n, np.float32)
    for i in range(n):
        row, members = values[indptr[i] : indptr[i + 1]], genes[indptr[i] : indptr[i + 1]]
        total, squares, nonzero = 0.0, 0.0, 0
        for e in range(u64(len(row))):
            total += np.float64(row[e])
            squares += np.float64(row[e]) * np.float64(row[e])
            nonzero += row[e] != 0
        for e in range(u64(len(row))):
            counts[np.uint32(members[e])] += np.int32(row[e] != 0)
        spread = squares - total * total / n_genes
        mean[i], detected[i] = total / n_genes, nonzero
        if spread > 1e-12 * squares:
            precision[i] = np.sqrt((n_genes - 1) / spread)
    return counts, mean, precision, detected


@kernel
def _transpose(
    indptr: NDArray[np.int64],
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    keep: NDArray[np.bool_],
    starts: NDArray[np.int64],
    out_cells: NDArray[np.uint16],
    out_values: NDArray[np.float32],
) -> None:
    free, cursor = starts.copy(), indptr.copy()
    for stop in range(_STRIP, len(keep) + _STRIP, _STRIP):
        for i in range(len(indptr) - 1):
            e, end = u64(cursor[i]), u64(indptr[i + 1])
            while e < end and genes[e] < stop:
                gene = np.uint32(genes[e])
                if values[e] != 0 and keep[gene]:
                    at = u64(free[gene])
                    out_cells[at], out_values[at] = i, values[e]
                    free[gene] += 1
                e += u64(1)
            cursor[i] = e


@kernel
def _fill(
    indptr: NDArray[np.int64],
    cells: NDArray[np.uint16],
    values: NDArray[np.float32],
    genes: NDArray[np.int64],
    out: NDArray[np.float32],
) -> None:
    for row in range(len(genes)):
        for e in range(u64(indptr[genes[row]]), u64(indptr[genes[row] + 1])):
            out[row, cells[e]] = values[e]


@kernel
def _gene_sums(
    indptr: NDArray[np.int64], _cells: NDArray[np.uint16], values: NDArray[np.float32]
) -> NDArray[np.float64]:
    sums = np.zeros((2, len(indptr) - 1))
    for gene in range(len(indptr) - 1):
        total, squares = 0.0, 0.0
        for e in range(u64(indptr[gene]), u64(indptr[gene + 1])):
            total += values[e]
            squares += np.float64(values[e]) ** 2
        sums[0, gene], sums[1, gene] = total, squares
    return sums
