"""Statistics of ranks, for which the steps of one call rank each variable once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.graph.cell_graph import CellGraph
from .._core.graph.folded import BYTES_PER_EDGE, FoldedGraph
from .._core.stats.groups import Groups
from .._core.stats.scan import Role, Source, by_cells, scan
from .._inputs._graphs import Graph
from .._utils import _call_cache, _memory
from . import _prepare

#: For more variables than this, a passing copy of the graph saves more time than it takes.
_WORTH_FOLDING = 4000
#: Groups × variables: the sums of the groups' centred ranks, and of the squares of all compared.
RankSums = tuple[NDArray[np.float64], NDArray[np.float64]]


@dataclass
class Ranked:
    """Variables that have a value in every cell."""

    source: Source
    n_variables: int
    role: Role = "observed"
    #: Groupings whose rank sums will be asked for. They are taken along when C′ is computed.
    expected: Sequence[Groups] = ()
    _sums: dict[str, RankSums] = field(default_factory=dict)

    def c_prime(self, graphs: Sequence[Graph]) -> NDArray[np.float64]:
        """Return graphs × variables C′. The graphs must have the same cells, strata and order."""
        cells, in_slides = graphs[0].cells, graphs[0].strata is not None
        along = [g for g in self._lacking(self.expected) if ((g.codes >= 0) == cells).all()]
        return self._scan(cells, self._layouts(graphs), [] if in_slides else along)

    def rank_sums(self, groupings: Sequence[Groups]) -> list[RankSums]:
        """Return the rank sums of each grouping, among the cells that it labels."""
        lacking = self._lacking(groupings)
        for cells, places in by_cells(groups.codes >= 0 for groups in lacking):
            self._scan(cells, [], [lacking[place] for place in places])
        return [self._sums[groups.digest] for groups in groupings]

    def _layouts(self, graphs: Sequence[Graph]) -> Sequence[CellGraph | FoldedGraph]:
        if self.role == "random signatures":
            return [graph.folded for graph in graphs]
        size = BYTES_PER_EDGE * sum(graph.weights.nnz for graph in graphs)
        if self.n_variables > _WORTH_FOLDING and size < _memory.available() / 4:
            return [FoldedGraph.of(graph.edges, rounded=False) for graph in graphs]
        return [graph.edges for graph in graphs]

    def _lacking(self, groupings: Sequence[Groups]) -> list[Groups]:
        return [groups for groups in groupings if groups.digest not in self._sums]

    def _scan(
        self,
        cells: NDArray[np.bool_],
        graphs: Sequence[CellGraph | FoldedGraph],
        groupings: Sequence[Groups],
    ) -> NDArray[np.float64]:
        n, role = self.n_variables, self.role
        found = scan(self.source, n, cells=cells, graphs=graphs, groupings=groupings, role=role)
        for groups, sums, squares in zip(groupings, *found[1:], strict=True):
            self._sums[groups.digest] = sums, squares
        return found.c_prime


def expected(adata: AnnData) -> list[Groups]:
    """Return the list in which a call announces the groupings that its later steps will test."""
    return _call_cache.once(adata, "expected groupings", list)


def scores(adata: AnnData) -> Ranked:
    """Return the signatures' scores."""
    found = _prepare.scores(adata)[0]
    ranked = Ranked(found.source(), found.n_sets, expected=expected(adata))
    return _call_cache.once(adata, "ranked scores", lambda: ranked)
