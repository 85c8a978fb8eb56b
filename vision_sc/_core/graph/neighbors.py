"""Euclidean neighbours: exact, or with a measured recall where cells and dimensions are many."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _cluster, _parallel, _progress
from ..._utils._jit import kernel, u64
from ..hashing import row_hashes
from .leaves import LEAF, Leaves, search
from .order import bisect
from .stacks import Stacks

#: The default k is lowered so that a graph has no more edges than this.
MAX_DEFAULT_EDGES = 500_000_000
#: Above this many points in this many dimensions, the search may miss this share of neighbours.
EXACT_UP_TO, _FEW_DIMENSIONS, _MISSED = 100_000, 8, 0.005


def default_k(n_cells: int) -> int:
    """Return ⌈√N⌉, lowered where the cells are too few or the graph would be too large."""
    return max(1, min(math.isqrt(n_cells - 1) + 1, n_cells - 1, MAX_DEFAULT_EDGES // n_cells))


@_progress.step("Graph")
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
    places, bounds = bisect(scaled[stacks.searched], LEAF, rng)
    order = stacks.searched[places]
    of_leaf = _Search.over(scaled[order], bounds, k, int(rng.integers(2**62)))
    if len(order) > EXACT_UP_TO and points.shape[1] > _FEW_DIMENSIONS:
        of_leaf = of_leaf.tuned(rng)

    index = np.empty((len(points), k), np.int32)
    distance = np.zeros((len(points), k), np.float32)
    found = _cluster.run(of_leaf, range(len(bounds) - 1), "Neighbours")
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
    find: Callable[..., tuple[NDArray[np.int32], NDArray[np.float32]]] = nearest,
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
            near, far = find(points[members], own_k, rng)
            for rows in _parallel.spans(len(members), 4096):  # `places` outweighs the graph
                places = indptr[members[rows], None] + np.arange(own_k)
                index[places], distance[places] = members[near[rows]], far[rows]
    return sparse.csr_matrix((distance, index, indptr), (len(points), len(points)))


def as_graph(index: NDArray[np.int32], distance: NDArray[np.float32]) -> sparse.csr_matrix:
    """Wrap cells × k arrays of neighbours and distances as a CSR matrix, without a copy."""
    n, k = index.shape
    return sparse.csr_matrix((distance.ravel(), index.ravel(), np.arange(n + 1) * k), (n, n))


@dataclass
class _Search:
    """Finds the neighbours of one leaf's points, looking only at leaves that can hold any."""

    leaves: Leaves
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
        return cls(Leaves.of(points, bounds), centres, reaches, k, seed)

    def tuned(self, rng: np.random.Generator) -> _Search:
        """Return the fastest search that finds nearly all exact neighbours of some leaves."""

        def needed(leaf: int) -> NDArray[np.float32]:
            near, far = self(leaf)
            leaves = np.searchsorted(self.leaves.bounds, near, "right") - 1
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
        queries, visit = self.leaves.points(leaf), np.argsort(apart, kind="stable")
        return search(self.leaves, queries, self.leaves.bounds[leaf], visit, gap, self.k, self.seed)

    def _along(self, leaf: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return each centre's distance from this one, and how far each query lies towards it."""
        offsets = self.centres - self.centres[leaf]
        queries = self.leaves.points(leaf) - self.centres[leaf]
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
