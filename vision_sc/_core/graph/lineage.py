"""Lineage trees as arrays: neighbours by path length, and Fitch-Hartigan parsimony."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils._jit import kernel
from . import paths
from .paths import Ints

Floats = NDArray[np.float64]


class Tree(NamedTuple):
    """A rooted tree. Nodes are in preorder, so the root is node 0 and subtrees are ranges."""

    #: Each node's parent, and −1 for the root.
    parent: Ints
    #: The length of the branch above each node, and 0 for the root.
    length: Floats
    #: The cell at each leaf, and −1 where there is none.
    cell: Ints

    def depth(self) -> Floats:
        """Return each node's distance from the root."""
        return sum_down(self.parent, self.length)

    def pruned(self) -> Tree:
        """Drop the leaves without a cell, and the nodes that thereby stop being forks."""
        alive = sum_up(self.parent, (self.cell >= 0).astype(np.float64)) > 0
        n = len(alive)
        before = np.bincount(self.parent[1:], minlength=n)
        after = np.bincount(self.parent[1:][alive[1:]], minlength=n)
        keep = alive & ~((after == 1) & (before > 1))
        parent, length = _skip(self.parent, self.length, keep)
        renumber = np.append(np.cumsum(keep) - 1, -1)
        return Tree(renumber[parent[keep]], length[keep], self.cell[keep])


@kernel
def sum_down(parent: Ints, values: Floats) -> Floats:
    """Return, for each node, the sum of `values` over itself and its ancestors."""
    sums = values.copy()
    for v in range(1, len(parent)):
        sums[v] += sums[parent[v]]
    return sums


@kernel
def sum_up(parent: Ints, values: Floats) -> Floats:
    """Return, for each node, the sum of `values` over its subtree."""
    sums = values.copy()
    for v in range(len(parent) - 1, 0, -1):
        sums[parent[v]] += sums[v]
    return sums


def nearest(tree: Tree, n_cells: int, k: int, rng: np.random.Generator) -> sparse.csr_matrix:
    """Return each cell's distances to its `k` nearest on the tree.

    The tree is cut at a central node into two halves, and so is each half, until no piece has two
    cells. Each cut gives a cell one sorted run: the cells of the other half, to which all its
    paths lead through that node. Cells that are not on the tree have empty rows.
    """
    per_unit = paths.ticks_per_unit(tree.depth().max())
    depth = sum_down(tree.parent, np.rint(tree.length * per_unit)).astype(np.int64)
    is_cell = tree.cell >= 0
    leaves = np.flatnonzero(is_cell)
    counts = np.zeros(n_cells, np.int64)
    counts[tree.cell[leaves]] = min(k, len(leaves) - 1)

    piece, n_entries = np.zeros(len(depth), np.int64), 0
    piece[0] = -1
    cells, alongs, starts = [], [], []
    while len(leaves):
        half, to_cut = _halve(tree.parent, depth, is_cell, piece)
        leaves = leaves[np.lexsort((to_cut[leaves], half[leaves]))]
        own, along = half[leaves], to_cut[leaves]
        size = np.bincount(own)
        first = (np.cumsum(size) - size)[own ^ 1]
        rows = paths.steps(along + along[first], first, first + size[own ^ 1])
        rows[:, 1:] += n_entries
        n_entries += len(leaves)
        cells.append(tree.cell[leaves].astype(np.int32))
        alongs.append(along)
        starts.append((tree.cell[leaves], rows))
        leaves = leaves[size[own] > 1]
        piece = np.append(np.where(size > 1, np.cumsum(size > 1) - 1, -1), -1)[half]

    atlas = paths.Atlas(
        np.concatenate(cells),
        np.concatenate(alongs),
        paths.Steps.of(n_cells, starts),
        paths.Steps.of(0, []),
        paths.NO_BOXES,
    )
    del cells, alongs, starts
    return paths.search(atlas, counts, per_unit, rng)


def plasticity(tree: Tree, labels: Ints) -> Floats:
    """Return each cell's mean, over its ancestors, of their subtrees' parsimony per branch.

    Cells that are not on the tree, or have a negative label, are left out of it and get NaN.
    """
    labelled = (tree.cell >= 0) & (labels[tree.cell] >= 0)
    parent, _, cell = tree._replace(cell=np.where(labelled, tree.cell, -1)).pruned()
    ones = np.ones(len(parent))
    size = sum_up(parent, ones).astype(np.int64)
    changes = sum_up(parent, _changes(parent, size, labels[cell], int(labels.max()) + 1))
    total = sum_down(parent, changes / np.maximum(size - 1, 1))
    scores = np.full(len(labels), np.nan)
    scores[cell[cell >= 0]] = total[cell >= 0] / (sum_down(parent, ones) - 1)[cell >= 0]
    return scores


@kernel
def _skip(parent: Ints, length: Floats, keep: NDArray[np.bool_]) -> tuple[Ints, Floats]:
    """Return each node's nearest kept ancestor, and the distance to it."""
    above, far = parent.copy(), length.copy()
    for v in range(1, len(parent)):
        if not keep[parent[v]]:
            above[v] = above[parent[v]]
            far[v] = far[v] + far[parent[v]] if above[v] >= 0 else 0
    return above, far


@kernel
def _halve(parent: Ints, depth: Ints, is_cell: NDArray[np.bool_], piece: Ints) -> tuple[Ints, Ints]:
    """Cut each piece so that both halves hold at least a quarter of its cells.

    A piece is a connected set of branches, each known by its lower node; −1 is no piece. Returns
    each branch's half (2 · piece, plus 1 below the cut) and its node's distance to the cut.
    """
    n = len(parent)
    total, cut, taken = np.zeros((3, piece.max() + 1), np.int64)
    below = is_cell.astype(np.int64)
    for v in range(n - 1, 0, -1):
        if piece[v] < 0:
            continue
        if piece[parent[v]] == piece[v]:
            below[parent[v]] += below[v]
        else:
            total[piece[v]] += below[v]
            cut[piece[v]] = parent[v]
    for v in range(1, n):
        if piece[v] >= 0 and 2 * below[v] > total[piece[v]]:
            cut[piece[v]] = v

    # `meet` is the depth at which the paths up from a node and from the cut join.
    half, meet, to_cut = np.full((3, n), -1, np.int64)
    for v in range(1, n):
        p, above = piece[v], parent[v]
        if p < 0:
            continue
        half[v], meet[v] = (
            (half[above], meet[above]) if piece[above] == p else (2 * p, depth[above])
        )
        if 2 * below[v] > total[p]:
            meet[v] = depth[v]
        if above == cut[p] and 2 * taken[p] + below[v] <= total[p]:
            half[v] = 2 * p + 1
            taken[p] += below[v]
        to_cut[v] = depth[v] + depth[cut[p]] - 2 * meet[v]
    return half, to_cut


@kernel
def _changes(parent: Ints, size: Ints, label: Ints, n_labels: int) -> Floats:
    """Return the changes of label that each node adds to its children's (Hartigan 1973).

    A node's best labels are those that most of its children have among theirs, and each other
    child costs one change. The largest child's labels are carried up in place and never read
    through, so that the work stays small however many labels there are.
    """
    n = len(parent)
    largest = np.full(n, -1)
    for v in range(1, n):
        if largest[parent[v]] < 0 or size[v] > size[largest[parent[v]]]:
            largest[parent[v]] = v
    changes = np.zeros(n)
    stored, n_stored = np.empty(n, np.int64), np.zeros(n, np.int64)
    best, met = np.empty(n_labels, np.int64), np.empty(n_labels, np.int64)
    votes, mark = np.zeros(n_labels, np.int64), np.full(n_labels, -1)

    for top in range(n - 1, -1, -1):
        if top and largest[parent[top]] == top:
            continue
        v = top
        while largest[v] >= 0:
            v = largest[v]
        best[0], n_best, stamp = label[v], 1, v
        mark[label[v]] = stamp  # the labels in `best` are those that carry the current stamp
        while v != top:
            v = parent[v]
            child, n_children, n_met, most = v + 1, 0, 0, 1
            while child < v + size[v]:
                for a in stored[child : child + n_stored[child]]:
                    if votes[a] == 0:
                        met[n_met], votes[a] = a, mark[a] == stamp
                        n_met += 1
                    votes[a] += 1
                    most = max(most, votes[a])
                child, n_children = child + size[child], n_children + 1
            changes[v] = n_children - most
            if most > 1:
                n_best, stamp = 0, v
            for a in met[:n_met]:
                if votes[a] == most:
                    best[n_best], mark[a] = a, stamp
                    n_best += 1
                votes[a] = 0
        for j in range(n_best):
            stored[top + j] = best[j]
        n_stored[top] = n_best
    return changes
