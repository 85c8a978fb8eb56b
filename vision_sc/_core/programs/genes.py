"""Test every gene for autocorrelation, by the moments of its permutation distribution.

The statistic is T = Σ w_ij r_i r_j over pairs of different cells, with r the gene's residuals.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel, _progress
from ..stats import mantel
from .pooled_graph import WIDTH, PooledGraph
from .residuals import Residuals

#: A gene in fewer cells has too few pairs of them for a smooth null distribution.
MIN_CELLS = 5


@dataclass(frozen=True)
class GeneTests:
    """One value for each gene of the matrix, which is NaN if the gene was not tested."""

    #: T less its mean, over Σ w_ij. That is Moran's I less its mean, and on a graph whose cells
    #: have equal degrees it is C′.
    c_prime: NDArray[np.float64]
    zscore: NDArray[np.float64]
    pval: NDArray[np.float64]
    #: The number of cells in which the gene is detected, whether or not it was tested.
    n_cells: NDArray[np.int64]

    @classmethod
    def of(cls, residuals: Residuals, usable: NDArray[np.bool_]) -> GeneTests:
        """Test the `usable` genes against permutations of the cells within their strata."""
        graph = residuals.graph
        genes = np.flatnonzero(usable & (residuals.n_cells >= MIN_CELLS) & (residuals.sd > 0))
        out = np.full((3, len(usable)), np.nan)
        if not len(genes) or not graph.total:
            return cls(out[0], out[1], out[2], residuals.n_cells)

        def products(span: slice) -> NDArray[np.float64]:
            return graph.quadratic(residuals.columns(genes[span]))[: span.stop - span.start]

        sums = _parallel.run(products, _parallel.spans(len(genes), WIDTH), "Testing genes")
        mean, variance, third = null_moments(graph, residuals.powers[..., genes])
        excess = np.concatenate(list(sums)) - graph.inner * graph.sizes.sum() - mean
        variance[variance < 1e-9] = 0  # what rounding leaves on a complete graph
        out[:, genes] = excess / graph.total, *mantel.pvalues(excess, variance, third)
        return cls(out[0], out[1], out[2], residuals.n_cells)


def null_moments(graph: PooledGraph, powers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return T's mean, variance and third moment for each gene, summed over the strata.

    T is its mean, plus Mantel's statistic of the centred matrices, plus a small term in the cells'
    degrees. That term counts in the variance, and is left out of the third moment.
    """
    p2, p3, p4, p6 = powers
    degree, squares = graph.degrees(), graph.degrees(2)

    def summed(values: Any) -> NDArray[np.float64]:
        return graph.by_stratum(graph.sizes * values)[:, None]

    n, (d1, d2, d3) = summed(1), (summed(degree**power) for power in (1, 2, 3))
    edges = mantel.Centred.of(
        n,
        r=(d1, d2, d3),
        squares=summed(squares),
        cubes=summed(graph.degrees(3)),
        triangles=0,
        qr=summed(squares * degree),
        rxr=summed(degree * graph.degrees(of=degree)),
    )
    edges = edges._replace(triangles=graph.triangles()[:, None] * (edges.squares > 0))
    variance, third = mantel.moments(edges, mantel.Centred.of_values(n, p2, p3, p4, p6))
    variance = variance + 4 * (d2 - d1**2 / n) * (p4 - p2**2 / n) / ((n - 2) ** 2 * (n - 1))
    return np.asarray(np.sum([-d1 * p2 / (n * (n - 1)), variance, third], axis=1))


@_progress.step("C′ of programs")
def c_prime(graph: PooledGraph, values: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return 1 − Geary's C of each column of cells × columns, centred in each stratum."""
    cells, n = np.flatnonzero(graph.pool >= 0), graph.by_stratum(graph.sizes)
    pool, totals = graph.pool[cells], np.empty((len(graph.sizes), values.shape[1]), np.float32)
    stratum, degree = graph.stratum[pool], (graph.degrees() + graph.inner)[pool]
    weighted, variance = np.empty((2, values.shape[1]))
    for column in range(values.shape[1]):
        own = values[cells, column]
        own = own - (np.bincount(stratum, own) / n)[stratum]
        totals[:, column], weighted[column] = np.bincount(pool, own), degree @ own**2
        variance[column] = own @ own / (n - 1).sum()
    differences = weighted - np.einsum("ij,ij->j", totals, graph.product(totals), dtype=np.float64)
    return np.asarray(1 - differences / (graph.total * np.where(variance > 0, variance, np.nan)))
