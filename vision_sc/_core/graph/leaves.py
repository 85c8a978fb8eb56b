"""Points in leaves, and the search of some leaves for the neighbours of one leaf's points."""

from __future__ import annotations

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from ..._utils._arrays import aligned_zeros
from ..._utils._instructions import at_most, lowest_bit, on_stack
from ..._utils._jit import i64, kernel, u64

#: The most points in a leaf; and the points in a panel, one for each bit of a word.
LEAF, _PANEL = 512, 64
#: Odd factors that scramble 32 bits, and the factors that undo them.
_A, _B = 0x9E3779B1, 0x85EBCA6B
_UNDO_A, _UNDO_B = pow(_A, -1, 2**32), pow(_B, -1, 2**32)


class Leaves(NamedTuple):
    """Leaf b holds the points `bounds[b]:bounds[b + 1]`, in the panels `first[b]:first[b + 1]`."""

    bounds: NDArray[np.int64]
    first: NDArray[np.int64]
    #: Panels × dimensions × points. A leaf's last panel is filled up with points at infinity.
    panels: NDArray[np.float32]

    @classmethod
    def of(cls, points: NDArray[np.float32], bounds: NDArray[np.int64]) -> Leaves:
        sizes = np.diff(bounds)
        first = np.cumsum([0, *-(-sizes // _PANEL)])
        place = np.arange(len(points)) + np.repeat(_PANEL * first[:-1] - bounds[:-1], sizes)
        panels = aligned_zeros((first[-1], points.shape[1], _PANEL), np.float32)
        panels[:] = np.inf
        panels[place // _PANEL, :, place % _PANEL] = points
        return cls(bounds, first, panels)

    def points(self, leaf: int) -> NDArray[np.float32]:
        """Return one leaf's points."""
        panels = self.panels[self.first[leaf] : self.first[leaf + 1]]
        rows = np.ascontiguousarray(panels.transpose(0, 2, 1)).reshape(-1, panels.shape[1])
        return rows[: self.bounds[leaf + 1] - self.bounds[leaf]]


@kernel
def search(
    leaves: Leaves,
    queries: NDArray[np.float32],
    start: int,
    visit: NDArray[np.int64],
    gap: NDArray[np.float32],
    k: int,
    seed: int,
) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """Return the `k` nearest others of `queries`, the points from `start` on, and their distances.

    Each leaf b of `visit` is searched for query q, unless that has k within `gap[b, q]` by then.
    Candidates are held as keys: the squared distance, above 32 bits that break ties at random.
    """
    bounds, first, panels = leaves
    n, lanes = u64(len(queries)), u64(_PANEL)
    keys, n_keys = np.empty((len(queries), 2 * k + LEAF + 1), np.int64), np.zeros(n, np.uint64)
    salt = (seed + start + np.arange(len(queries))) * 0x2545F4914F6CDD1D
    salt ^= salt >> 29
    radius2, asking = np.full(n, 3e38, np.float32), np.empty(len(queries) + 1, np.uint64)
    one = numba.carray(on_stack(np.float32(0), _PANEL), _PANEL)
    two = numba.carray(on_stack(np.float32(0), _PANEL), _PANEL)

    def keep_near(q: Any, squares: Any, first_point: Any) -> None:
        word, count = at_most(squares, radius2[q]), n_keys[q]
        while word:
            v = lowest_bit(word)
            point, bits = first_point + i64(v), i64(np.float32(squares[v]).view(np.int32))
            keys[q, count] = bits << 32 | _lot(point, salt[q])
            count += u64(point != start + i64(q))
            word &= word - u64(1)
        n_keys[q] = count

    for leaf in visit:
        n_asking = u64(0)
        for q in range(n):
            asking[n_asking] = q
            n_asking += u64(max(gap[u64(leaf), q], np.float32(0)) ** 2 <= radius2[q])
        for panel in range(u64(first[leaf]), u64(first[leaf + 1])):
            first_point = bounds[leaf] + (i64(panel) - first[leaf]) * _PANEL
            # Two queries share each load of the panel, and their sums stay in registers.
            for at in range(u64(0), n_asking, u64(2)):
                a, b = asking[at], asking[min(at + u64(1), n_asking - u64(1))]
                for v in range(lanes):
                    one[v] = two[v] = 0
                for d in range(u64(queries.shape[1])):
                    of_a, of_b = queries[a, d], queries[b, d]
                    for v in range(lanes):
                        one[v] += (panels[panel, d, v] - of_a) ** 2
                        two[v] += (panels[panel, d, v] - of_b) ** 2
                keep_near(a, one, first_point)
                if b != a:
                    keep_near(b, two, first_point)
        for at in range(n_asking):
            q = asking[at]
            if n_keys[q] > 2 * k:
                radius2[q], n_keys[q] = _keep_smallest(keys, q, n_keys[q], k), k

    near, far = np.empty((len(queries), k), np.uint32), np.empty((len(queries), k), np.float32)
    for q in range(n):
        _keep_smallest(keys, q, n_keys[q], k)
        for j in range(u64(k)):
            near[q, j], far[q, j] = _point(keys[q, j], salt[q]), np.sqrt(_square(keys[q, j]))
    return near, far


@kernel
def _keep_smallest(keys: NDArray[np.int64], row: int, n: int, k: int) -> Any:
    """Move the `k` smallest of a row's `n` distinct keys to its front. Return the last's square.

    The bound is found by halving its range. Counting vectorises, and so beats quickselect.
    """
    low = high = keys[row, 0]
    for j in range(n):
        low, high = min(low, keys[row, j]), max(high, keys[row, j])
    while low < high:
        middle, count = low + (high - low) // 2, 0
        for j in range(n):
            count += keys[row, j] <= middle
        low, high = (low if count > k else middle + 1), (high if count < k else middle)
    at, largest = u64(0), 0
    for j in range(n):
        keys[row, at] = key = keys[row, j]
        at += u64(key <= high)
    for j in range(at):
        largest = max(largest, keys[row, j])
    return _square(largest)


@kernel
def _lot(point: int, salt: int) -> int:
    """Scramble a point's number in a way of the query's own, which :func:`_point` undoes."""
    lot = (point + salt) * _A & 0xFFFFFFFF
    return (lot ^ lot >> 15) * _B & 0xFFFFFFFF


@kernel
def _point(key: int, salt: int) -> int:
    lot = key * _UNDO_B & 0xFFFFFFFF
    return (lot ^ lot >> 15 ^ lot >> 30) * _UNDO_A - salt & 0xFFFFFFFF


@kernel
def _square(key: int) -> Any:
    return np.int32(key >> 32).view(np.float32)
