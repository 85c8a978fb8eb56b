"""The paper's gene filters, and PCA one tile of cells at a time."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ..._utils import _parallel
from .gene_major import GeneMajor

_BINS = 30


def variable_genes(
    matrix: GeneMajor, *, min_detected: float, n_mads: float, at_least: int
) -> NDArray[np.intp]:
    """Return the often detected genes whose Fano factor stands out among genes of like mean.

    Where that leaves fewer than `at_least`, the next most variable genes make up the number.
    """
    mean, variance = matrix.gene_moments()
    varying = np.flatnonzero(variance > 1e-12)
    detected = matrix.cells_per_gene[varying]
    n_genes = max(int((detected >= min_detected * matrix.n_cells).sum()), at_least)
    genes = varying[np.argsort(-detected, kind="stable")[:n_genes]]
    genes = genes[np.argsort(mean[genes], kind="stable")]
    if len(genes) <= at_least:
        return np.sort(genes)

    standing = []
    fano = variance[genes] / np.maximum(np.abs(mean[genes]), 1e-12)
    for part in np.array_split(fano, min(_BINS, max(1, len(genes) // 10))):
        excess = part - np.median(part)
        standing.append(excess / max(np.median(np.abs(excess)), 1e-12))
    mads = np.concatenate(standing)
    best = np.argsort(-mads, kind="stable")[: max(int((mads > n_mads).sum()), at_least)]
    return np.sort(genes[best])


def pca(matrix: GeneMajor, genes: NDArray[np.integer], n_comps: int) -> NDArray[np.float32]:
    """Return the cells' first principal components of some genes, centred and not scaled."""
    tiles = range(len(matrix.spans))

    def moments(number: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        block = matrix.dense_tile(number, genes).astype(np.float64)
        return block.sum(axis=1), block @ block.T

    total, products = np.zeros(len(genes)), np.zeros((len(genes), len(genes)))
    for sums, squares in _parallel.run(moments, tiles, "PCA"):
        total += sums
        products += squares
    mean = total / matrix.n_cells
    top = len(genes) - n_comps, len(genes) - 1
    axes = linalg.eigh(products - np.outer(total, mean), subset_by_index=top)[1][:, ::-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(n_comps)])

    def project(number: int) -> NDArray[np.float32]:
        return np.asarray(matrix.dense_tile(number, genes).T @ axes - mean @ axes, np.float32)

    return np.vstack(list(_parallel.run(project, tiles)))
