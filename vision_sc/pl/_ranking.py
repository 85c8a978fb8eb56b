"""Plots of the test on a graph."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from anndata import AnnData
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .. import get
from .._core.stats.basic import MAX_FDR
from .._store._registry import Kind
from .._utils import _arguments, _call_cache
from .._utils._errors import InputError
from ..get._programs import one_per_program
from . import _charts, _choices
from ._canvas import PANEL, Canvas, Drawn
from ._choices import NOUNS, STATISTICS
from ._colors import BLUE, GREY, ORANGE, PALE, dot
from ._keys import legend
from ._text import probability, shorten, small_number, wrap


def autocorr(
    adata: AnnData,
    kind: Kind = "signatures",
    *,
    names: str | Iterable[str] | None = None,
    n: int = 20,
    by_program: bool | None = None,
    neighbors_key: str | None = None,
    max_fdr: float = MAX_FDR,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Rank signatures, genes, obs columns or proteins, hits first, with their FDR.

    A signature's bar is its concordance, or its C′ under the paper's test, and a tick shows what 5%
    of its random sets pass. Other numbers have their C′, and categorical obs columns Cramér's V.

    Parameters
    ----------
    kind, neighbors_key
        As in :func:`vision_sc.get.autocorr`.
    names, n
        What to show. By default, the `n` strongest.
    by_program
        Show only the strongest of the hits that one program drives, with that program and the
        number of others. By default, when there are more hits than `n`.
    max_fdr
        Bars at or above it are grey.
    ax, show, return_fig
        As in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.autocorr(adata, n_null=500)
    >>> len(vs.pl.autocorr(adata, n=10, show=False).patches)
    10
    """
    table = get.autocorr(adata, kind, neighbors_key=neighbors_key)
    tested = table.dropna(subset="pval")
    if tested.empty:
        raise InputError(f"No {NOUNS[kind]} could be tested. vs.get.autocorr gives the reasons.")
    if by_program is None:
        by_program = kind == "signatures" and tested["hit"].sum() > _arguments.count(n, "n")
    listed = table if names is not None else one_per_program(tested) if by_program else tested
    shown = _choices.top(listed, names, n, f"tested {NOUNS[kind]}")
    statistic = table.attrs["statistic"]
    cramers_v = shown.reindex(columns=["cramers_v"])["cramers_v"]
    hit, rows = shown["fdr"] < max_fdr, np.arange(len(shown))
    colors = np.where(hit, np.where(cramers_v.notna(), ORANGE, BLUE), PALE)
    meanings = {BLUE: f"FDR < {max_fdr:g}", PALE: "not significant"}
    if cramers_v.notna().any():
        meanings |= {BLUE: "numbers (C′)", ORANGE: "labels (V)"}
    entries: list[tuple[Artist, str]] = [
        (Patch(color=color), text) for color, text in meanings.items() if color in colors
    ]

    with Canvas(ax, size=(PANEL, _charts.extent(len(shown)))) as canvas:
        ax = canvas.ax
        ax.barh(rows, shown[statistic].fillna(cramers_v).fillna(0), height=0.72, color=colors)
        if kind == "signatures":
            with _call_cache.remembering():
                chance = [
                    np.quantile(get.null(adata, name, neighbors_key=neighbors_key), 0.95)
                    if np.isfinite(value)
                    else np.nan
                    for name, value in shown[statistic].items()
                ]
            ax.vlines(np.array(chance), rows - 0.42, rows + 0.42, color="black", linewidth=1.4)
            entries.append((dot("black", marker="|", mew=1.4, ms=9), "random, top 5%"))
        _charts.label_rows(ax, shorten(shown.index))
        beside = {"FDR": [small_number(fdr) for fdr in shown["fdr"]]}
        if statistic != "c_prime":
            beside["C′"] = [f"{value:z.2f}".replace("-", "−") for value in shown["c_prime"]]
        if "others" in shown and shown["program"].any():
            beside["More hits"] = [f"+{count:,}" if count else "" for count in shown["others"]]
            beside["Program"] = shorten(shown["program"], 32)
        _charts.side_columns(ax, beside)
        ax.set_xlabel("C′ or Cramér's V" if cramers_v.notna().any() else STATISTICS[statistic][0])
        count = f"{(tested['fdr'] < max_fdr).sum():,} of {len(tested):,} {NOUNS[kind]}s"
        legend(ax, entries, title=f"{count} at FDR < {max_fdr:g}", above=True)
    return canvas.finish(show, return_fig)


def null(
    adata: AnnData,
    name: str,
    *,
    neighbors_key: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Show a signature's concordance, or C′ under the paper's test, against its random sets'.

    Parameters
    ----------
    neighbors_key, ax, show, return_fig
        As in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.autocorr(adata, n_null=500)
    >>> vs.pl.null(adata, "PROGRAM_0", show=False).get_ylabel()
    'Random signatures'
    """
    random = get.null(adata, name, neighbors_key=neighbors_key)
    table = get.autocorr(adata, neighbors_key=neighbors_key)
    row, statistic = table.loc[name], table.attrs["statistic"]
    if np.isnan(row.c_prime):
        raise InputError(f"{name!r} was not tested, since it is {row.reason}. Name another.")
    with Canvas(ax, size=(PANEL + 4, 13)) as canvas:
        ax = canvas.ax
        ax.hist(random, bins=40, color=GREY)
        line = ax.axvline(row[statistic], color=ORANGE, linewidth=2)
        ax.set(xlabel=STATISTICS[statistic][0], ylabel="Random signatures")
        result = f"{STATISTICS[statistic][1]} = {row[statistic]:.2f}, {probability('p', row.pval)}"
        ax.set_title(f"{wrap(name, 36)}\n{result}, {probability('FDR', row.fdr)}", size="medium")
        others = f"{len(random):,} random sets\nof {row.n_genes:,} genes"
        legend(ax, [(line, "this signature"), (Patch(color=GREY), others)])
    return canvas.finish(show, return_fig)


def stability(
    adata: AnnData,
    *,
    neighbors_key: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Show how well the results at other numbers of neighbours agree with the stored ones.

    Parameters
    ----------
    neighbors_key, ax, show, return_fig
        As in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.autocorr(adata, n_null=500)
    >>> vs.tl.stability(adata, [10, 40])
    >>> len(vs.pl.stability(adata, show=False).lines)
    2
    """
    table = get.stability(adata, neighbors_key=neighbors_key)
    with Canvas(ax, size=(max(PANEL, _charts.extent(len(table), 4.5)), 13)) as canvas:
        ax = canvas.ax
        (ranks,) = ax.plot(table["spearman"].to_numpy(), "o-", color=BLUE)
        (hits,) = ax.plot(table["jaccard"].to_numpy(), "s--", color=ORANGE, fillstyle="none")
        _charts.label_columns(ax, [f"{k:,}\n({n:,})" for k, n in table["n_hits"].items()])
        ax.set_ylim(-1.05 if table["spearman"].min() < 0 else -0.03, 1.05)
        ax.set(xlabel="Neighbours (hits)", ylabel=f"Agreement with k = {table.attrs['k']:,}")
        legend(ax, [(ranks, "order of C′ (Spearman)"), (hits, "set of hits (Jaccard)")])
    return canvas.finish(show, return_fig)
