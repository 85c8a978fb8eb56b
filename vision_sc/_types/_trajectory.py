"""The model of a trajectory."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.graph.geodesic import Network, Positions
from .._utils._errors import InputError, some


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    """A network of milestones with cells on its edges, as :func:`read_trajectory` returns it."""

    #: The names of the milestones and of the cells, in the order of their numbers.
    milestones: pd.Index
    cells: pd.Index
    #: The arrays `source`, `target` and `length`, with an entry for each edge.
    network: Network
    #: A number for each edge, which the edges of one divergence region share.
    region: NDArray[np.int64]
    #: The arrays `cell`, `edge` and `fraction`.
    positions: Positions
    #: The names of the columns that it was read from. It is shared only where they are.
    made_from: tuple[str, ...] = ()

    @property
    def milestone_network(self) -> pd.DataFrame:
        """The edges as dynverse's table: `from`, `to` and `length`."""
        source, target, length = self.network
        return pd.DataFrame(
            {"from": self.milestones[source], "to": self.milestones[target], "length": length}
        )

    @property
    def progressions(self) -> pd.DataFrame:
        """The cells as dynverse's table: `cell_id`, `from`, `to` and `percentage`."""
        cell, edge, fraction = self.positions
        table = self.milestone_network.loc[edge, ["from", "to"]].reset_index(drop=True)
        table.insert(0, "cell_id", self.cells[cell])
        return table.assign(percentage=fraction)

    def __repr__(self) -> str:
        return (
            f"Trajectory of {len(self.cells):,} cells on {len(self.region):,} edges "
            f"between {len(self.milestones):,} milestones"
        )


def as_network(edges: pd.DataFrame) -> tuple[pd.Index, Network]:
    """Number the milestones of a table with the columns `from`, `to` and `length`."""
    ends, milestones = pd.factorize(edges[["from", "to"]].to_numpy().ravel())
    length = edges["length"].to_numpy(np.float64, copy=True)
    return pd.Index(milestones), Network(ends[::2].copy(), ends[1::2].copy(), length)


def check_unique(cells: pd.Index) -> None:
    """Refuse cell IDs that cannot be matched by name."""
    if not cells.is_unique:
        raise InputError(
            f"The cell IDs {some(cells[cells.duplicated()])} occur more than once. "
            "Give each cell its own, as adata.obs_names_make_unique() does."
        )
