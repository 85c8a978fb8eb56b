"""Read stored results, and refuse those that no longer hold."""

from collections.abc import Iterator, Sequence

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._store import _fingerprints, _keys, _records, _registry
from .._store._fingerprints import CELLS, Input
from .._store._records import Record
from .._store._registry import Section
from .._types._variables import Variable
from .._utils import _call_cache
from .._utils._errors import NotFoundError, StaleError, not_found
from . import _programs
from ._scores import RESCORE


@_call_cache.remembering()
def read(adata: AnnData, section: Section, key: _records.Key | None = None) -> Record:
    """Return a current result (default: the last written), or say what to run to get one."""
    record = _records.find(adata, section, key)
    if record is None:
        asked: Record = {"key": (key,) if isinstance(key, str) else key or ()}
        unscored = _registry.SIGNATURES in section.sources
        unscored &= not _records.find(adata, _registry.SIGNATURES)
        unfound = section.kind == "programs" and not _records.find(adata, _registry.PROGRAMS)
        call = (
            f"{RESCORE} and " * unscored
            + f"{_programs.RERUN} and " * unfound
            + _call(section, asked)
        )
        call = call[:-1] + f", {section.kind}=...)" if section.kind in _registry.TABLES else call
        raise NotFoundError(f"This AnnData holds no such result. Run {call} first.")
    if reason := why_stale(adata, section, record):
        raise StaleError(reason)
    return record


def why_stale(adata: AnnData, section: Section, record: Record) -> str:
    """Say what has changed since a result was made, and which calls renew it; or return ""."""
    part = _records.changed(adata, section, record)
    if part is None:
        return ""
    calls = [RESCORE] * (part == Input("obsm", _keys.SCORES))
    calls += [_programs.RERUN] * (section.kind == "programs" and part != CELLS and not part.in_obs)
    calls += [_call(step, record) for step in (section.follows, section) if step]
    cause = f"{part} changed after this result."
    if part == CELLS:
        cause = (
            "This result describes other cells: the AnnData was subset, reordered, renamed or "
            "concatenated since."
        )
    return f"{cause} Run {' and '.join(calls)} again."


def listing(adata: AnnData) -> Iterator[tuple[Section, Record, str]]:
    """Give each stored result's section and record, and why it is stale, if it is."""
    for section in _registry.RESULTS:
        for record in _records.records(adata, section):
            yield section, record, why_stale(adata, section, record)


def tested_graphs(adata: AnnData) -> list[str]:
    """Return the names of the graphs that were tested, the latest last."""
    return [str(record["key"][0]) for record in _records.records(adata, _registry.TESTED)]


def graph_key(adata: AnnData, neighbors_key: str | None) -> str:
    """Return the name of a graph that was tested: the given one, or the last."""
    tested = tested_graphs(adata)
    if not tested:
        raise NotFoundError("No graph has been tested. Run vs.tl.autocorr(adata) first.")
    if neighbors_key is not None and neighbors_key not in tested:
        missing = not_found("tested graph", neighbors_key, tested)
        raise NotFoundError(f"{missing} Run vs.tl.autocorr(adata, neighbors_key=...) first.")
    return neighbors_key or tested[-1]


def on_graph(adata: AnnData, section: Section, neighbors_key: str | None) -> Record:
    """Return a result that belongs to one graph: the given one, or the last tested."""
    return read(adata, section, graph_key(adata, neighbors_key))


def rows_named(variables: Sequence[Variable]) -> Record:
    """Return the fields that name a result's rows, and by which :func:`unchanged` checks them."""
    return {"names": [v.name for v in variables], "digests": [v.digest for v in variables]}


def unchanged(adata: AnnData, record: Record) -> NDArray[np.bool_]:
    """Tell which of the obs columns in a result's rows still hold what was tested."""
    now = [_fingerprints.of(adata, Input("numbers", name)) for name in record["names"]]
    return np.asarray(np.array(now, object) == record["digests"], bool)


def _call(section: Section, record: Record) -> str:
    """Spell the call that makes a record."""
    given = dict(zip(section.key, record["key"], strict=False))
    given |= {"neighbors_key": record["graph"]} if "graph" in record else {}
    given |= {name: record.get(name, ...) for name in section.arguments}
    arguments = ["adata"]
    for name, value in given.items():
        if value is ... and name == section.arguments[0]:
            arguments.append(f"{name}=...")
        elif value is not ... and (plain := np.asarray(value).tolist()) not in (
            "",
            [],
            _keys.NEIGHBORS,
        ):
            arguments.append(f"{name}={plain!r}")
    arguments += ["genes=True"] * (section.kind == "genes")
    return f"vs.tl.{section.name}({', '.join(arguments)})"
