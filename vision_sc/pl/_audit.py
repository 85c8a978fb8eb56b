"""The audit of the hits."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import cycle

import numpy as np
from anndata import AnnData
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .. import get
from . import _charts, _choices, _colors
from ._canvas import PANEL, Canvas, Drawn
from ._keys import legend
from ._text import shorten

_WITHIN = "c_prime_within_"


def audit(
    adata: AnnData,
    names: str | Iterable[str] | None = None,
    *,
    n: int = 20,
    neighbors_key: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Show what is left of each signature's C′ under each check of :func:`vision_sc.tl.audit`.

    A sound hit keeps its C′ without depth and without its top gene (filled marks near the end of
    the bar), and loses it when shuffled within a batch (open marks near zero). Beside the bars
    are the share of genes found, the top gene and its share of the score's variance, the rank
    correlation with depth, and the flags.

    Parameters
    ----------
    names, n
        Audited signatures. By default, the first `n`.
    neighbors_key, ax, show, return_fig
        As in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.analyze(adata, signatures, within="donor", n_null=500)
    >>> len(vs.pl.audit(adata, n=3, show=False).patches)
    3
    """
    table = get.audit(adata, neighbors_key=neighbors_key)
    shown = _choices.top(table, names, n, "audited signature")
    checks = {"c_prime_no_depth": "without depth", "c_prime_no_top_gene": "without top gene"}
    for column in table.columns[table.columns.str.startswith(_WITHIN)]:
        checks[column] = f"shuffled within {shorten([column.removeprefix(_WITHIN)], 20)[0]}"
    rows = np.arange(len(shown))
    styles = zip(cycle("oDs^vP"), cycle(_colors.PALETTE), np.linspace(-0.2, 0.2, len(checks)))

    with Canvas(ax, size=(PANEL + 4, _charts.extent(len(shown), 1.8))) as canvas:
        ax = canvas.ax
        ax.barh(rows, shown["c_prime"], height=0.8, color=_colors.PALE)
        entries: list[tuple[Artist, str]] = [(Patch(color=_colors.PALE), "as scored")]
        for (column, meaning), (marker, color, shift) in zip(checks.items(), styles, strict=True):
            (marks,) = ax.plot(shown[column], rows + shift, marker, color=color, markersize=5)
            marks.set_fillstyle("none" if column.startswith(_WITHIN) else "full")
            entries.append((marks, meaning))
        ax.use_sticky_edges = False  # or marks at zero would be cut in half
        ax.set_xlabel("Autocorrelation (C′)")
        _charts.label_rows(ax, shorten(shown.index))
        legend(ax, entries, above=True)
        columns = {
            "genes\nfound": [f"{share:.0%}" for share in shown["coverage"]],
            "top\ngene": shorten(shown["top_gene"], 20),
            "its\nshare": [f"{share:.0%}" for share in shown["top_gene_share"]],
            "depth\ncorr.": [f"{r:+.2f}".replace("-", "−") for r in shown["depth_correlation"]],
            "flags": [flags or "–" for flags in shown["flags"]],
        }
        for text, flags in zip(_charts.side_columns(ax, columns), shown["flags"], strict=True):
            text.set_color(_colors.ORANGE if flags else _colors.GREY)
    return canvas.finish(show, return_fig)
