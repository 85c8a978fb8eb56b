"""Compare conditions with samples as the replicates: which samples, and which model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .linear import Estimate, LinearModel

#: A comparison needs this many samples on each side, or pairs.
MIN_SAMPLES = 3
#: What :meth:`Cohort.test` gives for each contrast and variable.
ESTIMATES = "effect", "ci_low", "ci_high", "pval", "effect_std", "se", "df"
COUNTS = "n_condition", "n_reference", "n_pairs"


@dataclass(frozen=True)
class Samples:
    """The samples of one group of cells. A donor has at most one in each condition."""

    #: Each sample's row in the table of values.
    rows: NDArray[np.intp]
    donor: NDArray[np.intp]
    #: The code of a label, or the number itself for a slope.
    condition: NDArray[np.float64]
    #: Samples × columns for each covariate.
    covariates: Mapping[str, NDArray[np.float64]]

    def __getitem__(self, which: NDArray[np.bool_]) -> Samples:
        covariates = {name: columns[which] for name, columns in self.covariates.items()}
        return Samples(self.rows[which], self.donor[which], self.condition[which], covariates)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def repeated(self) -> NDArray[np.bool_]:
        """Whether each sample's donor has another."""
        return np.asarray(np.bincount(self.donor)[self.donor] > 1)

    @property
    def n_repeated(self) -> int:
        """The number of donors with several samples."""
        return len(np.unique(self.donor[self.repeated]))

    @property
    def are_paired(self) -> bool:
        """Whether at least half of the donors, and enough for a test, have several samples."""
        return self.n_repeated >= max(MIN_SAMPLES, len(np.unique(self.donor)) / 2)

    def one_per_donor(self) -> Samples:
        """Keep each donor in the condition that has the fewest samples so far."""
        kept = ~self.repeated
        for donor in np.unique(self.donor[~kept]):
            own = np.flatnonzero(self.donor == donor)
            counts = (self.condition[own, None] == self.condition[kept]).sum(axis=1)
            kept[own[counts.argmin()]] = True
        return self[kept]

    def indicators(self, levels: NDArray[np.float64] | list[int]) -> NDArray[np.float64]:
        """Return samples × levels, with 1 where the sample is in that condition."""
        return np.asarray(self.condition[:, None] == np.asarray(levels), np.float64)


@dataclass(frozen=True)
class Design:
    """One test: its samples, and the columns of its model."""

    samples: Samples
    #: The columns whose coefficients are tested, and those of the other conditions.
    tested: NDArray[np.float64]
    others: NDArray[np.float64]
    #: Whether each donor has an intercept of its own.
    paired: bool
    #: Samples in the condition and in the reference; for a slope, all of them twice.
    sides: tuple[int, int]
    is_slope: bool = False

    @property
    def counts(self) -> tuple[int, int, int]:
        """The two `sides`, and the number of donors that are their own controls."""
        return *self.sides, self.samples.n_repeated if self.paired else 0

    @property
    def enough(self) -> bool:
        return min(self.sides) >= MIN_SAMPLES and bool(np.ptp(self.tested) > 0)

    @property
    def usable(self) -> bool:
        return self.enough and not self.model.confounded and self.model.replicated

    @cached_property
    def model(self) -> LinearModel:
        samples, alike = self.samples, np.zeros(len(self.samples), np.intp)
        nuisance = np.hstack([self.others, *samples.covariates.values()])
        strata = alike if self.is_slope else samples.condition.astype(np.intp)
        return LinearModel(self.tested, nuisance, samples.donor if self.paired else alike, strata)

    def confounders(self) -> list[str]:
        """Return covariates that together account for the condition, with none to spare."""
        needed = dict(self.samples.covariates)
        for name in self.samples.covariates:
            rest = {other: columns for other, columns in needed.items() if other != name}
            if replace(self, samples=replace(self.samples, covariates=rest)).model.confounded:
                needed = rest
        return list(needed)

    def fit(self, values: NDArray[np.float64]) -> tuple[Estimate, NDArray[np.float64]]:
        """Return the effect on each column of a table of values, and the standardised effect.

        That is in standard deviations between samples, after the conditions and covariates but
        not the donors are accounted for, so that it means the same with and without pairing. For
        a slope it is also per standard deviation of the condition.
        """
        values = values[self.samples.rows]
        found = self.model.estimate(values)
        unit = self.tested.std(ddof=1) if self.is_slope else 1
        spread = replace(self, paired=False).model.residual_sd(values)
        return found, unit * found.effect / np.where(np.isnan(found.se), np.nan, spread)


def contrast(samples: Samples, level: int, reference: int) -> Design:
    """Return the test of one condition against another.

    Samples of further conditions help to fit the covariates, unless donors recur.
    """
    if samples.n_repeated:
        samples = samples[np.isin(samples.condition, [level, reference])]
    paired = samples.are_paired
    if paired:
        samples = samples[samples.repeated]
    others = samples.indicators(np.setdiff1d(samples.condition, [level, reference]))
    n_level, n_reference = samples.indicators([level, reference]).sum(axis=0).astype(int).tolist()
    return Design(samples, samples.indicators([level]), others, paired, (n_level, n_reference))


def slope(samples: Samples) -> Design:
    """Return the test of a numeric condition: within donors if most recur, or else between."""
    paired = samples.are_paired
    samples = samples[samples.repeated] if paired else samples.one_per_donor()
    n, column = len(samples), samples.condition[:, None]
    return Design(samples, column, np.empty((n, 0)), paired, (n, n), is_slope=True)


def overall(samples: Samples) -> Design:
    """Return the test of any difference among the conditions that have enough samples."""

    def among(samples: Samples, *, paired: bool) -> Design:
        levels, sizes = np.unique(samples.condition, return_counts=True)
        levels = levels[sizes >= MIN_SAMPLES]
        samples = samples[np.isin(samples.condition, levels)]
        n = len(samples) if len(levels) > 1 else 0
        others = np.empty((len(samples), 0))
        return Design(samples, samples.indicators(levels[1:]), others, paired, (n, n))

    if samples.are_paired:
        within = among(samples[samples.repeated], paired=True)
        everyone = among(samples, paired=False)
        # Not so where, say, patients before and after treatment stand beside healthy donors.
        if within.tested.shape[1] == everyone.tested.shape[1] and within.usable:
            return within
    return among(samples.one_per_donor(), paired=False)


@dataclass(frozen=True)
class Cohort:
    """All the tests in one group of cells."""

    samples: Samples
    #: The codes of the conditions, the reference first. None for a slope.
    levels: tuple[int, ...] | None

    @cached_property
    def contrasts(self) -> list[Design]:
        if self.levels is None:
            return [slope(self.samples)]
        return [contrast(self.samples, level, self.levels[0]) for level in self.levels[1:]]

    def test(self, values: NDArray[np.floating]) -> dict[str, NDArray[np.float64]]:
        """Return contrasts × variables statistics, from a table with a row for each sample.

        A sample with NaN is left out of that variable's tests.
        """
        names = *ESTIMATES, *COUNTS, *["pval_overall"] * (len(self.contrasts) > 1)
        out = {name: np.full((len(self.contrasts), values.shape[1]), np.nan) for name in names}
        present = np.isfinite(values)
        patterns = pd.factorize(np.array([column.tobytes() for column in present.T], object))[0]
        for pattern in range(patterns.max() + 1):
            columns = np.flatnonzero(patterns == pattern)
            known, table = present[:, columns[0]], values[:, columns].astype(np.float64)
            cohort = self if known.all() else replace(self, samples=self.samples[known])
            for row, design in enumerate(cohort.contrasts):
                found: dict[str, Any] = dict(zip(COUNTS, design.counts, strict=True))
                if design.usable:
                    fit, standardised = design.fit(table)
                    found |= fit._asdict() | {"pval": fit.pval, "effect_std": standardised}
                    found |= {"ci_low": fit.effect - fit.margin, "ci_high": fit.effect + fit.margin}
                for name, result in found.items():
                    out[name][row, columns] = result
            if "pval_overall" in out and (design := overall(cohort.samples)).usable:
                pvalues = design.model.joint_pvalues(table[design.samples.rows])
                out["pval_overall"][:, columns] = pvalues
        return out

    def effects(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Return the contrasts × variables effects alone, which are 0 where there is no test."""
        weights = np.zeros((len(self.contrasts), len(values)), values.dtype)
        for row, design in zip(weights, self.contrasts, strict=True):
            if design.usable:
                row[design.samples.rows] = design.model.weights[0]
        return np.asarray(weights @ values)
