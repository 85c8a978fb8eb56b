"""Scores, and what became of each signature and gene."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._inputs import _programs, _results, _scores
from .._inputs._scores import Scores as Scores
from .._store._registry import IMPORTANCE
from .._types._library import GENE_REASONS, MEMBER
from .._utils import _arguments, _call_cache

Part = Literal["up", "down"]


@_call_cache.remembering()
def scores(
    adata: AnnData,
    names: str | Iterable[str] | None = None,
    *,
    part: Part | None = None,
) -> pd.DataFrame:
    """Return the scores, as cells × signatures.

    ``attrs`` has their ``method`` and ``unit``, whether they are ``weighted``, and ``exclude``.

    Parameters
    ----------
    names
        By default, every scored signature.
    part
        Score only the up or only the down genes, each as an unsigned signature: the down part is
        high where the down genes are. A signature without that part gets NaN.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.get.scores(adata, "PROGRAM_1", part="down").shape
    (400, 1)
    """
    stored = _scores.stored(adata)
    library = stored.library
    which = np.arange(len(library.scored)) if names is None else library.columns(names)
    if part is None:
        values = stored.take(which)
    else:
        _arguments.choice(part, "part", Part)
        sets = library.sets[which].half(down=part == "down")
        values = library.scorer.score(_scores.same_matrix(adata).blocks, sets)
        values[:, sets.sizes == 0] = np.nan
    table = pd.DataFrame(values, adata.obs_names, library.scored[which], copy=False)
    table.attrs = library.about
    return table


@_call_cache.remembering()
def signatures(adata: AnnData) -> pd.DataFrame:
    """Account for every signature that was given.

    Returns
    -------
    One row per signature: ``n_genes`` as listed; ``n_matched``, ``n_up`` and ``n_down`` in the
    matrix and detected; ``used``, or the ``reason`` why not; ``source`` and ``description``.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures | {"short": ["G1", "G2"]})
    >>> bool(vs.get.signatures(adata).loc["short", "used"])
    False
    """
    library = _scores.library(adata)
    columns = {
        "n_genes": np.diff(library.indptr),
        "n_matched": library.count(),
        "n_up": library.count(1),
        "n_down": library.count(-1),
        "used": library.used,
        "reason": library.reasons(),
        "source": library.sources,
        "description": library.descriptions,
    }
    table = pd.DataFrame(columns, pd.Index(library.names, name="name"))
    table.attrs = library.about
    return table


@_call_cache.remembering()
def genes(adata: AnnData, name: str) -> pd.DataFrame:
    """Account for every gene of one signature.

    Returns
    -------
    One row per gene as listed: its ``sign`` and signed ``weight``; the ``var_name`` and ``symbol``
    it was matched to; ``used``, or the ``reason`` why not. A gene has a row for each ortholog.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, {"mine": ["g1", "G2", "nope"]}, min_genes=1, min_detected=0)
    >>> vs.get.genes(adata, "mine")["reason"].to_dict()
    {'g1': '', 'G2': '', 'nope': 'not in the matrix'}
    """
    library = _scores.library(adata)
    number = library.number(name)
    entries = slice(*library.indptr[number : number + 2])
    gene, status = library.gene[entries], library.status[entries]
    table = {
        "sign": library.sign[entries],
        "weight": library.sign[entries] * library.magnitudes[entries],
        "var_name": library.var_names[gene],
        "symbol": library.symbols[gene],
        "used": status == MEMBER,
        "reason": [GENE_REASONS[code] for code in status],
    }
    return pd.DataFrame(table, pd.Index(library.vocabulary[gene], name="gene"))


@_call_cache.remembering()
def importance(adata: AnnData, name: str | None = None) -> pd.Series:
    """Return the importance of one signature's member genes, highest first.

    Without a `name`, returns that of every signature's, indexed by signature and gene. See
    :func:`vision_sc.tl.importance`, which has an example.
    """
    library, values = _scores.library(adata), member_importance(adata)
    owner = np.repeat(np.arange(len(library.sets)), library.sets.sizes)
    rows = np.arange(len(owner)) if name is None else np.flatnonzero(owner == library.columns(name))
    rows = rows[np.lexsort((-values[rows], owner[rows]))]
    genes = pd.Index(library.symbols[library.gene[library.is_member][rows]], name="gene")
    if name is not None:
        return pd.Series(values[rows], genes, name=name)
    index = pd.MultiIndex.from_arrays([library.scored[owner[rows]], genes])
    return pd.Series(values[rows], index, name="importance")


def member_importance(adata: AnnData) -> np.ndarray:
    """Return the importance of every signature's members, in the library's order."""
    return np.asarray(_results.read(adata, IMPORTANCE)["values"])


def check_matrix(adata: AnnData) -> None:
    """Refuse to show scores beside a matrix that has their genes, and gives other scores."""
    if _scores.exist(adata) and _scores.successors(adata):
        _scores.same_matrix(adata)
    _programs.check_matrix(adata)


def all_scores(adata: AnnData) -> Scores | None:
    """Return the scores and their library without a copy, or `None` if nothing was scored."""
    return _scores.stored(adata) if _scores.exist(adata) else None
