"""Coordinates for cells of which only a graph is known."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _progress

_N_DIMS, _N_STEPS = 30, 6


@_progress.step("Diffusion")
def diffusion_coordinates(weights: sparse.csr_matrix) -> NDArray[np.float32]:
    """Return points that are near where short random walks from two cells end alike.

    Random vectors, averaged over the walks, keep these diffusion distances nearly as they are
    (Johnson-Lindenstrauss). Their principal components put the broadest directions first.
    """
    walk = weights + weights.T
    walk = (sparse.diags(1 / np.ravel(walk.sum(axis=1)).clip(1e-30)) @ walk).astype(np.float32)
    points = np.random.default_rng(0).standard_normal((walk.shape[0], 2 * _N_DIMS), np.float32)
    for _ in range(_N_STEPS):
        points = walk @ points
    points -= points.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh(points.T.astype(np.float64) @ points)[1]
    return np.asarray(points @ axes[:, : -_N_DIMS - 1 : -1], np.float32)
