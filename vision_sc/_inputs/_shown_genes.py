"""Find the genes that a user asks to see."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _store
from .._types._library import Library
from .._utils import _arrays
from .._utils._errors import StaleError, not_found
from . import _genes, _matrices, _scores
from ._expression import Expression

if TYPE_CHECKING:
    from anndata import AnnData


class Shown(NamedTuple):
    """The matrix that genes are shown from, the var column of its symbols, and those symbols."""

    expression: Expression
    gene_symbols: str
    labels: pd.Index
    #: The columns of the genes that were asked for, and of any others with their symbols.
    columns: NDArray[np.intp]


def find(adata: AnnData, wanted: Sequence[str] = ()) -> Shown:
    """Look for `wanted` in the scored matrix, or if there is none, in the one that would be."""
    expression = None
    if _store.find(adata, "signatures") is not None:
        with suppress(StaleError):
            expression = _scores.find_matrix(adata)[0]
            gene_symbols = Library.stored(adata).gene_symbols
    if expression is None:
        expression = _matrices.choose(adata, layer=None, use_raw=None, transform="auto")
        gene_symbols = _genes.symbol_column(expression, _arrays.strings(wanted), None)
    labels, columns = (
        expression.labels(gene_symbols),
        _genes.locate(expression, wanted, gene_symbols),
    )
    if (columns < 0).any():
        raise not_found("gene", wanted[int(columns.argmin())], labels)
    return Shown(expression, gene_symbols, labels, np.flatnonzero(labels.isin(labels[columns])))
