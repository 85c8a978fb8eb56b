"""The null distribution of a statistic over random signatures of any size and sign balance.

Random signatures are drawn at a few grid points, each a number of up and of down genes. A real
signature's null is the weighted mean of the quantiles of the points around it.

Those two numbers do not describe a signature with weights. Such signatures form classes of like
size and weights, and each class is a point whose draws are its signatures with other genes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._utils._jit import kernel
from ..scoring.sets import GeneSets
from .basic import empirical_pvalue

#: The paper's number of background groups. We draw as many random signatures as it does.
_GROUPS = 5
#: No point gets fewer draws than this share of `n_null`.
_LEAST_SHARE = 0.25
#: The most that neighbouring points differ in log(log(size) + 0.5). From 5 to 1,000 genes, this
#: gives the sizes 5, 9, 20, 53, 193 and 1,000.
_SIZE_STEP = 0.26
#: Above this share of the draws, a point with few draws borrows its neighbours' form of tail.
_TAIL = 0.05
#: Up to this many weighted signatures are each a class of their own.
_OWN_CLASSES = 20


@dataclass(frozen=True)
class NullDesign:
    """Where to draw random signatures, and how real ones lie between those places."""

    #: points × 2: the larger and the smaller half.
    halves: NDArray[np.int64]
    #: signatures × 4: the points around each signature, and their weights.
    points: NDArray[np.int64]
    weights: NDArray[np.float64]
    n_draws: int
    n_null: int
    #: The signatures of each class. The classes are the last points.
    classes: tuple[GeneSets, ...] = ()

    @classmethod
    def around(cls, sets: GeneSets, n_null: int, *, symmetric: bool = True) -> NullDesign:
        """Take the signatures' own sizes and sign balances as points if they are few, or a grid.

        Unless the score is `symmetric` in up and down, signed signatures form classes too.
        """
        own = np.sort(np.diff(sets.bounds))[:, ::-1]
        up, down, squares, _ = sets.totals()
        plain = ((up + down) ** 2 >= (1 - 1e-6) * sets.sizes * squares) & (symmetric | (down == 0))
        points, weights = np.empty((len(sets), 4), np.int64), np.full((len(sets), 4), 0.25)
        halves, n_own = own[:0], len(np.unique(own[plain], axis=0))
        if n_own:
            corners, between = _grid_corners(own[plain].sum(axis=1), np.abs(sets.nets[plain]))
            if n_own <= max(_GROUPS, len(np.unique(corners.reshape(-1, 2), axis=0))):
                corners = np.repeat(own[plain, None], 4, axis=1)
            else:
                weights[plain] = between
            halves, found = np.unique(corners.reshape(-1, 2), axis=0, return_inverse=True)
            points[plain] = found.reshape(-1, 4)
        others = np.flatnonzero(~plain)
        labels = _classes(sets[others])
        points[others] = len(halves) + labels[:, None]
        classes = [others[labels == label] for label in np.unique(labels)]
        halves = np.vstack([halves, *(own[one[sets.sizes[one].argmax()]] for one in classes)])
        n_draws = math.ceil(
            max(min(_GROUPS, n_own + len(others)) / len(halves), _LEAST_SHARE) * n_null
        )
        return cls(halves, points, weights, n_draws, n_null, tuple(sets[one] for one in classes))

    def draw(self, universe: NDArray[np.integer], rng: np.random.Generator) -> GeneSets:
        """Draw the random signatures: one for each point, then the next for each, and so on.

        Each round takes one list of genes, and each point a window on it, so that the signatures of
        a round share the cost of reading their genes. The lists form a Latin hypercube: over the
        rounds, each place in the list samples `universe` evenly. That steadies the null's tail,
        which a few genes can dominate, the more so if `universe` is in order of expression.
        """
        sizes, n = self.halves.sum(axis=1), len(universe)
        length = min(n, int(sizes.sum()), 3 * int(sizes.max()) // 2)
        shift = (rng.random() + np.arange(length) * (5**0.5 - 1) / 2) % 1
        even = (np.arange(self.n_draws) + shift[:, None]) * (n / self.n_draws)
        lists = rng.permuted(even.astype(np.int64).clip(max=n - 1), axis=1).T.copy()
        _replace_repeats(lists, rng.permutation(n))
        begin = length * np.arange(self.n_draws)[:, None] + rng.integers(length - sizes + 1)
        bounds = begin, begin + self.halves[:, 0], begin + sizes
        drawn = GeneSets(universe[lists.ravel()].astype(np.int32), *map(np.ravel, bounds))
        return self._weighted(drawn, rng) if self.classes else drawn

    def _weighted(self, drawn: GeneSets, rng: np.random.Generator) -> GeneSets:
        """Give each draw of a class the halves and weights of one of its signatures, in turn."""
        genes, weights = [drawn.genes], [drawn.magnitudes]
        bounds, missing = drawn.bounds, np.zeros((len(drawn), 2), np.int64)
        for point, real in enumerate(self.classes, len(self.halves) - len(self.classes)):
            rounds = slice(point, None, len(self.halves))
            models = real[np.resize(rng.permutation(len(real)), self.n_draws)]
            begin, sizes = drawn.begin[rounds], models.sizes
            # A window cannot be shared under other weights, so its genes are copied.
            first = sum(map(len, genes)) + np.cumsum(sizes) - sizes
            bounds[rounds] = models.bounds + (first - models.begin)[:, None]
            genes.append(drawn.genes[models.entries + np.repeat(begin - models.begin, sizes)])
            weights.append(models.magnitudes[models.entries])
            missing[rounds] = 0 if models.missing is None else models.missing
        begin, middle, end = bounds.T
        return GeneSets(np.concatenate(genes), begin, middle, end, np.concatenate(weights), missing)

    def quantiles(self, draws: NDArray[np.floating]) -> NDArray[np.float32]:
        """Turn statistics × random signatures into statistics × points × `n_null` quantiles."""
        by_point = draws.reshape(len(draws), self.n_draws, -1).transpose(0, 2, 1)
        ordered = np.sort(np.nan_to_num(by_point).astype(np.float32, order="C"), axis=-1)
        out = _resample(ordered, self.n_null)
        n_top = int(_TAIL * self.n_draws)
        if self.n_draws >= self.n_null or n_top < 5:
            return out
        threshold = ordered[..., -n_top - 1, None]
        excess = ordered[..., -n_top:] - threshold
        scale = excess.mean(axis=-1, keepdims=True)
        standard = excess / np.maximum(scale, np.float32(1e-12))
        n_tail = round(self.n_null * n_top / self.n_draws)
        sizes = self.halves.sum(axis=1)
        place = np.column_stack([np.log(sizes), 4 * self.halves[:, 1] / sizes])
        for point in range(len(self.halves)):
            nearest = np.argsort(np.abs(place - place[point]).sum(axis=1), kind="stable")
            pool = standard[:, nearest[: math.ceil(self.n_null / self.n_draws)]]
            tail = _resample(np.sort(pool.reshape(len(pool), -1)), n_tail)
            out[:, point, -n_tail:] = threshold[:, point] + scale[:, point] * tail
        out.sort(axis=-1)
        return out

    def pvalues(
        self, quantiles: NDArray[np.float32], observed: NDArray[np.floating]
    ) -> NDArray[np.float64]:
        """Return (x + 1) / (n + 1) for statistics × signatures, x counting null values as high."""
        values = np.ascontiguousarray(observed, np.float64)
        higher = _count_higher(np.ascontiguousarray(quantiles), self.points, self.weights, values)
        return np.where(np.isnan(observed), np.nan, empirical_pvalue(higher, self.n_null))

    def zscores(
        self, quantiles: NDArray[np.float32], observed: NDArray[np.floating]
    ) -> NDArray[np.float64]:
        """Place each signature's value in its null, given one statistic's points × `n_null`."""
        mean = (quantiles.mean(axis=1)[self.points] * self.weights).sum(axis=1)
        spread = (quantiles.std(axis=1)[self.points] * self.weights).sum(axis=1)
        return np.asarray((observed - mean) / np.where(spread > 1e-6, spread, np.nan))


def _classes(sets: GeneSets) -> NDArray[np.int64]:
    """Number the classes: of like size, effective size (Σ|w|)² / Σw², and share of up weight."""
    if len(sets) <= _OWN_CLASSES:
        return np.arange(len(sets))
    up, down, squares, _ = sets.totals()
    effective = (up + down) ** 2 / squares
    keys = np.log2(sets.sizes), np.log(effective) / np.log(1.5), np.rint(6 * up / (up + down))
    return np.unique(np.array(keys, np.int64).T, axis=0, return_inverse=True)[1].ravel()


def _grid_corners(
    sizes: NDArray[np.int64], nets: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the halves (signatures × 4 × 2) and weights of the points around each signature.

    Sizes lie closer together where sets are small, since the null changes fastest there. Balance
    has three levels, from halves that differ by one gene to no down genes. Equal halves have a
    level of their own: only there do the cells that express no member all tie, where otherwise
    they fall in order of depth.
    """
    low, high = np.log(np.log([sizes.min(), sizes.max()]) + 0.5)
    steps = np.linspace(low, high, math.ceil((high - low) / _SIZE_STEP) + 1)
    knots = np.unique(np.exp(np.exp(steps) - 0.5).round().astype(np.int64))
    half, near_half, quarter = np.maximum(knots // 2, 1), (knots - 1) // 2, (knots - 1) // 4
    ups, downs = (
        [half, near_half + 1, knots - quarter, knots],
        [half, near_half, quarter, 0 * knots],
    )
    grid = np.stack([ups, downs], axis=-1)

    across = np.where(nets == 0, 0, 1 + 2 * (nets - 1) / np.maximum(sizes - 1, 1))
    along = np.array(
        [np.interp(np.log(sizes), np.log(row), np.arange(len(row))) for row in grid.sum(axis=-1)]
    )
    corners, weights = [], []
    for level, level_weight in _either_side(across):
        for knot, knot_weight in _either_side(along[level, np.arange(len(sizes))]):
            corners.append(grid[level, knot])
            weights.append(level_weight * knot_weight)
    return np.stack(corners, axis=1), np.column_stack(weights)


def _either_side(x: NDArray[np.float64]) -> list[tuple[NDArray[np.int64], NDArray[np.float64]]]:
    x = x.round(9)
    low, high = np.floor(x).astype(np.int64), np.ceil(x).astype(np.int64)
    return [(low, 1 - (x - low)), (high, x - low)]


def _resample(ordered: NDArray[np.float32], n: int) -> NDArray[np.float32]:
    """Read `n` evenly spaced quantiles off samples that are sorted along the last axis."""
    m = ordered.shape[-1]
    at = np.clip(np.arange(1, n + 1) * (m + 1) / (n + 1) - 1, 0, m - 1)
    low = at.astype(np.int64)
    below, above = ordered.take(low, axis=-1), ordered.take(np.minimum(low + 1, m - 1), axis=-1)
    return np.asarray(below + (above - below) * (at - low).astype(np.float32))


@kernel
def _replace_repeats(lists: NDArray[np.int64], spare: NDArray[np.int64]) -> None:
    """Where a row holds a number again, put the next of `spare` that the row does not hold yet."""
    last_row, at = np.full(len(spare), -1), 0
    for row in range(len(lists)):
        for place in range(lists.shape[1]):
            while last_row[lists[row, place]] == row:
                lists[row, place], at = spare[at], (at + 1) % len(spare)
            last_row[lists[row, place]] = row


@kernel
def _count_higher(
    quantiles: NDArray[np.float32],
    points: NDArray[np.int64],
    weights: NDArray[np.float64],
    observed: NDArray[np.float64],
) -> NDArray[np.int64]:
    counts = np.empty(observed.shape, np.int64)
    for statistic in range(observed.shape[0]):
        for s in range(observed.shape[1]):
            low, high = 0, quantiles.shape[2]
            while low < high:
                middle, value = (low + high) // 2, 0.0
                for corner in range(4):
                    value += weights[s, corner] * quantiles[statistic, points[s, corner], middle]
                if value < observed[statistic, s] - 1e-6:  # within rounding counts as a tie
                    low = middle + 1
                else:
                    high = middle
            counts[statistic, s] = quantiles.shape[2] - low
    return counts
