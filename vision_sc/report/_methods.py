"""Say how the results were made: as a paragraph for a paper, and as a table of parameters."""

from __future__ import annotations

import platform
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from .. import get
from .._core.stats.basic import MAX_FDR
from .._store import _keys
from .._store._registry import KINDS
from .._types._variables import Categorical
from . import _comparisons
from ._chunks import Json, frame
from ._results import graph_label
from ._shared import Shared

_NOUNS = {
    "signatures": "signatures",
    "programs": "programs",
    "external": "scores made elsewhere",
    "obs": "cell annotations",
    "proteins": "proteins",
    "genes": "genes",
}
_SCORED_BY = {
    "vision": "as a z-score against random genes of the same cell",
    "ulm": "by a univariate linear model, as in decoupler",
    "aucell": "by the method of AUCell, averaged over the orders of tied genes",
    "ucell": "by the method of UCell",
}
_TESTED_BY = {
    "matched": "by whether their genes vary together over the graph more than random genes of the "
    "same mean expression do, and their sum more than under permutations of the cells (the larger "
    "of the two p-values)",
    "paper": "by C′ (1 − Geary’s C of the ranked scores) against random gene sets of like size",
}


def paragraph(shared: Shared) -> str:
    """Return a sentence or two on each step that was run and is shared."""
    stack = _listed(f"{name} {version(name)}" for name in ("scanpy", "anndata", "numpy"))
    opening = (
        f"We analysed {shared.adata.n_obs:,} cells with vision_sc {version('vision_sc')}, which "
        f"builds on VISION (DeTomaso et al. 2019), under Python {platform.python_version()} with "
        f"{stack}."
    )
    steps = _Steps(shared)
    parts = steps.scores, steps.graphs, steps.programs, steps.markers, steps.comparisons
    return " ".join([opening, *(sentence for part in parts for sentence in part())])


def parameters(shared: Shared) -> Json:
    """Return every recorded parameter, by its step."""
    table = shared.parameters()
    steps = table[["step", "kind", "key"]].itertuples(index=False)
    columns = {
        "step": [", ".join(filter(None, parts)) for parts in steps],
        "name": list(table["name"]),
        "value": [", ".join(map(str, np.ravel(value))) for value in table["value"]],
    }
    return frame(pd.DataFrame(columns))


class _Steps:
    """Each method gives the sentences on one step, or none if it was not run."""

    def __init__(self, shared: Shared) -> None:
        self.shared, self.adata, self.parameters = shared, shared.adata, shared.parameters()

    def made(self, step: str, kind: str = "", key: str | None = None) -> dict[str, Any]:
        table = self.parameters
        rows = table[(table["step"] == step) & (table["kind"] == kind)]
        rows = rows if key is None else rows[rows["key"] == key]
        return dict(zip(rows["name"], rows["value"], strict=True))

    def scores(self) -> Iterator[str]:
        if self.shared.scores is None:
            return
        made, table = self.made("signatures"), get.signatures(self.adata)
        if made["transform"] == "normalize":
            yield f"Counts were scaled to {made['depth']:,.0f} per cell and log-transformed."
        elif made["transform"] == "log1p":
            yield "Normalised expression was log-transformed."
        sources = dict.fromkeys(PureWindowsPath(path).name for path in table["source"] if path)
        method = table.attrs["method"]
        how = _SCORED_BY.get(method, f"with R VISION’s normalisation {method}")
        yield (
            f"We scored {table['used'].sum():,} of {len(table):,} gene signatures"
            f"{f' from {_listed(sources)}' if sources else ''} in each cell, {how}"
            f"{', with the weights of their genes' if table.attrs['weighted'] else ''}."
        )
        share = made["min_detected"]
        detected = f" detected in at least {100 * share:g}% of the cells" if share else ""
        excluded = table.attrs["exclude"]
        without = f", after excluding {_listed(excluded, 'or')}" if excluded else ""
        yield f"A signature needed {made['min_genes']} genes{detected}{without}."

    def graphs(self) -> Iterator[str]:
        last_test = ""
        for key in reversed(self.shared.graphs):
            yield self._graph(key)
            where = "this graph" if key == _keys.NEIGHBORS else f"the {graph_label(key).lower()}"
            tables = {
                kind: get.autocorr(self.adata, kind, neighbors_key=key)
                for kind in KINDS
                if self.shared.has("autocorr", kind, key)
            }
            if (table := tables.pop("signatures", None)) is not None:
                test = table.attrs["test"]
                how = "in the same way" if test == last_test else _TESTED_BY[test]
                yield f"Signatures were tested {how}."
                last_test = test
                yield (
                    f"On {where}, {table['hit'].sum():,} of {table['fdr'].count():,} signatures "
                    "were hits, at a Benjamini-Hochberg false discovery rate (FDR) below "
                    f"{MAX_FDR}."
                )
            if self.shared.has("audit", key=key):
                yield "Hits were checked for dependence on sequencing depth and on single genes."
            if (table := tables.pop("genes", None)) is not None:
                yield (
                    "Each gene’s autocorrelation, allowing for depth, was tested against "
                    f"permutations of the cells; {table['hit'].sum():,} of "
                    f"{table['fdr'].count():,} genes had an FDR below {MAX_FDR}."
                )
            if kinds := [_NOUNS[kind] for kind in tables if len(self.shared.names(kind))]:
                yield (
                    f"For {_listed(kinds)}, C′ (or Cramér’s V, for labels) was tested against "
                    f"chance, with a separate FDR{' for each kind' * (len(kinds) > 1)}."
                )

    def _graph(self, key: str) -> str:
        made = self.made("graphs", key=key)
        if "k" not in made:
            return f"Tests used the cells’ existing graph {key}."
        linked = f"Each cell was linked to its {made['k']:,} nearest neighbours"
        if "use_rep" in made:
            dimensions = f"the first {made['n_pcs']} dimensions of " if made.get("n_pcs") else ""
            space = made["use_rep"]
            own = (
                "principal components of the variable genes"
                if space == _keys.LATENT
                else f"the space {space}"
            )
            metric = made["metric"].replace("euclidean", "Euclidean")
            slides = ", within each slide" if len(made.get("library_key", ())) else ""
            return f"{linked} in {dimensions}{own} ({metric} distance{slides})."
        if key in (_keys.TRAJECTORY, _keys.TREE):
            return f"{linked} along the {graph_label(key).lower()}."
        return f"{linked} in the graph {key}."

    def programs(self) -> Iterator[str]:
        if not len(self.shared.programs):
            return
        made = self.made("programs")
        yield (
            f"Patterned genes were grouped into {len(self.shared.programs):,} programs of at least "
            f"{made['min_genes']} genes by their local correlation (DeTomaso and Yosef 2021), with "
            f"the Leiden algorithm at a resolution of {made['min_correlation']:g}."
        )
        if self.shared.scores is not None:
            yield (
                "Their overlap with each signature had a hypergeometric test among the tested "
                "genes, with an FDR within each program."
            )

    def markers(self) -> Iterator[str]:
        rows = self.shared.results.query("analysis == 'differential' and reference == ''")
        columns = [key for key in rows["key"] if isinstance(self.shared.obs.get(key), Categorical)]
        if not columns:
            return
        yield (
            f"Each group of {_listed(dict.fromkeys(columns))} was compared with all other cells by "
            "AUROC and the Wilcoxon rank-sum test, with an FDR within each group."
        )
        if self.shared.has("differential"):
            matched = self.made("differential", "signatures").get("test") == "matched"
            sets = "the same mean expression" if matched else "like size"
            yield f"A signature was a marker only if it also beat random gene sets of {sets}."

    def comparisons(self) -> Iterator[str]:
        for by_kind in _comparisons.tables(self.shared):
            table = next(iter(by_kind.values()))
            design = table.attrs
            sample, tested = design["sample"], table[table["pval"].notna()]
            sides = f"{_listed(table['condition'].unique())} with {design['reference']}"
            aim = "estimate slopes on" if design["slope"] else f"compare {sides}, by"
            within = f" within each {design['within']}" if design["within"] else ""
            summed = [_NOUNS[k] for k, t in by_kind.items() if (t["method"] == "pseudobulk").any()]
            values = [f"scored {_listed(summed)} on each sample’s pseudobulk"] if summed else []
            averaged = [_NOUNS[kind] for kind in by_kind if _NOUNS[kind] not in summed]
            values += [f"averaged {_listed(averaged)} over its cells"] if averaged else []
            yield (
                f"To {aim} {design['condition']}{within}, we took the cells of one {sample} in one "
                f"condition as a sample. We {', and '.join(values)}."
            )
            paired = tested["n_pairs"] > 0
            pairing = f"{sample} (paired{'' if paired.all() else ', where possible'})"
            terms = [design["condition"], *design["covariates"], *[pairing] * bool(paired.any())]
            yield (
                f"A linear model on {_listed(terms)}, allowing for unequal variances, gave "
                "effects, 95% intervals and p-values, with an FDR within each group and condition."
            )
            if tested["pval_random"].notna().any():
                yield (
                    "A second test, with its own FDR, set each signature’s change against that of "
                    f"random genes of the same abundance; a hit had both FDRs below {MAX_FDR}."
                )


def _listed(words: Iterable[object], conjunction: str = "and") -> str:
    *most, last = map(str, words)
    return f"{', '.join(most)} {conjunction} {last}" if most else last
