"""The step at the start of a tool: build what is missing, and renew what no longer fits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .. import pp
from .._core.stats.scan import columns as by_column
from .._inputs import _genes, _graphs, _map, _matrix, _obs, _scores, _slides
from .._inputs._graphs import Graph
from .._inputs._matrix import Expression
from .._inputs._scores import Scores
from .._store import _editing, _fingerprints, _keys, _records
from .._store._fingerprints import CELLS, Input
from .._store._records import Record
from .._store._registry import GRAPHS, SIGNATURES
from .._types._signature import Signature
from .._types._variables import Variable, numeric
from .._utils import _arrays, _call_cache, _memory, _names, _progress
from .._utils._errors import InputError, some, warn
from .._utils._settings import logger
from ..pp import _tables

#: At most this many signatures are copied into obs.
MAX_COLUMNS = 100
_REMOVED = "it was removed"


def variables(
    adata: AnnData,
    obs: str | Iterable[str] | None,
    proteins: str | AnnData | None,
    external: str | AnnData | None,
) -> dict[str, Sequence[Variable]]:
    """Return the variables that these arguments of a tool stand for, and keep the tables."""
    found: dict[str, Sequence[Variable]] = {"obs": _obs.select(adata, obs)}
    for kind, table in _tables.keep(adata, proteins=proteins, external=external).items():
        found[kind] = [numeric(name, column.to_numpy()) for name, column in table.items()]
    return found


def scores(adata: AnnData) -> tuple[Scores, Expression]:
    """Return the scores and the matrix they come from, after scoring again if either changed."""
    expression, same = _scores.find_matrix(adata)
    library, again = (
        _scores.library(adata),
        f"so the signatures are scored again, on {expression.name}.",
    )
    if same and not _fingerprints.changed(adata, _scores.record(adata)):
        return _scores.stored(adata), expression
    if same or _keys.SCORES not in adata.obsm:
        logger.info(f"The cells changed or their scores were removed, {again}")
    else:
        warn(f"The matrix changed after scoring, {again}")
    expression = replace(expression, target_depth=0.0)
    write_scores(adata, library.signatures(), expression, **library.options)
    return _scores.stored(adata), expression


def write_scores(
    adata: AnnData, signatures: Mapping[str, Signature], expression: Expression, **options: Any
) -> None:
    """Score `signatures` and store them, in place of earlier scores and what followed from them."""
    library = _genes.match(signatures, expression, **options)
    record, sets = library.record() | _matrix.describe(expression), library.sets
    if 4 * adata.n_obs * len(sets) > _scores.budget(in_memory=expression.in_memory):
        record["held"] = np.arange(min(len(sets), MAX_COLUMNS))
        # The table's columns change with the ranking, so it cannot stand for the scores.
        record["identity"] = _arrays.digest(expression.hashes, *record.values())
        sets = sets[record["held"]]
        logger.info(f"To save memory, obsm holds {len(sets)} signatures. vs.get.scores gives any.")
    _memory.require(
        4 * adata.n_obs * len(sets),
        f"Scoring {len(sets):,} signatures in {adata.n_obs:,} cells",
        "Use fewer signatures, or pool the cells with vs.pp.micropool.",
    )
    before = _records.find(adata, SIGNATURES)
    if before is None:  # after concat, copies in obs are known only by the old scores
        _editing.set_obs(adata, "scores", {})
    _hold(adata, library.scorer.score(expression.blocks, sets), record, expression)
    if len(library.scored) <= MAX_COLUMNS:
        copy_to_obs(adata, library.scored)
    elif before and _fingerprints.changed(adata, before):
        _editing.set_obs(adata, "scores", {})


def _hold(
    adata: AnnData, values: NDArray[np.float32], record: Record, expression: Expression
) -> None:
    _editing.set_obsm(adata, _keys.SCORES, values)
    record["score_hashes"] = _fingerprints.hashes(adata.obsm[_keys.SCORES])
    record["matrix_hashes"] = _scores.matrix_hashes(adata, expression)
    _records.write(adata, SIGNATURES, record, inputs=[Input("obsm", _keys.SCORES)])


@_progress.step("Strongest scores")
def copy_to_obs(adata: AnnData, names: Iterable[str]) -> None:
    """Make these signatures, and no others, the ones with an obs column, and held if few are."""
    scores, names = _scores.stored(adata), list(names)
    taken = set(adata.obs.columns) - set(_editing.own_columns(adata, "scores"))
    taken |= {_keys.CLUSTERS, _keys.POOL, _keys.POOL_SIZE}
    columns, renamed = {}, []
    which = scores.library.columns(names)
    values = scores.take(which)
    if not scores.is_whole:
        _hold(adata, values, _scores.record(adata) | {"held": which}, _scores.same_matrix(adata))
    for name, row in zip(names, by_column(values, slice(None)), strict=True):
        column = _names.free(_keys.column_name(name), taken)
        if column != _keys.column_name(name):
            renamed.append(column)
        columns[column] = row
        taken.add(column)
    if renamed:
        warn(f"Some names were taken in obs, so these scores went to {some(renamed)}.")
    _editing.set_obs(adata, "scores", columns)


def graph(
    adata: AnnData,
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    library_key: _slides.LibraryKey = None,
) -> Graph:
    """Return the graph that the arguments name, built or rebuilt if it is one of ours."""
    space_given = use_rep is not None or n_pcs is not None
    if space_given + (neighbors_key is not None) + bool(obsp) > 1:
        raise InputError("use_rep, neighbors_key and obsp each name a graph. Give one of them.")
    key, matrix = _graphs.named(adata, neighbors_key, obsp)
    record = _graphs.recipe(adata, key)
    if record is None and key != _keys.NEIGHBORS:
        return _of_user(adata, key, matrix, library_key)

    if record is None or space_given:
        space = record and (record.get("use_rep"), record.get("n_pcs"))
        if not record or space != (use_rep, n_pcs) or _why_outdated(adata, record, matrix):
            pp.neighbors(adata, use_rep=use_rep, n_pcs=n_pcs)
    elif reason := _why_outdated(adata, record, matrix):
        logger.info(f"The graph {key!r} is built again: {reason}.")
        if reason == _REMOVED:  # it comes back as it was, so its results may stay
            _records.drop(adata, GRAPHS, key)
        _rebuild(adata, key, record, int(record["n_neighbors"]) or None)
    return _graphs.stored(adata, key)


def _of_user(adata: AnnData, key: str, matrix: str, library_key: _slides.LibraryKey) -> Graph:
    if library_key is None:
        library_key = _slides_of(adata, _records.find(adata, GRAPHS, key) or {})
    slides = _slides.columns(adata, library_key, matrix)
    theirs = _call_cache.once(
        adata.obsp.get(matrix), (key, *slides), lambda: _graphs.of_user(adata, key, matrix, slides)
    )
    record = {"kind": "user", "n_cells": adata.n_obs, "n_edges": theirs.weights.nnz}
    if slides or library_key is not None:
        record["library_key"] = _arrays.strings(slides)
    inputs = [Input("obsp", matrix), *(Input("labels", name) for name in slides)]
    _records.write(adata, GRAPHS, record, key, inputs)
    return theirs


def _slides_of(adata: AnnData, record: Record) -> list[str] | None:
    """Return the columns of slides that a graph was made with, if they are still there."""
    columns = record.get("library_key")
    usable = columns is not None and set(columns) <= set(map(str, adata.obs.columns))
    return list(record["library_key"]) if usable else None


def variant(adata: AnnData, key: str, record: Record, n_neighbors: int) -> Graph:
    """Build one of our graphs with another number of neighbours, and store nothing."""
    scratch = type(adata)(obs=adata.obs, obsm=dict(adata.obsm), uns=dict(adata.uns))
    with _call_cache.remembering(apart=True):
        _rebuild(scratch, key, record, n_neighbors)
        return _graphs.stored(scratch, key)


def _why_outdated(adata: AnnData, record: Record, matrix: str) -> str:
    if part := _fingerprints.changed(adata, record):
        return "the cells changed" if part == CELLS else f"{part} changed"
    usual = record.get("default_space") and _map.default(adata)
    if usual and usual not in (_map.of_recipe(record), _map.Map()):
        return "another map has become the default"
    slides = _slides.columns(adata, _slides_of(adata, record), record.get("use_rep"))
    if slides != list(record.get("library_key", ())):
        return "its slides changed"
    if record.get("in_doubt"):
        return "it may have changed since an earlier release stored it"
    return "" if matrix in adata.obsp else _REMOVED


def _rebuild(adata: AnnData, key: str, record: Record, n_neighbors: int | None) -> None:
    names = () if record.get("default_space") else ("use_rep", "n_pcs", "metric")
    space = {name: record[name] for name in names if name in record}
    space |= {"library_key": _slides_of(adata, record)} if "library_key" in record else {}
    builder = getattr(pp, record["kind"])
    builder(adata, **space, n_neighbors=n_neighbors, key_added=key, rng=int(record["seed"]))
