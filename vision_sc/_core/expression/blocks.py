"""Blocks of cells in CSR form, and how dense and CSC matrices give them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from .totals import total

T = TypeVar("T")

#: What has a row for each cell is made for so many at a time, in memory that the next can reuse.
_SHORT = 2048


class CellBlock(NamedTuple):
    """Consecutive cells in CSR form, each with its genes in ascending order."""

    indptr: NDArray[np.int64]
    genes: NDArray[np.int32]
    values: NDArray[np.float32]

    @property
    def n_cells(self) -> int:
        return len(self.indptr) - 1

    def cells(self, span: slice) -> CellBlock:
        """Return some consecutive cells, without copying their values."""
        indptr = self.indptr[span.start : span.stop + 1]
        entries = slice(indptr[0], indptr[-1])
        return CellBlock(indptr - indptr[0], self.genes[entries], self.values[entries])

    def dense(self, genes: NDArray[np.integer], n_genes: int) -> NDArray[np.float32]:
        """Return some distinct genes as a cells × genes array."""
        column = np.full(n_genes, len(genes), np.uint32)  # the others go to a spare column
        column[genes] = np.arange(len(genes))
        out = np.zeros((self.n_cells, len(genes) + 1), np.float32)
        _expand(*self, column, out)
        return out[:, :-1]

    def totals(self) -> NDArray[np.float64]:
        """Return each cell's sum."""
        sums, filled = np.zeros(len(self.indptr) - 1), np.diff(self.indptr) > 0
        sums[filled] = np.add.reduceat(self.values, self.indptr[:-1][filled], dtype=np.float64)
        return sums


OfBlock = Callable[[slice, CellBlock], Any]
Then = Callable[[Any], Any]


@dataclass
class _Later:
    function: OfBlock
    then: Then
    done: bool = False
    value: Any = None


@dataclass(frozen=True)
class Blocks:
    """A cells × genes matrix of log expression that is read a block of cells at a time."""

    read: Callable[[slice], CellBlock]
    spans: list[slice]
    n_genes: int
    #: The sums that the next :meth:`sum` takes along.
    waiting: list[_Later] = field(default_factory=list, kw_only=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the sizes alone, so that no function takes the matrix along to the workers."""
        return Blocks, (None, self.spans, self.n_genes)

    @property
    def n_cells(self) -> int:
        return int(self.spans[-1].stop)

    def map(
        self, function: Callable[[slice, CellBlock], T], label: str
    ) -> Iterator[tuple[slice, T]]:
        """Make one pass: yield each block's cells with `function(cells, block)`.

        On a cluster `function` runs on the workers, so it must return all that it finds, and the
        blocks come in any order.
        """
        spans = [
            slice(start, min(start + _SHORT, span.stop))
            for span in self.spans
            for start in range(span.start, span.stop, _SHORT)
        ]
        return zip(spans, self._run(function, spans, label), strict=True)

    def stack(self, function: Callable[[CellBlock], NDArray[Any]], label: str) -> NDArray[Any]:
        """Make one pass, in which `function` gives a row for each cell. Return all the rows."""
        out = None
        for cells, rows in self.map(lambda _, block: function(block), label):
            out = np.empty((self.n_cells, *rows.shape[1:]), rows.dtype) if out is None else out
            out[cells] = rows
        return np.asarray(out)

    def sum(self, function: OfBlock, label: str, then: Then = lambda found: found) -> Any:
        """Make one pass, and return `then` of the :mod:`total <.totals>` of what `function` gives.

        On a cluster the workers add up, and one of them runs `then`.
        """
        return self.later(function, label, then)()

    def later(
        self, function: OfBlock, label: str, then: Then = lambda found: found
    ) -> Callable[[], Any]:
        """Return the function that gives :meth:`sum`. All sums that wait by then share one pass."""
        self.waiting.append(own := _Later(function, then))

        def result() -> Any:
            if not own.done:
                together = [own, *(one for one in self.waiting if one is not own)]
                self.waiting.clear()
                functions, thens = (
                    [one.function for one in together],
                    [one.then for one in together],
                )
                found = self._add_up(
                    lambda *block: tuple(one(*block) for one in functions),
                    label,
                    lambda sums: [one(x) for one, x in zip(thens, sums, strict=True)],
                )
                for one, value in zip(together, found, strict=True):
                    one.value, one.done = value, True
            return own.value

        return result

    def _add_up(self, function: OfBlock, label: str, then: Then) -> Any:
        return then(total(self._run(function, self.spans, label)))

    def _run(self, function: OfBlock, spans: list[slice], label: str) -> Iterator[Any]:
        return _parallel.run(lambda span: function(span, self.read(span)), spans, label)


class ByGene(NamedTuple):
    """A matrix in CSC form, each gene with its cells in ascending order."""

    indptr: NDArray[np.integer]
    cells: NDArray[np.integer]
    values: NDArray[np.number]

    def cut(self, span: slice) -> sparse.csc_matrix:
        """Return some cells, in time that the number of the others hardly affects."""
        indptr, entries = _between(self.indptr, self.cells, span.start, span.stop)
        parts = self.values.take(entries), self.cells.take(entries) - span.start, indptr
        return sparse.csc_matrix(parts, (span.stop - span.start, len(indptr) - 1))


def from_dense(block: NDArray[np.number]) -> CellBlock:
    """Compress a dense cells × genes block."""
    return CellBlock(*_compress(np.ascontiguousarray(block, np.float32)))


@kernel
def _compress(block: NDArray[np.float32]) -> tuple[Any, Any, Any]:
    n, n_genes = block.shape
    indptr = np.zeros(n + 1, np.int64)
    for i in range(u64(n)):
        count = 0
        for g in range(u64(n_genes)):
            count += block[i, g] != 0
        indptr[i + u64(1)] = indptr[i] + count
    genes, values = np.empty(indptr[n] + 1, np.int32), np.empty(indptr[n] + 1, np.float32)
    at = u64(0)
    for i in range(u64(n)):
        for g in range(u64(n_genes)):
            genes[at], values[at] = g, block[i, g]
            at += u64(block[i, g] != 0)
    return indptr, genes[:-1], values[:-1]


@kernel
def _expand(
    indptr: NDArray[np.int64],
    genes: NDArray[np.int32],
    values: NDArray[np.float32],
    column: NDArray[np.uint32],
    out: NDArray[np.float32],
) -> None:
    for i in range(len(out)):
        for e in range(u64(indptr[i]), u64(indptr[i + 1])):
            out[i, column[np.uint32(genes[e])]] = values[e]


@kernel
def _between(
    indptr: NDArray[np.integer], cells: NDArray[np.integer], start: int, stop: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the entries whose cell is in `start:stop`, and where each gene's begin among them."""
    first, bounds = np.empty(len(indptr) - 1, np.int64), np.zeros(len(indptr), np.int64)
    for gene in range(len(first)):
        own = cells[indptr[gene] : indptr[gene + 1]]
        low, high = np.searchsorted(own, start), np.searchsorted(own, stop)
        first[gene], bounds[gene + 1] = indptr[gene] + low, bounds[gene] + high - low
    entries = np.empty(bounds[-1], np.int64)
    for gene in range(len(first)):
        for e in range(bounds[gene], bounds[gene + 1]):
            entries[u64(e)] = first[gene] + e - bounds[gene]
    return bounds, entries
