"""A weighted graph of cells, laid out for Geary's C."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..._utils._jit import i64, kernel, u64
from . import geary
from .geary import Band
from .order import graph_order

#: One end of a band's edges lies in this many cells, whose ranks stay in the second-level cache.
_BAND = 2048


@dataclass(frozen=True)
class FoldedGraph:
    """One triangle of W + Wᵀ, with the cells reordered so that neighbours sit together."""

    #: Where each cell lies in the new order.
    position: NDArray[np.uint32]
    bands: list[Band]
    #: The rest describes the cells that take part: their number, Σ_j (w_ij + w_ji) of each in the
    #: new order, and Σ (w_ij + w_ji)² over their pairs.
    n: int
    degree: NDArray[np.float32]
    squares: float
    #: Each cell's stratum, if values are to be ranked within strata.
    strata: NDArray[np.integer] | None = None

    @classmethod
    def of(cls, weights: sparse.csr_matrix) -> FoldedGraph:
        """Fold a square matrix of weights. Its diagonal is ignored."""
        order = graph_order(weights)
        n = len(order)
        position = np.empty(n, np.uint32)
        position[order] = np.arange(n)
        edges = weights.indptr.astype(np.int64), weights.indices, weights.data, order, position
        lowest = _lowest_neighbour(*edges)

        def fold(span: slice) -> Band:
            cell, bounds, partners, sums = _fold(*edges, lowest, span.start, span.stop)
            return Band(span.start, cell, bounds, partners, sums, np.ones(len(cell), np.float32))

        bands = list(_parallel.run(fold, _parallel.spans(n, _BAND), "Folding the graph"))
        return cls(position, bands, n, np.empty(0, np.float32), 0).among(np.ones(n, bool))

    @cached_property
    def rounded(self) -> list[Band]:
        """The bands with 16-bit weights, which only the paper's random signatures need."""
        return list(_parallel.run(geary.rounded, self.bands))

    def among(self, cells: NDArray[np.bool_]) -> FoldedGraph:
        """Return the graph in which only `cells` take part. The others' ranks must then be 0."""
        inside = np.zeros(len(cells), np.float32)
        inside[self.position] = cells
        degree = np.zeros(len(cells))
        squares = sum(geary.add_degrees(band, inside, degree) for band in self.bands)
        return replace(self, n=int(cells.sum()), degree=degree.astype(np.float32), squares=squares)

    def c_prime(self, block: NDArray[np.int16], *, rounded: bool = False) -> NDArray[np.float64]:
        """Return 1 − Geary's C for each column of a packed block, and NaN for a constant one.

        Σ w_ij (x_i − x_j)² is taken as Σ degree_i x_i² − 2 Σ w_ij x_i x_j. With `rounded`, the
        last sum is taken in 16 bits, which moves C′ by under 10⁻⁴, or more if most values tie.
        """
        flat, bands = block.ravel(), self.rounded if rounded else self.bands
        products = np.sum([geary.products(band, flat) for band in bands], axis=0)
        squares, weighted = geary.squares(flat, self.degree)
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = (weighted - 2 * products) / (self.degree.sum(dtype=np.float64) * squares)
        return np.asarray(1 - (self.n - 1) * ratio)

    def product(
        self, values: NDArray[np.floating], codes: NDArray[np.integer], power: int = 1
    ) -> NDArray[np.float64]:
        """Return Σ_j (w_ij + w_ji)^`power` · values_j, over the cells j that have cell i's code."""
        x, code, out = np.empty(len(codes)), np.empty(len(codes), np.int64), np.zeros(len(codes))
        x[self.position], code[self.position] = values, codes
        for band in self.bands:
            geary.add_product(band, x, code, power, out)
        return out[self.position]

    def permutation_sd(self, kurtosis: float) -> float:
        """Return the exact standard deviation of C′ over permutations (Cliff and Ord 1981)."""
        n, b = float(self.n), kurtosis
        degree = self.degree.astype(np.float64)
        s0, s1, s2 = degree.sum() / 2, self.squares, degree @ degree
        numerator = (
            (n - 1) * s1 * (n * n - 3 * n + 3 - (n - 1) * b)
            - (n - 1) * s2 * (n * n + 3 * n - 6 - (n * n - n + 2) * b) / 4
            + s0 * s0 * (n * n - 3 - (n - 1) ** 2 * b)
        )
        return float(np.sqrt(np.maximum(numerator, 0) / (n * (n - 2) * (n - 3) * s0 * s0)))


@kernel
def _lowest_neighbour(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    _data: NDArray[np.float32],
    order: NDArray[np.int64],
    position: NDArray[np.uint32],
) -> NDArray[np.uint32]:
    lowest = np.empty(len(order), np.uint32)
    for i in range(len(order)):
        least = position[i]
        for e in range(u64(indptr[i]), u64(indptr[i + 1])):
            least = min(least, position[u64(indices[e])])
        lowest[position[i]] = least
    return lowest


@kernel
def _fold(
    indptr: NDArray[np.int64],
    indices: NDArray[np.integer],
    data: NDArray[np.float32],
    order: NDArray[np.int64],
    position: NDArray[np.uint32],
    lowest: NDArray[np.uint32],
    first: int,
    stop: int,
) -> tuple[Any, Any, Any, Any]:
    """Gather w_ab + w_ba for every b in `first:stop` and a > b, as the runs of a :class:`Band`."""
    n = len(order)
    # Sort the edges that leave the band by the cell they reach.
    offset = np.zeros(n + 2, np.int64)
    for b in range(first, stop):
        for e in range(u64(indptr[order[b]]), u64(indptr[order[b] + 1])):
            offset[position[u64(indices[e])] + u64(2)] += 1
    for a in range(n + 1):
        offset[a + 1] += offset[a]
    source, weight = np.empty(offset[n + 1], np.uint16), np.empty(offset[n + 1], np.float32)
    for b in range(first, stop):
        for e in range(u64(indptr[order[b]]), u64(indptr[order[b] + 1])):
            slot = position[u64(indices[e])] + u64(1)
            source[u64(offset[slot])], weight[u64(offset[slot])] = b - first, data[e]
            offset[slot] += 1

    cell, bounds, n_runs = np.empty(n, np.uint32), np.zeros(n + 1, np.uint32), 0
    partners = np.empty(2 * len(source) + 4 * _BAND, np.uint16)  # costs only where it is written
    weights = np.empty(len(partners), np.float32)
    total, touched = np.zeros(_BAND, np.float32), np.empty(_BAND + 1, np.uint16)
    inside = np.empty((indptr[1:] - indptr[:-1]).max() + 1, np.uint64)
    for a in range(first, n):
        limit, count = u64(min(a, stop) - first), u64(0)
        for e in range(u64(offset[a]), u64(offset[a + 1])):
            if source[e] < limit and weight[e] > 0:
                touched[count] = source[e]
                count += u64(total[source[e]] == 0)
                total[source[e]] += weight[e]
        if lowest[a] < stop:
            # Few of a's edges lead into this band. Listing them without a branch is far faster.
            n_inside = u64(0)
            for e in range(u64(indptr[order[a]]), u64(indptr[order[a] + 1])):
                inside[n_inside] = e
                n_inside += u64(u64(np.int64(position[u64(indices[e])]) - first) < limit)
            for e in inside[:n_inside]:
                local = u64(np.int64(position[u64(indices[e])]) - first)
                if data[e] > 0:
                    touched[count] = local
                    count += u64(total[local] == 0)
                    total[local] += data[e]
        if not count:
            continue
        used = u64(bounds[n_runs])
        if used + _BAND + 4 > len(partners):
            partners = np.concatenate((partners, np.zeros_like(partners)))
            weights = np.concatenate((weights, np.zeros_like(weights)))
        for t in range(count):
            partners[used + t] = touched[t]
            weights[used + t] = -total[touched[t]] if t & u64(1) else total[touched[t]]
            total[touched[t]] = 0
        for t in range(count, count + u64(3)):
            partners[used + t], weights[used + t] = 0, 0
        cell[n_runs], bounds[n_runs + 1] = a, i64(used) + (i64(count) + 3) // 4 * 4
        n_runs += 1
    edges = slice(0, bounds[n_runs])
    return (
        cell[:n_runs].copy(),
        bounds[: n_runs + 1].copy(),
        partners[edges].copy(),
        weights[edges].copy(),
    )
