"""The paper's gene filters, and PCA one block of cells at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ..._utils import _parallel
from .blocks import Blocks, CellBlock
from .survey import Survey

_BINS = 30


def variable_genes(
    survey: Survey, *, min_detected: float, n_mads: float, at_least: int
) -> NDArray[np.intp]:
    """Return the often detected genes whose Fano factor stands out among genes of like mean.

    Where that leaves fewer than `at_least`, the next most variable genes make up the number.
    """
    mean, variance = survey.mean, survey.variance
    varying = np.flatnonzero(variance > 1e-12)
    detected = survey.cells_per_gene[varying]
    n_genes = max(int((detected >= min_detected * len(survey.genes_per_cell)).sum()), at_least)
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


def pca(blocks: Blocks, genes: NDArray[np.integer], n_comps: int) -> NDArray[np.float32]:
    """Return the cells' first principal components of some genes, centred and not scaled."""
    n_genes = blocks.n_genes

    def strips(block: CellBlock) -> Iterator[NDArray[np.float32]]:
        for span in _parallel.spans(block.n_cells, 1024):
            yield np.ascontiguousarray(block.cells(span).dense(genes, n_genes))

    def moments(_: slice, block: CellBlock) -> NDArray[np.float64]:
        """Return Σ x xᵀ, with Σ x as a last row."""
        sums = np.zeros((len(genes) + 1, len(genes)))
        for strip in strips(block):  # float32 products about the strip's mean lose little
            mean = strip.mean(axis=0, dtype=np.float64)
            strip -= mean.astype(np.float32)
            sums[:-1] += strip.T @ strip
            sums += np.outer(np.append(mean, 1), len(strip) * mean)
        return sums

    sums = blocks.sum(moments, "PCA")
    mean = sums[-1] / blocks.n_cells
    top = len(genes) - n_comps, len(genes) - 1
    axes = linalg.eigh(sums[:-1] - np.outer(sums[-1], mean), subset_by_index=top)[1][:, ::-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(n_comps)])
    single, centre = axes.astype(np.float32), mean.astype(np.float32)

    def project(block: CellBlock) -> NDArray[np.float32]:
        return np.vstack([(strip - centre) @ single for strip in strips(block)])

    return blocks.stack(project, "PCA")
