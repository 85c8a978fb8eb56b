"""The maps of a report, and the coordinates that can go on an axis."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import get
from .._inputs import _spaces
from .._store._registry import KINDS
from ..get import _layouts
from . import _tissue
from ._chunks import Chunks, Json, plain
from ._shared import Shared, planar_graphs

_NAMES = {"umap": "UMAP", "tsne": "t-SNE", "pca": "PCA", "vision_pca": "PCA"}


def latent_space(shared: Shared) -> tuple[str | None, list[str]]:
    """Return the obsm key and the names of the components that were correlated, if any were."""
    for kind in KINDS:
        if shared.has("components", kind):
            table = get.components(shared.adata, kind)
            if table.attrs["use_rep"] in shared.adata.obsm:
                return table.attrs["use_rep"], list(table.columns)
    return None, []


def maps(shared: Shared, chunks: Chunks) -> tuple[list[Json], dict[str, Any]]:
    """Return the maps, and the values of every axis by its name."""
    adata = shared.adata
    found: list[Json] = []
    axes: dict[str, Any] = {}

    def add(name: str, points: Any, names: list[str], **more: Any) -> None:
        names = [f"{axis} ({name})" if axis in axes else axis for axis in names]
        axes.update(zip(names, np.asarray(points).T, strict=False))
        if len(names) > 1:
            plain_map: Json = {"equal": True, "guide": None, "graphs": []}
            found.append({"name": name, "x": names[0], "y": names[1]} | plain_map | more)

    built_on = planar_graphs(adata)
    latent, components = latent_space(shared)
    latent = latent or _spaces.default_latent(adata)[0]
    keys = [latent] * (latent is not None) + [key for key in _spaces.maps(adata) if key != latent]
    for key in filter(None, keys):  # the latent space first, so that its axes keep their names
        points = _spaces.table(adata, key)
        n_axes = len(components) if key == latent and components else min(3, points.shape[1])
        name = _NAMES.get(key.removeprefix("X_"), key.removeprefix("X_"))
        name = key if name in [other["name"] for other in found] else name
        names, graphs = _spaces.axis_names(key, n_axes), built_on.get(key, [])
        slides = get.slides(adata, key) if key in _spaces.maps(adata) else []
        if not slides:
            add(name, points, names, graphs=graphs)
        elif not set(slides[0].columns) <= set(shared.obs):
            # Frames would tell which cells share a label in the column that is left out.
            add(f"{name}, slides overlaid", points, names, graphs=graphs)
        else:
            axes.update(zip(names, np.asarray(points).T, strict=False))
            places, guide = _tissue.arrange(slides, points)
            names = [f"{name} x", f"{name} y"]
            add(name, places, names, guide=chunks.add_json(guide), graphs=graphs)
    if latent is not None and found and latent not in _spaces.maps(adata)[:1]:
        found.append(found.pop(0))

    for key, name, layout, equal in _layouts.stored(adata):
        if key in shared.withheld:
            continue
        chunk = chunks.add_json(_guide(layout))
        add(name, layout.cells, [f"{name} x", f"{name} y"], equal=equal, guide=chunk, graphs=[key])
    return found, axes


def _guide(layout: _layouts.Layout) -> Json:
    places = zip(map(plain, layout.label_positions), layout.labels, strict=True)
    guide: Json = {
        "segments": [plain(segment) for segment in layout.segments.reshape(-1, 4)],
        "labels": [[*place, str(label)] for place, label in places],
    }
    if layout.leaves is not None and layout.clades is not None:
        guide["tree"] = {"leaves": layout.leaves.tolist(), "clades": layout.clades.tolist()}
    return guide
