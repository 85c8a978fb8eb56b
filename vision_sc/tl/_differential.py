"""The label-based tests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.stats.basic import two_row_test
from .._core.stats.groups import Groups
from .._core.stats.ranks import as_rankable
from .._core.stats.scan import Source, by_cells, columns, rows_of, scan
from .._inputs import _obs, _results, _scores
from .._store import _editing, _records
from .._store._fingerprints import Input
from .._store._registry import DIFFERENTIAL
from .._types._variables import Categorical, Numeric, Skipped, Variable
from .._utils import _arguments, _memory
from .._utils._errors import InputError
from .._utils._settings import logger
from . import _prepare
from ._random import RandomSignatures, check_n_null


def differential(
    adata: AnnData,
    groupby: str | Iterable[str] | None = None,
    *,
    reference: str | None = None,
    obs: str | Iterable[str] | None = None,
    proteins: str | AnnData | None = None,
    n_null: int = 3000,
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test each group of cells against the rest, for signatures, meta-data and proteins.

    Numbers get a two-sided Wilcoxon rank-sum test, with an AUROC that is over 0.5 where the group
    is higher. Categorical columns get a chi-squared test and Cramér's V. Cell types differ in
    nearly any set of genes, so signatures are also tested against random sets of their size and
    sign balance (``pval_random``). Read the results with :func:`vision_sc.get.differential`.

    Cells are the replicates here. To compare conditions, use :func:`~vision_sc.tl.compare`.

    Parameters
    ----------
    groupby
        One or more obs columns. `None` takes every usable categorical one.
    reference
        Test each other group against this one, instead of against the rest.
    obs, proteins, rng
        As in :func:`~vision_sc.tl.autocorr`.
    n_null
        The size of the null for ``pval_random``. 0 skips that test, which takes most of the time.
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
        labels = _obs.groupings(adata, groupby)
        if not labels:
            raise InputError("No obs column splits the cells into groups. Cluster them first.")
        if reference is not None and len(labels) > 1:
            raise InputError(f"reference={reference!r} needs one column as groupby.")
        if reference == "rest" and "rest" not in labels[0].labels:
            reference = None
        groupings = [column.groups(reference) for column in labels]

        results = {
            kind: _variable_tests(variables, labels, groupings)
            for kind, variables in _prepare.variables(adata, obs, proteins).items()
        }
        if _scores.exist(adata):
            results["signatures"] = _signature_tests(adata, groupings, n_null, _arguments.seed(rng))
        for kind, records in results.items():
            for column, record in zip(labels, records, strict=True):
                if record:
                    record |= {"groups": column.labels, "test": "paper"}
                    key = column.name, "" if reference is None else str(reference)
                    _records.write(
                        adata, DIFFERENTIAL.of(kind), record, key, [Input.column(column)]
                    )
        logger.info(f"Tested the groups of {', '.join(column.name for column in labels)}.")
    return adata if copy else None


def _rank_sum_tests(
    source: Source, n_variables: int, present: NDArray[np.bool_], groupings: Sequence[Groups]
) -> list[_records.Record]:
    """Test variables that are `present` in the same cells, by each grouping."""
    records: list[_records.Record] = [{} for _ in groupings]
    for cells, places in by_cells(present & (groups.codes >= 0) for groups in groupings):
        if cells.sum() < 2:
            continue
        alike = [groupings[place].among(cells) for place in places]
        found = scan(source, n_variables, cells=cells, groupings=alike)
        for place, groups, sums, squares in zip(places, alike, *found[1:], strict=True):
            records[place] = {"auroc": groups.auroc(sums), "pval": groups.pvalues(sums, squares)}
    return records


def _signature_tests(
    adata: AnnData, groupings: Sequence[Groups], n_null: int, seed: int
) -> list[_records.Record]:
    random = RandomSignatures.of(adata, n_null, seed) if n_null else None
    values = (_prepare.scores(adata)[0] if random is None else random.scores).values
    n_groups = sum(groups.n_groups for groups in groupings)
    _memory.require(
        n_groups * (60 * values.shape[1] + 200 * n_null),
        f"Testing {values.shape[1]:,} signatures in {n_groups:,} groups",
        "Name fewer columns in groupby.",
    )
    everyone = np.ones(adata.n_obs, bool)
    records = _rank_sum_tests(partial(columns, values), values.shape[1], everyone, groupings)
    aurocs = [record["auroc"] for record in records]
    if random is not None:
        for record, pvalues in zip(records, random.marker_pvalues(groupings, aurocs), strict=True):
            record["pval_random"] = np.where(np.isnan(record["pval"]), np.nan, pvalues)
    return [record | {"n_null": n_null, "seed": seed} for record in records]


def _variable_tests(
    variables: Sequence[Variable], labels: Sequence[Categorical], groupings: Sequence[Groups]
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
        found = _rank_sum_tests(rows_of(values), len(values), present, groupings)
        for table, record in zip(tables, found, strict=True):
            for name, result in record.items():
                table[name][:, [numeric[p][0] for p in places]] = result
    for table, groups in zip(tables, groupings, strict=True):
        for i, other in enumerate(usable):
            if isinstance(other, Categorical):
                table["cramers_v"][:, i], table["pval"][:, i] = _label_tests(groups, other)

    names, records = _results.rows_named(usable), []
    for table, column in zip(tables, labels, strict=True):
        others = np.array(
            [not (v.name == column.name and isinstance(v, Categorical)) for v in usable]
        )
        fields = (table | names).items() if others.any() else ()
        records.append({name: np.asarray(value)[..., others] for name, value in fields})
    return records


def _label_tests(groups: Groups, other: Categorical) -> tuple[np.ndarray, np.ndarray]:
    both, shape = (groups.codes >= 0) & other.present, (groups.n_groups, len(other.labels))
    pairs = groups.codes[both] * shape[1] + other.codes[both]
    inside = np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)
    outside = inside.sum(axis=0) - inside if groups.reference < 0 else inside[groups.reference]
    return two_row_test(*np.broadcast_arrays(inside, outside))
