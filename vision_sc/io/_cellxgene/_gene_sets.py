"""The scored signatures and the programs as cellxgene's gene-sets file."""

from __future__ import annotations

import re
import unicodedata
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ... import get
from ..._utils import _names
from ..._utils._errors import NotFoundError, StaleError
from ...get._library import all_scores

if TYPE_CHECKING:
    from anndata import AnnData

#: The gene-sets file holds this many signatures at most, the strongest first.
MAX_GENE_SETS = 100


def gene_sets_path(path: str | PathLike[str]) -> Path:
    """Return where the gene sets of the h5ad at `path` go."""
    return Path(path).expanduser().with_name(f"{Path(path).stem}_gene_sets.csv")


def gene_sets(adata: AnnData, *, programs: bool) -> pd.DataFrame:
    """Return the genes that were scored. The format has no signs, so each half is a set."""
    rows = []
    taken: set[str] = set()
    if all_scores(adata) is not None:
        library = get.signatures(adata)
        try:
            names = get.autocorr(adata).index
        except (NotFoundError, StaleError):
            names = library.index[library["used"]]
        for name in names[:MAX_GENE_SETS]:
            genes = get.genes(adata, name)
            genes = genes[genes["used"] & genes["var_name"].isin(adata.var_names)]
            description = _ascii(library["description"][name])
            for sign, half in genes.groupby("sign", sort=False):
                suffix = "" if not library["n_down"][name] else "_UP" if sign > 0 else "_DN"
                title = _names.free((_ascii(name) or "signature") + suffix, taken)
                taken.add(title)
                rows += [(title, description, gene, "") for gene in half["var_name"].unique()]
    if programs:
        members = get.programs(adata)
        for name, genes in members[members["var_name"].isin(adata.var_names)].groupby(
            "program", sort=False
        ):
            title = _names.free(_ascii(name) or "program", taken)
            taken.add(title)
            rows += [(title, "A gene program", gene, "") for gene in genes["var_name"].unique()]
    header = ["gene_set_name", "gene_set_description", "gene_symbol", "gene_description"]
    return pd.DataFrame(rows, columns=header)


def _ascii(text: str) -> str:
    """Spell out Greek letters, and drop whatever else cellxgene refuses in a name."""

    def spell(match: re.Match[str]) -> str:
        name = unicodedata.name(match[0], "")
        return name.split()[-1].lower() if name.startswith("GREEK") else " " * match[0].isspace()

    return " ".join(re.sub(r"[^ -~]", spell, unicodedata.normalize("NFKD", text)).split())
