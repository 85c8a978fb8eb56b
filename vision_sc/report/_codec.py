"""Pack values as bytes that keep their order, for ``app/src/data/codec.ts`` to read.

Every value becomes a 16-bit code that sorts as the value does, so the page can rank cells, and
compute an AUROC, by counting.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.expression.gene_major import GeneMajor
from .._utils._jit import kernel, u64

MISSING = 65535
#: With more distinct values than codes, this many codes follow ranks and the rest follow values.
_BY_RANK = 49_000


def column(values: NDArray[np.number], tolerance: float) -> bytes:
    """Pack a value for each cell: knots that map codes to values, and then the cells' codes.

    The codes are dense ranks. Between the knots, values are off by at most `tolerance` times the
    range of the middle 98% of the distinct values.
    """
    values = np.where(np.isfinite(values), values, np.inf)
    order = np.argsort(values)
    codes = np.full(len(values) + len(values) % 2, MISSING, np.uint16)
    levels = _code(values[order].astype(np.float64), order, codes)
    tail = len(levels) // 100
    spread = levels[-1 - tail] - levels[tail] if len(levels) else 0.0
    knots = _knots(levels, tolerance * spread)
    heights = levels[knots].clip(-1e38, 1e38).astype(np.float32)
    return b"".join(part.tobytes() for part in (np.uint32(len(knots)), knots, heights, codes))


def genes(matrix: GeneMajor, columns: NDArray[np.int64]) -> bytes:
    """Pack the cells that express each gene, as gaps, and their values in 65,000 even steps.

    High bytes, low bytes and gaps lie apart, which lets each compress by its own frequencies.
    """
    starts = np.concatenate([[0], np.cumsum(matrix.cells_per_gene[columns])])
    cells, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    free = starts[:-1].copy()
    for span, tile in matrix:
        _gather(*tile, columns, span.start, free, cells, values)
    parts = np.uint32(len(columns)), starts.astype(np.uint32)
    return b"".join(p.tobytes() for p in (*parts, *_pack(starts, cells, values, matrix.n_cells)))


@kernel
def _code(
    ascending: NDArray[np.float64], order: NDArray[np.int64], codes: NDArray[np.uint16]
) -> NDArray[np.float64]:
    """Give each finite value its code, and return the value of each code."""
    n = int(np.searchsorted(ascending, np.inf))
    n_distinct = min(n, 1)
    for i in range(1, n):
        n_distinct += ascending[i] != ascending[i - 1]
    levels = np.empty(min(n_distinct, MISSING))
    code, rank, before = -1, 0, -1
    for i in range(n):
        rank += i > 0 and ascending[i] != ascending[i - 1]
        bucket = rank
        if n_distinct > MISSING:
            along = (ascending[i] - ascending[0]) / (ascending[n - 1] - ascending[0])
            bucket = int(_BY_RANK * rank / n_distinct + (MISSING - 1 - _BY_RANK) * along)
        if bucket != before:
            code, before = code + 1, bucket
            levels[code] = ascending[i]
        codes[u64(order[i])] = code
    return levels[: code + 1]


@kernel
def _knots(levels: NDArray[np.float64], error: float) -> NDArray[np.uint32]:
    """Choose codes such that straight lines between them pass within `error` of every level."""
    knots = np.zeros(len(levels), np.uint32)
    if len(levels) < 2:
        return knots
    n, start, least, most = 1, 0, -np.inf, np.inf
    for code in range(1, len(levels)):
        if not least <= (levels[code] - levels[start]) / (code - start) <= most:
            start, least, most = code - 1, -np.inf, np.inf
            knots[n] = start
            n += 1
        rise = levels[code] - levels[start]
        least = max(least, (rise - error) / (code - start))
        most = min(most, (rise + error) / (code - start))
    knots[n] = len(levels) - 1
    return knots[: n + 1]


@kernel
def _gather(
    indptr: NDArray[np.int64],
    tile_cells: NDArray[np.uint16],
    tile_values: NDArray[np.float32],
    columns: NDArray[np.int64],
    first_cell: int,
    free: NDArray[np.int64],
    cells: NDArray[np.int32],
    values: NDArray[np.float32],
) -> None:
    for g, gene in enumerate(columns):
        at = u64(free[g])
        for e in range(u64(indptr[gene]), u64(indptr[gene + 1])):
            cells[at], values[at] = first_cell + tile_cells[e], tile_values[e]
            at += u64(1)
        free[g] = at


@kernel
def _pack(
    starts: NDArray[np.int64], cells: NDArray[np.int32], values: NDArray[np.float32], n_cells: int
) -> tuple[Any, Any, Any, Any, Any, Any]:
    n = len(starts) - 1
    gap_starts, zeros = np.empty(n, np.uint32), np.empty(n, np.uint32)
    steps = np.empty(n, np.float32)
    high, low = np.empty(len(cells), np.uint8), np.empty(len(cells), np.uint8)
    gaps = np.empty(len(cells) + n * (n_cells // 255), np.uint8)
    at = 0
    for g in range(n):
        entries = range(u64(starts[g]), u64(starts[g + 1]))
        least, most = 0.0, 0.0
        for e in entries:
            least, most = min(least, values[e]), max(most, values[e])
        step = (most - least) / 65_000 if most > least else 1.0
        zero = int(np.ceil(-least / step))
        gap_starts[g], zeros[g], steps[g] = at, zero, step
        previous = 0
        for e in entries:
            size = max(1, int(abs(values[e]) / step + 0.5))  # no value may tie with zero
            code = zero + size if values[e] > 0 else max(zero - size, 0)
            high[e], low[e] = code >> 8, code & 255
            gap, previous = cells[e] - previous, cells[e]
            while gap >= 255:
                gaps[u64(at)], at, gap = 255, at + 1, gap - 255
            gaps[u64(at)], at = gap, at + 1
    return gap_starts, zeros, steps, high, low, gaps[:at]
