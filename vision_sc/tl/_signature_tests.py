"""The two tests of signatures, on a graph and between groups."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.stats.groups import Groups
from .._core.stats.markers import batches, group_sums, marker_tests
from .._core.stats.matched import matched_test
from .._core.stats.profiles import Projected, project
from .._inputs import _genes
from .._inputs._graphs import Graph
from .._inputs._matrix import Expression
from .._store._records import Record
from .._utils import _call_cache
from . import _prepare, _ranked
from ._random import RandomSignatures

Test = Literal["matched", "paper"]


class SignatureTests:
    """The scored signatures, with one of the two nulls."""

    def __init__(self, adata: AnnData, test: str, n_null: int, seed: int) -> None:
        scores, self._expression = _prepare.scores(adata)
        self.library, self.ranked, self._seed = scores.library, _ranked.scores(adata), seed
        self._random = RandomSignatures.of(adata, n_null, seed) if test == "paper" else None
        self._weights = self.library.sets.matrix(len(self._expression.var))
        self._usable = _genes.usable_genes(
            self._expression, self.library.min_detected, self.library.exclude
        )

    def on_graphs(self, graphs: Sequence[Graph], c_prime: NDArray[np.float64]) -> list[Record]:
        """Test the signatures, whose `c_prime` on each graph is known, and describe the nulls."""
        if self._random is not None:
            return self._random.tests(graphs, c_prime)
        return list(map(self._matched, graphs, c_prime))

    def _matched(self, graph: Graph, c_prime: NDArray[np.float64]) -> Record:
        blocks, detected = self._expression.blocks, self._expression.survey.cells_per_gene
        genes = ask_for_profiles(self._expression, graph)()
        found, profiles = matched_test(
            blocks, graph.basis, genes, self._weights, self._usable, detected, self._seed
        )
        return {
            "c_prime": c_prime,
            "concordance": found.concordance,
            "pval": np.where(np.isnan(c_prime), np.nan, found.pvalues),
            "zscore": found.zscore,
            "profiles": profiles.values.astype(np.float16),
            "profile_genes": profiles.bins.genes.astype(np.int32),
            "bin_bounds": profiles.bins.bounds,
            "n_genes": profiles.bins.n_genes,
        }

    def marker_pvalues(
        self, groupings: Sequence[Groups], records: Sequence[Record]
    ) -> list[NDArray[np.float64]]:
        """Return each grouping's ``pval_random``, given the records of its rank-sum tests."""
        if self._random is not None:
            found = self._random.marker_pvalues(groupings, [one["auroc"] for one in records])
        else:
            sums_of, survey = partial(_group_sums, self._expression), self._expression.survey
            tests = marker_tests(sums_of, survey, groupings, self._weights, self._usable)
            # Co-expressed genes are not independent draws, so the test on cells must hold as well.
            found = [
                np.maximum(test.towards(one["auroc"] - 0.5), one["pval"])
                for test, one in zip(tests, records, strict=True)
            ]
        return [
            np.where(np.isnan(one["pval"]), np.nan, p)
            for one, p in zip(records, found, strict=True)
        ]


def ask_for_profiles(expression: Expression, graph: Graph) -> Callable[[], Projected]:
    """Ask for the genes' profiles, which any pass of this call may then take along."""
    blocks, basis, genes = expression.blocks, graph.basis, expression.survey
    return _call_cache.once(
        basis, ("profiles", *expression.identity), lambda: project(blocks, basis, genes)
    )


def ask_for_markers(expression: Expression, groupings: Sequence[Groups]) -> None:
    """Ask likewise for as many of the groups' sums as one pass holds."""
    for some in batches(groupings, len(expression.var))[:1]:
        _group_sums(expression, some)


def _group_sums(expression: Expression, groupings: Sequence[Groups]) -> Callable[[], Any]:
    key = "group sums", *(groups.digest for groups in groupings)
    return expression.once(key, lambda: group_sums(expression.blocks, groupings))
