"""The label-based tests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from anndata import AnnData

from .._core.stats import labels as label_tests
from .._core.stats.groups import Groups
from .._core.stats.ranks import as_rankable
from .._core.stats.scan import by_cells, rows_of
from .._inputs import _obs, _results, _scores
from .._store import _editing, _records
from .._store._fingerprints import Input
from .._store._registry import DIFFERENTIAL
from .._types._variables import Categorical, Numeric, Skipped, Variable
from .._utils import _arguments, _memory, _parallel, _progress
from .._utils._errors import InputError
from .._utils._settings import logger
from . import _prepare, _programs, _ranked
from ._random import check_n_null
from ._signature_tests import SignatureTests, Test


def differential(
    adata: AnnData,
    groupby: str | Iterable[str] | None = None,
    *,
    reference: str | None = None,
    obs: str | Iterable[str] | None = None,
    proteins: str | AnnData | None = None,
    external: str | AnnData | None = None,
    test: Test = "matched",
    n_null: int = 3000,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test each group of cells against the rest, for signatures, programs, meta-data and proteins.

    Numbers get a two-sided Wilcoxon rank-sum test, with an AUROC that is over 0.5 where the group
    is higher. Categorical columns get Cramér's V and a test of independence. Cell types differ in
    nearly any set of genes, so signatures are also tested against random sets of genes that are as
    abundant (``pval_random``). Read the results with :func:`vision_sc.get.differential`.

    Cells are the replicates here. To compare conditions, use :func:`~vision_sc.tl.compare`.

    Parameters
    ----------
    groupby
        One or more obs columns. `None` takes every usable categorical one among `obs`.
    reference
        Test each other group against this one, instead of against the rest.
    obs, proteins, external, rng
        As in :func:`~vision_sc.tl.autocorr`.
    test
        ``"paper"`` takes ``pval_random`` from the AUROCs of random sets of the same size and sign
        balance, and tests labels by chi-squared however rare they are.
    n_null
        The number of those random sets. 0 skips ``pval_random``, under either test.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.differential(adata, "condition")
    >>> vs.get.differential(adata, "condition").query("group == 'stim'").name.iloc[0][:7]
    'PROGRAM'
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        check_n_null(n_null, least=0)
        _arguments.choice(test, "test", Test)
        labels = _obs.groupings(adata, groupby, obs)
        if not labels:
            raise InputError("No obs column splits the cells into groups. Cluster them first.")
        if reference is not None and len(labels) > 1:
            raise InputError(f"reference={reference!r} needs one column as groupby.")
        if reference == "rest" and "rest" not in labels[0].labels:
            reference = None
        groupings = [column.groups(reference) for column in labels]

        tested = _prepare.variables(adata, obs, proteins, external) | _programs.as_variables(adata)
        results = {
            kind: _variable_tests(variables, labels, groupings, test)
            for kind, variables in tested.items()
        }
        if _scores.exist(adata):
            seed = _arguments.seed(rng)
            results["signatures"] = _signature_tests(adata, groupings, test, n_null, seed)
        for kind, records in results.items():
            for column, record in zip(labels, records, strict=True):
                if record:
                    record |= {"groups": column.labels, "test": test}
                    key = column.name, "" if reference is None else str(reference)
                    _records.write(
                        adata, DIFFERENTIAL.of(kind), record, key, [Input.column(column)]
                    )
        logger.info(f"Tested the groups of {', '.join(column.name for column in labels)}.")
    return adata if copy else None


def _rank_sum_test(groups: Groups, found: _ranked.RankSums) -> _records.Record:
    return {"auroc": groups.auroc(found[0]), "pval": groups.pvalues(*found)}


def _signature_tests(
    adata: AnnData, groupings: Sequence[Groups], test: Test, n_null: int, seed: int
) -> list[_records.Record]:
    ranked, n_groups = _ranked.scores(adata), sum(groups.n_groups for groups in groupings)
    _memory.require(
        n_groups * (60 * ranked.n_variables + 200 * n_null * (test == "paper")),
        f"Testing {ranked.n_variables:,} signatures in {n_groups:,} groups",
        "Name fewer columns in groupby.",
    )
    records = list(map(_rank_sum_test, groupings, ranked.rank_sums(groupings)))
    if n_null:
        found = SignatureTests(adata, test, n_null, seed).marker_pvalues(groupings, records)
        for record, pvalues in zip(records, found, strict=True):
            record["pval_random"] = pvalues
    return [record | {"n_null": n_null, "seed": seed} for record in records]


@_progress.step("Groups")
def _variable_tests(
    variables: Sequence[Variable],
    labels: Sequence[Categorical],
    groupings: Sequence[Groups],
    test: Test,
) -> list[_records.Record]:
    usable = [v for v in variables if not isinstance(v, Skipped)]
    tables = [
        {
            name: np.full((g.n_groups, len(usable)), np.nan)
            for name in ("auroc", "pval", "cramers_v")
        }
        for g in groupings
    ]
    numeric = [(i, v) for i, v in enumerate(usable) if isinstance(v, Numeric)]
    for present, places in by_cells(v.present for _, v in numeric):
        values = np.array([as_rankable(np.nan_to_num(numeric[p][1].values)) for p in places])
        among = {g: groups.among(present) for g, groups in enumerate(groupings)}
        among = {g: groups for g, groups in among.items() if groups.sizes.sum() >= 2}
        found = _ranked.Ranked(rows_of(values), len(values)).rank_sums(list(among.values()))
        for (g, groups), sums in zip(among.items(), found, strict=True):
            for name, result in _rank_sum_test(groups, sums).items():
                tables[g][name][:, [numeric[p][0] for p in places]] = result
    if labelled := {i: v for i, v in enumerate(usable) if isinstance(v, Categorical)}:
        codes = np.array([v.codes for v in labelled.values()])
        sizes = np.array([len(v.labels) for v in labelled.values()])
        tested = _parallel.run(
            lambda groups: label_tests.differential(groups, codes, sizes, paper=test == "paper"),
            groupings,
            "Labels",
        )
        for table, result in zip(tables, tested, strict=True):
            table["cramers_v"][:, list(labelled)], table["pval"][:, list(labelled)] = result

    names, records = _results.rows_named(usable), []
    for table, column in zip(tables, labels, strict=True):
        others = np.array(
            [not (v.name == column.name and isinstance(v, Categorical)) for v in usable]
        )
        fields = (table | names).items() if others.any() else ()
        records.append({name: np.asarray(value)[..., others] for name, value in fields})
    return records
