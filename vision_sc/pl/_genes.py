"""The genes that carry a signature."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import Colormap

from .. import get
from .._utils import _arguments
from . import _charts, _choices
from ._canvas import Canvas, Drawn
from ._colors import BLUE, ORANGE
from ._text import shorten, wrap

_BARS = 14.0


def importance(
    adata: AnnData,
    name: str,
    groupby: str | None = None,
    *,
    n: int = 20,
    groups: str | Iterable[str] | None = None,
    cmap: str | Colormap | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Rank a signature's genes by importance, beside their expression in each group.

    Parameters
    ----------
    groupby
        An obs column. It adds a heat map of each gene's mean in each group, in standard
        deviations from its mean over all cells.
    n
        The number of genes.
    groups
        By default all, or the 40 largest.
    cmap, ax, show, return_fig
        A diverging colour map; the rest as in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.importance(adata)
    >>> bars, heat_map = vs.pl.importance(adata, "PROGRAM_0", "condition", n=5, show=False)
    >>> len(bars.patches)
    5
    """
    every = get.importance(adata, name)
    shown = every.head(_arguments.count(n, "n"))
    height = _charts.extent(len(shown))
    genes = get.genes(adata, name).query("used")
    down = shown.index.isin(genes.loc[genes["sign"] < 0, "symbol"])
    labels, signed = shorten(shown.index, 32), (genes["sign"] < 0).any()
    if signed:
        labels = [f"{label} {'↓' if low else '↑'}" for label, low in zip(labels, down, strict=True)]
    widths, note = [_BARS], ""
    if groupby is not None:
        members, note = _choices.cells_by_group(adata, groupby, groups)
        widths.append(_charts.extent(len(members), 1.8))

    with Canvas(ax, size=(sum(widths) + len(widths) - 1, height)) as canvas:
        bars = canvas.ax
        if groupby is not None:
            bars, side = canvas.split(widths)
            expression = get.expression(adata, shown.index)[shown.index].to_numpy(np.float64)
            mean, spread = expression.mean(axis=0), expression.std(axis=0)
            means = np.array([expression[cells].mean(axis=0) for cells in members.values()])
            z = pd.DataFrame(((means - mean) / np.where(spread > 0, spread, 1)).T)
            _charts.heatmap(side, z, "Mean z-score", cmap=cmap, limits=(-2, 2))
            _charts.label_columns(side, shorten(members, 32))
            side.set(ylim=(len(shown) - 0.5, -0.5), yticks=[], xlabel=wrap(groupby))
        bars.barh(range(len(shown)), shown, height=0.72, color=np.where(down, BLUE, ORANGE))
        for label in _charts.label_rows(bars, labels):
            label.set_fontstyle("italic")
        bars.set_xlabel("Importance" + "\n↑ up gene, ↓ down gene" * bool(signed))
        count = f"Top {len(shown)} of {len(every):,} genes" + (f". {note}" if note else "")
        title = wrap(name, int(1.5 * sum(widths)) + 10)
        canvas.ax.set_title(f"{title}\n{count}", size="medium", loc="left")
    return canvas.finish(show, return_fig)
