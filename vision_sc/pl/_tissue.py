"""Draw cells where they lie in tissue."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..get._slides import Slide
from ._cells import draw_cells


def draw_slide(
    ax: Axes, slide: Slide, points: pd.DataFrame, values: pd.Series, **style: Any
) -> None:
    """Draw one slide at true aspect, over the part of its image that the cells cover."""
    draw_cells(ax, points, values, only=slide.cells, **style)
    placed = points.to_numpy(np.float64)[slide.cells]
    low, high = np.nanmin(placed, axis=0), np.nanmax(placed, axis=0)
    reach = 0.53 * ((high - low).max() or 1.0)
    (left, top), (right, bottom) = (low + high) / 2 - reach, (low + high) / 2 + reach
    if slide.image is not None:
        ax.imshow(slide.image, extent=slide.extent, cmap="gray", zorder=0, alpha=0.7)
    ax.set(xlim=(left, right), ylim=(top, bottom) if slide.image is None else (bottom, top))
    ax.set_aspect("equal")
    ax.set_axis_off()
