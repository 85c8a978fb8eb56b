"""Ranks with ties averaged, by bucketing, and their layout for the statistics that use them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..._utils._arrays import aligned_zeros
from ..._utils._jit import kernel, u64

#: Variables are worked through this many at a time: one cell's 16-bit ranks fill two cache lines.
WIDTH = 64
#: Up to this many values are ranked by comparing all pairs.
_FEW = 16
#: More values than stay in the cache are first spread over only so many buckets.
_CACHED, _PARTS = 100_000, 2048


def rank_rows(values: NDArray[np.float32], *, slack: int = 1) -> NDArray[np.float32]:
    """Replace each row of `values` by its centred ranks, ties averaged, and return it.

    With `slack` 1 the ranks are exact. Otherwise up to `slack` consecutive values may share their
    mean rank, which saves the sort and loses at most (slack / n)² of the ranks' variance.
    """
    _rank_rows(values, slack)
    return values


def rank_within(
    values: NDArray[np.float32], strata: NDArray[np.integer] | None, *, slack: int = 1
) -> NDArray[np.float32]:
    """Do :func:`rank_rows` in each stratum, and stretch its ranks to the range of all cells'."""
    if strata is None or not np.ptp(strata):
        return rank_rows(values, slack=slack)
    order = np.argsort(strata, kind="stable")
    for cells in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        share = len(cells) / len(strata)
        ranks = rank_rows(values.take(cells, axis=1), slack=max(1, int(slack * share)))
        values[:, cells] = ranks / np.float32(share)
    return values


def as_rankable(values: NDArray[np.floating]) -> NDArray[np.float32]:
    """Return float32 values in the same order, with the same ties, as any finite `values`."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    if (single == values).all():
        return single
    return np.asarray(np.unique(values, return_inverse=True)[1], np.float32)


def pack(
    ranks: NDArray[np.float32], position: NDArray[np.uint32], n_cells: int
) -> NDArray[np.int16]:
    """Turn up to `WIDTH` rows of centred ranks into an `n_cells` × `WIDTH` block, 0 elsewhere.

    Cell i goes to row `position[i]`. The ranks are scaled to 16 bits, which loses nothing up to
    32,768 cells and 1 part in 65,536 beyond.
    """
    n = ranks.shape[1]
    packed = aligned_zeros((n_cells, WIDTH), np.int16)
    scale = 2.0 * (32768 // n) if n <= 32768 else 65534 / n
    _pack(ranks, position, np.float32(scale), packed)
    return packed


@kernel
def _pack(
    ranks: NDArray[np.float32],
    position: NDArray[np.uint32],
    scale: np.float32,
    block: NDArray[np.number],
) -> None:
    n_rows, n = ranks.shape
    strip = np.empty((WIDTH, 160), np.int16)  # stays in the first-level cache while it is turned
    for start in range(0, n, 160):
        size = min(160, n - start)
        for row in range(u64(n_rows)):
            for i in range(u64(size)):
                strip[row, i] = np.int32(np.rint(ranks[row, u64(start) + i] * scale))
        for i in range(u64(size)):
            cell = position[u64(start) + i]
            for row in range(u64(n_rows)):
                block[cell, row] = strip[row, i]


@kernel
def _rank_rows(values: NDArray[np.float32], slack: int) -> None:
    """Spread each row over equal buckets; spread each crowded bucket again, until none is left."""
    n = values.shape[1]
    centre = np.float32((n - 1) / 2)
    bucket = np.empty(n, np.uint32)
    first = np.empty(2 * n + 2, np.uint32)
    middle = np.empty(2 * n + 2, np.float32)
    cell, held_cell = np.empty(n, np.uint32), np.empty(n, np.uint32)
    value, held_value = np.empty(n, np.float32), np.empty(n, np.float32)
    crowded = np.empty((n, 2), np.int64)
    everyone = np.arange(n).astype(np.uint32)

    for row in range(len(values)):
        out = values[row]
        part, cells, start, size, top = out, everyone, 0, n, 0
        while True:
            m = min(2 * size if size <= _CACHED else _PARTS, 20 * size // slack)
            if _spread(part, size, m, bucket, first):
                fullest, offset = np.int32(0), np.float32(start - 0.5) - centre
                for b in range(u64(m)):
                    low, high = np.int32(first[b]), np.int32(first[b + u64(1)])
                    middle[b] = np.float32(np.int32(low + high)) * np.float32(0.5) + offset
                    fullest = max(fullest, np.int32(high - low))
                if fullest > slack:
                    for b in range(u64(m)):
                        count = np.int64(first[b + u64(1)]) - np.int64(first[b])
                        crowded[u64(top), 0], crowded[u64(top), 1] = start + first[b], count
                        top += int(count > slack)
                    for i in range(u64(size)):
                        at = u64(start) + first[bucket[i]]
                        first[bucket[i]] += 1
                        cell[at], value[at] = cells[i], part[i]
                for i in range(u64(size)):
                    out[cells[i]] = middle[bucket[i]]
            elif size == n:  # all tie; a smaller tie already holds its bucket's mean rank
                out[:] = 0

            while top and crowded[top - 1, 1] <= _FEW:
                top -= 1
                start, stop = crowded[top, 0], crowded[top, 0] + crowded[top, 1]
                for i in range(u64(start), u64(stop)):
                    twice = 2 * start - 1
                    for j in range(u64(start), u64(stop)):
                        twice += (value[j] < value[i]) + (value[j] <= value[i])
                    out[cell[i]] = np.float32(twice) * np.float32(0.5) - centre
            if not top:
                break
            top -= 1
            start, size = crowded[top, 0], crowded[top, 1]
            for i in range(u64(size)):
                held_cell[i], held_value[i] = cell[u64(start) + i], value[u64(start) + i]
            part, cells = held_value, held_cell


@kernel
def _spread(
    values: NDArray[np.float32],
    size: int,
    m: int,
    bucket: NDArray[np.uint32],
    first: NDArray[np.uint32],
) -> bool:
    """Give each value one of `m` buckets, and each bucket its first rank. False if all tie."""
    # Integer minima vectorise and float minima do not. Flipping the low bits of negative floats
    # makes their bit patterns sort as their values do.
    bits = values.view(np.int32)
    least, most = np.int32(2**31 - 1), np.int32(-(2**31))
    for i in range(u64(size)):
        key = np.int32(bits[i] ^ ((bits[i] >> 31) & 0x7FFFFFFF))
        least, most = min(least, key), max(most, key)
    low = np.float64(np.int32(least ^ ((least >> 31) & 0x7FFFFFFF)).view(np.float32))
    high = np.float64(np.int32(most ^ ((most >> 31) & 0x7FFFFFFF)).view(np.float32))
    if low == high:
        return False

    scale = (m - 0.5) / (high - low)
    for i in range(u64(size)):
        bucket[i] = np.int32((values[i] - low) * scale)
    first[: m + 1] = 0
    for i in range(u64(size)):
        first[u64(bucket[i]) + u64(1)] += 1
    total = np.uint32(0)
    for b in range(u64(m + 1)):
        total += first[b]
        first[b] = total
    return True
