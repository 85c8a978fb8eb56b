"""C′ of numeric variables, with permutation p-values that stop as soon as the answer is plain."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..._utils._jit import kernel, u64
from ..graph.cell_graph import CellGraph
from .basic import empirical_pvalue
from .ranks import as_rankable, rank_rows
from .scan import by_cells, rows_of, scan

#: Permuting stops once this many permutations reach the observed value (Besag and Clifford 1991).
_ENOUGH = 20
#: A C′ this close to the observed one ties with it.
_TIE = 1e-6
#: With this many cells per unit of kurtosis, no few cells can sway C′. The null of its z-score
#: then has a tail no heavier than a chi-squared's with one degree of freedom, and hardly depends
#: on the values: untied ranks stand in for them, or two equal halves below `_TWO_VALUED`.
_WELL_SPREAD, _TWO_VALUED = 200, 1.5
#: Such a variable also shares the whole graph's null if this share of the cells has a value.
_NEARLY_ALL = 0.9
#: Within batches, so many permutations are drawn first. A C′ that lies `_FAR` of their standard
#: deviations above their mean gets no more.
_FIRST, _FAR = 8, 20


@dataclass
class Shuffles:
    """A source of permutations of `values[rows]`, each within every one of some sets of cells."""

    values: NDArray[np.float32]
    rows: NDArray[np.intp]
    parts: Sequence[NDArray[np.intp]]
    seed: Sequence[int]

    def __call__(self, which: slice) -> NDArray[np.float32]:
        rng = np.random.default_rng([*self.seed, which.start])
        out = self.values[self.rows[which]]
        cells, bounds = np.concatenate(self.parts), np.cumsum([0, *map(len, self.parts)])
        for row in out:
            _shuffle(row, cells, bounds, rng.random(len(cells)))
        return out


def autocorrelation(
    variables: Sequence[NDArray[np.float64]],
    graph: CellGraph,
    n_null: int,
    seed: int,
) -> NDArray[np.float64]:
    """Return C′, its z-score and its p-value (3 × variables). Cells with NaN are excluded.

    With `n_null` 0, only C′ is computed.
    """
    out = np.full((3, len(variables)), np.nan)
    c_prime, z, pvalues = out
    # Beyond these z, p is below its floor: by that chi-squared, or for any values at all by
    # Cantelli's inequality.
    plain = (special.chdtri(1, 1 / (n_null + 1)) - 1) / np.sqrt(2), np.sqrt(n_null)
    nulls: dict[Hashable, tuple[NDArray[np.float32], CellGraph, list[int]]] = {}
    for cells, places in by_cells(graph.cells & ~np.isnan(values) for values in variables):
        part = graph.among(cells)
        if part.n < 4 or not part.degree.any():
            continue
        ranks = np.zeros((len(places), len(cells)), np.float32)
        ranks[:, cells] = rank_rows(np.array([as_rankable(variables[p][cells]) for p in places]))
        c_prime[places] = scan(rows_of(ranks), len(ranks), cells=cells, graphs=[part]).c_prime[0]
        for place, own in zip(places, ranks[:, cells], strict=True):
            if np.isnan(c_prime[place]) or not n_null:
                continue
            kurtosis = _kurtosis(own)
            z[place] = c_prime[place] / max(part.permutation_sd(kurtosis), 1e-6)
            well_spread = part.n >= _WELL_SPREAD * kurtosis
            if z[place] > (min(plain) if well_spread else plain[1]):
                pvalues[place] = empirical_pvalue(0, n_null)
                continue
            values, on = np.sort(own), part
            if well_spread:
                on = graph if part.n >= _NEARLY_ALL * graph.n else part
                values = np.arange(on.n, dtype=np.float32)
                values = rank_rows((values % 2 if kurtosis < _TWO_VALUED else values)[None])[0]
            key = values.tobytes(), on.cells.tobytes()
            nulls.setdefault(key, (values, on, []))[-1].append(place)
    for values, on, places in nulls.values():
        thresholds = z[places] * on.permutation_sd(_kurtosis(values))
        pvalues[places] = _sequential(values, thresholds, on, n_null, seed)
    return out


def within_batches(
    values: NDArray[np.float32],
    observed: NDArray[np.float64],
    graph: CellGraph,
    batches: Sequence[NDArray[np.intp]],
    n_null: int,
    seed: int,
) -> NDArray[np.float64]:
    """Permute each row of `values` within `batches`, which hold the graph's cells.

    Returns the mean C′ of the permutations, and the p-value of the `observed` C′ (2 × rows).
    """
    cells = graph.cells
    total, higher, drawn = np.zeros((3, len(values)))
    rows, far, done = np.arange(len(values)), np.zeros(len(values), bool), 0
    while done < n_null and len(rows):
        n = min(max(_FIRST, 3 * done), n_null - done)
        shuffles = Shuffles(values, np.repeat(rows, n), batches, (seed, done))
        null = scan(
            shuffles, n * len(rows), cells=cells, graphs=[graph], role="permutations"
        ).c_prime[0]
        null, done = null.reshape(len(rows), n), done + n
        total[rows] += null.sum(axis=1)
        higher[rows] += (null >= observed[rows, None] - _TIE).sum(axis=1)
        drawn[rows] = done
        far[rows] = observed[rows] - null.mean(axis=1) > _FAR * null.std(axis=1) + _TIE
        rows = rows[~far[rows] & (higher[rows] < _ENOUGH) & ~np.isnan(observed[rows])]
    pvalues = empirical_pvalue(higher, np.where(far & (higher == 0), n_null, drawn))
    return np.array([total / drawn, np.where(np.isnan(observed), np.nan, pvalues)])


def _kurtosis(centred: NDArray[np.float32]) -> float:
    squares = centred.astype(np.float64) ** 2
    return float((squares**2).mean() / squares.mean() ** 2)


def _sequential(
    ranks: NDArray[np.float32],
    observed: NDArray[np.float64],
    graph: CellGraph,
    n_null: int,
    seed: int,
) -> NDArray[np.float64]:
    """Permute the `ranks` of the graph's cells until each of `observed` is reached often enough."""
    cells, (higher, drawn) = graph.cells, np.zeros((2, len(observed)))
    done, members, values = 0, [np.flatnonzero(cells)], np.zeros(len(cells), np.float32)
    values[cells] = ranks
    while done < n_null and (open_ := higher < _ENOUGH).any():
        n = min(max(128, done // 128 * 64), n_null - done)
        shuffles = Shuffles(values[None], np.zeros(n, np.intp), members, (seed, done))
        null = scan(shuffles, n, cells=cells, graphs=[graph], role="permutations").c_prime[0]
        done += n
        higher[open_] += (null >= observed[open_, None] - _TIE).sum(axis=1)
        drawn[open_] = done
    return empirical_pvalue(higher, drawn)


@kernel
def _shuffle(
    row: NDArray[np.float32],
    cells: NDArray[np.intp],
    bounds: NDArray[np.int64],
    uniform: NDArray[np.float64],
) -> None:
    """Fisher and Yates's shuffle, within each run of `cells`."""
    values = row[cells]
    for part in range(len(bounds) - 1):
        first = bounds[part]
        for i in range(first, bounds[part + 1]):
            j = u64(first + int(uniform[u64(i)] * (i - first + 1)))
            values[u64(i)], values[j] = values[j], values[u64(i)]
    for i in range(u64(len(cells))):
        row[u64(cells[i])] = values[i]
