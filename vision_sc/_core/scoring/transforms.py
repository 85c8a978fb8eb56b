"""What a scoring method makes of a cell's expression, before it sums the members."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils._jit import kernel, u64
from ..expression.blocks import CellBlock

#: The worth of each of `tied` equal genes of a cell that have `above` genes above them.
RankWorth = Callable[[NDArray[np.float64], NDArray[np.float64]], NDArray[np.float64]]


class Transformed(NamedTuple):
    """Cells whose gene g stands for (`block[cell, g]` − `centre[cell]`) · `scale[cell]`.

    In this form a transform that moves the zeros stays sparse.
    """

    block: CellBlock
    centre: NDArray[np.float32]
    scale: NDArray[np.float32]


def unchanged(block: CellBlock) -> Transformed:
    """Take the values as they are."""
    return Transformed(block, *np.repeat(np.array([[0], [1]], np.float32), block.n_cells, axis=1))


def standardised(block: CellBlock, offset: NDArray[np.float64]) -> Transformed:
    """Give each cell's values, less each gene's `offset`, mean 0 and standard deviation 1.

    A cell whose genes are all equal gets the scale 0.
    """
    n_genes, (total, squares) = len(offset), _moments(block.indptr, block.values)
    if offset.any():
        products = block._replace(values=block.values * offset.astype(np.float32)[block.genes])
        total, squares = total - offset.sum(), squares - 2 * products.totals() + offset @ offset
    spread = squares - total**2 / n_genes
    scale = np.sqrt((n_genes - 1) / np.where(spread > 1e-12 * squares, spread, np.inf))
    return Transformed(block, (total / n_genes).astype(np.float32), scale.astype(np.float32))


def ranked(block: CellBlock, n_genes: int, worth: RankWorth, *, zeros: bool = True) -> Transformed:
    """Replace values by the `worth` of their rank in the cell. Without `zeros`, 0 is worth 0."""
    level, first, distinct, tied = _levels(block.indptr, block.values, n_genes)
    cell = np.repeat(np.arange(block.n_cells), np.diff(first))
    # One sort of integers orders the levels by cell and then by value. Flipping the low bits of
    # negative floats makes their bit patterns sort as their values do.
    bits = distinct.view(np.int32)
    order = np.argsort((cell << 32) - (bits ^ ((bits >> 31) & 0x7FFFFFFF)))
    above = np.empty_like(tied)
    above[order] = np.cumsum(tied[order]) - tied[order] - cell * n_genes
    table = worth(above, np.maximum(tied, 1))
    table[first[:-1]] *= zeros
    of_zero = table[first[:-1]]
    values = _look_up((table - np.repeat(of_zero, np.diff(first))).astype(np.float32), level)
    return unchanged(block._replace(values=values))._replace(centre=-of_zero.astype(np.float32))


@kernel
def _moments(indptr: NDArray[np.int64], values: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return each cell's sum, and its sum of squares."""
    out = np.empty((2, len(indptr) - 1))
    for i in range(len(indptr) - 1):
        row, total, squares = values[indptr[i] : indptr[i + 1]], 0.0, 0.0
        for e in range(u64(len(row))):
            total += np.float64(row[e])
            squares += np.float64(row[e]) * np.float64(row[e])
        out[0, i], out[1, i] = total, squares
    return out


@kernel
def _levels(
    indptr: NDArray[np.int64], values: NDArray[np.float32], n_genes: int
) -> tuple[Any, Any, Any, Any]:
    """Find each cell's distinct values, its *levels*, of which 0 comes first.

    Returns each entry's level, each cell's first level, and each level's value and number of
    genes. A cell of counts has only tens of levels, so hashing leaves little to sort.
    """
    n_cells = len(indptr) - 1
    level, first = np.empty(len(values), np.uint32), np.zeros(n_cells + 1, np.int64)
    levels, tied = np.empty(len(values) + n_cells, np.float32), np.empty(len(values) + n_cells)
    bits, distinct = values.view(np.uint32), np.zeros(n_genes + 1, np.float32)
    n_bits = int(np.log2(n_genes + 1)) + 2
    table, mask = np.zeros(1 << n_bits, np.uint32), u64((1 << n_bits) - 1)
    slots, counts = np.empty(n_genes + 1, np.uint64), np.zeros(n_genes + 1, np.uint32)
    for i in range(n_cells):
        n, base = u64(1), u64(first[i])
        for e in range(u64(indptr[i]), u64(indptr[i + 1])):
            found = u64(0)
            if values[e] != 0:
                slot = (u64(bits[e]) * u64(0x9E3779B97F4A7C15)) >> u64(64 - n_bits)
                while table[slot] and distinct[table[slot]] != values[e]:
                    slot = (slot + u64(1)) & mask
                if not table[slot]:
                    table[slot], distinct[n], slots[n] = n, values[e], slot
                    n += u64(1)
                found = u64(table[slot])
            counts[found] += 1
            level[e] = base + found
        counts[0] += n_genes - (indptr[i + 1] - indptr[i])
        for k in range(n):
            levels[base + k], tied[base + k], counts[k] = distinct[k], counts[k], 0
        for k in range(u64(1), n):
            table[slots[k]] = 0
        first[i + 1] = base + n
    return level, first, levels[: first[-1]], tied[: first[-1]]


@kernel
def _look_up(table: NDArray[np.float32], level: NDArray[np.uint32]) -> NDArray[np.float32]:
    """Return `table[level]`, without numpy's copy of the indices in 64 bits."""
    out = np.empty(len(level), np.float32)
    for e in range(u64(len(level))):
        out[e] = table[level[e]]
    return out
