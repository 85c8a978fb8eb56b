"""Make signatures from scanpy's marker genes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ..._types._signature import Signature
from ..._utils import _arguments
from ..._utils._errors import NotFoundError, not_found

if TYPE_CHECKING:
    from anndata import AnnData


def signatures_from_rank_genes_groups(
    adata: AnnData,
    groups: str | Iterable[str] | None = None,
    *,
    key: str = "rank_genes_groups",
    n_genes: int = 100,
    pval_cutoff: float | None = 0.05,
    log2fc_min: float = 0.0,
    signed: bool = False,
) -> dict[str, Signature]:
    """Make a signature of each group's marker genes, to score in another data set.

    Reads ``uns[key]``, as :func:`scanpy.tl.rank_genes_groups` or
    :func:`scanpy.tl.filter_rank_genes_groups` wrote it. On the cells that they came from,
    markers are significant by construction.

    Parameters
    ----------
    adata
        The data in which the genes were ranked.
    groups
        The groups to take; by default all.
    key
        Where the ranking is in ``uns``.
    n_genes
        The most genes in each direction. Those with the strongest scores are taken.
    pval_cutoff
        Keep genes whose adjusted p-value is below this. Logistic regression gives none.
    log2fc_min
        Keep genes whose log2 fold change is at least this, in their direction.
    signed
        Add the genes that are lowest in the group, as down genes.

    Returns
    -------
    A signature for each group, under the group's name. It is empty if no gene passes.

    Examples
    --------
    >>> import scanpy as sc
    >>> import vision_sc as vs
    >>> adata, _ = vs.datasets.simulate(300)
    >>> sc.pp.log1p(adata)
    >>> sc.tl.rank_genes_groups(adata, "cell_type", method="t-test")
    >>> markers = vs.io.signatures_from_rank_genes_groups(adata, n_genes=10)
    >>> list(markers) == list(adata.obs["cell_type"].cat.categories)
    True
    """
    if key not in adata.uns or "names" not in adata.uns[key]:
        raise NotFoundError(
            f"uns[{key!r}] holds no ranked genes. Run sc.tl.rank_genes_groups, or set `key`."
        )
    _arguments.count(n_genes, "n_genes")
    ranking = adata.uns[key]
    known = ranking["names"].dtype.names
    groupby = ranking["params"]["groupby"]
    library = {}
    for group in _arguments.listed(known if groups is None else groups):
        if group not in known:
            raise not_found("group", group, known)
        names, scores = ranking["names"][group], np.asarray(ranking["scores"][group])
        # filter_rank_genes_groups puts NaN in place of the names that it removes.
        keep = np.array([isinstance(name, str) and name not in ("", "nan") for name in names])
        if pval_cutoff is not None and "pvals_adj" in ranking:
            keep &= ranking["pvals_adj"][group] < pval_cutoff
        if log2fc_min > 0 and "logfoldchanges" in ranking:
            keep &= np.sign(scores) * ranking["logfoldchanges"][group] >= log2fc_min
        order = np.argsort(-np.abs(scores), kind="stable")
        up, down = (
            tuple(dict.fromkeys(map(str, names[order[side[order]]])))[:n_genes]
            for side in (keep & (scores > 0), keep & (scores < 0) & signed)
        )
        library[group] = Signature(up, down, f"Markers of {group} in {groupby}", key)
    return library
