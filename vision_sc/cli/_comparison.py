"""The comparison of conditions that ``vision-sc analyze`` can add."""

import argparse
from dataclasses import dataclass
from typing import Any

from anndata import AnnData

from .. import tl
from .._inputs import _obs, _study
from .._store import _editing
from .._types._variables import Numeric
from .._utils._errors import InputError


@dataclass(frozen=True)
class Comparison:
    """The arguments of `vs.tl.compare`, checked against the cells."""

    condition: str
    design: dict[str, Any]
    is_slope: bool

    @property
    def unmixed(self) -> list[str]:
        """The obs columns whose labels no pool may mix."""
        return list(filter(None, [self.condition, self.design["sample"], self.design["within"]]))

    @property
    def columns(self) -> list[str]:
        """The obs columns that it reads."""
        return [*self.unmixed, *(self.design["covariates"] or ())]

    def run(self, adata: AnnData, obs: list[str] | None) -> None:
        """Compare the cells or their pools, and those of the `obs` columns that are numbers."""
        if self.is_slope and adata.obs[self.condition].dtype == "category":  # as pooling left it
            _editing.add_obs(adata, {self.condition: adata.obs[self.condition].astype(float).array})
        if obs is not None:
            numbers = (v.name for v in _obs.select(adata, obs) if isinstance(v, Numeric))
            obs = [name for name in numbers if name not in self.columns]
        tl.compare(adata, self.condition, **self.design, obs=obs)


def is_asked_for(args: argparse.Namespace) -> bool:
    """Tell whether the options describe a comparison, and refuse half of one."""
    needed = args.condition, args.sample
    if any([*needed, args.compare_in, args.reference, args.covariates]) and not all(needed):
        raise InputError("A comparison needs both --condition and --sample.")
    return all(needed)


def checked(adata: AnnData, args: argparse.Namespace) -> Comparison:
    """Refuse a design that cannot be fitted, before the analysis has taken its time."""
    names = "sample", "reference", "covariates", "min_cells"
    design = {name: getattr(args, name) for name in names} | {"within": args.compare_in}
    study = _study.read(adata, args.condition, **design)
    return Comparison(args.condition, design, is_slope=study.reference is None)
