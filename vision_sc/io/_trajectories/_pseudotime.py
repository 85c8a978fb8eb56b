"""Milestone networks from pseudotime: alone, with PAGA's tree, with lineages, or from scFates."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse import csgraph

from ..._core.graph.geodesic import Positions
from ..._inputs import _obs
from ..._types._trajectory import Trajectory, as_network, check_unique
from ..._utils._errors import InputError, TooLargeError, some

if TYPE_CHECKING:
    from anndata import AnnData

#: Every pair of lineages is compared over all cells.
MAX_LINEAGES = 100

Floats = NDArray[np.float64]


def from_time(time: pd.Series[Any]) -> Trajectory:
    """Return one edge, as long as the range of the pseudotime."""
    time = _finite(time)
    edges = [("start", "end", time.min(), time.max())]
    return _timed(edges, np.zeros(len(time), np.int64), time)


def from_paga(adata: AnnData, time: pd.Series[Any]) -> Trajectory:
    """Return an edge for each group, joined as PAGA's tree is, away from the earliest group."""
    paga = adata.uns.get("paga", {})
    if "connectivities_tree" not in paga or "groups" not in paga:
        raise InputError("paga=True needs uns['paga']. Run sc.tl.paga first.")
    groups = _obs.series(adata, paga["groups"]).astype("category")
    names, tree = groups.cat.categories.astype(str), sparse.csr_matrix(paga["connectivities_tree"])
    if tree.shape[0] != len(names):
        raise InputError(
            f"uns['paga'] joins {tree.shape[0]} groups, but obs[{paga['groups']!r}] has "
            f"{len(names)}. Run sc.tl.paga again."
        )
    time = _finite(time)
    time = _finite(time[time.index.isin(groups.dropna().index)])
    group = groups.cat.codes[time.index].to_numpy()
    spans = time.groupby(group).agg(["min", "median", "max"]).reindex(range(len(names)))
    earliest_first = np.argsort(spans["median"].to_numpy(), kind="stable")
    part = csgraph.connected_components(tree, directed=False)[1]
    roots = earliest_first[np.unique(part[earliest_first], return_index=True)[1]]
    parent = csgraph.dijkstra(
        tree, directed=False, indices=roots, return_predecessors=True, min_only=True
    )[1]
    spans = spans.fillna(0)
    edges = [
        (names[parent[g]] if parent[g] >= 0 else f"start of {name}", name, first, last)
        for g, (name, first, last) in enumerate(zip(names, spans["min"], spans["max"], strict=True))
    ]
    return _timed(edges, group, time)


def from_scfates(adata: AnnData) -> Trajectory:
    """Return scFates' segments as edges."""
    graph = adata.uns.get("graph", {})
    if not ({"pp_seg", "pp_info"} <= set(graph) and {"t", "seg"} <= set(adata.obs.columns)):
        raise InputError(
            "The AnnData holds no scFates tree with a pseudotime (uns['graph'], obs['t'] and "
            "obs['seg']). Run scFates.tl.pseudotime, or name a column with pseudotime=."
        )
    segments, node_time = graph["pp_seg"], graph["pp_info"]["time"].to_numpy()
    names = {int(node): str(name) for name, node in graph.get("milestones", {}).items()}
    edges = [
        (names.get(a, str(a)), names.get(b, str(b)), node_time[a], node_time[b])
        for a, b in segments[["from", "to"]].to_numpy(int)
    ]
    time = _finite(_obs.series(adata, "t").where(adata.obs["seg"].notna()))
    on = _obs.series(adata, "seg")[time.index].astype(str)
    edge = pd.Index(segments["n"].astype(str)).get_indexer(on)
    if (edge < 0).any():
        raise InputError(
            f"obs['seg'] names segments that uns['graph'] lacks: {some(on[edge < 0].unique())}. "
            "Run scFates.tl.pseudotime again."
        )
    return _timed(edges, edge, time, segments["d"].to_numpy(float))


def from_lineages(times: pd.DataFrame, weights: pd.DataFrame | None) -> Trajectory:
    """Return a tree in which two lineages fork where cells stop belonging to both."""
    names, t, w = _lineage_arrays(times, weights)
    with np.errstate(invalid="ignore"):
        time = (np.where(w > 0, t, 0) * w).sum(axis=1) / w.sum(axis=1)
    time = _finite(pd.Series(time, times.index, name="pseudotime")).sort_values()
    w, t = w[times.index.get_indexer(time.index)], time.to_numpy()
    lineage, belongs = _memberships(t, w)
    forks = [
        (fork, a, b)
        for a, b in itertools.combinations(range(len(names)), 2)
        if (fork := _fork_time(t, belongs[a], belongs[b])) is not None
    ]

    # Join the lineages from the latest fork to the earliest. Each node has one edge above it.
    name, parent = [f"end of {name}" for name in names], np.full(2 * len(names), -1)
    end = pd.Series(t).groupby(lineage).max().reindex(range(len(names)), fill_value=t[0]).tolist()
    top = np.arange(len(names))
    for fork, a, b in sorted(forks, reverse=True):
        if top[a] != top[b]:
            parent[top[[a, b]]] = len(name)
            top[np.isin(top, top[[a, b]])] = len(name)
            name.append("")
            end.append(fork)
    name[len(names) :] = [f"fork {i}" for i in range(len(name) - len(names), 0, -1)]
    begin = np.array([end[p] if p >= 0 else np.nan for p in parent[: len(name)]])
    edge = lineage.copy()
    while (early := t < begin[edge]).any():
        edge[early] = parent[edge[early]]

    edges, roots = [], sorted(set(top))
    order = np.r_[len(name) - 1 : len(names) - 1 : -1, : len(names)]
    for node, p in zip(order, parent[order], strict=True):
        source = name[p] if p >= 0 else f"start {roots.index(node) + 1}" if roots[1:] else "start"
        first = begin[node] if p >= 0 else t[edge == node].min(initial=end[node])
        edges.append((source, name[node], first, max(first, end[node])))
    return _timed(edges, np.argsort(order)[edge], time)


def _memberships(t: Floats, w: Floats) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return the lineage that each cell heads for, and for each lineage the cells still on it."""
    at_first = w[t <= np.quantile(t, 0.05)].mean(axis=0)
    kept = w / np.where(at_first > 0, at_first, w.max(axis=0)).clip(1e-300)
    if np.allclose(w.sum(axis=1), 1, atol=0.05):
        # Fate probabilities start at the fates' overall shares, and a fate that a cell has left
        # may keep much of its share. So they are judged by how they have changed.
        lineage = np.where(w > 0, (w - at_first) / (1 - at_first).clip(1e-9), -np.inf).argmax(1)
        kept = kept / kept[np.arange(len(w)), lineage, None]
    else:
        lineage = w.argmax(axis=1)
    return lineage, np.ascontiguousarray((kept >= 0.5).T)


def _lineage_arrays(
    times: pd.DataFrame, weights: pd.DataFrame | None
) -> tuple[pd.Index, Floats, Floats]:
    """Return the lineages' names, and a pseudotime and a weight for each cell and lineage."""
    weights = times.notna() if weights is None else weights
    check_unique(times.index)
    check_unique(weights.index)
    if weights.shape[1] > MAX_LINEAGES:
        raise TooLargeError(
            f"There are {weights.shape[1]:,} lineages, and at most {MAX_LINEAGES} can be joined. "
            "Give one row for each cell and one column for each lineage."
        )
    if len(unmatched := times.index.symmetric_difference(weights.index, sort=False)):
        raise InputError(f"Only one of pseudotime and weights has the cells {some(unmatched)}.")
    if times.shape[1] not in (1, weights.shape[1]) or not weights.shape[1]:
        raise InputError(
            f"pseudotime has {times.shape[1]} columns and weights has {weights.shape[1]}. "
            "Give one pseudotime, or one for each lineage."
        )
    if not weights.columns.is_unique:
        raise InputError(f"Each lineage needs a name of its own: {some(weights.columns, 10)}.")
    if set(times.columns) == set(weights.columns):
        times = times[weights.columns]
    t, w = (
        table.apply(lambda column: _numbers(column, f"The column {column.name!r}")).to_numpy()
        for table in (times, weights.loc[times.index])
    )
    if (w < 0).any() or np.isinf(w).any():
        raise InputError("weights must be finite and not negative.")
    return weights.columns.astype(str), t, np.where(np.isfinite(t) & (w > 0), w, 0)


def _fork_time(t: Floats, a: NDArray[np.bool_], b: NDArray[np.bool_]) -> float | None:
    """Return the time that best parts the cells on both lineages from those on just one."""
    if not (a & b).any():
        return None
    lead = np.cumsum((a & b).astype(np.int64) - (a ^ b))
    last_of_tie = np.append(t[1:] > t[:-1], True)
    return float(t[last_of_tie][lead[last_of_tie].argmax()])


def _numbers(values: pd.Series[Any], what: str) -> pd.Series[float]:
    """Return a column as floats, in which what is missing is NaN."""
    try:
        return values.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"{what} must hold numbers, and its type is {values.dtype}.") from error


def _finite(time: pd.Series[Any]) -> pd.Series[float]:
    """Return the cells that have a pseudotime."""
    check_unique(time.index)
    time = _numbers(time, f"The pseudotime {time.name!r}")
    time = time[np.isfinite(time)]
    if time.nunique() < 2:
        raise InputError(f"The pseudotime {time.name!r} has fewer than two distinct finite values.")
    return time


def _timed(
    edges: list[tuple[str, str, float, float]],
    edge: NDArray[np.integer],
    time: pd.Series[float],
    length: ArrayLike | None = None,
) -> Trajectory:
    """Place each cell on its `edge` by its time. Edges are (from, to, time at each of these)."""
    table = pd.DataFrame(edges, columns=["from", "to", "first", "last"])
    span = table["last"] - table["first"]
    milestones, network = as_network(table.assign(length=span if length is None else length))
    gone = (time.to_numpy() - table["first"].iloc[edge]) / span.iloc[edge].to_numpy()
    fraction = gone.fillna(0).clip(0, 1).to_numpy()
    positions = Positions(np.arange(len(time)), edge.astype(np.int64), fraction)
    return Trajectory(milestones, time.index.astype(str), network, np.arange(len(edges)), positions)
