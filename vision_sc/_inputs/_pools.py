"""What it takes to average cells, and what an AnnData of pools tells of those behind it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._core.expression.pseudobulk import log_base_of
from .._store._keys import POOL_SIZE, POOL_UNMIXED
from .._types._variables import as_labels
from .._utils import _arrays
from .._utils._errors import InputError
from . import _obs
from ._matrix import Expression


def log_base(expression: Expression) -> float | None:
    """Return the base of the logarithm that averaging must undo, or `None` if there is none."""
    if expression.transform != "none":
        return float(np.e)
    if expression.kind not in ("log", "unclear"):
        return None
    n_cells, blocks = min(expression.adata.n_obs, 200), expression.blocks
    cells = sparse.csr_matrix(
        blocks.read(slice(0, n_cells))[::-1], (n_cells, blocks.n_genes), copy=True
    )
    cells.eliminate_zeros()
    return log_base_of(cells, _arrays.in_memory(expression.adata.uns.get("log1p", {})).get("base"))


def sizes(adata: AnnData) -> NDArray[np.float64] | None:
    """Return the number of cells in each pool, or `None` if the rows are cells."""
    return adata.obs[POOL_SIZE].to_numpy(np.float64) if POOL_SIZE in adata.obs else None


def unmixed_entry(names: Iterable[str]) -> str:
    """Return the text that lists the obs columns in which every pool's cells agree.

    It is kept in obs, since `concat` drops uns, and holds digests, so that a file from which a
    column is left out does not name it.
    """
    return " ".join(map(_digest, names)) or "none"


def refuse_mixed(pooled: AnnData, sample: str, condition: str, within: str | None) -> None:
    """Stop unless each pool is known to hold cells of one sample and one condition.

    A column added after pooling passes if it follows from those in which no pool is mixed.
    """
    entries = pooled.obs.get(POOL_UNMIXED, pd.Series([None])).astype(object).map(str).unique()
    listed = set.intersection(*(set(entry.split()) for entry in entries))
    unmixed = [name for name in map(str, pooled.obs.columns) if _digest(name) in listed]
    codes = [as_labels(name, _obs.series(pooled, name)).codes for name in unmixed]
    # A column that tells all pools apart would vouch for any other.
    vouching = [one for one in codes if one.max() + 1 < pooled.n_obs]
    strict = [sample, condition]
    if within is not None and _obs.series(pooled, within).dtype.kind == "f":
        strict.append(within)  # the commonest label makes a group, but a mean of labels does not
    for name in strict:
        own = as_labels(name, _obs.series(pooled, name)).codes
        if name not in unmixed and not _follows(own, vouching):
            raise InputError(
                f"These pools may mix cells that differ in {name!r}, so they cannot be compared. "
                f"Compare the cells, or pool them with vs.pp.micropool(adata, within={strict!r})."
            )
        vouching.append(own)


def _digest(name: str) -> str:
    return _arrays.digest(_arrays.strings([name]))[:8]


def _follows(codes: NDArray[np.int32], others: list[NDArray[np.int32]]) -> bool:
    """Tell whether rows that agree in all the `others` agree in `codes` too."""
    table = pd.DataFrame(np.column_stack([*others, codes]))
    return bool(others) and not table.drop_duplicates().iloc[:, :-1].duplicated().any()
