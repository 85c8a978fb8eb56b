"""Make a pass over a dask array on the workers of a cluster. Only what it finds comes back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from ..._utils import _cluster, _parallel
from . import sources
from .blocks import Blocks, CellBlock, OfBlock, Then
from .reading import Reader
from .totals import total

T = TypeVar("T")

#: A task adds up this many blocks, or this many other tasks' totals.
_FAN_IN = 4
#: Some cells, the first cell of the chunks that hold them, and those chunks.
Held = tuple[slice, int, list[list[Any]]]


def blocks(reader: Reader, spans: list[slice], n_genes: int) -> Blocks:
    """Return a matrix's blocks: on the workers, if it is a dask array and a client is active."""
    if hasattr(reader.source, "dask") and _cluster.client() is not None:
        return _OnWorkers(reader.read, spans, n_genes, reader)
    return Blocks(reader.read, spans, n_genes)


@dataclass(frozen=True)
class _OnWorkers(Blocks):
    reader: Reader

    def map(
        self, function: Callable[[slice, CellBlock], T], label: str
    ) -> Iterator[tuple[slice, T]]:
        import dask

        sent = self._share(function)
        tasks = [dask.delayed(_cluster.call)(sent, one) for one in self._held()]
        with self.reader.explaining():
            for number, result in _cluster.as_they_finish(tasks, label):
                yield self.spans[number], result

    def _add_up(self, function: OfBlock, label: str, then: Then) -> Any:
        import dask
        import dask.bag

        sent, held = self._share(function), self._held()
        runs = [
            dask.delayed(_add_up)(sent, held[some]) for some in _parallel.spans(len(held), _FAN_IN)
        ]
        summed = dask.bag.from_delayed(runs).reduction(itemgetter(0), total, split_every=_FAN_IN)
        last = dask.delayed(_cluster.call)(
            _cluster.share(then), summed.to_delayed(optimize_graph=False)
        )
        with self.reader.explaining():
            return _cluster.compute(last, runs, label)

    def _share(self, function: OfBlock) -> Any:
        steps = self.reader.steps

        def of_chunks(held: Held) -> Any:
            cells, start, chunks = held
            joined = _joined(chunks, cells.start - start, cells.stop - start)
            block = sources.read(joined, slice(0, joined.shape[0]))
            return function(cells, steps(block, cells))

        return _cluster.share(of_chunks)

    def _held(self) -> list[Held]:
        grid = self.reader.source.to_delayed()
        starts, held = np.cumsum([0, *self.reader.source.chunks[0]]), []
        for span in self.spans:
            first, last = np.searchsorted(starts, [span.start, span.stop - 1], "right") - 1
            held.append((span, int(starts[first]), grid[first : last + 1].tolist()))
        return held


def _add_up(function: Callable[[Held], Any], run: list[Held]) -> list[Any]:
    return [total(map(function, run))]


def _joined(chunks: list[list[Any]], start: int, stop: int) -> Any:
    """Put some rows of a grid of chunks together. A chunk may be far larger, so it is cut first."""
    grid = []
    for row in chunks:
        height = row[0].shape[0]
        whole = start <= 0 and stop >= height
        grid.append(row if whole else [chunk[max(start, 0) : min(stop, height)] for chunk in row])
        start, stop = start - height, stop - height
    if not sparse.issparse(grid[0][0]):
        return np.block(grid)
    return sparse.vstack([sparse.hstack(row, "csr") if row[1:] else row[0] for row in grid], "csr")
