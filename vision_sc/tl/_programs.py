"""Gene programs, found with no library."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.programs import find, genes
from .._core.programs.residuals import Residuals
from .._inputs import _matrix, _programs
from .._inputs._gene_names import check_exclude
from .._inputs._matrix import Expression
from .._store import _editing, _fingerprints, _keys, _records
from .._store._fingerprints import CELLS, Input
from .._store._records import Record
from .._store._registry import GRAPHS, PROGRAMS
from .._types._variables import Variable, as_variable
from .._utils import _arguments, _arrays, _names
from .._utils._errors import InputError, StaleError
from .._utils._settings import logger
from . import _gene_tests, _prepare

#: The local correlations are kept for so many genes of each program, and about so many in all.
_SHOWN_EACH, _SHOWN = 10, 400
_SCORES = Input("obsm", _keys.PROGRAM_SCORES)


def programs(
    adata: AnnData,
    *,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    layer: str | None = None,
    use_raw: bool | None = None,
    transform: _matrix.Transform = "auto",
    gene_symbols: str | None = None,
    exclude: str | Iterable[str] | None = None,
    max_fdr: float = 0.05,
    min_correlation: float = 0.8,
    min_genes: int = 5,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find programs: groups of genes that share a pattern over a graph of the cells.

    Every gene is tested as by ``autocorr(genes=True)``. Those with a pattern are grouped by their
    local correlation, which tells how one gene in a cell follows the other in the cell's
    neighbours. A gene is in one program at most. Each program is named after its three heaviest
    genes, and is scored in every cell as a weighted signature is.

    Writes ``obsm["vision_programs"]``, in place of earlier programs and their results. Read them
    with :func:`vision_sc.get.program_summary`, :func:`vision_sc.get.programs`,
    :func:`vision_sc.get.program_scores` and :func:`vision_sc.get.enrichment`.

    Parameters
    ----------
    use_rep, n_pcs, neighbors_key, obsp
        The graph, as in :func:`autocorr`.
    layer, use_raw, transform, gene_symbols
        The matrix, as in :func:`score`. By default the one that was scored, if any.
    exclude
        Genes to leave out, as in :func:`score`. By default those left out of the signatures.
    max_fdr
        Which genes have a pattern.
    min_correlation
        The mean local correlation among a program's strongest genes. Lower values give fewer and
        broader programs.
    min_genes
        The size of the smallest program.
    rng
        Seeds the clustering.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.tl.programs(adata)
    >>> means = vs.get.program_scores(adata).groupby(adata.obs["cell_type"], observed=True).mean()
    >>> means.idxmax().nunique()  # each cell type has a program of its own
    6
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        _arguments.count(min_genes, "min_genes", least=2)
        for name, value in ("max_fdr", max_fdr), ("min_correlation", min_correlation):
            if not isinstance(value, int | float | np.number) or not 0 < value < 1:
                raise InputError(f"{name}={value!r} must be a number between 0 and 1.")
        limits = {"max_fdr": max_fdr, "min_correlation": min_correlation, "min_genes": min_genes}
        seed = _arguments.seed(rng)
        chosen = _gene_tests.choose(adata, layer, use_raw, transform, gene_symbols, exclude)
        check_exclude(chosen.expression, _arguments.listed(exclude))
        if not (use_rep or neighbors_key or obsp):
            _gene_tests.add_space(adata, chosen)
        graph = _prepare.graph(
            adata, use_rep=use_rep, n_pcs=n_pcs, neighbors_key=neighbors_key, obsp=obsp
        )

        def discover(residuals: Residuals, tests: genes.GeneTests) -> tuple[Any, ...]:
            found = find.find_programs(residuals, tests, max_fdr, min_correlation, min_genes, seed)
            sizes = np.diff(found.bounds)
            rank = np.arange(len(found.genes)) - np.repeat(found.bounds[:-1], sizes)
            shown = np.flatnonzero(rank < np.clip(_SHOWN // max(len(sizes), 1), 3, _SHOWN_EACH))
            return found, shown, find.local_correlation(residuals, tests, found.genes[shown])

        pooled, tests, (found, shown, correlation) = _gene_tests.run(adata, chosen, graph, discover)
        symbols, sizes = chosen.labels.to_numpy()[found.genes], np.diff(found.bounds)
        names: list[str] = []
        for start, size in zip(found.bounds, sizes, strict=False):
            names.append(_names.free("+".join(symbols[start : start + min(size, 3)]), names))
        record = limits | {
            "names": _arrays.strings(names),
            "sizes": sizes,
            "columns": found.genes,
            "weights": found.weights,
            "symbols": symbols,
            "var_names": chosen.expression.var_names[found.genes],
            "tested": chosen.expression.var_names[np.isfinite(tests.pval)],
            "tested_share": tests.n_cells[np.isfinite(tests.pval)] / adata.n_obs,
            "shown": shown,
            "correlation": correlation.ravel(),
            "graph": graph.key,
            "gene_symbols": chosen.gene_symbols,
            "exclude": _arrays.strings(chosen.exclude),
            "seed": seed,
        }
        record |= _score(adata, record, chosen.expression)
        values = adata.obsm.get(_keys.PROGRAM_SCORES, np.empty((adata.n_obs, 0)))
        record["c_prime"] = genes.c_prime(pooled, values)
        of_graph = _fingerprints.inputs_of(_records.find(adata, GRAPHS, graph.key) or {})
        inputs = [p for p in (*of_graph, _SCORES) if not p.in_obs and _fingerprints.of(adata, p)]
        _records.write(adata, PROGRAMS, record, inputs=inputs)
        logger.info(f"Programs: {len(names):,}, with {len(found.genes):,} genes in all.")
    return adata if copy else None


def renewed(adata: AnnData) -> tuple[_programs.Programs, Expression] | None:
    """Return the programs and their matrix for another tool, or `None` if there are none to use.

    As signatures are, they are scored again if the cells or the matrix changed.
    """
    if not len(_programs.names(adata)):
        return None
    record, expression = _programs.record(adata), _programs.find_matrix(adata)
    part = _fingerprints.changed(adata, record)
    try:
        if part not in (None, CELLS) or expression is None:
            raise StaleError(f"{part or 'Their matrix'} changed. Run {_programs.RERUN} again.")
        same = _programs.gives_the_scores(adata, expression) and part is None
    except StaleError as error:
        logger.warning(f"The programs are left out. {error}")
        return None
    if not same:
        logger.info("The cells or the matrix changed, so the programs are scored again.")
        expression = replace(expression, target_depth=0.0)
        _records.write(
            adata, PROGRAMS, record | _score(adata, record, expression), inputs=[_SCORES]
        )
    return _programs.stored(adata), expression


def as_variables(adata: AnnData) -> dict[str, Sequence[Variable]]:
    """Return the :func:`renewed` programs' scores under their kind, as numbers to test."""
    if (found := renewed(adata)) is None:
        return {}
    scores = zip(found[0].names, found[0].values.T, strict=True)
    return {"programs": [as_variable(name, pd.Series(values)) for name, values in scores]}


def _score(adata: AnnData, record: Record, expression: Expression) -> Record:
    """Store the programs' scores, and return the fields that tie them to the matrix."""
    adata.obsm.pop(_keys.PROGRAM_SCORES, None)
    if not len(record["names"]):
        return _matrix.describe(expression)  # cellxgene-schema refuses an array with no columns
    scores = _programs.scorer(expression).score(expression.blocks, _programs.sets(record))
    _editing.set_obsm(adata, _keys.PROGRAM_SCORES, scores)
    return _matrix.describe(expression) | {
        "score_hashes": _fingerprints.hashes(adata.obsm[_keys.PROGRAM_SCORES]),
        "matrix_hashes": _programs.matrix_hashes(adata, expression),
    }
