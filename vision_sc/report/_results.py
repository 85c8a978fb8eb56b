"""The results of the analysis, cut down to what is shared and laid out for the page."""

from __future__ import annotations

from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from .. import get
from .._store import _keys
from .._store._registry import KINDS
from .._types._variables import Categorical
from .._utils import _parallel
from ..get._library import member_importance
from ._chunks import Chunks, Json, deflated, frame, plain, to_json
from ._maps import latent_space
from ._shared import Shared, planar_graphs

_GRAPHS = {
    _keys.NEIGHBORS: "Latent space",
    _keys.TRAJECTORY: "Trajectory",
    _keys.TREE: "Lineage tree",
}
_MEASURES = ["auroc", "fdr", "fdr_random", "cramers_v", "hit"]
_SIGNATURES_PER_CHUNK = 100


def graph_label(key: str) -> str:
    return _GRAPHS.get(key, f"Graph {key}")


def graphs(shared: Shared) -> list[Json]:
    """Return the tests on each graph."""
    found, planar = [], planar_graphs(shared.adata)
    on_tissue = [
        key for basis in planar if get.slides(shared.adata, basis) for key in planar[basis]
    ]
    for key in shared.graphs:
        tables = {}
        for kind in (
            kind for kind in KINDS if kind != "genes" and shared.has("autocorr", kind, key)
        ):
            table = get.autocorr(shared.adata, kind, neighbors_key=key)
            if "program" in table and len(shared.programs):
                table["program"] = table["program"].map(shared.programs).fillna("")
            elif kind == "signatures" and shared.has("modules", key=key):
                modules = get.modules(shared.adata, neighbors_key=key)
                table = table.drop(columns=["program", "opposite"], errors="ignore").join(
                    modules[["module", "opposite"]]
                )
            if kind == "signatures" and shared.has("audit", key=key):
                table = table.join(_audit(shared, key)["flags"])
            tables[kind] = frame(table[table.index.isin(shared.names(kind))].reset_index())
        found.append(
            {
                "key": key,
                "label": "Tissue" if key in on_tissue else graph_label(key),
                "tables": tables,
            }
        )
    return found


def differential(shared: Shared, chunks: Chunks) -> list[Json]:
    """Store each test of groups against the rest, as variables × groups × measures."""
    found = []
    for row in shared.results.query("analysis == 'differential' and reference == ''").itertuples():
        groups, names = shared.obs.get(row.key), shared.names(row.kind)
        if not isinstance(groups, Categorical):
            continue
        table = get.differential(shared.adata, row.key, row.kind, reference="rest")
        table = table[table["name"].isin(names)]
        numbers = np.full((len(names), len(groups.labels), len(_MEASURES)), np.nan, np.float32)
        at = names.get_indexer(table["name"]), pd.Index(groups.labels).get_indexer(table["group"])
        numbers[at] = table.reindex(columns=_MEASURES).to_numpy(np.float32)
        chunk = chunks.add(deflated(numbers.tobytes()))
        found.append({"groupby": row.key, "kind": row.kind, "chunk": chunk})
    return found


def components(shared: Shared, chunks: Chunks) -> Json:
    """Store the correlations with the latent space, as variables × components."""
    key, axes = latent_space(shared)
    stored = {}
    for kind in (kind for kind in KINDS if shared.has("components", kind)):
        table = get.components(shared.adata, kind)
        if table.attrs["use_rep"] == key:
            numbers = table.reindex(index=shared.names(kind), columns=axes).to_numpy(np.float32)
            stored[kind] = chunks.add(deflated(numbers.tobytes()))
    return {"axes": axes, "chunks": stored}


def facts(shared: Shared, chunks: Chunks) -> Json:
    """Store each signature's description, genes and audits."""
    if shared.scores is None:
        return {"first": 0, "bounds": [0]}
    adata, library = shared.adata, shared.scores.library
    about = get.signatures(adata)[["description", "source", "n_genes", "n_matched"]]
    about["source"] = [PureWindowsPath(source).name for source in about["source"]]
    described = about.to_dict("index")
    places = pd.Index(shared.genes).get_indexer(library.column[library.gene[library.is_member]])
    signs, ends = library.sign[library.is_member], np.cumsum(library.sets.sizes)
    starts = ends - library.sets.sizes
    weights = library.magnitudes[library.is_member] if library.about["weighted"] else None
    importance = member_importance(adata) if shared.has("importance") else None
    audits = {key: _audit(shared, key) for key in shared.graphs if shared.has("audit", key=key)}

    def of(name: str) -> Json:
        number = library.scored.get_loc(name)
        entries = np.arange(starts[number], ends[number])
        entries = entries[places[entries] >= 0]
        return {
            **described[name],
            "genes": places[entries].tolist(),
            "signs": signs[entries].tolist(),
            "weights": None if weights is None else plain(weights[entries]),
            "importance": None if importance is None else plain(importance[entries]),
            "audits": {key: _row(t, name) for key, t in audits.items() if name in t.index},
        }

    return chunks.add_run(
        lambda span: deflated(to_json([of(name) for name in shared.signatures[span]])),
        _parallel.spans(len(shared.signatures), _SIGNATURES_PER_CHUNK),
    )


def unused(shared: Shared) -> Json:
    """Return the signatures that were not scored, and why."""
    if shared.scores is None:
        return {}
    return frame(get.signatures(shared.adata).query("not used")["reason"].reset_index())


def _audit(shared: Shared, key: str) -> pd.DataFrame:
    """Return an audit without a word on the columns and genes that are not shared."""
    table = get.audit(shared.adata, neighbors_key=key)
    audits = shared.results.query("analysis == 'audit'").set_index("key")
    for column in audits.loc[key, "obs_columns"]:
        if column not in shared.obs:
            table = table.drop(columns=[f"c_prime_within_{column}", f"pval_within_{column}"])
            flags = [
                f"; {text}; ".replace(f"; explained by {column}; ", "; ") for text in table["flags"]
            ]
            table["flags"] = [text[2:-2] for text in flags]
    return table.assign(
        top_gene=table["top_gene"].where(table["top_gene"].isin(shared.genes.index))
    )


def _row(table: pd.DataFrame, name: str) -> dict[str, Any]:
    return dict(zip(table.columns, plain(table.loc[name]), strict=True))
