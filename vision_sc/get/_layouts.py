"""Draw a stored trajectory or tree in the plane: places for cells, and lines between them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._core.graph import lineage
from .._core.graph.geodesic import Network
from .._inputs import _models
from .._store import _keys, _records, _registry
from .._utils import _arguments
from .._utils._errors import TooLargeError
from .._utils._seeds import seeded_igraph

Floats = NDArray[np.float64]
TrajectoryMethod = Literal["auto", "fr", "dh", "tree", "mds"]

#: A curve is drawn with this many segments for each full turn.
_SEGMENTS_PER_TURN = 120
#: Every layout but "tree" starts from the distances between all milestones of a part.
MAX_MILESTONES = 1000


class Layout(NamedTuple):
    """Coordinates for a figure."""

    #: n_obs × 2, and NaN for cells that are not on the map.
    cells: Floats
    #: m × 2 × 2: the two ends of each line segment.
    segments: Floats
    #: The milestones' names, and their places.
    labels: list[str]
    label_positions: Floats
    #: For a tree: the cells in the order of its leaves, and for each segment the start and end,
    #: in that order, of the clade below it.
    leaves: NDArray[np.integer] | None = None
    clades: NDArray[np.integer] | None = None


def trajectory_layout(
    adata: AnnData,
    *,
    method: TrajectoryMethod = "auto",
    key: str = _keys.TRAJECTORY,
    jitter: float = 1.0,
    rng: int | np.random.Generator | None = 0,
) -> Layout:
    """Lay the milestones out with igraph, and scatter the cells along their edges."""
    _arguments.choice(method, "layout", TrajectoryMethod)
    random_source = np.random.default_rng(rng)
    model, (cell, edge, fraction) = _models.trajectory(adata, key)
    network = model.network
    places = _milestones(network, method, random_source)
    start, chord = places[network.source], places[network.target] - places[network.source]
    typical = np.median(abs(chord[chord != 0])) if chord.any() else 1.0

    # Points are complex numbers. Loops become circles, and edges with the same ends bend apart.
    is_loop = (network.source == network.target) & (network.length > 0)
    ends = pd.DataFrame(np.sort([network.source, network.target], axis=0).T)
    is_bent = ends.duplicated(keep=False).to_numpy() & (chord != 0)

    def gone(e: Any, t: Any) -> Any:
        straight = chord[e] * (t + 0.3j * is_bent[e] * np.sin(np.pi * t))
        return straight + is_loop[e] * typical / 4 * (np.exp(2j * np.pi * t) - 1)

    cells = np.full(adata.n_obs, complex(np.nan, np.nan))
    cells[cell] = start[edge]
    np.add.at(cells, cell, gone(edge, fraction))
    spread = min(typical / 12, max(np.ptp(places.real), np.ptp(places.imag), typical) / 40)
    cells += jitter * spread * (random_source.normal(size=(adata.n_obs, 2)) @ [1, 1j])

    e, t = _pieces(np.where(is_loop | is_bent, _SEGMENTS_PER_TURN, 1))
    segments = start[e] + gone(e, t)
    return Layout(_xy(cells), _xy(segments), model.milestones.tolist(), _xy(places))


def tree_layout(
    adata: AnnData,
    *,
    method: Literal["radial", "rectangular"] = "radial",
    key: str = _keys.TREE,
) -> Layout:
    """Lay the tree out with its leaves evenly spaced, in the order of the Newick text.

    In the rectangular layout, x is the distance from the root and y the leaf's number.
    """
    tree = _models.tree(adata, key)
    parent, depth, is_leaf = tree.parent[1:], tree.depth(), tree.cell >= 0
    n_leaves = lineage.sum_up(tree.parent, is_leaf.astype(np.float64))
    first_leaf = np.cumsum(is_leaf) - is_leaf
    y = first_leaf + (n_leaves - 1) / 2
    low, high = y.copy(), y.copy()
    np.minimum.at(low, parent, y[1:])
    np.maximum.at(high, parent, y[1:])
    forks = np.flatnonzero(high > low)

    def place(x: Any, y: Any) -> Any:
        return x * np.exp(2j * np.pi * y / n_leaves[0]) if method == "radial" else x + 1j * y

    turns = (high - low)[forks] / n_leaves[0] if method == "radial" else np.zeros(len(forks))
    fork, t = _pieces(1 + (turns * _SEGMENTS_PER_TURN).astype(np.int64))
    fork = forks[fork]
    across = place(depth[fork], low[fork] + t * (high - low)[fork])
    branches = place(np.column_stack((depth[parent], depth[1:])), y[1:, None])
    cells = np.full(adata.n_obs, complex(np.nan, np.nan))
    cells[tree.cell[is_leaf]] = place(depth, y)[is_leaf]
    clades = np.column_stack((first_leaf, first_leaf + n_leaves.astype(np.int64)))
    segments, below = np.vstack((across, branches)), np.vstack((clades[fork[:, 0]], clades[1:]))
    return Layout(_xy(cells), _xy(segments), [], np.empty((0, 2)), tree.cell[is_leaf], below)


def _pieces(counts: NDArray[np.int64]) -> tuple[NDArray[np.int64], Floats]:
    """Cut curve i into `counts[i]` pieces. Return each piece's curve, and its ends from 0 to 1."""
    curve = np.repeat(np.arange(len(counts)), counts)[:, None]
    number = np.arange(len(curve))[:, None] - (np.cumsum(counts) - counts)[curve]
    return curve, (number + np.arange(2)) / counts[curve]


def _xy(points: NDArray[np.complex128]) -> Floats:
    return np.stack((points.real, points.imag), axis=-1)


def _milestones(network: Network, method: str, rng: np.random.Generator) -> NDArray[np.complex128]:
    """Lay out each connected part at the scale of its lengths, and set the parts in rows."""
    import igraph

    # Edges that are short or empty still need room to show their cells.
    length = np.maximum(network.length / (network.length.mean() or 1), 0.25)
    graph = igraph.Graph(np.column_stack(network[:2]).tolist(), edge_attrs={"length": length})
    graph.simplify(combine_edges="min")
    part, boxes = network.parts(), []
    with seeded_igraph(int(rng.integers(2**62))):
        for number, root in enumerate(network.roots()):
            members = np.flatnonzero(part == number)
            xy = _part(graph.subgraph(members), int(np.searchsorted(members, root)), method)
            boxes.append((members, xy - complex(xy.real.min(), xy.imag.max())))

    places = np.empty(len(part), complex)
    width = np.sqrt(sum((xy.real.max() + 1) * (1 - xy.imag.min()) for _, xy in boxes))
    x, y, bottom = 0.0, 0.0, 0.0
    for members, xy in boxes:
        if x and x + xy.real.max() > 1.3 * width:
            x, y = 0.0, bottom - 1
        places[members] = xy + complex(x, y)
        x, bottom = x + xy.real.max() + 1, min(bottom, y + xy.imag.min())
    return places


def _part(graph: Any, root: int, method: str) -> NDArray[np.complex128]:
    if graph.vcount() == 1:
        return np.zeros(1, complex)
    length, too_many = np.array(graph.es["length"]), graph.vcount() > MAX_MILESTONES
    if method == "tree" or (method == "auto" and (graph.is_tree() or too_many)):
        depth = np.array(graph.distances(root, weights="length")[0])
        across = np.array(graph.layout_reingold_tilford(mode="all", root=[root]).coords)[:, 0]
        return np.asarray(depth + 0.7j * depth.max() * across / (np.ptp(across) or 1))
    if too_many:
        raise TooLargeError(
            f"The layout {method!r} takes at most {MAX_MILESTONES:,} connected milestones, and "
            f"there are {graph.vcount():,}. Use 'tree'."
        )
    layout = graph.layout_mds(graph.distances(weights="length"))
    if method != "mds":
        # MDS lays sister branches on top of each other; a nudge lets the forces part them.
        seed = np.array(layout.coords) + 0.1 * np.array(graph.layout_random().coords)
        if method == "dh":
            layout = graph.layout_davidson_harel(seed=(10 * seed).tolist())
        else:  # an edge settles at a length of weight^(−1/3)
            layout = graph.layout_fruchterman_reingold(weights=length**-3, seed=seed.tolist())
    xy = np.array(layout.coords) @ [1, 1j]
    xy -= xy.mean()
    xy *= np.exp(-0.5j * np.angle((xy**2).sum()))  # the long axis lies flat, the root at its left
    source, target = np.array(graph.get_edgelist()).T
    scale = length.sum() / abs(xy[source] - xy[target]).sum()
    return np.asarray(xy * (-scale if xy[root].real > 0 else scale))


def stored(adata: AnnData) -> Iterator[tuple[str, str, Layout, bool]]:
    """Give each trajectory's and tree's key, name and layout, and whether it has a true aspect."""
    for record in _records.records(adata, _registry.TRAJECTORIES):
        key = record["key"][0]
        name = "Trajectory" if key == _keys.TRAJECTORY else key
        yield key, name, trajectory_layout(adata, key=key), True
    for record in _records.records(adata, _registry.TREES):
        key = record["key"][0]
        name = "Tree" if key == _keys.TREE else key
        yield key, name, tree_layout(adata, key=key), True
        yield key, f"{name}, flat", tree_layout(adata, key=key, method="rectangular"), False
