"""Map or cluster a sample of the cells, and let every other cell follow its nearest in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils import _parallel
from ..._utils._jit import kernel, u64

#: With more than twice this many cells, this many are drawn.
SAMPLE = 15_000
_NEAREST = 5


class Landmarks(NamedTuple):
    """The cells of the sample, and for each other cell its nearest among them, in order."""

    cells: NDArray[np.intp]
    others: NDArray[np.intp]
    nearest: NDArray[np.int32]

    @classmethod
    def of(cls, points: NDArray[np.floating], seed: int) -> "Landmarks":
        """Draw the sample, which is every cell where they are few."""
        order = np.random.default_rng(seed).permutation(len(points))
        n = SAMPLE if len(points) > 2 * SAMPLE else len(points)
        cells, others = np.sort(order[:n]), np.sort(order[n:])
        centre = points[cells].mean(axis=0)
        known = np.asarray(points[cells] - centre, np.float32)
        half_squares, nearest = (known**2).sum(axis=1) / 2, np.empty((len(others), _NEAREST), "i4")

        def find(span: slice) -> None:
            products = np.asarray(points[others[span]] - centre, np.float32) @ known.T
            _smallest(half_squares, products, nearest[span])

        _parallel.each(find, _parallel.spans(len(others), 64), "Placing cells")
        return cls(cells, others, nearest)

    def place(self, xy: NDArray[np.float32]) -> NDArray[np.float32]:
        """Extend a map of the sample to all cells.

        A cell lies at the mean of those of its landmarks that lie together on the map. A plain mean
        would strand it between two islands.
        """
        around = xy[self.nearest]
        gaps = np.linalg.norm(around[:, :, None] - around[:, None], axis=-1)
        from_medoid = gaps[np.arange(len(gaps)), gaps.sum(axis=2).argmin(axis=1)]
        together = from_medoid <= 2 * np.median(from_medoid, axis=1, keepdims=True)
        weights = together / np.arange(1, _NEAREST + 1, dtype=np.float32)
        means = (around * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)
        return self._joined(xy, means)

    def label(self, codes: NDArray[np.intp]) -> NDArray[np.intp]:
        """Extend labels of the sample to all cells, by their landmarks' vote."""
        around = codes[self.nearest]
        votes = (around[:, :, None] == around[:, None]).sum(axis=2)
        return self._joined(codes, around[np.arange(len(around)), votes.argmax(axis=1)])

    def _joined(self, own: NDArray[np.generic], others: NDArray[np.generic]) -> np.ndarray:
        out = np.empty((len(own) + len(others), *own.shape[1:]), own.dtype)
        out[self.cells], out[self.others] = own, others
        return out


@kernel
def _smallest(
    half_squares: NDArray[np.floating], products: NDArray[np.float32], out: NDArray[np.int32]
) -> None:
    """Keep, for each row, the columns with the smallest |x|² / 2 − q · x, by insertion."""
    best = np.empty(_NEAREST, np.float32)
    for q in range(len(out)):
        best[:], worst = np.float32(3e38), np.float32(3e38)
        for x in range(u64(len(half_squares))):
            value = half_squares[x] - products[q, x]
            if value < worst:
                at = _NEAREST - 1
                while at and best[at - 1] > value:
                    best[at], out[q, at] = best[at - 1], out[q, at - 1]
                    at -= 1
                best[at], out[q, at] = value, x
                worst = best[_NEAREST - 1]
