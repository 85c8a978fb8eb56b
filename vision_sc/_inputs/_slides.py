"""Tell which slide of tissue each cell lies on."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._types._variables import Categorical
from .._utils import _arguments, _arrays
from .._utils._errors import InputError, some
from . import _obs

LibraryKey = str | Iterable[str] | None


def is_spatial(key: str | None) -> bool:
    """Tell whether a key of obsm or obsp stands for places in tissue."""
    return "spatial" in (key or "").lower()


def described(adata: AnnData) -> dict[str, Mapping[str, Any]]:
    """Return the entry of ``uns["spatial"]`` for each slide, as scanpy and squidpy write them."""
    entries = adata.uns.get("spatial")
    items = entries.items() if isinstance(entries, Mapping) else ()
    return {str(name): entry for name, entry in items if isinstance(entry, Mapping)}


def usual_columns(adata: AnnData) -> list[str]:
    """Return the obs column whose labels are the slides of uns, else ``library_id``, else none."""
    names, obs = set(described(adata)), _arrays.in_memory(adata.obs)
    matching = [
        str(name)
        for name, column in obs.select_dtypes(exclude="floating").items()
        if names and str(column.iloc[0]) in names and set(map(str, column.unique())) <= names
    ]
    matching.sort(key=lambda name: -_obs.series(adata, name).nunique())
    return matching[:1] or ["library_id"] * ("library_id" in obs)


def columns(adata: AnnData, library_key: LibraryKey, key: str | None) -> list[str]:
    """Return the obs columns that name the slides for the space or graph `key`."""
    if library_key is not None or not is_spatial(key):
        return _arguments.listed(library_key)
    found = usual_columns(adata)
    if not found and len(described(adata)) > 1:
        raise InputError(
            f"uns['spatial'] lists the slides {some(described(adata))}, and no obs column has "
            "these labels. Name the column of slides with library_key=, or pass library_key=[] if "
            "all cells lie in one frame."
        )
    return found


def read(adata: AnnData, names: Iterable[str]) -> Categorical | None:
    """Return each cell's slide: its combination of labels in these columns."""
    parts = [_obs.labels(adata, name, "library_key") for name in names]
    for part in parts:
        if not part.present.all():
            raise InputError(
                f"obs[{part.name!r}] names no slide for {(~part.present).sum():,} cells. Label or "
                "drop them, or name another column with library_key=."
            )
    if len(parts) < 2:
        return next(iter(parts), None)
    rows, codes = np.unique(np.column_stack([p.codes for p in parts]), axis=0, return_inverse=True)
    labels = pd.DataFrame({i: p.labels[rows[:, i]] for i, p in enumerate(parts)}).agg(
        ", ".join, axis=1
    )
    return Categorical("slide", codes.ravel().astype(np.int32), _arrays.strings(labels))
