"""Which obs columns a record, a graph or one of our own columns would give away."""

from collections.abc import Container, Mapping
from typing import Any

from anndata import AnnData

from .._utils import _arrays, _names
from . import _fingerprints, _keys, _records
from ._registry import COLUMNS, PROGRAMS, RESULTS, TRAJECTORIES, Section

#: The fields of records that hold names of obs columns.
NAMING = ("sample", "within", "covariates", "library_key", "made_from")


def of_graphs(adata: AnnData) -> dict[str, list[str]]:
    """Return the columns that each trajectory was made from, by the key of its graph."""
    keys = [str(record["key"][0]) for record in _records.records(adata, TRAJECTORIES)]
    return {key: of_graph(adata, key) for key in keys}


def withheld_graphs(adata: AnnData, kept: Container[str]) -> set[str]:
    """Return the graphs that would give away a column which is not among the `kept`."""
    return {key for key, made in of_graphs(adata).items() if any(c not in kept for c in made)}


def of_graph(adata: AnnData, key: str) -> list[str]:
    """Return the columns that a graph's trajectory was made from. Its positions hold them."""
    return list((_records.find(adata, TRAJECTORIES, key) or {}).get("made_from", ()))


def of_record(adata: AnnData, section: Section, record: Mapping[str, Any]) -> list[str]:
    """Return the columns without which a record must not be shared."""
    names = _fingerprints.obs_columns(record) if section in RESULTS else []
    if section.key[:1] == ("neighbors_key",):
        names += of_graph(adata, str(record["key"][0]))
    if PROGRAMS in (section, *section.sources):
        names += of_programs(adata)
    return list(dict.fromkeys(names))


def of_programs(adata: AnnData) -> list[str]:
    """Return the columns behind the trajectory that the programs were found along, if any."""
    found = _records.find(adata, PROGRAMS)
    return of_graph(adata, found["graph"]) if found else []


def orphans(adata: AnnData, kept: Container[str]) -> set[str]:
    """Return the columns that we made from a column which is not among the `kept`."""
    obs, found = _arrays.in_memory(adata.obs), set()
    sources = {str(name): column for name, column in obs.items() if str(name) in kept}
    for record in _records.records(adata, COLUMNS):
        owner, names = str(record["key"][0]), set(record["names"])
        if owner == "pooling":  # the share of each label, with the label in its name
            found |= (
                names
                - {_keys.POOL_SIZE}
                - {
                    _names.storable(f"{name}_{label}")
                    for name, column in sources.items()
                    if column.dtype == "category"
                    for label in (*column.cat.categories, "share")
                }
            )
        elif owner.endswith(" plasticity"):
            tree = owner.removesuffix(" plasticity")
            found |= names - {_keys.plasticity_column(name, tree) for name in sources}
        elif owner in withheld_graphs(adata, sources):
            found |= names
    return found
