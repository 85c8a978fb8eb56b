"""Do a set's genes differ in a group of cells more than genes as abundant do?"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import _parallel
from ..expression.blocks import Blocks, CellBlock
from ..expression.survey import Survey
from ..expression.totals import by_row
from .bins import Bins
from .groups import Groups
from .saddlepoint import Matched, damped, matched_sums

#: One pass sums about this many groups × genes.
_HELD = 10_000_000


def marker_tests(
    sums_of: Callable[[Sequence[Groups]], Callable[[], Any]],
    genes: Survey,
    groupings: Sequence[Groups],
    weights: sparse.csr_matrix,
    usable: NDArray[np.bool_],
) -> Iterator[Matched]:
    """Yield the groups × sets test of each grouping. `sums_of` stands for :func:`group_sums`.

    A gene's profile is its mean in the group less its mean in the cells that the group is compared
    with, over its standard deviation in all cells.
    """
    usable = usable & (genes.variance > 0)
    bins, spread = Bins.of(genes.mean, usable), np.sqrt(np.where(usable, genes.variance, np.inf))
    for some in batches(groupings, len(usable)):
        bounds = np.cumsum([0, *(groups.n_groups for groups in some)])
        differences = np.vstack(list(map(_differences, some, sums_of(some)())))
        found = matched_sums(damped(differences / spread, usable), weights, bins)
        yield from map(Matched, np.split(found.zscore, bounds[1:-1]))


def batches(groupings: Sequence[Groups], n_genes: int) -> list[list[Groups]]:
    """Return the groupings that each pass sums."""
    return _parallel.batches(groupings, (one.n_groups * n_genes / _HELD for one in groupings))


def _differences(groups: Groups, sums: NDArray[np.float64]) -> NDArray[np.float64]:
    others = sums.sum(axis=0) - sums if groups.reference < 0 else sums[groups.reference]
    sizes = np.maximum([groups.sizes, groups.others], 1)[..., None]
    return np.asarray(sums / sizes[0] - others / sizes[1])


def group_sums(blocks: Blocks, groupings: Sequence[Groups]) -> Callable[[], Any]:
    """Ask for each grouping's groups × genes sums: see :meth:`Blocks.later`."""

    def of_block(cells: slice, block: CellBlock) -> tuple[object, ...]:
        return tuple(by_row(block, g.codes[cells], (g.n_groups, blocks.n_genes)) for g in groupings)

    return blocks.later(of_block, "Group means")
