"""Read a trajectory from whichever form it comes in."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from ..._inputs import _obs
from ..._types._trajectory import Trajectory as Trajectory
from ..._utils._errors import InputError, MissingFileError, not_found, some
from .._tabular._table import keyword, number, read_table
from . import _pseudotime
from ._dynverse import ALIASES, COLUMNS, from_tables, h5_tables

Source: TypeAlias = "Trajectory | str | PathLike[str] | Mapping[str, Any] | pd.DataFrame | AnnData"

_TABLE_FILE = re.compile(r"(.+)\.(?:(?:csv|tsv|txt)(?:\.gz)?|xlsx)", re.IGNORECASE)
_LINEAGE_COLUMN = re.compile(r"(pseudotime|weight)s?(?:[\W_]+(.*))?", re.IGNORECASE)


def read_trajectory(
    source: Source | None = None,
    *,
    pseudotime: str | pd.Series[float] | pd.DataFrame | None = None,
    weights: str | pd.DataFrame | None = None,
    paga: bool = False,
) -> Trajectory:
    """Read a trajectory as a network of milestones with cells on its edges.

    :doc:`/trajectories` describes each form, and how it becomes a network.

    Parameters
    ----------
    source
        One of:

        - dynverse's tables `milestone_network`, `progressions` or `milestone_percentages`, and
          optionally `divergence_regions`: a folder of files with these names, a mapping from
          these names to DataFrames or files, or dynverse's h5 file.
        - A file or DataFrame with the columns `cell_id` and `pseudotime`, or with
          `pseudotime_NAME` and `weight_NAME` for each lineage.
        - An AnnData. Without `pseudotime`, scFates' tree is read from it.
    pseudotime
        A Series by cell, or a table of cells × lineages. With an AnnData, its name in obs or obsm.
        Cells whose pseudotime is missing or infinite are left out.
    weights
        Cells × lineages, such as Slingshot's curve weights or Palantir's fate probabilities.
        With an AnnData, the name in obsm.
    paga
        Join the AnnData's groups as the tree in ``uns["paga"]`` does.

    Returns
    -------
    The model that :func:`vision_sc.pp.trajectory` takes.

    Examples
    --------
    >>> import pandas as pd
    >>> edges = pd.DataFrame({"from": "stem", "to": ["red", "white"], "length": [1, 2]})
    >>> cells = pd.DataFrame(
    ...     {"cell_id": ["a", "b"], "from": "stem", "to": ["red", "white"], "percentage": 0.5}
    ... )
    >>> vs.io.read_trajectory({"milestone_network": edges, "progressions": cells})
    Trajectory of 2 cells on 2 edges between 3 milestones
    >>> vs.io.read_trajectory(pseudotime=pd.Series({"a": 0, "b": 3, "c": 4})).progressions
      cell_id   from   to  percentage
    0       a  start  end        0.00
    1       b  start  end        0.75
    2       c  start  end        1.00
    """
    if pseudotime is None and (weights is not None or paga):
        raise InputError("weights= and paga= need pseudotime= as well.")
    if pseudotime is not None:
        model = _from_pseudotime(source, pseudotime, weights, paga)
        groups = source.uns["paga"]["groups"] if paga and isinstance(source, AnnData) else None
        return _made_from(model, pseudotime, weights, groups)
    match source:
        case Trajectory():
            return source
        case AnnData():
            return _made_from(_pseudotime.from_scfates(source), "t", "seg")
        case Mapping():
            return from_tables({name: table for name, table in source.items() if table is not None})
        case pd.Series():
            return _made_from(_pseudotime.from_time(source), source)
        case pd.DataFrame():
            return _made_from(_from_cell_table(source), source)
        case str() | PathLike():
            return _from_path(Path(source).expanduser())
    raise InputError(
        "A trajectory is read from a path, a mapping of tables, an AnnData or pseudotime=, "
        f"not from {type(source).__name__}."
    )


def _made_from(model: Trajectory, *sources: Any) -> Trajectory:
    """Note the names of the columns that a model comes from: given by name, or as values."""
    columns = [[one] if isinstance(one, str) else pd.DataFrame(one).columns for one in sources]
    return replace(model, made_from=tuple(str(name) for names in columns for name in names))


def _from_pseudotime(source: Any, pseudotime: Any, weights: Any, paga: bool) -> Trajectory:
    if not isinstance(source, AnnData) and (source is not None or paga):
        raise InputError(
            "pseudotime= goes with an AnnData or stands alone; paga= needs the AnnData."
        )
    times = _by_cell(source, pseudotime, "pseudotime")
    if weights is None and times.shape[1] == 1:
        time = times.iloc[:, 0]
        if paga:
            return _pseudotime.from_paga(source, time)
        return _pseudotime.from_time(time)
    if paga:
        raise InputError("paga=True takes one pseudotime and no weights.")
    shares = None if weights is None else _by_cell(source, weights, "weights")
    return _pseudotime.from_lineages(times, shares)


def _by_cell(adata: AnnData | None, value: Any, argument: str) -> pd.DataFrame:
    """Return an argument, or the part of the AnnData that it names, as a table by cell."""
    if isinstance(value, pd.Series | pd.DataFrame):
        return pd.DataFrame(value)
    if adata is None or not isinstance(value, str):
        raise InputError(
            f"{argument}= takes a Series or DataFrame indexed by cell, or a name together with "
            f"the AnnData that holds it: read_trajectory(adata, {argument}=...)."
        )
    if value in adata.obs.columns:
        return _obs.series(adata, value).to_frame()
    if value not in adata.obsm:
        raise not_found("obs column or obsm key", value, [*adata.obs.columns, *adata.obsm])
    if isinstance(adata.obsm[value], pd.DataFrame):
        return adata.obsm[value]
    table = pd.DataFrame(np.asarray(adata.obsm[value]), adata.obs_names)
    names = adata.uns.get(f"{value}_columns", ())  # where Palantir keeps the fates' names
    if len(names) != table.shape[1]:
        names = [f"lineage {i + 1}" for i in table.columns]
    return table.set_axis(list(names), axis=1)


def _from_path(path: Path) -> Trajectory:
    if not path.exists():
        raise MissingFileError(f"There is no file or folder {str(path)!r}.")
    if not path.is_dir():
        return from_tables(h5_tables(path)) if h5py.is_hdf5(path) else _from_cell_table(path)
    names = {keyword(name): name for name in (*COLUMNS, "cells")}
    files: dict[str, Path] = {}
    for file in sorted(path.iterdir()):
        stem = _TABLE_FILE.fullmatch(file.name)
        hidden = file.name.startswith((".", "~$"))  # what macOS and Excel leave beside a file
        name = names.get(keyword(stem[1])) if stem and not hidden else None
        if name is not None and files.setdefault(name, file) != file:
            raise InputError(
                f"The folder has both {files[name].name!r} and {file.name!r}. Keep one."
            )
    if not files:
        raise InputError(
            f"The folder {str(path)!r} needs milestone_network.csv, and progressions.csv or "
            f"milestone_percentages.csv. It holds {some(file.name for file in path.iterdir())}."
        )
    return _from_cell_table(files["cells"]) if set(files) == {"cells"} else from_tables(files)


def _from_cell_table(source: Path | pd.DataFrame) -> Trajectory:
    """Read a table with a row for each cell, and its pseudotimes and weights."""
    forms = (
        "A single table must have the columns cell_id and pseudotime, or pseudotime_NAME and "
        "weight_NAME for each lineage. For dynverse's tables, give their folder or a mapping."
    )
    try:
        table = read_table(source, ["cell_id"], aliases=ALIASES)
    except InputError as error:
        raise type(error)(f"{error} {forms}") from None
    found: dict[str, dict[str, Any]] = {"pseudotime": {}, "weight": {}}
    for column in table:
        if parts := _LINEAGE_COLUMN.fullmatch(column):
            values = table[column].replace(["", "NA"], "nan")
            numbers = [number(text) for text in values]
            if None in numbers:
                line = table.index[numbers.index(None)]
                raise InputError(
                    f"Line {line} has {values[line][:80]!r} as its {column!r}. "
                    "Write a number, or leave it empty."
                )
            found[parts[1].lower()][parts[2] or "lineage"] = numbers
    times, weights = (pd.DataFrame(part, table["cell_id"]) for part in found.values())
    if not found["pseudotime"]:
        raise InputError(f"The table has the columns {some(table.columns, 10)}. {forms}")
    return _from_pseudotime(None, times, weights if found["weight"] else None, paga=False)
