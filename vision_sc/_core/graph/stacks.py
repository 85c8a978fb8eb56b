"""Points that share their coordinates with more others than they need neighbours.

A search would compare all pairs of such a stack. So only k + 1 of its points take part, and a
neighbour found among those stands for a random point of the stack.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

#: A smaller stack costs the search little.
_LEAST = 512


class Stacks(NamedTuple):
    """The points in random order, but each stack in one run."""

    order: NDArray[np.int32]
    #: For each point: where its run starts in `order`, its place in the run, and the run's length.
    start: NDArray[np.int64]
    place: NDArray[np.int64]
    size: NDArray[np.int64]
    #: The points that are in a stack, and those that take part in the search.
    stacked: NDArray[np.bool_]
    searched: NDArray[np.int32]

    @classmethod
    def of(cls, hashes: NDArray[np.uint64], k: int, rng: np.random.Generator) -> "Stacks":
        """Find the stacks by a hash of each point's coordinates."""
        _, run, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        size, start = sizes[run], (np.cumsum(sizes) - sizes)[run]
        stacked = size > max(_LEAST, 2 * k)
        order = np.lexsort((rng.random(len(run)), run)) if stacked.any() else np.argsort(run)
        place = np.empty(len(run), np.int64)
        place[order] = np.arange(len(run)) - start[order]
        searched = np.flatnonzero(~stacked | (place <= k)).astype(np.int32)
        return cls(order.astype(np.int32), start, place, size, stacked, searched)

    def spread(self, near: NDArray[np.int32], rng: np.random.Generator) -> NDArray[np.int32]:
        """Move each row's neighbours along their stacks by one random step: they stay distinct."""
        if len(self.searched) < len(self.order):
            rows, columns = np.nonzero(self.stacked[near])
            found, step = near[rows, columns], rng.integers(2**40, size=len(near))[rows]
            moved = (self.place[found] + step) % self.size[found]
            near[rows, columns] = self.order[self.start[found] + moved]
        return near

    def link(self, index: NDArray[np.int32], rng: np.random.Generator) -> None:
        """Give each point of a stack a random window of the others as its neighbours."""
        points = np.flatnonzero(self.stacked)[:, None]
        for some in np.array_split(points, 1 + len(points) // 1024) if len(points) else ():
            size = self.size[some]
            ahead = 1 + (rng.integers(size - 1) + np.arange(index.shape[1])) % (size - 1)
            index[some[:, 0]] = self.order[self.start[some] + (self.place[some] + ahead) % size]
