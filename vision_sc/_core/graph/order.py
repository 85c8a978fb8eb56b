"""Order cells so that neighbours sit together in memory."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel, _progress
from ..._utils._instructions import prefetch
from ..._utils._jit import kernel, u64
from .weights import edges

#: The order of a graph's cells rests on so many neighbours of each.
_PICKS = 12


def bisect(
    points: NDArray[np.float32], leaf_size: int, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Split `points` in two by 2-means, again and again, until no part exceeds `leaf_size`.

    Returns the points' order, leaf by leaf, and the leaves' bounds in it. The order within a leaf
    is random.
    """
    leaves, pending = [], [rng.permutation(len(points))]
    while pending:
        members = pending.pop()
        if len(members) <= leaf_size:
            leaves.append(members)
            continue
        side = _side(points, members)
        n_left = int(np.count_nonzero(side < 0))
        least = max(1, len(members) // 32)  # bounds the depth, whatever the outliers
        n_left = min(max(n_left, least), len(members) - least) if n_left else len(members) // 2
        left = np.zeros(len(members), bool)
        left[np.argpartition(side, n_left)[:n_left]] = True
        pending += [members[~left], members[left]]
    return np.concatenate(leaves), np.cumsum([0, *map(len, leaves)])


@_progress.step("Ordering the cells")
def graph_order(weights: sparse.csr_matrix) -> NDArray[np.int64]:
    """Order the cells of any graph: smooth random coordinates along its edges, then bisect them."""
    rng = np.random.default_rng(0)
    points = rng.standard_normal((weights.shape[0], 16), np.float32)
    arrays, spans = edges(weights), _parallel.spans(len(points), 16384)
    near, out = np.empty((len(points), _PICKS), np.uint32), np.empty_like(points)
    _parallel.each(lambda cells: _pick(*arrays[:2], cells.start, near[cells]), spans)
    for _ in range(5):
        _parallel.each(partial(_smooth, near, points, out), spans)
        points, out = out, points
    return bisect(points, 512, rng)[0]


@kernel
def _side(points: NDArray[np.float32], members: NDArray[np.int64]) -> NDArray[np.float32]:
    """Fit two means to the first members, and give every member's signed side of their border."""
    n_dims = u64(points.shape[1])
    side = np.empty(len(members), np.float32)
    means = np.zeros((2, points.shape[1]), np.float32)
    for d in range(n_dims):
        means[0, d], means[1, d] = points[members[0], d], points[members[1], d]
    for step in range(7):
        sums, counts = np.zeros_like(means), np.zeros(2, np.float32)
        for i in range(len(members) if step == 6 else min(len(members), 256)):
            cell, total = u64(members[i]), np.float32(0)
            for d in range(n_dims):
                middle = np.float32(0.5) * (means[0, d] + means[1, d])
                total += (points[cell, d] - middle) * (means[1, d] - means[0, d])
            side[i] = total
            half = u64(total >= 0)
            counts[half] += 1
            for d in range(n_dims):
                sums[half, d] += points[cell, d]
        for half in range(2):
            for d in range(n_dims if counts[half] else u64(0)):
                means[half, d] = sums[half, d] / counts[half]
    return side


@kernel
def _pick(
    indptr: NDArray[np.int64], indices: NDArray[np.integer], first: int, near: NDArray[np.uint32]
) -> None:
    """Take some evenly spaced neighbours of each cell from `first` on, or else the cell itself."""
    for row in range(len(near)):
        start, n = indptr[first + row], indptr[first + row + 1] - indptr[first + row]
        for pick in range(_PICKS):
            near[row, pick] = indices[start + pick * n // _PICKS] if n else first + row


@kernel
def _smooth(
    near: NDArray[np.uint32], points: NDArray[np.float32], out: NDArray[np.float32], cells: slice
) -> None:
    """Average each of some points with those `near` it."""
    share, flat, n_dims = np.float32(1 / (_PICKS + 1)), points.ravel(), u64(points.shape[1])
    for i in range(cells.start, cells.stop):
        for d in range(n_dims):
            out[i, d] = share * points[i, d]
        for pick in range(_PICKS):
            prefetch(flat, near[min(i + 2, len(near) - 1), pick] * n_dims)
            for d in range(n_dims):
                out[i, d] += share * points[near[i, pick], d]
