"""The tables of the tests on a graph, and of what follows from them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _store
from .._core.stats.basic import fdr
from .._inputs import _obs, _proteins, _results, _spaces
from .._inputs._results import Kind
from .._types._library import Library
from .._utils import _call_cache
from .._utils._errors import NotFoundError

if TYPE_CHECKING:
    from anndata import AnnData


def autocorr(
    adata: AnnData, kind: Kind = "signatures", *, neighbors_key: str | None = None
) -> pd.DataFrame:
    """Return the results of :func:`vision_sc.tl.autocorr`, which has an example.

    Parameters
    ----------
    kind
        ``"signatures"``, ``"obs"`` or ``"proteins"``.
    neighbors_key
        The graph. By default, the last one tested.

    Returns
    -------
    One row per name, strongest first: ``c_prime``, ``pval``, ``fdr``, ``zscore`` (C′ in its null),
    ``n_genes`` for signatures, ``cramers_v`` for categorical obs, and the ``reason`` for any NaN.
    """
    record = _results.on_graph(adata, _results.section_of("autocorr", kind), neighbors_key)
    if kind == "signatures":
        library = Library.stored(adata)
        table = _frame(record, ["c_prime", "pval", "zscore"], library.scored)
        table["n_genes"] = library.sets.sizes
        table["reason"] = np.where(table["c_prime"].isna(), "the same in every cell", "")
    else:
        columns = ["c_prime", "pval", "zscore", *(["cramers_v"] * (kind == "obs")), "reason"]
        table = _frame(record, columns)
    if kind == "obs":
        changed = ~_obs.unchanged(adata, record)
        table.loc[changed, table.columns[:-1]] = np.nan
        table.loc[changed, "reason"] = "changed or removed since; run vs.tl.autocorr again"
    table.insert(2, "fdr", fdr(table["pval"].to_numpy()))
    strength = table["c_prime"].fillna(table.get("cramers_v", np.nan)).to_numpy()
    return table.iloc[np.argsort(-strength, kind="stable")]


def null(adata: AnnData, name: str, *, neighbors_key: str | None = None) -> NDArray[np.float32]:
    """Return the null distribution of C′ that one signature was tested against, ascending.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.autocorr(adata, n_null=500)
    >>> vs.get.null(adata, "PROGRAM_0").shape
    (500,)
    """
    record = _results.on_graph(adata, "autocorr_signatures", neighbors_key)
    row = Library.stored(adata).columns(name)[0]
    return np.asarray(record["null_weights"][row] @ record["null"][record["null_nodes"][row]])


def components(adata: AnnData, kind: Kind = "signatures") -> pd.DataFrame:
    """Return Pearson correlations, as signatures (or obs, or proteins) × latent components.

    The obsm key of the space is in ``attrs["use_rep"]``. See :func:`vision_sc.tl.components`.
    """
    record = _results.read(adata, _results.section_of("components", kind))
    names = Library.stored(adata).scored if kind == "signatures" else record["names"]
    axes = _spaces.axis_names(record["use_rep"], record["r"].shape[1])
    table = pd.DataFrame(record["r"], pd.Index(names, name="name"), axes, copy=True)
    table.attrs["use_rep"] = record["use_rep"]
    return table[_obs.unchanged(adata, record)] if kind == "obs" else table


def modules(adata: AnnData, *, neighbors_key: str | None = None) -> pd.DataFrame:
    """Return the results of :func:`vision_sc.tl.modules`, which has an example.

    Returns
    -------
    One row per hit, module by module from the strongest: its ``module``, its ``c_prime``, and its
    signed ``correlation`` with the signature that the module is named after.
    """
    record = _results.on_graph(adata, "modules", neighbors_key)
    return _frame(record, ["module", "c_prime", "correlation"])


def audit(adata: AnnData, *, neighbors_key: str | None = None) -> pd.DataFrame:
    """Return the results of :func:`vision_sc.tl.audit`, which explains the flags.

    Returns
    -------
    One row per signature: ``c_prime``; ``coverage``, the share of listed genes that are members;
    ``depth_correlation`` (Spearman) and ``c_prime_no_depth``; ``top_gene``, its ``top_gene_share``
    of the score's variance and ``c_prime_no_top_gene``; ``pval_matched``; for each column of
    ``within``, the mean ``c_prime_within_<column>`` of the permutations and
    ``pval_within_<column>``; and ``flags``.
    """
    record = _results.on_graph(adata, "audit", neighbors_key)
    columns = ["c_prime", "coverage", "depth_correlation", "c_prime_no_depth", "top_gene"]
    table = _frame(record, [*columns, "top_gene_share", "c_prime_no_top_gene", "pval_matched"])
    for row, column in enumerate(record["obs_columns"]):
        for field in ("c_prime_within", "pval_within"):
            table[f"{field}_{column}"] = record[field][row]
    return table.assign(flags=record["flags"])


def stability(adata: AnnData, *, neighbors_key: str | None = None) -> pd.DataFrame:
    """Return ``spearman``, ``jaccard`` and ``n_hits`` by number of neighbours.

    The stored graph's own number is in ``attrs["k"]``. See :func:`vision_sc.tl.stability`.
    """
    record = _results.on_graph(adata, "stability", neighbors_key)
    index = pd.Index(record["n_neighbors"], name="n_neighbors")
    table = _frame(record, ["spearman", "jaccard", "n_hits"], index)
    table.attrs["k"] = int(record["k"])
    return table


def coherence(pooled: AnnData) -> pd.DataFrame:
    """Return each protein's standard deviation within each pool over that among all cells.

    This is the paper's check of :func:`vision_sc.pp.micropool`. Values well under 1 mean that
    pools join cells that are alike. Pools of one cell get NaN.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400, n_proteins=3)
    >>> pooled = vs.pp.micropool(adata, proteins="protein")
    >>> bool((vs.get.coherence(pooled).median() < 0.5).all())
    True
    """
    if _store.COHERENCE not in pooled.obsm:
        raise NotFoundError("This needs the result of vs.pp.micropool(adata, proteins=...).")
    names = _proteins.table(pooled).columns
    return pd.DataFrame(np.array(pooled.obsm[_store.COHERENCE]), pooled.obs_names, names)


def results(adata: AnnData) -> pd.DataFrame:
    """List the results that are stored, each analysis oldest first.

    Returns
    -------
    One row per result: the ``analysis``; the ``kind`` of variable; the ``key``, which is the
    graph, the grouping or the condition; the ``reference`` group, if any; and whether it is
    ``current``.

    Examples
    --------
    >>> adata, _ = vs.datasets.simulate(400)
    >>> vs.tl.autocorr(adata)
    >>> vs.get.results(adata).iloc[0].tolist()[:3]
    ['autocorr', 'obs', 'vision_neighbors']
    """
    rows = []
    with _call_cache.remembering():
        for section, record, stale in _results.listing(adata):
            analysis, _, kind = section.partition("_")
            key, reference = [*record["key"], record.get("reference", "")][:2]
            rows.append((analysis, kind or "signatures", key, reference, stale is None))
    return pd.DataFrame(rows, columns=["analysis", "kind", "key", "reference", "current"])


def _frame(record: _store.Record, columns: Iterable[str], index: pd.Index = None) -> pd.DataFrame:
    index = pd.Index(record["names"], name="name") if index is None else index
    return pd.DataFrame({column: record[column] for column in columns}, index, copy=True)
