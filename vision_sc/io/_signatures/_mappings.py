"""Read signatures from dicts, lists, JSON and YAML."""

from __future__ import annotations

import json
import re
import reprlib
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain
from typing import Any

import pandas as pd
import yaml

from ..._types._signature import Signature
from ..._utils._errors import InputError, some
from .._tabular._sheets import cell_text, check_cells
from ._layouts import named
from ._members import Builder, Entry, direction, weight
from ._pairs import tell_apart

#: What the name of a file of signatures ends in.
SUFFIX = re.compile(r"\.(gm[tx]|grp|rnk|json|ya?ml|txt|[ct]sv|tab|xlsx?|zip|gz)$", re.IGNORECASE)


def parse(text: str, source: str, *, is_json: bool) -> object:
    """Return the content of a JSON or YAML file."""

    def keep_all(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        if repeated := [key for key, value in pairs if merged.setdefault(key, value) != value]:
            raise InputError(f"{source!r} gives {some(repeated)} twice, differently. Rename one.")
        return merged

    @cache
    def size(node: yaml.Node) -> int:
        """Count the values, and an alias as all that it stands for."""
        parts = (
            chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
        )
        return 1 if isinstance(node, yaml.ScalarNode) else 1 + sum(map(size, parts))

    # BaseLoader builds only text, lists and dicts, so the gene NO does not become False.
    class Loader(yaml.BaseLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            return keep_all(self.construct_pairs(node, deep))

        def construct_document(self, node: yaml.Node) -> Any:
            check_cells(size(node), source)
            return super().construct_document(node)

        def construct_scalar(self, node: Any) -> Any:
            return None if node.value in ("null", "~") else node.value

    try:
        return json.loads(text, object_pairs_hook=keep_all) if is_json else yaml.load(text, Loader)
    except (json.JSONDecodeError, yaml.YAMLError, TypeError, RecursionError) as error:
        form = "JSON" if is_json else "YAML"
        raise InputError(f"{source!r} is not valid {form}: {error}.") from error


def from_mapping(
    mapping: Mapping[Any, Any], builder: Builder, name: str, source: str
) -> list[Entry]:
    """Read a mapping of signatures or of sections of them, or one signature called `name`."""
    signs = all(is_scalar(v) and weight(cell_text(v)) is not None for v in mapping.values())
    if mapping and (signs or _halves(mapping)):
        return [entry_of(name, mapping, builder, source)]
    parts: dict[str, list[Entry]] = {"": []}
    for key, value in mapping.items():
        if _is_section(value):
            parts[cell_text(key)] = from_mapping(value, builder, cell_text(key), source)
        else:
            parts[""].append(entry_of(cell_text(key), value, builder, source))
    return tell_apart(parts, builder) if len(parts) > 1 else parts[""]


def _is_section(value: object) -> bool:
    if not isinstance(value, Mapping) or _halves(value) or _gene_key(value):
        return False
    keys = map(str, value)  # a half beside other keys is a mistake, and no signature's name
    return not any(map(is_scalar, value.values())) and bool(value) and not any(map(direction, keys))


def _gene_key(mapping: Mapping[Any, Any]) -> str | None:
    """Find where a record, such as MSigDB's, lists its genes."""
    lists = [key for key, value in mapping.items() if isinstance(value, list | tuple)]
    keys = named("genesymbols (marker)?genes markers", map(str, lists))
    return keys[0] if keys and not named(".*(neg|down).*", map(str, lists)) else None


def entry_of(name: str, members: object, builder: Builder, source: str) -> Entry:
    """Read the value that a dict holds for one signature."""
    if isinstance(members, Signature):
        if builder.options.top:
            genes, sizes = list(members.coefficients()), list(members.coefficients().values())
            described = members.description, members.source
            members = builder.entry(name, genes, sizes, *described, ranked=False).signature
        return Entry(name, members, final=True)
    if isinstance(members, pd.Series) and members.index.inferred_type == "string":
        signed = pd.api.types.is_numeric_dtype(members) or direction(str(members.iloc[0]))
        members = dict(members.items()) if signed else members
    if not isinstance(members, Mapping):
        return builder.entry(name, _genes(name, members), source=source)
    description, weights = "", []
    cells: list[str] = []
    if listed := _gene_key(members):
        description = cell_text(members.get("msigdbURL") or members.get("description"))
        cells = _genes(name, members[listed])
    elif _halves(members):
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
                    f"Signature {name!r} gives {gene!r} the value {reprlib.repr(value)}. Give each "
                    "gene a number, 'up' or 'down', or give lists under the keys 'up' and 'down'."
                )
            cells.append(cell_text(gene))
            weights.append(sign)
    return builder.entry(name, cells, weights, description, source, ranked=False)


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
        f"Signature {name!r} is {reprlib.repr(genes)}. Give a flat list of genes, a dict "
        "of their weights, or {'up': [...], 'down': [...]}."
    )
