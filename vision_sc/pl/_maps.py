"""Plots with one dot per cell."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import Colormap

from .. import get
from .._utils._errors import InputError, NotFoundError, StaleError, TooLargeError
from ..get._library import all_scores
from ..get._programs import current
from ..get._values import ValueKind
from . import _charts, _choices, _colors
from ._canvas import MAX_PANELS, PANEL, Canvas, Drawn
from ._cells import draw_cells
from ._text import axis_label, probability, shorten, unit, wrap
from ._tissue import draw_slide


def signature(
    adata: AnnData,
    names: str | Iterable[str] | None = None,
    *,
    kind: ValueKind | None = None,
    basis: str | None = None,
    library_id: str | Iterable[str] | None = None,
    neighbors_key: str | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | str | None = None,
    vmax: float | str | None = None,
    size: float | None = None,
    ncols: int = 4,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Colour a map of the cells by signatures, titled with C′ and FDR where they were tested.

    Parameters
    ----------
    names
        Signatures, and also programs, obs columns, proteins or genes. By default, the four with the
        highest C′.
    kind
        Where to look for the names, as in :func:`vision_sc.get.values`.
    basis
        The map, as in :func:`vision_sc.get.embedding`. Tissue gets a panel for each slide, over its
        image, with one colour scale.
    library_id
        Draw only these slides.
    neighbors_key
        The graph whose results are in the titles. By default, the last one tested.
    cmap
        By default, ``rcParams["image.cmap"]``.
    vmin, vmax
        The ends of the colour scale: numbers, or percentiles such as ``"p99"``. By default the
        2nd and 98th percentiles, so that a few cells cannot wash out the rest.
    size, ncols
        The area of a dot in square points; the number of panels in a row.
    ax
        Axes to draw in, one per panel. By default, a new figure as large as its labels need.
    show
        Whether to show the figure, or else return its axes. By default a new figure follows
        scanpy's ``settings.autoshow``, and one that came with `ax` is not shown.
    return_fig
        Return the figure, and do not show it.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> len(vs.pl.signature(adata, ["PROGRAM_0", "cell_type"], show=False))
    2
    """
    points = get.embedding(adata, basis)
    if names is None:
        names, kind = _strongest(adata, kind, neighbors_key)
    names = _choices.some_names(names)
    slides = get.slides(adata, basis)
    if library_id is not None:
        wanted = _choices.named(library_id, [slide.name for slide in slides], "slide")
        slides = [slide for slide in slides if slide.name in wanted]
    n_each = max(1, len(slides))
    if len(names) * n_each > MAX_PANELS and n_each > 1:
        raise TooLargeError(
            f"{len(names)} names on {n_each} slides need over {MAX_PANELS} panels. Give fewer "
            "names, or choose slides with library_id=."
        )
    style: dict[str, Any] = {"cmap": cmap, "vmin": vmin, "vmax": vmax, "size": size, "adata": adata}
    ncols = n_each if 1 < n_each <= 2 * ncols and len(names) > 1 else ncols
    with Canvas(ax, len(names) * n_each, ncols=ncols) as canvas:
        panels = iter(canvas.axes)
        for name in names:
            values = get.values(adata, name, kind)
            result = _result(adata, name, values.attrs["kind"], neighbors_key)
            title, style["label"] = wrap(name) + result, unit(values)
            for slide in slides:
                panel = next(panels)
                draw_slide(panel, slide, points, values, key=slide is slides[-1], **style)
                heading = title + "\n" if slide is slides[0] else ""
                panel.set_title(
                    (heading + wrap(slide.name) * bool(slide.columns)).strip(), size="medium"
                )
            if not slides:
                panel = next(panels)
                draw_cells(panel, points, values, **style)
                panel.set_title(title, size="medium")
                x, y = map(wrap, points.columns)
                panel.set(xticks=[], yticks=[], xlabel=x, ylabel=y)
    return canvas.finish(show, return_fig)


def _strongest(
    adata: AnnData, kind: ValueKind | None, neighbors_key: str | None
) -> tuple[pd.Index, ValueKind]:
    """Return the names to draw by default, and their kind: programs if nothing was scored."""
    if kind == "programs" or (kind is None and all_scores(adata) is None and current(adata)):
        return get.program_scores(adata).columns[:4], "programs"
    kind = kind or "signatures"
    return get.autocorr(adata, kind, neighbors_key=neighbors_key).index[:4], kind


def _result(adata: AnnData, name: str, kind: ValueKind, neighbors_key: str | None) -> str:
    """Return the line of a title that gives the test's result, if there is one."""
    if kind == "genes":
        return ""
    if kind == "programs":
        found = current(adata)
        return f"\nC′ = {found['c_prime'][found['names'] == name][0]:.2f}" if found else ""
    try:
        table = get.autocorr(adata, kind, neighbors_key=neighbors_key)
    except (NotFoundError, StaleError):
        if neighbors_key is not None and kind == "signatures":
            raise
        return ""
    if name not in table.index or np.isnan(table.loc[name, "fdr"]):
        return ""
    row = table.loc[name]
    effects = {"concordance": "concordance", "c_prime": "C′", "cramers_v": "V"}
    column = row.reindex(effects).first_valid_index()
    effect = f"{effects[column]} = {row[column]:.2f}"
    between = "\n" if column == "concordance" else ", "  # one line would be wider than the panel
    return f"\n{effect}{between}{probability('FDR', row.fdr)}"


def scatter(
    adata: AnnData,
    x: str,
    y: str,
    *,
    color: str | None = None,
    x_kind: ValueKind | None = None,
    y_kind: ValueKind | None = None,
    color_kind: ValueKind | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | str | None = None,
    vmax: float | str | None = None,
    size: float | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    return_fig: bool = False,
) -> Drawn:
    """Plot any signature, gene, protein or obs column against any other.

    Two numbers are titled with their rank correlation. Labels become strips of jittered dots.

    Parameters
    ----------
    x, y, color
        Names, as :func:`vision_sc.get.values` takes them.
    x_kind, y_kind, color_kind
        Where to look for each, for a name such as CD14 that is both a protein and a gene.
    cmap, vmin, vmax, size, ax, show, return_fig
        As in :func:`signature`.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.pl.scatter(adata, "PROGRAM_0", "G1", color="condition", show=False).get_ylabel()
    'G1 (expression)'
    """
    pair = get.values(adata, x, x_kind), get.values(adata, y, y_kind)
    colors = None if color is None else get.values(adata, color, color_kind)
    rng = np.random.default_rng(0)
    (across, columns), (down, rows) = (_positions(values, rng) for values in pair)
    xy = np.column_stack([across, down])
    placed = np.isfinite(xy).all(axis=1)
    if not placed.any():
        raise InputError(f"No cell has a value for both {x!r} and {y!r}. Name others.")
    width, height = (max(PANEL, _charts.extent(len(labels))) for labels in (columns, rows))
    with Canvas(ax, size=(width, height)) as canvas:
        ax = canvas.ax
        draw_cells(ax, xy, colors, adata=adata, cmap=cmap, vmin=vmin, vmax=vmax, size=size)
        ax.set(xlabel=axis_label(pair[0]), ylabel=axis_label(pair[1]))
        if columns:
            _charts.label_columns(ax, columns)
        if rows:
            _charts.label_rows(ax, rows)
        if not columns and not rows and np.ptp(xy[placed], axis=0).all():
            rho = pd.DataFrame(xy[placed]).corr("spearman").iloc[0, 1]
            ax.set_title(f"Spearman ρ = {rho:.2f}, {placed.sum():,} cells", size="medium")
    return canvas.finish(show, return_fig)


def _positions(values: pd.Series, rng: np.random.Generator) -> tuple[np.ndarray, list[str]]:
    """Return the cells' places along an axis, and the labels of its strips if it has any."""
    if _colors.is_numeric(values):
        return values.to_numpy(np.float64, na_value=np.nan), []
    found = _colors.categories(values).remove_unused_categories()
    places = np.where(found.codes < 0, np.nan, found.codes) + rng.uniform(-0.35, 0.35, len(found))
    return places, shorten(found.categories, 32)
