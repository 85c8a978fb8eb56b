"""Do a set's genes differ in a group of cells more than genes as abundant do?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..expression.blocks import Blocks, CellBlock
from ..expression.survey import Survey
from ..expression.totals import add_cells
from .bins import Bins
from .groups import Groups
from .saddlepoint import Matched, damped, matched_sums

#: One pass sums about this many groups × genes.
_HELD = 10_000_000


def marker_tests(
    blocks: Blocks,
    genes: Survey,
    groupings: Sequence[Groups],
    weights: sparse.csr_matrix,
    usable: NDArray[np.bool_],
) -> Iterator[Matched]:
    """Yield the groups × sets test of each grouping.

    A gene's profile is its mean in the group less its mean in the cells that the group is compared
    with, over its standard deviation in all cells.
    """
    usable = usable & (genes.variance > 0)
    bins, spread = Bins.of(genes.mean, usable), np.sqrt(np.where(usable, genes.variance, np.inf))
    passes = np.cumsum([groups.n_groups for groups in groupings]) * blocks.n_genes // _HELD
    for places in np.split(np.arange(len(groupings)), np.flatnonzero(np.diff(passes)) + 1):
        some = [groupings[place] for place in places.tolist()]
        bounds = np.cumsum([0, *(groups.n_groups for groups in some)])
        parts = np.split(_sums(blocks, some, bounds), bounds[1:-1])
        differences = np.vstack(list(map(_differences, some, parts)))
        found = matched_sums(damped(differences / spread, usable), weights, bins)
        yield from map(Matched, np.split(found.zscore, bounds[1:-1]))


def _differences(groups: Groups, sums: NDArray[np.float64]) -> NDArray[np.float64]:
    others = sums.sum(axis=0) - sums if groups.reference < 0 else sums[groups.reference]
    sizes = np.maximum([groups.sizes, groups.others], 1)[..., None]
    return np.asarray(sums / sizes[0] - others / sizes[1])


def _sums(
    blocks: Blocks, groupings: Sequence[Groups], bounds: NDArray[np.int64]
) -> NDArray[np.float64]:
    def of_block(cells: slice, block: CellBlock) -> NDArray[np.float64]:
        sums = np.zeros((bounds[-1], blocks.n_genes))
        for groups, first in zip(groupings, bounds, strict=False):
            add_cells(block, groups.codes[cells], sums[first:])
        return sums

    return np.asarray(blocks.sum(of_block, "Group means"))
