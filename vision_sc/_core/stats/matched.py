"""The matched test: do a set's genes vary together over the map, more than genes as abundant do?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..expression.blocks import Blocks
from ..graph.basis import SmoothBasis
from . import splitting
from .bins import Bins
from .guard import guard
from .profiles import Projected
from .splitting import DIMENSIONS

#: A set whose first draws give a larger p-value gets no more of them, and no guard.
_HOPELESS = 0.15
#: Profiles have one dimension for so many genes, at most. With more, no two would be alike.
_GENES_PER_DIMENSION = 10
#: Genes in fewer cells than this are rare. Their trends are fitted in bins of at least so many.
_RARE, _FITTED = 50, 50


class Verdicts(NamedTuple):
    """Each set's results. NaN where none of its genes varies."""

    #: The mean cosine between the profiles of two members, signed and weighted. NaN for one gene.
    concordance: NDArray[np.float64]
    zscore: NDArray[np.float64]
    pvalues: NDArray[np.float64]


@dataclass(frozen=True)
class Profiles:
    """The genes as the test compares them: `DIMENSIONS` numbers for each of `bins.genes`."""

    bins: Bins
    values: NDArray[np.float32]

    @cached_property
    def lengths(self) -> NDArray[np.float64]:
        return np.asarray(np.linalg.norm(self.values.astype(np.float64), axis=1))

    def pairs(self, members: sparse.csr_matrix) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return T = Σ_{g≠h} w_g w_h u_g·u_h of each set, and T if all its members agreed."""
        own = _each(members, np.square) @ self.lengths**2
        most = (_each(members, np.abs) @ self.lengths) ** 2 - own
        return ((members @ self.values) ** 2).sum(axis=1) - own, most * (most > 1e-9 * own)

    def concordance(self, members: sparse.csr_matrix) -> NDArray[np.float64]:
        """Return T as a share of what it would be if all the members agreed."""
        pairs, most = self.pairs(members)
        return np.asarray(pairs / np.where(most > 0, most, np.nan))

    @cached_property
    def covariances(self) -> NDArray[np.float64]:
        """Bins × `DIMENSIONS`²."""
        parts = np.split(self.values.astype(np.float64), self.bins.bounds[1:-1])
        return np.array([(own.T @ own).ravel() / max(len(own), 1) for own in parts])

    def variance(self, members: sparse.csr_matrix) -> NDArray[np.float64]:
        """Return the null's variance of T, whose mean is 0. It is 0 for a set without a pair."""
        squares, overlap = members.power(2), self.covariances @ self.covariances.T
        by_bin = (squares @ self.bins.indicator).toarray()
        whole = ((by_bin @ overlap) * by_bin).sum(axis=1)
        variance = 2 * (whole - squares.power(2) @ overlap.diagonal()[self.bins.codes])
        return np.asarray(variance * (variance > 1e-9 * whole))

    def tail(
        self, members: sparse.csr_matrix, observed: NDArray[np.float64], seed: int
    ) -> NDArray[np.float64]:
        """Return P(T ≥ `observed`), with the most draws where a verdict can hang on them."""
        found = splitting.tail(self.values, self.bins, members, observed, splitting.ROUGH, seed)
        rough = found.copy()
        for effort, low, high in (splitting.FINE, 2e-3, 0.3), (splitting.FINEST, 1e-8, 2e-3):
            own = (low <= rough) & (rough < high)
            found[own] = splitting.tail(
                self.values, self.bins, members[own], observed[own], effort, seed + 1
            )
        return found


def matched_test(
    blocks: Blocks,
    basis: SmoothBasis,
    genes: Projected,
    weights: sparse.csr_matrix,
    usable: NDArray[np.bool_],
    detected: NDArray[np.integer],
    seed: int,
) -> tuple[Verdicts, Profiles]:
    """Test the sets in the rows of `weights` against the `usable` genes, in one more pass.

    `detected` is the number of cells that express each gene.
    """
    mean = np.bincount(basis.strata, basis.sizes) @ genes.means / basis.sizes.sum()
    bins = Bins.of(mean, usable & (genes.spread > 0))
    out = Verdicts(*np.full((3, weights.shape[0]), np.nan))
    rotation = _whitening(genes.profiles[bins.genes], bins)
    values, damping = _damped(bins.centred(genes.profiles[bins.genes]) @ rotation, bins)
    _level_rare_genes(values, bins, mean[bins.genes], detected[bins.genes])
    profiles, members = Profiles(bins, values), bins.members(weights)

    sizes = np.diff(members.indptr)
    observed, variance = profiles.pairs(members)[0], profiles.variance(members)
    out.concordance[:] = profiles.concordance(members)
    out.zscore[:] = observed / np.sqrt(np.where(variance > 0, variance, np.nan))
    out.pvalues[sizes > 0] = 1
    paired = variance > 0
    out.pvalues[paired] = splitting.tail(
        values, bins, members[paired], observed[paired], splitting.SCREEN, seed + 2
    )

    rows = np.flatnonzero((sizes == 1) | (out.pvalues < _HOPELESS))
    if not len(rows):
        return out, profiles
    guarded, own = guard(blocks, basis, genes, bins, members[rows]), members[rows]
    out.zscore[rows] = np.where(sizes[rows] == 1, guarded.zscore, out.zscore[rows])
    out.pvalues[rows] = np.nan_to_num(guarded.pvalues, nan=1)

    # Members that are co-expressed for a reason unrelated to the map share a random profile, whose
    # covariance is `shared` × `noise`. That adds to T's mean and variance, and is taken out again.
    noise = (rotation.T * (basis.sizes @ basis.values**2)) @ rotation
    shared = np.maximum(guarded.unexplained, 0)
    shared *= (abs(own) @ damping / np.ravel(abs(own).sum(axis=1))) ** 2
    added = 2 * shared**2 * (noise**2).sum()
    added += 4 * shared * (own.power(2) @ (profiles.covariances @ noise.ravel())[bins.codes])
    open_ = paired[rows] & (out.pvalues[rows] < _HOPELESS)
    rows, excess = rows[open_], shared[open_] * noise.trace()
    kept = np.sqrt(variance[rows] / (variance[rows] + added[open_]))
    discounted = (observed[rows] - excess) * kept
    out.pvalues[rows] = np.maximum(
        out.pvalues[rows], profiles.tail(members[rows], discounted, seed)
    )
    return out, profiles


def _each(members: sparse.csr_matrix, function: np.ufunc) -> sparse.csr_matrix:
    """Apply a function to each weight. SciPy would first add up a gene that was drawn twice."""
    return sparse.csr_matrix(
        (function(members.data), members.indices, members.indptr), members.shape
    )


def _whitening(profiles: NDArray[np.float32], bins: Bins) -> NDArray[np.float32]:
    """Return functions × `DIMENSIONS`: the directions in which genes vary most, at equal scale.

    Otherwise the largest contrast, such as myeloid against lymphoid, would drown all the others.
    """
    damped = _damped(bins.centred(profiles), bins)[0].astype(np.float64)
    variances, directions = np.linalg.eigh(damped.T @ damped / max(len(damped), 1))
    n_real = int((variances > 1e-4 * variances.max(initial=0)).sum())
    n = min(DIMENSIONS, n_real, max(2, len(damped) // _GENES_PER_DIMENSION))
    rotation = np.zeros((profiles.shape[1], DIMENSIONS), np.float32)
    rotation[:, :n] = directions[:, ::-1][:, :n] / np.sqrt(variances[::-1][:n])
    return rotation


def _level_rare_genes(
    profiles: NDArray[np.float32],
    bins: Bins,
    mean: NDArray[np.float64],
    detected: NDArray[np.integer],
) -> None:
    """Take out of the profiles in each bin of rare genes their trend with detection and mean.

    Of two rare genes with one mean, that in fewer cells is in shallower ones. Sets that were chosen
    by detection would otherwise agree on depth.
    """
    covariates = bins.centred(np.log([detected, np.abs(mean) + 1e-12]).T)
    for own in map(slice, bins.bounds[:-1], bins.bounds[1:]):
        if own.stop - own.start >= _FITTED and np.median(detected[own]) < _RARE:
            x = covariates[own]
            profiles[own] -= x @ np.linalg.lstsq(x, profiles[own], rcond=1e-6)[0]


def _damped(
    profiles: NDArray[np.floating], bins: Bins
) -> tuple[NDArray[np.float32], NDArray[np.floating]]:
    """Divide each profile by the root of its length, so that a few genes do not own the tail.

    Returns the profiles, centred in their bins again, and the factors.
    """
    lengths = np.linalg.norm(profiles, axis=1)
    factors = np.where(lengths > 0, lengths, np.inf) ** -0.5
    return bins.centred(profiles * factors[:, None]).astype(np.float32), factors
