"""Bring what an earlier release stored into today's format. The numbers stay as they are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from anndata import AnnData

from .._core.graph.weights import row_normalised
from .._utils import _arrays
from . import _fingerprints, _keys
from ._fingerprints import Input

FORMAT = 2


def from_format_1(adata: AnnData, root: Mapping[str, Any]) -> dict[str, Any]:
    """Return format 1's sections in format 2.

    Format 1 knew arrays by samples of their values. An array that still matches its sample is
    taken to be the one that the results were made from, and is from now on known in full.
    """
    new: dict[str, Any] = {"format": FORMAT, "version": root.get("version", "")}
    for section, slots in root.items():
        order = sorted(slots, key=int) if isinstance(slots, Mapping) else []
        for record in (slots[slot] for slot in order if "cells" in slots[slot]):
            into = new.setdefault("graphs" if section == "seen_graphs" else section, {})
            into[str(len(into))] = _record(adata, section, dict(record))
    return new


def _record(adata: AnnData, section: str, old: dict[str, Any]) -> dict[str, Any]:
    columns = zip(old.pop("obs_columns", ()), old.pop("obs_digests", ()), strict=True)
    inputs = {Input("labels", str(name)): digest for name, digest in columns}

    def adopt(part: Input, unchanged: Any) -> None:
        stored = _arrays.in_memory(getattr(adata, part.slot).get(part.name))
        same = stored is not None and unchanged(stored)
        inputs[part] = _fingerprints.of(adata, part) if same else "unknown"

    if sample := old.pop("space", ""):
        adopt(Input("obsm", old["use_rep"]), lambda points: _space(points) == sample)
    if section in ("graphs", "seen_graphs"):
        key, sample = str(old["key"][0]), old.pop("identity")
        matrix = _keys.registered_graphs(adata.uns).get(key, key)
        if section == "seen_graphs":
            old["kind"] = "user"
            adopt(Input("obsp", matrix), lambda graph: _graph(row_normalised(graph)) == sample)
        else:  # format 1 read ours by their size alone, so a tool rebuilds one that is in doubt
            adopt(Input("obsp", matrix), lambda graph: graph.nnz == old["n_edges"])
            graph = _arrays.in_memory(adata.obsp.get(matrix))
            old["in_doubt"] = graph is not None and _graph(graph.tocsr()) != sample
    elif section == "signatures":
        del old["identity"]
        old |= _unweighted_z_scores(adata, old)
        part, known = Input("obsm", _keys.SCORES), old.pop("checksums")
        adopt(part, lambda scores: np.isin(_score_rows(np.asarray(scores)), known).all())
        old["score_hashes"] = old["matrix_hashes"] = np.zeros(1, np.uint64)
        if inputs[part] != "unknown":
            old["score_hashes"] = _fingerprints.hashes(adata.obsm[_keys.SCORES])
    elif section == "proteins":
        del old["identity"]  # was not renewed after subsetting or pooling, so it tells nothing
        old["cells"] = _fingerprints.of(adata, _fingerprints.CELLS)
        old["unit"] = "protein"
        adopt(Input("obsm", _keys.copy_of(section)), lambda _: True)
    elif section == "compare":
        fields = "effect", "ci_low", "ci_high", "pval", "n_condition", "n_reference", "n_pairs"
        values = *old.pop("statistics").transpose(1, 0, 2), *old.pop("counts").T
        old |= dict(zip(fields, values, strict=True))
        old |= {"baseline": old.pop("reference"), "method": "mean of cells", "group_obstacles": ""}
        old["key"] = _arrays.strings([old["key"][0], old["baseline"]])
        old["covariates"] = _arrays.strings([])
    elif section.startswith(("autocorr_", "differential_")):
        old["test"] = "paper"
    return old | _fingerprints.as_fields(inputs)


def _unweighted_z_scores(adata: AnnData, library: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields that describe format 1's only way of scoring."""
    indices = [adata.var_names, *([] if adata.raw is None else [adata.raw.var_names])]
    n_genes = next((len(one) for one in indices if _arrays.digest(one) == library["genes"]), 0)
    return {
        "method": "vision",
        "weighted": False,
        "weight": np.empty(0),
        "max_rank": 0,
        "n_genes": n_genes,
        "gene_moments": np.empty(0),
        "exclude": _arrays.strings([]),
        "translated": np.zeros(len(library["vocabulary"]), bool),
    }


def _space(points: Any) -> str:
    dense = np.asarray(points.toarray() if hasattr(points, "toarray") else points, np.float32)
    return _arrays.digest(dense[:: max(1, len(dense) // 2000)])


def _graph(weights: Any) -> str:
    some = slice(None, None, max(1, weights.nnz // 10_000))
    indptr, indices = weights.indptr.astype(np.int64), weights.indices[some].astype(np.int64)
    return _arrays.digest(indptr, indices, weights.data[some])


def _score_rows(scores: np.ndarray) -> np.ndarray:
    probe = np.unique(np.linspace(0, scores.shape[1] - 1, 8).astype(np.int64))
    bits = np.ascontiguousarray(scores[:, probe], np.float32).view(np.uint32)
    return np.asarray(bits @ np.arange(1, 2 * len(probe), 2, dtype=np.uint32))
