"""Compare conditions with samples as the replicates."""

from __future__ import annotations

import numpy as np
from anndata import AnnData

from .._core.stats.basic import group_means
from .._core.stats.replicates import t_test
from .._inputs import _obs
from .._store import _editing, _records, _registry
from .._store._fingerprints import Input
from .._types import _variables
from .._utils import _arrays
from .._utils._errors import InputError
from .._utils._settings import logger
from . import _prepare


def compare(
    adata: AnnData,
    condition: str,
    *,
    sample: str,
    within: str | None = None,
    reference: str | None = None,
    min_cells: int = 3,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test each signature between conditions, with samples as the replicates.

    Scores are averaged over the cells of each sample, condition and group. If at least half of
    the samples, and at least three, are in both conditions, those get a paired t-test; otherwise
    all get Welch's test. With fewer than three samples on a side the result is NaN, with a
    reason. Read the results with :func:`vision_sc.get.compare`. They replace any earlier
    comparison of this `condition`.

    Parameters
    ----------
    condition
        The obs column to compare. Each of its other labels is tested against `reference`.
    sample
        The obs column of independent replicates, such as the donor.
    within
        An obs column, such as the cell type, in each of whose groups the test is made.
    reference
        The baseline label. By default, the first category.
    min_cells
        A sample counts in a group and condition only with this many cells there.
    n_jobs, copy
        Threads to use (default: every core); whether to return a copy instead.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> vs.tl.compare(adata, "condition", sample="donor", reference="ctrl")
    >>> row = vs.get.compare(adata).set_index("name").loc["PROGRAM_0"]
    >>> bool(row.effect > 0 and row.fdr < 0.01), int(row.n_pairs)
    (True, 8)
    """
    with _editing.editing(adata, copy=copy, n_jobs=n_jobs) as adata:
        names = [condition, sample] + ([] if within is None else [within])
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise InputError(
                "condition, sample and within must be different obs columns, one each."
            )
        conditions = _obs.grouping(adata, condition, "condition")
        samples = _obs.labels(adata, sample, "sample")
        groups = _variables.Categorical(
            "", np.zeros(adata.n_obs, np.int32), _arrays.strings(["all"])
        )
        if within is not None:
            groups = _obs.labels(adata, within, "within")
        baseline = 0 if reference is None else conditions.code(reference)
        scores = _prepare.scores(adata)[0]

        codes = np.column_stack([groups.codes, conditions.codes, samples.codes])
        units, unit, sizes = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
        kept = (units >= 0).all(axis=1) & (sizes >= min_cells)
        if not kept.any():
            raise InputError(f"No sample has min_cells={min_cells} cells. Check sample={sample!r}.")
        unit = np.where(kept, np.cumsum(kept) - 1, -1)[unit.ravel()]
        units, means = units[kept], group_means(scores.values, unit)

        def side(group: int, level: int) -> tuple[np.ndarray, np.ndarray]:
            rows = (units[:, 0] == group) & (units[:, 1] == level)
            return means[rows], units[rows, 2]

        levels = [level for level in range(len(conditions.labels)) if level != baseline]
        tests = np.array([(g, level) for g in range(len(groups.labels)) for level in levels])
        found = [t_test(*side(g, level), *side(g, baseline)) for g, level in tests]
        record = {
            "reference": conditions.labels[baseline],
            "groups": groups.labels[tests[:, 0]],
            "conditions": conditions.labels[tests[:, 1]],
            **{
                field: np.array([getattr(one, field) for one in found])
                for field in found[0]._fields
            },
            "unit_groups": groups.labels[units[:, 0]],
            "unit_conditions": conditions.labels[units[:, 1]],
            "unit_samples": samples.labels[units[:, 2]],
            "unit_sizes": sizes[kept],
            "unit_means": means.astype(np.float32),
            "sample": sample,
            "within": within or "",
            "min_cells": min_cells,
        }
        used = [conditions, samples] + ([] if within is None else [groups])
        _records.write(adata, _registry.COMPARE, record, condition, map(Input.column, used))
        logger.info(f"Compared {condition!r} against {record['reference']!r}, by {sample!r}.")
    return adata if copy else None
