"""The sections of ``uns["vision"]``, each described once.

Getters, the checks of staleness, the command's CSV files and the report follow from these entries.
A new result needs an entry in `RESULTS`, and a tool and a getter of its name.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, cast

from .._utils._errors import not_found

Kind = Literal["signatures", "programs", "genes", "obs", "proteins", "external"]
TableKind = Literal["proteins", "external"]


@dataclass(frozen=True)
class Section:
    """Records of one sort. Those of a result are made by ``vs.tl.<name>``."""

    name: str
    #: The arguments, of the tool and of the getter, whose values tell its records apart.
    key: tuple[str, ...] = ()
    #: The fields that are the columns of its table.
    columns: tuple[str, ...] = ()
    #: The fields that say how it was made.
    parameters: tuple[str, ...] = ()
    #: The fields that a rerun must pass again, as arguments of the same names.
    arguments: tuple[str, ...] = ()
    #: The sections it is computed from. It is stale when they are, and goes when they are replaced.
    sources: tuple[Section, ...] = ()
    #: The result that its tool reads, and which a rerun must therefore renew first.
    follows: Section | None = None
    #: The kinds of variable that each have records of their own, and the one that is meant.
    kinds: tuple[str, ...] = ()
    kind: str = ""
    #: The kind, if any, that is stored under the name alone.
    main_kind: str = ""

    def of(self, kind: str) -> Section:
        """Return the part that holds one kind of variable."""
        if kind not in self.kinds:
            raise not_found("kind", kind, self.kinds)
        return replace(self, kind=kind, sources=(*self.sources, *KINDS[cast("Kind", kind)]))

    @property
    def parts(self) -> list[Section]:
        return [self.of(kind) for kind in self.kinds] if self.kinds and not self.kind else [self]

    @property
    def stored_as(self) -> str:
        """The key in ``uns["vision"]``, which also names the command's CSV file."""
        return self.name if self.kind in ("", self.main_kind) else f"{self.name}_{self.kind}"


_MATRIX = ("layer", "use_raw", "transform", "depth")
_BY_GRAPH = ("neighbors_key",)

# What results are computed from.
SIGNATURES = Section(
    "signatures",
    parameters=(
        *_MATRIX,
        "method",
        "weighted",
        "max_rank",
        "exclude",
        "gene_symbols",
        "min_genes",
        "min_detected",
    ),
)
#: Tables of numbers that come with the cells, by the argument that names them.
TABLES: dict[TableKind, Section] = {
    "proteins": Section("proteins"),
    "external": Section("external"),
}
LATENT = Section("latent", parameters=("min_detected", "n_mads"))
GRAPHS = Section("graphs", _BY_GRAPH, parameters=("use_rep", "n_pcs", "metric", "k", "seed"))
TRAJECTORIES, TREES = Section("trajectories", _BY_GRAPH), Section("trees", _BY_GRAPH)
#: Programs are a result of their own, and are tested as signatures are.
PROGRAMS = Section(
    "programs",
    parameters=(*_MATRIX, "graph", "exclude", "max_fdr", "min_correlation", "min_genes", "seed"),
)

# Bookkeeping: the order in which graphs were tested, the obs columns that each tool wrote, the
# last pooling of these cells, and the pooling that made these pools.
TESTED, COLUMNS = Section("tested", _BY_GRAPH), Section("columns", ("owner",))
POOLED, POOLS = Section("pooled"), Section("pools")

#: The kinds of variable that are tested, and the sections that hold their values.
KINDS: dict[Kind, tuple[Section, ...]] = {
    "signatures": (SIGNATURES,),
    "programs": (PROGRAMS,),
    "genes": (),
    "obs": (),
    "proteins": (TABLES["proteins"],),
    "external": (TABLES["external"],),
}


def _kinds_but(*left_out: Kind) -> tuple[Kind, ...]:
    return tuple(kind for kind in KINDS if kind not in left_out)


AUTOCORR = Section(
    "autocorr",
    _BY_GRAPH,
    columns=("c_prime", "concordance", "pval", "zscore", "cramers_v", "reason"),
    parameters=("test", "n_null", "n_pools", "seed"),
    sources=(GRAPHS,),
    kinds=_kinds_but("programs"),
)
AUDIT = Section(
    "audit",
    _BY_GRAPH,
    columns=(
        *("c_prime", "coverage", "depth_correlation", "c_prime_no_depth", "top_gene"),
        *("top_gene_share", "c_prime_no_top_gene", "pval_matched"),
    ),
    parameters=("n_null", "seed"),
    sources=(GRAPHS, SIGNATURES),
    follows=AUTOCORR,
)
MODULES = Section(
    "modules",
    _BY_GRAPH,
    columns=("module", "c_prime", "concordance", "correlation"),
    parameters=("max_fdr", "min_c_prime"),
    sources=(GRAPHS, SIGNATURES),
    follows=AUTOCORR,
)
STABILITY = Section(
    "stability",
    _BY_GRAPH,
    columns=("spearman", "jaccard", "n_hits"),
    parameters=("test",),
    sources=(GRAPHS, SIGNATURES),
    follows=AUTOCORR,
)
DIFFERENTIAL = Section(
    "differential", ("groupby", "reference"), parameters=("test",), kinds=_kinds_but("genes")
)
COMPARE = Section(
    "compare",
    ("condition", "reference"),
    parameters=("method", "sample", "within", "covariates", "min_cells"),
    arguments=("sample", "within", "covariates"),
    kinds=_kinds_but("genes"),
    main_kind="signatures",
)
COMPONENTS = Section("components", kinds=_kinds_but("programs", "genes"))
IMPORTANCE = Section("importance", sources=(SIGNATURES,))

RESULTS = [
    part
    for result in (
        AUTOCORR,
        AUDIT,
        COMPARE,
        COMPONENTS,
        DIFFERENTIAL,
        IMPORTANCE,
        MODULES,
        PROGRAMS,
        STABILITY,
    )
    for part in result.parts
]
