"""Read the stored scores, and find the matrix that they came from."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.scoring.table import ScoreTable
from .._store import _fingerprints, _records
from .._store._keys import SCORES
from .._store._records import Record
from .._store._registry import SIGNATURES
from .._types._library import Library
from .._utils import _arrays, _call_cache, _memory
from .._utils._errors import NotFoundError, StaleError
from .._utils._settings import settings
from . import _matrix
from ._matrix import Expression

RESCORE = "vs.tl.score(adata, signatures)"
#: The most bytes of scores beside a matrix on disk, and that one pass computes on demand.
_WINDOW = 2**32
#: Fingerprints of matrices, in another form than was scored, that were seen to give their scores.
_equivalent: set[str] = set()


@dataclass
class Scores(ScoreTable):
    """The scores with their library."""

    library: Library


def exist(adata: AnnData) -> bool:
    """Tell whether signatures were scored, now or for other cells."""
    return SCORES in adata.obsm or _records.find(adata, SIGNATURES) is not None


def record(adata: AnnData) -> Record:
    """Return the record of the last scoring."""
    found = _records.find(adata, SIGNATURES)
    if found is None:
        lost = " (concat drops the scores' names)" if SCORES in adata.obsm else ""
        raise NotFoundError(f"This AnnData holds no signatures{lost}. Run {RESCORE} first.")
    return found


def library(adata: AnnData) -> Library:
    """Return the library that was scored."""
    found = record(adata)
    return _call_cache.once(found["status"], "library", lambda: Library.from_record(found))


def stored(adata: AnnData) -> Scores:
    """Return the scores as they stand. Each cell keeps its own when the AnnData is subset."""
    found = record(adata)
    if SCORES not in adata.obsm:
        raise StaleError(f"obsm[{SCORES!r}] was removed. Run {RESCORE} again.")
    table, part = adata.obsm[SCORES], _fingerprints.changed(adata, found)
    if part == _fingerprints.CELLS and _fingerprints.among(
        _fingerprints.hashes(table), found["score_hashes"]
    ):
        part = None
    held = found.get("held", np.arange(int(found["used"].sum())))
    if part is not None or table.shape[1:] != held.shape:
        raise StaleError(
            f"obsm[{SCORES!r}] was edited, or joined to other scores by concat. Keep your version "
            f"under another key if you need it. Run {RESCORE} again."
        )
    scored, matrix = library(adata), cache(lambda: same_matrix(adata))
    values = np.asarray(_arrays.in_memory(table), np.float32)
    window = min(budget(in_memory=False), _WINDOW)
    return Scores(scored.scorer, scored.sets, held, values, lambda: matrix().blocks, window, scored)


def budget(*, in_memory: bool) -> float:
    """Return the bytes that scores may take, beside a matrix that is in memory or is not."""
    if settings.max_scores_memory is not None:
        return settings.max_scores_memory * 1e9
    return _memory.available() / 2 if in_memory else min(_memory.available() / 2, _WINDOW)


def same_matrix(adata: AnnData) -> Expression:
    """Return the matrix that was scored, or raise :class:`StaleError` if it has changed."""
    expression, same = find_matrix(adata)
    if not same:
        raise StaleError("The matrix changed after scoring. Run vs.tl.analyze(adata, signatures).")
    return expression


def find_matrix(adata: AnnData) -> tuple[Expression, bool]:
    """Return the matrix that was scored or what has become of it, and whether it is the same.

    One with other values, as after normalising in place, is the same if it gives every score.
    """
    found, scores = record(adata), stored(adata) if SCORES in adata.obsm else None
    if scores is not None:
        for one in _matrix.candidates(adata, found, as_recorded=True):
            if _fingerprints.among(matrix_hashes(adata, one), found["matrix_hashes"]):
                return one, True
        for one in _matrix.candidates(adata, found):
            seen = _arrays.digest(matrix_hashes(adata, one))
            if seen in _equivalent or _gives(one, scores):
                _equivalent.add(seen)
                return one, True
    if others := successors(adata):
        return others[0], False
    raise StaleError(
        "The matrix that was scored is gone: its genes were cut or changed, or it was scaled, and "
        f".raw holds no copy. Next time keep one (adata.raw = adata.copy()). Run {RESCORE} on an "
        "unscaled matrix."
    )


def successors(adata: AnnData) -> list[Expression]:
    """Return the usable matrices with the scored one's genes, leaving out other layers."""
    found = record(adata)
    return [one for one in _matrix.candidates(adata, found) if one.layer == found["layer"]]


def matrix_hashes(adata: AnnData, expression: Expression) -> NDArray[np.uint64]:
    """Return a hash for each cell that ties its scores to its row of a matrix."""
    return np.asarray(_fingerprints.hashes(adata.obsm[SCORES]) * np.uint64(3) + expression.hashes)


def _gives(expression: Expression, scores: Scores) -> bool:
    of_block = scores.library.scorer.for_sets(scores.library.sets[scores.held])
    found = expression.blocks.map(lambda _, block: of_block(block), "Checking the scores")
    return all(np.allclose(again, scores.values[cells], 1e-4, 1e-4) for cells, again in found)
