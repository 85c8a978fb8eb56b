"""Signature scores."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from ..expression.gene_major import GeneMajor
from ..stats.ranks import WIDTH
from .sets import GeneSets


def score_block(matrix: GeneMajor, sets: GeneSets, which: slice) -> NDArray[np.float32]:
    """Score some of the sets, as a sets × cells array."""
    bounds = sets[which].bounds
    stops = np.argsort(bounds.ravel(), kind="stable")
    out = np.empty((len(bounds), matrix.n_cells), np.float32)
    for span, tile in matrix:
        moments = matrix.mean[span], matrix.precision[span]
        _score(*tile, *moments, sets.genes, bounds, stops, out, span.start)
    return out


def score(matrix: GeneMajor, sets: GeneSets) -> NDArray[np.float32]:
    """Score every set, as a cells × sets array."""
    out = np.empty((matrix.n_cells, len(sets)), np.float32)
    blocks = _parallel.spans(len(sets), WIDTH)
    scored = _parallel.run(partial(score_block, matrix, sets), blocks, "Scores", remote=True)
    for which, block in zip(blocks, scored, strict=True):
        for cells in _parallel.spans(matrix.n_cells, 2048):
            out[cells, which] = block[:, cells].T
    return out


@kernel
def _score(
    indptr: NDArray[np.int64],
    cells: NDArray[np.uint16],
    values: NDArray[np.float32],
    mean: NDArray[np.float32],
    precision: NDArray[np.float32],
    genes: NDArray[np.int32],
    bounds: NDArray[np.int64],
    stops: NDArray[np.int64],
    out: NDArray[np.float32],
    first_cell: int,
) -> None:
    """(Σ_up e − Σ_down e − (n − m) · ē) / (σ · √(n + m)), for the cells of one tile.

    With P the running sum along `genes`, Σ_up e − Σ_down e is 2 P(middle) − P(begin) − P(end).
    `stops` lists the entries of `bounds` in the order in which the sum reaches them.
    """
    n = u64(len(mean))
    running, at, n_open = np.zeros(len(mean), np.float32), 0, 0
    for stop in stops:
        s, part = stop // 3, stop % 3
        for member in range(at, bounds[s, part] if n_open else at):
            for e in range(u64(indptr[genes[member]]), u64(indptr[genes[member] + 1])):
                running[cells[e]] += values[e]
        at, total = bounds[s, part], out[s, first_cell:]
        if part == 0:
            n_open += 1
            for i in range(n):
                total[i] = running[i]
        elif part == 1:
            for i in range(n):
                total[i] = np.float32(2) * running[i] - total[i]
        else:
            n_open -= 1
            begin, middle, end = bounds[s, 0], bounds[s, 1], bounds[s, 2]
            net = np.float32(2 * middle - begin - end)
            shrink = np.float32(1 / np.sqrt(max(1, end - begin)))
            for i in range(n):
                # Halves that cancel must tie exactly, whatever rounding the running sum has had.
                signed = total[i] - running[i]
                signed *= np.float32(abs(signed) > np.float32(1e-6) * abs(running[i]))
                total[i] = (signed - net * mean[i]) * precision[i] * shrink
            if not n_open:
                running[:] = 0
