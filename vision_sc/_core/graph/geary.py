"""The sums of Geary's C over one band of a folded graph. Most of an analysis is spent here."""

from __future__ import annotations

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from ..._utils._jit import kernel, u64
from ..stats.ranks import WIDTH

#: Runs are cut to this many edges for rounding, which leaves about 8 bits for each weight.
_RUN = 128


class Band(NamedTuple):
    """The edges from later cells to the cells of one band, which starts at cell `first`.

    Run r holds the edges `bounds[r]:bounds[r + 1]` of `cell[r]`, padded with weight 0 to a multiple
    of four. Every second weight is negated, and its term subtracted, so that rounding down cancels.
    """

    first: int
    cell: NDArray[np.uint32]
    bounds: NDArray[np.uint32]
    partners: NDArray[np.uint16]
    #: float32, or int16 once the band is :func:`rounded`.
    weights: NDArray[Any]
    #: What the sum of each run's terms is multiplied by.
    unit: NDArray[np.float32]


def rounded(band: Band) -> Band:
    """Return the band with 16-bit weights, which :func:`products` sums twice as fast."""
    bounds = np.union1d(band.bounds, np.arange(0, len(band.weights), _RUN, dtype=np.uint32))
    cell = band.cell[np.searchsorted(band.bounds, bounds[:-1], "right") - 1]
    return Band(band.first, cell, bounds, band.partners, *_round(bounds, band.weights))


@kernel
def products(band: Band, block: NDArray[np.int16]) -> NDArray[np.float64]:
    """Σ w_ij x_i x_j for each column of a flat packed block."""
    first, cell, bounds, partners, weights, unit = band
    width, x = u64(WIDTH), block[first * WIDTH :]
    total = np.zeros(WIDTH)
    near, partial = numba.carray(_on_stack(weights), WIDTH), numba.carray(_on_stack(unit), WIDTH)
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
def squares(block: NDArray[np.int16], degree: NDArray[np.float32]) -> NDArray[np.float64]:
    """Σ x_i² and Σ degree_i x_i² for each column of a flat packed block."""
    width = u64(WIDTH)
    plain, weighted = np.zeros(WIDTH), np.zeros(WIDTH)
    for i in range(u64(len(degree))):
        weight = np.float64(degree[i])
        for v in range(width):
            square = np.float64(block[i * width + v]) ** 2
            plain[v] += square
            weighted[v] += weight * square
    return np.stack((plain, weighted))


@kernel
def add_degrees(band: Band, inside: NDArray[np.float32], degree: NDArray[np.float64]) -> float:
    """Add each edge's weight to both its ends, if both are `inside`. Return Σ weight²."""
    first, cell, bounds, partners, weights, _ = band
    sum_of_squares = 0.0
    for run in range(len(cell)):
        total = 0.0
        for e in range(u64(bounds[run]), u64(bounds[run + 1])):
            partner = u64(first) + partners[e]
            weight = np.float64(abs(weights[e]) * inside[cell[run]] * inside[partner])
            degree[partner] += weight
            total += weight
            sum_of_squares += weight * weight
        degree[cell[run]] += total
    return sum_of_squares


@kernel
def add_product(
    band: Band,
    x: NDArray[np.float64],
    code: NDArray[np.int64],
    power: int,
    out: NDArray[np.float64],
) -> None:
    """For each edge whose ends share a code, add weight^`power` times each end's x to the other."""
    first, cell, bounds, partners, weights, _ = band
    for run in range(len(cell)):
        total, own, own_code = 0.0, x[cell[run]], code[cell[run]]
        for e in range(u64(bounds[run]), u64(bounds[run + 1])):
            partner = u64(first) + partners[e]
            weight = np.float64(abs(weights[e])) * (code[partner] == own_code)
            weight *= (weight if power > 1 else 1.0) * (weight if power > 2 else 1.0)
            out[partner] += weight * own
            total += weight * x[partner]
        out[cell[run]] += total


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
        edges = range(u64(bounds[run]), u64(bounds[run + 1]))
        total, rounded_total = 0.0, 0.0
        for e in edges:
            total += abs(weights[e])
        for e in edges:
            whole[e] = np.rint(weights[e] * (32767 / total))
            rounded_total += abs(whole[e])
        unit[run] = 65536 * total / rounded_total
    return whole, unit


@intrinsic  # type: ignore[untyped-decorator]
def _on_stack(_typing: Any, like: Any) -> Any:
    """Point to room for `WIDTH` numbers of the type of `like`.

    The compiler knows that no array overlaps such room, and so can hold it in registers.
    """

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        with builder.goto_entry_block():
            return builder.alloca(context.get_data_type(like.dtype), WIDTH)

    return numba.types.CPointer(like.dtype)(like), allocate
