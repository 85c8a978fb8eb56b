"""The scores of a library: held in a table, or computed again when they are asked for."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from ..stats.ranks import WIDTH
from ..stats.scan import Source, columns

Which = NDArray[np.integer]


@dataclass
class ScoreTable:
    """Cells × sets scores, of which only some columns may be held."""

    n_sets: int
    #: The sets that are held, and their scores.
    held: Which
    values: NDArray[np.float32]
    #: Gives other sets' scores, in one pass over the matrix; and the bytes that those may take.
    compute: Callable[[Which], NDArray[np.float32]]
    window_bytes: float

    @property
    def is_whole(self) -> bool:
        return len(self.held) == self.n_sets

    def take(self, which: Which) -> NDArray[np.float32]:
        """Return some sets, as a new cells × sets array."""
        places = self._places[which]
        return self.values.take(places, axis=1) if (places >= 0).all() else self.compute(which)

    def rows(self, which: slice | Which) -> NDArray[np.float32]:
        """Return some sets, as a new sets × cells array. Consecutive slices share their passes."""
        if self.is_whole:
            return columns(self.values, which)
        return self._all(which) if isinstance(which, slice) else self.source(which)(slice(None))

    def source(self, which: Which) -> Source:
        """Return the source that gives these sets, a slice of them at a time, in order."""
        places = self._places[which]
        if (places >= 0).all():
            return lambda some: columns(self.values, places[some])
        return _Windows(self, which)

    def parts(self) -> Iterator[NDArray[np.float32]]:
        """Give all the scores, as cells × sets arrays that stand side by side."""
        if self.is_whole:
            yield self.values
        else:
            everything = np.arange(self.n_sets)
            yield from (
                self.compute(everything[s]) for s in _parallel.spans(self.n_sets, self.width)
            )

    def of_other_sets(
        self, n_sets: int, compute: Callable[[Which], NDArray[np.float32]]
    ) -> "ScoreTable":
        """Return a table of other sets in the same cells, which holds none of them."""
        return ScoreTable(n_sets, self.held[:0], self.values[:, :0], compute, self.window_bytes)

    @property
    def width(self) -> int:
        """The number of sets that one pass computes."""
        return WIDTH * max(1, int(self.window_bytes / (4 * len(self.values) * WIDTH)))

    @cached_property
    def _places(self) -> Which:
        places = np.full(self.n_sets, -1)
        places[self.held] = np.arange(len(self.held))
        return places

    @cached_property
    def _all(self) -> Source:
        return self.source(np.arange(self.n_sets))


@dataclass
class _Windows:
    """Computes a wide window of sets at a time, and keeps the last for the next slices."""

    table: ScoreTable
    which: Which
    first: int = -1
    window: NDArray[np.float32] | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, some: slice) -> NDArray[np.float32]:
        start, stop, _ = some.indices(len(self.which))
        width, parts = self.table.width, []
        with self.lock:
            for first in range(start // width * width, stop, width):
                if self.window is None or first != self.first:
                    self.window = None  # freed before the next is made
                    self.window = self.table.compute(self.which[first : first + width])
                    self.first = first
                parts.append(columns(self.window, slice(max(start - first, 0), stop - first)))
            if stop == len(self.which):
                self.window = None
        return parts[0] if len(parts) == 1 else np.vstack(parts)
