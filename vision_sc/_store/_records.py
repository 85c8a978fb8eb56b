"""Read and write the records of ``uns["vision"]``.

It holds sections, each a set of numbered records. A record is a flat dict of numbers, strings and
arrays, and carries its own key and the fingerprints of what it was made from.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from anndata import AnnData

from .._utils import _arrays, _call_cache
from .._utils._errors import InputError
from .._utils._settings import __version__
from . import _fingerprints
from ._fingerprints import CELLS, Input
from ._keys import UNS
from ._migrations import FORMAT, from_format_1
from ._registry import RESULTS, Section

Key = str | tuple[str, ...]
Record = dict[str, Any]


def write(
    adata: AnnData,
    section: Section,
    record: Mapping[str, Any],
    key: Key = "",
    inputs: Iterable[Input] = (),
) -> None:
    """Store `record`, made from the cells and `inputs`, in place of any under the same key.

    Results that were computed from a record with other inputs go with it, and so do stale results
    of this tool and key for other kinds of variable.
    """
    flat = {name: _plain(value) for name, value in record.items()}
    flat |= _fingerprints.as_fields({part: _fingerprints.of(adata, part) for part in inputs})
    flat["key"] = _arrays.strings([key] if isinstance(key, str) else key)
    flat["cells"] = _fingerprints.of(adata, CELLS)
    before = find(adata, section, key)
    replaced = before is not None and _identity(before) != _identity(flat)
    for result in RESULTS:
        sibling = find(adata, result, key) if result.name == section.name else None
        if (replaced and section in result.sources) or (
            sibling and changed(adata, result, sibling)
        ):
            drop(adata, result, key if section.key else None)
    drop(adata, section, key)
    slots = slots_of(adata, section)
    put(adata, section, slots | {str(max(map(int, slots), default=-1) + 1): flat})


def find(adata: AnnData, section: Section, key: Key | None = None) -> Record | None:
    """Return the record under `key` (default: the last written), current or not, or `None`."""
    slots = slots_of(adata, section)
    found = sorted(slots if key is None else _under(slots, key), key=int, reverse=True)
    return next(_usable(adata, section, (slots[slot] for slot in found)), None) if found else None


def records(adata: AnnData, section: Section) -> list[Record]:
    """Return a section's records, oldest first."""
    slots = slots_of(adata, section)
    return list(_usable(adata, section, (slots[slot] for slot in sorted(slots, key=int))))


def changed(adata: AnnData, section: Section, record: Record) -> Input | None:
    """Return what has changed since `record`, or a record that it is computed from, was made."""
    if part := _fingerprints.changed(adata, record):
        return part
    for source in section.sources:
        made_from = find(adata, source, record["key"][0] if source.key else None)
        if made_from and (part := changed(adata, source, made_from)):
            return part
    return None


def drop(adata: AnnData, section: Section, key: Key | None = None) -> None:
    """Remove the record under `key` (default: all) from a section."""
    for part in section.parts:
        slots = slots_of(adata, part)
        if gone := slots if key is None else _under(slots, key):
            put(adata, part, {slot: record for slot, record in slots.items() if slot not in gone})


def upgrade(adata: AnnData) -> None:
    """Store results of an earlier format in today's, before anything they rest on is replaced."""
    if UNS in adata.uns:
        adata.uns[UNS] = root(adata)


def keep_only(adata: AnnData, sections: Iterable[Section]) -> None:
    """Remove every other section."""
    kept = {"format", "version", *(section.stored_as for section in sections)}
    adata.uns[UNS] = {name: value for name, value in root(adata).items() if name in kept}


def _usable(adata: AnnData, section: Section, found: Iterable[Record]) -> Iterator[Record]:
    """Leave out results that were made from an obs column which has since been removed."""
    present = set(map(str, adata.obs.columns))
    for record in found:
        if section not in RESULTS or present.issuperset(_fingerprints.obs_columns(record)):
            yield {name: _plain(value) for name, value in record.items()}


def _identity(record: Record) -> tuple[Any, ...]:
    """Return what the results that are computed from a record depend on."""
    # The last two decide which genes random sets are drawn from, even where no score changes.
    listed = (
        np.ravel(record.get(field, ())).tolist() for field in ("names", "exclude", "min_detected")
    )
    return record["cells"], record.get("identity") or _fingerprints.inputs_of(record), *listed


def root(adata: AnnData) -> Mapping[str, Any]:
    """Return ``uns["vision"]`` in today's format."""
    stored = adata.uns.get(UNS, {"format": FORMAT})
    if not isinstance(stored, Mapping) or "format" not in stored:
        raise InputError(
            f"uns[{UNS!r}] holds something else than our results. Rename or delete it."
        )
    if stored["format"] > FORMAT:
        raise InputError(
            f"These results were written by vision_sc {stored['version']}, in a format that "
            f"{__version__} cannot read. Upgrade vision_sc."
        )
    if stored["format"] == 1:
        return _call_cache.once(
            stored, "new", lambda: from_format_1(adata, _arrays.in_memory(stored))
        )
    return cast("Mapping[str, Any]", stored)


def slots_of(adata: AnnData, section: Section) -> dict[str, Record]:
    """Return a section's records as they are stored, by their numbers."""
    slots = root(adata).get(section.stored_as, {})
    if slots and not isinstance(adata.obs, pd.DataFrame):  # read lazily
        slots = _call_cache.once(slots, "loaded", lambda: _arrays.in_memory(slots))
    # concat(uns_merge="same") keeps only the fields that agree, and the cells' digests never do.
    return {slot: record for slot, record in slots.items() if "cells" in record}


def put(adata: AnnData, section: Section, slots: Record) -> None:
    """Replace a section, in a new dict: views and shallow copies may share the old one."""
    stored = {name: value for name, value in root(adata).items() if name != section.stored_as}
    adata.uns[UNS] = (
        stored | {"version": __version__} | ({section.stored_as: slots} if slots else {})
    )


def _under(slots: Mapping[str, Record], key: Key) -> list[str]:
    """Return the numbers of the records under `key`, whose empty parts may be left out."""
    wanted = [part for part in ((key,) if isinstance(key, str) else key) if part]
    first = wanted[0] if wanted else ""
    return [
        slot
        for slot, record in slots.items()
        if record["key"][0] == first and list(filter(None, record["key"])) == wanted
    ]


def _plain(value: Any) -> Any:
    """Turn sequences into arrays, with text as Python strings, whichever file it came from."""
    if isinstance(value, list | tuple | pd.Index | np.ndarray):
        array = np.asarray(value)
        return array.astype(object) if array.dtype.kind in "UT" else array
    return value
