"""The one place that turns cells and gene sets into scores."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from ..expression.blocks import Blocks, CellBlock
from ..expression.survey import Survey, survey
from ..expression.totals import add_cells
from .methods import METHODS, Method
from .sets import GeneSets
from .sums import WeightedSums
from .transforms import Transformed

#: Cells are transformed and summed this many at a time, which keeps them in the cache.
_STRIP = 256


class Terms(NamedTuple):
    """What a method makes of each set. With v the sparse part of the transformed cell,

    score = last((Σ_up w·v − `down` · Σ_down w·v − `offset` − `net` · centre) · scale · `factor`).
    """

    down: NDArray[np.float32]
    offset: NDArray[np.float32]
    net: NDArray[np.float32]
    factor: NDArray[np.float32]


@dataclass(frozen=True)
class Scorer:
    """A method, with what it must know about the matrix.

    A cell's scores then depend on that cell alone, so any cells can be scored at any time.
    """

    method: Method
    n_genes: int
    #: 0 for a method that has none.
    max_rank: int = 0
    #: 2 × genes: each gene's mean and variance, for a method that standardises genes.
    gene_moments: NDArray[np.float64] | None = None

    @classmethod
    def fit(
        cls,
        blocks: Blocks,
        method: str = "vision",
        max_rank: int | None = None,
        surveyed: Survey | None = None,
    ) -> Scorer:
        """Set up a method. One that standardises genes takes a pass, unless it was `surveyed`."""
        chosen, moments = METHODS[method], None
        if chosen.standardises_genes:
            surveyed = surveyed or survey(blocks)
            moments = np.array([surveyed.mean, surveyed.variance])
        max_rank = max_rank or chosen.max_rank(blocks.n_genes) if chosen.max_rank else 0
        return cls(chosen, blocks.n_genes, max_rank, moments)

    def score(self, blocks: Blocks, sets: GeneSets) -> NDArray[np.float32]:
        """Return cells × sets scores, in one pass."""
        return blocks.stack(self.for_sets(sets), "Scores")

    def for_sets(self, sets: GeneSets) -> SetScorer:
        """Return the function that gives a block's cells × sets scores."""
        terms, matrix = self.terms(sets), sets.matrix(self.n_genes)
        matrix.data *= np.where(matrix.data < 0, np.repeat(terms.down, sets.sizes), 1)
        return SetScorer(self, terms, WeightedSums.of(matrix))

    def importance(self, blocks: Blocks, sets: GeneSets) -> Callable[[], NDArray[np.float32]]:
        """Ask for each member's weight times its transformed value's covariance with the score.

        The members come set by set, as the entries of `sets.matrix` do. See :meth:`Blocks.later`.
        """
        of_block, matrix, n = self.for_sets(sets), sets.matrix(self.n_genes), blocks.n_cells
        gene, owner = matrix.indices, np.repeat(np.arange(len(sets)), sets.sizes)

        def sums(_: slice, block: CellBlock) -> tuple[NDArray[np.float64], ...]:
            """Return Σ x·score for each member, Σ x for each gene and Σ score for each set."""
            products, by_gene = np.zeros(len(gene)), np.zeros(self.n_genes)
            by_set = np.zeros((3, len(sets)))
            for _span, cells in self.strips(block, 8 * _STRIP):
                scores, scale = of_block.of_transformed(cells), cells.scale.astype(np.float64)
                products += of_block.sums.products(cells.block, scores * cells.scale[:, None])
                add_cells(cells.block, np.zeros(len(scale), np.int8), by_gene[None], scale)
                by_gene -= self.offset * scale.sum() + cells.centre @ scale
                by_set += np.array([np.ones_like(scale), scale, cells.centre * scale]) @ scores
            products -= self.offset[gene] * by_set[1, owner] + by_set[2, owner]
            return products, by_gene, by_set[0]

        def weighted_covariance(totals: tuple[NDArray[np.float64], ...]) -> NDArray[np.float32]:
            products, by_gene, by_set = totals
            covariance = (products - by_gene[gene] * by_set[owner] / n) / max(1, n - 1)
            return np.asarray(matrix.data * covariance, np.float32)

        return blocks.later(sums, "Importance", weighted_covariance)

    @cached_property
    def offset(self) -> NDArray[np.float64]:
        """What is taken from each gene besides the cell's centre: its mean / σ, if standardised."""
        moments = self.gene_moments
        return np.zeros(self.n_genes) if moments is None else moments[0] * self._precision

    @cached_property
    def _precision(self) -> NDArray[np.float32]:
        assert self.gene_moments is not None
        variance = self.gene_moments[1]
        return np.asarray(np.where(variance > 0, variance, np.inf) ** -0.5, np.float32)

    def transform(self, block: CellBlock) -> Transformed:
        """Return the cells as the method sums them, but for `offset`."""
        if self.gene_moments is not None:
            block = block._replace(values=block.values * self._precision[block.genes])
        return self.method.transform(block, self)

    def strips(self, block: CellBlock, size: int = _STRIP) -> Iterator[tuple[slice, Transformed]]:
        """Transform a block, a few cells at a time."""
        for span in _parallel.spans(block.n_cells, size):
            yield span, self.transform(block.cells(span))

    def terms(self, sets: GeneSets) -> Terms:
        """Return the part of the formula that depends on the sets alone."""
        totals = sets.totals()
        up, down = np.broadcast_to(self.method.divisor(totals, self), (2, len(sets)))
        up = np.where(up > 0, up, np.where(down > 0, down, np.inf))
        ratio = np.where(down > 0, up / np.where(down > 0, down, 1), 1)
        offsets = sets.half_sums(self.offset[sets.genes] * sets.magnitudes)
        parts = ratio, offsets[0] - ratio * offsets[1], totals.up - ratio * totals.down, 1 / up
        return Terms(*np.array(parts, np.float32))

    def finish(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        """Take the method's last step, in place."""
        if self.method.last is not None:
            self.method.last(scores, self)
        return scores


@dataclass(frozen=True)
class SetScorer:
    """A scorer made ready for some sets."""

    scorer: Scorer
    terms: Terms
    sums: WeightedSums

    def __call__(self, block: CellBlock) -> NDArray[np.float32]:
        """Return cells × sets scores."""
        out = np.empty((block.n_cells, self.sums.n_sets), np.float32)
        for span, cells in self.scorer.strips(block):
            out[span] = self.of_transformed(cells)
        return out

    def of_transformed(self, cells: Transformed) -> NDArray[np.float32]:
        """Return the scores of cells that the scorer has transformed."""
        scores = self.sums(cells.block)
        _rescale(scores, cells.centre, cells.scale, *self.terms[1:])
        return self.scorer.finish(scores)


@kernel
def _rescale(
    sums: NDArray[np.float32],
    centre: NDArray[np.float32],
    scale: NDArray[np.float32],
    offset: NDArray[np.float32],
    net: NDArray[np.float32],
    factor: NDArray[np.float32],
) -> None:
    for i in range(u64(len(sums))):
        for s in range(u64(len(net))):
            sums[i, s] = (sums[i, s] - offset[s] - net[s] * centre[i]) * scale[i] * factor[s]
