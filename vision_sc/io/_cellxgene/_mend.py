"""Mend what cellxgene or its validator cannot read. Each function returns new containers."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..._store import _keys
from ..._utils import _arrays, _names
from ..._utils._errors import InputError, some

#: A sparse obsm entry with more values than this moves to uns instead of becoming dense.
MAX_DENSE = 2**27

_FEATURES = {f"feature_{part}" for part in ("name", "reference", "biotype", "length", "type")}
#: Names that CELLxGENE's schema 7.1 keeps for what its portal adds, or has withdrawn.
RESERVED = {
    "obs": {
        *("assay", "cell_type", "development_stage", "disease", "experimental_condition", "sex"),
        *("self_reported_ethnicity", "tissue", "observation_joinid", "perturbation_types"),
        *("ethnicity", "ethnicity_ontology_term_id", "organism", "organism_ontology_term_id"),
    },
    "var": _FEATURES,
    "raw.var": {*_FEATURES, "feature_is_filtered"},
    "uns": {
        *("citation", "organism", "schema_reference", "schema_version", "X_normalization"),
        *("contributors", "default_field", "layer_descriptions", "preprint_doi", "tags", "version"),
        *("project_description", "project_links", "project_name", "publication_doi"),
        "is_pre_analysis",
    },
}


def follows_schema(obs: pd.DataFrame) -> bool:
    """Whether the data are annotated for CELLxGENE's schema. Others cannot pass it in any case."""
    return any(str(column).endswith("_ontology_term_id") for column in obs.columns)


def frame(
    table: pd.DataFrame, slot: str, log: list[str], *, schema: bool = False
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return obs or var with plain types and names, and the new name of each renamed column."""
    given = set(map(str, table.columns))
    columns: dict[str, Any] = {}
    renamed = {}
    for old, values in table.items():
        name = _names.storable(re.sub(r"^__+", "", str(old))) or "unnamed"
        if schema and name in RESERVED[slot]:
            name = f"author_{name}"
        if name != str(old) or name in columns or name == "_index":
            name = _names.free(name, {*given, *columns})
            log.append(f"{slot}[{old!r}] is named {name!r}")
            if str(old) not in columns:
                renamed[str(old)] = name
        columns[name] = _column(values)
        if columns[name].dtype.name != values.dtype.name and values.dtype.name not in (
            "str",
            "object",
        ):
            log.append(f"{slot}[{name!r}] is {columns[name].dtype}, not {values.dtype}")
    index = pd.Index(table.index.to_numpy(object), dtype=object, name=table.index.name)
    if index.name in columns or "/" in str(index.name):
        index.name = None
    return pd.DataFrame(columns, index=index), renamed


def _column(values: pd.Series) -> Any:
    kind = pd.api.types.infer_dtype(values, skipna=True)
    missing = values.isna().any()
    if kind == "boolean" and not missing:
        return values.to_numpy(bool)
    if kind == "integer":
        size = float(values.astype("Float64").abs().fillna(0).to_numpy().max(initial=0))
        if not missing and size < 2**31:
            plain = isinstance(values.dtype, np.dtype) and values.dtype != object
            return values.to_numpy(None if plain else np.int32)
        kind = "floating" if size < 2**53 else "identifier"  # floats would round larger ones
    if kind in ("floating", "mixed-integer-float", "decimal"):
        if values.dtype in (np.float32, np.float64):
            return values.to_numpy()
        return pd.to_numeric(values).to_numpy(np.float64, na_value=np.nan)
    if kind != "categorical":
        values = values.astype(object).map(str, na_action="ignore").astype("category")
    labels, codes = values.cat.categories, values.cat.codes.to_numpy()
    if not (isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "iufb"):
        merged, texts = pd.factorize(np.array([str(label) for label in labels], dtype=object))
        labels, codes = pd.Index(texts, dtype=object), np.append(merged, -1)[codes]
    return pd.Categorical.from_codes(codes, labels, values.cat.ordered)


def obsm(arrays: Mapping[str, Any], log: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return obsm as ndarrays with valid keys, and what has to be kept in uns instead."""
    kept: dict[str, Any] = {}
    moved: dict[str, Any] = {}
    for old, value in with_columns(arrays, "obsm", log).items():
        key = re.sub(r"^(?![a-zA-Z])", "m_", re.sub(r"[^a-zA-Z0-9_.-]", "_", old))
        names = None
        if (
            isinstance(value, pd.DataFrame)
            and not value.select_dtypes(exclude=["number", "bool"]).size
        ):
            names = np.array([str(name) for name in value.columns], dtype=object)
            value = value.to_numpy(np.float64, na_value=np.nan)
        elif sparse.issparse(value) and math.prod(value.shape) <= MAX_DENSE:
            value = value.toarray()
            log.append(f"obsm[{old!r}] is dense")
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "iufb":
            moved[_names.free(key, moved)] = value
            log.append(f"obsm[{old!r}] is in uns['obsm_kept']")
            continue
        value = value.astype(np.int8) if value.dtype == bool else value
        value = value[:, None] if value.ndim == 1 else value
        if key.startswith("X_") and not _is_map(value):
            key = f"not_{key}"
        if key != old:
            key = _names.free(key, {*arrays, *kept})
            log.append(f"obsm[{old!r}] is named {key!r}")
        kept[key] = value
        if names is not None:
            moved[_names.free(f"{key}_columns", moved)] = names
            log.append(f"obsm[{key!r}] is an array, with its column names in uns['obsm_kept']")
    maps = [key for key, value in kept.items() if _is_map(value)]
    if not maps:
        raise InputError(
            f"cellxgene needs a map of the cells, and obsm has {some(arrays)}. "
            "Run sc.tl.umap or vs.tl.analyze first."
        )
    shown = [key for key in maps if key.lower() in ("umap", "tsne", "pca")]
    for key in shown or ([] if any(key.startswith("X_") for key in maps) else maps[:1]):
        if f"X_{key}" not in kept:
            kept[f"X_{key}"] = kept[key]
            log.append(f"obsm[{key!r}] is also 'X_{key}'")
    return kept, moved


def _is_map(value: np.ndarray) -> bool:
    if value.ndim != 2 or value.shape[1] < 2:
        return False
    return not (np.isinf(value).any() or np.isnan(value).all())


def with_columns(arrays: Mapping[str, Any], slot: str, log: list[str]) -> dict[str, Any]:
    """Leave out the arrays that have no columns."""
    kept = {key: value for key, value in arrays.items() if 0 not in value.shape[1:]}
    log += [f"{slot}[{key!r}] has no columns and is left out" for key in arrays if key not in kept]
    return kept


def telling(values: Mapping[str, Any], kept: Container[str], left_out: Iterable[str]) -> list[str]:
    """Return the keys of scanpy's entries in uns that hold labels of a column which is not kept."""
    found = [f"{name}_{part}" for name in left_out for part in ("colors", "sizes")]
    for key, entry in values.items():
        if isinstance(entry, Mapping) and key != _keys.UNS:
            params = entry.get("params")
            about = entry.get("groups") if key == "paga" else entry.get("groupby")
            about = params.get("groupby", about) if isinstance(params, Mapping) else about
            if about is not None and any(str(name) not in kept for name in np.ravel(about)):
                found.append(key)
    return found


def uns(values: Mapping[str, Any], obs: pd.DataFrame, log: list[str]) -> dict[str, Any]:
    """Return uns without `None`, empty entries and colours that belong to no column."""
    values = dict(values)
    if isinstance(values.get("log1p"), Mapping) and values["log1p"].get("base") is None:
        values["log1p"] = {**values["log1p"], "base": math.e}  # scanpy looks for this entry
    kept = {}
    for key, value in _nested(values, "uns", log).items():
        if isinstance(value, Mapping | str | list | np.ndarray) and not _size(value):
            log.append(f"uns[{key!r}] is empty and is left out")
        elif key.endswith("_colors"):
            palette = _palette(value, obs.get(key.removesuffix("_colors")))
            if palette is None:
                kept[_names.free(f"{key}_unused", values)] = value
                log.append(f"uns[{key!r}] fits no categorical column and has '_unused' added")
            else:
                kept[key] = palette
        elif key in RESERVED["uns"] and follows_schema(obs):
            name = _names.free(f"author_{key}", values)
            kept[name] = value
            log.append(f"uns[{key!r}] is named {name!r}")
        else:
            kept[key] = value
    return kept


def _palette(colors: Any, column: pd.Series | None) -> np.ndarray | None:
    """Return a column's colours as ``#rrggbb``, which viewer and validator both take."""
    from matplotlib.colors import to_hex

    if column is None or column.dtype != "category":
        return None
    labels = column.cat.categories
    try:
        if isinstance(colors, Mapping):
            colors = [colors[_names.storable(label)] for label in labels]
        palette = _arrays.strings(map(to_hex, colors))
    except (KeyError, TypeError, ValueError):
        return None
    return palette if len(palette) >= len(labels) else None


def _size(value: Any) -> int:
    return len(value) if isinstance(value, Mapping | str | list) else int(np.size(value))


def _nested(values: Mapping[Any, Any], where: str, log: list[str]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for old, value in values.items():
        place = f"{where}[{old!r}]"
        if value is None:
            log.append(f"{place} is None and is left out")
            continue
        if isinstance(value, Mapping):
            value = _nested(value, place, log)
        elif isinstance(value, pd.DataFrame):
            value = frame(value.rename(index=str), place, log)[0]
        elif isinstance(value, tuple):
            value = list(value)
        elif isinstance(value, np.ndarray) and value.ndim > 1 and not value.size:
            value = value.ravel()
        kept[_names.free(_names.storable(old), kept)] = value
    return kept
