"""The smooth functions on a graph of cells: its leading eigenvectors, found on pools of cells.

The cells are gathered in a few hundred pools of neighbours, and the functions are constant in each
pool. So a gene is projected on all of them by one addition for each cell that expresses it, and the
eigenproblem does not grow with the cells. It is solved whole, so many pieces do no harm.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..._utils import _parallel, _progress
from ..._utils._jit import kernel, u64
from .weights import edges

#: The number of pools, if there are as many cells. Each stratum has at least `_FEWEST_POOLS`.
_POOLS, _FEWEST_POOLS = 768, 16
#: So many functions are kept for each stratum, but in all no fewer and no more than these.
_PER_STRATUM, _FUNCTIONS = 16, (128, 512)
#: Pools are found on a sample of the edges: so many a cell, or so many in all if that is more.
_EDGES_PER_CELL, _EDGES = 16, 500_000


@dataclass(frozen=True)
class SmoothBasis:
    """Functions that are orthogonal over the cells and sum to 0 in each stratum."""

    #: Each cell's pool, or -1 if it is excluded.
    pool: NDArray[np.int32]
    #: Each pool's stratum, counted from 0.
    strata: NDArray[np.intp]
    #: Pools × functions, the smoothest first. A function's sum of squares over the cells is its
    #: eigenvalue squared, so that rough ones count less.
    values: NDArray[np.float64]

    @classmethod
    @_progress.step("Smooth functions")
    def of(
        cls,
        weights: sparse.csr_matrix,
        cells: NDArray[np.bool_],
        strata: NDArray[np.integer] | None = None,
    ) -> SmoothBasis:
        """Find the basis among `cells`. Edges between two `strata` (a code a cell) do not count."""
        codes = np.full(len(cells), -1)
        codes[cells] = 0 if strata is None else np.unique(strata[cells], return_inverse=True)[1]
        graph = _sample_edges(weights, codes)
        pool = _pools(graph, codes)
        inside = np.flatnonzero(cells)
        members = sparse.csr_matrix(
            (np.ones(len(inside)), (inside, pool[inside])), (len(cells), pool.max() + 1)
        )
        coarse, sizes = (members.T @ (graph @ members)).tocsr(), np.bincount(pool[inside])
        of_pool = np.zeros(len(sizes), np.intp)
        of_pool[pool[inside]] = codes[inside]

        parts = [np.flatnonzero(of_pool == code) for code in range(codes.max() + 1)]
        solved = _parallel.run(
            lambda own: _eigenvectors(coarse[own][:, own].toarray(), sizes[own]), parts
        )
        found = list(solved)
        eigenvalues = np.concatenate([values for values, _ in found])
        kept = np.argsort(-eigenvalues, kind="stable")[
            : np.clip(_PER_STRATUM * len(parts), *_FUNCTIONS)
        ]
        vectors = sparse.block_diag([sparse.coo_matrix(v) for _, v in found], "csc")[
            :, kept
        ].toarray()
        values = np.empty_like(vectors)
        values[np.concatenate(parts)] = vectors * eigenvalues[kept]
        return cls(pool, of_pool, values)

    @cached_property
    def sizes(self) -> NDArray[np.float64]:
        """The number of cells in each pool."""
        return np.bincount(self.pool + 1)[1:].astype(np.float64)

    @cached_property
    def stratum(self) -> NDArray[np.intp]:
        """Each cell's stratum, or -1 if it is excluded."""
        return np.append(self.strata, -1)[self.pool]

    @property
    def n_strata(self) -> int:
        return int(self.strata.max()) + 1


def _eigenvectors(
    coarse: NDArray[np.float64], sizes: NDArray[np.integer]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the positive eigenvalues of a graph of pools, less the constant's, and vectors."""
    scale = 1 / np.sqrt(np.maximum(coarse.sum(axis=1), 1e-30))
    constant = np.sqrt(sizes / sizes.sum())
    walk = coarse * scale * scale[:, None]
    walk -= np.outer(walk @ constant, constant)
    walk -= np.outer(constant, constant @ walk)
    values, vectors = np.linalg.eigh(walk)
    return values[values > 1e-3], vectors[:, values > 1e-3] / np.sqrt(sizes)[:, None]


def _sample_edges(weights: sparse.csr_matrix, codes: NDArray[np.int64]) -> sparse.csr_matrix:
    most = max(_EDGES_PER_CELL, _EDGES // len(codes))
    parts = _thin(*edges(weights), codes, most)
    graph = sparse.csr_matrix(parts, weights.shape)
    return (graph + graph.T).tocsr()


def _pools(graph: sparse.csr_matrix, codes: NDArray[np.int64]) -> NDArray[np.int32]:
    """Grow pools from random cells, and then move each cell to the pool that suits it best."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    size = -(-len(order) // _POOLS)
    parts = [order[codes[order] == code] for code in range(codes.max() + 1)]
    seeds = np.concatenate(
        [own[: max(len(own) * _POOLS // len(order), _FEWEST_POOLS)] for own in parts]
    )
    arrays = edges(graph)
    pool = _grow(*arrays[:2], seeds)

    # Pieces of the graph that hold no seed are small. They are packed into pools of their own.
    if len(left := order[pool[order] < 0]):
        piece = connected_components(graph[left][:, left], directed=False)[1]
        by_piece = np.lexsort((piece, codes[left]))
        left, piece = left[by_piece], piece[by_piece]
        _, first, which = np.unique(piece, return_index=True, return_inverse=True)
        packs = codes[left] * len(left) + first[which] // size
        pool[left] = len(seeds) + np.unique(packs, return_inverse=True)[1]
    _refine(*arrays, pool, order, 3)
    return pool


@kernel
def _thin(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    data: NDArray[np.float32],
    codes: NDArray[np.int64],
    most: int,
) -> tuple[Any, Any, Any]:
    """Keep at most `most` edges of each cell, evenly spaced, with the weight of those left out."""
    room = np.minimum(indptr[1:] - indptr[:-1], most).sum()
    kept, weights = np.empty(room, np.int32), np.empty(room, np.float32)
    bounds, at = np.zeros(len(indptr), np.int64), 0
    for i in range(len(codes)):
        n = indptr[i + 1] - indptr[i]
        step, shift = max(1.0, n / most), i * 0.6180339887498949 % 1
        for pick in range(min(n, most) if codes[i] >= 0 else 0):
            e = indptr[i] + min(int((pick + shift) * step), n - 1)
            if indices[e] != i and codes[indices[e]] == codes[i] and data[e] > 0:
                kept[at], weights[at] = indices[e], data[e] * step
                at += 1
        bounds[i + 1] = at
    return weights[:at], kept[:at], bounds


@kernel
def _grow(
    indptr: NDArray[np.int64], indices: NDArray[np.int32], seeds: NDArray[np.int64]
) -> NDArray[np.int32]:
    """Give each cell the seed that a breadth-first search from all of them reaches it from."""
    pool, queue = np.full(len(indptr) - 1, -1, np.int32), np.empty(len(indptr) - 1, np.int64)
    for number, seed in enumerate(seeds):
        pool[seed], queue[number] = number, seed
    head, tail = 0, len(seeds)
    while head < tail:
        i = queue[head]
        head += 1
        for j in indices[indptr[i] : indptr[i + 1]]:
            if pool[j] < 0:
                pool[j], queue[tail] = pool[i], j
                tail += 1
    return pool


@kernel
def _refine(
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    data: NDArray[np.float32],
    pool: NDArray[np.int32],
    order: NDArray[np.int64],
    n_rounds: int,
) -> None:
    """Move each cell to the pool whose cells it is, on average, most tied to. None is emptied."""
    sizes, tie = np.bincount(pool[order]), np.zeros(pool.max() + 1)
    for _ in range(n_rounds):
        for i in order:
            if sizes[pool[i]] == 1:
                continue
            own = range(u64(indptr[i]), u64(indptr[i + 1]))
            for e in own:
                tie[u64(pool[u64(indices[e])])] += data[e]
            sizes[pool[i]] -= 1
            best = 0.0
            for e in own:
                other = u64(pool[u64(indices[e])])
                if tie[other] > best * (sizes[other] + 1):
                    best, pool[i] = tie[other] / (sizes[other] + 1), other
                tie[other] = 0
            sizes[pool[i]] += 1
