"""A symmetric graph on pools of cells, which stands for the cells' own graph in tests of genes.

Each pair of cells gets the mean weight between their two pools. A sum over the edges of that graph
needs only each pool's total of a gene, so it can be gathered in one pass over any number of cells.
With one cell in each pool, it is the cells' own graph.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel, _progress
from ..._utils._jit import kernel, u64
from ..graph.order import graph_order
from ..graph.weights import edges

#: Values are multiplied by the graph this many columns at a time.
WIDTH = 64
#: Rounds in which every cell may move to another pool, once all have one.
_REFINEMENTS = 2


@dataclass(frozen=True)
class PooledGraph:
    """The weights between cells, by their pools. No edge joins two strata."""

    #: The pool of each cell, or -1 for an excluded cell.
    pool: NDArray[np.int32]
    #: The number of cells in each pool, and their stratum.
    sizes: NDArray[np.float64]
    stratum: NDArray[np.intp]
    #: The weight between a cell of one pool and a cell of a later one.
    upper: sparse.csr_matrix
    #: The weight between two cells of the same pool.
    inner: float

    @classmethod
    @_progress.step("Pooling the graph")
    def of(
        cls, weights: sparse.csr_matrix, strata: NDArray[np.intp], n_pools: int | None, seed: int
    ) -> PooledGraph:
        """Group the cells in about `n_pools` pools, or with `None` leave each on its own.

        `strata` numbers each cell's stratum, with -1 for the cells to exclude.
        """
        if n_pools is None:
            order = graph_order(weights)  # neighbours that sit together share the cache
            order = order[strata[order] >= 0]
            pool = np.full(len(strata), -1, np.int32)
            pool[order] = np.arange(len(order))
        else:
            pool = _grow_pools(weights, strata, n_pools, np.random.default_rng(seed))
        members = np.argsort(pool, kind="stable")[np.count_nonzero(pool < 0) :]
        sizes = np.bincount(pool[members])
        bounds = np.concatenate([[0], np.cumsum(sizes)])
        stratum = strata[members[bounds[:-1]]]

        def rows(span: slice) -> sparse.csr_matrix:
            own = bounds[span.start : span.stop + 1]
            parts = _add_edges(*edges(weights), pool, stratum, members, own)
            return sparse.csr_matrix(parts, (span.stop - span.start, len(sizes)))

        sums = sparse.vstack(list(_parallel.run(rows, _parallel.spans(len(sizes), 512))), "csr")
        inner = sums.diagonal().sum(dtype=np.float64) / max(sizes @ (sizes - 1), 1)
        upper = sparse.csr_matrix(sparse.triu(sums + sums.T, 1))
        upper.data /= 2 * np.repeat(sizes, np.diff(upper.indptr)) * sizes[upper.indices]
        return cls(pool, sizes.astype(np.float64), stratum, upper, float(inner))

    @property
    def is_exact(self) -> bool:
        return bool(self.sizes.max() == 1)

    @cached_property
    def total(self) -> float:
        """The sum of the weights over all ordered pairs of different cells."""
        return float(self.sizes @ self.degrees())

    def quadratic(self, totals: NDArray[np.float32]) -> NDArray[np.float64]:
        """Return Σ w_ij x_i x_j for each of `WIDTH` columns of the pools' totals of x.

        A cell counts as its own neighbour here, with the weight `inner`.
        """
        half = _multiply(*edges(self.upper), np.float32(self.inner / 2), totals)
        return 2 * _column_products(totals, half)

    def product(self, totals: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return Σ_j w_ij x_j for a cell i of each pool, with :meth:`quadratic`'s weights."""
        out, half = np.empty(totals.shape, np.float32), np.float32(self.inner / 2)
        for span in _parallel.spans(totals.shape[1], WIDTH):
            width = span.stop - span.start
            x = np.zeros((len(totals), WIDTH), np.float32)
            x[:, :width] = totals[:, span]
            upper, lower = (_multiply(*edges(w), half, x) for w in (self.upper, self._lower))
            np.add(upper[:, :width], lower[:, :width], out=out[:, span])
        return out

    def by_stratum(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Sum one value of each pool over each stratum."""
        return np.asarray(np.bincount(self.stratum, values), np.float64)

    def degrees(self, power: int = 1, of: NDArray[np.float64] | float = 1) -> NDArray[np.float64]:
        """Return Σ_j w_ij^`power` · `of`_j over the other cells j, for a cell i of each pool."""
        upper, totals = self.upper, self.sizes * of
        parts = upper.data.astype(np.float64) ** power, upper.indices, upper.indptr
        raised = sparse.csr_matrix(parts, upper.shape)
        return np.asarray(raised @ totals + raised.T @ totals + self.inner**power * (totals - of))

    def triangles(self) -> NDArray[np.float64]:
        """Estimate each stratum's trace of the centred weights cubed, by Hutchinson's method."""
        sizes, n = self.sizes[:, None].astype(np.float32), self.by_stratum(self.sizes)
        strata = sparse.csr_matrix((self.sizes, (self.stratum, np.arange(len(sizes)))))

        def centred(values: NDArray[np.float32]) -> NDArray[np.float32]:
            means = (strata @ values / n[:, None]).astype(np.float32)
            return np.asarray(values - means[self.stratum])

        def spread(values: NDArray[np.float32]) -> NDArray[np.float32]:
            return centred(self.product(sizes * values) - np.float32(self.inner) * values)

        signs = np.random.default_rng(0).choice([-1, 1], (len(sizes), WIDTH))
        once = spread(centred((signs / np.sqrt(sizes)).astype(np.float32)))
        between = self.by_stratum((sizes * once * spread(once)).mean(axis=1))
        # A contrast of cells inside one pool is an eigenvector, with the eigenvalue -inner.
        return between - self.inner**3 * self.by_stratum(self.sizes - 1)

    @cached_property
    def _lower(self) -> sparse.csr_matrix:
        return self.upper.T.tocsr()


def _grow_pools(
    weights: sparse.csr_matrix, strata: NDArray[np.intp], n_pools: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """Grow pools from random cells: each cell joins the pool that it has most weight to, per cell.

    Cells that no pool reaches, as in a small part of the graph, are pooled with their neighbours.
    """
    cells, arrays = np.flatnonzero(strata >= 0), edges(weights)
    pool = np.full(len(strata), -1, np.int32)
    pool[rng.choice(cells, n_pools, replace=False)] = np.arange(n_pools)

    def move(movers: NDArray[np.intp]) -> None:
        # The added cells keep a pool from being torn apart by smaller ones.
        sizes = np.bincount(pool[pool >= 0], minlength=n_pools) + len(cells) / n_pools / 4
        chosen = _parallel.run(
            lambda span: _best_pools(*arrays, strata, pool, sizes, movers[span]),
            _parallel.spans(len(movers), 8192),
            "Pools",
        )
        pool[movers] = np.concatenate(list(chosen))

    waiting = cells[pool[cells] < 0]
    while len(waiting):
        move(waiting)
        if (pool[waiting] < 0).all():
            break
        waiting = waiting[pool[waiting] < 0]
    for _ in range(_REFINEMENTS):
        move(cells)

    left = cells[pool[cells] < 0]
    if len(left):
        part = sparse.csgraph.connected_components(weights[left][:, left], directed=False)[1]
        left = left[np.lexsort((part, strata[left]))]
        run = np.arange(len(left)) * n_pools // len(cells)
        pool[left] = n_pools + run + strata[left]  # both rise, so no pool spans two strata
    pool[cells] = np.unique(pool[cells], return_inverse=True)[1]
    return pool


@kernel
def _best_pools(
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    data: NDArray[np.float32],
    strata: NDArray[np.intp],
    pool: NDArray[np.int32],
    sizes: NDArray[np.floating],
    cells: NDArray[np.intp],
) -> NDArray[np.int32]:
    """Return the pool with the most weight per member from each cell, or else the cell's own."""
    best, total = pool[cells], np.zeros(len(sizes), np.float32)
    met = np.empty(len(sizes) + 1, np.uint32)
    for at, i in enumerate(cells):
        n_met = u64(0)
        for e in range(u64(indptr[i]), u64(indptr[i + 1])):
            j = u64(indices[e])
            if pool[j] >= 0 and strata[j] == strata[i] and data[e] > 0:
                met[n_met] = pool[j]
                n_met += u64(total[u64(pool[j])] == 0)
                total[u64(pool[j])] += data[e]
        most = 0.0
        for other in met[:n_met]:
            density = total[other] / (sizes[other] - (other == pool[i]))
            if density > most:
                most, best[at] = density, other
            total[other] = 0
    return best


@kernel
def _add_edges(
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    data: NDArray[np.float32],
    pool: NDArray[np.int32],
    stratum: NDArray[np.intp],
    members: NDArray[np.intp],
    bounds: NDArray[np.int64],
) -> tuple[Any, Any, Any]:
    """Sum the weights from some pools to every pool of their stratum, as rows in CSR form."""
    n_edges = 0
    for i in members[bounds[0] : bounds[-1]]:
        n_edges += indptr[i + 1] - indptr[i]
    room = min(n_edges, (len(bounds) - 1) * len(stratum)) + 1
    sums, targets = np.empty(room, np.float32), np.empty(room, np.int32)
    starts, total, at = np.zeros(len(bounds), np.int32), np.zeros(len(stratum)), u64(0)
    for row in range(len(bounds) - 1):
        for i in members[bounds[row] : bounds[row + 1]]:
            for e in range(u64(indptr[i]), u64(indptr[i + 1])):
                other = pool[u64(indices[e])]
                if other >= 0 and stratum[u64(other)] == stratum[pool[i]] and data[e] > 0:
                    targets[at] = other
                    at += u64(total[u64(other)] == 0)
                    total[u64(other)] += data[e]
        for e in range(u64(starts[row]), at):
            sums[e], total[targets[e]] = total[targets[e]], 0
        starts[row + 1] = at
    return sums[:at].copy(), targets[:at].copy(), starts


@kernel
def _multiply(
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    data: NDArray[np.float32],
    diagonal: np.float32,
    x: NDArray[np.float32],
) -> NDArray[np.float32]:
    """Return a CSR matrix, with `diagonal` added, times `x`, which has `WIDTH` columns."""
    out = np.empty_like(x)
    width, flat, total = u64(WIDTH), x.ravel(), np.empty(WIDTH, np.float32)
    for i in range(u64(len(out))):
        for v in range(width):
            total[v] = diagonal * flat[i * width + v]
        e, end = u64(indptr[i]), u64(indptr[i + u64(1)])
        while e + u64(4) <= end:  # four edges at a time, so that the sums are seldom stored
            a, b = u64(indices[e]) * width, u64(indices[e + u64(1)]) * width
            c, d = u64(indices[e + u64(2)]) * width, u64(indices[e + u64(3)]) * width
            wa, wb, wc, wd = data[e], data[e + u64(1)], data[e + u64(2)], data[e + u64(3)]
            for v in range(width):
                total[v] += (
                    wa * flat[a + v] + wb * flat[b + v] + wc * flat[c + v] + wd * flat[d + v]
                )
            e += u64(4)
        for last in range(e, end):
            a, wa = u64(indices[last]) * width, data[last]
            for v in range(width):
                total[v] += wa * flat[a + v]
        for v in range(width):
            out[i, v] = total[v]
    return out


@kernel
def _column_products(a: NDArray[np.float32], b: NDArray[np.float32]) -> NDArray[np.float64]:
    total = np.zeros(WIDTH)
    for i in range(u64(len(a))):
        for v in range(u64(WIDTH)):
            total[v] += a[i, v] * b[i, v]
    return total
