"""The two tests of signatures, on a graph and between groups."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.stats.groups import Groups
from .._core.stats.markers import marker_tests
from .._core.stats.matched import matched_test
from .._inputs import _genes
from .._inputs._graphs import Graph
from .._store._records import Record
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

    def on_graph(self, graph: Graph, c_prime: NDArray[np.float64]) -> Record:
        """Test the signatures, whose `c_prime` on `graph` is known, and describe the null."""
        if self._random is not None:
            return {"c_prime": c_prime} | self._random.test(graph, c_prime)
        blocks, detected = self._expression.blocks, self._expression.survey.cells_per_gene
        found, profiles = matched_test(
            blocks, graph.basis, self._weights, self._usable, detected, self._seed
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
            expression = self._expression
            tests = marker_tests(
                expression.blocks, expression.survey, groupings, self._weights, self._usable
            )
            # Co-expressed genes are not independent draws, so the test on cells must hold as well.
            found = [
                np.maximum(test.towards(one["auroc"] - 0.5), one["pval"])
                for test, one in zip(tests, records, strict=True)
            ]
        return [
            np.where(np.isnan(one["pval"]), np.nan, p)
            for one, p in zip(records, found, strict=True)
        ]
