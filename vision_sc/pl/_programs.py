"""The programs, and the correlations that they were cut from."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.patches import Rectangle

from .. import get
from .._utils import _call_cache
from .._utils._errors import NotFoundError
from . import _charts, _choices, _colors
from ._canvas import Canvas, Drawn
from ._keys import colorbar
from ._text import shorten


def programs(
    adata: AnnData,
    names: str | Iterable[str] | None = None,
    *,
    n: int = 20,
    cmap: str | Colormap | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Show the local correlations of the programs' heaviest genes, with a box on each program.

    Programs that are alike stand side by side. Each row gives a program's number, which is its
    rank, with its name and its number of genes. :func:`signature` draws their scores on a map.

    Parameters
    ----------
    names, n
        The programs. By default, the `n` strongest.
    cmap, ax, show, return_fig
        A diverging colour map; the rest as in :func:`signature`.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.tl.programs(adata)
    >>> len(vs.pl.programs(adata, n=4, show=False).patches)
    4
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    with _call_cache.remembering():
        sizes = get.programs(adata)["program"].value_counts(sort=False).to_frame("n_genes")
        table = get.local_correlation(adata)
    if sizes.empty:
        raise NotFoundError(
            "No program was found. vs.get.autocorr(adata, 'genes') lists the genes with a pattern."
        )
    counts = np.array(list(table.attrs["sizes"].values()))
    sizes = sizes.assign(number=np.arange(len(sizes)), count=counts, first=counts.cumsum() - counts)
    shown = _choices.top(sizes, names, n, "program")
    side, r = max(_charts.extent(len(shown)), 12), table.to_numpy()
    rows = [first + np.arange(count) for first, count in shown[["first", "count"]].to_numpy()]
    if names is None and len(shown) > 2:
        between = np.array([[r[np.ix_(a, b)].mean() for b in rows] for a in rows])
        distances = 1 - between[np.triu_indices(len(rows), 1)]
        order = leaves_list(linkage(distances, "average", optimal_ordering=True))
        shown, rows = shown.iloc[order], [rows[i] for i in order]
    # Each program takes one unit of each axis, however many genes it shows.
    edges = np.concatenate([[0], np.cumsum(np.repeat(1 / shown["count"], shown["count"]))]) - 0.5
    genes = np.concatenate(rows)

    with Canvas(ax, size=(side, side)) as canvas:
        ax, colors, values = canvas.ax, _colors.diverging(cmap), r[np.ix_(genes, genes)]
        mesh = ax.pcolormesh(edges, edges, values, cmap=colors, vmin=-1, vmax=1, rasterized=True)
        colorbar(ax, mesh, "Local correlation", ticks=[-1, 0, 1])
        ax.spines[:].set_visible(False)
        for place in range(len(shown)):
            box = Rectangle((place - 0.5,) * 2, 1, 1, fill=False, edgecolor="black")
            ax.add_patch(box).set(linewidth=1.2, clip_on=False)
        numbers = [str(number + 1) for number in shown["number"]]
        parts = zip(shorten(shown.index, 48), shown["n_genes"], numbers, strict=True)
        _charts.label_rows(ax, [f"{name} ({size:,})  {number}" for name, size, number in parts])
        _charts.label_columns(ax, numbers)
        ax.set_xlabel("Program")
        most = shown["count"].max()
        _charts.caption(ax, f"{len(shown)} of {len(sizes):,} programs, up to {most} genes of each")
    return canvas.finish(show, return_fig)
