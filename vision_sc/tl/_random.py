"""The random signatures that the paper's test holds real ones against."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.scoring.scorer import Scorer
from .._core.scoring.windows import WindowScorer
from .._core.stats.groups import Groups
from .._core.stats.null import NullDesign
from .._inputs import _genes
from .._inputs._graphs import Graph
from .._inputs._matrix import Expression
from .._store._records import Record
from .._utils import _arguments, _call_cache
from . import _prepare, _ranked

MAX_NULL = 1_000_000


class RandomSignatures:
    """Random signatures with the sizes and sign balances of the scored ones, on the same matrix."""

    def __init__(self, adata: AnnData, n_null: int, seed: int) -> None:
        scores, expression = _prepare.scores(adata)
        library = scores.library
        universe = np.flatnonzero(
            _genes.usable_genes(expression, library.min_detected, library.exclude)
        )
        universe = universe[np.argsort(expression.survey.cells_per_gene[universe], kind="stable")]
        self.design = NullDesign.around(
            library.sets, n_null, symmetric=library.scorer.method.symmetric
        )
        sets = self.design.draw(universe, np.random.default_rng(seed))
        source = window_scorer(library.scorer, expression).for_sets(sets)
        self._ranked = _ranked.Ranked(
            source, len(sets), "random signatures", _ranked.expected(adata)
        )

    @classmethod
    def of(cls, adata: AnnData, n_null: int, seed: int) -> RandomSignatures:
        """Return the ones that the steps of this call share."""
        return _call_cache.once(adata, ("random", n_null, seed), lambda: cls(adata, n_null, seed))

    def tests(self, graphs: Sequence[Graph], c_prime: NDArray[np.float64]) -> list[Record]:
        """Test graphs × signatures `c_prime`, and keep the null's quantiles at each grid point."""
        return list(map(self._test, self.design.quantiles(self._ranked.c_prime(graphs)), c_prime))

    def _test(self, null: NDArray[np.floating], c_prime: NDArray[np.float64]) -> Record:
        design = self.design
        return {
            "c_prime": c_prime,
            "pval": design.pvalues(null[None], c_prime[None])[0],
            "zscore": design.zscores(null, c_prime),
            "null": null,
            "null_shapes": design.halves,
            "null_nodes": design.points.astype(np.int16),
            "null_weights": design.weights.astype(np.float32),
        }

    def marker_pvalues(
        self, groupings: Sequence[Groups], aurocs: Sequence[NDArray[np.float64]]
    ) -> list[NDArray[np.float64]]:
        """Test whether groups × signatures AUROCs lie further from 0.5 than random ones do."""
        found = []
        for groups, auroc, (sums, _) in zip(
            groupings, aurocs, self._ranked.rank_sums(groupings), strict=True
        ):
            null = np.abs(groups.auroc(sums).astype(np.float32) - 0.5)
            found.append(self.design.pvalues(self.design.quantiles(null), np.abs(auroc - 0.5)))
        return found


def window_scorer(scorer: Scorer, expression: Expression) -> WindowScorer:
    """Return the gene-major copy that scores random sets. The steps of one call share it."""
    return expression.once(
        ("windows", scorer.method.name, scorer.max_rank),
        lambda: WindowScorer.build(scorer, expression.blocks, expression.gene_major),
    )


def check_n_null(n_null: int, least: int = 1) -> None:
    """Refuse a number of random draws that makes no sense."""
    _arguments.count(n_null, "n_null", least, MAX_NULL)
