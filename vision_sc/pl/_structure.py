"""How signatures relate to each other and to the latent space."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.patches import Rectangle

from .. import get
from .._store._registry import Kind
from .._utils import _arguments
from .._utils._errors import InputError, NotFoundError
from . import _charts, _choices
from ._canvas import Canvas, Drawn
from ._text import shorten


def modules(
    adata: AnnData,
    *,
    n: int = 30,
    neighbors_key: str | None = None,
    cmap: str | Colormap | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Show the correlation of the hits' scores, module by module.

    Each module is a numbered box. The signature that it is named after is in bold, with the
    module's size. An arrow marks the members that run opposite to it.

    Parameters
    ----------
    n
        The number of signatures. The modules take turns to add their strongest members.
    cmap
        A diverging colour map.
    neighbors_key, ax, show, return_fig
        As in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.analyze(adata, signatures, n_null=500)
    >>> len(vs.pl.modules(adata, n=4, show=False).get_yticks())
    4
    """
    table = get.modules(adata, neighbors_key=neighbors_key)
    if table.empty:
        raise NotFoundError(
            "There are no modules, since no signature was a hit. See vs.pl.autocorr, or run "
            "vs.tl.modules with a higher max_fdr."
        )
    table["number"] = pd.factorize(table["module"])[0] + 1
    table["strength"] = table["concordance"].fillna(table["c_prime"])
    table["lead"] = table.index == table["module"]
    table = table.sort_values(["number", "lead", "strength"], ascending=[True, False, False])
    turn = table.groupby("number").cumcount().to_numpy()
    shown = table.iloc[np.sort(np.argsort(turn, kind="stable")[: _arguments.count(n, "n")])]
    shown = shown.iloc[np.lexsort((shown["opposite"], shown["number"]))]
    side = max(_charts.extent(len(shown)), 10)
    r = np.atleast_2d(np.corrcoef(get.scores(adata, shown.index).to_numpy(), rowvar=False))
    sizes, counts = table["number"].value_counts(), shown["number"].value_counts().sort_index()
    starts = counts.cumsum() - counts

    with Canvas(ax, size=(side, side)) as canvas:
        ax = canvas.ax
        _charts.heatmap(ax, pd.DataFrame(r), "Correlation of scores", cmap=cmap, limits=(-1, 1))
        labels, numbers = shorten(shown.index), [""] * len(shown)
        labels = [
            "↓ " * down + label for label, down in zip(labels, shown["opposite"], strict=True)
        ]
        for number, start in starts.items():
            labels[start] += f" ({sizes[number]:,})"
            numbers[start + (counts[number] - 1) // 2] = str(number)
            box = Rectangle((start - 0.5,) * 2, counts[number], counts[number], fill=False)
            ax.add_patch(box).set(edgecolor="black", linewidth=1.4, clip_on=False, zorder=3)
        gaps = starts.to_numpy()[1:] - 0.5
        for lines in (ax.hlines, ax.vlines):
            lines(gaps, -0.5, len(shown) - 0.5, color="white", linewidth=4, zorder=1)
        texts = _charts.label_rows(ax, labels)
        for start in starts:
            texts[start].set_fontweight("bold")
        _charts.label_columns(ax, numbers)
        ax.set_xlabel("Module")
        _charts.caption(
            ax,
            f"{len(shown)} of {len(table):,} hits, in {len(counts)} of {len(sizes):,} modules",
            "Bold: the lead (size of its module)",
            "↓: low where its lead is high" * bool(shown["opposite"].any()),
        )
    return canvas.finish(show, return_fig)


def components(
    adata: AnnData,
    kind: Kind = "signatures",
    *,
    names: str | Iterable[str] | None = None,
    n: int = 3,
    n_components: int = 10,
    cmap: str | Colormap | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Show what each latent component correlates with.

    Parameters
    ----------
    kind
        ``"signatures"``, ``"obs"`` or ``"proteins"``.
    names, n
        The rows. By default, the `n` with the highest absolute correlation for each component.
    n_components
        How many of the first components to show.
    cmap, ax, show, return_fig
        A diverging colour map; the rest as in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.components(adata)
    >>> vs.pl.components(adata, show=False).get_xticklabels()[0].get_text()
    'PC1'
    """
    table = get.components(adata, kind).iloc[:, : _arguments.count(n_components, "n_components")]
    if names is None:
        strength = table.abs().dropna(how="all")
        if strength.empty:
            raise InputError(f"No {_choices.NOUNS[kind]} has a correlation. Choose another kind.")
        best = [strength[column].nlargest(_arguments.count(n, "n")).index for column in strength]
        names = dict.fromkeys(name for some in best for name in some)
    shown = table.loc[_choices.named(names, table.index, _choices.NOUNS[kind])]
    size = _charts.extent(shown.shape[1], 1.8), _charts.extent(len(shown))
    with Canvas(ax, size=size) as canvas:
        _charts.heatmap(canvas.ax, shown, "Pearson correlation", cmap=cmap, limits=(-1, 1))
        _charts.label_table(canvas.ax, shown)
    return canvas.finish(show, return_fig)
