"""Cells on a network of milestones, and their neighbours by dynverse's geodesic distance.

A cell has gone some way along one edge, or along several edges that leave one milestone. Edges
that share cells form a region. There, the lengths gone are coordinates and distance is Manhattan
distance; any other path leads through the region's milestones.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from ..._utils._jit import kernel
from . import paths
from .paths import BOX, JUNCTION, Ints, steps

_POINTS_PER_BOX = 8


class Network(NamedTuple):
    """Edges between milestones, which are numbered from 0 and are each on some edge."""

    source: Ints
    target: Ints
    length: NDArray[np.float64]

    @property
    def n_milestones(self) -> int:
        return int(max(self.source.max(), self.target.max())) + 1

    def parts(self) -> Ints:
        """Return the number of each milestone's connected part."""
        return components(self.source, self.target, self.n_milestones)

    def roots(self) -> Ints:
        """Return a milestone for each part: the first that no edge leads to, or else its first."""
        entered = np.isin(np.arange(self.n_milestones), self.target)
        order = np.argsort(entered, kind="stable")
        return order[np.unique(self.parts()[order], return_index=True)[1]]


class Positions(NamedTuple):
    """Rows that say what fraction of an edge a cell has gone. A cell's edges share their source."""

    cell: Ints
    edge: Ints
    fraction: NDArray[np.float64]

    def main(self) -> Positions:
        """Return each cell's row with the largest fraction, in order of the cells."""
        order = np.lexsort((self.edge, -self.fraction, self.cell))
        rows = order[np.unique(self.cell[order], return_index=True)[1]]
        return Positions(self.cell[rows], self.edge[rows], self.fraction[rows])


def nearest(
    network: Network, positions: Positions, n_cells: int, k: int, rng: np.random.Generator
) -> sparse.csr_matrix:
    """Return each cell's distances to its `k` nearest, or to all others of its part if fewer.

    Cells without a position have empty rows. Ties are broken at random, for each cell anew.
    """
    main = positions.main()
    part = network.parts()[network.source[main.edge]]
    counts = np.zeros(n_cells, np.int64)
    counts[main.cell] = np.minimum(k, np.bincount(part)[part] - 1)
    per_unit = paths.ticks_per_unit(network.length.sum())
    return paths.search(_atlas(network, positions, main, n_cells, per_unit), counts, per_unit, rng)


def branches(network: Network) -> tuple[NDArray[np.float64], Ints]:
    """Return each milestone's distance from a start, along the edges, and each edge's branch.

    A start is a milestone that no edge leads to, or the first of a cycle that none leads into.
    A branch is a chain of edges without a fork or a start in it.
    """
    source, target, length = network
    n = network.n_milestones
    graph = sparse.csr_matrix((length, (source, target)), (n, n))
    cycle = csgraph.connected_components(graph, connection="strong")[1]
    cycles, first = np.unique(cycle, return_index=True)
    starts = first[~np.isin(cycles, cycle[target][cycle[source] != cycle[target]])]
    passing = (np.bincount(source, minlength=n) == 1) & (np.bincount(target, minlength=n) == 1)
    passing[starts] = False
    leaving = np.zeros(n, np.int64)
    leaving[source] = np.arange(len(source))
    before = np.flatnonzero(passing[target])
    depth = csgraph.dijkstra(graph, indices=starts, min_only=True)
    return depth, components(before, leaving[target[before]], len(source))


def components(a: Ints, b: Ints, n: int) -> Ints:
    """Return the number of the connected part of each of `n` nodes, where a[i] joins b[i]."""
    joined = sparse.coo_matrix((np.ones(len(a), bool), (a, b)), (n, n))
    return np.asarray(csgraph.connected_components(joined, directed=False)[1], np.int64)


class _Builder:
    """Collects the pieces of an atlas."""

    def __init__(self) -> None:
        self.cell: list[Ints] = []
        self.along: list[Ints] = []
        self.starts: list[tuple[Ints, Ints]] = []
        self.links: list[tuple[Ints, Ints]] = []
        self.size = 0

    def add_entries(self, cells: Ints, along: Ints) -> int:
        """Append entries, and return the number of the first."""
        self.cell.append(cells)
        self.along.append(along)
        self.size += len(cells)
        return self.size - len(cells)

    def add_doors(self, cells: Ints, group: Ints, milestone: Ints, distance: Ints) -> None:
        """Let each cell leave by a milestone, and let that milestone reach the cell's group."""
        order = np.lexsort((distance, group))
        offset = self.add_entries(cells[order], distance[order])
        _, first, size = np.unique(group[order], return_index=True, return_counts=True)
        closest, first = order[first], first + offset
        self.links.append((milestone[closest], steps(distance[closest], first, first + size)))
        self.starts.append((cells, steps(distance, milestone, JUNCTION)))

    def add_lines(self, cells: Ints, edge: Ints, gone: Ints) -> None:
        """Let each cell look both ways along its own edge."""
        for sign in (1, -1):
            order = np.lexsort((sign * gone, edge))
            along, on = sign * gone[order], edge[order]
            offset = self.add_entries(cells[order], along)
            new = np.ones(len(order), bool)
            new[1:] = (along[1:] != along[:-1]) | (on[1:] != on[:-1])
            bounds = np.append(np.flatnonzero(new), len(order))
            # The cells on a cell's own point are met going forward, and skipped going back.
            first = bounds[np.cumsum(new) - (sign == 1)]
            stop = np.searchsorted(on, on, side="right")
            some = first < stop
            first, stop = first[some], stop[some]
            rows = steps(along[first] - along[some], first + offset, stop + offset)
            self.starts.append((cells[order][some], rows))

    def add_boxes(self, cells: Ints, region: Ints, points: Ints) -> paths.Boxes:
        """Let each cell look around it in its own region."""
        if not len(cells):
            return paths.NO_BOXES
        table = np.column_stack((region, points[cells]))
        order = np.lexsort(table.T[::-1])
        offset = self.add_entries(cells[order], np.zeros_like(cells))
        table = table[order]
        first = np.flatnonzero(np.append(True, (table[1:] != table[:-1]).any(axis=1)))
        regions, region_first = np.unique(table[first, 0], return_index=True)
        self.starts.append((cells, steps(0, np.searchsorted(regions, region), BOX)))
        runs = np.append(first, len(cells)) + offset
        return paths.Boxes(
            points, *_nest(table[first, 1:].copy(), np.append(region_first, len(first)), runs)
        )


def _atlas(
    network: Network, positions: Positions, main: Positions, n_cells: int, per_unit: float
) -> paths.Atlas:
    source, target = network.source, network.target
    length = np.rint(network.length * per_unit).astype(np.int64)
    build = _Builder()
    build.links += [
        (source, steps(length, target, JUNCTION)),
        (target, steps(length, source, JUNCTION)),
    ]

    gone = np.rint(positions.fraction * length[positions.edge]).astype(np.int64)
    cell, edge, gone = positions.cell[gone > 0], positions.edge[gone > 0], gone[gone > 0]
    n_rows = np.bincount(cell, minlength=n_cells)
    total, last_edge = np.zeros((2, n_cells), np.int64)
    np.add.at(total, cell, gone)
    last_edge[main.cell] = main.edge
    last_edge[cell] = edge

    # Cells that sit on a milestone belong to it, whatever edge they were given on.
    arrived = (n_rows == 1) & (total == length[last_edge])
    resting = main.cell[((n_rows == 0) | arrived)[main.cell]]
    milestone = np.where(arrived, target[last_edge], source[last_edge])[resting]
    build.add_doors(resting, milestone, milestone, np.zeros_like(resting))

    # Number each region's edges from 0: they are its axes. Most regions are one edge.
    region = components(edge, last_edge[cell], len(length))
    n_axes, by_region = np.bincount(region), np.argsort(region, kind="stable")
    region_first = np.cumsum(n_axes) - n_axes
    axis = np.argsort(by_region) - region_first[region]
    points = np.zeros((n_cells, n_axes.max()), np.int64)
    points[cell, axis[edge]] = gone

    moving = np.flatnonzero((n_rows > 0) & ~arrived)
    home = region[last_edge[moving]]
    build.add_doors(moving, home, source[last_edge[moving]], total[moving])
    for a in range(points.shape[1]):
        has = n_axes[home] > a
        cells, arm = moving[has], by_region[region_first[home[has]] + a]
        to_end = total[cells] + length[arm] - 2 * points[cells, a]
        build.add_doors(cells, arm, target[arm], to_end)
    flat = n_axes[home] == 1
    build.add_lines(moving[flat], home[flat], total[moving[flat]])
    boxes = build.add_boxes(moving[~flat], home[~flat], points)

    return paths.Atlas(
        np.concatenate(build.cell).astype(np.int32),
        np.concatenate(build.along),
        paths.Steps.of(n_cells, build.starts),
        paths.Steps.of(network.n_milestones, build.links),
        boxes,
    )


@kernel
def _nest(points: Ints, regions: Ints, runs: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Halve each region's distinct points again and again. Box r is the whole of region r."""
    room, n_boxes = 2 * len(points), len(regions) - 1
    low, high = np.empty((2, room, points.shape[1]), np.int64)
    span, inside, step = np.empty((3, room, 2), np.int64)
    span[:n_boxes, 0], span[:n_boxes, 1] = regions[:-1], regions[1:]
    order, box = np.arange(len(points)), 0
    while box < n_boxes:
        first, stop = span[box, 0], span[box, 1]
        widest = 0
        for d in range(points.shape[1]):
            low[box, d] = high[box, d] = points[order[first], d]
            for p in order[first:stop]:
                low[box, d] = min(low[box, d], points[p, d])
                high[box, d] = max(high[box, d], points[p, d])
            if high[box, d] - low[box, d] > high[box, widest] - low[box, widest]:
                widest = d
        inside[box, 0] = n_boxes
        if stop - first == 1 and box >= len(regions) - 1:
            step[box, 0], step[box, 1] = runs[order[first]], runs[order[first] + 1]
        else:
            step[box, 0], step[box, 1] = box, BOX
            size = 1
            if stop - first > _POINTS_PER_BOX:
                members, size = order[first:stop], (stop - first + 1) // 2
                order[first:stop] = members[
                    np.argsort(points[:, widest][members], kind="mergesort")
                ]
            for at in range(first, stop, size):
                span[n_boxes, 0], span[n_boxes, 1] = at, min(at + size, stop)
                n_boxes += 1
        inside[box, 1] = n_boxes
        box += 1
    return low[:n_boxes], high[:n_boxes], inside[:n_boxes], step[:n_boxes]
