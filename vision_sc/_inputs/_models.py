"""Read a stored trajectory or tree, and match it to the cells by name.

A model is stored whole, so it still fits after the cells are subset or reordered.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._core.graph.geodesic import Network, Positions
from .._core.graph.lineage import Tree
from .._store import _records
from .._store._registry import TRAJECTORIES, TREES, Section
from .._types._trajectory import Trajectory, check_unique
from .._utils._errors import InputError, NotFoundError, some, warn


def trajectory(adata: AnnData, key: str) -> tuple[Trajectory, Positions]:
    """Return a stored trajectory, and the positions on it of the rows of `adata`."""
    record = stored(adata, TRAJECTORIES, key, "trajectory")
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
    record = stored(adata, TREES, key, "tree")
    length = (
        record["length"] if record.get("branch_lengths", True) else 1.0 * (record["parent"] >= 0)
    )
    rows = np.append(_rows(adata, pd.Index(record["names"]), "tree"), -1)
    return Tree(record["parent"], length, rows[record["cell"]]).pruned()


def clades_owner(key: str) -> str:
    """Return the owner of the obs column that holds a tree's clades."""
    return f"{key} clades"


def plasticity_owner(key: str) -> str:
    """Return the owner of the obs columns that hold a tree's plasticity scores."""
    return f"{key} plasticity"


def stored(adata: AnnData, section: Section, key: str, what: str) -> _records.Record:
    """Return a model as it is stored."""
    record = _records.find(adata, section, key)
    if record is None:
        others = [other["key"][0] for other in _records.records(adata, section)]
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


def check_overlap(adata: AnnData, names: pd.Index, what: str) -> None:
    """Refuse a model whose cell IDs mostly differ. Either side may be a subset of the other."""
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
