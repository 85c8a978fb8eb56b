"""The expression of genes that a user asks to see."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._inputs import _gene_names, _matrix, _programs, _scores
from .._inputs._matrix import Expression
from .._store import _records, _registry
from .._utils import _arguments, _arrays, _call_cache
from .._utils._errors import StaleError, not_found


class Shown(NamedTuple):
    """The matrix that genes are shown from, the var column of its symbols, and those symbols."""

    expression: Expression
    gene_symbols: str
    labels: pd.Index
    #: The columns of the genes that were asked for, and of any others with their symbols.
    columns: NDArray[np.intp]


def find_genes(adata: AnnData, wanted: Sequence[str] = ()) -> Shown:
    """Look for `wanted` in the scored matrix, or if there is none, in the one that would be."""
    expression = None
    if _records.find(adata, _registry.SIGNATURES) is not None:
        with suppress(StaleError):
            expression = _scores.find_matrix(adata)[0]
            gene_symbols = _scores.library(adata).gene_symbols
    elif (expression := _programs.find_matrix(adata)) is not None:
        gene_symbols = _programs.record(adata)["gene_symbols"]
    if expression is None:
        expression = _matrix.choose(adata, layer=None, use_raw=None, transform="auto")
        gene_symbols = _gene_names.symbol_column(expression, _arrays.strings(wanted), None)
    labels, columns = (
        expression.labels(gene_symbols),
        _gene_names.locate(expression, wanted, gene_symbols),
    )
    if (columns < 0).any():
        raise not_found("gene", wanted[int(columns.argmin())], labels)
    return Shown(expression, gene_symbols, labels, np.flatnonzero(labels.isin(labels[columns])))


@_call_cache.remembering()
def expression(adata: AnnData, genes: str | Iterable[str]) -> pd.DataFrame:
    """Return some genes' log-normalised expression, as cells × genes, from the scored matrix.

    Genes are matched as those of signatures are.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.get.expression(adata, ["G1", "G2"]).shape
    (400, 2)
    """
    wanted = _arguments.listed(genes)
    matrix, gene_symbols, labels, namesakes = find_genes(adata, wanted)
    rows, detected = matrix.genes(namesakes), np.zeros(len(labels), np.int64)
    detected[namesakes] = 1 + np.count_nonzero(rows, axis=1)
    columns = _gene_names.locate(matrix, wanted, gene_symbols, detected)
    return pd.DataFrame(rows[np.searchsorted(namesakes, columns)].T, adata.obs_names, wanted)
