"""Tiles of expression, and the temporary file that holds them when memory cannot."""

from __future__ import annotations

import mmap
import tempfile
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: The most cells in a tile. Their indices fit 16 bits, and their running sums the nearest caches.
MAX_TILE = 16384


class Tile(NamedTuple):
    """Consecutive cells, gene by gene. `cells` counts from the tile's first cell."""

    indptr: NDArray[np.int64]
    cells: NDArray[np.uint16]
    values: NDArray[np.float32]


class TileFile:
    """Tiles by number, in a file that has no name and so cannot be left behind.

    With `stay_mapped` the system decides how much of it is in memory, which is faster. Otherwise
    a tile counts as this process's memory only for as long as it is in use.
    """

    def __init__(self, *, stay_mapped: bool) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed when this object goes)
        weakref.finalize(self, self._file.close)
        self._lock, self._stay_mapped = threading.Lock(), stay_mapped
        self._places: dict[int, list[tuple[np.dtype[Any], int, int]]] = {}
        self._mapping: mmap.mmap | None = None

    def __setitem__(self, number: int, tile: Tile) -> None:
        with self._lock:
            self._places[number] = []
            for array in tile:
                self._places[number].append((array.dtype, len(array), self._file.tell()))
                self._file.write(array.data)
                self._file.write(bytes(-array.nbytes % 8))
            self._file.flush()

    def __getitem__(self, number: int) -> Tile:
        mapping = self._mapping or mmap.mmap(self._file.fileno(), 0)
        if self._stay_mapped:
            self._mapping = mapping
        return self._tile(mapping, number)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a dict, since workers lack the file. Each mapping holds a file descriptor."""
        mapping = mmap.mmap(self._file.fileno(), 0)
        return dict, ({number: self._tile(mapping, number) for number in self._places},)

    def _tile(self, mapping: mmap.mmap, number: int) -> Tile:
        return Tile(*(np.frombuffer(mapping, *place) for place in self._places[number]))
