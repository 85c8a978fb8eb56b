"""What of the results goes into a file whose obs differs from the AnnData's."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from .._utils import _arrays
from . import _fingerprints, _records
from ._fingerprints import Input
from ._keys import UNS
from ._records import Record
from ._registry import COLUMNS, GRAPHS, RESULTS


def uns(adata: AnnData, renamed: Mapping[str, str], added: Iterable[str]) -> Record:
    """Return the entry of uns for a file in which obs columns are `renamed`, and some `added`."""
    if UNS not in adata.uns:
        return {}
    file = AnnData(obs=pd.DataFrame(index=adata.obs_names), uns={UNS: _records.root(adata)})

    def follow(names: Iterable[str]) -> np.ndarray:
        return _arrays.strings(renamed.get(name, name) for name in names)

    for section in (*RESULTS, COLUMNS):
        slots = {slot: dict(r) for slot, r in _records.slots_of(file, section).items()}
        for record in slots.values():
            inputs = _fingerprints.inputs_of(record).items()
            moved = {Input(p.slot, *follow([p.name])) if p.in_obs else p: f for p, f in inputs}
            record |= _fingerprints.as_fields(moved)
            if section.key[:1] in (("groupby",), ("condition",)):
                record["key"] = np.append(follow(record["key"][:1]), record["key"][1:])
            if section.kind == "obs" or section == COLUMNS:
                record["names"] = follow(record["names"])
        _records.put(file, section, slots)
    if len(names := _arrays.strings(added)):
        _records.write(file, COLUMNS, {"names": names}, "modules")
    return {UNS: _arrays.in_memory(file.uns[UNS])}


def rebuilt_graphs(adata: AnnData) -> set[str]:
    """Return the obsp keys that need not be kept, since a tool builds them again."""
    ours = [r["key"][0] for r in _records.records(adata, GRAPHS) if r["kind"] != "user"]
    return {f"{key}_{part}" for key in ours for part in ("connectivities", "distances")}
