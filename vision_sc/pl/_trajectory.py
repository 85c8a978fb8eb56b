"""Figures of a trajectory: its cells on a map, and values along its branches."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap
from matplotlib.patheffects import withStroke

from .. import get
from .._core.graph import geodesic
from .._inputs import _models
from .._store._keys import TRAJECTORY
from .._utils import _arguments, _names
from .._utils._errors import InputError
from ..get._layouts import TrajectoryMethod, trajectory_layout
from ..get._values import ValueKind
from . import _choices, _colors
from ._canvas import PANEL, Canvas, Drawn
from ._cells import draw_cells
from ._keys import legend
from ._text import plain, shorten, unit, wrap

#: More milestones or branches than this go unnamed.
_MAX_NAMES = 40
_CELLS_PER_BIN = 20


def trajectory(
    adata: AnnData,
    color: str | Sequence[str] | None = None,
    *,
    kind: ValueKind | None = None,
    layout: TrajectoryMethod = "auto",
    neighbors_key: str = TRAJECTORY,
    jitter: float = 1.0,
    rng: int | np.random.Generator | None = 0,
    cmap: str | Colormap | None = None,
    vmin: float | str | None = None,
    vmax: float | str | None = None,
    size: float | None = None,
    ncols: int = 3,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Draw the milestones of :func:`~vision_sc.pp.trajectory`, with the cells along their edges.

    Parameters
    ----------
    color, kind
        Signatures, obs columns, proteins or genes, as :func:`~vision_sc.get.values` finds them,
        each in a panel. By default, the cells' edges.
    layout
        igraph's Fruchterman-Reingold (``"fr"``), Davidson-Harel (``"dh"``), ``"tree"`` or
        ``"mds"``. By default ``"tree"``, and ``"fr"`` for a part with a cycle.
    neighbors_key
        The trajectory's `key_added`.
    jitter, rng
        Scales the cells' scatter around their edges; seeds it and the layout.
    cmap, vmin, vmax, size
        The colour map, its ends (numbers, or percentiles such as ``"p99"``), and a dot's area.
    ncols, ax, show, return_fig
        Panels in a row; the axes to draw on; whether to show or return the figure.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.pp.trajectory(adata, "pseudotime")
    >>> ax = vs.pl.trajectory(adata, "cell_type", show=False)
    """
    places = trajectory_layout(adata, method=layout, key=neighbors_key, jitter=jitter, rng=rng)
    names = _choices.some_names(f"{neighbors_key}_edge" if color is None else color)
    columns = [get.values(adata, name, kind) for name in names]
    with Canvas(ax, len(names), size=(1.3 * PANEL, PANEL), ncols=ncols) as canvas:
        for panel, name, values in zip(canvas.axes, names, columns, strict=True):
            draw_cells(
                panel,
                places.cells,
                values,
                adata=adata,
                label=unit(values),
                cmap=cmap,
                vmin=vmin,
                vmax=vmax,
                size=size,
            )
            panel.add_collection(
                LineCollection(list(places.segments), colors="0.15", linewidths=0.8)
            )
            panel.plot(
                *places.label_positions.T, "o", color="0.15", markerfacecolor="w", markersize=4
            )
            if len(places.labels) <= _MAX_NAMES:
                for label, xy in zip(
                    shorten(places.labels, 20), places.label_positions, strict=True
                ):
                    panel.annotate(
                        plain(label),
                        xy,
                        (0, 5),
                        textcoords="offset points",
                        ha="center",
                        fontsize="small",
                        path_effects=[withStroke(linewidth=2.5, foreground="w")],
                    )
            panel.set_title(wrap(name, 36))
            panel.set_aspect("equal", adjustable="datalim")
            panel.set_axis_off()
    return canvas.finish(show, return_fig)


def trend(
    adata: AnnData,
    names: str | Sequence[str] | None = None,
    *,
    kind: ValueKind | None = None,
    neighbors_key: str = TRAJECTORY,
    n_bins: int = 15,
    ncols: int = 3,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Draw values against the distance from the trajectory's start, with a line for each branch.

    A branch is a chain of edges without a fork. Its cells are put in bins of about equal size,
    and the line joins the bins' means. The band is ± 2 standard errors over cells.

    Parameters
    ----------
    names, kind
        Signatures, numeric obs columns, proteins or genes, as :func:`~vision_sc.get.values` finds
        them, each in a panel. By default, the six signatures that rank first on the trajectory.
    neighbors_key
        The trajectory's `key_added`.
    n_bins
        The most bins on a branch. Branches with few cells get one for every 20.
    ncols, ax, show, return_fig
        Panels in a row; the axes to draw on; whether to show or return the figure.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.pp.trajectory(adata, "pseudotime")
    >>> ax = vs.pl.trend(adata, "n_counts", show=False)
    """
    cells = _binned(adata, neighbors_key, _arguments.count(n_bins, "n_bins"))
    if names is None:
        names, kind = list(get.autocorr(adata, neighbors_key=neighbors_key).index[:6]), "signatures"
    columns = [get.values(adata, n, kind) for n in _choices.some_names(names)]
    for values in columns:
        if not _colors.is_numeric(values):
            raise InputError(f"{values.name!r} holds labels. Draw it with vs.pl.trajectory.")
    colors = _colors.palette(None, cells["branch"])
    with Canvas(ax, len(columns), size=(PANEL, 0.7 * PANEL), ncols=ncols) as canvas:
        for panel, values in zip(canvas.axes, columns, strict=True):
            table = cells.assign(y=values.to_numpy(np.float64, na_value=np.nan)[cells.index])
            for branch, own in table[np.isfinite(table["y"])].groupby("branch", observed=True):
                bins = own.groupby("bin")
                x, y, error = bins["x"].mean(), bins["y"].mean(), 2 * bins["y"].sem()
                panel.fill_between(x, y - error, y + error, color=colors[branch], alpha=0.25, lw=0)
                panel.plot(x, y, marker=".", color=colors[branch], label=branch)
            panel.set(title=wrap(values.name), xlabel="Distance from the start")
            panel.set_ylabel(wrap(f"Mean {unit(values)}"))
        if 1 < len(colors) <= _MAX_NAMES:
            handles = [_colors.dot(color) for color in colors.values()]
            entries = list(zip(handles, shorten(colors, 40), strict=True))
            legend(canvas.axes[min(ncols, len(columns)) - 1], entries, title="Branch")
    return canvas.finish(show, return_fig)


def _binned(adata: AnnData, key: str, n_bins: int) -> pd.DataFrame:
    """Return the `branch`, distance `x` and `bin` of each row that is on the trajectory."""
    model, positions = _models.trajectory(adata, key)
    network, main = model.network, positions.main()
    depth, branch = geodesic.branches(network)
    gone = np.bincount(positions.cell, positions.fraction * network.length[positions.edge])

    edges = model.milestone_network.iloc[np.argsort(depth[network.source], kind="stable")]
    ends = edges.groupby(branch[edges.index]).agg({"from": "first", "to": "last"})
    name = _names.numbered(ends["from"] + " → " + ends["to"])

    cells = pd.DataFrame({"x": depth[network.source[main.edge]] + gone[main.cell]}, main.cell)
    cells["branch"] = pd.Categorical.from_codes(branch[main.edge], name).remove_unused_categories()
    along = cells.groupby("branch", observed=True)["x"]
    size = along.transform("size")
    cells["bin"] = (along.rank() - 1) * (size // _CELLS_PER_BIN).clip(1, n_bins) // size
    return cells
