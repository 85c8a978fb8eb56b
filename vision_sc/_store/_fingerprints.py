"""The fingerprint of each part of an AnnData that a record can be made from."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.hashing import row_hashes
from .._types import _variables
from .._types._variables import Categorical, Numeric
from .._utils import _arrays, _call_cache


class Input(NamedTuple):
    """The cells' names, an entry of obsm or obsp, or an obs column read as labels or numbers."""

    slot: str
    name: str = ""

    @classmethod
    def column(cls, variable: Categorical | Numeric) -> "Input":
        return cls("labels" if isinstance(variable, Categorical) else "numbers", variable.name)

    @property
    def in_obs(self) -> bool:
        return self.slot in _READ_AS

    def __str__(self) -> str:
        return f"{'obs' if self.in_obs else self.slot}[{self.name!r}]"


CELLS = Input("cells")
_FIELDS = "input_slots", "input_names", "input_fingerprints"
_READ_AS: dict[str, Callable[..., _variables.Variable]] = {
    "labels": _variables.as_labels,
    "numbers": _variables.as_variable,
}


def of(adata: AnnData, part: Input) -> str | None:
    """Return the fingerprint of all of a part's values, or `None` if it is not there."""
    if part == CELLS:
        return _call_cache.once(adata, "cells", lambda: _arrays.digest(adata.obs_names))
    if not part.in_obs:
        stored = getattr(adata, part.slot).get(part.name)
        return None if stored is None else _arrays.digest(hashes(stored))

    def read() -> str | None:
        column = _variables.column_of(_arrays.in_memory(adata.obs), part.name)
        return None if column is None else _READ_AS[part.slot](part.name, column).digest

    return _call_cache.once(adata.obs, part, read)


def hashes(table: Any) -> NDArray[np.uint64]:
    """Return a hash of each cell's row. The steps of one call share them."""
    return _call_cache.once(table, "hashes", lambda: row_hashes(_arrays.in_memory(table)))


def among(rows: NDArray[np.uint64], known: NDArray[np.uint64]) -> bool:
    """Tell whether each of some rows' hashes is a known one."""
    return np.array_equal(rows, known) or bool(np.isin(rows, known).all())


def as_fields(inputs: Mapping[Input, str | None]) -> dict[str, Any]:
    """Return the fields in which a record keeps its inputs' fingerprints."""
    columns = [p.slot for p in inputs], [p.name for p in inputs], inputs.values()
    return dict(zip(_FIELDS, map(_arrays.strings, columns), strict=True)) if inputs else {}


def inputs_of(record: Mapping[str, Any]) -> dict[Input, str]:
    """Return what a record was made from besides the cells, with the fingerprints of that time."""
    rows = zip(*(record.get(field, ()) for field in _FIELDS), strict=True)
    return {Input(slot, name): fingerprint for slot, name, fingerprint in rows}


def obs_columns(record: Mapping[str, Any]) -> list[str]:
    """Return the obs columns among a record's inputs."""
    return [part.name for part in inputs_of(record) if part.in_obs]


def changed(adata: AnnData, record: Mapping[str, Any]) -> Input | None:
    """Return the first input that differs from what `record` was made from.

    A space, graph or table of scores that was only removed contradicts no result.
    """
    for part, was in {CELLS: record["cells"], **inputs_of(record)}.items():
        if of(adata, part) not in (was, None):
            return part
    return None
