"""Exact neighbours by path distance, found by merging sorted lists of cells.

A trajectory and a tree are both described as an :class:`Atlas`. A search keeps a heap of *steps*,
each a row (distance, first, stop), and always takes the nearest. A step is one of:

- a run: the entries `first:stop` of a list of cells, sorted by distance;
- a junction (stop is `JUNCTION`), which leads on to further steps;
- a box (stop is `BOX`) around points in Manhattan space, which holds smaller boxes or runs.

Lengths are whole numbers of ticks, so that paths of equal length tie exactly.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..._utils._jit import kernel, u64

Ints = NDArray[np.int64]

JUNCTION, BOX = -1, -2


class Steps(NamedTuple):
    """For each of several owners, the rows `bounds[owner] : bounds[owner + 1]` of steps."""

    bounds: Ints
    rows: Ints

    @classmethod
    def of(cls, n_owners: int, batches: list[tuple[Ints, Ints]]) -> Steps:
        """Gather batches of (owners, their rows) by owner."""
        bounds = np.zeros(n_owners + 1, np.int64)
        for owners, _ in batches:
            bounds[1:] += np.bincount(owners, minlength=n_owners)
        bounds = np.cumsum(bounds)
        gathered, free = np.empty((bounds[-1], 3), np.int64), bounds.copy()
        for owners, rows in batches:
            _deal(owners, rows, free, gathered)
        return cls(bounds, gathered)


class Boxes(NamedTuple):
    """Nested boxes. Box b holds the boxes `inside[b, 0] : inside[b, 1]`, or is a single point."""

    #: The coordinates of each cell.
    points: Ints
    low: Ints
    high: Ints
    inside: Ints
    #: The first and stop of the step that each box is: itself, or the run of cells on its point.
    steps: Ints


class Atlas(NamedTuple):
    """All that a search needs to know."""

    #: The entries of all runs: a cell, and a distance that grows along each run.
    cell: NDArray[np.int32]
    along: Ints
    #: Where the search starts, for each cell.
    starts: Steps
    #: Where each junction leads.
    links: Steps
    boxes: Boxes


NO_BOXES = Boxes(*np.empty((5, 0, 2), np.int64))


def ticks_per_unit(longest: float) -> float:
    """Return a power of ten that makes lengths whole, with 13 digits or more of the `longest`."""
    return 10.0 ** min(300, math.floor(14 - math.log10(longest))) if longest > 0 else 1.0


def steps(distance: Ints | int, first: Ints, stop: Ints | int) -> Ints:
    """Return rows of steps."""
    return np.column_stack(np.broadcast_arrays(distance, first, stop)).astype(np.int64, copy=False)


def search(
    atlas: Atlas, counts: Ints, per_unit: float, rng: np.random.Generator
) -> sparse.csr_matrix:
    """Return the distances from each cell i to its `counts[i]` nearest others, zeros included.

    Ties at the last distance are broken at random, for each cell anew.
    """
    n = len(counts)
    indptr = np.concatenate(([0], np.cumsum(counts)))
    index, distance = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    seeds = rng.integers(2**64, size=n, dtype=np.uint64)
    room = np.diff(atlas.starts.bounds).max() + len(atlas.links.rows) + len(atlas.boxes.low) + 1

    def find(span: slice) -> None:
        # Room for the worst case costs nothing until it is touched.
        heap, ties = np.empty((2, room, 3), np.int64)
        shifts = np.zeros(2 * len(atlas.cell), np.int64)
        scratch = heap, ties, shifts
        _search(atlas, span.start, span.stop, seeds, *scratch, indptr, index, distance, per_unit)

    _parallel.each(find, _parallel.spans(n, max(1024, n // 128)), "Neighbours")
    return sparse.csr_matrix((distance, index, indptr), (n, n))


@kernel
def _deal(owners: Ints, rows: Ints, free: Ints, gathered: Ints) -> None:
    for i, owner in enumerate(owners):
        for column in range(3):
            gathered[free[owner], column] = rows[i, column]
        free[owner] += 1


@kernel
def _search(
    atlas: Atlas,
    first_cell: int,
    stop_cell: int,
    seeds: NDArray[np.uint64],
    heap: Ints,
    ties: Ints,
    shifts: Ints,
    indptr: Ints,
    index: NDArray[np.int32],
    distance: NDArray[np.float32],
    per_unit: float,
) -> None:
    """Take one distance at a time: gather the entries that lie at it, then keep or draw them."""
    cell, along, (start_bounds, starts), (link_bounds, links), boxes = atlas
    points, low, high, inside, box_steps = boxes
    seen = np.full(len(seeds), -1, np.int32)
    passed = np.full(len(link_bounds), -1, np.int32)
    for i in range(first_cell, stop_cell):
        seen[i], size, at, end = i, 0, indptr[i], indptr[i + 1]
        for s in range(start_bounds[i], start_bounds[i + 1]):
            size = _push(heap, size, starts[s, 0], starts[s, 1], starts[s, 2])

        while at < end and size:
            radius, n_ties, n_tied = heap[0, 0], 0, 0
            while size and heap[0, 0] == radius:
                first, stop = heap[0, 1], heap[0, 2]
                if stop >= 0:
                    after = _end_of_tie(along, first, stop)
                    ties[u64(n_ties), 0], ties[u64(n_ties), 1] = first, after
                    ties[u64(n_ties), 2] = n_tied
                    n_ties, n_tied = n_ties + 1, n_tied + after - first
                    if after < stop:
                        further = radius + along[u64(after)] - along[u64(first)]
                        _replace_top(heap, size, further, after, stop)
                        continue
                size -= 1
                _replace_top(heap, size, heap[size, 0], heap[size, 1], heap[size, 2])
                if stop == JUNCTION and passed[first] != i:
                    passed[first] = i
                    for s in range(link_bounds[first], link_bounds[first + 1]):
                        size = _push(heap, size, radius + links[s, 0], links[s, 1], links[s, 2])
                elif stop == BOX:
                    for b in range(u64(inside[first, 0]), u64(inside[first, 1])):
                        gap = 0
                        for d in range(u64(points.shape[1])):
                            x = points[u64(i), d]
                            gap += max(low[b, d] - x, x - high[b, d], 0)
                        size = _push(heap, size, gap, box_steps[b, 0], box_steps[b, 1])

            before = at
            if n_tied <= end - at:
                for t in range(u64(n_ties)):
                    for entry in range(u64(ties[t, 0]), u64(ties[t, 1])):
                        j = cell[entry]
                        index[u64(at)] = j
                        at += seen[u64(j)] != i
                        seen[u64(j)] = i
            else:
                at += _draw(cell, ties[:n_ties], n_tied, i, seeds, seen, shifts, index[at:end])
            for e in range(u64(before), u64(at)):
                distance[e] = radius / per_unit


@kernel
def _draw(
    cell: NDArray[np.int32],
    ties: Ints,
    n_tied: int,
    i: int,
    seeds: NDArray[np.uint64],
    seen: NDArray[np.int32],
    shifts: Ints,
    out: NDArray[np.int32],
) -> int:
    """Fill `out` with random unseen cells of a tie, in time that the tie's size does not affect.

    This is the beginning of a Fisher-Yates shuffle. Place p holds p + shifts[p], and the shifts
    are set back to 0 at the end.
    """
    n_drawn, n_kept = 0, 0
    while n_kept < len(out) and n_drawn < n_tied:
        seeds[i] += u64(0x9E3779B97F4A7C15)  # SplitMix64
        bits = (seeds[i] ^ (seeds[i] >> u64(30))) * u64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
        place: Any = n_drawn + np.int64((bits >> u64(32)) * u64(n_tied - n_drawn) >> u64(32))
        lot = place + shifts[u64(place)]
        shifts[u64(place)] = n_drawn + shifts[u64(n_drawn)] - place
        shifts[u64(n_drawn)] = lot - n_drawn
        n_drawn += 1

        t, width = 0, len(ties)
        while width > 1:
            half = width >> 1
            t += half * (ties[u64(t + half), 2] <= lot)
            width -= half
        j = cell[u64(ties[u64(t), 0] + lot - ties[u64(t), 2])]
        out[u64(n_kept)] = j
        n_kept += seen[u64(j)] != i
        seen[u64(j)] = i
    for place in range(n_drawn):
        lot = place + shifts[u64(place)]
        shifts[u64(lot if lot >= n_drawn else place)] = 0
        shifts[u64(place)] = 0
    return n_kept


@kernel
def _end_of_tie(along: Ints, first: int, stop: int) -> int:
    """Return the first entry of a run that lies further than entry `first`."""
    after, value = first + 1, along[u64(first)]
    while after < stop and along[u64(after)] == value:
        middle = (after + stop) >> 1
        if along[u64(middle)] == value:
            after = middle + 1
        else:
            stop = middle
    return after


@kernel
def _push(heap: Ints, size: int, key: int, first: int, stop: int) -> int:
    at = u64(size)
    while at:
        above = (at - u64(1)) >> u64(1)
        if heap[above, 0] <= key:
            break
        heap[at, 0], heap[at, 1], heap[at, 2] = heap[above, 0], heap[above, 1], heap[above, 2]
        at = above
    heap[at, 0], heap[at, 1], heap[at, 2] = key, first, stop
    return size + 1


@kernel
def _replace_top(heap: Ints, size: int, key: int, first: int, stop: int) -> None:
    at, below, last = u64(0), u64(1), u64(max(size - 1, 0))
    while below <= last:
        below += u64(heap[min(below + u64(1), last), 0] < heap[below, 0])
        if key <= heap[below, 0]:
            break
        heap[at, 0], heap[at, 1], heap[at, 2] = heap[below, 0], heap[below, 1], heap[below, 2]
        at, below = below, u64(2) * below + u64(1)
    heap[at, 0], heap[at, 1], heap[at, 2] = key, first, stop
