"""Gene programs: their genes, their scores, and how they relate to the signatures."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core.programs import enrichment as _enrichment
from .._core.stats.basic import MAX_FDR, fdr
from .._inputs import _programs, _results, _scores
from .._store import _records
from .._store._keys import PROGRAM_SCORES
from .._store._records import Record
from .._store._registry import AUTOCORR, PROGRAMS, SIGNATURES
from .._utils import _call_cache

#: So many signatures describe a program.
_DESCRIBING = 3


@_call_cache.remembering()
def programs(adata: AnnData) -> pd.DataFrame:
    """Return the genes of the programs that :func:`vision_sc.tl.programs` found.

    The table is a library of signatures too: :func:`vision_sc.tl.score` scores it in other cells,
    and :func:`vision_sc.io.write_gmt` saves it.

    Returns
    -------
    One row per ``program`` and ``gene``, the strongest program and the heaviest gene first. The
    ``weight`` is the correlation of the gene's expression with the program's pattern, and
    ``var_name`` is the gene's name in the matrix. ``attrs["graph"]`` names the graph.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.tl.programs(adata)
    >>> list(vs.get.programs(adata))
    ['program', 'gene', 'weight', 'var_name']
    """
    found = _results.read(adata, PROGRAMS)
    columns = {
        "program": np.repeat(found["names"], found["sizes"]),
        "gene": found["symbols"],
        "weight": found["weights"],
        "var_name": found["var_names"],
    }
    table = pd.DataFrame(columns, copy=True)
    table.attrs["graph"] = found["graph"]
    return table


@_call_cache.remembering()
def program_scores(adata: AnnData, names: str | Iterable[str] | None = None) -> pd.DataFrame:
    """Return the programs' scores, as cells × programs.

    A program is scored as :func:`vision_sc.tl.score` scores a weighted signature, from each cell's
    own expression. Nothing is smoothed over the graph.

    Parameters
    ----------
    names
        By default, every program.
    """
    stored = _programs.stored(adata)
    which = np.arange(len(stored.names)) if names is None else stored.columns(names)
    return pd.DataFrame(stored.values.take(which, axis=1), adata.obs_names, stored.names[which])


@_call_cache.remembering()
def enrichment(adata: AnnData) -> pd.DataFrame:
    """Test which of the scored signatures share more genes with each program than chance gives.

    The test is hypergeometric, among the genes that were tested for a pattern. A signature's up
    and down genes are tested apart.

    Returns
    -------
    One row per ``program`` and signature's ``name`` that share a gene, each program's best first:
    the number of genes in the ``overlap``, its ``fold`` over chance, ``pval``, ``fdr`` (within the
    program), and ``sign``, which is -1 for a signature's down genes.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.programs(adata)
    >>> vs.get.enrichment(adata).nsmallest(1, "pval")["name"].item()[:7]
    'PROGRAM'
    """
    found = _results.read(adata, PROGRAMS)
    tests = _enrichment.enrichment(*_among_tested(adata, found))
    table = {
        "program": found["names"][tests.program],
        "name": _scores.library(adata).scored.to_numpy()[tests.signature],
    }
    columns = "overlap", "fold", "pval", "fdr", "sign"
    return pd.DataFrame(table | {column: getattr(tests, column) for column in columns})


@_call_cache.remembering()
def program_summary(adata: AnnData) -> pd.DataFrame:
    """Return one line about each program, the strongest first.

    Returns
    -------
    By ``program``: ``n_genes``; the ``c_prime`` of its score, which has no p-value, since the genes
    were chosen on this graph; a ``description`` by the three signatures that are most enriched,
    at FDR < 0.05; and the number of hits that it drives (``n_hits``), with the ``top_hit``.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.tl.programs(adata)
    >>> list(vs.get.program_summary(adata))
    ['n_genes', 'c_prime', 'description', 'n_hits', 'top_hit']
    """
    from ._graphs import autocorr  # which lists each hit's program

    found, index = _results.read(adata, PROGRAMS), _programs.names(adata)
    table = pd.DataFrame({"n_genes": found["sizes"], "c_prime": found["c_prime"]}, index, copy=True)
    table = table.assign(description="", n_hits=0, top_hit="")
    if not _records.find(adata, SIGNATURES) or table.empty:
        return table
    best = enrichment(adata).query(f"fdr < {MAX_FDR}").groupby("program").head(_DESCRIBING)
    labels = best["name"] + np.where(best["sign"] < 0, " (down)", "")
    table["description"] = (
        labels.groupby(best["program"]).agg(", ".join).reindex(index, fill_value="")
    )
    tested = _records.find(adata, section := AUTOCORR.of("signatures"), found["graph"])
    if tested and not _records.changed(adata, section, tested):
        hits = (
            autocorr(adata, neighbors_key=found["graph"]).reset_index().groupby("program")["name"]
        )
        table["n_hits"] = hits.size().reindex(index, fill_value=0)
        table["top_hit"] = hits.first().reindex(index, fill_value="")
    return table


@_call_cache.remembering()
def local_correlation(adata: AnnData) -> pd.DataFrame:
    """Return the local correlations of the programs' heaviest genes, as genes × genes.

    Each is the correlation between two genes' patterns over the graph, with the noise of single
    cells taken out. The genes come program by program. ``attrs["sizes"]`` counts those of each.
    """
    found = _results.read(adata, PROGRAMS)
    genes = pd.Index(found["symbols"][found["shown"]], name="gene")
    table = pd.DataFrame(
        found["correlation"].reshape(len(genes), len(genes)), genes, genes, copy=True
    )
    owner = np.repeat(found["names"], found["sizes"])[found["shown"]]
    table.attrs["sizes"] = pd.Series(owner).value_counts(sort=False).to_dict()
    return table


def current(adata: AnnData) -> Record | None:
    """Return the record of the programs, or `None` if there is none or it is stale."""
    found = _records.find(adata, PROGRAMS)
    return found if found and not _records.changed(adata, PROGRAMS, found) else None


def has_scores(adata: AnnData) -> bool:
    """Tell whether there are current programs, with their scores."""
    return PROGRAM_SCORES in adata.obsm and current(adata) is not None


def of_hits(adata: AnnData, hit: pd.Series) -> dict[str, pd.Series]:
    """Return the columns that give the program behind each hit, if there are programs."""
    if (found := current(adata)) is None:
        return {}
    weights, signatures = _among_tested(adata, found)
    rows = _scores.library(adata).columns(hit.index[hit])
    program, opposite = _enrichment.drivers(weights, signatures[rows])
    columns = {"program": pd.Series("", hit.index, object), "opposite": pd.Series(False, hit.index)}
    columns["program"][hit], columns["opposite"][hit] = (
        np.append(found["names"], "")[program],
        opposite,
    )
    return columns


def one_per_program(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the first of each program's hits in a table of tests, and count the `others`."""
    program = table["program"] if "program" in table else pd.Series("", table.index)
    others = program.map(program.value_counts() - 1).where(program != "", 0)
    return table.assign(program=program, others=others)[(program == "") | ~program.duplicated()]


def gene_table(adata: AnnData, record: Record) -> pd.DataFrame:
    """Return the tests of genes, from the highest z-score."""
    table = pd.DataFrame({"c_prime": record["c_prime"], "pval": record["pval"]})
    table = table.assign(
        fdr=fdr(record["pval"]), zscore=record["zscore"], n_cells=record["n_cells"]
    )
    table = table.assign(hit=table["fdr"] < MAX_FDR, var_name=record["var_names"])
    if (found := current(adata)) is not None:
        owner = np.repeat(found["names"], found["sizes"])
        owners = dict(zip(found["var_names"], owner, strict=True))
        table["program"] = [owners.get(name, "") for name in record["var_names"]]
    table["reason"] = record["reasons"][record["reason"]]
    table.index = pd.Index(record["names"], name="name")
    table.attrs = {"test": "permutation", "statistic": "c_prime"}
    return table.iloc[np.argsort(-record["zscore"], kind="stable")]


def _among_tested(adata: AnnData, found: Record) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Return the programs' and the signatures' weights of the genes that were tested."""
    library = _scores.library(adata)
    # Rarer genes were tested too, but no signature could have had them.
    tested = pd.Index(found["tested"][found["tested_share"] >= library.min_detected]).unique()

    def matrix(weights: sparse.csr_matrix, places: np.ndarray) -> sparse.csr_matrix:
        """Move each entry to its gene's place among the tested ones, or drop it."""
        owner, kept = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr)), places >= 0
        entries = weights.data[kept], (owner[kept], places[kept])
        return sparse.csr_matrix(entries, (weights.shape[0], len(tested)))

    def both() -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        place = np.full(library.column.max() + 2, -1)
        place[library.column] = tested.get_indexer(library.var_names)
        signatures = library.sets.matrix(len(place))
        own = _programs.sets(found).matrix(found["columns"].max(initial=0) + 1)
        return (
            matrix(own, tested.get_indexer(found["var_names"])),
            matrix(signatures, place[signatures.indices]),
        )

    return _call_cache.once(library, ("among tested", id(found["weights"])), both)
