"""The label-free tests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from anndata import AnnData

from .. import get
from .._core.stats.basic import MAX_FDR, chi_squared
from .._core.stats.labels import neighbour_labels
from .._core.stats.metadata import neighbours_agree
from .._core.stats.permutation import autocorrelation
from .._inputs import _graphs, _results, _scores
from .._store import _editing, _records, _registry
from .._store._registry import AUTOCORR
from .._types._variables import Categorical, Numeric, Skipped, Variable
from .._utils import _arguments, _parallel
from .._utils._errors import InputError, some
from .._utils._settings import logger
from . import _gene_tests, _prepare
from ._random import check_n_null
from ._signature_tests import SignatureTests, Test


def autocorr(
    adata: AnnData,
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    obs: str | Iterable[str] | None = None,
    proteins: str | AnnData | None = None,
    external: str | AnnData | None = None,
    genes: bool = False,
    layer: str | None = None,
    use_raw: bool | None = None,
    test: Test = "matched",
    n_null: int = 3000,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test which signatures, meta-data and proteins vary smoothly over a graph of the cells.

    C′ is 1 − Geary's C of the values' ranks: 0 for no pattern, near 1 where neighbours agree.
    Categorical columns get Cramér's V instead. The default test asks whether a signature's genes
    vary together over the graph more than genes as abundant do, and measures that as
    ``concordance``. Meta-data and proteins are tested against permutations of the cells.

    Read the results with :func:`vision_sc.get.autocorr`. Of a library of more than 100, the first
    100 signatures of that table are copied to ``obs["vision_<name>"]``. After subsetting, the
    graph and the scores are made again first.

    Parameters
    ----------
    use_rep, n_pcs
        Build ``"vision_neighbors"`` on this obsm space. By default that graph is used as it
        stands, or built as :func:`~vision_sc.pp.neighbors` does.
    neighbors_key, obsp
        Test on another graph, such as ``"vision_trajectory"`` or scanpy's ``"neighbors"``. Its own
        weights are used, with rows scaled to 1.
    obs
        The columns to test. `None` takes every usable one, and ``[]`` none.
    proteins
        An obsm key, or an AnnData of the same cells. Proteins given earlier are tested again.
    external
        Scores made elsewhere, given and kept as `proteins` are. Their obsm key is their label.
    genes
        Also test every gene against permutations of the cells, allowing for depth.
    layer, use_raw
        The matrix of those genes, as in :func:`score`. By default the one that was scored, if any.
    test
        ``"paper"`` gives the paper's p-values: C′ against that of random sets of the same size and
        sign balance, and a chi-squared test of labels. It misses programs of few cells, and passes
        sets for their abundance alone.
    n_null
        The size of each null of the paper's test, whose smallest p-value is 1 / (`n_null` + 1).
        The matched test has no floor, and this is only how many draws :func:`vision_sc.get.null`
        gives.
    rng
        Draws the random signatures and the permutations.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.autocorr(adata)
    >>> vs.get.autocorr(adata).index[0].startswith("PROGRAM")
    True
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        check_n_null(n_null)
        _arguments.choice(test, "test", Test)
        seed = _arguments.seed(rng)
        variables = _prepare.variables(adata, obs, proteins, external)
        tests = SignatureTests(adata, test, n_null, seed) if _scores.exist(adata) else None
        if not genes and (layer is not None or use_raw is not None):
            raise InputError(
                "layer and use_raw choose the matrix for genes=True. For signatures, pass them to "
                "vs.tl.score."
            )
        chosen = _gene_tests.choose(adata, layer, use_raw) if genes else None
        if chosen and not (use_rep or neighbors_key or obsp):
            _gene_tests.add_space(adata, chosen)
        graph = _prepare.graph(
            adata, use_rep=use_rep, n_pcs=n_pcs, neighbors_key=neighbors_key, obsp=obsp
        )
        if n_out := int((~graph.cells).sum()):
            logger.info(f"{n_out:,} cells have no neighbours in {graph.key!r}, and are excluded.")

        params = {"test": test, "n_null": n_null, "seed": seed}
        _records.write(adata, _registry.TESTED, {}, graph.key)
        if tests is not None:
            [record] = tests.on_graphs([graph], tests.ranked.c_prime([graph]))
            _records.write(adata, AUTOCORR.of("signatures"), record | params, graph.key)
            hit = get.autocorr(adata)["hit"]
            if len(hit) > _prepare.MAX_COLUMNS:
                _prepare.copy_to_obs(adata, hit.index[: _prepare.MAX_COLUMNS])
            logger.info(
                f"{hit.sum():,} of {len(hit):,} signatures have FDR < {MAX_FDR} on {graph.key!r}."
            )
        if chosen:
            _gene_tests.run(adata, chosen, graph)
        for kind, of_kind in variables.items():
            if of_kind:
                record = _variable_tests(of_kind, graph, test, n_null, seed)
                _records.write(adata, AUTOCORR.of(kind), record | params, graph.key)
    return adata if copy else None


def _variable_tests(
    variables: Sequence[Variable], graph: _graphs.Graph, test: Test, n_null: int, seed: int
) -> _records.Record:
    c_prime, zscore, pval, cramers_v = np.full((4, len(variables)), np.nan)
    by_moments = test == "matched" or graph.strata is not None  # the paper's tests have no strata
    numeric = {i: v.values for i, v in enumerate(variables) if isinstance(v, Numeric)}
    if numeric:
        draws = 0 if by_moments else n_null
        found = autocorrelation(list(numeric.values()), graph.edges, draws, seed)
        c_prime[list(numeric)], zscore[list(numeric)], pval[list(numeric)] = found

    def table(column: Categorical) -> tuple[np.ndarray, np.ndarray]:
        return chi_squared(neighbour_labels(graph.weights, column.codes, len(column.labels)))

    labels = {i: v for i, v in enumerate(variables) if isinstance(v, Categorical)}
    tables = _parallel.run(table, list(labels.values()), "Labels")
    for i, result in zip(labels, tables, strict=True):
        cramers_v[i], pval[i] = result

    if by_moments:
        columns = numeric | {i: v.codes for i, v in labels.items()}
        found = neighbours_agree(list(columns.values()), graph.edges)
        zscore[list(columns)], pval[list(columns)] = found

    untested = "too few values, or no variation, among linked cells"
    reasons = [
        v.reason if isinstance(v, Skipped) else untested if np.isnan(p) else ""
        for v, p in zip(variables, pval, strict=True)
    ]
    if skipped := [v.name for v, reason in zip(variables, reasons, strict=True) if reason]:
        logger.info(f"Not tested, for reasons that vs.get.autocorr gives: {some(skipped)}.")
    return _results.rows_named(variables) | {
        "c_prime": c_prime,
        "cramers_v": cramers_v,
        "zscore": zscore,
        "pval": pval,
        "reason": reasons,
    }
