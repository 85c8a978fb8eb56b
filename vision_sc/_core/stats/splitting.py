"""The matched null of T = ‖Σ w·u‖² − Σ ‖w·u‖², far into its tail.

The null swaps each member for a random gene of its abundance bin. Its tail is reached by multilevel
splitting, as in fgsea: of a population of random sets the lower half is dropped, the upper half is
copied, and the copies swap genes while staying above the cut. Each round halves the probability,
so the cost grows with log(1 / p).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..._utils._jit import kernel, u64
from .bins import SMALL, Bins

#: The length of a gene's profile. It is fixed so that the loops over it unroll.
DIMENSIONS = 48
#: A set of more than `SMALL` members is dealt into `_HANDS` hands, and a move swaps a whole hand
#: for one of a table of random ones, so that its cost does not depend on the size of the set.
_HANDS = 12
#: The moves that a copy tries: at least one for each hand.
_MOVES = SMALL


class Effort(NamedTuple):
    """How closely, and how far out, a tail is estimated."""

    #: For a large set, and for a small one. A small set's tail has several modes, as of the markers
    #: of each cell type, and a thin population loses some of them.
    population: tuple[int, int]
    #: The rows of each hand's table.
    rows: int
    #: Past this many halvings, log p is continued as a straight line.
    rounds: int


SCREEN, ROUGH = Effort((128, 128), 32, 3), Effort((64, 64), 64, 12)
FINE, FINEST = Effort((512, 512), 256, 12), Effort((640, 3072), 256, 22)


def tail(
    profiles: NDArray[np.float32],
    bins: Bins,
    members: sparse.csr_matrix,
    observed: NDArray[np.float64],
    effort: Effort,
    seed: int,
) -> NDArray[np.float64]:
    """Return P(T ≥ `observed`) for each row of `members`, which :meth:`Bins.members` gives.

    `profiles` has a row of `DIMENSIONS` numbers for each of `bins.genes`. A set's draws depend on
    `seed` and on its own members alone.
    """
    rng = np.random.default_rng(seed)
    shuffles = rng.permuted(np.tile(np.arange(effort.rows, dtype=np.uint32), (1024, 1)), axis=1)
    tags = rng.integers(2**36, size=len(profiles)).astype(np.float64)
    seeds: NDArray[np.uint64] = (abs(members).sign() @ tags).astype(np.uint64)
    first, sizes = (x[bins.codes[members.indices]] for x in (bins.bounds, bins.sizes))
    squares = np.einsum("ij,ij->i", profiles, profiles)
    depth = effort.population, effort.rounds
    weights, indptr = members.data.astype(np.float32), members.indptr.astype(np.int64)

    def some(sets: slice) -> NDArray[np.float64]:
        own = indptr[sets.start : sets.stop + 1], observed[sets], seeds[sets], shuffles
        return _log_tails(profiles.ravel(), squares, first, sizes, weights, *own, *depth)

    step = max(4, 100_000 // (effort.population[0] * effort.rounds))
    logs = _parallel.run(some, _parallel.spans(len(observed), step), "Matched null")
    return np.maximum(np.exp(np.concatenate([[], *logs])), np.finfo(np.float64).tiny)


@kernel
def _log_tails(
    profiles: NDArray[np.float32],
    squares: NDArray[np.float32],
    first: NDArray[np.int64],
    sizes: NDArray[np.int64],
    weights: NDArray[np.float32],
    indptr: NDArray[np.int64],
    observed: NDArray[np.float64],
    seeds: NDArray[np.uint64],
    shuffles: NDArray[np.uint32],
    population: tuple[int, int],
    rounds: int,
) -> NDArray[np.float64]:
    out = np.empty(len(observed))
    for s in range(len(out)):
        own = slice(indptr[s], indptr[s + 1])
        members = first[own], sizes[own], weights[own]
        hands, state = _deal(profiles, squares, *members, shuffles, seeds[s])
        found = _split(*hands, observed[s], population[int(hands[-1])], rounds, state)
        out[s] = max(
            found, -np.log(sizes[own].astype(np.float64)).sum()
        )  # the set itself is a draw
    return out


@kernel
def _random(state: np.uint64, n: int) -> tuple[np.uint64, np.uint64]:
    """Return the next state of SplitMix64, and a number below `n`."""
    state = u64(state + u64(0x9E3779B97F4A7C15))
    z = (state ^ (state >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return state, ((z >> u64(32)) * u64(n)) >> u64(32)


@kernel
def _deal(
    profiles: NDArray[np.float32],
    squares: NDArray[np.float32],
    first: NDArray[np.int64],
    sizes: NDArray[np.int64],
    weights: NDArray[np.float32],
    shuffles: NDArray[np.uint32],
    state: np.uint64,
) -> tuple[tuple[Any, Any, Any, Any, bool], np.uint64]:
    """Return the tables of random hands, and the state.

    They are Σ w·u and Σ ‖w·u‖² of each row, where each hand's rows begin, and a number that two
    rows share if they cannot be drawn together. In a small set a hand is one gene, and its table is
    that gene's bin. Other tables are Latin hypercubes: the genes of a bin turn up equally often.
    """
    width, small = u64(DIMENSIONS), len(weights) <= SMALL
    lengths = sizes if small else np.full(_HANDS, shuffles.shape[1])
    bounds = np.append(0, np.cumsum(lengths)).astype(np.uint64)
    sums, own = np.zeros(bounds[-1] * width, np.float32), np.zeros(bounds[-1], np.float32)
    identity = np.arange(len(own)).astype(np.uint32)
    for member in range(len(weights)):
        hand, weight, size = member % len(lengths), weights[member], u64(sizes[member])
        state, shuffle = _random(state, len(shuffles))
        state, shift = _random(state, size)
        share = 1 / lengths[hand]
        for r in range(u64(lengths[hand])):
            pick = r if small else u64((shuffles[shuffle, r] * size + shift) * share)
            gene, row = u64(first[member]) + pick, bounds[hand] + r
            identity[row] = gene if small else row
            own[row] += weight * weight * squares[gene]
            for v in range(width):
                sums[row * width + v] += weight * profiles[gene * width + v]
    return (sums, own, bounds, identity, small), state


@kernel
def _holds(held: NDArray[np.uint32], i: int, n_hands: int, identity: np.uint32) -> bool:
    found = False
    for hand in range(u64(n_hands)):
        found |= held[i, hand] == identity
    return found


@kernel
def _split(
    table: NDArray[np.float32],
    own: NDArray[np.float32],
    bounds: NDArray[np.uint64],
    identity: NDArray[np.uint32],
    small: bool,
    observed: float,
    n: int,
    rounds: int,
    state: np.uint64,
) -> float:
    """Return log P(T ≥ `observed`), where T takes one row of each hand's table."""
    width, n_hands = u64(DIMENSIONS), u64(len(bounds) - 1)
    rows, sums = np.empty((n, len(bounds) - 1), np.uint64), np.zeros(n * DIMENSIONS, np.float32)
    held = np.empty(rows.shape, np.uint32)
    alone, value = np.zeros(n, np.float32), np.empty(n, np.float32)
    for i in range(u64(n)):
        for hand in range(n_hands):
            while True:
                state, row = _random(state, bounds[hand + u64(1)] - bounds[hand])
                row += bounds[hand]
                if not _holds(held, i, hand, identity[row]):
                    break
            rows[i, hand], held[i, hand] = row, identity[row]
            alone[i] += own[row]
            for v in range(width):
                sums[i * width + v] += table[row * width + v]
        total = np.float32(0)
        for v in range(width):
            total += sums[i * width + v] * sums[i * width + v]
        value[i] = total - alone[i]

    target = observed - 1e-5 * (abs(observed) + alone.mean())  # within rounding counts as a tie
    cuts, logs, last = np.zeros(rounds + 1), np.zeros(rounds + 1), 0
    movers, moves, values = np.empty(n, np.uint64), np.empty(n, np.uint64), np.empty(n, np.float32)
    while True:
        reached = (value >= target).sum()
        if 4 * reached >= n or (last == rounds and reached >= 8):
            return float(logs[last] + np.log(reached / n))
        cut = np.median(value)
        above = np.flatnonzero(value > cut)
        if last == rounds or not len(above):
            break
        last += 1
        cuts[last], logs[last] = cut, logs[last - 1] + np.log(len(above) / n)
        dropped = np.flatnonzero(value <= cut)
        for number in range(len(dropped)):
            i, parent = u64(dropped[number]), u64(above[number % len(above)])
            for v in range(width):
                sums[i * width + v] = sums[parent * width + v]
            for hand in range(n_hands):
                rows[i, hand], held[i, hand] = rows[parent, hand], held[parent, hand]
            alone[i], value[i] = alone[parent], value[parent]
        # All copies try a move before any makes it, so that the trials overlap in the processor.
        for move in range(_MOVES):
            hand, n_moved = u64(move) % n_hands, u64(0)
            for copy in dropped:
                i = u64(copy)
                state, new = _random(state, bounds[hand + u64(1)] - bounds[hand])
                new, old, total = new + bounds[hand], rows[i, hand], np.float32(0)
                for v in range(width):
                    moved = sums[i * width + v] + table[new * width + v] - table[old * width + v]
                    total += moved * moved
                total -= alone[i] + own[new] - own[old]
                movers[n_moved], moves[n_moved], values[n_moved] = i, new, total
                n_moved += u64(total > cut)
            for at in range(n_moved):
                i, new = movers[at], moves[at]
                old = rows[i, hand]
                if small and _holds(held, i, n_hands, identity[new]):
                    continue
                rows[i, hand], held[i, hand], value[i] = new, identity[new], values[at]
                alone[i] += own[new] - own[old]
                for v in range(width):
                    sums[i * width + v] += table[new * width + v] - table[old * width + v]

    # A quadratic form's tail is exponential, at the rate of the last rounds.
    earlier = max(1, last - 6)
    if last < 2 or cuts[last] <= cuts[earlier]:
        return float(logs[last] + np.log(max(int(reached), 1) / n))
    rate = (logs[last] - logs[earlier]) / (cuts[last] - cuts[earlier])
    return float(logs[last] + rate * (target - cuts[last]))
