"""Compare conditions with samples as the replicates."""

from collections.abc import Iterable, Sequence

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._core.expression.blocks import from_dense
from .._core.expression.pseudobulk import Pseudobulks, pseudobulks
from .._core.scoring.scorer import Scorer
from .._core.scoring.sets import GeneSets
from .._core.stats.bins import Bins
from .._core.stats.designs import COUNTS
from .._core.stats.ranks import WIDTH
from .._core.stats.saddlepoint import damped, matched_sums
from .._inputs import _gene_names, _pools, _results, _scores, _study
from .._inputs._matrix import Expression
from .._inputs._programs import Programs
from .._inputs._programs import scorer as program_scorer
from .._inputs._study import Study
from .._store import _editing, _records
from .._store._fingerprints import Input
from .._store._records import Record
from .._store._registry import COMPARE
from .._types._variables import Numeric, Variable
from .._utils import _arrays, _call_cache, _memory, _parallel
from .._utils._errors import InputError, some, warn
from .._utils._settings import logger
from . import _prepare, _programs


def compare(
    adata: AnnData,
    condition: str,
    *,
    sample: str,
    within: str | None = None,
    reference: str | None = None,
    covariates: str | Iterable[str] | None = None,
    min_cells: int = 3,
    obs: str | Iterable[str] | None = None,
    proteins: str | AnnData | None = None,
    external: str | AnnData | None = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test signatures, programs, proteins and numbers between conditions, by sample.

    The cells of each donor, condition and group make one sample. Signatures and programs are
    scored on its pseudobulk, which does not follow depth or the number of cells as a mean of
    scores does. Values that have no genes are averaged. A linear model that allows unequal
    variances is fitted to the samples, paired if at least half of the donors, and at least three,
    are in both conditions. With fewer than three samples on a side the result is NaN, with a
    reason. Signatures are also tested against random sets of equally abundant genes.

    Read the results with :func:`vision_sc.get.compare`. They replace any earlier comparison of
    this `condition` with this `reference`.

    Parameters
    ----------
    condition
        The obs column to compare. Each of its other labels is tested against `reference`, and
        three labels or more also get an overall test. Numbers with more than two values, such as
        ages, get a slope, unless the column is categorical or a `reference` is given.
    sample
        The obs column of independent replicates, such as the donor.
    within
        An obs column, such as the cell type, in each of whose groups the test is made.
    reference
        The baseline label. By default, the first category.
    covariates
        Obs columns to adjust for: numbers such as the age, or labels such as the batch. Make
        numbered batches categorical. It is an error if they are confounded with the condition.
    min_cells
        A sample counts only with this many cells.
    obs
        The numeric obs columns to compare. By default, all that are not part of the design.
    proteins, external
        As in :func:`~vision_sc.tl.autocorr`.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.compare(adata, "condition", sample="donor", reference="ctrl")
    >>> row = vs.get.compare(adata).set_index("name").loc["PROGRAM_0"]
    >>> bool(row.effect > 0 and row.hit), int(row.n_pairs)
    (True, 8)
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        study = _study.read(
            adata,
            condition,
            sample=sample,
            within=within,
            reference=reference,
            covariates=covariates,
            min_cells=min_cells,
        )
        variables = _prepare.variables(adata, obs, proteins, external)
        variables["obs"] = _compared_columns(variables["obs"], study, named=obs is not None)
        results = {kind: _variable_tests(study, some) for kind, some in variables.items()}
        if programs := _programs.renewed(adata):
            results["programs"] = _program_tests(study, *programs)
        if _scores.exist(adata) or not any(results.values()):
            results["signatures"] = _signature_tests(adata, study)

        tested, baseline = study.sides
        key = condition, "" if study.reference is None else baseline
        shared = _described(study) | {"min_cells": min_cells}
        for part in COMPARE.parts:
            # A changed column may no longer have their reference, so no rerun would replace them.
            for earlier in _records.records(adata, part):
                same = tuple(earlier["key"])
                if same == key or (same[0] == condition and _records.changed(adata, part, earlier)):
                    _records.drop(adata, part, same)
            if record := results.get(part.kind):
                _records.write(adata, part, shared | record, key, map(Input.column, study.columns))
        adjusted = ", ".join(
            f"{c.name} ({'a number' if isinstance(c, Numeric) else 'labels'})"
            for c in study.covariates
        )
        logger.info(
            f"Compared {some(tested)} against {baseline!r}, by {sample!r}"
            + (f", adjusted for {adjusted}." if adjusted else ".")
        )
    return adata if copy else None


def _compared_columns(columns: Sequence[Variable], study: Study, *, named: bool) -> list[Variable]:
    design = {column.name for column in study.columns}
    usable: list[Variable] = [c for c in columns if isinstance(c, Numeric) and c.name not in design]
    if named and (refused := {c.name for c in columns} - {c.name for c in usable}):
        raise InputError(
            f"obs={some(sorted(refused))} cannot be compared. Give columns of numbers that vary, "
            "and that are not part of the design."
        )
    return usable


def _variable_tests(study: Study, variables: Sequence[Variable]) -> Record:
    numbers = [variable for variable in variables if isinstance(variable, Numeric)]
    if not numbers:
        return {}
    means = np.hstack([study.means(number.values[:, None]) for number in numbers])
    return _tests(study, means, "mean of cells") | _results.rows_named(numbers)


def _signature_tests(adata: AnnData, study: Study) -> Record:
    scores, expression = _prepare.scores(adata)
    library = scores.library
    if (base := _pools.log_base(expression)) is None:
        warn(
            f"{expression.name} holds no logged expression to make pseudobulks from, so the cells' "
            "scores are averaged, which follows depth. Score counts or log-normalised values."
        )
        rows, spans = scores.source(), _parallel.spans(scores.n_sets, WIDTH)
        return _tests(study, np.hstack([study.means(rows(s).T) for s in spans]), "mean of cells")
    bulks = _pseudobulks(expression, study, base)
    record = _tests(study, _scores_of(bulks, library.scorer, library.sets), "pseudobulk")
    usable = ~_gene_names.excluded(expression, library.exclude)
    return record | {
        "pval_random": _against_random_sets(study, bulks, library.sets, usable, record)
    }


def _program_tests(study: Study, programs: Programs, expression: Expression) -> Record:
    """Programs meet no random sets, since their genes were chosen for varying together."""
    names = {"names": programs.names}
    if (base := _pools.log_base(expression)) is None:
        return _tests(study, study.means(programs.values), "mean of cells") | names
    scores = _scores_of(
        _pseudobulks(expression, study, base), program_scorer(expression), programs.sets
    )
    return _tests(study, scores, "pseudobulk") | names


def _pseudobulks(expression: Expression, study: Study, base: float) -> dict[int, Pseudobulks]:
    """Sum the samples' cells. Signatures and programs of one matrix share that pass."""

    def summed() -> dict[int, Pseudobulks]:
        rows = study.sample, study.codes[:, 0]
        return pseudobulks(expression.blocks, *rows, log_base=base, cells_per_row=study.pool_sizes)

    return _call_cache.once(study, expression.identity, summed)


def _scores_of(
    bulks: dict[int, Pseudobulks], scorer: Scorer, sets: GeneSets
) -> NDArray[np.float32]:
    """Return samples × sets scores."""
    score = scorer.for_sets(sets)
    apply = Pseudobulks.apply_to_ranks if scorer.method.ranks else Pseudobulks.apply
    return np.vstack([apply(one, lambda logs: score(from_dense(logs))) for one in bulks.values()])


def _against_random_sets(
    study: Study,
    bulks: dict[int, Pseudobulks],
    sets: GeneSets,
    usable: NDArray[np.bool_],
    tests: Record,
) -> NDArray[np.float64]:
    """Test whether the members' own effects add up to more than those of equally abundant genes."""
    weights, n_contrasts = sets.matrix(len(usable)), len(study.sides[0])
    pvalues = np.full(tests["pval"].shape, np.nan)
    for group, one in bulks.items():
        logs, rows = (
            one.apply(lambda logs: logs),
            slice(*(n_contrasts * np.array([group, group + 1]))),
        )
        expressed = usable & logs.any(axis=0)
        if not expressed.any():
            continue
        effects = damped(study.cohorts[group][1].effects(logs), expressed)
        matched = matched_sums(effects, weights, Bins.of(logs.mean(axis=0), expressed))
        pvalues[rows] = np.nan_to_num(matched.towards(tests["effect"][rows]), nan=1)
    # Co-expressed genes are not independent draws, so the test on the samples must hold as well.
    return np.asarray(np.maximum(pvalues, tests["pval"]))


def _tests(study: Study, values: NDArray[np.floating], method: str) -> Record:
    """Fit samples × variables `values`. The statistics have a row for each group and condition."""
    n_tests = len(study.cohorts) * len(study.sides[0])
    _memory.require(
        200 * n_tests * values.shape[1],
        f"Comparing {values.shape[1]:,} variables in {n_tests:,} groups and conditions",
        "Use fewer of any.",
    )
    found = [cohort.test(values[rows]) for rows, cohort in study.cohorts]
    record: Record = {name: np.vstack([one[name] for one in found]) for name in found[0]}
    record |= {name: record[name].astype(np.int32) for name in COUNTS}
    return record | {"unit_means": values, "method": method}


def _described(study: Study) -> Record:
    """Return the fields that name the tests and the samples."""
    (tested, baseline), (group, condition, donor) = study.sides, study.codes.T
    conditions = study.conditions.labels[condition]
    return {
        "baseline": baseline,
        "groups": np.repeat(study.groups.labels, len(tested)),
        "conditions": np.tile(_arrays.strings(tested), len(study.groups.labels)),
        "group_obstacles": _arrays.strings(study.obstacles()),
        "unit_groups": study.groups.labels[group],
        "unit_conditions": conditions.astype(float) if study.reference is None else conditions,
        "unit_samples": study.donors.labels[donor],
        "unit_sizes": study.n_cells,
        "sample": study.donors.name,
        "within": study.groups.name,
        "covariates": _arrays.strings(column.name for column in study.covariates),
    }
