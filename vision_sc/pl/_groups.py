"""Plots of groups of cells."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.ndimage import gaussian_filter1d

from .. import get
from .._core.stats.basic import MAX_FDR
from .._store._registry import Kind
from .._utils import _arguments
from .._utils._errors import InputError
from ..get._values import ValueKind
from . import _charts, _choices, _colors
from ._canvas import PANEL, Canvas, Drawn, em, size_of
from ._keys import colorbar
from ._text import axis_label, shorten, wrap

Style = Literal["heatmap", "dotplot"]


def differential(
    adata: AnnData,
    groupby: str,
    kind: Kind = "signatures",
    *,
    names: str | Iterable[str] | None = None,
    n: int | None = None,
    groups: str | Iterable[str] | None = None,
    reference: str | None = None,
    style: Style = "heatmap",
    cluster: bool = True,
    max_fdr: float = MAX_FDR,
    cmap: str | Colormap | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Show the AUROC of each group's best markers, in every group.

    Signatures are marked by ``fdr_random``, so a marker is higher in its group, and by more than
    random gene sets are. Proteins, numeric obs columns, and signatures
    tested with ``n_null=0`` are marked by ``fdr``.

    Parameters
    ----------
    groupby, kind, reference
        As in :func:`vision_sc.get.differential`.
    names, n
        The rows. By default each group's `n` best markers, up to 40 in all. A group without
        a marker brings its best candidate, which has no mark there.
    groups
        The columns. By default all, or the 40 largest.
    style
        ``"dotplot"`` also shows the distance of the AUROC from 0.5 as a dot's area.
    cluster
        Put similar groups side by side, unless `groups` gives an order.
    max_fdr
        What gets a mark.
    cmap, ax, show, return_fig
        A diverging colour map; the rest as in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.differential(adata, "condition", n_null=500)
    >>> len(vs.pl.differential(adata, "condition", show=False).get_xticks())
    2
    """
    _arguments.choice(style, "style", Style)
    shown, note = _choices.cells_by_group(adata, groupby, groups)
    table = get.differential(adata, groupby, kind, reference=reference, groups=shown)
    columns = [group for group in shown if (table["group"] == group).any()]
    table = table.dropna(subset="auroc")
    if table.empty:
        raise InputError(f"No {_choices.NOUNS[kind]} has an AUROC. See vs.get.differential.")
    random = "fdr_random" in table and table["fdr_random"].notna().any()
    passes = table["fdr_random" if random else "fdr"] < max_fdr
    table = table.assign(hit=passes & (table["auroc"] > 0.5))
    if names is None:
        rows = _markers(table, max(1, min(10, 40 // len(columns))) if n is None else n)
    else:
        rows = _choices.named(names, table["name"].unique(), f"tested {_choices.NOUNS[kind]}")
    size = max(_charts.extent(len(columns), 1.8), 8), max(_charts.extent(len(rows)), 6)

    wide = table[table["name"].isin(rows)].pivot(index="name", columns="group")
    auroc = wide["auroc"].reindex(index=rows, columns=columns)
    if cluster and groups is None and len(columns) > 2:
        tree = linkage(auroc.fillna(0.5).to_numpy().T, "average", optimal_ordering=True)
        auroc = auroc.iloc[:, leaves_list(tree)]
    hit = wide["hit"].reindex_like(auroc).eq(True)
    if names is None:  # each row goes with the group that it marks
        order = _charts.staircase(auroc + hit)
        auroc, hit = auroc.loc[order], hit.loc[order]

    with Canvas(ax, size=size) as canvas:
        ax, against = canvas.ax, shorten([table["reference"].iloc[0]], 16)[0]
        if style == "heatmap":
            _charts.heatmap(ax, auroc, f"AUROC against {against}", cmap=cmap, limits=(0, 1))
            y, x = np.nonzero(hit.to_numpy())
            dark = np.abs(auroc.to_numpy()[y, x] - 0.5) > 0.3
            ax.scatter(x, y, s=14, c=np.where(dark, "white", "black"), linewidths=0)
        else:
            _dots(ax, auroc, hit, f"AUROC against {against}", cmap)
        _charts.label_table(ax, auroc)
        ax.set_xlabel(wrap(groupby))
        test = f"FDR < {max_fdr:g}" + (" against random sets" if random else "")
        mark = {"heatmap": "Dots", "dotplot": "Rings"}[style] if hit.any(axis=None) else ""
        _charts.caption(ax, note, f"{mark}: higher, with {test}" if mark else f"None has {test}")
    return canvas.finish(show, return_fig)


def _markers(table: pd.DataFrame, n: int) -> list[str]:
    """Return the first `n` markers of each group, or its first row if it has none."""
    hits = table[table["hit"]]
    best = hits.groupby("group", sort=False).head(_arguments.count(n, "n"))
    best = pd.concat([best, table[~table["group"].isin(best["group"])].drop_duplicates("group")])
    return list(best["name"].unique())


def _dots(
    ax: Axes, auroc: pd.DataFrame, hit: pd.DataFrame, label: str, cmap: str | Colormap | None
) -> None:
    rows, columns = np.indices(auroc.shape).reshape(2, -1)
    values = auroc.to_numpy().ravel()
    largest = (0.85 * np.divide(size_of(ax), auroc.shape[::-1]).clip(max=2).min() * em() * 72) ** 2
    dots = ax.scatter(
        columns,
        rows,
        s=largest * (0.08 + 1.84 * np.abs(np.nan_to_num(values, nan=0.5) - 0.5)),
        c=values,
        cmap=_colors.diverging(cmap),
        norm=Normalize(0, 1),
        edgecolors="black",
        linewidths=np.where(hit.to_numpy().ravel(), 1.3, 0).tolist(),
        plotnonfinite=True,
    )
    colorbar(ax, dots, label, ticks=[0, 0.5, 1])


def violin(
    adata: AnnData,
    name: str,
    groupby: str,
    *,
    kind: ValueKind | None = None,
    groups: str | Iterable[str] | None = None,
    sort: bool = False,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Show a signature's distribution in each group, with its median and quartiles.

    Parameters
    ----------
    name, kind
        A signature, or any other number that :func:`vision_sc.get.values` finds.
    groupby
        An obs column. Its colours come from ``uns["<groupby>_colors"]``, if that is there.
    groups
        By default all, or the 40 largest.
    sort
        Put the highest median first.
    ax, show, return_fig
        As in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> ax = vs.pl.violin(adata, "PROGRAM_0", "condition", sort=True, show=False)
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['stim', 'ctrl']
    """
    values, labels = get.values(adata, name, kind), get.values(adata, groupby, "obs")
    if not _colors.is_numeric(values):
        raise InputError(f"{name!r} holds labels. Give a signature or a number, and then groupby.")
    numbers = values.to_numpy(np.float64, na_value=np.nan)
    if not np.isfinite(numbers).any():
        raise InputError(f"No cell has a value for {name!r}. Name another.")
    members, note = _choices.cells_by_group(adata, groupby, groups, np.isfinite(numbers))
    quartiles = {g: np.percentile(numbers[cells], [25, 50, 75]) for g, cells in members.items()}
    order = sorted(members, key=lambda group: -quartiles[group][1]) if sort else list(members)
    low, median, high = np.transpose([quartiles[group] for group in order])
    colors, rows = _colors.palette(adata, labels), np.arange(len(order))

    with Canvas(ax, size=(PANEL, _charts.extent(len(order), 2.1))) as canvas:
        ax = canvas.ax
        for row, group in enumerate(order):
            x, half = _outline(numbers[members[group]])
            ax.fill_between(x, row - half, row + half, color=colors[group], alpha=0.8)
        ax.hlines(rows, low, high, color="black", linewidth=2)
        ax.scatter(median, rows, s=20, color="white", edgecolors="black", linewidths=0.8, zorder=3)
        _charts.label_rows(ax, shorten(order, 40))
        _charts.side_columns(ax, {"cells": [f"{len(members[group]):,}" for group in order]})
        ax.set(xlabel=axis_label(values), ylabel=wrap(groupby))
        _charts.caption(ax, note)
    return canvas.finish(show, return_fig)


def _outline(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return points from the least to the greatest value, and the half-width of a violin there."""
    if not np.ptp(values):
        return values[:1], np.array([0.45])
    counts, edges = np.histogram(values, 256)
    scott = values.std() * len(values) ** -0.2
    density = gaussian_filter1d(
        counts.astype(float), scott / (edges[1] - edges[0]), mode="constant"
    )
    return np.linspace(edges[0], edges[-1], len(density)), 0.45 * density / density.max()
