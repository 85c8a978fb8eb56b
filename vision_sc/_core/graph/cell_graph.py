"""A weighted graph of cells, and sums over its edges. They are read where they are stored."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..._utils._instructions import on_stack, prefetch
from ..._utils._jit import kernel, u64
from ..stats.ranks import WIDTH
from . import geary
from .order import graph_order
from .weights import edges

#: Sums that need each edge's reverse are exact up to this many edges, and beyond that are taken
#: over the cells of about so many, with at least so many cells of each stratum.
_PAIRED_EDGES, _PAIRED_CELLS = 4_000_000, 256
#: The ranks at the far end of an edge are asked for this many edges before they are needed.
_AHEAD = 24


class Pairs(NamedTuple):
    """Edges i → j, for sums over the pairs of cells.

    With s = w_ij + w_ji, Σ s · f over the ordered pairs is Σ `share` · f over these edges, for any
    f that is symmetric in i and j.
    """

    i: NDArray[np.integer]
    j: NDArray[np.integer]
    s: NDArray[np.float64]
    share: NDArray[np.float64]


@dataclass(frozen=True)
class CellGraph:
    """Weights W with no diagonal, of which only the edges within a stratum count."""

    weights: sparse.csr_matrix
    #: The cells, with neighbours next to each other. Work in this order finds them in the cache.
    order: NDArray[np.int64]
    #: Each cell's stratum, within which values are ranked and permuted, or -1 if it is excluded.
    strata: NDArray[np.int32]
    #: Σ_j (w_ij + w_ji) of each cell.
    degree: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        weights: sparse.csr_matrix,
        cells: NDArray[np.bool_] | None = None,
        strata: NDArray[np.integer] | None = None,
        order: NDArray[np.int64] | None = None,
    ) -> CellGraph:
        """Take a graph in which `cells` take part, by default all."""
        codes = np.zeros(weights.shape[0], np.int32) if strata is None else strata.astype(np.int32)
        codes = codes if cells is None else np.where(cells, codes, np.int32(-1))
        order = graph_order(weights) if order is None else order
        return cls(weights, order, codes, _degrees(weights, codes))

    def among(self, cells: NDArray[np.bool_]) -> CellGraph:
        """Return the graph without the cells that are not among `cells`."""
        if cells[self.cells].all():
            return self
        codes = np.where(cells, self.strata, np.int32(-1))
        return replace(self, strata=codes, degree=_degrees(self.weights, codes))

    @cached_property
    def cells(self) -> NDArray[np.bool_]:
        return self.strata >= 0

    @cached_property
    def n(self) -> int:
        return int(self.cells.sum())

    @cached_property
    def position(self) -> NDArray[np.uint32]:
        """Each cell's row in a packed block."""
        return np.arange(len(self.strata), dtype=np.uint32)

    def c_prime(self, block: NDArray[np.int16]) -> NDArray[np.float64]:
        """Return 1 − Geary's C of each column of a packed block, which is 0 in excluded cells.

        Here no edge may join two strata.
        """
        products = _products(*edges(self.weights), self.order, block.ravel())
        return geary.c_prime(products, block, self.degree, self.n)

    def product(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Return Σ_j w_ij · values_j of each cell i that takes part, given one value for each."""
        x = np.zeros(len(self.strata))
        x[self.cells] = values
        # With one stratum, the excluded cells' zeros are enough.
        return self._sums(x, self.strata if self.strata.max() else None)

    def weight_of_alike(self, codes: NDArray[np.integer]) -> NDArray[np.float64]:
        """Return Σ w_ij over the cells j that have cell i's code, which must imply its stratum."""
        every = np.full(len(self.strata), -1, np.int32)
        every[self.cells] = codes
        return self._sums(None, every)

    def _sums(self, values: Any, codes: Any) -> NDArray[np.float64]:
        return _row_sums(*edges(self.weights), values, codes)[self.cells]

    def sample(self, n_cells: int, step: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return every `step`-th cell, but at least `n_cells` of each stratum.

        Also returns how many cells each stands for.
        """
        by_stratum = np.argsort(self.strata, kind="stable")[len(self.strata) - self.n :]
        sizes = np.bincount(self.strata[by_stratum])
        parts = np.split(by_stratum, np.cumsum(sizes)[:-1])
        drawn = [own[:: max(1, min(step, len(own) // n_cells))] for own in parts]
        counts = np.array(list(map(len, drawn)))
        return np.concatenate(drawn), np.repeat(sizes / np.maximum(counts, 1), counts)

    def pairs(self) -> Pairs:
        """Find the reverse of each edge, or of a sample of them: all would take a second graph."""
        weights = self.weights
        n_edges = int(np.diff(weights.indptr)[self.cells].sum())
        cells, stands_for = self.sample(_PAIRED_CELLS, -(-n_edges // _PAIRED_EDGES))
        into = weights[:, cells].tocsc()
        row, j, w, s = _with_reverses(*edges(weights), *edges(into), cells, self.strata)
        return Pairs(cells[row], j, s, 2 * w * stands_for[row])

    @cached_property
    def squares(self) -> float:
        """Σ (w_ij + w_ji)² over the pairs of cells."""
        pairs = self.pairs()
        return float(pairs.share @ pairs.s / 2)

    def permutation_sd(self, kurtosis: float) -> float:
        """Return the standard deviation of C′ over permutations (Cliff and Ord 1981)."""
        n, b = float(self.n), kurtosis
        s0, s1, s2 = self.degree.sum() / 2, self.squares, self.degree @ self.degree
        numerator = (
            (n - 1) * s1 * (n * n - 3 * n + 3 - (n - 1) * b)
            - (n - 1) * s2 * (n * n + 3 * n - 6 - (n * n - n + 2) * b) / 4
            + s0 * s0 * (n * n - 3 - (n - 1) ** 2 * b)
        )
        return float(np.sqrt(np.maximum(numerator, 0) / (n * (n - 2) * (n - 3) * s0 * s0)))


def _degrees(weights: sparse.csr_matrix, strata: NDArray[np.int32]) -> NDArray[np.float64]:
    arrays, n = edges(weights), len(strata)
    spans = _parallel.spans(n, -(-n // min(32, 1 + weights.nnz // 2_000_000)))
    parts = _parallel.run(lambda s: _add_ends(*arrays, strata, s.start, s.stop), spans, "Degrees")
    return np.asarray(sum(parts))


@kernel
def _products(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    data: NDArray[np.floating],
    order: NDArray[np.int64],
    block: NDArray[np.int16],
) -> NDArray[np.float64]:
    """Σ w_ij x_i x_j for each column of a flat packed block."""
    width, total = u64(WIDTH), np.zeros(WIDTH)
    near, last = numba.carray(on_stack(np.float32(0), WIDTH), WIDTH), u64(max(len(data) - 1, 0))
    for at, i in enumerate(order):
        # Rows in this order lie all over memory, and waiting for them would take most of the time.
        start, stop = u64(indptr[i]), u64(indptr[i + 1])
        to_next = u64(indptr[order[min(at + 1, len(order) - 1)]]) - stop
        to_later = u64(indptr[order[min(at + 2, len(order) - 1)]]) - start
        for v in range(width):
            near[v] = 0
        for e in range(start, stop):
            prefetch(indices, e + to_later)
            prefetch(data, e + to_later)
            soon = e + u64(_AHEAD)
            soon = np.uint32(indices[min(soon if soon < stop else soon + to_next, last)]) * width
            prefetch(block, soon)
            prefetch(block, soon + u64(WIDTH // 2))
            j, weight = np.uint32(indices[e]) * width, np.float32(data[e])
            for v in range(width):
                near[v] += weight * np.float32(block[j + v])
        for v in range(width):
            total[v] += near[v] * np.float32(block[u64(i) * width + v])
    return total


@kernel
def _add_ends(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    data: NDArray[np.floating],
    strata: NDArray[np.int32],
    start: int,
    stop: int,
) -> NDArray[np.float64]:
    """Add the weight of each edge of some cells to both its ends."""
    degree = np.zeros(len(strata))
    for i in range(start, stop):
        total, stratum = 0.0, strata[i]
        for e in range(u64(indptr[i]), u64(indptr[i + 1] if stratum >= 0 else 0)):
            j = np.uint32(indices[e])
            weight = np.float64(data[e]) * (strata[j] == stratum)
            degree[j] += weight
            total += weight
        degree[i] += total
    return degree


@kernel
def _row_sums(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    data: NDArray[np.floating],
    values: NDArray[np.float64] | None,
    codes: NDArray[np.int32] | None,
) -> NDArray[np.float64]:
    """Σ_j w_ij · values_j over the j with i's code. Numba compiles away what is `None`."""
    out = np.empty(len(indptr) - 1)
    for i in range(len(out)):
        total = 0.0
        for e in range(u64(indptr[i]), u64(indptr[i + 1])):
            j, term = np.uint32(indices[e]), np.float64(data[e])
            if values is not None:
                term *= values[j]
            if codes is not None:
                term *= codes[j] == codes[i]
            total += term
        out[i] = total
    return out


@kernel
def _with_reverses(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    data: NDArray[np.floating],
    into_indptr: NDArray[np.int64],
    sources: NDArray[np.integer],
    into_data: NDArray[np.floating],
    cells: NDArray[np.intp],
    strata: NDArray[np.int32],
) -> tuple[Any, Any, Any, Any]:
    """List the edges i → j of `cells` within their strata: i's place, j, w_ij and w_ij + w_ji."""
    room, at = (indptr[cells + 1] - indptr[cells]).sum(), 0
    place, end = np.empty(room, np.int32), np.empty(room, np.int32)
    w, s, back = np.empty(room), np.empty(room), np.zeros(len(strata))
    for row, i in enumerate(cells):
        for e in range(into_indptr[row], into_indptr[row + 1]):
            back[sources[e]] = into_data[e]
        for e in range(indptr[i], indptr[i + 1]):
            j = indices[e]
            place[at], end[at], w[at], s[at] = row, j, data[e], data[e] + back[j]
            at += strata[j] == strata[i]
        for e in range(into_indptr[row], into_indptr[row + 1]):
            back[sources[e]] = 0
    return place[:at], end[:at], w[:at], s[:at]
