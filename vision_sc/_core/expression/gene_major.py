"""Log expression held gene by gene, in tiles of cells, in memory or in a temporary file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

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
    """An expression matrix, transposed tile by tile."""

    spans: list[slice]
    #: The tile of each span, by its number.
    tiles: dict[int, Tile] | TileFile
    cells_per_gene: NDArray[np.int64]

    @classmethod
    def build(cls, blocks: Blocks, *, file: TileFile | None = None) -> GeneMajor:
        """Transpose each block."""
        tiles: dict[int, Tile] | TileFile = {} if file is None else file

        def turn(number: int) -> NDArray[np.int64]:
            rows = blocks.read(blocks.spans[number])
            counts = _count(rows.genes, rows.values, blocks.n_genes)
            indptr = np.concatenate([[0], np.cumsum(counts)])
            tile = Tile(indptr, np.empty(indptr[-1], np.uint16), np.empty(indptr[-1], np.float32))
            _transpose(*rows, *tile)
            tiles[number] = tile
            return counts

        counts = _parallel.run(turn, range(len(blocks.spans)), "Reading")
        return cls(blocks.spans, tiles, reduce(np.add, counts))

    @property
    def n_cells(self) -> int:
        return int(self.spans[-1].stop)

    def __iter__(self) -> Iterator[tuple[slice, Tile]]:
        return ((span, self.tiles[number]) for number, span in enumerate(self.spans))


@kernel
def _count(
    genes: NDArray[np.int32], values: NDArray[np.float32], n_genes: int
) -> NDArray[np.int64]:
    counts = np.zeros(n_genes, np.int64)
    for e in range(u64(len(genes))):
        counts[np.uint32(genes[e])] += values[e] != 0
    return counts


@kernel
def _transpose(
    indptr: NDArray[np.int64],
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    starts: NDArray[np.int64],
    out_cells: NDArray[np.uint16],
    out_values: NDArray[np.float32],
) -> None:
    free, cursor = starts.copy(), indptr.copy()
    for stop in range(_STRIP, len(starts) - 1 + _STRIP, _STRIP):
        for i in range(len(indptr) - 1):
            e, end = u64(cursor[i]), u64(indptr[i + 1])
            while e < end and genes[e] < stop:
                gene = np.uint32(genes[e])
                if values[e] != 0:
                    at = u64(free[gene])
                    out_cells[at], out_values[at] = i, values[e]
                    free[gene] += 1
                e += u64(1)
            cursor[i] = e
