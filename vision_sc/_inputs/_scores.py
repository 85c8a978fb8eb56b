"""Keep the stored scores in step with the cells and the matrix."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _store
from .._core.expression.gene_major import GeneMajor
from .._core.scoring import scores as core
from .._core.stats import scan
from .._types._library import Library
from .._utils import _arrays, _call_cache, _memory, _names
from .._utils._errors import StaleError, some, warn
from .._utils._settings import logger
from . import _matching, _matrices, _results
from ._expression import Expression

if TYPE_CHECKING:
    from anndata import AnnData

    from .._types._signature import Signature

#: At most this many signatures are copied into obs.
MAX_COLUMNS = 100
_RESCORE = "vs.tl.score(adata, signatures)"


@dataclass
class Scores:
    """The score matrix with its library."""

    library: Library
    values: NDArray[np.float32]


def compute(
    adata: AnnData,
    signatures: Mapping[str, Signature],
    expression: Expression,
    *,
    gene_symbols: str | None,
    min_genes: int,
    min_detected: float,
) -> None:
    """Score `signatures` and store them, in place of earlier scores and what followed from them."""
    _memory.require(
        4 * adata.n_obs * len(signatures),
        f"Scoring {len(signatures):,} signatures in {adata.n_obs:,} cells",
        "Use fewer signatures, or pool the cells with vs.pp.micropool.",
    )
    library = _matching.match(
        signatures,
        expression,
        gene_symbols=gene_symbols,
        min_genes=min_genes,
        min_detected=min_detected,
    )
    values = core.score(expression.matrix, library.sets)
    checksums = _checksums(values)
    identity = _arrays.digest(library.scored, checksums)
    before = _store.find(adata, "signatures")
    if before is None or before["identity"] != identity:
        _results.drop_made_from(adata, "scores")
        _store.set_obs(adata, "scores", {})
    _store.set_obsm(adata, _store.SCORES, values)
    record = library.record() | _matrices.describe(expression)
    _store.write(adata, "signatures", record | {"identity": identity, "checksums": checksums})
    if len(library.scored) <= MAX_COLUMNS:
        copy_to_obs(adata, library.scored)


def copy_to_obs(adata: AnnData, names: Iterable[str]) -> None:
    """Make these signatures, and no others, the ones that have an obs column."""
    scores, names = stored(adata), list(names)
    taken = set(adata.obs.columns) - set(_store.own_columns(adata, "scores"))
    taken |= {_store.CLUSTERS, _store.POOL, _store.POOL_SIZE}
    columns, renamed = {}, []
    values = scan.columns(scores.values, scores.library.columns(names))
    for name, row in zip(names, values, strict=True):
        column = _names.free(_store.column_name(name), taken)
        if column != _store.column_name(name):
            renamed.append(column)
        columns[column] = row
        taken.add(column)
    if renamed:
        warn(f"Some names were taken in obs, so these scores went to {some(renamed)}.")
    _store.set_obs(adata, "scores", columns)


def exist(adata: AnnData) -> bool:
    """Tell whether signatures were scored, now or for other cells."""
    return _store.SCORES in adata.obsm or _store.find(adata, "signatures") is not None


def stored(adata: AnnData) -> Scores:
    """Return the scores as they stand. Each cell keeps its own when the AnnData is subset."""
    scores = _intact(adata)
    if scores is None:
        raise StaleError(
            f"obsm[{_store.SCORES!r}] was removed, replaced, or joined to other scores by concat. "
            f"Run {_RESCORE} again."
        )
    return scores


def current(adata: AnnData) -> Scores:
    """Return the scores, after scoring again if the cells have changed."""
    scores = _intact(adata)
    if scores is not None and _store.is_current(adata, _record(adata)):
        return scores
    return current_with_matrix(adata)[0]


def current_with_matrix(adata: AnnData) -> tuple[Scores, Expression]:
    """Return the scores and the matrix they come from, after scoring again if either changed."""
    scores, same_cells = _intact(adata), _store.is_current(adata, _record(adata))
    expression, same = find_matrix(adata, every_cell=same_cells)
    if scores is not None and same and same_cells:
        return scores, expression
    again = f"so the signatures are scored again, on {expression.name}."
    if scores is None or same:
        logger.info(f"The cells changed after scoring, {again}")
    else:
        warn(f"The matrix changed after scoring, {again}")
    library, expression = Library.stored(adata), replace(expression, target_depth=0.0)
    compute(adata, library.signatures(), expression, **options(library))
    return stored(adata), expression


def find_matrix(adata: AnnData, *, every_cell: bool = False) -> tuple[Expression, bool]:
    """Return the matrix that was scored or what has become of it, and whether it is the same.

    A few hundred cells decide that. Callers that read the whole matrix anyway ask for `every_cell`.
    """
    record, scores = _record(adata), _intact(adata)

    def is_same(candidate: Expression) -> bool:
        if scores is None or not _reproduces(*candidate.sampled(), scores):
            return False
        return not every_cell or _reproduces(np.arange(adata.n_obs), candidate.matrix, scores)

    def find() -> tuple[Expression, bool]:
        successor = None
        for candidate in _matrices.candidates(adata, record):
            if is_same(candidate):
                return candidate, True
            # Another layer may hold anything, so it counts only if it gives the same scores.
            if successor is None and candidate.layer == record["layer"]:
                successor = candidate
        if successor is None:
            raise StaleError(
                "The matrix that was scored is gone: its genes were cut or changed, or it was "
                "scaled, and .raw holds no copy. Keep it first (adata.raw = adata), or run "
                f"{_RESCORE} on the matrix as it is now."
            )
        return successor, False

    return _call_cache.once(
        adata, ("scored", record["identity"], record["genes"], every_cell), find
    )


def options(library: Library) -> _store.Record:
    """Return the arguments with which a library was matched."""
    return {
        "gene_symbols": library.gene_symbols or None,
        "min_genes": int(library.min_genes),
        "min_detected": float(library.min_detected),
    }


def _reproduces(cells: NDArray[np.int64], matrix: GeneMajor, scores: Scores) -> bool:
    """Tell whether a matrix gives the stored scores. Each depends on every gene of its cell."""
    probe = _probe(scores.values)
    again = core.score_block(matrix, scores.library.sets[probe], slice(None))
    return bool(np.allclose(again.T, scores.values[np.ix_(cells, probe)], rtol=1e-3, atol=1e-3))


def _probe(values: NDArray[np.float32]) -> NDArray[np.int64]:
    return np.unique(np.linspace(0, values.shape[1] - 1, 8).astype(np.int64))


def _checksums(values: NDArray[np.float32]) -> NDArray[np.uint32]:
    """Return a number for each cell by which its row of scores is known again."""
    bits = np.ascontiguousarray(values[:, _probe(values)], np.float32).view(np.uint32)
    return np.asarray(bits @ np.arange(1, 2 * bits.shape[1], 2, dtype=np.uint32))


def _intact(adata: AnnData) -> Scores | None:
    """Return the scores, if every row is one that the stored library gave."""
    library, record = Library.stored(adata), _record(adata)
    values = np.asarray(_arrays.in_memory(adata.obsm.get(_store.SCORES, ())))
    if values.shape[1:] != library.scored.shape:
        return None
    rows = slice(None, None, max(1, len(values) // 20_000))
    known = pd.Series(_checksums(values[rows])).isin(record["checksums"]).all()
    return Scores(library, values) if known else None


def _record(adata: AnnData) -> _store.Record:
    Library.stored(adata)  # says what to run if there is none
    return _store.records(adata, "signatures")[-1]
