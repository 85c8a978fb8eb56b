"""Check dynverse's tables, and turn them into a trajectory."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.graph.geodesic import Network, Positions, components
from ..._types._trajectory import Trajectory, as_network
from ..._utils._errors import InputError, some
from .._tabular._table import number, read_table

#: The columns that each of dynverse's tables needs.
COLUMNS = {
    "milestone_network": ("from", "to", "length"),
    "progressions": ("cell_id", "from", "to", "percentage"),
    "milestone_percentages": ("cell_id", "milestone_id", "percentage"),
    "divergence_regions": ("divergence_id", "milestone_id", "is_start"),
}
ALIASES = {"cell_id": ["cell", "barcode"], "milestone_id": ["milestone"]}
_NUMBERS = ("length", "percentage")
#: How far a cell's percentages may miss a sum of 1, as they do when rounded to two digits.
_ROUNDING = 0.0201


def from_tables(tables: Mapping[str, Any]) -> Trajectory:
    """Check dynverse's tables and build the model. `progressions` goes before percentages."""
    places = next((n for n in ("progressions", "milestone_percentages") if n in tables), None)
    if places is None or "milestone_network" not in tables:
        raise InputError(
            "A trajectory needs the table milestone_network, and either progressions or "
            f"milestone_percentages. Found: {some(tables)}."
        )
    edges = _clean(tables["milestone_network"], "milestone_network")
    rows = _clean(tables[places], places)
    for name, table in ("milestone_network", edges), (places, rows):
        if table.empty:
            raise InputError(f"The table {name} has no rows.")
    name = "milestone_network"
    _refuse(edges, edges["length"] < 0, name, "a negative length", "Lengths must be 0 or more.")
    _refuse(edges, edges.duplicated(["from", "to"]), name, "an edge given twice", "Keep one.")
    _refuse(
        rows,
        ~rows["percentage"].between(-1e-6, 1 + 1e-6),
        places,
        "a percentage out of range",
        "Percentages run from 0 to 1: divide by 100 if they run to 100.",
    )
    twice = rows.duplicated(list(COLUMNS[places][:-1]))
    _refuse(rows, twice, places, "a cell given twice", "Each cell needs an ID of its own.")

    milestones, network = as_network(edges)
    region = _regions(tables.get("divergence_regions"), milestones, network)
    cell, cells = pd.factorize(rows["cell_id"])
    rows = rows.assign(cell=cell, percentage=rows["percentage"].clip(0, 1))
    place = _from_progressions if places == "progressions" else _from_percentages
    return Trajectory(milestones, cells, network, region, place(rows, milestones, network, region))


def _clean(source: Any, name: str) -> pd.DataFrame:
    """Return the needed columns of a table, with names as text and numbers as floats."""
    if not isinstance(source, pd.DataFrame | str | PathLike):
        raise InputError(f"{name} must be a DataFrame or a path, not {type(source).__name__}.")
    try:
        table = read_table(source, COLUMNS[name], aliases=ALIASES)[list(COLUMNS[name])]
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    for column in table:
        _refuse(table, table[column] == "", name, f"no {column!r}")
        if column in _NUMBERS:
            values = table[column].map(number).astype(np.float64)
            remedy = "Write a finite number, such as 0.25."
            _refuse(table, ~np.isfinite(values), name, f"a {column} that is no number", remedy)
            table[column] = values
    return table


def _refuse(table: pd.DataFrame, bad: Any, name: str, what: str, remedy: str = "") -> None:
    """Raise an error that shows the first of the `bad` rows, if there are any."""
    if bad.any():
        row = table.loc[np.asarray(bad), list(COLUMNS[name])].iloc[0]
        shown = ", ".join(f"{column}={str(value)[:80]}" for column, value in row.items())
        more = f" and on {bad.sum() - 1:,} more" if bad.sum() > 1 else ""
        raise InputError(f"{name} has {what} on line {row.name} ({shown}){more}. {remedy}".strip())


def _numbered(names: pd.Series[str], milestones: pd.Index, table: str) -> NDArray[np.int64]:
    found = np.asarray(milestones.get_indexer(names))
    if (found < 0).any():
        raise InputError(
            f"{table} names unknown milestones: {some(names[found < 0].unique())}. "
            f"Those of milestone_network are {some(milestones, 10)}."
        )
    return found


def _edge(network: Network, source: NDArray[np.int64], target: NDArray[np.int64]) -> Any:
    """Return the edge from each source to its target, or −1."""
    n = network.n_milestones
    return pd.Index(network.source * n + network.target).get_indexer(source * n + target)


def _regions(table: Any, milestones: pd.Index, network: Network) -> NDArray[np.int64]:
    name, n_edges = "divergence_regions", len(network.length)
    if table is None or (isinstance(table, pd.DataFrame) and table.empty):
        return np.arange(n_edges)
    table = _clean(table, name)
    milestone = _numbered(table["milestone_id"], milestones, name)
    region, ids = pd.factorize(table["divergence_id"])
    is_start = table["is_start"].str.lower().isin(["true", "t", "yes", "1"]).to_numpy()
    unclear = np.bincount(region, is_start)[region] != 1
    remedy = "Set is_start to TRUE for exactly one milestone of each region."
    _refuse(table, unclear, name, "a region without a single start", remedy)
    start = np.empty(len(ids), np.int64)
    start[region[is_start]] = milestone[is_start]
    arm = _edge(network, start[region], milestone)
    remedy = "milestone_network needs an edge to it from the region's start."
    _refuse(table, ~is_start & (arm < 0), name, "a milestone out of reach", remedy)
    return components(arm[~is_start], n_edges + region[~is_start], n_edges + len(ids))[:n_edges]


def _from_progressions(
    rows: pd.DataFrame, milestones: pd.Index, network: Network, region: NDArray[np.int64]
) -> Positions:
    name, cell, fraction = "progressions", rows["cell"].to_numpy(), rows["percentage"].to_numpy()
    source, target = (_numbered(rows[end], milestones, name) for end in ("from", "to"))
    edge = _edge(network, source, target)
    backwards = (edge < 0) & (np.bincount(cell)[cell] == 1)
    edge = np.where(backwards, _edge(network, target, source), edge)
    fraction = np.where(backwards, 1 - fraction, fraction)
    _refuse(rows, edge < 0, name, "an edge that milestone_network lacks", "Add it there.")

    home = region[edge[np.unique(cell, return_index=True)[1]]]
    remedy = "A cell may only lie on several edges of one region of divergence_regions."
    _refuse(rows, region[edge] != home[cell], name, "a cell on a second edge", remedy)
    total = np.bincount(cell, fraction)[cell]
    _refuse(rows, total > 1 + _ROUNDING, name, "a cell whose percentages add up to more than 1")
    return Positions(cell, edge, fraction / np.maximum(total, 1))


def _from_percentages(
    rows: pd.DataFrame, milestones: pd.Index, network: Network, region: NDArray[np.int64]
) -> Positions:
    name = "milestone_percentages"
    rows = rows.assign(milestone=_numbered(rows["milestone_id"], milestones, name))
    total = rows.groupby("cell")["percentage"].transform("sum")
    _refuse(rows, abs(total - 1) > _ROUNDING, name, "a cell whose percentages do not add up to 1")
    rows = rows.assign(fraction=rows["percentage"] / total)[rows["percentage"] > 0]
    cell, milestone = rows["cell"].to_numpy(), rows["milestone"].to_numpy()

    # Cells with the same set of milestones share a region, which is looked for once. A sum of
    # random 64-bit numbers stands for the set.
    lots = np.random.default_rng(0).integers(2**64, size=len(milestones), dtype=np.uint64)
    sets = np.zeros(cell.max() + 1, np.uint64)
    np.add.at(sets, cell, lots[milestone])
    edges_at: list[dict[int, int]] = [{} for _ in milestones]
    for e, ends in enumerate(zip(network.source, network.target, strict=True)):
        for m in ends:
            edges_at[m].setdefault(region[e], e)
    edge = np.full(len(rows), -1)
    for members in rows.groupby(sets[cell]).indices.values():
        own, which = np.unique(milestone[members], return_inverse=True)
        options = min((edges_at[m] for m in own), key=len)
        home = next((r for r in options if all(r in edges_at[m] for m in own)), None)
        if home is not None:
            edge[members] = np.array([edges_at[m][home] for m in own])[which]
    remedy = "A cell's milestones must be the ends of one edge, or lie in one divergence region."
    _refuse(rows, edge < 0, name, "a cell between milestones that are not joined", remedy)

    at_start = milestone == network.source[edge]
    keep = ~at_start | (np.bincount(cell)[cell] == 1)
    return Positions(cell[keep], edge[keep], np.where(at_start, 0, rows["fraction"])[keep])


def h5_tables(path: Path) -> dict[str, pd.DataFrame]:
    """Return the trajectory's tables from a file of dynutils' ``write_h5``."""
    try:
        with h5py.File(path, "r") as file:
            if "data/milestone_network" not in file:
                raise InputError(
                    f"{path.name!r} is not a dynverse trajectory: it has no milestone_network. "
                    "For an h5ad file, read it and give the AnnData."
                )
            frames = {name: file.get(f"data/{name}/data") for name in COLUMNS}
            return {
                name: pd.DataFrame({column: _h5_column(data) for column, data in frame.items()})
                for name, frame in frames.items()
                if isinstance(frame, h5py.Group)
            }
    except OSError as error:
        raise InputError(f"{path.name!r} cannot be read: {error}.") from error


def _h5_column(data: h5py.Dataset) -> Any:
    if h5py.check_string_dtype(data.dtype):
        return data.asstr("utf-8")[:]
    levels = h5py.check_enum_dtype(data.dtype)  # R's factors and logicals
    return (
        pd.Series(data[:]).map({code: name for name, code in levels.items()}) if levels else data[:]
    )
