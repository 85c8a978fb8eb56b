"""Conditions: an overview of the effects, and one point per sample."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap

from .. import get
from .._store._registry import Kind
from .._utils import _arguments
from .._utils._errors import InputError
from ..get._library import all_scores
from ..get._programs import current
from ..get._values import unit_of
from . import _charts, _choices, _colors
from ._canvas import PANEL, Canvas, Drawn
from ._keys import legend
from ._text import probability, shorten, small_number, wrap

#: Unless groups are named, the samples take at most so many rows, or lines for a slope.
_USUAL_ROWS, _USUAL_LINES = 32, 6


def compare(
    adata: AnnData,
    name: str | None = None,
    condition: str | None = None,
    *,
    kind: Kind | None = None,
    reference: str | None = None,
    names: str | Iterable[str] | None = None,
    n: int = 25,
    groups: str | Iterable[str] | None = None,
    max_fdr: float = 0.05,
    cmap: str | Colormap | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Show which signatures change in which groups, or the samples behind one signature.

    Without a `name`, the effect is a colour and hits are dots. Proteins and obs columns have no
    common unit, and show ``effect_std``.

    With a `name`, each sample is a point. Lines join the samples of a paired test, and dashes mark
    the means. Beside them are the effect and its FDRs, bold for a hit, or "n/a" where
    :func:`vision_sc.get.compare` gives a reason. A numeric condition gets a line with the fitted
    slope. The points are not adjusted for covariates, and the effects are.

    Parameters
    ----------
    name
        A signature, a program, or another variable that was compared.
    condition, kind, reference
        As in :func:`vision_sc.get.compare`. The `kind` is by default that of `name`, or signatures.
    names, n
        The rows of the overview. By default `n`, taken in turn from the top of each column.
    groups
        By default all that were tested, or as many of the most changed as can be read.
    max_fdr
        A hit has ``fdr`` under it, and ``fdr_random`` too if it has one.
    cmap, ax, show, return_fig
        A diverging colour map for the overview; the rest as in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.compare(adata, "condition", sample="donor", within="cell_type", reference="ctrl")
    >>> len(vs.pl.compare(adata, n=10, show=False).get_yticks())
    10
    >>> vs.pl.compare(adata, "PROGRAM_0", show=False).get_xlabel()
    'Pseudobulk z-score per donor'
    """
    kind = kind or ("signatures" if name is None else get.values(adata, name).attrs["kind"])
    if kind == "signatures" and name in (current(adata) or {}).get("names", ()):
        scores = all_scores(adata)
        kind = "signatures" if scores and name in scores.library.scored else "programs"
    tests = get.compare(adata, condition, kind, reference=reference, max_fdr=max_fdr)
    if name is None:
        canvas = _overview(tests, kind, unit_of(adata, kind), names, n, groups, max_fdr, cmap, ax)
        return canvas.finish(show, return_fig)
    points = get.sample_means(adata, name, condition, kind=kind, reference=reference).dropna()
    about, tests = points.attrs, tests[tests["name"] == name]
    most = _USUAL_LINES if about["slope"] else max(1, _USUAL_ROWS // len(_levels(tests)))
    shown, note = _most_changed(tests[tests["group"].isin(points["group"])], groups, most)
    points, tests = (table[table["group"].isin(shown)] for table in (points, tests))
    value = unit_of(adata, kind) or "value"
    value = f"{'Pseudobulk' if tests['method'].iloc[0] == 'pseudobulk' else 'Mean'} {value}"
    label = wrap(f"{value} per {about['sample']}", 36)
    height = 16 if about["slope"] else max(_charts.extent(len(shown) * len(_levels(tests)), 1.2), 9)
    with Canvas(ax, size=(PANEL, height)) as canvas:
        (_slopes if about["slope"] else _rows)(canvas.ax, adata, points, tests, shown, label)
        _charts.caption(canvas.ax, *shorten([name], 34), *_described(tests), note)
    return canvas.finish(show, return_fig)


def _overview(
    tests: pd.DataFrame,
    kind: Kind,
    unit: str,
    names: str | Iterable[str] | None,
    n: int,
    groups: str | Iterable[str] | None,
    max_fdr: float,
    cmap: str | Colormap | None,
    ax: Axes | None,
) -> Canvas:
    about, levels, tested = tests.attrs, _levels(tests)[1:], tests.dropna(subset="effect")
    if tested.empty:
        raise InputError(f"Nothing could be tested: {tests['reason'].iloc[0]}.")
    most = max(1, _choices.USUAL_GROUPS // len(levels))
    shown, note = _most_changed(tested if groups is None else tests, groups, most)
    if groups is None and (n_untested := tests["group"].nunique() - tested["group"].nunique()):
        note = f"{note}\n" * bool(note) + f"Not shown: {n_untested} of the groups had no test"
    tests = tests[tests["group"].isin(shown)]
    if names is None:
        place = tests.groupby(["group", "condition"]).cumcount()
        best = tests["name"].iloc[np.lexsort((tests["pval"], place, ~tests["hit"]))]
        rows = list(best.unique()[: _arguments.count(n, "n")])
    else:
        rows = _choices.named(names, tests["name"].unique(), f"compared {_choices.NOUNS[kind]}")

    field = "effect_std" if kind in ("obs", "proteins") else "effect"
    wide = tests[tests["name"].isin(rows)].set_index(["name", "group", "condition"])
    columns = [(group, level) for group in shown for level in levels]
    effects = wide[field].unstack(["group", "condition"]).reindex(index=rows, columns=columns)
    if names is None:
        effects = effects.loc[effects.mean(axis=1).sort_values(ascending=False).index]
    hit = wide["hit"].unstack(["group", "condition"]).reindex_like(effects).eq(True).to_numpy()
    effects.columns = [
        level if not about["within"] else group if len(levels) == 1 else f"{group}: {level}"
        for group, level in columns
    ]
    # One or two signatures often change ten times as much as the rest, and would bleach them.
    limit = float(f"{np.quantile(np.nan_to_num(effects.abs().max(axis=1)), 0.9):.2g}") or 1.0

    size = max(_charts.extent(len(columns), 1.8), 8), max(_charts.extent(len(rows)), 6)
    with Canvas(ax, size=size) as canvas:
        label = "Standardised effect" if field == "effect_std" else f"Effect on the {unit}"
        _charts.heatmap(canvas.ax, effects, label, cmap=cmap, limits=(-limit, limit))
        y, x = np.nonzero(hit)
        dark = np.abs(effects.to_numpy()[y, x]) > 0.6 * limit
        canvas.ax.scatter(x, y, s=14, c=np.where(dark, "white", "black"), linewidths=0)
        _charts.label_table(canvas.ax, effects)
        canvas.ax.set_xlabel(wrap(about["within"] or about["condition"]))
        test = f"FDR < {max_fdr:g}"
        test += ", also against random sets" * bool(tests["fdr_random"].notna().any())
        marks = f"Dots: {test}" if hit.any() else f"None has {test}"
        _charts.caption(canvas.ax, *_described(tests), marks, note)
    return canvas


def _rows(
    ax: Axes,
    adata: AnnData,
    points: pd.DataFrame,
    tests: pd.DataFrame,
    shown: list[str],
    label: str,
) -> None:
    """Draw a row of samples for each group and condition."""
    about, levels = points.attrs, _levels(tests)
    rows = pd.MultiIndex.from_product([shown, levels], names=["group", "condition"])
    row = rows.get_indexer(pd.MultiIndex.from_frame(points[["group", "condition"]]))
    # A donor has the same offset in every row, so that its lines have no slope of their own.
    points = points.assign(y=row + 0.4 * (pd.factorize(points["sample"])[0] * 0.618 % 1 - 0.5))
    colors = _colors.palette(adata, get.values(adata, about["condition"], "obs"))

    for first in range(len(levels), len(rows), 2 * len(levels)):
        ax.axhspan(first - 0.5, first + len(levels) - 0.5, color=_colors.GREY, alpha=0.1, lw=0)
    ax.add_collection(LineCollection(_pairs(points, tests), color="#b0b0b0", linewidth=0.7))
    fill = [colors[level] for level in points["condition"]]
    ax.scatter(points["score"], points["y"], 22, fill, edgecolors="white", linewidths=0.4, zorder=3)
    means = points["score"].groupby(row).mean()
    ax.vlines(means, means.index - 0.4, means.index + 0.4, color="black", linewidth=1.4, zorder=4)
    ax.set_xlabel(label)

    # Each row says its condition, so that the figure needs no legend.
    sides = shorten(levels, 24)
    heads = [f"{group}   " * bool(about["within"]) for group in shorten(shown, 32)]
    _charts.label_rows(
        ax, [head * (not i) + side for head in heads for i, side in enumerate(sides)]
    )
    tests = tests.set_index(["group", "condition"]).reindex(rows)
    table = {
        "Effect": ["n/a" if np.isnan(effect) else f"{effect:+.3g}" for effect in tests["effect"]],
        "FDR": list(map(small_number, tests["fdr"])),
    }
    if tests["fdr_random"].notna().any():
        table["FDR against\nrandom sets"] = list(map(small_number, tests["fdr_random"]))
    blank = tests["name"].isna()
    table = {heading: list(np.where(blank, "", entries)) for heading, entries in table.items()}
    for text, hit in zip(_charts.side_columns(ax, table), tests["hit"].eq(True), strict=True):
        text.set(weight="bold" if hit else "normal")


def _slopes(
    ax: Axes,
    adata: AnnData,
    points: pd.DataFrame,
    tests: pd.DataFrame,
    shown: list[str],
    label: str,
) -> None:
    """Draw the samples against a numeric condition, and each group's slope through their mean."""
    about, tests, entries = points.attrs, tests.set_index("group"), []
    colors = {"all": _colors.BLUE}
    if about["within"]:
        colors = _colors.palette(adata, get.values(adata, about["within"], "obs"))
    for group, short in zip(shown, shorten(shown, 32), strict=True):
        own, test = points[points["group"] == group], tests.loc[group]
        x, y = own["condition"], own["score"]
        ax.scatter(x, y, 22, colors[group], edgecolors="white", linewidths=0.4, zorder=3)
        ends = np.array([x.min(), x.max()])
        line = y.mean() + test["effect"] * (ends - x.mean())
        ax.plot(ends, line, color=colors[group], linestyle="-" if test["hit"] else ":")
        text = f"{short}: " * bool(about["within"]) + probability("FDR", test["fdr"])
        if not np.isnan(test["fdr_random"]):
            text += f"\n{small_number(test['fdr_random'])} against random sets"
        entries.append((_colors.dot(colors[group]), text))
    legend(ax, entries, title="Solid lines are hits")
    ax.set(xlabel=wrap(about["condition"]), ylabel=label)


def _levels(tests: pd.DataFrame) -> list[str]:
    return [tests["reference"].iloc[0], *tests["condition"].unique()]


def _most_changed(
    tests: pd.DataFrame, groups: str | Iterable[str] | None, most: int
) -> tuple[list[str], str]:
    merit = -tests.groupby("group", sort=False)["pval"].min()
    return _choices.choose_groups(merit, groups, "most changed", most)


def _described(tests: pd.DataFrame) -> list[str]:
    """Return lines that name both sides, and the covariates."""
    about, (reference, *levels) = tests.attrs, shorten(_levels(tests), 20)
    column = shorten([about["condition"]], 20)[0]
    sides = f"{levels[0] if len(levels) == 1 else f'Each {column}'} against {reference}"
    adjusted = shorten([", ".join(about["covariates"])], 32)[0]
    return [
        f"{sides}, per unit" if about["slope"] else sides,
        f"Adjusted for {adjusted}" * bool(adjusted),
    ]


def _pairs(points: pd.DataFrame, tests: pd.DataFrame) -> list[np.ndarray]:
    """Return a segment from the reference to the condition for each sample of a paired test."""
    paired = tests.loc[tests["n_pairs"] > 0, ["group", "condition", "reference"]]
    baseline = points.rename(columns={"condition": "reference", "y": "y0", "score": "score0"})
    both = paired.merge(points).merge(baseline, on=["group", "reference", "sample"])
    return list(both[["score0", "y0", "score", "y"]].to_numpy(float).reshape(-1, 2, 2))
