"""Check each hit for the usual artefacts."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .. import get
from .._core.scoring.table import Which
from .._core.stats.basic import cubics
from .._core.stats.permutation import within_batches
from .._core.stats.ranks import as_rankable, rank_rows
from .._core.stats.scan import Source, scan
from .._inputs import _obs, _results
from .._inputs._graphs import Graph
from .._inputs._matrix import Expression
from .._inputs._scores import Scores
from .._store import _editing, _records, _registry
from .._store._fingerprints import Input
from .._store._records import Record
from .._store._registry import Section
from .._types import _variables
from .._utils import _arguments, _parallel
from .._utils._errors import InputError
from .._utils._settings import logger
from . import _prepare
from ._random import check_n_null

_DEPTH_COLUMNS = ("total_counts", "n_counts", "n_umi", "nCount_RNA", "nUMI")
#: The scores of this many signatures × cells are permuted at a time.
_HELD = 50_000_000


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
    """Check whether signatures owe their C′ to depth, to one gene or to batch, or lack genes.

    :func:`vision_sc.get.audit` gives one row per signature, ending in flags:

    - *few genes*: the share of listed genes that are members is under half of the median share
      of the scored signatures.
    - *follows depth*: the rank correlation with depth is 0.8 or more, or it is 0.5 or more and
      regressing depth out halves C′.
    - *one gene*: leaving out the most important gene halves C′, or that gene carries 3/4 of the
      score's variance.
    - *explained by <column>*: shuffling the scores within its groups keeps 3/4 of C′ or more.

    Parameters
    ----------
    names
        The signatures to audit. By default every hit, or the first 50 if the hits are fewer.
    within
        Obs columns, such as the donor, within whose groups the scores are permuted.
    neighbors_key
        The graph. By default, the last one tested.
    depth
        The obs column of sequencing depth. By default the cells' counts; for a normalised matrix
        a column such as ``total_counts``, or else the number of genes detected.
    n_null
        The most permutations for each of `within`, per signature.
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
            hit = get.autocorr(adata, neighbors_key=key).dropna(subset="c_prime")["hit"]
            names = hit.index[: max(hit.sum(), 50)]
        scores, expression = _prepare.scores(adata)
        library = scores.library
        which = library.columns(names)
        if not len(which):
            nothing = {field: np.empty(0) for field in ("names", *_registry.AUDIT.columns, "flags")}
            del nothing["pval_matched"]  # only the results of 0.1.0 have it
            _records.write(adata, _registry.AUDIT, nothing, key)
            return adata if copy else None
        depth, depth_ranks = _depth(adata, expression, depth)
        graph = _prepare.graph(adata, neighbors_key=key)

        record = _top_genes(adata, scores, which, expression, graph)
        record |= _against_depth(scores, which, graph, depth_ranks)
        tested = _stored(adata, _registry.AUTOCORR.of("signatures"), key)
        observed = (
            tested["c_prime"][which] if tested else _c_prime(scores.source(which), which, graph)
        )
        record["c_prime"] = observed
        if batches:
            found = [_within(scores, which, observed, graph, one, n_null, seed) for one in batches]
            record["c_prime_within"], record["pval_within"] = np.stack(found, axis=1)
        coverage = library.sets.sizes / np.diff(library.indptr)[library.used]
        record |= {"names": library.scored[which], "coverage": coverage[which]}
        record["usual_coverage"] = np.median(coverage)
        record["flags"] = _flags(record, [batch.name for batch in batches])
        record |= {"depth": depth, "n_null": n_null, "seed": seed}
        _records.write(adata, _registry.AUDIT, record, key, map(Input.column, batches))
        n_flagged = sum(map(bool, record["flags"]))
        logger.info(f"Audited {len(which)} signatures against {depth}; {n_flagged} have a flag.")
    return adata if copy else None


def _stored(adata: AnnData, section: Section, key: str = "") -> Record | None:
    """Return a current result, whose numbers then need not be computed again."""
    record = _records.find(adata, section, key)
    return None if record is None or _records.changed(adata, section, record) else record


def _c_prime(source: Source, which: Which, graph: Graph) -> NDArray[np.float64]:
    return scan(source, len(which), cells=graph.cells, graphs=[graph.edges]).c_prime.ravel()


def _top_genes(
    adata: AnnData, scores: Scores, which: Which, expression: Expression, graph: Graph
) -> Record:
    """Find each signature's most important gene, and the C′ that is left without it."""
    library = scores.library
    sets, scorer, known = library.sets[which], library.scorer, _stored(adata, _registry.IMPORTANCE)
    values = (
        known["values"][sets.entries] if known else scorer.importance(expression.blocks, sets)()
    )
    importance = np.split(values, np.cumsum(sets.sizes)[:-1])
    top = np.array([one.argmax() for one in importance])
    others = scores.of_other_sets(sets.without(top))
    return {
        "top_gene": expression.labels(library.gene_symbols)[sets.genes[sets.begin + top]],
        "top_gene_share": np.array([one.max() / max(one.sum(), 1e-12) for one in importance]),
        "c_prime_no_top_gene": _c_prime(others.source(), which, graph),
    }


def _against_depth(
    scores: Scores, which: Which, graph: Graph, depth: NDArray[np.float32]
) -> Record:
    """Correlate the scores with the centred ranks of `depth`, and take C′ without its fit."""
    source, r, basis = scores.source(which), np.empty(len(which)), cubics(depth)
    towards_depth = depth / (_length(depth) or np.nan)

    def without_depth(some: slice) -> NDArray[np.float32]:
        values = source(some)
        for rows in _parallel.spans(len(values), 8):  # a few at a time, to keep the copies small
            ranks = rank_rows(values[rows].copy())
            lengths = np.array([_length(row) or np.nan for row in ranks])
            r[some][rows] = (ranks @ towards_depth / lengths).clip(-1, 1)
            varies = np.isfinite(lengths)[:, None]  # rounding must not give a constant a pattern
            values[rows] -= (values[rows] @ basis.T * varies) @ basis
        return values

    return {"c_prime_no_depth": _c_prime(without_depth, which, graph), "depth_correlation": r}


def _length(values: NDArray[np.float32]) -> float:
    return float(np.einsum("i,i", values, values, dtype=np.float64) ** 0.5)


def _within(
    scores: Scores,
    which: Which,
    observed: NDArray[np.float64],
    graph: Graph,
    batch: _variables.Categorical,
    n_null: int,
    seed: int,
) -> NDArray[np.float64]:
    """Return the mean C′ of permutations within batches and slides, and the p-values."""
    slides = 0 if graph.strata is None else graph.strata.astype(np.int64)
    codes, source = batch.codes + 1 + (len(batch.labels) + 1) * slides, scores.source(which)
    parts = [np.flatnonzero(graph.cells & (codes == code)) for code in np.unique(codes)]
    found = [
        within_batches(source(some), observed[some], graph.edges, parts, n_null, seed)
        for some in _parallel.spans(len(which), 1 + _HELD // len(codes))
    ]
    return np.hstack(found)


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


def _flags(record: Record, batches: list[str]) -> list[str]:
    c_prime, r = record["c_prime"], np.abs(record["depth_correlation"])
    patterned = c_prime > 0.05  # a share of nothing means nothing

    def halved(name: str) -> NDArray[np.bool_]:
        return np.asarray(patterned & ~(record[name] >= c_prime / 2))

    raised = {
        "few genes": record["coverage"] < record["usual_coverage"] / 2,
        "follows depth": (r >= 0.8) | ((r >= 0.5) & halved("c_prime_no_depth")),
        "one gene": halved("c_prime_no_top_gene") | (record["top_gene_share"] >= 0.75),
    }
    for column, kept in zip(batches, record.get("c_prime_within", ()), strict=True):
        raised[f"explained by {column}"] = patterned & (kept >= 0.75 * c_prime)
    return ["; ".join(flag for flag in raised if raised[flag][row]) for row in range(len(c_prime))]
