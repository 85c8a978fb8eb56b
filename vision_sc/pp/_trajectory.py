"""The weighted graph of a trajectory."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.graph import geodesic
from .._inputs import _models
from .._store import _editing, _keys, _records, _registry
from .._types._trajectory import Trajectory
from .._utils import _arguments, _arrays
from .._utils._errors import InputError, not_found
from .._utils._settings import logger
from ..io._trajectories._read import Source, read_trajectory
from . import _graphs

_FATES = "palantir_fate_probabilities"


def trajectory(
    adata: AnnData,
    trajectory: Source | None = None,
    *,
    n_neighbors: int | None = None,
    key_added: str = _keys.TRAJECTORY,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Link each cell to its exact nearest neighbours along a trajectory.

    Distance is dynverse's geodesic (see :doc:`/trajectories`), and weights are those of
    :func:`~vision_sc.pp.neighbors`. Cells are matched by name. Those that are not on the
    trajectory get no neighbours, and are excluded from every test on this graph.

    Writes the graph as :func:`~vision_sc.pp.neighbors` does, the model into ``uns["vision"]``,
    each cell's edge into ``obs[key_added + "_edge"]``, and how far along that edge it is, from 0
    to 1, into ``obs[key_added + "_position"]``.

    Parameters
    ----------
    trajectory
        The name of a pseudotime column of obs, or what :func:`~vision_sc.io.read_trajectory` takes
        or returns. By default, the trajectory already stored under `key_added`.
    n_neighbors
        By default ⌈√N⌉ for the N cells on the trajectory. A cell gets fewer where its connected
        part has no more.
    key_added
        The graph's name. Results on graphs with different names stand side by side.
    rng
        Breaks ties in distance.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.pp.trajectory(adata, "pseudotime")
    >>> adata.obsp["vision_trajectory_connectivities"][0].nnz
    20
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        _graphs.check_key(adata, key_added)
        _editing.check_obs(adata, key_added, [f"{key_added}_edge", f"{key_added}_position"])
        if trajectory is not None:
            model = _read(adata, trajectory)
            _models.check_overlap(adata, model.cells, "trajectory")
            record = {"milestones": model.milestones, "names": model.cells, "region": model.region}
            record |= model.network._asdict() | model.positions._asdict()
            made_from = adata.obs.columns.astype(str).intersection(model.made_from)
            record["made_from"] = _arrays.strings(made_from)
            _records.write(adata, _registry.TRAJECTORIES, record, key_added)
        model, positions = _models.trajectory(adata, key_added)
        main = positions.main()
        n_on = len(main.cell)
        logger.info(
            f"{n_on:,} cells are on the trajectory, and {adata.n_obs - n_on:,} are excluded."
        )
        k, seed = _graphs.choose_k(n_neighbors, n_on), _arguments.seed(rng)
        distances = geodesic.nearest(
            model.network, positions, adata.n_obs, k, np.random.default_rng(seed)
        )
        if not distances.nnz:
            raise InputError("No two cells are on the same part of the trajectory. Join its edges.")
        _graphs.put(
            adata, key_added, distances, kind="trajectory", n_neighbors=n_neighbors, seed=seed
        )
        _editing.set_obs(adata, key_added, _columns(model, main, adata.n_obs, key_added))
    return adata if copy else None


def _read(adata: AnnData, source: Source) -> Trajectory:
    if isinstance(source, str) and source in adata.obs.columns:
        # Where the tool that wrote the column also left its branches, they must stay apart.
        if source == "t" and "pp_seg" in adata.uns.get("graph", ()):
            return read_trajectory(adata)
        has_fates = source == "palantir_pseudotime" and _FATES in adata.obsm
        return read_trajectory(adata, pseudotime=source, weights=_FATES if has_fates else None)
    if isinstance(source, str) and source.isidentifier() and not Path(source).exists():
        theirs = adata.obs.columns.drop(_editing.own_columns(adata))
        raise not_found("folder or obs column", source, theirs)
    return read_trajectory(source)


def _columns(model: Trajectory, main: geodesic.Positions, n_cells: int, key: str) -> dict[str, Any]:
    edges = model.milestone_network
    code, names = pd.factorize(edges["from"] + " → " + edges["to"])
    codes, position = np.full(n_cells, -1), np.full(n_cells, np.nan, np.float32)
    codes[main.cell], position[main.cell] = code[main.edge], main.fraction
    edge = pd.Categorical.from_codes(codes, names).remove_unused_categories()
    return {f"{key}_edge": edge, f"{key}_position": position}
