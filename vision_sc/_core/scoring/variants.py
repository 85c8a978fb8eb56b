"""The variants of a signature that its audit tests."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .sets import GeneSets

#: Genes are matched within bins of about this many, by mean expression.
_BIN = 50


def residuals(values: NDArray[np.float32], covariate: NDArray[np.floating]) -> NDArray[np.float32]:
    """Take from each row of `values` its cubic fit to `covariate`."""
    basis = np.polynomial.legendre.legvander(covariate / max(np.abs(covariate).max(), 1), 3)
    fit = np.linalg.lstsq(basis.T @ basis, basis.T @ values.T, rcond=None)[0]
    return np.asarray(values - (basis @ fit).T, np.float32)


def matched(
    sets: GeneSets,
    universe: NDArray[np.integer],
    mean: NDArray[np.float64],
    n_draws: int,
    rng: np.random.Generator,
) -> GeneSets:
    """Return `n_draws` random sets for each set, gene for gene of like `mean` expression."""
    ordered = universe[np.argsort(mean[universe], kind="stable")].astype(np.int32)
    swap = np.zeros((n_draws, len(mean)), np.int32)
    for genes in np.array_split(ordered, max(1, len(ordered) // _BIN)):
        swap[:, genes] = rng.permuted(np.tile(genes, (n_draws, 1)), axis=1)
    copies = sets[np.repeat(np.arange(len(sets)), n_draws)]
    draws = copies.keeping(np.ones(copies.sizes.sum(), bool))
    row = np.repeat(np.tile(np.arange(n_draws), len(sets)), draws.sizes)
    return replace(draws, genes=swap[row, draws.genes])
