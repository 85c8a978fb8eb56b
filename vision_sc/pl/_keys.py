"""Colour bars and legends, which stand beside a panel and take no room from it."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.ticker import MaxNLocator

from ._canvas import PANEL, size_of
from ._text import plain


def colorbar(ax: Axes, colors: ScalarMappable, label: str, **options: Any) -> Colorbar:
    """Add a slim colour bar to the right of a panel, without taking room from it."""
    width, height = size_of(ax)
    length = min(9 / height, 1)
    inset = ax.inset_axes((1 + 0.8 / width, 0, 0.7 / width, length))
    inset.grid(False)
    ticks = options.pop("ticks", MaxNLocator(4 if length * height > 5 else 2, steps=[1, 2, 5]))
    bar = ax.figure.colorbar(colors, cax=inset, ticks=ticks, **options)
    lines = textwrap.fill(label, int(2.2 * length * height) + 1, break_long_words=False)
    bar.set_label(plain(lines), fontsize="small")
    inset.tick_params(labelsize="small", length=2)
    inset.spines["outline"].set_visible(False)
    return bar


def legend(
    ax: Axes, entries: Sequence[tuple[Artist, str]], *, title: str = "", above: bool = False
) -> None:
    """Add a legend of (handle, label) pairs to the right of a panel, or above it."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1)}
    place["ncols"] = -(-len(entries) // max(int(size_of(ax)[1] / 1.3), 12))
    if above:
        ncols = min(len(entries), 2 if size_of(ax)[0] > PANEL - 0.5 else 1)
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1.0), "ncols": ncols}
    box = ax.legend(
        [handle for handle, _ in entries],
        ["label"] * len(entries),  # older matplotlib drops labels that start with an underscore
        title=plain(title) or None,
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        alignment="left",
        borderaxespad=0,
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=1.2,
        labelspacing=0.35,
        **place,
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(plain(label))
