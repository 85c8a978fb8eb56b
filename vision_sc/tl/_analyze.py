"""The whole pipeline."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from os import PathLike
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .. import get, pp, tl
from .._core.graph import clusters, embeddings
from .._core.graph.landmarks import Landmarks
from .._core.graph.metrics import as_euclidean
from .._core.scoring.methods import MethodName
from .._inputs import _graphs, _map, _matrix, _obs, _results, _scores, _slides, _spaces
from .._store import _editing, _keys, _records
from .._types._variables import Categorical
from .._utils import _arguments, _arrays
from .._utils._errors import InputError
from .._utils._settings import logger
from ..io._orthologs import OrthologSource
from ..io._signatures._read import SignatureSource, read_signatures
from ..pp._graphs import choose_k
from ..pp._latent import space, with_space
from . import _components, _gene_tests, _importance, _prepare, _ranked
from ._random import check_n_null
from ._score import checked_options
from ._signature_tests import Test, ask_for_markers, ask_for_profiles

Embedding = Literal["auto", "umap", "tsne", "none"]


def analyze(
    adata: AnnData,
    signatures: SignatureSource | None = None,
    *,
    programs: bool = True,
    method: MethodName = "vision",
    weighted: bool = True,
    max_rank: int | None = None,
    exclude: str | Iterable[str] | None = None,
    orthologs: OrthologSource | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    transform: _matrix.Transform = "auto",
    gene_symbols: str | None = None,
    min_genes: int = 5,
    min_detected: float | None = None,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    n_neighbors: int | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    library_key: _slides.LibraryKey = None,
    trajectory: Any = None,
    tree: str | PathLike[str] | None = None,
    embedding: Embedding = "auto",
    groupby: str | Iterable[str] | None = None,
    obs: str | Iterable[str] | None = None,
    proteins: str | AnnData | None = None,
    external: str | AnnData | None = None,
    within: str | Iterable[str] | None = None,
    cells_per_pool: int | None = None,
    test: Test = "matched",
    n_null: int = 3000,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Run the whole analysis, adding to `adata` only what it lacks.

    The steps are :func:`score`, :func:`programs`,
    :func:`autocorr`, :func:`modules`, :func:`audit` of every
    hit, :func:`differential`, :func:`importance` and :func:`components`. Where they are
    missing, it adds a latent space (``obsm["X_vision_pca"]``), a 2-D map (``obsm["X_umap"]``) and,
    if no obs column groups the cells, Leiden clusters (``obs["vision_leiden"]``). Earlier results
    that have gone stale are removed, and so are tests of columns that `obs` leaves out.

    Parameters
    ----------
    signatures
        As in :func:`score`. Without any, those scored earlier are tested, if there are some.
    programs
        Whether to find gene programs, on the graph that is tested last.
    method, weighted, max_rank, exclude, orthologs
        As in :func:`score`.
    layer, use_raw, transform, gene_symbols, min_genes, min_detected
        As in :func:`score`.
    use_rep, n_pcs, n_neighbors
        As in :func:`vision_sc.pp.neighbors`.
    neighbors_key, obsp
        Test on this graph instead, as in :func:`autocorr`.
    library_key
        As in :func:`vision_sc.pp.neighbors`.
        On spatial coordinates with no other column of slides, `within` names them.
    trajectory, tree
        Also test along a trajectory or a lineage tree, as :func:`vision_sc.pp.trajectory` and
        :func:`vision_sc.pp.tree` take them. That graph is tested last, so getters show it first.
        A tree also gets :func:`clades`.
    embedding
        ``"auto"`` adds a UMAP if there is no map at all, ``"umap"`` and ``"tsne"`` add that map if
        it is missing, and ``"none"`` adds nothing. Above 30,000 cells, the map and the clusters
        are made of 15,000, and the others follow their nearest among those.
    groupby
        As in :func:`differential`. By default the categorical columns among `obs`.
    obs, proteins, external, test, n_null, rng
        As in :func:`autocorr`.
    within
        Batches such as the donor. :func:`audit` permutes within them, and pools never mix them.
    cells_per_pool
        Analyse and return pools of at most this many cells (:func:`vision_sc.pp.micropool`).
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.analyze(adata, signatures)
    >>> vs.get.autocorr(adata).index[0].startswith("PROGRAM")
    True
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        # Whatever can be wrong with the arguments shows before the first long step.
        check_n_null(n_null)
        _arguments.choice(test, "test", Test)
        _arguments.choice(embedding, "embedding", Embedding)
        if cells_per_pool is not None and (trajectory is not None or tree is not None):
            raise InputError("A trajectory or tree places cells, not pools. Drop cells_per_pool.")
        seed = _arguments.seed(rng)
        scoring = checked_options(
            method, weighted, max_rank, exclude, orthologs, gene_symbols, min_genes, min_detected
        )
        library = None if signatures is None else read_signatures(signatures)
        groupby, obs, within = (_columns(adata, names) for names in (groupby, obs, within))
        _obs.groupings(adata, groupby)
        for name in within or ():
            _obs.labels(adata, name, "within")
        choose_k(n_neighbors, adata.n_obs)
        _prepare.variables(adata, [], proteins, external)
        graph: dict[str, Any] = {"use_rep": use_rep, "n_pcs": n_pcs, "n_neighbors": n_neighbors}
        named = neighbors_key or obsp or use_rep or _map_of(adata, _keys.NEIGHBORS).use_rep
        if library_key is None and _slides.is_spatial(named) and not _slides.usual_columns(adata):
            library_key = within
        others = graph | {"cells_per_pool": cells_per_pool}
        key = _check_graph(adata, neighbors_key, obsp, library_key, others)
        given = use_rep or _map_of(adata, key).use_rep
        if given:
            _spaces.coordinates(adata, given, n_pcs)
        elif key == _keys.NEIGHBORS and cells_per_pool is None and _map_of(adata, key).graph:
            pp.neighbors(adata, **graph, library_key=library_key, rng=seed)  # a copy, or an error
        slides = _slides.columns(adata, library_key, given)
        _slides.read(adata, slides)
        keys = [key]
        if trajectory is not None:
            pp.trajectory(adata, trajectory, n_neighbors=n_neighbors, rng=seed)
            keys.append(_keys.TRAJECTORY)
        if tree is not None:
            pp.tree(adata, tree, n_neighbors=n_neighbors, rng=seed)
            tl.clades(adata)
            keys.append(_keys.TREE)

        matrix: dict[str, Any] = {"layer": layer, "use_raw": use_raw, "transform": transform}
        if cells_per_pool is not None:
            pooling: dict[str, Any] = {
                "use_rep": use_rep,
                "n_pcs": n_pcs,
                "within": [*(within or ()), *slides],
                "rng": seed,
            }
            pooling |= {"cells_per_pool": cells_per_pool, "categorical": groupby}
            adata = pp.micropool(adata, **pooling, **matrix)
            matrix = {"transform": "none"}
        if library is not None:
            tl.score(adata, library, **scoring, **matrix)
        elif _scores.exist(adata):
            _prepare.scores(adata)
        elif programs:
            _gene_tests.choose(adata, **matrix, gene_symbols=gene_symbols)
        graph["library_key"] = library_key
        if key == _keys.NEIGHBORS:
            asked = any(value is not None for value in graph.values())
            if use_rep is None:
                with_space(adata, _map_of(adata, key), **matrix)
            if asked or not _graphs.recipe(adata, key):
                pp.neighbors(adata, **graph, rng=seed)
        _prepare.graph(adata, neighbors_key=key)
        latent = with_space(adata, _map_of(adata, key), **matrix)
        _add_map_and_clusters(adata, latent, embedding, seed, matrix, obs, cluster=groupby is None)
        _announce(adata, keys, latent, _obs.groupings(adata, groupby, obs), test)
        if programs:
            genes = {"gene_symbols": gene_symbols, "exclude": exclude, **matrix}
            tl.programs(adata, neighbors_key=keys[-1], rng=seed, **({} if library else genes))
        tl.components(adata, use_rep=latent.use_rep, n_pcs=latent.n_pcs, obs=obs)
        _run_tests(adata, keys, groupby, obs, within, test, n_null, seed)
    return adata if copy or cells_per_pool is not None else None


def _columns(adata: AnnData, names: str | Iterable[str] | None) -> list[str] | None:
    """Return names of obs columns as a list, after checking that they exist."""
    if names is None:
        return None
    wanted = _arguments.listed(names)
    for name in wanted:
        _obs.series(adata, name)
    return wanted


def _check_graph(
    adata: AnnData,
    neighbors_key: str | None,
    obsp: str | None,
    library_key: _slides.LibraryKey,
    others: dict[str, Any],
) -> str:
    """Return the key of the graph to test on, after checking one that the user named."""
    if neighbors_key is None and obsp is None:
        return _keys.NEIGHBORS
    if given := [name for name, value in others.items() if value is not None]:
        raise InputError(f"{given[0]}= shapes a new graph. Drop it, or neighbors_key and obsp.")
    return _prepare.graph(
        adata, neighbors_key=neighbors_key, obsp=obsp, library_key=library_key
    ).key


def _map_of(adata: AnnData, key: str) -> _map.Map:
    """Return the map behind a graph. For tissue, trajectories and trees, that of the expression."""
    record = _graphs.recipe(adata, key)
    if record and record["kind"] == "neighbors" and not record.get("default_space"):
        found = _map.of_recipe(record)
        return found if found.use_rep in adata.obsm else _map.default(adata)
    if key == _keys.NEIGHBORS:
        return _map.default(adata)
    if record or _map.is_spatial(adata, key):
        return _map.to_show(adata)
    return _map.behind(adata, _graphs.named(adata, key, None)[1])


def _add_map_and_clusters(
    adata: AnnData,
    latent: _map.Map,
    embedding: str,
    seed: int,
    matrix: dict[str, Any],
    obs: list[str] | None,
    *,
    cluster: bool,
) -> None:
    @cache
    def points() -> NDArray[np.floating]:
        """The cells in a space of expression. Clusters of places in tissue would only tile it."""
        found = latent
        for instead in _map.to_show, _map.pca:
            found = instead(adata) if _slides.is_spatial(found.use_rep) else found
        found = with_space(adata, found, **matrix)
        return as_euclidean(space(adata, found.use_rep, found.n_pcs)[2], found.metric)

    sample = cache(lambda: Landmarks.of(points(), seed))
    if embedding == "auto":
        embedding = "none" if _spaces.maps(adata) else "umap"
    if embedding != "none" and not {embedding, f"X_{embedding}"} & set(adata.obsm):
        logger.info(f"Adding obsm['X_{embedding}'].")
        xy = getattr(embeddings, embedding)(points()[sample().cells], seed)
        _editing.set_obsm(adata, f"X_{embedding}", sample().place(xy))
    apart = {_keys.CLADES, *(_graphs.recipe(adata, _keys.NEIGHBORS) or {}).get("library_key", ())}
    if cluster and not {column.name for column in _obs.groupings(adata, None, obs)} - apart:
        codes = sample().label(clusters.leiden(points()[sample().cells], seed))
        labels = pd.Categorical.from_codes(codes, _arrays.strings(range(codes.max() + 1)))
        _editing.set_obs(adata, "clusters", {_keys.CLUSTERS: labels})
        logger.info(f"No obs column groups the cells, so obs[{_keys.CLUSTERS!r}] was added.")


def _announce(
    adata: AnnData, keys: list[str], latent: _map.Map, labels: list[Categorical], test: Test
) -> None:
    """Say what the later steps will need, so that they share their rankings and passes."""
    if not _scores.exist(adata):
        return
    groupings, expression = [one.groups() for one in labels], _prepare.scores(adata)[1]
    _ranked.expected(adata).extend(groupings)
    _importance.ask(adata)
    _components.ask(adata, space(adata, latent.use_rep, latent.n_pcs)[2])
    if test == "matched":
        ask_for_markers(expression, groupings)
        for key in keys:
            ask_for_profiles(expression, _prepare.graph(adata, neighbors_key=key))


def _run_tests(
    adata: AnnData,
    keys: list[str],
    groupby: list[str] | None,
    obs: list[str] | None,
    within: list[str] | None,
    test: Test,
    n_null: int,
    seed: int,
) -> None:
    groupings = _obs.groupings(adata, groupby, obs)
    groupby = [column.name for column in groupings]
    if _scores.exist(adata):
        tl.importance(adata)  # before the audit, which reads it
    for key in keys:
        tl.autocorr(adata, neighbors_key=key, obs=obs, test=test, n_null=n_null, rng=seed)
        if _scores.exist(adata):
            tl.modules(adata, rng=seed)
            tl.audit(adata, get.autocorr(adata).query("hit").index, within, rng=seed)
    if groupings:
        tl.differential(adata, groupby, obs=obs, test=test, n_null=n_null, rng=seed)
    for section, record, stale in list(_results.listing(adata)):
        # An earlier run may have taken columns by default that are now left out.
        columns = {*record["key"][:1]} if section.key[:1] == ("groupby",) else set()
        columns |= set(record["names"]) if section.kind == "obs" else set()
        if stale or (obs is not None and not columns <= {*obs, *groupby}):
            _records.drop(adata, section, tuple(record["key"]))
