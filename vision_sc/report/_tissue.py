"""Set the slides of a tissue side by side, at one scale and each over its image."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..get._slides import Slide
from ._chunks import Json, plain

#: The room around a slide's cells, and between slides, as shares of the longest side of any.
_MARGIN, _GAP = 0.03, 0.12
#: The most pixels along an image's side, and in all images together.
_SIDE, _PIXELS = 1400, 8e6


def arrange(slides: Sequence[Slide], points: Any) -> tuple[NDArray[np.float64], Json]:
    """Return each cell's place, and the slides' frames and images."""
    points = np.asarray(points, np.float64)[:, :2]
    is_placed = np.isfinite(points).all(axis=1)
    slides = [slide._replace(cells=slide.cells[is_placed[slide.cells]]) for slide in slides]
    slides = [slide for slide in slides if len(slide.cells)]
    places = np.full_like(points, np.nan)
    if not slides:
        return places, {}
    low = np.array([points[slide.cells].min(axis=0) for slide in slides])
    high = np.array([points[slide.cells].max(axis=0) for slide in slides])
    longest = (high - low).max() or 1.0
    low, high = low - _MARGIN * longest, high + _MARGIN * longest
    step = (high - low).max(axis=0) + _GAP * longest
    per_row = max(1, round(math.sqrt(len(slides) * step[1] / step[0])))
    side = min(_SIDE, int(math.sqrt(_PIXELS / len(slides))))

    # As in the figures, y runs downward where there is an image, and the page's y runs upward.
    flip = np.array([1, -1 if any(slide.image is not None for slide in slides) else 1])

    frames = []
    for i, slide in enumerate(slides):
        shift = step * (i % per_row, -(i // per_row)) - flip * (low[i] + high[i]) / 2
        places[slide.cells] = flip * points[slide.cells] + shift
        box = np.array([low[i], high[i]])
        frame: Json = {
            "name": slide.name if len(slides) > 1 else "",
            "box": _corners(flip * box + shift),
        }
        if cut := _cut_image(slide, box, side):
            frame["image"] = {"url": cut[0], "box": _corners(flip * cut[1] + shift)}
        frames.append(frame)
    return places, {"slides": frames}


def _corners(box: NDArray[np.float64]) -> list[float]:
    """Return a rectangle's left, top, right and bottom."""
    (left, bottom), (right, top) = np.sort(box, axis=0)
    return plain(np.array([left, top, right, bottom]))


def _cut_image(
    slide: Slide, box: NDArray[np.float64], side: int
) -> tuple[str, NDArray[np.float64]] | None:
    """Return the part of the image inside `box` as a JPEG's address, and that part's corners."""
    if slide.image is None or slide.extent is None:
        return None
    left, right, bottom, top = slide.extent
    size = slide.image.shape[1::-1]
    origin, unit = np.array([left, top]), np.divide((right - left, bottom - top), size)
    corners = np.round((box - origin) / unit).clip(0, size).astype(int)
    (x0, y0), (x1, y1) = corners
    pixels = np.atleast_3d(slide.image[y0:y1, x0:x1])
    if not pixels.size:
        return None
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(np.float32)).clip(0)
        pixels = (255 * pixels / max(1, pixels.max())).round().astype(np.uint8)
    picture = Image.fromarray(pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0])
    picture.thumbnail((side, side))
    picture.save(file := io.BytesIO(), "JPEG", quality=80)
    url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return url, origin + corners * unit
