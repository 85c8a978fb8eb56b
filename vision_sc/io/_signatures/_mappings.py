"""Read signatures from dicts, lists and JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ..._types._signature import Signature
from ..._utils._errors import InputError, some
from .._tabular._sheets import cell_text
from ._members import Builder, Entry, direction, weight

#: What the name of a file of signatures ends in.
SUFFIX = re.compile(r"\.(gm[tx]|grp|json|txt|[ct]sv|tab|xlsx?|zip|gz)$", re.IGNORECASE)


def from_json(text: str, builder: Builder, name: str, source: str) -> list[Entry]:
    """Read a JSON object as a mapping, and anything else as one signature called `name`."""
    repeated: list[str] = []

    def keep_all(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        repeated.extend(key for key, value in pairs if merged.setdefault(key, value) != value)
        return merged

    try:
        content = json.loads(text, object_pairs_hook=keep_all)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source!r} is not valid JSON: {error}.") from error
    if repeated:
        raise InputError(f"{source!r} gives {some(repeated)} twice, differently. Rename one.")
    if isinstance(content, dict):
        return from_mapping(content, builder, name, source)
    return [entry_of(name, content, builder, source)]


def from_mapping(
    mapping: Mapping[Any, Any], builder: Builder, name: str, source: str
) -> list[Entry]:
    """Read a mapping of signatures, or one that is itself a signature called `name`."""
    signs = all(is_scalar(v) and weight(cell_text(v)) is not None for v in mapping.values())
    if mapping and (signs or _halves(mapping)):
        return [entry_of(name, mapping, builder, source)]
    return [entry_of(cell_text(key), value, builder, source) for key, value in mapping.items()]


def entry_of(name: str, members: object, builder: Builder, source: str) -> Entry:
    """Read the value that a dict holds for one signature."""
    if isinstance(members, Signature):
        return Entry(name, members, final=True)
    if isinstance(members, pd.Series) and members.index.inferred_type == "string":
        signed = pd.api.types.is_numeric_dtype(members) or direction(str(members.iloc[0]))
        members = dict(members.items()) if signed else members
    if not isinstance(members, Mapping):
        return builder.entry(name, _genes(name, members), source=source)
    description, weights = "", []
    cells: list[str] = []
    if "geneSymbols" in members:
        description = cell_text(members.get("msigdbURL"))
        genes = _genes(name, members["geneSymbols"])
        return builder.entry(name, genes, description=description, source=source)
    if _halves(members):
        description = cell_text(members.get("description"))
        for key, value in members.items():
            if sign := direction(str(key)):
                genes = _genes(name, value)
                cells += genes
                weights += [sign] * len(genes)
    else:
        for gene, value in members.items():
            if (sign := weight(cell_text(value)) if is_scalar(value) else None) is None:
                raise InputError(
                    f"Signature {name!r} gives {gene!r} the value {some([value])}. Give each gene "
                    "a number, 'up' or 'down', or give lists under the keys 'up' and 'down'."
                )
            cells.append(cell_text(gene))
            weights.append(sign)
    return builder.entry(name, cells, weights, description=description, source=source)


def is_scalar(value: object) -> bool:
    """Tell whether a value can be one gene or one sign."""
    return pd.api.types.is_scalar(value) and not isinstance(value, bytes)


def in_order(items: Iterable[Any]) -> list[Any]:
    """Return a list, sorted if it was a set."""
    return sorted(items, key=str) if isinstance(items, set | frozenset) else list(items)


def _halves(mapping: Mapping[Any, Any]) -> bool:
    """Tell whether a mapping is ``{"up": [...], "down": [...]}``, perhaps with a description."""
    keys = [str(key) for key in mapping if key not in ("description", "source")]
    words = ("up", "down", "dn", "plus", "minus", "positive", "negative")
    return bool(keys) and all(key.strip().lower() in words for key in keys)


def _genes(name: str, genes: object) -> list[str]:
    if isinstance(genes, str):
        if SUFFIX.search(genes):
            raise InputError(
                f"Signature {name!r} is the path {genes!r}. Give files as a list, not in a dict."
            )
        return re.split(r"[\s,;]+", genes)
    if genes is None:
        return []
    if isinstance(genes, Iterable) and not isinstance(genes, bytes | Mapping | pd.DataFrame):
        listed = in_order(genes)
        if all(isinstance(gene, str) or is_scalar(gene) for gene in listed):
            return [cell_text(gene) for gene in listed]
    raise InputError(
        f"Signature {name!r} is {some([genes])}. Give a flat list of genes, a dict of their "
        "signs, or {'up': [...], 'down': [...]}."
    )
