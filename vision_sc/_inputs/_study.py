"""The design of a study, read from obs: its samples, their conditions and their covariates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._core.stats.basic import group_means
from .._core.stats.designs import Cohort, Design, Samples
from .._types._variables import CONSTANT, Categorical, Numeric, Skipped
from .._utils import _arguments, _arrays
from .._utils._errors import InputError, some, warn
from . import _obs, _pools

#: A number with more values than this in one donor describes cells, and not samples.
_MAX_VISITS = 50


@dataclass(frozen=True)
class Study:
    """A sample is one donor's cells in one condition and one group."""

    groups: Categorical
    conditions: Categorical
    donors: Categorical
    covariates: list[Categorical | Numeric]
    #: The code of the baseline, or None for a numeric condition.
    reference: int | None
    #: Samples × 3, sorted: the codes of the group, the condition and the donor.
    codes: NDArray[np.int32]
    #: Each cell's sample, or -1.
    sample: NDArray[np.intp]
    #: The cells behind each row of an AnnData of pools, or else None.
    pool_sizes: NDArray[np.float64] | None

    @property
    def columns(self) -> list[Categorical | Numeric]:
        """The obs columns that were read."""
        read = self.conditions, self.donors, self.groups, *self.covariates
        return [column for column in read if column.name]

    @property
    def n_cells(self) -> NDArray[np.int64]:
        """The cells of each sample."""
        return np.bincount(self.sample + 1, self.pool_sizes)[1:].astype(np.int64)

    @property
    def sides(self) -> tuple[list[str], str]:
        """The names of the conditions that are tested, and of what they are tested against."""
        if self.reference is None:
            return [f"higher {self.conditions.name}"], f"lower {self.conditions.name}"
        labels = list(self.conditions.labels)
        reference = labels.pop(self.reference)
        return labels, reference

    @cached_property
    def cohorts(self) -> list[tuple[NDArray[np.intp], Cohort]]:
        """For each group, its samples and its tests."""
        group, condition, donor = self.codes.T.astype(np.intp)
        values, levels = condition.astype(np.float64), None
        if self.reference is None:
            values = self.conditions.labels.astype(np.float64)[condition]
        else:
            others = (code for code in range(len(self.conditions.labels)) if code != self.reference)
            levels = self.reference, *others
        covariates = {column.name: self._columns_of(column) for column in self.covariates}
        cohorts = []
        for code in range(len(self.groups.labels)):
            rows = np.flatnonzero(group == code)
            own = {name: columns[rows] for name, columns in covariates.items()}
            samples = Samples(np.arange(len(rows)), donor[rows], values[rows], own)
            cohorts.append((rows, Cohort(samples, levels)))
        return cohorts

    def means(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Average cells × variables by sample, without what is not finite."""
        if self.pool_sizes is None:
            return group_means(values, self.sample)
        weights = np.where(np.isfinite(values), self.pool_sizes[:, None], np.nan)
        return group_means(values * weights, self.sample) / group_means(weights, self.sample)

    def obstacles(self) -> Iterator[str]:
        """Say of each test what keeps its model from being fitted, if it has enough samples."""
        for _, cohort in self.cohorts:
            yield from map(_obstacle, cohort.contrasts)

    def _columns_of(self, covariate: Categorical | Numeric) -> NDArray[np.float64]:
        """Return each sample's mean of a number, or the share of its cells with each label."""
        if isinstance(covariate, Numeric):
            return self.means(covariate.values[:, None])
        cells = np.flatnonzero(self.sample >= 0)
        weights = np.ones(len(cells)) if self.pool_sizes is None else self.pool_sizes[cells]
        counts = sparse.coo_matrix((weights, (self.sample[cells], covariate.codes[cells])))
        return np.asarray(counts.toarray() / self.n_cells[:, None])


def read(
    adata: AnnData,
    condition: str,
    *,
    sample: str,
    within: str | None,
    reference: object,
    covariates: str | Iterable[str] | None,
    min_cells: int,
) -> Study:
    """Read and check the arguments of :func:`vision_sc.tl.compare`."""
    _arguments.count(min_cells, "min_cells")
    covariates = _arguments.listed(covariates)
    names = [condition, sample, *([] if within is None else [within]), *covariates]
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise InputError("condition, sample, within and covariates must be different obs columns.")
    pool_sizes = _pools.sizes(adata)
    if pool_sizes is not None:
        _pools.refuse_mixed(adata, sample, condition, within)

    donors = _obs.labels(adata, sample, "sample")
    conditions, baseline = _conditions(adata, condition, reference, donors)
    groups = Categorical("", np.zeros(adata.n_obs, np.int32), _arrays.strings(["all"]))
    if within is not None:
        groups = _obs.labels(adata, within, "within")
    adjusted = [_covariate(adata, name) for name in covariates]

    cells = groups.present & conditions.present & donors.present
    for column in adjusted:
        if (lacking := cells & ~column.present).any():
            whose = donors.labels[np.unique(donors.codes[lacking])]
            warn(
                f"{lacking.sum():,} cells, of {sample} {some(whose)}, have no {column.name!r} "
                "and are left out of the comparison."
            )
        cells &= column.present
    parts = groups, conditions, donors
    shape = [len(part.labels) for part in parts]
    flat = np.ravel_multi_index([part.codes[cells] for part in parts], shape)
    found, member, n_rows = np.unique(flat, return_inverse=True, return_counts=True)
    n_cells = n_rows if pool_sizes is None else np.bincount(member, pool_sizes[cells])
    kept = (n_cells >= min_cells) & (n_rows >= min(min_cells, 2))  # two pools make two halves
    if not kept.any():
        raise InputError(f"No sample has min_cells={min_cells} cells. Check sample={sample!r}.")
    of_cell = np.full(adata.n_obs, -1, np.intp)
    of_cell[cells] = np.where(kept, np.cumsum(kept) - 1, -1)[member]
    codes = np.column_stack(np.unravel_index(found[kept], shape)).astype(np.int32)
    study = Study(groups, conditions, donors, adjusted, baseline, codes, of_cell, pool_sizes)
    _refuse_confounded(study)
    return study


def _conditions(
    adata: AnnData, name: str, reference: object, donors: Categorical
) -> tuple[Categorical, int | None]:
    """Return the conditions, and the code of the baseline unless they are numbers on a scale."""
    number = _obs.variable(adata, name)
    if isinstance(number, Numeric) and reference is None:
        values, codes = np.unique(number.values[number.present], return_inverse=True)
        of_cell = np.full(adata.n_obs, -1, np.int32)
        of_cell[number.present] = codes
        both = number.present & donors.present
        visits = np.unique(donors.codes[both].astype(np.int64) * len(values) + of_cell[both])
        if np.bincount(visits // len(values)).max(initial=0) > _MAX_VISITS or (
            len(visits) > max(both.sum() / 2, len(donors.labels))
        ):
            raise InputError(
                f"condition={name!r} differs from cell to cell. Give a number that describes "
                f"samples, such as an age or a dose, or compare this one with obs={name!r}."
            )
        if len(values) > 2:
            return Categorical(name, of_cell, _arrays.strings(values.tolist())), None
    labels = _obs.grouping(adata, name, "condition")
    if isinstance(number, Numeric) and f"{reference}.0" in labels.labels:
        reference = f"{reference}.0"  # a dose of 0, in a column of floats
    return labels, 0 if reference is None else labels.code(reference)


def _covariate(adata: AnnData, name: str) -> Categorical | Numeric:
    column = _obs.variable(adata, name)
    if not isinstance(column, Skipped):
        return column
    if column.reason != CONSTANT:
        raise InputError(f"The covariate {name!r} cannot be used: {column.reason}.")
    return _obs.labels(adata, name, "covariates")


def _obstacle(design: Design) -> str:
    if design.usable or not design.enough:
        return ""
    if design.model.confounded:
        return f"confounded with {some(design.confounders())}"
    return "too few samples for the covariates"


def _refuse_confounded(study: Study) -> None:
    """Stop if the covariates leave some condition without a test in every group."""
    for place, level in enumerate(study.sides[0]):
        designs = [cohort.contrasts[place] for _, cohort in study.cohorts]
        designs = [design for design in designs if design.enough]
        if not designs or not study.covariates or any(design.usable for design in designs):
            continue
        largest = max(designs, key=lambda design: len(design.samples))
        what = f"{level!r} against {study.sides[1]!r} in obs[{study.conditions.name!r}]"
        if not largest.model.confounded:
            raise InputError(
                f"{what} has {len(largest.samples)} samples, which is too few for the covariates "
                f"{some(largest.samples.covariates)}: it would rest on a single sample. Use "
                "fewer covariates, or merge rare labels."
            )
        raise InputError(
            f"{what} is confounded with {some(largest.confounders())}: no model can tell their "
            f"effects apart in these {len(largest.samples)} samples. Leave a covariate out, and "
            "read the result as the effect of both; or keep only conditions that share its labels."
        )
