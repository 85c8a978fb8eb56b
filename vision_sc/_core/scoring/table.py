"""The scores of a library: held in a table, or computed again when they are asked for."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import _memory, _parallel
from ..expression.blocks import Blocks, CellBlock
from ..expression.totals import total
from ..stats.ranks import WIDTH
from ..stats.scan import Source, columns
from .scorer import Scorer
from .sets import GeneSets

Which = NDArray[np.integer]

#: :meth:`ScoreTable.sum` hands over about this many scores at a time.
_STRIP = 2_000_000


@dataclass
class ScoreTable:
    """Cells × sets scores, of which only some columns may be held."""

    scorer: Scorer
    sets: GeneSets
    #: The sets that are held, and their scores.
    held: Which
    values: NDArray[np.float32]
    #: Gives the matrix from which other sets are scored; and the bytes that one pass may fill.
    matrix: Callable[[], Blocks]
    window_bytes: float

    @property
    def n_sets(self) -> int:
        return len(self.sets)

    @property
    def is_whole(self) -> bool:
        return len(self.held) == self.n_sets

    def take(self, which: Which) -> NDArray[np.float32]:
        """Return some sets, as a new cells × sets array."""
        if self._holds(which):
            return self.values.take(self._places[which], axis=1)
        _memory.require(
            4 * len(self.values) * len(which),
            f"The scores of {len(which):,} signatures in {len(self.values):,} cells",
            "Name fewer signatures at a time.",
        )
        return self.scorer.score(self.matrix(), self.sets[which])

    def source(self, which: Which | None = None) -> Source:
        """Return the source of these sets (default: all). Consecutive slices share their passes."""
        which = np.arange(self.n_sets) if which is None else which
        if self._holds(which):
            places = self._places[which]
            return lambda some: columns(self.values, places[some])
        return _Windows(self, which)

    def sum(
        self, function: Callable[[slice, NDArray[np.float32]], Any], which: Which, label: str
    ) -> Callable[[], Any]:
        """Ask for the total of `function(cells, scores)` over runs of cells.

        Sets that are not held take one pass, however many they are: see :meth:`Blocks.later`.
        """
        size = max(16, min(2048, _STRIP // len(which)))
        if self._holds(which):
            places = self._places[which]

            def of_held(cells: slice) -> Any:
                return function(cells, self.values[cells].take(places, axis=1))

            return lambda: total(
                _parallel.run(of_held, _parallel.spans(len(self.values), size), label)
            )
        score = self.scorer.for_sets(self.sets[which])

        def of_block(cells: slice, block: CellBlock) -> Any:
            return total(
                function(slice(cells.start + s.start, cells.start + s.stop), score(block.cells(s)))
                for s in _parallel.spans(block.n_cells, size)
            )

        return self.matrix().later(of_block, label)

    def of_other_sets(self, sets: GeneSets) -> "ScoreTable":
        """Return a table of other sets in the same cells, which holds none of them."""
        nothing = self.held[:0], self.values[:, :0]
        return ScoreTable(self.scorer, sets, *nothing, self.matrix, self.window_bytes)

    def _holds(self, which: Which) -> bool:
        return bool((self._places[which] >= 0).all())

    @cached_property
    def _places(self) -> Which:
        places = np.full(self.n_sets, -1)
        places[self.held] = np.arange(len(self.held))
        return places


@dataclass
class _Windows:
    """Scores a wide window of sets in one pass, and keeps each piece until it has been read."""

    table: ScoreTable
    which: Which
    #: By number, the pieces of `WIDTH` sets × cells, and how many of their rows are still unread.
    pieces: dict[int, NDArray[np.float32]] = field(default_factory=dict)
    unread: dict[int, int] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, some: slice) -> NDArray[np.float32]:
        start, stop, _ = some.indices(len(self.which))
        with self.lock:
            parts = [
                self._take(first // WIDTH, slice(max(start - first, 0), stop - first))
                for first in range(start // WIDTH * WIDTH, stop, WIDTH)
            ]
        return parts[0] if len(parts) == 1 else np.vstack(parts)

    def _take(self, number: int, some: slice) -> NDArray[np.float32]:
        if number not in self.pieces:
            self._score_window_of(number)
        piece = self.pieces[number]
        self.unread[number] -= len(piece[some])
        if self.unread[number] > 0:
            return piece[some].copy()
        return self.pieces.pop(number)[some]

    def _score_window_of(self, number: int) -> None:
        table, n_cells = self.table, len(self.table.values)
        n_pieces = max(1, int(table.window_bytes / (4 * n_cells * WIDTH)))
        first = number // n_pieces * n_pieces
        sets = table.sets[self.which[first * WIDTH : (first + n_pieces) * WIDTH]]
        spans, score = _parallel.spans(len(sets), WIDTH), table.scorer.for_sets(sets)
        pieces = [np.empty((span.stop - span.start, n_cells), np.float32) for span in spans]
        for cells, rows in table.matrix().map(
            lambda _, block: columns(score(block), slice(None)), "Scores"
        ):
            for piece, span in zip(pieces, spans, strict=True):
                piece[:, cells] = rows[span]
        self.pieces |= dict(enumerate(pieces, first))
        self.unread |= dict(enumerate(map(len, pieces), first))
