"""What of the results goes into a file whose obs differs from the AnnData's."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._utils import _arrays
from . import _fingerprints, _provenance, _records
from ._fingerprints import Input
from ._keys import UNS
from ._records import Record
from ._registry import (
    COLUMNS,
    COMPONENTS,
    GRAPHS,
    RESULTS,
    SIGNATURES,
    TESTED,
    TRAJECTORIES,
    Section,
)


def uns(
    adata: AnnData, obs: Mapping[str, str], var: Mapping[str, str], added: Iterable[str]
) -> Record:
    """Return the entry of uns for a file, with no trace of the obs columns that it lacks.

    `obs` maps each column that goes into the file to its name there, and `var` each renamed one.
    `added` are columns of ours that only the file has.
    """
    if UNS not in adata.uns:
        return {}
    root = _arrays.in_memory(_records.root(adata))
    file = AnnData(obs=pd.DataFrame(index=adata.obs_names), uns={UNS: root})
    for section in (*RESULTS, COLUMNS, GRAPHS, TESTED, TRAJECTORIES, SIGNATURES):
        slots = {}
        for slot, stored in _records.slots_of(file, section).items():
            record = dict(stored)
            if not set(_provenance.of_record(adata, section, record)) <= set(obs):
                continue
            if section.kind == "obs" or section == COLUMNS:
                record = _rows_among(section, record, obs)
                if not len(record["names"]):
                    continue
            if record.get("gene_symbols") in var:
                record["gene_symbols"] = var[record["gene_symbols"]]
            slots[slot] = _renamed(section, record, obs)
        _records.put(file, section, slots)
    if len(names := _arrays.strings(added)):
        _records.write(file, COLUMNS, {"names": names}, "modules")
    return {UNS: file.uns[UNS]}


def rebuilt_graphs(adata: AnnData) -> set[str]:
    """Return the obsp keys that need not be kept, since a tool builds them again."""
    ours = [r["key"][0] for r in _records.records(adata, GRAPHS) if r["kind"] != "user"]
    return {f"{key}_{part}" for key in ours for part in ("connectivities", "distances")}


def _rows_among(section: Section, record: Record, kept: Collection[str]) -> Record:
    """Cut a record with a row for each of some obs columns to the rows of the `kept`."""
    rows = np.array([name in kept for name in record["names"]], bool)
    axis = 0 if section.name == COMPONENTS.name else -1
    # Beside tables, a record's other vectors describe its groups and samples.
    fields = [field for field, value in record.items() if np.ndim(value) == 2] or [
        field
        for field, value in record.items()
        if np.ndim(value) and not field.startswith(("key", "input_"))
    ]
    return record | {
        f: np.compress(rows, record[f], axis) for f in ("names", "digests", *fields) if f in record
    }


def _renamed(section: Section, record: Record, new: Mapping[str, str]) -> Record:
    def follow(names: Any) -> Any:
        if isinstance(names, str):
            return new.get(names, names)
        return _arrays.strings(map(follow, names))

    inputs = _fingerprints.inputs_of(record).items()
    moved = {Input(p.slot, follow(p.name)) if p.in_obs else p: f for p, f in inputs}
    fields = [*_provenance.NAMING, *["names"] * (section.kind == "obs" or section == COLUMNS)]
    changes = {field: follow(record[field]) for field in fields if field in record}
    if section.key[:1] in (("groupby",), ("condition",)):
        changes["key"] = np.append(follow(record["key"][:1]), record["key"][1:])
    return record | _fingerprints.as_fields(moved) | changes
