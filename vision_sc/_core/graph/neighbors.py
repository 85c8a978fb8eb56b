"""Euclidean neighbours: exact, or with a measured recall where cells and dimensions are many."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _cluster, _parallel
from ..._utils._jit import i64, kernel, u64
from ..hashing import row_hashes
from .order import bisect
from .stacks import Stacks

#: The default k is lowered so that a graph has no more edges than this.
MAX_DEFAULT_EDGES = 500_000_000
#: Above this many points in this many dimensions, the search may miss this share of neighbours.
EXACT_UP_TO, _FEW_DIMENSIONS, _MISSED = 100_000, 8, 0.005
_LEAF = 512


def default_k(n_cells: int) -> int:
    """Return ⌈√N⌉, lowered where the cells are too few or the graph would be too large."""
    return max(1, min(math.isqrt(n_cells - 1) + 1, n_cells - 1, MAX_DEFAULT_EDGES // n_cells))


def nearest(
    points: NDArray[np.number], k: int, rng: np.random.Generator
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Return each point's `k` nearest other points and their distances, in no particular order.

    Ties at the k-th distance are broken at random, for each point anew.
    """
    # The median keeps whole-number coordinates whole, and a power of two keeps every digit.
    centred = points - np.median(points, axis=0).astype(np.float64)
    unit = 2.0 ** np.frexp(np.abs(centred).max())[1]
    scaled = np.ascontiguousarray(centred / unit, np.float32)
    stacks = Stacks.of(row_hashes(scaled), k, rng)
    places, bounds = bisect(scaled[stacks.searched], _LEAF, rng)
    order = stacks.searched[places]
    search = _Search.over(scaled[order], bounds, k, int(rng.integers(2**62)))
    if len(order) > EXACT_UP_TO and points.shape[1] > _FEW_DIMENSIONS:
        search = search.tuned(rng)

    index = np.empty((len(points), k), np.int32)
    distance = np.zeros((len(points), k), np.float32)
    found = _cluster.run(search, range(len(bounds) - 1), "Neighbours")
    for leaf, (near, far) in enumerate(found):
        rows = order[bounds[leaf] : bounds[leaf + 1]]
        index[rows], distance[rows] = stacks.spread(order.take(near), rng), far * np.float32(unit)
    stacks.link(index, rng)
    return index, distance


def nearest_within(
    points: NDArray[np.floating],
    part: NDArray[np.integer],
    k: int | None,
    rng: np.random.Generator,
    search: Callable[..., tuple[NDArray[np.int32], NDArray[np.float32]]] = nearest,
) -> sparse.csr_matrix:
    """Return the distances to the `k` nearest of each point's own part; by default its own k."""
    sizes = np.bincount(part)
    ks = np.minimum([k or default_k(size) for size in sizes.tolist()], sizes - 1)
    ks = ks if k else np.minimum(ks, default_k(len(points)))
    indptr = np.concatenate([[0], np.cumsum(ks[part])])
    index, distance = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    by_part = np.split(np.argsort(part, kind="stable").astype(np.int32), np.cumsum(sizes)[:-1])
    for members, own_k in zip(by_part, ks.tolist(), strict=True):
        if own_k:
            near, far = search(points[members], own_k, rng)
            places = indptr[members, None] + np.arange(own_k)
            index[places], distance[places] = members[near], far
    return sparse.csr_matrix((distance, index, indptr), (len(points), len(points)))


def as_graph(index: NDArray[np.int32], distance: NDArray[np.float32]) -> sparse.csr_matrix:
    """Wrap cells × k arrays of neighbours and distances as a CSR matrix, without a copy."""
    n, k = index.shape
    return sparse.csr_matrix((distance.ravel(), index.ravel(), np.arange(n + 1) * k), (n, n))


@dataclass
class _Search:
    """Finds the neighbours of one leaf's points, looking only at leaves that can hold any."""

    points: NDArray[np.float32]
    bounds: NDArray[np.int64]
    centres: NDArray[np.float32]
    #: reach[a, b]: how far leaf b's points stick out from its centre towards leaf a's centre.
    reach: NDArray[np.float32]
    k: int
    seed: int
    #: A leaf is also passed over where its excess (see `_gaps`) is this many k-th distances.
    patience: float = np.inf

    @classmethod
    def over(
        cls, points: NDArray[np.float32], bounds: NDArray[np.int64], k: int, seed: int
    ) -> _Search:
        leaves = np.split(points, bounds[1:-1])
        centres = np.array([leaf.mean(axis=0) for leaf in leaves])

        def reach(b: int) -> NDArray[np.float32]:
            towards = _unit_rows(centres - centres[b])
            return np.asarray(((leaves[b] - centres[b]) @ towards.T).max(axis=0))

        reaches = np.column_stack(list(_parallel.run(reach, range(len(leaves)))))
        return cls(points, bounds, centres, reaches, k, seed)

    def tuned(self, rng: np.random.Generator) -> _Search:
        """Return the fastest search that finds nearly all exact neighbours of some leaves."""

        def needed(leaf: int) -> NDArray[np.float32]:
            near, far = self(leaf)
            leaves = np.searchsorted(self.bounds, near, "right") - 1
            apart, excess = self._along(leaf)
            _gaps(apart, np.full_like(apart, 1e30), np.float32(1), excess)
            excess = np.take_along_axis(excess.T, leaves, axis=1)
            return np.ravel(excess / far.max(axis=1, keepdims=True).clip(1e-18))

        some = rng.choice(len(self.centres), min(32, len(self.centres)), replace=False)
        ratios = np.concatenate(list(_parallel.run(needed, some.tolist())))
        return replace(self, patience=max(float(np.quantile(ratios, 1 - _MISSED)), 0.1))

    def __call__(self, leaf: int) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
        apart, gap = self._along(leaf)
        _gaps(apart, self.reach[leaf], np.float32(1 / self.patience), gap)
        visit, centre = np.argsort(apart, kind="stable"), self.centres[leaf]
        return _search(self.points, self.bounds, leaf, centre, visit, gap, self.k, self.seed)

    def _along(self, leaf: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return each centre's distance from this one, and how far each query lies towards it."""
        offsets = self.centres - self.centres[leaf]
        queries = self.points[self.bounds[leaf] : self.bounds[leaf + 1]] - self.centres[leaf]
        return np.linalg.norm(offsets, axis=1), _unit_rows(offsets) @ queries.T


@kernel
def _gaps(
    apart: NDArray[np.float32],
    reach: NDArray[np.float32],
    haste: np.float32,
    along: NDArray[np.float32],
) -> None:
    """Replace `along` by the distance from each query within which a leaf is not searched.

    Along the line between two centres, no point of the leaf can be nearer than the first term. The
    second is a guess from the *excess*: the root of how much further, in squares, the leaf's centre
    is from the query than that of the query's own leaf.
    """
    for leaf in range(u64(len(apart))):
        edge = np.float32(1 - 1e-5) * apart[leaf] - reach[leaf]
        for q in range(u64(along.shape[1])):
            squares = apart[leaf] * (apart[leaf] - np.float32(2) * along[leaf, q])
            guess = haste * np.sqrt(max(squares, np.float32(0)))
            along[leaf, q] = max(edge - along[leaf, q], guess)


def _unit_rows(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, np.float32(1e-18)))


@kernel
def _search(
    points: NDArray[np.float32],
    bounds: NDArray[np.int64],
    leaf: int,
    centre: NDArray[np.float32],
    visit: NDArray[np.int64],
    gap: NDArray[np.float32],
    k: int,
    seed: int,
) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """Screen candidates by a matrix product, and choose among them by their exact distances."""
    start, n, n_dims = bounds[leaf], bounds[leaf + 1] - bounds[leaf], points.shape[1]
    room = 2 * k + _LEAF + 2
    kept, key = np.empty((n, room), np.uint32), np.empty((n, room), np.int64)
    n_kept, n_keyed = np.zeros(n, np.int64), np.zeros(n, np.int64)
    radius2 = np.full(n, np.inf, np.float32)
    spare = np.empty((2, room), np.int64)

    # With rows (−2q, 1) and (x, |x|²), a product gives |q − x|² − |q|². Both squares are taken a
    # little small, so that rounding never screens out a true neighbour.
    shrink = np.float32(1 - 4e-7 * (n_dims + 8))
    left, right = np.ones((n, n_dims + 1), np.float32), np.empty((_LEAF, n_dims + 1), np.float32)
    asking, own_square = np.empty(n, np.int64), np.empty(n, np.float32)
    products, words = np.empty(64 * _LEAF, np.float32), np.empty(_LEAF // 4 + 1, np.uint64)

    for other in visit:
        n_asking = 0
        for q in range(n):
            asking[n_asking] = q
            n_asking += gap[other, q] <= 0 or gap[other, q] ** 2 <= radius2[q]
        first, size = bounds[other], bounds[other + 1] - bounds[other]
        for x in range(u64(size if n_asking else 0)):
            square = np.float32(0)
            for d in range(u64(n_dims)):
                right[x, d] = points[u64(first) + x, d] - centre[d]
                square += right[x, d] ** 2
            right[x, n_dims] = shrink * square

        for batch in range(0, n_asking, 64):
            m = min(64, n_asking - batch)
            for a in range(m):
                square = np.float32(0)
                for d in range(u64(n_dims)):
                    offset = points[u64(start + asking[batch + a]), d] - centre[d]
                    left[a, d] = np.float32(-2) * offset
                    square += offset**2
                own_square[a] = shrink * square
            product = products[: m * size].reshape(m, size)
            np.dot(left[:m], right[:size].T, product)
            for a in range(m):
                q = asking[batch + a]
                limit = radius2[q] - own_square[a]
                count = _screen(product[a], limit, first, kept[q], n_kept[q], words)
                n_kept[q] = count
                if count > 2 * k:
                    radius2[q] = _keep_nearest(
                        points, start + q, kept[q], key[q], n_keyed[q], count, k, seed, spare
                    )
                    n_kept[q] = n_keyed[q] = k

    near, far = np.empty((n, k), np.uint32), np.empty((n, k), np.float32)
    for q in range(n):
        _keep_nearest(points, start + q, kept[q], key[q], n_keyed[q], n_kept[q], k, seed, spare)
        for j in range(k):
            near[q, j] = kept[q, j]
            far[q, j] = np.sqrt(np.int32(key[q, j] >> 32).view(np.float32))
    return near, far


@kernel
def _screen(
    values: NDArray[np.float32],
    limit: np.float32,
    first: int,
    kept: NDArray[np.uint32],
    count: int,
    words: NDArray[np.uint64],
) -> int:
    """Append `first` plus the places of the `values` that are at most `limit`.

    Few pass, so the comparisons are laid out as bytes, and empty words of eight are passed over.
    """
    n_words, passing = (len(values) + 7) // 8, words.view(np.uint8)
    words[n_words - 1] = 0
    for x in range(u64(len(values))):
        passing[x] = values[x] <= limit
    filled, n_filled = words[n_words:], u64(0)
    for word in range(u64(n_words)):
        filled[n_filled] = word
        n_filled += u64(words[word] != 0)
    for i in range(n_filled):
        for byte in range(u64(8)):
            x = u64(8) * filled[i] + byte
            kept[u64(count)] = u64(first) + x
            count += passing[x]
    return count


@kernel
def _keep_nearest(
    points: NDArray[np.float32],
    query: int,
    kept: NDArray[np.uint32],
    key: NDArray[np.int64],
    n_keyed: int,
    count: int,
    k: int,
    seed: int,
    spare: NDArray[np.int64],
) -> np.float32:
    """Move the `k` nearest candidates to the front, and return the k-th's squared distance.

    A key holds the squared distance above 32 bits that are random, and distinct for one query.
    """
    salt = (seed + query) * 0x2545F4914F6CDD1D
    salt ^= salt >> 29
    for j in range(u64(n_keyed), u64(count)):
        square = np.float32(0)
        for d in range(u64(points.shape[1])):
            square += (points[kept[j], d] - points[u64(query), d]) ** 2
        if kept[j] == query:
            square = np.float32(np.inf)
        lot = ((np.int64(kept[j]) + salt) * 0x9E3779B1) & 0xFFFFFFFF
        lot = ((lot ^ (lot >> 15)) * 0x85EBCA6B) & 0xFFFFFFFF
        key[j] = (np.int64(np.float32(square).view(np.int32)) << 32) | lot

    kth = _select(key, count, k - 1, spare)
    at = u64(0)
    for j in range(u64(count)):
        key[at], kept[at] = key[j], kept[j]
        at += u64(key[j] <= kth)
    return np.int32(kth >> 32).view(np.float32)


@kernel
def _select(keys: NDArray[np.int64], n: int, rank: int, spare: NDArray[np.int64]) -> np.int64:
    """Return the key of that `rank` among `n` distinct ones: quickselect without branches."""
    for i in range(u64(n)):
        spare[0, i] = keys[i]
    side = u64(0)
    while True:
        a, b, c = spare[side, n // 4], spare[side, n // 2], spare[side, 3 * n // 4]
        pivot = max(min(a, b), min(max(a, b), c))
        below = 0
        for i in range(u64(n)):
            below += spare[side, i] < pivot
        if below == rank:
            return np.int64(pivot)
        sign = 1 if rank < below else -1
        at, into = u64(0), u64(1) - side
        for i in range(u64(n)):
            spare[into, at] = spare[side, i]
            at += u64(sign * (spare[side, i] - pivot) < 0)
        rank -= 0 if rank < below else below + 1
        side, n = into, i64(at)
