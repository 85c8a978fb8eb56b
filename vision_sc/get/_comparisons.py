"""The tables of the comparisons between conditions."""

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._core.stats.basic import MAX_FDR, fdr
from .._core.stats.designs import COUNTS, MIN_SAMPLES
from .._inputs import _results, _scores
from .._store import _records
from .._store._records import Record
from .._store._registry import COMPARE, Kind
from .._utils import _call_cache
from .._utils._errors import not_found


@_call_cache.remembering()
def compare(
    adata: AnnData,
    condition: str | None = None,
    kind: Kind = "signatures",
    *,
    reference: str | None = None,
    max_fdr: float = MAX_FDR,
) -> pd.DataFrame:
    """Return the results of :func:`vision_sc.tl.compare`, which has an example.

    Parameters
    ----------
    condition, reference
        The obs column that was compared, and the baseline. By default, the last that fit.
    kind
        ``"signatures"``, ``"programs"``, ``"obs"`` or ``"proteins"``.
    max_fdr
        What makes a ``hit``.

    Returns
    -------
    One row per ``group``, ``condition`` and ``name``. Hits come first in each test, by p-value.

    ``effect``, ``ci_low``, ``ci_high``
        The ``condition`` less the ``reference``, or the change per unit of a numeric condition,
        and its 95% interval. ``se`` and ``df`` are its standard error and degrees of freedom.
    ``effect_std``
        The effect in standard deviations between samples (Cohen's d).
    ``pval``, ``fdr``
        Whether the samples differ. Each FDR is within the group and condition.
    ``pval_random``, ``fdr_random``
        For signatures: whether they also differ more than random sets of as abundant genes.
    ``hit``
        Both FDRs are under `max_fdr`, or ``fdr`` is where there is no other.
    ``pval_overall``, ``fdr_overall``
        With three conditions or more: whether any of them differ in this group.
    ``n_condition``, ``n_reference``, ``n_pairs``
        The samples on each side (for a slope, all), and the donors that are their own controls.
    ``method``, ``reason``
        How a sample got its value, ``"pseudobulk"`` or ``"mean of cells"``; why a result is NaN.

    ``attrs`` has the ``condition``, ``reference``, ``sample``, ``within`` and ``covariates``, and
    whether the condition is a ``slope``.
    """
    record = _record(adata, condition, kind, reference)
    names, kept = _variables(adata, record, kind)
    shape = len(kept), len(record["groups"])

    def field(name: str) -> np.ndarray:
        """Spread a field that is of all, of each test, or of each test and variable."""
        by_test = np.transpose(record.get(name, np.nan))
        return np.broadcast_to(by_test, shape).T[:, kept]

    found = {name: field(name) for name in ("effect", "ci_low", "ci_high", "pval")}
    found |= {"fdr": fdr(found["pval"])} | {name: field(name) for name in COUNTS}
    found |= {"condition": field("conditions"), "reference": field("baseline")}
    too_few = f"fewer than {MIN_SAMPLES} samples with {record['min_cells']} cells on one side"
    found["reason"] = np.select(
        [
            np.isfinite(found["pval"]),
            np.isfinite(found["effect"]),
            np.minimum(found["n_condition"], found["n_reference"]) < MIN_SAMPLES,
            field("group_obstacles") != "",
        ],
        ["", "the samples do not vary", too_few, field("group_obstacles").astype(object)],
        "too few samples have a value",
    )
    found |= {name: field(name) for name in ("effect_std", "pval_random")}
    found["fdr_random"] = fdr(found["pval_random"])
    found["hit"] = (found["fdr"] < max_fdr) & ~(found["fdr_random"] >= max_fdr)
    if "pval_overall" in record:
        found |= {"pval_overall": field("pval_overall"), "fdr_overall": fdr(field("pval_overall"))}
    found |= {name: field(name) for name in ("se", "df", "method")}

    order = np.lexsort((found["pval"], ~found["hit"]), axis=-1)
    rows = {"group": np.repeat(record["groups"], kept.sum()), "name": names[kept][order].ravel()}
    table = pd.DataFrame(
        rows | {name: np.take_along_axis(one, order, -1).ravel() for name, one in found.items()}
    )
    table.attrs = _about(record)
    return table


@_call_cache.remembering()
def sample_means(
    adata: AnnData,
    name: str,
    condition: str | None = None,
    *,
    kind: Kind = "signatures",
    reference: str | None = None,
) -> pd.DataFrame:
    """Return the value of each sample that :func:`vision_sc.tl.compare` tested, for one variable.

    The other arguments are those of :func:`compare`.

    Returns
    -------
    One row per ``group``, ``condition`` and ``sample``, with ``n_cells`` and the ``score``.
    ``attrs`` is that of :func:`compare`, and names the obs column of the ``group`` too.
    """
    record = _record(adata, condition, kind, reference)
    names, kept = _variables(adata, record, kind)
    if kind == "signatures":
        _scores.library(adata).columns(name)  # says why, if it was not scored
    if name not in names[kept]:
        raise not_found(f"result among the compared {kind} for", name, names[kept])
    table = pd.DataFrame(
        {part: record[f"unit_{part}s"] for part in ("group", "condition", "sample")}
    )
    table["n_cells"] = record["unit_sizes"]
    table["score"] = record["unit_means"][:, list(names).index(name)]
    table.attrs = _about(record) | {"group": record["within"]}
    return table


def _record(adata: AnnData, condition: str | None, kind: str, reference: object) -> Record:
    """Return the last comparison that fits the arguments which are given."""
    section = COMPARE.of(kind)
    wanted = condition, None if reference is None else str(reference)
    fitting = [
        key
        for key in (tuple(record["key"]) for record in _records.records(adata, section))
        if all(part in (None, stored) for part, stored in zip(wanted, key, strict=True))
    ]
    return _results.read(
        adata, section, fitting[-1] if fitting else tuple(part or "" for part in wanted)
    )


def _variables(
    adata: AnnData, record: Record, kind: str
) -> tuple[NDArray[np.object_], NDArray[np.bool_]]:
    """Return the names of what was compared, and which of them still hold what they did."""
    names = _scores.library(adata).scored.to_numpy() if kind == "signatures" else record["names"]
    return names, _results.unchanged(adata, record) if kind == "obs" else np.ones(len(names), bool)


def _about(record: Record) -> Record:
    about = {"condition": record["key"][0], "reference": record["baseline"]}
    about["slope"] = record["unit_conditions"].dtype.kind == "f"
    about |= {"sample": record["sample"], "within": record["within"]}
    return about | {"covariates": list(record["covariates"])}
