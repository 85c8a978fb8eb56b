"""The slides of a tissue map, with their images."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._inputs import _slides
from .._store import _records
from .._store._registry import GRAPHS
from .._utils import _arrays
from ._values import embedding


class Slide(NamedTuple):
    """One section of tissue."""

    name: str
    #: The rows of its cells.
    cells: NDArray[np.intp]
    image: NDArray[Any] | None
    #: The image's left, right, bottom and top in the cells' coordinates, where y runs downward.
    extent: tuple[float, float, float, float] | None
    #: The obs columns that name the slides.
    columns: tuple[str, ...]


def slides(adata: AnnData, basis: str | None = None) -> list[Slide]:
    """Return the slides of a map of tissue, and none for any other map.

    They are those of the last graph that was built with slides, or else the default of
    :func:`vision_sc.pp.neighbors`.

    Parameters
    ----------
    basis
        The map, as in :func:`embedding`.

    Returns
    -------
    For each slide its ``name``, the rows of its ``cells``, the ``image`` from ``uns["spatial"]``
    with its ``extent`` as `imshow` takes it, and the obs ``columns`` that name the slides.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> adata.obsm["spatial"], adata.obs["library_id"] = adata.obsm["X_umap"], adata.obs["donor"]
    >>> len(vs.get.slides(adata, "spatial")), len(vs.get.slides(adata, "umap"))
    (8, 0)
    """
    key = embedding(adata, basis).attrs["basis"]
    if not _slides.is_spatial(key):
        return []
    chosen = [
        list(record["library_key"])
        for record in _records.records(adata, GRAPHS)
        if "library_key" in record and record.get("use_rep", key) == key
    ]
    usable = [names for names in chosen if set(names) <= set(map(str, adata.obs.columns))]
    columns = usable[-1] if usable else _slides.usual_columns(adata)
    found, entries = _slides.read(adata, columns), _slides.described(adata)
    if found is None:
        name = next(iter(entries)) if len(entries) == 1 else ""
        cells = {name: np.arange(adata.n_obs)}
    else:
        cells = {name: np.flatnonzero(found.codes == i) for i, name in enumerate(found.labels)}
    # The scale factors hold for obsm["spatial"], and not for coordinates that were aligned since.
    entries = entries if key in ("spatial", "X_spatial") else {}
    return [
        Slide(n, rows, *_image(entries.get(n, {})), tuple(columns)) for n, rows in cells.items()
    ]


def _image(entry: Mapping[str, Any]) -> tuple[Any, Any]:
    for size in ("hires", "lowres"):
        image = entry.get("images", {}).get(size)
        scale = entry.get("scalefactors", {}).get(f"tissue_{size}_scalef")
        if image is not None and scale is not None:
            pixels = np.asarray(_arrays.in_memory(image))
            height, width = np.divide(pixels.shape[:2], float(scale)).tolist()
            return pixels, (0.0, width, height, 0.0)
    return None, None
