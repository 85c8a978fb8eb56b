"""One analysis against another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.text import Text
from scipy.optimize import linear_sum_assignment

from .. import get
from .._core.stats.basic import MAX_FDR
from .._store._registry import Kind
from .._utils._errors import InputError
from . import _charts, _choices, _colors
from ._canvas import Canvas, Drawn, size_of
from ._cells import RASTER_FROM
from ._keys import legend
from ._text import plain, shorten, wrap

_COLUMN = 1.04


def contrast(
    a: AnnData,
    b: AnnData,
    *,
    labels: Sequence[str] = ("a", "b"),
    kind: Kind = "signatures",
    names: str | Iterable[str] | None = None,
    n: int = 10,
    neighbors_key: str | None = None,
    max_fdr: float = MAX_FDR,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Plot each signature's C′ in one analysis against that in another.

    What lies off the diagonal shapes one set of cells more than the other. Only what was tested
    in both is shown.

    Parameters
    ----------
    a, b
        Analysed objects, such as two results of :func:`vision_sc.tl.focus`; `a` is on the x axis.
    labels
        What to call the two.
    kind, neighbors_key
        As in :func:`vision_sc.get.autocorr`.
    names, n
        The points to name. By default, the `n` hits farthest from the diagonal, on either side.
    max_fdr
        What counts as a hit.
    ax, show, return_fig
        As in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> options = {"embedding": "none", "n_null": 500}
    >>> ctrl = vs.tl.focus(adata, "condition == 'ctrl'", **options)
    >>> stim = vs.tl.focus(adata, "condition == 'stim'", **options)
    >>> vs.pl.contrast(ctrl, stim, labels=["ctrl", "stim"], show=False).get_xlabel()
    'C′ in ctrl'
    """
    if isinstance(labels, str) or len(labels) != 2:
        raise InputError(f"labels={labels!r} must be two names, such as ('ctrl', 'stim').")
    first, second = (get.autocorr(one, kind, neighbors_key=neighbors_key) for one in (a, b))
    points = pd.DataFrame({"x": first["c_prime"], "y": second["c_prime"]}).dropna()
    if points.empty:
        raise InputError(f"No {_choices.NOUNS[kind]} has a C′ in both. Analyse the same in each.")
    in_a, in_b = (table["fdr"][points.index] < max_fdr for table in (first, second))
    hits = points[in_a | in_b] if (in_a | in_b).any() else points
    gap = (hits["y"] - hits["x"]).sort_values(key=np.abs, ascending=False, kind="stable")
    farthest = hits.loc[gap.groupby(gap > 0).cumcount().sort_values(kind="stable").index]
    what = f"{_choices.NOUNS[kind]} tested in both"
    marked = _choices.top(farthest if names is None else points, names, n, what)
    side = max(24, _charts.extent(len(marked)))
    short = shorten(labels, 14)
    classes = [
        ("neither", ~in_a & ~in_b, "#bbbbbb", "o"),
        ("both", in_a & in_b, "black", "o"),
        (f"only {short[0]}", in_a & ~in_b, _colors.BLUE, "v"),
        (f"only {short[1]}", ~in_a & in_b, _colors.ORANGE, "^"),
    ]

    with Canvas(ax, size=(side, side)) as canvas:
        ax, entries = canvas.ax, []
        style = {"s": np.clip(9000 / len(points), 5, 30), "rasterized": len(points) > RASTER_FROM}
        for text, members, color, marker in classes:
            x, y = points[members].to_numpy().T
            ax.scatter(x, y, c=color, marker=marker, linewidths=0, **style)
            entries.append((_colors.dot(color, marker=marker), f"{text} ({members.sum():,})"))
        limits = min(points.min(axis=None), 0) - 0.03, max(points.max(axis=None), 0.1) + 0.03
        ax.plot(limits, limits, "--", color=_colors.GREY, linewidth=0.8, zorder=0)
        ax.set(xlim=limits, ylim=limits)
        ax.set(xlabel=wrap(f"C′ in {labels[0]}"), ylabel=wrap(f"C′ in {labels[1]}"))
        legend(ax, entries, title=f"FDR < {max_fdr:g} in", above=True)
        _name_points(ax, marked.sort_values("y"))
    return canvas.finish(show, return_fig)


def _name_points(ax: Axes, points: pd.DataFrame) -> None:
    """Name points, lowest first, in a column to the right, each as near its height as fits."""
    low, high = ax.get_ylim()
    xy = (points.to_numpy() - low) / (high - low)
    steps = np.arange(len(points)) * min(1.4 / size_of(ax)[1], 1 / len(points))
    free = xy[:, 1] - steps
    # Pushing labels apart upwards and downwards, and averaging the two, keeps them centred.
    spread = (np.maximum.accumulate(free) + np.minimum.accumulate(free[::-1])[::-1]) / 2
    heights = spread.clip(0, 1 - steps[-1]) + steps
    # The pairing with the least total length has no lines that cross.
    lengths = np.hypot(_COLUMN - xy[:, :1], heights - xy[:, 1:])
    heights = heights[linear_sum_assignment(lengths)[1]]
    line = {"arrowstyle": "-", "color": _colors.GREY, "linewidth": 0.5, "relpos": (0, 0.5)}
    place: dict[str, Any] = {
        "textcoords": ax.transAxes,
        "va": "center",
        "size": "small",
        "arrowprops": line,
    }
    texts: list[Text] = [
        ax.annotate(plain(label), tuple(at), (_COLUMN, height), **place)
        for label, at, height in zip(shorten(points.index), points.to_numpy(), heights, strict=True)
    ]
    _charts.shrink(texts, size_of(ax)[1] / len(points))
    ax.scatter(
        points["x"], points["y"], s=48, facecolors="none", edgecolors=_colors.DARK, linewidths=0.6
    )
