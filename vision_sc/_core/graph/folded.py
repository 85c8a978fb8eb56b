"""A copy of a graph, laid out for the C′ of many thousands of variables.

Making it takes about as long as the C′ of a thousand on the graph itself. Then each takes a
fraction of the time, since it reads every pair once and finds the ranks in the cache.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from ..._utils import _memory, _parallel
from ..._utils._instructions import on_stack
from ..._utils._jit import i64, kernel, u64
from ..stats.ranks import WIDTH
from . import geary
from .cell_graph import CellGraph
from .weights import edges

#: One end of a band's edges lies in this many cells, whose ranks stay in the second-level cache.
_BAND = 2048
#: Runs are cut to this many edges for rounding, which leaves about 8 bits for each weight.
_RUN = 128
#: About the most that the copy takes.
BYTES_PER_EDGE = 6


class Band(NamedTuple):
    """The edges from later cells to the cells of one band, which starts at cell `first`.

    Run r holds the edges `bounds[r]:bounds[r + 1]` of `cell[r]`, padded with weight 0 to a multiple
    of four. Every second weight is negated, and its term subtracted, so that rounding down cancels.
    """

    first: int
    cell: NDArray[np.uint32]
    bounds: NDArray[np.uint32]
    partners: NDArray[np.uint16]
    #: float32, or int16 if they are rounded.
    weights: NDArray[Any]
    #: What the sum of each run's terms is multiplied by.
    unit: NDArray[np.float32]


@dataclass(frozen=True)
class FoldedGraph:
    """One triangle of W + Wᵀ, with the cells in the graph's `order`."""

    bands: list[Band]
    #: Each cell's row in a packed block, and the degree of the cell in each row.
    position: NDArray[np.uint32]
    degree: NDArray[np.float64]
    strata: NDArray[np.int32]
    n: int

    @classmethod
    def of(cls, graph: CellGraph, *, rounded: bool) -> FoldedGraph:
        """Make the copy. `rounded` weights have 16 bits, and are summed twice as fast.

        They move C′ by under 10⁻⁴, or by more if most values tie.
        """
        _memory.require(
            BYTES_PER_EDGE * graph.weights.nnz,
            "The copy of the graph that test='paper' needs",
            "Use the default test, or fewer neighbours.",
        )
        n = len(graph.order)
        position = np.empty(n, np.uint32)
        position[graph.order] = np.arange(n)
        arrays = *edges(graph.weights), graph.order, position
        lowest = _lowest_neighbour(*arrays)

        def fold(span: slice) -> Band:
            cell, whole, partners, sums = _fold(*arrays, lowest, span.start, span.stop)
            if not rounded:
                ones = np.ones(len(cell), np.float32)
                return Band(span.start, cell.copy(), whole.copy(), partners, sums.copy(), ones)
            bounds = np.union1d(whole, np.arange(0, len(sums), _RUN, dtype=np.uint32))
            cell = cell[np.searchsorted(whole, bounds[:-1], "right") - 1]
            return Band(span.start, cell, bounds, partners, *_round(bounds, sums))

        bands = list(_parallel.run(fold, _parallel.spans(n, _BAND), "Folding the graph"))
        return cls(bands, position, graph.degree[graph.order], graph.strata, graph.n)

    def c_prime(self, block: NDArray[np.int16]) -> NDArray[np.float64]:
        """Do :meth:`CellGraph.c_prime`."""
        products = np.sum([_products(band, block.ravel()) for band in self.bands], axis=0)
        return geary.c_prime(products, block, self.degree, self.n)


@kernel
def _products(band: Band, block: NDArray[np.int16]) -> NDArray[np.float64]:
    """Σ w_ij x_i x_j for each column of a flat packed block."""
    first, cell, bounds, partners, weights, unit = band
    width, x = u64(WIDTH), block[first * WIDTH :]
    total = np.zeros(WIDTH)
    near = numba.carray(on_stack(weights.dtype.type(0), WIDTH), WIDTH)
    partial = numba.carray(on_stack(np.float32(0), WIDTH), WIDTH)
    for start in range(0, len(cell), 128):  # short float32 sums, gathered in float64
        for v in range(width):
            partial[v] = 0
        for run in range(u64(start), u64(min(start + 128, len(cell)))):
            for v in range(width):
                near[v] = 0
            for group in range(u64(bounds[run] // 4), u64(bounds[run + u64(1)] // 4)):
                a = u64(4) * group
                b, c, d = a + u64(1), a + u64(2), a + u64(3)
                for v in range(width):
                    step = _add(near[v], weights[a], x[partners[a] * width + v], 1)
                    step = _add(step, weights[b], x[partners[b] * width + v], -1)
                    step = _add(step, weights[c], x[partners[c] * width + v], 1)
                    near[v] = _add(step, weights[d], x[partners[d] * width + v], -1)
            for v in range(width):
                own = np.float32(block[cell[run] * width + v])
                partial[v] += unit[run] * own * np.float32(near[v])
        for v in range(width):
            total[v] += partial[v]
    return total


@kernel
def _add(total: Any, weight: Any, x: np.int16, sign: int) -> Any:
    """Add ± weight · x. Of a 16-bit product the high half is kept, which takes one instruction."""
    if isinstance(weight, np.int16):
        return np.int16(total + sign * np.int16((np.int32(weight) * np.int32(x)) >> 16))
    return total + np.float32(sign) * weight * np.float32(x)


@kernel
def _round(bounds: NDArray[np.uint32], weights: NDArray[np.float32]) -> tuple[Any, Any]:
    """Scale each run's weights to a sum of 2¹⁵, so that its terms' sum fits 16 bits."""
    whole, unit = np.empty(len(weights), np.int16), np.empty(len(bounds) - 1, np.float32)
    for run in range(len(unit)):
        run_edges = range(u64(bounds[run]), u64(bounds[run + 1]))
        total, rounded_total = 0.0, 0.0
        for e in run_edges:
            total += abs(weights[e])
        for e in run_edges:
            whole[e] = np.rint(weights[e] * (32767 / total))
            rounded_total += abs(whole[e])
        unit[run] = 65536 * total / rounded_total
    return whole, unit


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
    used_edges = slice(0, bounds[n_runs])
    return (
        cell[:n_runs],
        bounds[: n_runs + 1],
        partners[used_edges].copy(),
        weights[used_edges],
    )
