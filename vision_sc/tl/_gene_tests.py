"""The tests of single genes, for :func:`autocorr` and :func:`programs`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.programs.genes import MIN_CELLS, GeneTests
from .._core.programs.pooled_graph import PooledGraph
from .._core.programs.residuals import SMALLEST_STRATUM, Residuals, graph_for
from .._core.stats.basic import MAX_FDR, fdr
from .._inputs import _gene_names, _graphs, _map, _matrix, _programs, _scores
from .._inputs._graphs import Graph
from .._inputs._matrix import Expression
from .._store import _keys, _records
from .._store._registry import AUTOCORR, PROGRAMS, SIGNATURES
from .._utils import _arguments, _arrays
from .._utils._errors import InputError, StaleError
from .._utils._settings import logger
from ..pp._latent import with_space

#: Why a gene was not tested, by the code stored for it.
_REASONS = "", "excluded", f"detected in fewer than {MIN_CELLS} cells", "no variation to test"


class Genes(NamedTuple):
    """The matrix to test, the var column that names its genes, and the genes to leave out."""

    expression: Expression
    gene_symbols: str
    exclude: list[str]

    @property
    def labels(self) -> pd.Index:
        return self.expression.labels(self.gene_symbols)

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that choose this matrix."""
        layer, use_raw = self.expression.layer or None, self.expression.use_raw
        return {"layer": layer, "use_raw": use_raw, "transform": self.expression.transform}


def choose(
    adata: AnnData,
    layer: str | None = None,
    use_raw: bool | None = None,
    transform: _matrix.Transform = "auto",
    gene_symbols: str | None = None,
    exclude: str | Iterable[str] | None = None,
) -> Genes:
    """Settle the arguments. Those not given follow the signatures, or else the earlier programs."""
    scored, expression = _records.find(adata, SIGNATURES), None
    before = scored or _records.find(adata, PROGRAMS) or {}
    if (layer, use_raw, transform) == (None, None, "auto"):
        with suppress(StaleError):
            expression = _scores.find_matrix(adata)[0] if scored else _programs.find_matrix(adata)
    if expression is None:
        expression = _matrix.choose(adata, layer=layer, use_raw=use_raw, transform=transform)
    left_out = _arguments.listed(before.get("exclude", ()) if exclude is None else exclude)
    if gene_symbols is None and before.get("gene_symbols") in expression.var.columns:
        gene_symbols = before["gene_symbols"]
    return Genes(expression, _gene_names.readable_column(expression, gene_symbols), left_out)


def add_space(adata: AnnData, genes: Genes) -> None:
    """If the default graph will need a new latent space, make that from the genes' matrix."""
    if not _graphs.recipe(adata, _keys.NEIGHBORS):
        with_space(adata, _map.default(adata), **genes.arguments)


def run(
    adata: AnnData,
    genes: Genes,
    on: Graph,
    further: Callable[[Residuals, GeneTests], Any] = lambda *_: None,
) -> tuple[PooledGraph, GeneTests, Any]:
    """Test the genes, and store the result. Also return what `further` makes of the residuals.

    That runs where they lie, so it must not refer to the AnnData.
    """
    expression = genes.expression
    excluded = _gene_names.excluded(expression, genes.exclude)
    pooled = graph_for(
        len(expression.var),
        lambda: expression.survey.cells_per_gene,
        on.weights,
        on.cells,
        on.strata,
    )
    if pooled is None:
        raise InputError(
            f"Testing genes takes {SMALLEST_STRATUM} cells with neighbours in {on.key!r}, and "
            "there are fewer. Give more cells, or another graph."
        )

    def job(residuals: Residuals) -> tuple[GeneTests, Any]:
        tests = GeneTests.of(residuals, ~excluded)
        return tests, further(residuals, tests)

    tests, more = Residuals.use(job, expression.blocks, pooled)
    causes = [np.isfinite(tests.pval), excluded, tests.n_cells < MIN_CELLS]
    record = {
        "names": genes.labels,
        "var_names": expression.var_names,
        "c_prime": tests.c_prime.astype(np.float32),
        "zscore": tests.zscore.astype(np.float32),
        "pval": tests.pval,
        "n_cells": tests.n_cells,
        "reason": np.select(causes, [0, 1, 2], 3).astype(np.int8),
        "reasons": _arrays.strings(_REASONS),
        "n_pools": 0 if pooled.is_exact else len(pooled.sizes),
    }
    _records.write(adata, AUTOCORR.of("genes"), record, on.key)
    n_hits, n_tested = (fdr(tests.pval) < MAX_FDR).sum(), np.isfinite(tests.pval).sum()
    logger.info(f"{n_hits:,} of {n_tested:,} genes have FDR < {MAX_FDR} on {on.key!r}.")
    return pooled, tests, more
