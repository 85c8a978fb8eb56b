"""Conditions, with one point per sample."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .. import get
from . import _charts, _choices, _colors
from ._canvas import Canvas, Drawn, em
from ._keys import legend
from ._text import shorten, small_number, wrap


def compare(
    adata: AnnData,
    name: str | None = None,
    condition: str | None = None,
    *,
    groups: str | Iterable[str] | None = None,
    max_fdr: float = 0.05,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Show one signature's mean score in each sample, by condition and group.

    Lines join the samples of a paired test, and dashes mark the means. Above is the FDR against
    the reference, or "n/a" where :func:`vision_sc.get.compare` gives a reason for having none.

    Parameters
    ----------
    name
        By default, the signature with the lowest p-value.
    condition
        The obs column that was compared. By default, the last one.
    groups
        By default all, or the 16 with the lowest p-values.
    max_fdr
        An FDR under it is in bold.
    ax, show, return_fig
        As in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.compare(adata, "condition", sample="donor", reference="ctrl")
    >>> vs.pl.compare(adata, "PROGRAM_0", show=False).get_ylabel()
    'Mean score per donor'
    """
    tests = get.compare(adata, condition)
    if name is None:
        name = tests["name"].iloc[tests["pval"].fillna(2).argmin()]
    means = get.sample_means(adata, name, condition)
    about, tests = means.attrs, tests[tests["name"] == name]
    merit = -tests.groupby("group", sort=False)["pval"].min()
    shown, note = _choices.choose_groups(merit, groups, "most changed", 16)
    levels = [about["reference"], *tests["condition"].unique()]
    colors = _colors.palette(adata, get.values(adata, about["condition"], "obs"))
    # Two conditions share one FDR, so they may stand closer.
    slot = 2.9 if len(levels) == 2 else 4.2
    width = max(_charts.extent(len(shown) * len(levels), slot), 5.0 * len(levels))
    shifts = np.arange(len(levels), dtype=float)
    if about["group"]:  # the conditions share their group's column
        shifts = (shifts - shifts.mean()) / (len(levels) + 0.5)
    shift, step = dict(zip(levels, shifts, strict=True)), shifts[1] - shifts[0]
    means = means[means["group"].isin(shown)]
    means = means.assign(x=_places(means, shown, shift, jitter=0.16 * step))

    with Canvas(ax, size=(width, 15)) as canvas:
        ax, tests = canvas.ax, tests[tests["group"].isin(shown)]
        for band in range(1, len(shown), 2):
            ax.axvspan(band - 0.5, band + 0.5, color=_colors.GREY, alpha=0.1, linewidth=0)
        ax.add_collection(LineCollection(_pairs(means, tests), color="#b0b0b0", linewidth=0.7))
        fill = [colors[level] for level in means["condition"]]
        ax.scatter(
            means["x"], means["score"], 22, fill, edgecolors="white", linewidths=0.4, zorder=3
        )
        centres = means.groupby(["group", "condition"], as_index=False)["score"].mean()
        x, reach = _places(centres, shown, shift), 0.3 * step
        ax.hlines(centres["score"], x - reach, x + reach, color="black", linewidth=1.4, zorder=4)

        title = "\n".join(filter(None, [wrap(name, max(int(1.5 * width), 30)), note]))
        ax.set_title(title, size="medium", pad=2.3 * em() * 72)
        ax.set_ylabel(wrap(f"Mean score per {about['sample']}", 26))
        if about["group"]:
            _charts.label_columns(ax, shorten(shown, 32))
            entries = zip(levels, shorten(levels, 32), strict=True)
            title = shorten([about["condition"]], 30)[0]
            legend(ax, [(_colors.dot(colors[level]), text) for level, text in entries], title=title)
        else:
            _charts.label_columns(ax, shorten(levels, 32))
        ax.set_xlabel(wrap(about["group"] or about["condition"]))

        x = _places(
            tests, shown, shift if len(levels) > 2 else dict.fromkeys(levels, shifts.mean())
        )
        texts = _charts.top_row(ax, "FDR", x, [small_number(fdr) for fdr in tests["fdr"]])
        for text, hit in zip(texts, tests["fdr"] < max_fdr, strict=True):
            text.set(weight="bold" if hit else "normal", color="black" if hit else _colors.DARK)
    return canvas.finish(show, return_fig)


def _places(
    table: pd.DataFrame, groups: list[str], shift: dict[str, float], jitter: float = 0
) -> np.ndarray:
    """Return each row's x. A sample has the same jitter in every group and condition."""
    x = pd.Index(groups).get_indexer(table["group"]) + table["condition"].map(shift).to_numpy(float)
    if jitter:
        x += jitter * (2 * (pd.factorize(table["sample"])[0] * 0.618 % 1) - 1)
    return np.asarray(x)


def _pairs(means: pd.DataFrame, tests: pd.DataFrame) -> list[np.ndarray]:
    """Return a segment from the reference to the condition for each sample of a paired test."""
    paired = tests.loc[tests["n_pairs"] > 0, ["group", "condition", "reference"]]
    baseline = means.rename(columns={"condition": "reference", "x": "x0", "score": "score0"})
    both = paired.merge(means).merge(baseline, on=["group", "reference", "sample"])
    return list(both[["x0", "score0", "x", "score"]].to_numpy(float).reshape(-1, 2, 2))
