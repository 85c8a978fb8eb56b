"""Geary's C of a packed block of ranks, given its sum over the edges."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..._utils._jit import kernel, u64
from ..stats.ranks import WIDTH


def c_prime(
    products: NDArray[np.float64], block: NDArray[np.int16], degree: NDArray[np.float64], n: int
) -> NDArray[np.float64]:
    """Return 1 − Geary's C for each column of `n` cells' ranks, and NaN for a constant one.

    Σ w_ij (x_i − x_j)² is taken as Σ degree_i x_i² less twice the `products`, Σ w_ij x_i x_j.
    """
    squares, weighted = _squares(block.ravel(), degree)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(1 - (n - 1) * (weighted - 2 * products) / (degree.sum() * squares))


@kernel
def _squares(block: NDArray[np.int16], degree: NDArray[np.float64]) -> NDArray[np.float64]:
    """Σ x_i² and Σ degree_i x_i² for each column of a flat packed block."""
    width = u64(WIDTH)
    plain, weighted = np.zeros(WIDTH), np.zeros(WIDTH)
    for i in range(u64(len(degree))):
        weight = degree[i]
        for v in range(width):
            square = np.float64(block[i * width + v]) ** 2
            plain[v] += square
            weighted[v] += weight * square
    return np.stack((plain, weighted))
