"""Every key name, and every write to an AnnData.

``uns["vision"]`` holds sections, each a set of numbered records. A record is a flat dict of
numbers, strings and arrays, and carries its own key and a digest of the cells it describes.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from .._utils import _arguments, _arrays, _call_cache, _names, _parallel
from .._utils._errors import InputError, NotFoundError, StaleError
from .._utils._settings import __version__

if TYPE_CHECKING:
    from anndata import AnnData

Key = str | tuple[str, ...]
Record = dict[str, Any]

FORMAT = 1
UNS = "vision"
PREFIX = "vision_"
SCORES = "vision_scores"
PROTEINS = "vision_proteins"
COHERENCE = "vision_coherence"
LATENT = "X_vision_pca"
NEIGHBORS = "vision_neighbors"
TRAJECTORY = "vision_trajectory"
TREE = "vision_tree"
CLUSTERS = "vision_leiden"
POOL = "vision_pool"
POOL_SIZE = "vision_pool_size"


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


def write(adata: AnnData, section: str, record: Mapping[str, Any], key: Key = "") -> None:
    """Store `record`, in place of any under the same key. Lists become arrays."""
    flat = {name: _plain(value) for name, value in record.items()}
    flat |= {"key": _arrays.strings([key] if isinstance(key, str) else key), "cells": _cells(adata)}
    slots = _slots(adata, section)
    kept = {slot: old for slot, old in slots.items() if _key_of(old) != _as_tuple(key)}
    _put_section(adata, section, kept | {str(max(map(int, slots), default=-1) + 1): flat})


def find(adata: AnnData, section: str, key: Key | None = None) -> Record | None:
    """Return the record under `key` (default: the last written), current or not, or `None`."""
    for record in reversed(records(adata, section)):
        if key is None or _key_of(record) == _as_tuple(key):
            return record
    return None


def read(adata: AnnData, section: str, key: Key | None = None, *, rerun: str) -> Record:
    """Return a record that describes these cells. `rerun` names the call that makes it."""
    record = find(adata, section, key)
    if record is None:
        raise NotFoundError(f"This AnnData holds no such result. Run {rerun} first.")
    if not is_current(adata, record):
        raise StaleError(
            "This result describes other cells: the AnnData was subset, reordered, renamed or "
            f"concatenated since. Run {rerun} again."
        )
    return record


def records(adata: AnnData, section: str) -> list[Record]:
    """Return a section's records, oldest first."""
    slots = _slots(adata, section)
    ordered = (slots[slot] for slot in sorted(slots, key=int))
    return [{name: _plain(value) for name, value in record.items()} for record in ordered]


def sections(adata: AnnData) -> list[str]:
    """Return the names of the sections that hold records."""
    return sorted(name for name, value in _root(adata).items() if isinstance(value, Mapping))


def is_current(adata: AnnData, record: Record) -> bool:
    """Tell whether `record` was made for exactly these cells, in this order."""
    return bool(record["cells"] == _cells(adata))


def drop(adata: AnnData, names: Iterable[str], key: Key | None = None) -> None:
    """Remove the records under `key` (default: all) from some sections."""
    for section in set(names) & set(_root(adata)):
        slots = _slots(adata, section).items()
        kept = {s: r for s, r in slots if key is not None and _key_of(r) != _as_tuple(key)}
        _put_section(adata, section, kept)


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


def set_obs(adata: AnnData, owner: str, columns: Mapping[str, Any]) -> None:
    """Replace the obs columns that `owner` wrote before by `columns`."""
    add_obs(adata, columns, without=own_columns(adata, owner))
    if columns:
        write(adata, "columns", {"names": _arrays.strings(columns)}, owner)
    else:
        drop(adata, ["columns"], owner)


def own_columns(adata: AnnData, owner: str | None = None) -> list[str]:
    """Return the obs columns written by `owner`, or by any tool of this package."""
    mine = [r for r in records(adata, "columns") if owner is None or _key_of(r) == (owner,)]
    names = {name for record in mine for name in record["names"]}
    # `concat` drops uns, and with it the list; copies of scores can still be told by their values.
    lost = owner in (None, "scores") and SCORES in adata.obsm and not find(adata, "signatures")
    return [c for c in adata.obs.columns if c in names or (lost and _copies_a_score(adata, c))]


def forget_maps(adata: AnnData, *, keep: Iterable[object]) -> None:
    """Clear a fresh subset of what describes the whole: spaces, graphs and our results.

    Spatial coordinates, proteins, trajectories, trees, pool sizes and the obsm keys in `keep` stay.
    """
    pooling = own_columns(adata, "pooling")
    adata.obs = adata.obs.drop(columns=set(own_columns(adata)) - set(pooling))
    for key in set(adata.obsm) - {*keep, "X_spatial"}:
        if key.startswith("X_") or key in ("pca", "umap", "tsne", SCORES):
            del adata.obsm[key]
    adata.obsp.clear()
    for key, value in list(adata.uns.items()):
        is_graph = isinstance(value, Mapping) and "connectivities_key" in value
        if is_graph or key in ("neighbors", "pca", "umap", "tsne"):
            del adata.uns[key]
    drop(adata, set(sections(adata)) - {"proteins", "trajectories", "trees", "pools"})
    set_obs(adata, "pooling", {name: adata.obs[name].array for name in pooling})


def column_name(name: str) -> str:
    """Return the obs column that stands for a user's name."""
    return PREFIX + _names.storable(name)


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


def _root(adata: AnnData) -> Mapping[str, Any]:
    root = adata.uns.get(UNS, {"format": FORMAT})
    if not isinstance(root, Mapping) or "format" not in root:
        raise InputError(
            f"uns[{UNS!r}] holds something else than our results. Rename or delete it."
        )
    if not isinstance(adata.obs, pd.DataFrame):
        root = _arrays.in_memory(root)
        if UNS in adata.uns:
            adata.uns[UNS] = root  # read lazily: load it once, and not for every look-up
    if root["format"] > FORMAT:
        raise InputError(
            f"These results were written by vision_sc {root['version']}, in a format that "
            f"{__version__} cannot read. Upgrade vision_sc."
        )
    return cast("Mapping[str, Any]", root)


def _slots(adata: AnnData, section: str) -> dict[str, Record]:
    # concat(uns_merge="same") keeps only the fields that agree, and the cells' digests never do.
    return {slot: r for slot, r in _root(adata).get(section, {}).items() if "cells" in r}


def _put_section(adata: AnnData, section: str, slots: Record) -> None:
    # Always a new dict: views and shallow copies may share the old one.
    root = {name: value for name, value in _root(adata).items() if name != section}
    adata.uns[UNS] = root | {"version": __version__} | ({section: slots} if slots else {})


def _cells(adata: AnnData) -> str:
    return _call_cache.once(adata, "cells", lambda: _arrays.digest(adata.obs_names))


def _as_tuple(key: Key) -> tuple[str, ...]:
    return tuple(filter(None, (key,) if isinstance(key, str) else key))


def _key_of(record: Record) -> tuple[str, ...]:
    return _as_tuple(tuple(record["key"]))


def _plain(value: Any) -> Any:
    """Turn sequences into arrays, with text as Python strings, whichever file it came from."""
    if isinstance(value, list | tuple | pd.Index | np.ndarray):
        array = np.asarray(value)
        return array.astype(object) if array.dtype.kind in "UT" else array
    return value
