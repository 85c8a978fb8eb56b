"""The weighted graph of a latent space."""

from __future__ import annotations

from functools import partial

import numpy as np
from anndata import AnnData

from .._core.graph import metrics
from .._core.graph.neighbors import as_graph, nearest_within
from .._inputs import _map, _slides
from .._store import _editing, _keys, _records
from .._utils import _arguments, _arrays
from .._utils._errors import InputError, not_found, some
from .._utils._settings import logger
from . import _graphs
from ._latent import space


def neighbors(
    adata: AnnData,
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    n_neighbors: int | None = None,
    metric: str | None = None,
    library_key: _slides.LibraryKey = None,
    key_added: str = _keys.NEIGHBORS,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Link each cell to its nearest neighbours, with Gaussian weights.

    The weight of neighbour j is exp(−d² / σ²), where σ is the distance to the last neighbour, and
    each cell's weights sum to 1. Writes ``obsp[key_added + "_connectivities"]``, the distances
    beside it (up to 10⁸ edges), and ``uns[key_added]`` as scanpy does.

    Parameters
    ----------
    use_rep
        Any obsm key, spatial coordinates too. By default :doc:`your own map </inputs>`: the space
        that ``sc.pp.neighbors`` ran on, else your one batch-corrected space, else PCA, else
        :func:`~vision_sc.pp.latent` is run. If no space gives your graph, as after BBKNN, that
        graph is copied, with its weights scaled to sum to 1.
    n_pcs
        Use only the first dimensions.
    n_neighbors
        By default ⌈√N⌉, lowered where the graph would pass 5 · 10⁸ edges.
    metric
        By default the one that ``sc.pp.neighbors`` used on this space, else ``"euclidean"``. That,
        ``"cosine"`` and ``"correlation"`` give exact neighbours, or 99.5% of them above 100,000
        cells in more than 8 dimensions. Others, such as ``"manhattan"``, are exact up to 20,000
        cells, and above that come from pynndescent.
    library_key
        The obs column of slides. Each gets a graph of its own, with its own default number of
        neighbours, and tests permute within them. On spatial coordinates the default is the column
        whose labels are the keys of ``uns["spatial"]``, else ``library_id``; ``[]`` is none.
    key_added
        The graph's name. Results on graphs with different names stand side by side.
    rng
        Breaks ties in distance.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.pp.neighbors(adata)
    >>> adata.obsp["vision_neighbors_connectivities"][0].nnz
    20
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        k, seed = _graphs.choose_k(n_neighbors, adata.n_obs), _arguments.seed(rng)
        _graphs.check_key(adata, key_added)
        if metric is not None and metric not in metrics.METRICS:
            raise not_found("metric", metric, metrics.METRICS)
        params: _records.Record = {"default_space": (use_rep, n_pcs, metric) == (None,) * 3}
        if use_rep is None and (theirs := _map.default(adata)).graph:
            if not params["default_space"] or n_neighbors or library_key:
                raise InputError(
                    f"Your map is the graph obsp[{theirs.graph!r}], which no latent space gives. "
                    "To build one with other settings, name a space with use_rep=."
                )
            _graphs.adopt(adata, key_added, theirs.graph, seed)
            return adata if copy else None
        use_rep, n_pcs, points = space(adata, use_rep, n_pcs)
        metric = metric or _map.metric_of(adata, use_rep)
        search = partial(metrics.nearest, metric=metric)
        logger.info(
            f"Finding neighbours by {metric} distance in {points.shape[1]} dimensions of "
            f"obsm[{use_rep!r}]."
        )
        columns, stream = _slides.columns(adata, library_key, use_rep), np.random.default_rng(seed)
        if slides := _slides.read(adata, columns):
            logger.info(
                f"No edge joins two of the {len(slides.labels):,} slides of {some(columns)}."
            )
            distances = nearest_within(points, slides.codes, n_neighbors, stream, search)
        else:
            distances = as_graph(*search(points, k, stream))
        if columns or library_key is not None:
            params["library_key"] = _arrays.strings(columns)
        params |= {"use_rep": use_rep, "metric": metric} | ({"n_pcs": n_pcs} if n_pcs else {})
        _graphs.put(
            adata,
            key_added,
            distances,
            kind="neighbors",
            n_neighbors=n_neighbors,
            seed=seed,
            params=params,
        )
    return adata if copy else None
