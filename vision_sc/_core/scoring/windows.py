"""Scores of thousands of random sets, from a gene-major copy of the transformed matrix.

The paper's test ranks each random set over all cells, so it needs a few sets at a time in every
cell, where :meth:`Scorer.score` gives every set in a few cells at a time.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..._utils._jit import kernel, u64
from ..expression.blocks import Blocks, CellBlock
from ..expression.gene_major import GeneMajor
from .scorer import Scorer
from .sets import GeneSets


@dataclass(frozen=True)
class WindowScorer:
    """A scorer with the whole transformed matrix, gene by gene."""

    scorer: Scorer
    matrix: GeneMajor
    centre: NDArray[np.float32]
    scale: NDArray[np.float32]

    @classmethod
    def build(
        cls, scorer: Scorer, blocks: Blocks, turn: Callable[[Blocks], GeneMajor] = GeneMajor.build
    ) -> WindowScorer:
        """Transform the cells, and have `turn` make the copy."""
        centre, scale = np.empty((2, blocks.n_cells), np.float32)

        def read(span: slice) -> CellBlock:
            block, centre[span], scale[span] = scorer.transform(blocks.read(span))
            return block

        return cls(scorer, turn(replace(blocks, read=read, waiting=[])), centre, scale)

    def for_sets(self, sets: GeneSets) -> Callable[[slice], NDArray[np.float32]]:
        """Return the function that scores some of `sets`, as a sets × cells array."""
        return _Windows(self, sets, sets.magnitudes, np.array(self.scorer.terms(sets)).T.copy())


@dataclass(frozen=True)
class _Windows:
    source: WindowScorer
    sets: GeneSets
    weights: NDArray[np.float32]
    #: Each set's `Terms`.
    terms: NDArray[np.float32]

    def __call__(self, which: slice) -> NDArray[np.float32]:
        source, bounds = self.source, self.sets[which].bounds
        stops = np.argsort(bounds.ravel(), kind="stable")
        sets = self.sets.genes, self.weights, bounds, self.terms[which]
        out = np.empty((len(bounds), source.matrix.n_cells), np.float32)
        for span, (indptr, cells, values) in source.matrix:
            centre, scale = source.centre[span], source.scale[span]
            _score(indptr, cells, values, centre, scale, *sets, stops, out, span.start)
        return source.scorer.finish(out)


@kernel
def _score(
    indptr: NDArray[np.int64],
    cells: NDArray[np.uint16],
    values: NDArray[np.float32],
    centre: NDArray[np.float32],
    scale: NDArray[np.float32],
    genes: NDArray[np.int32],
    weights: NDArray[np.float32],
    bounds: NDArray[np.int64],
    terms: NDArray[np.float32],
    stops: NDArray[np.int64],
    out: NDArray[np.float32],
    first_cell: int,
) -> None:
    """Score the cells of one tile. Sets whose windows overlap share the reading of their genes.

    With P the running sum along `genes`, Σ_up − d · Σ_down is (1 + d) P(middle) − P(begin) −
    d P(end). `stops` lists the entries of `bounds` in the order in which the sum reaches them.
    """
    n = u64(len(centre))
    running, at, n_open = np.zeros(len(centre), np.float32), 0, 0
    for stop in stops:
        s, part = stop // 3, stop % 3
        for member in range(at, bounds[s, part] if n_open else at):
            weight = weights[member]
            for e in range(u64(indptr[genes[member]]), u64(indptr[genes[member] + 1])):
                running[cells[e]] += weight * values[e]
        at, total = bounds[s, part], out[s, first_cell:]
        down, offset, net, factor = terms[s, 0], terms[s, 1], terms[s, 2], terms[s, 3]
        if part == 0:
            n_open += 1
            for i in range(n):
                total[i] = running[i]
        elif part == 1:
            for i in range(n):
                total[i] = (np.float32(1) + down) * running[i] - total[i]
        else:
            n_open -= 1
            rounding = np.float32(1e-6) * max(np.float32(1), down)
            for i in range(n):
                # Halves that cancel must tie exactly, whatever rounding the running sum has had.
                signed = total[i] - down * running[i]
                signed *= np.float32(abs(signed) > rounding * abs(running[i]))
                total[i] = (signed - offset - net * centre[i]) * scale[i] * factor
            if not n_open:
                running[:] = 0
