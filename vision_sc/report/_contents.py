"""Store everything a report holds, and list it for ``app/src/data/manifest.ts``."""

from __future__ import annotations

import hashlib
import math
import zlib
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from .._types._variables import Categorical, Numeric
from .._utils import _arrays, _parallel
from ..get._values import unit_of
from . import _codec, _comparisons, _maps, _methods, _programs, _results
from ._chunks import Chunks, Json, deflated, raw, to_json
from ._shared import Shared

#: Values in a chunk: few enough for a click to load at once, and enough to keep files few.
_DENSE_PER_CHUNK, _SPARSE_PER_CHUNK = 2**19, 2**17
#: How far off a value on screen may be, as a share of its variable's range. Order is kept anyway.
_SCORE_TOLERANCE, _AXIS_TOLERANCE = 2e-4, 1e-4
#: The share of a size limit that scores may take, when genes need room too.
_SCORES_SHARE = 0.7


def store(shared: Shared, chunks: Chunks, *, title: str, limit: float) -> Json:
    """Store the chunks, within about `limit` bytes, and return the manifest."""
    adata = shared.adata
    maps, axes = _maps.maps(shared, chunks)
    cell_names = to_json(_arrays.strings(adata.obs_names).tolist())
    manifest = {
        "title": title,
        "nCells": adata.n_obs,
        "cellNames": chunks.add(deflated(cell_names)),
        "cellsId": hashlib.sha256(cell_names).hexdigest()[:16],
        "categories": [
            v.labels.tolist() if isinstance(v, Categorical) else None for v in shared.obs.values()
        ],
        "maps": maps,
        "graphs": _results.graphs(shared),
        "facts": {
            "signatures": _results.facts(shared, chunks),
            "programs": _programs.facts(shared, chunks),
        },
        "programs": _programs.cards(shared),
        "units": {
            kind: unit_of(adata, kind) if len(shared.names(kind)) else ""
            for kind in ("programs", "signatures", "external")
        },
        "geneTests": _programs.gene_tests(shared, chunks),
        "differential": _results.differential(shared, chunks),
        "comparisons": _comparisons.store(shared, chunks),
        "components": _results.components(shared, chunks),
        "unused": _results.unused(shared),
        "methods": _methods.paragraph(shared),
        "parameters": _methods.parameters(shared),
    }

    def shelf(columns: dict[str, Any], tolerance: float) -> Json:
        values = list(columns.values())
        return _dense(chunks, adata.n_obs, columns, lambda s: values[s], tolerance, deflated)

    shelves = {
        "programs": shelf(_programs.scores(shared), _SCORE_TOLERANCE),
        "external": shelf(
            {name: v.to_numpy() for name, v in shared.external.items()}, _SCORE_TOLERANCE
        ),
        "axes": shelf(axes, _AXIS_TOLERANCE),
        "obs": shelf({name: _numbers(v) for name, v in shared.obs.items()}, 0),
        "proteins": shelf({name: v.to_numpy() for name, v in shared.proteins.items()}, 0),
        "signatures": _signatures(
            shared, chunks, limit * (_SCORES_SHARE if len(shared.genes) else 1)
        ),
        "genes": _genes(shared, chunks, limit),
    }
    return manifest | {"shelves": shelves, "leftOut": _left_out(shelves)}


def _numbers(variable: Numeric | Categorical) -> Any:
    if isinstance(variable, Numeric):
        return variable.values
    return np.where(variable.present, variable.codes, np.nan)


def _dense(
    chunks: Chunks,
    n_cells: int,
    names: Iterable[str],
    rows: Callable[[slice], Iterable[Any]],
    tolerance: float,
    as_text: Callable[[bytes], bytes],
    limit: float = math.inf,
) -> Json:
    def encode(span: slice) -> bytes:
        return as_text(b"".join(_codec.column(row, tolerance) for row in rows(span)))

    names = list(names)
    spans = _parallel.spans(len(names), max(1, _DENSE_PER_CHUNK // n_cells))
    return {"names": names} | chunks.add_run(encode, spans, limit)


def _signatures(shared: Shared, chunks: Chunks, limit: float) -> Json:
    if shared.scores is None:
        return {"names": [], "first": 0, "bounds": [0]}
    rows = shared.scores.source(shared.scores.library.columns(shared.signatures))

    # Ranks are evenly spread, so compressing them would cost time and gain little.
    return _dense(chunks, shared.adata.n_obs, shared.signatures, rows, _SCORE_TOLERANCE, raw, limit)


def _genes(shared: Shared, chunks: Chunks, limit: float) -> Json:
    if shared.expression is None:
        return {"names": [], "first": 0, "bounds": [0]}
    matrix, columns = shared.expression.matrix, shared.genes.to_numpy().copy()
    filled = np.cumsum(matrix.cells_per_gene[columns]) // min(
        _SPARSE_PER_CHUNK, 32 * matrix.n_cells
    )
    bounds = [0, *(np.flatnonzero(np.diff(filled)) + 1).tolist(), len(columns)]

    def encode(span: slice) -> bytes:
        packed = _codec.genes(matrix, columns[span])
        return raw(packed) if limit == math.inf else deflated(packed, zlib.Z_HUFFMAN_ONLY)

    spans = [slice(*ends) for ends in pairwise(bounds)]
    return {"names": list(shared.genes.index)} | chunks.add_run(encode, spans, limit)


def _left_out(shelves: Json) -> list[str]:
    sentences = {
        "signatures": "The scores of the weakest {:,} of {:,} signatures were left out for size. "
        "Their test results are here.",
        "genes": "The expression of {:,} of {:,} genes was left out for size. The genes of "
        "programs and of the strongest signatures were put in first.",
    }
    totals = {kind: len(shelves[kind]["names"]) for kind in sentences}
    return [
        sentence.format(missing, totals[kind])
        for kind, sentence in sentences.items()
        if (missing := totals[kind] - shelves[kind]["bounds"][-1])
    ]
