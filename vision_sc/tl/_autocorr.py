"""The label-free tests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from anndata import AnnData

from .._core.stats.basic import chi_squared, fdr
from .._core.stats.labels import neighbour_labels
from .._core.stats.permutation import autocorrelation
from .._core.stats.scan import columns, scan
from .._inputs import _graphs, _results, _scores
from .._store import _editing, _records, _registry
from .._store._registry import AUTOCORR
from .._types._variables import Categorical, Numeric, Skipped, Variable
from .._utils import _arguments, _parallel
from .._utils._errors import some
from .._utils._settings import logger
from . import _prepare
from ._random import RandomSignatures, check_n_null


def autocorr(
    adata: AnnData,
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    obs: str | Iterable[str] | None = None,
    proteins: str | AnnData | None = None,
    n_null: int = 3000,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test which signatures, meta-data and proteins vary smoothly over a graph of the cells.

    C′ is 1 − Geary's C of the values' ranks: 0 for no pattern, near 1 where neighbours agree.
    Signatures are tested against random ones of their size and balance, and numeric variables
    against permutations. Categorical columns get a chi-squared test and Cramér's V.

    Read the results with :func:`vision_sc.get.autocorr`. Of a library of more than 100, the 100
    signatures with the highest C′ are copied to ``obs["vision_<name>"]``. After subsetting, the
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
    n_null
        The size of each null distribution. The smallest p-value is 1 / (`n_null` + 1).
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
        seed = _arguments.seed(rng)
        variables = _prepare.variables(adata, obs, proteins)
        random = RandomSignatures.of(adata, n_null, seed) if _scores.exist(adata) else None
        graph = _prepare.graph(
            adata, use_rep=use_rep, n_pcs=n_pcs, neighbors_key=neighbors_key, obsp=obsp
        )
        if n_out := int((~graph.cells).sum()):
            logger.info(f"{n_out:,} cells have no neighbours in {graph.key!r}, and are excluded.")

        params = {"test": "paper", "n_null": n_null, "seed": seed}
        if random is not None:
            record = signature_tests(random, graph)
            _records.write(adata, AUTOCORR.of("signatures"), record | params, graph.key)
            names = random.scores.library.scored
            if len(names) > _prepare.MAX_COLUMNS:
                strongest = np.argsort(-record["c_prime"], kind="stable")[: _prepare.MAX_COLUMNS]
                _prepare.copy_to_obs(adata, names[strongest])
            n_hits = (fdr(record["pval"]) < 0.05).sum()
            logger.info(
                f"{n_hits:,} of {len(names):,} signatures have FDR < 0.05 on {graph.key!r}."
            )
        for kind, of_kind in variables.items():
            if of_kind:
                record = _variable_tests(of_kind, graph, n_null, seed)
                _records.write(adata, AUTOCORR.of(kind), record | params, graph.key)
        _records.write(adata, _registry.TESTED, {}, graph.key)
    return adata if copy else None


def signature_tests(random: RandomSignatures, graph: _graphs.Graph) -> _records.Record:
    """Test the scored signatures on a graph."""
    values, design = random.scores.values, random.design
    source = partial(columns, values)
    c_prime = scan(source, values.shape[1], cells=graph.cells, graph=graph.folded).c_prime
    null = random.c_prime(graph)
    return {
        "c_prime": c_prime,
        "pval": design.pvalues(null[None], c_prime[None])[0],
        "zscore": design.zscores(null, c_prime),
        "null": null,
        "null_shapes": design.shapes,
        "null_nodes": design.nodes.astype(np.int16),
        "null_weights": design.weights.astype(np.float32),
    }


def _variable_tests(
    variables: Sequence[Variable], graph: _graphs.Graph, n_null: int, seed: int
) -> _records.Record:
    c_prime, zscore, pval, cramers_v = np.full((4, len(variables)), np.nan)
    numeric = {i: v.values for i, v in enumerate(variables) if isinstance(v, Numeric)}
    if numeric:
        found = autocorrelation(list(numeric.values()), graph.folded, graph.cells, n_null, seed)
        c_prime[list(numeric)], zscore[list(numeric)], pval[list(numeric)] = found

    def test(column: Categorical) -> tuple[np.ndarray, np.ndarray]:
        return chi_squared(neighbour_labels(graph.weights, column.codes, len(column.labels)))

    categorical = {i: v for i, v in enumerate(variables) if isinstance(v, Categorical)}
    for i, result in zip(categorical, _parallel.run(test, list(categorical.values())), strict=True):
        cramers_v[i], pval[i] = result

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
