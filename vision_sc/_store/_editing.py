"""Change an AnnData outside ``uns["vision"]``, and put it back after an error."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._utils import _arguments, _arrays, _call_cache, _parallel
from .._utils._errors import InputError, some
from . import _records, _registry
from ._keys import PREFIX, PROGRAM_SCORES, SCORES, registered_graphs
from ._records import Record
from ._registry import COLUMNS


@contextmanager
def editing(adata: AnnData, *, copy: bool = False, n_jobs: int | None = None) -> Iterator[AnnData]:
    """Give the AnnData to work on, and put it back as it was after any error or interrupt."""
    _arguments.anndata(adata)
    if adata.isbacked and (copy or adata.is_view):
        raise InputError(
            "A backed AnnData cannot be copied, and a view of one cannot hold results. Work on the "
            "whole object in place, or load the cells with adata.to_memory()."
        )
    if copy:
        adata = adata.copy()
    elif adata.is_view:
        adata.uns = dict(adata.uns)  # makes it an object of its own; its parent stays as it is
    obs, slots = adata.obs, {name: dict(getattr(adata, name)) for name in ("obsm", "obsp", "uns")}
    try:
        with _parallel.threads(n_jobs), _call_cache.remembering():
            _load_lazy_parts(adata)
            _records.upgrade(adata)
            yield adata
    except BaseException:
        if adata.obs is not obs:
            adata.obs = obs
        for name, before in slots.items():
            slot = getattr(adata, name)
            for key in set(slot) - set(before):
                del slot[key]
            slot.update({key: old for key, old in before.items() if slot.get(key) is not old})
        raise


def set_obsm(adata: AnnData, key: str, values: np.ndarray) -> None:
    """Store one row per cell, as float32."""
    adata.obsm[key] = np.asarray(values, np.float32)


def set_graph(adata: AnnData, key: str, matrices: Mapping[str, Any], params: Record) -> None:
    """Store a graph's connectivities and distances, and register them as scanpy does."""
    entry: Record = {"params": params}
    for part in ("connectivities", "distances"):
        entry[f"{part}_key"] = f"{key}_{part}"
        adata.obsp.pop(f"{key}_{part}", None)
        if part in matrices:
            adata.obsp[f"{key}_{part}"] = matrices[part]
    adata.uns[key] = entry


def add_obs(adata: AnnData, columns: Mapping[str, Any], without: Iterable[str] = ()) -> None:
    """Add or replace obs columns, which hold no index and count as the user's own."""
    new = pd.DataFrame(dict(columns), index=adata.obs.index)
    obs = pd.concat([adata.obs.drop(columns=[*without, *columns], errors="ignore"), new], axis=1)
    obs.attrs, obs.columns.name = adata.obs.attrs, adata.obs.columns.name
    adata.obs = obs


def check_obs(adata: AnnData, owner: str, names: Iterable[str]) -> None:
    """Refuse to write obs columns in place of any that `owner` did not write."""
    own = own_columns(adata, owner)
    if taken := [name for name in names if name in adata.obs.columns and name not in own]:
        raise InputError(
            f"obs already has {some(taken)}, which this step would replace and is not known to "
            "have written. Rename or delete that first, or choose another key_added."
        )


def set_obs(adata: AnnData, owner: str, columns: Mapping[str, Any]) -> None:
    """Replace the obs columns that `owner` wrote before by `columns`."""
    present = [name for name in columns if name in adata.obs.columns]
    differing = [n for n in present if not _same_values(adata.obs[n], columns[n])]
    check_obs(adata, owner, differing)
    add_obs(adata, columns, without=own_columns(adata, owner))
    if columns:
        _records.write(adata, COLUMNS, {"names": _arrays.strings(columns)}, owner)
    else:
        _records.drop(adata, COLUMNS, owner)


def own_columns(adata: AnnData, owner: str | None = None) -> list[str]:
    """Return the obs columns written by `owner`, or by any tool of this package."""
    mine = [r for r in _records.records(adata, COLUMNS) if owner in (None, r["key"][0])]
    names = {name for record in mine for name in record["names"]}
    # `concat` drops uns, and with it the list; copies of scores can still be told by their values.
    unlisted = SCORES in adata.obsm and not _records.find(adata, _registry.SIGNATURES)
    lost = unlisted and owner in (None, "scores")
    return [c for c in adata.obs.columns if c in names or (lost and _copies_a_score(adata, c))]


def forget_maps(adata: AnnData, *, keep: Iterable[object]) -> None:
    """Clear a fresh subset of what describes the whole: spaces, graphs and our results.

    Spatial coordinates, tables, trajectories, trees, pool sizes and the obsm keys in `keep` stay.
    """
    pooling = own_columns(adata, "pooling")
    adata.obs = adata.obs.drop(columns=set(own_columns(adata)) - set(pooling))
    for key in set(adata.obsm) - {*keep, "X_spatial"}:
        if key.startswith("X_") or key in ("pca", "umap", "tsne", SCORES, PROGRAM_SCORES):
            del adata.obsm[key]
    adata.obsp.clear()
    for key in (*registered_graphs(adata.uns), "pca", "umap", "tsne"):
        adata.uns.pop(key, None)
    kept = *_registry.TABLES.values(), _registry.TRAJECTORIES, _registry.TREES, _registry.POOLS
    _records.keep_only(adata, kept)
    set_obs(adata, "pooling", {name: adata.obs[name].array for name in pooling})


def _same_values(column: pd.Series, values: Any) -> bool:
    return bool(pd.Series(np.asarray(column)).equals(pd.Series(np.asarray(values))))


def _copies_a_score(adata: AnnData, column: object) -> bool:
    if not str(column).startswith(PREFIX) or adata.obs[column].dtype != np.float32:
        return False
    values, scores = adata.obs[column].to_numpy(), np.asarray(adata.obsm[SCORES])
    rows = np.flatnonzero(np.isfinite(values))[:5]
    return bool((scores[rows] == values[rows, None]).all(axis=0).any())


def _load_lazy_parts(adata: AnnData) -> None:
    for key, value in list(adata.obsm.items()):
        if isinstance(value, pd.DataFrame) and type(value) is not pd.DataFrame:
            adata.obsm[key] = pd.DataFrame(value)  # to_memory() leaves a view of the backed parent
    if not isinstance(adata.obs, pd.DataFrame):
        adata.obs = _arrays.in_memory(adata.obs)
        adata.uns.update(_arrays.in_memory(adata.uns))
        if SCORES in adata.obsm:
            adata.obsm[SCORES] = _arrays.in_memory(adata.obsm[SCORES])
