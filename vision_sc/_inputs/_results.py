"""Know which stored results there are, and which of them still hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, get_args

from .. import _store
from .._utils import _arguments
from .._utils._errors import NotFoundError, StaleError, not_found
from . import _obs, _spaces

if TYPE_CHECKING:
    from anndata import AnnData

Kind = Literal["signatures", "obs", "proteins"]

KINDS: tuple[Kind, ...] = get_args(Kind)

#: The sections that hold tables, each named after its tool, and what each is computed from.
SECTIONS = {
    "audit": {"graph", "scores"},
    "autocorr_obs": {"graph"},
    "autocorr_proteins": {"graph", "proteins"},
    "autocorr_signatures": {"graph", "scores"},
    "compare": {"scores"},
    "components_obs": set(),
    "components_proteins": {"proteins"},
    "components_signatures": {"scores"},
    "differential_obs": set(),
    "differential_proteins": {"proteins"},
    "differential_signatures": {"scores"},
    "importance": {"scores"},
    "modules": {"graph", "scores"},
    "stability": {"graph", "scores"},
}


def section_of(analysis: str, kind: str) -> str:
    """Return the section that holds an analysis of one kind of variable."""
    _arguments.choice(kind, "kind", Kind)
    return f"{analysis}_{kind}"


def read(
    adata: AnnData, section: str, key: _store.Key | None = None, *, arguments: str = ""
) -> _store.Record:
    """Return a current result, or raise an error that says what to run, with which `arguments`."""
    analysis, _, kind = section.partition("_")
    arguments += ", proteins=..." if kind == "proteins" else ""
    rerun = f"vs.tl.{analysis}(adata{arguments})"
    if kind == "signatures" and _store.find(adata, "signatures") is None:
        rerun = f"vs.tl.score(adata, signatures) and {rerun}"
    record = _store.read(adata, section, key, rerun=rerun)
    _obs.check_labels(adata, record, rerun)
    graph = _store.find(adata, "graphs", record["key"][0]) or {}
    for made_on, remedy in ((record, rerun), (graph, "vs.tl.autocorr(adata)")):
        if _spaces.has_changed(adata, made_on):
            raise StaleError(f"obsm[{made_on['use_rep']!r}] changed since. Run {remedy} again.")
    return record


def tested_graphs(adata: AnnData) -> list[str]:
    """Return the names of the graphs that were tested, the latest last."""
    return [str(record["key"][0]) for record in _store.records(adata, "tested")]


def graph_key(adata: AnnData, neighbors_key: str | None) -> str:
    """Return the name of a graph that was tested: the given one, or the last."""
    tested = tested_graphs(adata)
    if not tested:
        raise NotFoundError("No graph has been tested. Run vs.tl.autocorr(adata) first.")
    if neighbors_key is not None and neighbors_key not in tested:
        missing = not_found("tested graph", neighbors_key, tested)
        raise NotFoundError(f"{missing} Run vs.tl.autocorr(adata, neighbors_key=...) first.")
    return neighbors_key or tested[-1]


def on_graph(adata: AnnData, section: str, neighbors_key: str | None) -> _store.Record:
    """Return a result that belongs to one graph: the given one, or the last tested."""
    key = graph_key(adata, neighbors_key)
    arguments = "" if key == _store.NEIGHBORS else f", neighbors_key={key!r}"
    return read(adata, section, key, arguments=arguments)


def listing(adata: AnnData) -> Iterator[tuple[str, _store.Record, StaleError | None]]:
    """Give each stored result's section and record, and why it no longer holds, if so."""
    for section in SECTIONS:
        for record in _store.records(adata, section):
            try:
                yield section, read(adata, section, tuple(record["key"])), None
            except StaleError as error:
                yield section, record, error


def drop_made_from(adata: AnnData, source: str, key: str | None = None) -> None:
    """Remove the results that were computed from the scores, the proteins, or one graph."""
    _store.drop(adata, [name for name, sources in SECTIONS.items() if source in sources], key)
