"""What the blocks of a pass give, and how it adds up.

A *part* is a number, an array, a list (lists are joined), :class:`Rows`, what :func:`by_row`
gives, or a tuple of parts.
"""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from ..._utils._jit import kernel, u64

if TYPE_CHECKING:
    from .blocks import CellBlock


@dataclass(frozen=True)
class Rows:
    """Some distinct rows of an array of `n_rows`, whose other rows are 0."""

    which: NDArray[np.integer]
    values: NDArray[np.floating]
    n_rows: int


@dataclass(frozen=True)
class _Cells:
    """The arguments of :func:`by_row`."""

    block: CellBlock
    rows: NDArray[np.integer]
    shape: tuple[int, int]
    dtype: type[np.floating]
    weights: NDArray[np.float64] | None


def by_row(
    block: CellBlock,
    rows: NDArray[np.integer],
    shape: tuple[int, int],
    dtype: type[np.floating] = np.float64,
    weights: NDArray[np.float64] | None = None,
) -> Rows | _Cells:
    """Return the part that adds each cell, times its weight, to its row of a table. -1 is none.

    Where the block's own sums would be no smaller than its cells, they go straight to the total.
    """
    present = np.unique(rows[rows >= 0])
    if len(present) * shape[1] > len(block.values) / 2:
        return _Cells(block, rows, shape, dtype, weights)
    sums = np.zeros((len(present), shape[1]))
    add_cells(block, np.where(rows < 0, -1, np.searchsorted(present, rows)), sums, weights)
    return Rows(present, sums.astype(dtype, copy=False), shape[0])


def total(parts: Iterable[Any]) -> Any:
    """Add up parts, in their order. They stay as they are."""
    return reduce(_add, parts, None)


def _add(so_far: Any, part: Any) -> Any:
    if isinstance(part, tuple):
        return tuple(map(_add, so_far or [None] * len(part), part))
    if isinstance(part, Rows):
        if so_far is None:
            so_far = np.zeros((part.n_rows, *part.values.shape[1:]), part.values.dtype)
        so_far[part.which] += part.values
    elif isinstance(part, _Cells):
        so_far = np.zeros(part.shape, part.dtype) if so_far is None else so_far
        # Each thread takes some of the rows, so every sum keeps the order of its cells.
        n = min(_parallel.n_threads(), 8)
        shares = [np.where(part.rows * n // len(so_far) == i, part.rows, -1) for i in range(n)]
        _parallel.each(lambda rows: add_cells(part.block, rows, so_far, part.weights), shares)
    elif so_far is None:
        so_far = copy(part)
    else:
        so_far += part
    return so_far


def add_cells(
    block: CellBlock,
    rows: NDArray[np.integer],
    sums: NDArray[np.floating],
    weights: NDArray[np.floating] | None = None,
) -> None:
    """Add each cell, times its weight, to its row of `sums`, unless that is -1."""
    factors = np.ones(len(rows), np.float32) if weights is None else weights.astype(np.float32)
    _add_cells(*block, rows.astype(np.int64), np.argsort(rows, kind="stable"), factors, sums)


@kernel
def _add_cells(
    indptr: NDArray[np.int64],
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    rows: NDArray[np.int64],
    order: NDArray[np.intp],
    weights: NDArray[np.float32],
    sums: NDArray[np.floating],
) -> None:
    for cell in order:  # row by row, which keeps the row in the cache
        if rows[cell] >= 0:
            row, weight = sums[rows[cell]], weights[cell]
            for e in range(u64(indptr[cell]), u64(indptr[cell + 1])):
                row[np.uint32(genes[e])] += weight * values[e]
