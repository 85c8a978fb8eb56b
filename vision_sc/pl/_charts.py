"""Draw and label the rows and columns that many plots have."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize
from matplotlib.text import Text

from .._utils._errors import TooLargeError
from . import _colors
from ._canvas import ROW, em, size_of
from ._keys import colorbar
from ._text import plain, shorten

#: More rows or columns than this are refused, since nobody could read their labels.
MAX_LABELS = 200


def extent(n: int, pitch: float = ROW) -> float:
    """Return the length of `n` labelled rows or columns."""
    if n > MAX_LABELS:
        raise TooLargeError(f"{n:,} labels cannot be read. Draw at most {MAX_LABELS} at once.")
    return max(n * pitch, 4.5)


def label_rows(ax: Axes, labels: Sequence[str]) -> list[Text]:
    """Label rows 0, 1, ... from the top, in a font that is small enough for them not to touch."""
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.set_yticks(range(len(labels)), [plain(label) for label in labels])
    ax.tick_params(axis="y", length=0)
    return shrink(ax.get_yticklabels(), size_of(ax)[1] / len(labels))


def label_columns(ax: Axes, labels: Sequence[str]) -> None:
    """Label columns 0, 1, ...: level if they fit, if need be on several lines, or else upright."""
    pitch = size_of(ax)[0] / len(labels)
    ax.set_xlim(-0.5, len(labels) - 0.5)
    ax.tick_params(axis="x", length=0)
    wrapped = [textwrap.fill(x, 8, break_long_words=False, break_on_hyphens=False) for x in labels]
    for attempt in (labels, wrapped):
        ax.set_xticks(range(len(labels)), [plain(label) for label in attempt])
        if max(map(width_of, ax.get_xticklabels())) < pitch - 0.3:
            return
    ax.set_xticks(range(len(labels)), [plain(label) for label in labels], rotation=90)
    shrink(ax.get_xticklabels(), pitch)


def side_columns(ax: Axes, columns: Mapping[str, Sequence[str]]) -> list[Text]:
    """Write a table to the right of the rows, and return the texts of its last column."""
    offset = 0.8
    for heading, entries in columns.items():
        style: dict[str, Any] = {
            "xytext": (offset * em() * 72, 0),
            "textcoords": "offset points",
            "size": "small",
        }
        texts: list[Text] = [
            ax.annotate(
                plain(text), (1, row), xycoords=ax.get_yaxis_transform(), va="center", **style
            )
            for row, text in enumerate(entries)
        ]
        texts.append(ax.annotate(heading, (1, 1), xycoords=ax.transAxes, va="bottom", **style))
        texts[-1].set_color(_colors.DARK)
        offset += max(map(width_of, shrink(texts, size_of(ax)[1] / len(entries)))) + 1
    return texts[:-1]


def caption(ax: Axes, *lines: str) -> None:
    """Say above a panel, in small type, what was chosen and what the marks mean."""
    ax.set_title(
        plain("\n".join(filter(None, lines))), loc="left", size="small", pad=0.8 * em() * 72
    )


def heatmap(
    ax: Axes,
    table: pd.DataFrame,
    label: str,
    *,
    cmap: str | Colormap | None,
    limits: tuple[float, float],
) -> None:
    """Draw a table in diverging colours, one unit square per entry."""
    edges = [np.arange(n + 1) - 0.5 for n in table.shape[::-1]]
    colors = _colors.diverging(cmap)
    mesh = ax.pcolormesh(*edges, table.to_numpy(float), cmap=colors, norm=Normalize(*limits))
    mesh.set(edgecolor="white", linewidth=0.5)
    ax.spines[:].set_visible(False)
    beyond = (table.abs() > 1.001 * limits[1]).any(axis=None)
    colorbar(ax, mesh, label, ticks=np.linspace(*limits, 3), extend="both" if beyond else "neither")


def label_table(ax: Axes, table: pd.DataFrame) -> None:
    """Label the rows and columns of a heat map."""
    label_rows(ax, shorten(table.index))
    label_columns(ax, shorten(table.columns, 32))


def staircase(table: pd.DataFrame) -> pd.Index:
    """Order the rows by the column in which they peak, and then by the height of the peak."""
    values = np.nan_to_num(table.to_numpy(float), nan=-np.inf)
    return table.index[np.lexsort((-values.max(axis=1), values.argmax(axis=1)))]


def width_of(text: Text) -> float:
    """Measure a text."""
    return float(text.get_window_extent().width / text.figure.dpi / em())


def shrink(texts: list[Text], pitch: float) -> list[Text]:
    """Make lines of text small enough to stand `pitch` apart."""
    for text in texts:
        text.set_fontsize(min(float(text.get_fontsize()), 0.78 * pitch * em() * 72))
    return texts
