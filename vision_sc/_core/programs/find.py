"""Group the patterned genes into programs by their local correlation.

The local covariance of two genes, Σ w_ij r_i s_j, tells how one follows the other in a cell's
neighbours. Noise is independent between cells and drops out of it. Divided by the root of each
gene's local covariance with itself, it is the correlation of their patterns: near 1 for two genes
of one program, however rarely they are detected and however few cells run it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel, _progress
from ..._utils._seeds import seeded_igraph
from ..stats.basic import fdr
from .genes import GeneTests
from .pooled_graph import WIDTH
from .residuals import Residuals

#: So many genes are clustered at a time: the strongest that fit no program yet.
_BATCH, _MAX_BATCHES = 1024, 4
#: The patterns of weaker genes are known less exactly. Later batches are clustered, and single
#: genes join a program, at this share of the first batch's correlation.
_LOOSER = 0.75
#: The map is often made from the same genes, and then the luckiest of 20,000 follow some direction
#: of it by four standard errors. So a member needs `_MEMBER_Z`, and a program three with `_CORE_Z`.
_MEMBER_Z, _CORE_Z = 5.0, 8.0
#: Past so many members, a gene needs this share of the first one's weight.
_ALWAYS_KEPT, _LIGHTEST = 30, 0.2


@dataclass(frozen=True)
class Programs:
    """Programs, strongest first, as runs of genes, each with the heaviest first."""

    bounds: NDArray[np.int64]
    genes: NDArray[np.intp]
    #: The correlation of each gene's expression with its program's pattern.
    weights: NDArray[np.float32]


@_progress.step("Programs")
def find_programs(
    residuals: Residuals,
    tests: GeneTests,
    max_fdr: float,
    min_correlation: float,
    min_genes: int,
    seed: int,
) -> Programs:
    """Cluster the strongest genes, let all patterned genes join a cluster, and repeat on the rest.

    Repeating keeps the thousands of genes of large programs from crowding out a small one.
    """
    genes = np.flatnonzero((fdr(tests.pval) < max_fdr) & (tests.c_prime > 0))
    genes = genes[np.argsort(-tests.zscore[genes], kind="stable")]
    own = tests.c_prime[genes]
    label, weight = np.full(len(genes), -1), np.zeros(len(genes))
    waiting = np.ones(len(genes), bool)
    loose = _LOOSER * min_correlation
    for threshold in [min_correlation] + [loose] * (_MAX_BATCHES - 1):
        batch = np.flatnonzero(waiting)[:_BATCH]
        if len(batch) < min_genes:
            break
        similarity = local_correlation(residuals, tests, genes[batch])
        found = _large(_communities(similarity, threshold, seed), min_genes)
        waiting[batch] = threshold > loose
        if found.max() < 0:
            continue
        label[batch] = np.where(found < 0, -1, found + label.max() + 1)
        weight[batch] = np.sqrt(own[batch])
        patterns = _Patterns.of(residuals, genes, label, weight)
        best, weight, z = patterns.merged((1 + min_correlation) / 2, seed).closest(genes, own)
        fits = weight > loose * np.sqrt(own)
        waiting &= ~fits
        has_core = np.bincount(best, fits & (z > _CORE_Z)) >= min(3, min_genes)
        label = _large(np.where(fits & (z > _MEMBER_Z) & has_core[best], best, -1), min_genes)

    runs = []
    for program in range(label.max(initial=-1) + 1):
        members = np.flatnonzero(label == program)
        members = members[np.argsort(-weight[members], kind="stable")]
        n_heavy = np.count_nonzero(weight[members] > _LIGHTEST * weight[members[0]])
        runs.append(members[: max(n_heavy, _ALWAYS_KEPT, min_genes)])
    runs.sort(key=lambda members: -(weight[members] ** 2).sum())
    order = np.concatenate([np.empty(0, np.intp), *runs])
    bounds = np.cumsum([0, *map(len, runs)])
    return Programs(bounds, genes[order], weight[order].astype(np.float32))


def local_correlation(
    residuals: Residuals, tests: GeneTests, genes: NDArray[np.intp]
) -> NDArray[np.float32]:
    """Return the correlation between the patterns of some genes, whose C′ must be positive."""
    graph, spans = residuals.graph, _parallel.spans(len(genes), WIDTH)
    columns = np.empty((len(graph.sizes), len(genes)), np.float32)

    def fill(span: slice) -> None:
        columns[:, span] = residuals.columns(genes[span])[:, : span.stop - span.start]

    def rows(span: slice) -> NDArray[np.float32]:
        near = graph.product(residuals.columns(genes[span]))[:, : span.stop - span.start]
        return np.asarray(near.T @ columns[:, : span.stop])

    _parallel.each(fill, spans)
    lower = np.zeros((len(genes), len(genes)), np.float32)
    for span, part in zip(spans, _parallel.run(rows, spans, "Local correlation"), strict=True):
        lower[span, : span.stop] = part
    scale = (tests.c_prime[genes] * graph.total).astype(np.float32) ** -0.5
    lower = np.tril(lower, -1) * scale * scale[:, None]
    return np.asarray(np.clip(lower + lower.T + np.eye(len(genes), dtype=np.float32), -1, 1))


@dataclass(frozen=True)
class _Patterns:
    """Weighted sums of genes' residuals, and the same summed over each cell's neighbours."""

    residuals: Residuals
    #: Genes × programs.
    weights: NDArray[np.float32]
    #: Pools × programs.
    sums: NDArray[np.float32]
    near: NDArray[np.float32]

    @classmethod
    def of(
        cls,
        residuals: Residuals,
        genes: NDArray[np.intp],
        label: NDArray[np.intp],
        weight: NDArray[np.float64],
    ) -> _Patterns:
        members = np.flatnonzero(label >= 0)
        weights = np.zeros((len(genes), label.max() + 1), np.float32)
        weights[members, label[members]] = weight[members]

        def summed(span: slice) -> NDArray[np.float32]:
            part = weights[members[span]]
            return np.asarray(residuals.columns(genes[members[span]])[:, : len(part)] @ part)

        sums = reduce(np.add, _parallel.run(summed, _parallel.spans(len(members), WIDTH)))
        return cls(residuals, weights, sums, residuals.graph.product(sums))

    def merged(self, threshold: float, seed: int) -> _Patterns:
        """Join the programs whose patterns are alike."""
        covariance = self.sums.T.astype(np.float64) @ self.near
        scale = np.maximum(covariance.diagonal(), 1e-12) ** -0.5
        joined = _communities(covariance * scale * scale[:, None], threshold, seed)
        into = np.eye(joined.max() + 1, dtype=np.float32)[joined]
        return _Patterns(self.residuals, self.weights @ into, self.sums @ into, self.near @ into)

    def closest(
        self, genes: NDArray[np.intp], own: NDArray[np.float64]
    ) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
        """Return the program that each gene follows best, with its correlation and z-score.

        A gene is left out of its own program's pattern. `own` is each gene's C′.
        """
        residuals, graph, w = self.residuals, self.residuals.graph, self.weights

        def products(span: slice) -> NDArray[np.float32]:
            columns = residuals.columns(genes[span])[:, : span.stop - span.start]
            return np.asarray(columns.T @ self.near)

        sums = np.vstack(list(_parallel.run(products, _parallel.spans(len(genes), WIDTH))))
        covariance = (sums - w * graph.inner * graph.sizes.sum()) / graph.total
        others = covariance - w * own[:, None]
        variance = (w * covariance).sum(axis=0) - w * (covariance + others)
        correlation = others / np.sqrt(np.where(variance > 0, variance, np.inf))
        best, each = correlation.argmax(axis=1), np.arange(len(genes))
        z = others[each, best] * graph.total / np.sqrt(graph.sizes @ self.near**2)[best]
        # As in a t-test, only what the pattern leaves of a gene is noise. Small data need that.
        unexplained = np.maximum(1 - z**2 / graph.sizes.sum(), 1e-3)
        return best, correlation[each, best], z / np.sqrt(unexplained)


def _communities(similarity: NDArray[np.floating], threshold: float, seed: int) -> NDArray[np.intp]:
    """Cut the items into groups that maximise the sum of similarity − `threshold` inside them.

    This is Leiden with the constant Potts model. Unlike modularity, it has no resolution limit: it
    keeps a small group apart whatever the size of the others. Pairs under half the threshold count
    as 0, which keeps the graph sparse.
    """
    import igraph

    a, b = np.nonzero(np.triu(similarity > threshold / 2, 1))
    graph = igraph.Graph(len(similarity), zip(a.tolist(), b.tolist(), strict=True))
    with seeded_igraph(seed):
        found = graph.community_leiden("CPM", similarity[a, b].tolist(), resolution=threshold)
    return np.array(found.membership)


def _large(label: NDArray[np.intp], min_genes: int) -> NDArray[np.intp]:
    """Number the groups of at least `min_genes` from 0, and give all other genes -1."""
    kept = np.bincount(label + 1) >= min_genes
    kept[0] = False
    return np.asarray(np.where(kept, np.cumsum(kept) - 1, -1)[label + 1])
