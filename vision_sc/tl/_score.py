"""Signature scores."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from anndata import AnnData

from .._core.scoring.methods import METHODS, MethodName
from .._inputs import _matrix
from .._store import _editing
from .._utils import _arguments
from .._utils._errors import InputError
from ..io._orthologs import OrthologSource, read_orthologs
from ..io._signatures._read import SignatureSource, read_signatures
from . import _prepare


def score(
    adata: AnnData,
    signatures: SignatureSource,
    *,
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
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score every signature in every cell.

    By default the score is Σ w · (e − ē) / (σ · √Σw²), where w are the members' signed weights, and
    ē and σ the cell's mean and standard deviation over all genes of the matrix. :doc:`/scores`
    describes every method.

    Writes ``obsm["vision_scores"]``, and ``obs["vision_<name>"]`` for a library of up to 100.
    Earlier scores are replaced, and results that followed from them are removed.

    Parameters
    ----------
    signatures
        Anything that :func:`~vision_sc.io.read_signatures` takes.
    method
        ``"vision"``; ``"ulm"`` or ``"aucell"``, as in decoupler; ``"ucell"``, as in pyUCell; or a
        ``sig_norm_method`` of R VISION, such as ``"znorm_rows"``.
    weighted
        Whether the sizes of weights count, or only their signs. AUCell and UCell take only signs.
    max_rank
        The rank beyond which AUCell and UCell ignore genes: by default 5% of the genes, and 1,500.
    exclude
        Genes to keep out of signatures, random sets and programs: names, shell patterns such as
        ``"MT-*"``, regular expressions that start with ``^``, or boolean var columns.
    orthologs
        A table, file or dict that pairs the signatures' genes with those of the matrix's species,
        such as that of :func:`vision_sc.datasets.orthologs`.
    layer, use_raw
        The matrix. By default X, or ``.raw`` if X is scaled or was cut to variable genes.
    transform
        ``"normalize"`` scales each cell to the median depth and takes log1p, ``"log1p"`` only
        takes the logarithm, and ``"none"`` does neither. ``"auto"`` picks the first for counts,
        the second for other unlogged values, and the third for logged ones. Fractions, such as rows
        that sum to 1, are scaled to 10,000 and logged.
    gene_symbols
        The var column that names the genes. By default it is found by its contents.
    min_genes
        A signature with fewer members is not scored.
    min_detected
        A gene is a member only if it is detected in this share of the cells. By default 0.001,
        and 0 for ULM, AUCell and UCell.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400, n_signatures=10)
    >>> vs.tl.score(adata, signatures)
    >>> vs.get.scores(adata).shape
    (400, 10)
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        options = checked_options(
            method, weighted, max_rank, exclude, orthologs, gene_symbols, min_genes, min_detected
        )
        library = read_signatures(signatures)
        expression = _matrix.choose(adata, layer=layer, use_raw=use_raw, transform=transform)
        _prepare.write_scores(adata, library, expression, **options)
    return adata if copy else None


def checked_options(
    method: MethodName,
    weighted: bool,
    max_rank: int | None,
    exclude: str | Iterable[str] | None,
    orthologs: OrthologSource | None,
    gene_symbols: str | None,
    min_genes: int,
    min_detected: float | None,
) -> dict[str, Any]:
    """Return these arguments of :func:`score` by name, checked and read."""
    _arguments.choice(method, "method", MethodName)
    if max_rank is not None and METHODS[method].max_rank is None:
        raise InputError(f"max_rank is for 'aucell' and 'ucell', not {method!r}. Leave it out.")
    if min_detected is not None and not 0 <= min_detected <= 1:
        raise InputError(f"min_detected={min_detected} is a share of the cells, from 0 to 1.")
    return {
        "method": method,
        "weighted": weighted,
        "max_rank": None if max_rank is None else _arguments.count(max_rank, "max_rank", 2),
        "exclude": _arguments.listed(exclude),
        "orthologs": None if orthologs is None else read_orthologs(orthologs),
        "gene_symbols": gene_symbols,
        "min_genes": _arguments.count(min_genes, "min_genes"),
        "min_detected": min_detected,
    }
