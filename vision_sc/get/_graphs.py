"""The tables of the tests on a graph, and of what follows from them."""

from __future__ import annotations

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._core.stats.basic import MAX_FDR, fdr
from .._core.stats.bins import Bins
from .._core.stats.matched import Profiles
from .._inputs import _results, _scores, _spaces, _tables
from .._store import _fingerprints, _keys
from .._store._registry import AUDIT, AUTOCORR, COMPONENTS, MODULES, STABILITY, Kind
from .._utils import _call_cache
from .._utils._errors import InputError, NotFoundError
from . import _programs
from ._results import frame


@_call_cache.remembering()
def autocorr(
    adata: AnnData, kind: Kind = "signatures", *, neighbors_key: str | None = None
) -> pd.DataFrame:
    """Return the results of :func:`vision_sc.tl.autocorr`, which has an example.

    Parameters
    ----------
    kind
        ``"signatures"``, ``"genes"``, ``"obs"`` or ``"proteins"``.
    neighbors_key
        The graph. By default, the last one tested.

    Returns
    -------
    One row per name, hits first: ``c_prime``, ``pval``, ``fdr``, ``zscore`` (the statistic in its
    null), ``hit`` (FDR < 0.05) and the ``reason`` for any NaN. Signatures add ``n_genes`` and
    ``concordance``: how alike their genes' patterns are, from 0 for unrelated genes to 1 (NaN under
    the paper's test). Categorical obs add ``cramers_v``. Hits come in order of effect size.

    Once there are programs, each hit has the ``program`` that drives it, or ``""``, and whether it
    runs ``opposite`` to that. Genes come by ``zscore``, and add the ``n_cells`` that they are
    detected in, their ``var_name`` and their ``program``.

    ``attrs["test"]`` names the test, and ``attrs["statistic"]`` the column that it tested.
    """
    if kind == "programs":
        raise InputError(
            "Programs get no p-value on the map that they were found on. vs.get.program_summary "
            "gives their C′. To test them in other cells, score vs.get.programs(adata) there."
        )
    if kind == "genes":
        return _programs.gene_table(adata, _results.read(adata, AUTOCORR.of(kind), neighbors_key))
    record = _results.on_graph(adata, AUTOCORR.of(kind), neighbors_key)
    if kind == "signatures":
        library = _scores.library(adata)
        table = frame(AUTOCORR, record, library.scored)
        table["n_genes"] = library.sets.sizes
        table = _with_concordance(table)
        untested = [table["c_prime"].isna(), table["pval"].isna()]
        table["reason"] = np.select(
            untested, ["the same in every cell", "without a gene that varies"], ""
        )
    else:
        table = frame(AUTOCORR, record).drop(columns=["cramers_v"] * (kind != "obs"))
    if kind == "obs":
        changed = ~_results.unchanged(adata, record)
        table.loc[changed, table.columns[:-1]] = np.nan
        table.loc[changed, "reason"] = "changed or removed since; run vs.tl.autocorr again"
    table.insert(table.columns.get_loc("pval") + 1, "fdr", fdr(table["pval"].to_numpy()))
    table.insert(table.columns.get_loc("reason"), "hit", table["fdr"] < MAX_FDR)
    if kind == "signatures":
        table = table.assign(**_programs.of_hits(adata, table["hit"]))
    statistic = "concordance" if "concordance" in record else "c_prime"
    table.attrs = {"test": str(record["test"]), "statistic": statistic}
    weakness = -table[statistic].fillna(table.get("cramers_v", np.nan))
    if statistic == "concordance":  # a few random genes can agree well by chance
        weakness = weakness.where(table["hit"], table["pval"])
    return table.iloc[np.lexsort((weakness, ~table["hit"]))]


def _with_concordance(table: pd.DataFrame) -> pd.DataFrame:
    """Give the results of the paper's test the column that they lack."""
    if "concordance" not in table:
        table.insert(table.columns.get_loc("c_prime") + 1, "concordance", np.nan)
    return table


@_call_cache.remembering()
def null(adata: AnnData, name: str, *, neighbors_key: str | None = None) -> NDArray[np.float32]:
    """Return ``n_null`` values from the null that one signature was tested against, ascending.

    They are the concordance of random sets of genes as abundant as its own, or under the paper's
    test the C′ of random sets of its size and sign balance.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.autocorr(adata, n_null=500)
    >>> vs.get.null(adata, "PROGRAM_0").shape
    (500,)
    """
    record = _results.on_graph(adata, AUTOCORR.of("signatures"), neighbors_key)
    library = _scores.library(adata)
    row = library.columns(name)[0]
    if record["test"] == "paper":
        return np.asarray(record["null_weights"][row] @ record["null"][record["null_nodes"][row]])
    bins = Bins(record["profile_genes"], record["bin_bounds"], int(record["n_genes"]))
    members = bins.members(library.sets[row : row + 1].matrix(bins.n_genes))
    if members.nnz < 2:
        raise NotFoundError(
            f"{name!r} has no two genes that vary, so it was not tested against random sets."
        )
    profiles = Profiles(bins, record["profiles"].astype(np.float32))
    drawn = bins.draw(members, int(record["n_null"]), np.random.default_rng(record["seed"]))
    return np.sort(np.concatenate(list(map(profiles.concordance, drawn)))).astype(np.float32)


@_call_cache.remembering()
def components(adata: AnnData, kind: Kind = "signatures") -> pd.DataFrame:
    """Return Pearson correlations, as signatures (or obs, or proteins) × latent components.

    The obsm key of the space is in ``attrs["use_rep"]``. See :func:`vision_sc.tl.components`.
    """
    record = _results.read(adata, COMPONENTS.of(kind))
    names = _scores.library(adata).scored if kind == "signatures" else record["names"]
    axes = _spaces.axis_names(record["use_rep"], record["r"].shape[1])
    table = pd.DataFrame(record["r"], pd.Index(names, name="name"), axes, copy=True)
    table.attrs["use_rep"] = record["use_rep"]
    return table[_results.unchanged(adata, record)] if kind == "obs" else table


@_call_cache.remembering()
def modules(adata: AnnData, *, neighbors_key: str | None = None) -> pd.DataFrame:
    """Return the results of :func:`vision_sc.tl.modules`, which has an example.

    Returns
    -------
    One row per hit, module by module from the strongest: its ``module``, ``c_prime`` and
    ``concordance``; its signed ``correlation`` with the lead that the module is named after; and
    whether it runs ``opposite`` to that lead, being low where the lead is high.
    """
    table = _with_concordance(frame(MODULES, _results.on_graph(adata, MODULES, neighbors_key)))
    return table.assign(opposite=table["correlation"] < 0)


@_call_cache.remembering()
def audit(adata: AnnData, *, neighbors_key: str | None = None) -> pd.DataFrame:
    """Return the results of :func:`vision_sc.tl.audit`, which explains the flags.

    Returns
    -------
    One row per signature: ``c_prime``; ``coverage``, the share of listed genes that are members;
    ``depth_correlation`` (Spearman) and ``c_prime_no_depth``; ``top_gene``, its ``top_gene_share``
    of the score's variance and ``c_prime_no_top_gene``; for each column of ``within``, the mean
    ``c_prime_within_<column>`` of the permutations and ``pval_within_<column>``; and ``flags``.
    """
    record = _results.on_graph(adata, AUDIT, neighbors_key)
    table = frame(AUDIT, record)
    for row, column in enumerate(_fingerprints.obs_columns(record)):
        for field in ("c_prime_within", "pval_within"):
            table[f"{field}_{column}"] = record[field][row]
    return table.assign(flags=record["flags"])


@_call_cache.remembering()
def stability(adata: AnnData, *, neighbors_key: str | None = None) -> pd.DataFrame:
    """Return ``spearman``, ``jaccard`` and ``n_hits`` by number of neighbours.

    The stored graph's own number is in ``attrs["k"]``. See :func:`vision_sc.tl.stability`.
    """
    record = _results.on_graph(adata, STABILITY, neighbors_key)
    table = frame(STABILITY, record, record["n_neighbors"]).rename_axis("n_neighbors")
    table.attrs["k"] = int(record["k"])
    return table


@_call_cache.remembering()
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
    if _keys.COHERENCE not in pooled.obsm:
        raise NotFoundError("This needs the result of vs.pp.micropool(adata, proteins=...).")
    names = _tables.table(pooled, "proteins").columns
    return pd.DataFrame(np.array(pooled.obsm[_keys.COHERENCE]), pooled.obs_names, names)
