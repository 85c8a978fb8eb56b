"""Read the stored programs, their scores, and the matrix that they came from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._core.scoring.scorer import Scorer
from .._core.scoring.sets import GeneSets
from .._store import _fingerprints, _records
from .._store._keys import PROGRAM_SCORES
from .._store._records import Record
from .._store._registry import PROGRAMS
from .._utils import _arguments, _arrays
from .._utils._errors import NotFoundError, StaleError, not_found
from . import _matrix
from ._matrix import Expression

RERUN = "vs.tl.programs(adata)"


@dataclass
class Programs:
    """Programs as weighted sets of the matrix's genes, and their cells × programs scores."""

    names: pd.Index
    sets: GeneSets
    values: NDArray[np.float32]

    def columns(self, names: str | Iterable[str]) -> NDArray[np.intp]:
        """Return the places of some programs."""
        wanted = _arguments.listed(names)
        places = np.asarray(self.names.get_indexer(wanted))
        if (places < 0).any():
            raise not_found("program", wanted[places.argmin()], self.names)
        return places


def names(adata: AnnData) -> pd.Index:
    """Return the names of the programs that were found, for these cells or others, if any."""
    found = _records.find(adata, PROGRAMS) or {"names": []}
    return pd.Index(found["names"], dtype=object, name="program")


def record(adata: AnnData) -> Record:
    """Return the record of the last search for programs."""
    found = _records.find(adata, PROGRAMS)
    if found is None:
        raise NotFoundError(f"This AnnData holds no programs. Run {RERUN} first.")
    return found


def sets(found: Record) -> GeneSets:
    """Return the programs of a record as gene sets."""
    lengths = np.column_stack([found["sizes"], np.zeros_like(found["sizes"])]).ravel()
    return GeneSets.in_a_row(found["columns"].astype(np.int32), lengths, found["weights"])


def scorer(expression: Expression) -> Scorer:
    """Return the method that scores programs: the default one, whichever the signatures use."""
    return Scorer.fit(expression.blocks)


def stored(adata: AnnData) -> Programs:
    """Return the scores as they stand. Each cell keeps its own when the AnnData is subset."""
    found = record(adata)
    if not len(found["names"]):
        return Programs(names(adata), sets(found), np.empty((adata.n_obs, 0), np.float32))
    table = adata.obsm.get(PROGRAM_SCORES)
    if table is None or not _fingerprints.among(_fingerprints.hashes(table), found["score_hashes"]):
        raise StaleError(
            f"obsm[{PROGRAM_SCORES!r}] was removed, edited, or joined to other scores by concat. "
            f"Run {RERUN} again."
        )
    return Programs(names(adata), sets(found), np.asarray(_arrays.in_memory(table), np.float32))


def find_matrix(adata: AnnData) -> Expression | None:
    """Return the matrix that the programs were found in, or what has become of it, if anything."""
    found = _records.find(adata, PROGRAMS)
    return None if found is None else next(_matrix.candidates(adata, found), None)


def matrix_hashes(adata: AnnData, expression: Expression) -> NDArray[np.uint64]:
    """Return a hash for each cell that ties its scores to its row of a matrix."""
    return _fingerprints.hashes(adata.obsm[PROGRAM_SCORES]) * np.uint64(3) + expression.hashes


def gives_the_scores(adata: AnnData, expression: Expression) -> bool:
    """Tell whether a matrix is the one that was scored, be it normalised in place since."""
    programs = stored(adata)
    if _fingerprints.among(matrix_hashes(adata, expression), record(adata)["matrix_hashes"]):
        return True
    again = scorer(expression).score(expression.blocks, programs.sets)
    return np.allclose(again, programs.values, 1e-4, 1e-4)


def check_matrix(adata: AnnData) -> None:
    """Refuse to show the programs' scores beside a matrix that gives other scores."""
    found = _records.find(adata, PROGRAMS)
    if found and len(found["names"]) and not _fingerprints.changed(adata, found):
        expression = find_matrix(adata)
        shown = expression and expression.layer == found["layer"] and PROGRAM_SCORES in adata.obsm
        if expression and shown and not gives_the_scores(adata, expression):
            raise StaleError(
                f"The matrix changed after the programs were found. Run {RERUN} again."
            )
