"""Signature scores."""

from __future__ import annotations

from anndata import AnnData

from .._inputs import _matrix
from .._store import _editing
from .._utils import _arguments
from .._utils._errors import InputError
from ..io._signatures._read import SignatureSource, read_signatures
from . import _prepare


def score(
    adata: AnnData,
    signatures: SignatureSource,
    *,
    layer: str | None = None,
    use_raw: bool | None = None,
    transform: _matrix.Transform = "auto",
    gene_symbols: str | None = None,
    min_genes: int = 5,
    min_detected: float = 0.001,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score every signature in every cell.

    With n up and m down genes, the score is (Σ_up e − Σ_down e − (n − m) · ē) / (σ · √(n + m)),
    where ē and σ are the cell's mean and standard deviation over all genes of the matrix.

    Writes ``obsm["vision_scores"]``, and ``obs["vision_<name>"]`` for a library of up to 100.
    Earlier scores are replaced, and results that followed from them are removed.

    Parameters
    ----------
    signatures
        Anything that :func:`~vision_sc.io.read_signatures` takes.
    layer, use_raw
        The matrix. By default X, or ``.raw`` if X is scaled.
    transform
        ``"normalize"`` scales each cell to the median depth and takes log1p, ``"log1p"`` only
        takes the logarithm, and ``"none"`` does neither. ``"auto"`` picks the first for counts,
        the second for other unlogged values, and the third for logged ones.
    gene_symbols
        The var column that names the genes. By default it is found by its contents.
    min_genes
        A signature with fewer members is not scored.
    min_detected
        A gene is a member only if it is detected in this share of the cells.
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
        _arguments.count(min_genes, "min_genes")
        if not 0 <= min_detected <= 1:
            raise InputError(f"min_detected={min_detected} is a share of the cells, from 0 to 1.")
        _prepare.write_scores(
            adata,
            read_signatures(signatures),
            _matrix.choose(adata, layer=layer, use_raw=use_raw, transform=transform),
            gene_symbols=gene_symbols,
            min_genes=min_genes,
            min_detected=min_detected,
        )
    return adata if copy else None
