"""Each gene's expression less what depth explains, summed over the pools of a graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import comb
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils._jit import kernel, u64
from ..expression.blocks import Blocks, CellBlock
from ..expression.totals import Rows, by_row
from .pooled_graph import WIDTH, PooledGraph

T = TypeVar("T")

#: Cells are pooled if there are more than this many, if the matrix has more non-zero entries, or
#: if edges × genes is more. Pools × genes stays within the same number of entries.
MAX_CELLS, MAX_ENTRIES, MAX_WORK = 50_000, 50_000_000, 1e11
_MAX_POOLS = 8192
#: A stratum of fewer cells has no permutation variance once depth is fitted, and is excluded.
SMALLEST_STRATUM = 5


def graph_for(
    n_genes: int,
    detection: Callable[[], NDArray[np.int64]],
    weights: sparse.csr_matrix,
    cells: NDArray[np.bool_],
    strata: NDArray[np.integer] | None = None,
    *,
    n_pools: int | None = None,
) -> PooledGraph | None:
    """Return the graph to test genes on. Only `cells` take part; `None` if they are too few.

    `detection` gives each gene's number of cells, and is asked only where that decides.
    `strata` codes groups of cells, such as slides, that are fitted and permuted apart.
    `n_pools` pools the cells even if they are within the limits.
    """
    stratum = _numbered(cells, strata)
    if not (n := int((stratum >= 0).sum())):
        return None

    def too_much() -> bool:
        detected = detection()
        return bool(
            detected.sum() > MAX_ENTRIES or weights.nnz * np.count_nonzero(detected) > MAX_WORK
        )

    if n_pools is None and (n > MAX_CELLS or too_much()):
        n_pools = max(1, min(MAX_ENTRIES // n_genes, _MAX_POOLS, n // 4))
    return PooledGraph.of(weights, stratum, n_pools, 0)


@dataclass(frozen=True)
class Residuals:
    """What a quadratic in depth leaves of each gene in each stratum, scaled to variance 1.

    A cell's depth is its total log expression.
    """

    graph: PooledGraph
    #: The number of cells in which each gene is detected.
    n_cells: NDArray[np.int64]
    #: The standard deviation that each gene's residuals had, or 0 if they do not vary.
    sd: NDArray[np.float64]
    #: Σ r², Σ r³, Σ r⁴ and Σ r⁶, each strata × genes. The last three have the shape of the gene's
    #: centred values: they matter only for rare genes, of which depth explains next to nothing.
    powers: NDArray[np.float64]
    #: Pools × 3 sums of an orthonormal basis of the quadratics, and strata × 3 × genes loadings.
    _basis: NDArray[np.float32]
    _loadings: NDArray[np.float32]
    #: Pools × genes sums of expression, or else blocks of single cells with their pools.
    _totals: NDArray[np.float32] | list[tuple[NDArray[np.int32], sparse.csc_matrix]]

    @classmethod
    def use(cls, job: Callable[[Residuals], T], blocks: Blocks, graph: PooledGraph) -> T:
        """Make one pass, and run `job` where its sums lie: on a cluster, on a worker."""
        pool, n_genes, is_exact = graph.pool, blocks.n_genes, graph.is_exact
        stratum, n_strata = np.append(graph.stratum, -1)[pool], int(graph.stratum.max()) + 1
        shape = len(graph.sizes), n_genes

        def of_block(cells: slice, block: CellBlock) -> tuple[Rows, list[Any], Any]:
            present = np.unique(stratum[cells][stratum[cells] >= 0])
            place = np.where(stratum[cells] < 0, -1, np.searchsorted(present, stratum[cells]))
            sums = np.zeros((len(present), n_genes, 9))
            depth = _add_powers(*block, place, sums)
            totals = (
                [(pool[cells], sparse.csr_matrix(block[::-1], (block.n_cells, n_genes)).tocsc())]
                if is_exact
                else by_row(block, pool[cells], shape, np.float32)
            )
            return Rows(present, sums, n_strata), [depth], totals

        found: T = blocks.sum(of_block, "Genes", lambda sums: job(cls._of(graph, stratum, *sums)))
        return found

    @classmethod
    def _of(
        cls,
        graph: PooledGraph,
        stratum: NDArray[np.intp],
        sums: NDArray[np.float64],
        depths: list[NDArray[np.float64]],
        totals: Any,
    ) -> Residuals:
        """Fit depth, given strata × genes × the sums of :func:`_add_powers`."""
        depth, n_genes, n = np.concatenate(depths), sums.shape[1], graph.sizes.sum()
        basis, loadings = np.zeros((len(graph.sizes), 3)), np.zeros((len(sums), 3, n_genes))
        powers = np.zeros((4, len(sums), n_genes))
        for s, own in enumerate(sums):
            members = np.flatnonzero(stratum == s)
            quadratics = depth[members, None] ** np.arange(3)
            to_basis = _orthonormalising(depth[members])
            np.add.at(basis, graph.pool[members], quadratics @ to_basis)
            loadings[s] = (own[:, [1, 7, 8]] @ to_basis).T
            left = own[:, 2] - (loadings[s] ** 2).sum(axis=0)
            left[left < 1e-9 * own[:, 2]] = 0
            powers[:, s] = _powers(own[:, 1:7].T, len(members), left)
        sd = np.sqrt(powers[0].sum(axis=0) / n)
        powers /= np.where(sd > 0, sd, 1) ** np.array([2, 3, 4, 6])[:, None, None]
        fit = basis.astype(np.float32), loadings.astype(np.float32)
        return cls(graph, sums[..., 0].sum(axis=0).astype(np.int64), sd, powers, *fit, totals)

    def columns(self, genes: NDArray[np.intp]) -> NDArray[np.float32]:
        """Return the pools' sums for up to `WIDTH` genes that vary, padded with columns of 0."""
        scale = (1 / self.sd[genes]).astype(np.float32)
        loadings = np.zeros((len(self._loadings), 3, WIDTH), np.float32)
        loadings[..., : len(genes)] = self._loadings[..., genes] * scale
        out = _less_fitted(self._basis, self.graph.stratum, loadings)
        if isinstance(self._totals, list):
            for pools, block in self._totals:
                _add_genes(block.indptr, block.indices, block.data, pools, genes, scale, out)
        else:
            out[:, : len(genes)] += self._totals.take(genes, axis=1) * scale
        return out


def _numbered(cells: NDArray[np.bool_], strata: NDArray[np.integer] | None) -> NDArray[np.intp]:
    """Number the strata that are large enough from 0, and give all other cells -1."""
    codes = np.where(cells, 0 if strata is None else strata, -1) + 1
    kept = np.bincount(codes) >= SMALLEST_STRATUM
    kept[0] = False
    return np.asarray(np.where(kept, np.cumsum(kept) - 1, -1)[codes], np.intp)


def _orthonormalising(depth: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the matrix that takes the columns 1, depth and depth² to orthonormal ones, or to 0."""
    mean, sd = depth.mean(), depth.std()
    if sd <= 1e-3 * np.abs(depth).mean() or sd < 1e-3:
        return np.diag([len(depth) ** -0.5, 0, 0])
    a, b = -mean / sd, 1 / sd
    standardising = np.array([[1, a, a * a], [0, b, 2 * a * b], [0, 0, b * b]])
    _, lengths, axes = np.linalg.svd((a + b * depth[:, None]) ** np.arange(3), full_matrices=False)
    return np.asarray(
        standardising @ axes.T / np.where(lengths > 1e-4 * lengths[0], lengths, np.inf)
    )


def _powers(raw: NDArray[np.float64], n: int, squares: NDArray[np.float64]) -> NDArray[np.float64]:
    """From Σ x to Σ x⁶, return Σ r², Σ r³, Σ r⁴ and Σ r⁶ of x centred and scaled to `squares`."""
    raw, mean = np.vstack([np.full(raw.shape[1], n), raw]), raw[0] / n
    central = {
        p: np.sum([comb(p, k) * raw[k] * (-mean) ** (p - k) for k in range(p + 1)], axis=0)
        for p in (2, 3, 4, 6)
    }
    ratio = np.sqrt(squares / np.where(squares > 0, central[2], 1))
    return np.array([sums * ratio**p for p, sums in central.items()])


@kernel
def _add_powers(
    indptr: NDArray[np.int64],
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    place: NDArray[np.intp],
    sums: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Add up each gene's cells, x to x⁶, x · depth and x · depth². Return each cell's depth."""
    depth = np.zeros(len(place))
    for i in np.flatnonzero(place >= 0):
        own, d = sums[place[i]].ravel(), 0.0
        for e in range(u64(indptr[i]), u64(indptr[i + 1])):
            d += values[e]
        depth[i] = d
        for e in range(u64(indptr[i]), u64(indptr[i + 1])):
            at, x = u64(9) * u64(genes[e]), np.float64(values[e])
            x2, x3 = x * x, x * x * x
            terms = np.float64(x != 0), x, x2, x3, x2 * x2, x2 * x3, x3 * x3, x * d, x * d * d
            for k in range(9):
                own[at + u64(k)] += terms[k]
    return depth


@kernel
def _less_fitted(
    basis: NDArray[np.float32], stratum: NDArray[np.intp], loadings: NDArray[np.float32]
) -> NDArray[np.float32]:
    out = np.empty((len(basis), WIDTH), np.float32)
    for i in range(u64(len(basis))):
        s, a, b, c = u64(stratum[i]), basis[i, 0], basis[i, 1], basis[i, 2]
        for v in range(u64(WIDTH)):
            out[i, v] = -(a * loadings[s, 0, v] + b * loadings[s, 1, v] + c * loadings[s, 2, v])
    return out


@kernel
def _add_genes(
    indptr: NDArray[np.integer],
    cells: NDArray[np.integer],
    values: NDArray[np.float32],
    pool: NDArray[np.int32],
    genes: NDArray[np.intp],
    scale: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    for v, gene in enumerate(genes):
        for e in range(u64(indptr[gene]), u64(indptr[gene + 1])):
            row = pool[u64(cells[e])]
            if row >= 0:
                out[u64(row), u64(v)] += scale[v] * values[e]
