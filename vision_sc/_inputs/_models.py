"""Keep a trajectory or a tree in an AnnData, and match it to the cells by name.

A model is stored whole, so it still fits after the cells are subset or reordered.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _store
from .._core.graph.geodesic import Network, Positions
from .._core.graph.lineage import Tree
from .._types._trajectory import Trajectory, check_unique
from .._utils._errors import InputError, NotFoundError, some, warn

if TYPE_CHECKING:
    from anndata import AnnData

TRAJECTORIES, TREES = "trajectories", "trees"


def put_trajectory(adata: AnnData, key: str, model: Trajectory) -> None:
    """Store a trajectory, if its cell IDs are those of `adata`."""
    _check_overlap(adata, model.cells, "trajectory")
    record = {"milestones": model.milestones, "names": model.cells, "region": model.region}
    _store.write(
        adata, TRAJECTORIES, record | model.network._asdict() | model.positions._asdict(), key
    )


def put_tree(adata: AnnData, key: str, model: Tree, names: pd.Index) -> None:
    """Store a tree, if its leaves are named as the cells of `adata` are."""
    _check_overlap(adata, names, "tree")
    _store.write(adata, TREES, {"names": names} | model._asdict(), key)


def trajectory(adata: AnnData, key: str) -> tuple[Trajectory, Positions]:
    """Return a stored trajectory, and the positions on it of the rows of `adata`."""
    record = _find(adata, TRAJECTORIES, key, "trajectory")
    model = Trajectory(
        pd.Index(record["milestones"]),
        pd.Index(record["names"]),
        Network(*(record[field] for field in Network._fields)),
        record["region"],
        Positions(*(record[field] for field in Positions._fields)),
    )
    cell, edge, fraction = model.positions
    row = _rows(adata, model.cells, "trajectory")[cell]
    return model, Positions(row[row >= 0], edge[row >= 0], fraction[row >= 0])


def tree(adata: AnnData, key: str) -> Tree:
    """Return a stored tree, pruned to the cells of `adata` and with their rows at its leaves."""
    record = _find(adata, TREES, key, "tree")
    rows = np.append(_rows(adata, pd.Index(record["names"]), "tree"), -1)
    return Tree(record["parent"], record["length"], rows[record["cell"]]).pruned()


def plasticity_owner(key: str) -> str:
    """Return the owner of the obs columns that hold a tree's plasticity scores."""
    return f"{key} plasticity"


def _find(adata: AnnData, section: str, key: str, what: str) -> _store.Record:
    record = _store.find(adata, section, key)
    if record is None:
        others = [other["key"][0] for other in _store.records(adata, section)]
        raise NotFoundError(
            f"This AnnData holds no {what} {key!r}. Run vs.pp.{what}(adata, your_{what}) first"
            + (f", or name one of {some(others)}." if others else ".")
        )
    return record


def _rows(adata: AnnData, names: pd.Index, what: str) -> NDArray[np.int64]:
    """Return the row of each name, or −1."""
    check_unique(adata.obs_names)
    rows = np.asarray(adata.obs_names.get_indexer(names), np.int64)
    if (rows < 0).all():
        raise InputError(
            f"No cell of this AnnData is on the {what}. {_compared(adata, names, what)}"
        )
    return rows


def _check_overlap(adata: AnnData, names: pd.Index, what: str) -> None:
    """Either side may hold more cells than the other. When both do, IDs may have changed."""
    n_shared = int((_rows(adata, names, what) >= 0).sum())
    most = min(len(names), adata.n_obs)
    if n_shared < most:
        message = (
            f"Only {n_shared:,} of the {what}'s {len(names):,} cell IDs are among the "
            f"{adata.n_obs:,} obs_names. {_compared(adata, names, what)}"
        )
        if 2 * n_shared < most:
            raise InputError(f"{message} If they are right, subset adata to the shared cells.")
        warn(message)


def _compared(adata: AnnData, names: pd.Index, what: str) -> str:
    theirs, ours = (
        names[~names.isin(adata.obs_names)],
        adata.obs_names[~adata.obs_names.isin(names)],
    )
    return (
        f"The {what} has {some(theirs, 3)}, where obs_names has {some(ours, 3)}. "
        "The IDs must match exactly."
    )
