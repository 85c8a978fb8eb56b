"""Cut a lineage tree into clades."""

import heapq

import numpy as np
from numpy.typing import NDArray

from .lineage import Tree, sum_up


def cut(tree: Tree, n_cells: int, n_clades: int) -> NDArray[np.int32]:
    """Split the largest clade at its root until there are `n_clades`, and number them by size.

    A root with many children parts with its largest, and the others stay one clade. Cells that
    are all children of one node cannot be told apart. Cells that are not on the tree get −1.
    """
    size = sum_up(tree.parent, (tree.cell >= 0).astype(np.float64)).astype(np.int64)
    extent = sum_up(tree.parent, np.ones(len(size))).astype(np.int64)

    def children(node: int) -> list[int]:
        """Return the children of the first fork at or below `node`, the largest last."""
        while True:
            below = node + np.flatnonzero(tree.parent[node : node + extent[node]] == node)
            if len(below) != 1:
                return [int(v) for v in below[np.argsort(size[below], kind="stable")]] or [node]
            node = int(below[0])

    pending = [(-int(size[0]), children(0))]
    whole: list[tuple[int, list[int]]] = []
    while pending and len(pending) + len(whole) < n_clades:
        minus_size, roots = heapq.heappop(pending)
        if size[roots[-1]] == 1:
            whole.append((minus_size, roots))
            continue
        *others, largest = roots
        rest = others if len(others) > 1 else children(others[0])
        heapq.heappush(pending, (-int(size[largest]), children(largest)))
        heapq.heappush(pending, (minus_size + int(size[largest]), rest))

    clade = np.full(n_cells + 1, -1, np.int32)  # inner nodes write to the spare last entry
    for number, (_, roots) in enumerate(sorted(pending + whole)):
        for root in roots:
            clade[tree.cell[root : root + extent[root]]] = number
    return clade[:-1]
