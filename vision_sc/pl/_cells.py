"""Draw one dot per cell."""

from __future__ import annotations

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import Colormap, Normalize, to_rgba_array
from numpy.typing import ArrayLike, NDArray

from .._utils._errors import InputError
from . import _colors
from ._canvas import em, size_of
from ._keys import colorbar, legend
from ._text import shorten

#: Past so many dots, they are a picture inside a PDF or SVG.
RASTER_FROM = 2_000
#: Past so many, only the top dot is drawn in each square of a grid that is finer than the dots.
_THIN_FROM, _GRID = 50_000, 320
_MAX_LEGEND = 48


def draw_cells(
    ax: Axes,
    xy: ArrayLike,
    values: pd.Series | None = None,
    *,
    adata: AnnData | None = None,
    label: str | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | str | None = None,
    vmax: float | str | None = None,
    size: float | None = None,
    only: NDArray[np.intp] | None = None,
    key: bool = True,
) -> PathCollection:
    """Draw cells at `xy`, coloured by numbers with a colour bar or by labels with a legend.

    Cells are drawn in a fixed random order, so that neither high values nor the last batch lie
    on top. Those without a value lie beneath in grey, and those without a place are left out.

    Parameters
    ----------
    adata
        Whose ``uns["<values.name>_colors"]`` to use.
    label
        Of the colour bar or legend. By default, ``values.name``.
    vmin, vmax
        Numbers, or percentiles such as ``"p99"``. By default the 2nd and 98th percentiles.
    size
        The area of a dot, in square points.
    only, key
        Draw only these cells, in the colours that they have among all; whether to add the key.
    """
    points = np.asarray(xy, np.float64)
    order = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(points).all(axis=1)))
    order = order if only is None else order[np.isin(order, only)]
    if size is None:
        area = np.prod(size_of(ax)) * (72 * em()) ** 2
        size = float(np.clip(0.4 * area / max(len(order), 1), area / 40_000, area / 2_500))
    if values is not None:
        order = order[np.argsort(values.notna().to_numpy()[order], kind="stable")]
    rasterized, order = len(order) > RASTER_FROM, _visible(points, order)
    x, y = points[order].T
    dots = ax.scatter(x, y, s=size, linewidths=0, rasterized=rasterized)
    if values is None:
        dots.set_facecolor(_colors.BLUE)
        return dots

    label = shorten([values.name], 30)[0] if label is None else label
    if _colors.is_numeric(values):
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        low, high, extend = _limits(numbers[np.isfinite(numbers)], vmin, vmax)
        dots.set(array=numbers[order], cmap=_colors.colormap(cmap), norm=Normalize(low, high))
        if key:
            colorbar(ax, dots, label, extend=extend)
        return dots

    codes, colors = _colors.categories(values).codes, _colors.palette(adata, values)
    dots.set_facecolor(to_rgba_array([*colors.values(), _colors.PALE])[codes[order]])
    if not key:
        return dots
    counts = np.bincount(codes[codes >= 0], minlength=len(colors))
    listed = np.sort(np.argsort(-counts, kind="stable")[: min(_MAX_LEGEND, (counts > 0).sum())])
    if len(listed) < (counts > 0).sum():
        label = f"{label} (largest {len(listed)} of {(counts > 0).sum():,})"
    names = np.array(list(colors), object)[listed]
    entries = [(_colors.dot(colors[n]), t) for n, t in zip(names, shorten(names, 32), strict=True)]
    legend(
        ax, entries + [(_colors.dot(_colors.PALE), "missing")] * int((codes < 0).any()), title=label
    )
    return dots


def _visible(points: NDArray[np.float64], order: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return `order` without the cells that later ones cover."""
    if len(order) <= _THIN_FROM:
        return order
    placed = points[order] - points[order].min(axis=0)
    x, y = (placed / np.maximum(placed.max(axis=0), 1e-300) * (_GRID - 1)).astype(np.intp).T
    top = np.full(_GRID**2, -1)
    np.maximum.at(top, x * _GRID + y, np.arange(len(order)))
    return np.asarray(order[np.sort(top[top >= 0])])


def _limits(
    numbers: NDArray[np.float64], vmin: float | str | None, vmax: float | str | None
) -> tuple[float, float, str]:
    """Return the ends of the colour scale, and at which of them values are cut off."""
    numbers = numbers if len(numbers) else np.zeros(1)
    low, high = np.percentile(numbers, [2, 98])
    if low == high:  # as for a gene that few cells express
        low, high = numbers.min(), numbers.max()
    low, high = _limit(numbers, vmin, low, "vmin"), _limit(numbers, vmax, high, "vmax")
    if low > high:
        raise InputError(
            f"The colours would run from {low:.3g} down to {high:.3g}. Set vmin < vmax."
        )
    cut = int(numbers.min() < low) + 2 * int(numbers.max() > high)
    return low, high, ("neither", "min", "max", "both")[cut]


def _limit(
    numbers: NDArray[np.float64], given: float | str | None, default: float, name: str
) -> float:
    try:
        if isinstance(given, str) and given.startswith("p"):
            return float(np.percentile(numbers, float(given[1:])))
        return float(default if given is None else given)
    except (TypeError, ValueError):
        raise InputError(
            f"{name}={given!r} must be a number, or a percentile as in 'p99'."
        ) from None
