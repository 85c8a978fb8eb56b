"""The random signatures that real ones are tested against."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.graph.folded import FoldedGraph
from .._core.scoring.scorer import Scorer
from .._core.scoring.windows import WindowScorer
from .._core.stats.groups import Groups
from .._core.stats.null import NullDesign
from .._core.stats.scan import by_cells, scan
from .._inputs import _genes
from .._inputs._graphs import Graph
from .._inputs._matrix import Expression
from .._utils import _arguments, _arrays, _call_cache
from . import _prepare

MAX_NULL = 1_000_000


class RandomSignatures:
    """Random signatures with the sizes and sign balances of the scored ones, on the same matrix."""

    def __init__(self, adata: AnnData, n_null: int, seed: int) -> None:
        self.scores, expression = _prepare.scores(adata)
        library = self.scores.library
        universe = np.flatnonzero(
            _genes.usable_genes(expression, library.min_detected, library.exclude)
        )
        universe = universe[np.argsort(expression.survey.cells_per_gene[universe], kind="stable")]
        self.design = NullDesign.around(library.sets, n_null)
        self._sets = self.design.draw(universe, np.random.default_rng(seed))
        self._source = window_scorer(library.scorer, expression).for_sets(self._sets)
        #: Groupings whose AUROCs will be asked for, to be taken along when the null is ranked.
        self.expected: Sequence[Groups] = ()
        self._aurocs: dict[str, NDArray[np.float32]] = {}

    @classmethod
    def of(cls, adata: AnnData, n_null: int, seed: int) -> RandomSignatures:
        """Return the ones that the steps of this call share."""
        return _call_cache.once(adata, ("random", n_null, seed), lambda: cls(adata, n_null, seed))

    def c_prime(self, graph: Graph) -> NDArray[np.float32]:
        """Return the null's quantiles at each grid point."""
        along = [g for g in self._lacking(self.expected) if ((g.codes >= 0) == graph.cells).all()]
        c_prime = self._scan(graph.cells, graph.folded, along)
        return np.asarray(self.design.quantiles(c_prime[None])[0])

    def marker_pvalues(
        self, groupings: Sequence[Groups], aurocs: Sequence[NDArray[np.float64]]
    ) -> list[NDArray[np.float64]]:
        """Test whether groups × signatures AUROCs lie further from 0.5 than random ones do."""
        lacking = self._lacking(groupings)
        for cells, places in by_cells(groups.codes >= 0 for groups in lacking):
            self._scan(cells, None, [lacking[place] for place in places])
        return [
            self.design.pvalues(
                self.design.quantiles(np.abs(self._aurocs[_key(groups)] - 0.5)),
                np.abs(auroc - 0.5),
            )
            for groups, auroc in zip(groupings, aurocs, strict=True)
        ]

    def _lacking(self, groupings: Sequence[Groups]) -> list[Groups]:
        return [groups for groups in groupings if _key(groups) not in self._aurocs]

    def _scan(
        self, cells: NDArray[np.bool_], graph: FoldedGraph | None, groupings: Sequence[Groups]
    ) -> NDArray[np.float64]:
        n = len(self._sets)
        found = scan(
            self._source, n, cells=cells, graph=graph, groupings=groupings, role="random signatures"
        )
        for groups, rank_sums in zip(groupings, found.rank_sums, strict=True):
            self._aurocs[_key(groups)] = groups.auroc(rank_sums).astype(np.float32)
        return found.c_prime


def window_scorer(scorer: Scorer, expression: Expression) -> WindowScorer:
    """Return the gene-major copy that scores random sets. The steps of one call share it."""
    key = "windows", expression.name, expression.transform, expression.depth
    return _call_cache.once(
        expression.adata,
        (*key, scorer.method.name, scorer.max_rank),
        lambda: WindowScorer.build(scorer, expression.blocks, expression.gene_major),
    )


def check_n_null(n_null: int, least: int = 1) -> None:
    """Refuse a number of random draws that makes no sense."""
    _arguments.count(n_null, "n_null", least, MAX_NULL)


def _key(groups: Groups) -> str:
    return _arrays.digest(groups.codes, [groups.reference])
