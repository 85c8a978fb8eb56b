"""The figure of a lineage tree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, to_rgba_array
from matplotlib.ticker import MaxNLocator

from .. import get
from .._store._keys import TREE
from .._utils import _arguments
from .._utils._errors import TooLargeError
from ..get._layouts import tree_layout
from ..get._values import ValueKind
from . import _colors
from ._canvas import PANEL, Canvas, Drawn
from ._cells import RASTER_FROM, draw_cells
from ._text import plain, shorten

#: In ems: the width of a strip, and the height of a colour bar.
_STRIP, _BAR = 1.8, 5.0
_MAX_STRIPS = 16


def tree(
    adata: AnnData,
    color: str | Sequence[str] = (),
    *,
    kind: ValueKind | None = None,
    neighbors_key: str = TREE,
    cmap: str | Colormap | None = None,
    vmin: float | str | None = None,
    vmax: float | str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Draw the tree of :func:`~vision_sc.pp.tree`, with strips of its leaves' values beside it.

    Parameters
    ----------
    color, kind
        Signatures, obs columns, proteins or genes, as :func:`~vision_sc.get.values` finds them,
        each in a strip.
    neighbors_key
        The tree's `key_added`.
    cmap, vmin, vmax
        The colour map, and its ends: numbers, or percentiles such as ``"p99"``.
    ax, show, return_fig
        The axes to draw on; whether to show or return the figure.

    Examples
    --------
    >>> adata = vs.datasets.simulate(400)[0][:6].copy()
    >>> adata.obs_names = list("abcdef")
    >>> vs.pp.tree(adata, "(((a,b),c),((d,e),f));")
    >>> ax = vs.pl.tree(adata, ["cell_type", "n_counts"], show=False)
    """
    places = tree_layout(adata, method="rectangular", key=neighbors_key)
    names = _arguments.listed(color)
    if len(names) > _MAX_STRIPS:
        raise TooLargeError(f"{len(names):,} strips cannot be read. Draw at most {_MAX_STRIPS}.")
    leaves = np.argsort(places.cells[:, 1])[: np.isfinite(places.cells[:, 1]).sum()]
    columns = [get.values(adata, name, kind).iloc[leaves] for name in names]
    heights = np.array([_key_height(values) for values in columns])
    width, height = PANEL + _STRIP * len(names), max(1.4 * PANEL, (heights + 2).sum())
    with Canvas(ax, size=(width, height)) as canvas:
        ax = canvas.ax

        # One broken line draws many times faster than a collection of segments.
        x, y = np.insert(places.segments, 2, np.nan, axis=1).reshape(-1, 2).T
        thickness = np.clip(150 / len(leaves), 0.3, 1)
        ax.plot(x, y, color="0.2", linewidth=thickness, rasterized=len(leaves) > RASTER_FROM)
        depth = np.nanmax(x) or 1.0
        step, bottom = depth * _STRIP / PANEL, len(leaves) - 0.5
        lefts = depth + step * (0.25 + np.arange(len(names) + 1))
        floors = height + 2 - np.cumsum(heights + 2)
        labels = shorten(names, 30)
        for values, label, left, floor, tall in zip(
            columns, labels, lefts, floors, heights, strict=False
        ):
            key = ax.inset_axes((0, floor / height, 1, tall / height))
            colors = _draw_key(key, adata, values, label, cmap=cmap, vmin=vmin, vmax=vmax)
            ax.imshow(
                colors[:, None], extent=(left, left + 0.9 * step, bottom, -0.5), aspect="auto"
            )
            ax.text(
                left + 0.45 * step,
                1.01,
                plain(label),
                transform=ax.get_xaxis_transform(),
                rotation=90,
                ha="center",
                va="bottom",
                fontsize="small",
            )

        ax.set_xticks([t for t in MaxNLocator(5).tick_values(0, depth) if t <= depth])
        ax.set(
            xlim=(-0.02 * depth, lefts[-1]), ylim=(bottom, -0.5), xlabel="Distance from the root"
        )
        ax.set_yticks([])
        ax.spines["left"].set_visible(False)
        ax.spines["bottom"].set_bounds(0, depth)
    return canvas.finish(show, return_fig)


def _key_height(values: pd.Series) -> float:
    return (
        _BAR if _colors.is_numeric(values) else 1.15 * (min(values.nunique(dropna=False), 12) + 1)
    )


def _draw_key(ax: Axes, adata: AnnData, values: pd.Series, label: str, **scale: Any) -> Any:
    """Draw the colour bar or legend that a map of `values` would have, and return their colours."""
    ax.set_axis_off()
    dots = draw_cells(ax, np.zeros((len(values), 2)), values, adata=adata, label=label, **scale)
    dots.set_visible(False)
    if _colors.is_numeric(values):
        ax.child_axes[0].yaxis.label.set(rotation=0, ha="left", va="center")
        return dots.to_rgba(np.ma.masked_invalid(values.to_numpy(np.float64, na_value=np.nan)))
    palette = to_rgba_array([*_colors.palette(adata, values).values(), _colors.PALE])
    return palette[_colors.categories(values).codes]
