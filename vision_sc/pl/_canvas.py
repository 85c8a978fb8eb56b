"""Make, lay out and hand back figures. Lengths are in ems, so that figures follow the font size."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from .._utils import _arguments
from .._utils._errors import InputError, TooLargeError

#: What every plot returns: see :meth:`Canvas.finish`.
Drawn: TypeAlias = Figure | Axes | list[Axes] | None

#: The side of a square panel, and the height of a labelled row.
PANEL, ROW = 20.0, 1.5
MAX_PANELS = 64

_MARGIN = 0.6


def em() -> float:
    """Return the size of the largest ordinary text, in inches."""
    rc = mpl.rcParams
    sizes = rc["font.size"], rc["xtick.labelsize"], rc["ytick.labelsize"]
    return max(FontProperties(size=size).get_size_in_points() for size in sizes) / 72


def size_of(ax: Axes) -> tuple[float, float]:
    """Return the width and height of a panel."""
    width, height = np.array(ax.bbox.size) / ax.figure.dpi / em()
    return float(width), float(height)


class Canvas:
    """The panels of one plot: the caller's `ax`, or a new figure that grows to hold its labels.

    Parameters
    ----------
    n, ncols
        The number of panels, and how many stand in a row.
    size
        The width and height of each new panel, without its labels.
    """

    def __init__(
        self,
        ax: Axes | Sequence[Axes] | None,
        n: int = 1,
        *,
        size: tuple[float, float] = (PANEL, PANEL),
        ncols: int = 4,
    ) -> None:
        if n > MAX_PANELS:
            raise TooLargeError(f"{n:,} panels cannot be read. Draw at most {MAX_PANELS} at once.")
        self._own, self._size, self._ncols = (
            ax is None,
            size,
            min(n, _arguments.count(ncols, "ncols")),
        )
        self.axes: list[Axes]
        if ax is None:
            figure = plt.figure(figsize=tuple(np.multiply(size, em())), layout="none")
            self.axes = [figure.add_axes((0, 0, 1, 1)) for _ in range(n)]
            for one in self.axes:
                _tidy(one)
        else:
            self.axes = list(np.ravel(np.array(ax, object)))
            if len(self.axes) != n:
                raise InputError(f"This plot has {n} panels. Give as many axes in ax, or none.")
        self.ax, self._parts = self.axes[0], self.axes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        """Leave no half-drawn figure behind after an error."""
        if error is not None and self._own:
            plt.close(self.ax.figure.figure)

    def split(self, widths: Sequence[float]) -> list[Axes]:
        """Replace the one panel by several side by side, and return them."""
        self.ax.set_axis_off()
        shares = np.divide(widths, sum(widths) + len(widths) - 1)
        lefts = np.cumsum(shares) - shares + np.arange(len(widths)) * shares[0] / widths[0]
        self._parts = [self.ax.inset_axes((x, 0, w, 1)) for x, w in zip(lefts, shares, strict=True)]
        for part in self._parts:
            _tidy(part)
        return self._parts

    def finish(self, show: bool | None, return_fig: bool) -> Drawn:
        """Return the figure if `return_fig`; else show it, or return the axes, as scanpy does.

        With ``show=None``, a new figure follows scanpy's ``settings.autoshow``, and the caller's
        own axes are not shown.
        """
        figure: Any = self.ax.figure.figure  # the root, should the axes be in a subfigure
        if self._own:
            self._arrange(figure)
        if return_fig:
            return figure  # type: ignore[no-any-return]
        if show is None:
            scanpy = sys.modules.get("scanpy")
            show = self._own and (scanpy is None or scanpy.settings.autoshow)
        if not show:
            return self._parts if len(self._parts) > 1 else self.ax
        plt.show()
        return None

    def _arrange(self, figure: Figure) -> None:
        """Put the panels in a grid whose gaps are as wide as the labels that stand in them."""
        size, ncols = np.multiply(self._size, em()), self._ncols
        sticking_out = np.zeros((-(-len(self.axes) // ncols), ncols, 4))
        for i, ax in enumerate(self.axes):
            box = ax.get_tightbbox() or ax.bbox
            sticking_out[divmod(i, ncols)] = np.subtract(box.extents, figure.bbox.extents) * [
                -1,
                -1,
                1,
                1,
            ]
        gaps = sticking_out.clip(0) / figure.dpi + _MARGIN * em()
        (left, right), (below, above) = gaps[..., ::2].max(0).T, gaps[..., 1::2].max(1).T
        ends_x, ends_y = np.cumsum(left + size[0] + right), np.cumsum(above + size[1] + below)
        whole = np.array([ends_x[-1], ends_y[-1]])
        figure.set_size_inches(*whole)
        for i, ax in enumerate(self.axes):
            row, col = divmod(i, ncols)
            corner = (ends_x[col] - right[col] - size[0], whole[1] - ends_y[row] + below[row])
            ax.set_position((*(corner / whole), *(size / whole)))


def _tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(False)
    ax.tick_params(axis="x", pad=max(mpl.rcParams["xtick.major.pad"], 0.45 * em() * 72))
