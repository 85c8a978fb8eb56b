"""Check each hit for the usual artefacts."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .. import get
from .._core.scoring import variants as core
from .._core.stats.basic import correlation
from .._core.stats.permutation import Shuffles
from .._core.stats.ranks import as_rankable, rank_rows
from .._core.stats.scan import Role, Source, columns, rows_of, scan
from .._inputs import _genes, _obs, _results
from .._inputs._matrix import Expression
from .._store import _editing, _records, _registry
from .._store._fingerprints import Input
from .._types import _variables
from .._utils import _arguments
from .._utils._errors import InputError
from .._utils._settings import logger
from . import _prepare
from ._random import check_n_null, window_scorer

_DEPTH_COLUMNS = ("total_counts", "n_counts", "n_umi", "nCount_RNA", "nUMI")


def audit(
    adata: AnnData,
    names: str | Iterable[str] | None = None,
    within: str | Iterable[str] | None = None,
    *,
    neighbors_key: str | None = None,
    depth: str | None = None,
    n_null: int = 199,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Check whether signatures owe their C′ to depth, to one gene, to expression level or to batch.

    :func:`vision_sc.get.audit` gives one row per signature, ending in flags:

    - *few genes*: under half of the listed genes are members.
    - *follows depth*: the rank correlation with depth is 0.8 or more, or it is 0.5 or more and
      regressing depth out halves C′.
    - *one gene*: leaving out the most important gene halves C′, or that gene carries 3/4 of the
      score's variance.
    - *like matched random sets*: random genes of the same expression do as well (p > 0.05).
    - *explained by <column>*: shuffling the scores within its groups keeps 3/4 of C′ or more.

    Parameters
    ----------
    names
        The signatures to audit. By default, the 50 with the highest C′.
    within
        Obs columns, such as the donor, within whose groups the scores are permuted.
    neighbors_key
        The graph. By default, the last one tested.
    depth
        The obs column of sequencing depth. By default the cells' counts; for a normalised matrix
        a column such as ``total_counts``, or else the number of genes detected.
    n_null
        Matched random sets, and permutations for each of `within`, per signature.
    rng
        Draws them.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.autocorr(adata)
    >>> vs.tl.audit(adata, ["PROGRAM_0"], within=["donor", "condition"])
    >>> row = vs.get.audit(adata).loc["PROGRAM_0"]
    >>> bool(row.c_prime_within_donor < 0.1 < row.c_prime_within_condition)
    True
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        check_n_null(n_null)
        seed, key = _arguments.seed(rng), _results.graph_key(adata, neighbors_key)
        batches = [_obs.labels(adata, name, "within") for name in _arguments.listed(within)]
        if names is None:
            names = get.autocorr(adata, neighbors_key=key).dropna(subset="c_prime").index[:50]
        scores, expression = _prepare.scores(adata)
        library = scores.library
        which = library.columns(names)
        if not len(which):
            nothing = {field: np.empty(0) for field in ("names", *_registry.AUDIT.columns, "flags")}
            _records.write(adata, _registry.AUDIT, nothing, key)
            return adata if copy else None
        depth, depth_ranks = _depth(adata, expression, depth)
        graph = _prepare.graph(adata, neighbors_key=key)

        def c_prime(source: Source, n: int = len(which), role: Role = "observed") -> np.ndarray:
            return scan(source, n, cells=graph.cells, graph=graph.folded, role=role).c_prime

        def pvalues(null: NDArray[np.float64]) -> NDArray[np.float64]:
            higher = (null >= observed[:, None] - 1e-6).sum(axis=-1)
            return np.where(np.isnan(observed), np.nan, (higher + 1) / (n_null + 1))

        sets, values = library.sets[which], columns(scores.values, which)
        observed = c_prime(rows_of(values))
        weights = library.scorer.importance(expression.blocks, sets)
        by_set = np.split(weights, np.cumsum(sets.sizes)[:-1])
        top = np.array([one.argmax() for one in by_set])
        universe = np.flatnonzero(
            _genes.usable_genes(expression, library.min_detected, library.exclude)
        )
        stream = np.random.default_rng(seed)
        matched = core.matched(sets, universe, expression.survey.mean, n_null, stream)
        windows = window_scorer(library.scorer, expression)
        null = c_prime(windows.for_sets(matched), len(matched), "random signatures")
        record = {
            "names": library.scored[which],
            "c_prime": observed,
            "coverage": sets.sizes / np.diff(library.indptr)[library.used][which],
            "depth_correlation": correlation(rank_rows(values.copy()).T, depth_ranks[:, None])[
                :, 0
            ],
            "c_prime_no_depth": c_prime(rows_of(core.residuals(values, depth_ranks))),
            "top_gene": expression.labels(library.gene_symbols)[sets.genes[sets.begin + top]],
            "top_gene_share": [one.max() / max(float(one.sum()), 1e-12) for one in by_set],
            "c_prime_no_top_gene": c_prime(windows.for_sets(sets.without(top))),
            "pval_matched": pvalues(null.reshape(len(which), n_null)),
        }
        if batches:
            shuffled = np.empty((len(batches), len(which), n_null))
            for rows, batch in zip(shuffled, batches, strict=True):
                parts = [np.flatnonzero(graph.cells & (batch.codes == c)) for c in set(batch.codes)]
                for row, one in zip(rows, values, strict=True):
                    row[:] = c_prime(Shuffles(one, parts, [seed]), n_null, "permutations")
            record |= {"c_prime_within": shuffled.mean(axis=-1), "pval_within": pvalues(shuffled)}
        record["flags"] = _flags(record, [batch.name for batch in batches])
        record |= {"depth": depth, "n_null": n_null, "seed": seed}
        _records.write(adata, _registry.AUDIT, record, key, map(Input.column, batches))
        n_flagged = sum(map(bool, record["flags"]))
        logger.info(f"Audited {len(which)} signatures against {depth}; {n_flagged} have a flag.")
    return adata if copy else None


def _depth(
    adata: AnnData, expression: Expression, column: str | None
) -> tuple[str, NDArray[np.float32]]:
    """Return what stands for sequencing depth, and its centred ranks."""
    name, values = "genes detected", expression.survey.genes_per_cell.astype(np.float64)
    if column is None and expression.kind == "counts":
        name, values = "total counts", expression.totals
    else:
        for candidate in (
            [c for c in _DEPTH_COLUMNS if c in adata.obs] if column is None else [column]
        ):
            found = _obs.variable(adata, candidate)
            if isinstance(found, _variables.Numeric) and found.present.all():
                name, values = candidate, found.values
                break
            if column is not None:
                raise InputError(f"depth={column!r} must hold a varying number for every cell.")
    return name, rank_rows(as_rankable(values)[None])[0]


def _flags(record: _records.Record, batches: list[str]) -> list[str]:
    c_prime, r = record["c_prime"], np.abs(record["depth_correlation"])
    patterned = c_prime > 0.05  # a share of nothing means nothing

    def halved(name: str) -> NDArray[np.bool_]:
        return np.asarray(patterned & ~(record[name] >= c_prime / 2))

    raised = {
        "few genes": record["coverage"] < 0.5,
        "follows depth": (r >= 0.8) | ((r >= 0.5) & halved("c_prime_no_depth")),
        "one gene": halved("c_prime_no_top_gene") | (np.array(record["top_gene_share"]) >= 0.75),
        "like matched random sets": record["pval_matched"] > 0.05,
    }
    for column, kept in zip(batches, record.get("c_prime_within", ()), strict=True):
        raised[f"explained by {column}"] = patterned & (kept >= 0.75 * c_prime)
    return ["; ".join(flag for flag in raised if raised[flag][row]) for row in range(len(c_prime))]
