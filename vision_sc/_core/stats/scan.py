"""One pass over many variables: rank each once, then take C′ and rank sums from the ranks.

Real and random signatures, proteins, numeric meta-data and permutations all go through here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils import _cluster, _parallel
from ..graph.cell_graph import CellGraph
from ..graph.folded import FoldedGraph
from .groups import Groups, add_by_group
from .ranks import WIDTH, pack, rank_within

#: Gives some variables as a new variables × cells array.
Source = Callable[[slice], NDArray[np.float32]]
Role = Literal["observed", "permutations", "random signatures"]


class Scanned(NamedTuple):
    """What a pass found for each variable."""

    #: Graphs × variables.
    c_prime: NDArray[np.float64]
    #: For each grouping, groups × variables: the sum of the group's centred ranks, and the sum of
    #: squares of those of all the cells compared.
    rank_sums: list[NDArray[np.float64]]
    squares: list[NDArray[np.float64]]


def scan(
    source: Source,
    n_variables: int,
    *,
    cells: NDArray[np.bool_],
    graphs: Sequence[CellGraph | FoldedGraph] = (),
    groupings: Sequence[Groups] = (),
    role: Role = "observed",
) -> Scanned:
    """Rank the variables among `cells`, and test them on each of `graphs` and `groupings`.

    Exactly these cells must take part in each graph and grouping, and the graphs must agree in
    `strata` and `position`. With strata, ranks are taken within each, and serve for no grouping.
    Variables of a null are ranked to within 1/200 of the cells, and have no sums of squares. Random
    signatures go to the workers of a cluster, if there is one.
    """
    bounds = np.cumsum([0, *(groups.n_groups for groups in groupings)])
    against_rest = [number for number, groups in enumerate(groupings) if groups.reference < 0]
    codes = np.zeros((len(against_rest), np.count_nonzero(cells)), np.int32)
    for row, number in zip(codes, against_rest, strict=True):
        row[:] = groupings[number].codes[cells] + bounds[number]

    step, spans = (
        _Step(source, cells, graphs, groupings, bounds, codes, role),
        _parallel.spans(n_variables, WIDTH),
    )
    label, size = "Ranking" if role == "observed" else role.capitalize(), 8 * WIDTH * len(cells)
    run = _cluster.run if role == "random signatures" else _parallel.run
    parts = run(step, spans, label, bytes_each=size)
    c_prime, *sums = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    return Scanned(c_prime, *(np.split(part, bounds[1:])[:-1] for part in sums))


def by_cells(masks: Iterable[NDArray[np.bool_]]) -> list[tuple[NDArray[np.bool_], list[int]]]:
    """Return each distinct mask with its places, so that those can share one pass."""
    found: dict[bytes, tuple[NDArray[np.bool_], list[int]]] = {}
    for place, mask in enumerate(masks):
        found.setdefault(np.packbits(mask).tobytes(), (mask, []))[1].append(place)
    return list(found.values())


def columns(values: NDArray[np.number], which: slice | NDArray[np.integer]) -> NDArray[np.float32]:
    """Copy some columns of a cells × variables array into a variables × cells one."""
    out = np.empty((values[:1, which].shape[1], len(values)), np.float32)
    for cells in _parallel.spans(len(values), 512):  # in strips that stay in the cache
        out[:, cells] = values[cells, which].T
    return out


def rows_of(values: NDArray[np.float32]) -> Source:
    """Return the source that gives copies of the rows of `values`."""
    return lambda which: values[which].copy()


@dataclass
class _Step:
    source: Source
    cells: NDArray[np.bool_]
    graphs: Sequence[CellGraph | FoldedGraph]
    groupings: Sequence[Groups]
    bounds: NDArray[np.int64]
    codes: NDArray[np.int32]
    role: Role

    def __call__(self, which: slice) -> tuple[NDArray[np.float64], ...]:
        values, of_null = self.source(which), self.role != "observed"
        n, width, n_cells = self.codes.shape[1], len(values), len(self.cells)
        if n < n_cells:
            values = values.compress(self.cells, axis=1)
        strata = self.graphs[0].strata[self.cells] if self.graphs else None
        ranks = rank_within(values, strata, slack=max(1, n // 200) if of_null else 1)

        c_prime, sums = np.empty((len(self.graphs), width)), np.zeros((self.bounds[-1], WIDTH))
        squares = np.zeros((len(sums), 0 if of_null else width))
        if len(self.codes):
            add_by_group(ranks, self.codes, sums)
            if not of_null:
                squares[:] = np.einsum("ij,ij->i", ranks, ranks, dtype=np.float64)
        for groups, first in zip(self.groupings, self.bounds, strict=False):
            if groups.reference >= 0:
                rows = slice(first, first + groups.n_groups)
                sums[rows, :width], pair_squares = groups.against_reference(ranks)
                squares[rows] = pair_squares[:, : squares.shape[1]]
        if self.graphs:
            block = pack(ranks, self.graphs[0].position[self.cells], n_cells)
            del values, ranks  # twice the size of the block
            c_prime[:] = [graph.c_prime(block)[:width] for graph in self.graphs]
        return c_prime, sums[:, :width], squares
