"""The guard of the matched test: a set's genes must vary together over the map, not just together.

Co-expressed genes have alike profiles on any basis, even that of a shuffled map. So the members are
summed in each cell, standardised and less their bins' means, and that sum is tested against
permutations of the cells.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from ..expression.blocks import Blocks, CellBlock
from ..graph.basis import SmoothBasis
from ..scoring.sums import WeightedSums
from . import mantel
from .bins import Bins
from .profiles import Projected

#: The sums of this many cells × sets are held at a time.
_HELD = 500_000


class Guarded(NamedTuple):
    """What the pass finds for each set's sum."""

    zscore: NDArray[np.float64]
    pvalues: NDArray[np.float64]
    #: Σ_{g≠h} w_g w_h cov(g, h) of what the basis leaves of the members: their co-expression
    #: that the map does not explain.
    unexplained: NDArray[np.float64]


def guard(
    blocks: Blocks, basis: SmoothBasis, genes: Projected, bins: Bins, members: sparse.csr_matrix
) -> Guarded:
    """Test the sets in the rows of `members`, which :meth:`Bins.members` gives, in one pass."""
    n_sets, by_bin = members.shape[0], (members @ bins.indicator).toarray()
    standardise = sparse.csr_matrix(
        (1 / genes.spread[bins.genes], bins.genes, np.arange(len(bins.genes) + 1)),
        (len(bins.genes), bins.n_genes),
    )
    sums = WeightedSums.of(sparse.vstack([members, bins.indicator.T]) @ standardise)
    shares = (by_bin / bins.sizes).T.astype(np.float32)
    means = np.ascontiguousarray((members @ bins.centred(standardise @ genes.means.T)).T)
    similarities, own_weight = _similarities(basis)

    def of_block(cells: slice, block: CellBlock) -> NDArray[np.float64]:
        powers, pool = np.zeros((basis.n_strata, 5, n_sets)), basis.pool[cells]
        for some in _parallel.spans(len(pool), max(16, _HELD // sums.n_sets)):
            found = sums(block.cells(some))
            values = found[:, :n_sets] - found[:, n_sets:] @ shares
            _add_powers(values, means, pool[some], basis.strata, own_weight, powers)
        return powers

    powers = blocks.sum(of_block, "Guard")
    profiles = bins.centred(genes.profiles[bins.genes])
    projections = members @ profiles
    observed = (projections**2).sum(axis=1) - powers[:, 4].sum(axis=0)
    values = mantel.Centred.of_values(similarities.n, *powers[:, :4].transpose(1, 2, 0))
    n, unit = basis.sizes.sum(), 1 / (basis.sizes @ basis.values**2)
    left = powers[:, 0].sum(axis=0) - projections**2 @ unit
    own = members.power(2) @ (n - profiles**2 @ unit)
    return Guarded(
        *mantel.test(observed, similarities, values), (left - own) / max(n - len(unit), 1)
    )


def _similarities(basis: SmoothBasis) -> tuple[mantel.Centred, NDArray[np.float64]]:
    """Describe K_ij, the product of two cells' values of the basis, in each stratum.

    Also returns, by pool, the h for which the centred statistic is y·Ky − Σ h_i y_i².
    """
    described, own_weight = [], np.empty(len(basis.strata))
    for stratum in range(basis.n_strata):
        pools = basis.strata == stratum
        values, m = basis.values[pools], basis.sizes[pools]
        k = values @ values.T
        d, q, gram = k.diagonal(), (k * k) @ m, values.T @ (values * m[:, None])
        d1, d2, d3 = (m @ d**power for power in (1, 2, 3))  # without its diagonal, a row sums to −d
        described.append(
            mantel.Centred.of(
                m.sum(),
                r=(-d1, d2, -d3),
                squares=m @ q - d2,
                cubes=m @ (k * k * k) @ m - d3,
                triangles=(gram @ gram * gram).sum() - 3 * m @ (d * q) + 2 * d3,
                qr=d3 - m @ (d * q),
                rxr=(m * d) @ k @ (m * d) - d3,
            )
        )
        own_weight[pools] = d - 2 * mantel.offsets(-d, m.sum(), -d1)
    return mantel.Centred(*np.transpose(described)), own_weight


@kernel
def _add_powers(
    values: NDArray[np.float32],
    means: NDArray[np.float64],
    pool: NDArray[np.int32],
    strata: NDArray[np.intp],
    own_weight: NDArray[np.float64],
    powers: NDArray[np.float64],
) -> None:
    """Add y², y³, y⁴, y⁶ and h·y² of each cell to its stratum's sums."""
    for i in np.flatnonzero(pool >= 0):
        row, mean, out = values[i], means[strata[pool[i]]], powers[strata[pool[i]]]
        weight = own_weight[pool[i]]
        for s in range(u64(len(row))):
            y = row[s] - mean[s]
            square = y * y
            out[0, s] += square
            out[1, s] += square * y
            out[2, s] += square * square
            out[3, s] += square * square * square
            out[4, s] += square * weight
