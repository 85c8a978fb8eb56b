"""Micro-pooling."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .. import get
from .._core.expression import pools as core
from .._core.graph import clusters
from .._core.stats.basic import group_means
from .._inputs import _map, _matrix, _obs, _pools, _tables
from .._store import _editing, _keys, _records, _registry
from .._types import _variables
from .._utils import _arguments, _arrays, _names
from .._utils._errors import InputError, NotFoundError, StaleError
from .._utils._settings import logger
from ._latent import space, with_space
from ._tables import keep, write

#: A column with more labels than this gives the share of each pool's majority label only.
_MAX_SHARES = 50


def micropool(
    adata: AnnData,
    *,
    cells_per_pool: int = 10,
    within: str | Iterable[str] | None = None,
    pools: str | ArrayLike | Mapping[str, Iterable[str]] | None = None,
    categorical: Iterable[str] | None = None,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    proteins: str | AnnData | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    transform: _matrix.Transform = "auto",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> AnnData:
    """Merge similar cells into small pools, and return the pools as an AnnData.

    Leiden communities of the latent space are split by 2-means until no pool is too large. Each
    cell's pool is written to ``obs["vision_pool"]``. Pooling changes C′, so compare it only
    among pools.

    Parameters
    ----------
    cells_per_pool
        The most cells in a pool.
    within
        Obs columns, such as the sample, whose groups no pool may mix.
    pools
        Your own pools: an obs column, one label per cell, or a dict from pool to cell names.
    categorical
        Obs columns whose numbers are labels, and must not be averaged. Those in `within` are too.
    use_rep, n_pcs
        The latent space, as in :func:`neighbors`.
    proteins
        An obsm key or an AnnData, as in :func:`vision_sc.tl.autocorr`. Also makes
        :func:`vision_sc.get.coherence` available.
    layer, use_raw, transform
        Which matrix, as in :func:`vision_sc.tl.score`.
    rng, n_jobs
        The seed, and the threads to use (default: every core).

    Returns
    -------
    X is the log of the mean normalised expression. Numeric obsm entries and obs columns are
    averaged. A categorical column gives its majority label, and ``<column>_<label>`` the label's
    share. ``obs["vision_pool_size"]`` counts the cells, and ``obs["vision_pool_unmixed"]`` tells
    :func:`vision_sc.tl.compare` in which columns no pool is mixed.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> pooled = vs.pp.micropool(adata, cells_per_pool=5, within="donor")
    >>> int(pooled.obs["vision_pool_size"].max()), int(pooled.obs["vision_pool_size"].sum())
    (5, 400)
    """
    with _editing.editing(adata, n_jobs=n_jobs) as adata:
        _arguments.count(cells_per_pool, "cells_per_pool")
        within = _arguments.listed(within)
        batches = [_obs.labels(adata, name, "within").codes for name in within]
        named = [*within, *_arguments.listed(categorical)]
        as_labels = {name: _obs.labels(adata, name, "categorical") for name in named}
        if batches and pools is not None:
            raise InputError("within= shapes the pools that are made here. Drop it, or pools=.")
        matrix: dict[str, Any] = {"layer": layer, "use_raw": use_raw, "transform": transform}
        expression = _matrix.choose(adata, **matrix)
        if expression.kind == "scaled":
            raise InputError("Scaled values cannot be averaged before the logarithm. Name a layer.")
        keep(adata, proteins=proteins)

        if pools is None:
            points = space(adata, use_rep, n_pcs, **matrix)[2]
            labels = _partition(points, batches, cells_per_pool, _arguments.seed(rng))
        else:
            labels = _given(adata, pools)
            if (theirs := _map.to_show(adata)).graph:
                with_space(adata, theirs)
        pooled = _average(adata, expression, labels, as_labels)
        _editing.set_obs(adata, "pools", {_keys.POOL: labels})
        identity = {"identity": _arrays.digest(labels.astype(object))}
        _records.write(adata, _registry.POOLED, identity)
        _records.write(pooled, _registry.POOLS, identity)
        logger.info(f"Merged {adata.n_obs:,} cells into {pooled.n_obs:,} pools.")
    return pooled


def unpool(
    adata: AnnData, pooled: AnnData, names: str | Iterable[str] | None = None
) -> pd.DataFrame:
    """Give each cell the values of its pool.

    Parameters
    ----------
    adata, pooled
        What :func:`micropool` was given, and what it returned. Either may have been subset; cells
        whose pool is gone get NaN.
    names
        Signatures, obs columns, proteins or genes of `pooled`. By default, every signature.

    Returns
    -------
    Cells × names, ready for ``adata.obs.join``.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> pooled = vs.pp.micropool(adata)
    >>> vs.tl.score(pooled, signatures)
    >>> vs.pp.unpool(adata, pooled).shape
    (400, 40)
    """
    record = _records.find(pooled, _registry.POOLS)
    if record is None or _keys.POOL not in adata.obs:
        raise NotFoundError("Give the cells first, then the pools from vs.pp.micropool(adata).")
    labels = pd.Categorical(adata.obs[_keys.POOL])
    if (_records.find(adata, _registry.POOLED) or record)["identity"] != record["identity"]:
        raise StaleError("The cells were pooled again after these pools were made. Use the last.")
    if names is None:
        table = get.scores(pooled)
    else:
        table = pd.DataFrame({name: get.values(pooled, name) for name in _arguments.listed(names)})
    return table.reindex(labels.astype(object)).set_axis(adata.obs_names)


def _partition(
    points: NDArray[np.floating], batches: list[NDArray[np.int32]], size: int, seed: int
) -> pd.Categorical:
    keys = np.column_stack([clusters.leiden(points, seed), *batches])
    parts = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    codes = clusters.split(points, parts, size, np.random.default_rng(seed))
    return pd.Categorical.from_codes(codes, [f"pool_{i}" for i in range(codes.max() + 1)])


def _given(adata: AnnData, given: Any) -> pd.Categorical:
    if isinstance(given, str):
        given = _obs.series(adata, given)
    elif isinstance(given, Mapping):
        pairs = [(cell, pool) for pool, cells in given.items() for cell in cells]
        given = pd.Series([pool for _, pool in pairs], [cell for cell, _ in pairs])
    labels = _obs.per_cell(adata, given, "pools")
    if labels.isna().any():
        raise InputError(
            f"pools= gives a pool to {labels.notna().sum():,} of {adata.n_obs:,} cells. Give each "
            "cell one, or subset the AnnData first."
        )
    return pd.Categorical(_arrays.strings(labels))


def _average(
    adata: AnnData,
    expression: _matrix.Expression,
    labels: pd.Categorical,
    as_labels: Mapping[str, _variables.Categorical],
) -> AnnData:
    pool, index = labels.codes.astype(np.int32), pd.Index(labels.categories)
    base = _pools.log_base(expression) or np.e
    pooled = AnnData(
        core.expression(expression.matrix, pool, base),
        obs=pd.DataFrame(index=index),
        var=expression.var.copy(),
        uns={"log1p": {} if base == np.e else {"base": base}},
    )
    shares: dict[str, NDArray[np.float32]] = {}
    unmixed, first = [], np.unique(pool, return_index=True)[1]
    for variable in ({v.name: v for v in _obs.select(adata, None)} | {**as_labels}).values():
        if isinstance(variable, _variables.Numeric):
            values = variable.values
            if np.array_equal(values, values[first][pool], equal_nan=True):
                unmixed.append(variable.name)
                pooled.obs[variable.name] = values[first]  # a mean could differ by its rounding
            else:
                pooled.obs[variable.name] = group_means(values[:, None], pool)[:, 0]
        elif isinstance(variable, _variables.Categorical):
            if np.array_equal(variable.codes, variable.codes[first][pool]):
                unmixed.append(variable.name)
            pooled.obs[variable.name], more = _majority(variable, pool)
            shares |= more
            colours = adata.uns.get(f"{variable.name}_colors", ())
            if len(colours) == len(variable.labels):
                pooled.uns[f"{variable.name}_colors"] = colours
        elif variable.reason == _variables.CONSTANT:
            pooled.obs[variable.name] = _obs.series(adata, variable.name).dropna().iloc[0]
            unmixed.append(variable.name)
    shares = {name: values for name, values in shares.items() if name not in pooled.obs}
    about = {
        _keys.POOL_SIZE: np.bincount(pool).astype(np.int32),
        _keys.POOL_UNMIXED: pd.Categorical([_pools.unmixed_entry(unmixed)] * len(index)),
    }
    _editing.set_obs(pooled, "pooling", about | shares)

    for key in set(adata.obsm) - {_keys.SCORES, _keys.PROGRAM_SCORES}:
        values = _arrays.in_memory(adata.obsm[key])
        if (
            not sparse.issparse(values)
            and values.ndim == 2
            and np.asarray(values).dtype.kind in "fiub"
        ):
            averaged = group_means(np.asarray(values), pool).astype(np.float32)
            is_table = isinstance(values, pd.DataFrame)
            pooled.obsm[key] = (
                pd.DataFrame(averaged, index, values.columns) if is_table else averaged
            )
    theirs = _map.to_show(adata)
    if theirs != _map.pca(adata):  # the user's map stays the default
        use_rep = _keys.DIFFUSION if theirs.graph else theirs.use_rep
        params = {"use_rep": use_rep, "metric": theirs.metric, "n_pcs": theirs.n_pcs}
        pooled.uns["neighbors"] = {"params": {name: v for name, v in params.items() if v}}
    for kind, table in _tables.kept(adata).items():
        means = pd.DataFrame(pooled.obsm[_keys.copy_of(kind)], columns=table.columns)
        means.attrs = table.attrs
        write(pooled, kind, means)
        if kind == "proteins":
            spread = core.coherence(table.to_numpy(np.float64), pool)
            _editing.set_obsm(pooled, _keys.COHERENCE, spread)
    return pooled


def _majority(
    column: _variables.Categorical, pool: NDArray[np.int32]
) -> tuple[pd.Categorical, dict[str, NDArray[np.float32]]]:
    """Return each pool's commonest label, and columns of shares."""
    present, shape = column.present, (pool.max() + 1, len(column.labels))
    counts = sparse.csr_matrix(
        (np.ones(present.sum()), (pool[present], column.codes[present])), shape
    )
    totals = np.asarray(counts.sum(axis=1)).ravel()
    codes = np.where(totals > 0, np.asarray(counts.argmax(axis=1)).ravel(), -1)
    few = len(column.labels) <= _MAX_SHARES
    table = (counts if few else counts.max(axis=1)).toarray().T / np.where(totals, totals, np.nan)
    names = [
        _names.storable(f"{column.name}_{label}") for label in (column.labels if few else ["share"])
    ]
    shares = dict(zip(names, table.astype(np.float32), strict=True))
    return pd.Categorical.from_codes(codes, column.labels), shares
