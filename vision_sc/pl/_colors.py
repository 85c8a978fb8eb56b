"""Colours that readers with colour blindness can tell apart, unless the user has chosen others."""

from __future__ import annotations

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.colors import Colormap, ListedColormap, to_hex
from matplotlib.lines import Line2D

from .._utils._errors import not_found

BLUE, ORANGE = "#0072b2", "#d55e00"
DARK, GREY, PALE = "#555555", "#8c8c8c", "#d9d9d9"

# Okabe and Ito's palette, and then mostly colours from Paul Tol's muted and light schemes.
PALETTE = (
    *(BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", ORANGE, "#f0e442", "#332288"),
    *("#882255", "#999933", "#777777", "#8c510a", "#aa4499", "#117733", "#ffaabb", "#ddcc77"),
    *("#99ddff", "#cc6677", "#bbcc33", "#ee8866"),
)


def categories(values: pd.Series) -> pd.Categorical:
    """Return labels as a categorical, in the user's order if they have one."""
    return values.astype("category").array


def is_numeric(values: pd.Series) -> bool:
    """Say whether `values` are measurements, and not labels."""
    return bool(values.dtype.kind in "fiu")


def palette(adata: AnnData | None, values: pd.Series) -> dict[str, str]:
    """Return each label's colour: from ``uns["<name>_colors"]``, rcParams, or our own."""
    labels = [str(label) for label in categories(values).categories]
    stored = () if adata is None else adata.uns.get(f"{values.name}_colors", ())
    cycle = mpl.rcParams["axes.prop_cycle"]
    chosen = () if cycle == mpl.rcParamsDefault["axes.prop_cycle"] else cycle.by_key().get("color")
    spread = mpl.colormaps["turbo"](np.arange(len(labels)) * 0.618 % 1)
    colors = next(
        some for some in (stored, chosen or (), PALETTE, spread) if len(some) >= len(labels)
    )
    return {label: to_hex(color) for label, color in zip(labels, colors, strict=False)}


def colormap(cmap: str | Colormap | None) -> Colormap:
    """Return a colour map, by default that of rcParams, which draws missing values pale grey."""
    if isinstance(cmap, str) and cmap not in mpl.colormaps:
        raise not_found("colour map", cmap, mpl.colormaps)
    return mpl.colormaps.get_cmap(cmap or mpl.rcParams["image.cmap"]).with_extremes(bad=PALE)


def diverging(cmap: str | Colormap | None) -> Colormap:
    """Return a colour map, by default blue to red, with ends light enough for black marks."""
    ours = ListedColormap(mpl.colormaps["RdBu_r"](np.linspace(0.08, 0.92, 255)))
    return colormap(ours if cmap is None else cmap)


def dot(color: str, **style: Any) -> Line2D:
    """Return a legend's handle for dots of one colour."""
    style.setdefault("marker", "o")
    return Line2D([], [], color=color, linestyle="none", **style)
