"""Test every gene for autocorrelation, by the moments of its permutation distribution.

The statistic is T = Σ w_ij r_i r_j over pairs of different cells, with r the gene's residuals.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from ..stats import mantel
from .pooled_graph import WIDTH, PooledGraph
from .residuals import Residuals

#: A gene in fewer cells has too few pairs of them for a smooth null distribution.
MIN_CELLS = 5
#: Far out, T's tail is that of its most skewed parts, and heavier than a gamma's with T's skewness:
#: on shuffled maps, four times too many genes had p < 10⁻⁵. So much more skewness mends that.
_HEAVIER = 1.35


@dataclass(frozen=True)
class GeneTests:
    """One value for each gene of the matrix, which is NaN if the gene was not tested."""

    #: T less its mean, over Σ w_ij. That is Moran's I less its mean, and on a graph whose cells
    #: have equal degrees it is C′.
    c_prime: NDArray[np.float64]
    zscore: NDArray[np.float64]
    pval: NDArray[np.float64]

    @classmethod
    def of(cls, residuals: Residuals, usable: NDArray[np.bool_]) -> GeneTests:
        """Test the `usable` genes against permutations of the cells within their strata."""
        graph = residuals.graph
        genes = np.flatnonzero(usable & (residuals.n_cells >= MIN_CELLS) & (residuals.sd > 0))
        out = np.full((3, len(usable)), np.nan)
        if not len(genes) or not graph.total:
            return cls(*out)

        def products(span: slice) -> NDArray[np.float64]:
            return graph.quadratic(residuals.columns(genes[span]))[: span.stop - span.start]

        sums = _parallel.run(products, _parallel.spans(len(genes), WIDTH), "Testing genes")
        mean, variance, third = null_moments(graph, residuals.powers[..., genes])
        excess = np.concatenate(list(sums)) - graph.inner * graph.sizes.sum() - mean
        sd = np.sqrt(np.where(variance > 1e-9, variance, np.nan))  # 0 on a complete graph
        z, skewness = excess / sd, third / sd**3
        tails = mantel.upper_tail(z, skewness), mantel.upper_tail(z, _HEAVIER * skewness)
        out[:, genes] = excess / graph.total, z, np.maximum(*tails)
        return cls(*out)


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
