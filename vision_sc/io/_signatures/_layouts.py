"""What tables call their columns, and the headers by which tools' exports are recognised.

Column names here are patterns for `keyword(name)`: lower case, without punctuation.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import pandas as pd

from .._tabular._table import keyword

#: Where a table has several, the first here is taken.
GENE = (
    "(official|hgnc|mgi)?(gene)?symbols? (marker|target)?genes? (external)?genenames? genelist "
    "targets? markers? features? names (ensembl|entrez)?geneids? (ensembl|entrez)(gene|id)?"
)
NAME = (
    "(signature|(gene)?set|gs|pathway|term|program|module|regulon|cell(type)?|cluster|group)"
    "(s|name|id)? name source tf leiden louvain seuratclusters"
)
WEIGHT = "weights? mor coef(ficient)? loading"
DIRECTION = "direction sign regulation"
#: These give a gene's sign and its rank, but no weight.
STATISTIC = ".*log2?f(old)?c.* lfc scores? value"
VALUE = f"{WEIGHT} {STATISTIC} {DIRECTION}"
P_VALUE = "p(val(ue)?s?)?"
DESCRIPTION = "(geneset|gs)?description"
#: Facts about a gene or its test, which neither name a set nor give a direction.
ANNOTATION = (
    f"{DESCRIPTION} {P_VALUE} .*adj.* fdr qval(ue)? (is)?sig(nif.*)? threshold (gene)?biotype "
    "genetype chr(om(osome)?)? strand"
)
#: How R and pandas head the row names, once they have been read back.
ROW_NAMES = "index unnamed0 x rownames rn"


def named(patterns: str, columns: Iterable[str]) -> list[str]:
    """Return the columns that match, in the order of the `patterns`, which spaces separate."""
    keys = {column: keyword(column) for column in columns}
    found = (c for p in patterns.split() for c, key in keys.items() if re.fullmatch(p, key))
    return list(dict.fromkeys(found))


class Layout(NamedTuple):
    """A known export. A role that it leaves empty is inferred, as for any other table."""

    tool: str
    #: The header has all of these.
    header: str
    name: str = ""
    gene: str = ""
    value: str = ""
    #: What orders the genes for `top`, if not the value.
    rank: str = ""
    #: Gives each gene a row, in the columns ``gene`` and ``direction`` or ``weight``.
    reshape: Callable[[pd.DataFrame], pd.DataFrame] | None = None


_UP = "up(genes)?|genesup|pos(itive)?(markers|genes)?|genesymbolmore1"
_DOWN = "(down|dn)genes|genesdown|neg(ative)?(markers|genes)|genesymbolmore2"
_ANY_DOWN = f"{_DOWN}|down|dn|neg(ative)?"


def _halves(table: pd.DataFrame) -> pd.DataFrame:
    """Stack a column of up genes and one of down genes."""
    up, down = named(f"{_UP} {GENE}", table)[0], named(_ANY_DOWN, table)[0]
    rest = table.drop(columns=[up, down])
    halves = [rest.assign(gene=table[c], direction=d) for c, d in ((up, "up"), (down, "down"))]
    return pd.concat(halves).sort_index(kind="stable")


def _sctype(table: pd.DataFrame) -> pd.DataFrame:
    """Stack the halves. A cell type of several tissues has other markers in each."""
    cell, tissue = named("cellname tissuetype", table)
    shared = table.groupby(cell)[tissue].transform("nunique") > 1
    names = table[cell].mask(shared, table[cell] + " (" + table[tissue] + ")")
    return _halves(table.assign(**{cell: names}))


def _regulons(table: pd.DataFrame) -> pd.DataFrame:
    """Unpack each motif's ``[('GENE', importance), ...]``. Repressed targets are ``TF(-)``."""
    tf, context, targets = (table[column] for column in named("tf context targetgenes", table))
    pairs = targets.str.findall(r"'([^']+)'\)?, *(?:np\.float\d+\()?([-+.\de]+)").explode().dropna()
    names = tf.mask(context.str.contains("repressing"), tf + "(-)")
    regulons = pd.DataFrame(pairs.tolist(), pairs.index, ["gene", "weight"], dtype=object)
    return regulons.assign(TF=names)


_NAME, _GENE = NAME.replace(" ", "|"), GENE.replace(" ", "|")
LAYOUTS = (
    Layout("DESeq2", "basemean log2foldchange", value="log2foldchange", rank="stat pvalue"),
    Layout("edgeR", "logfc logcpm pvalue", value="logfc", rank="pvalue"),
    Layout("limma", "logfc t pvalue adjpval", value="logfc", rank="t"),
    Layout("Seurat", "avglog2?fc pct1 pct2", "cluster", value="avglog2?fc", rank="pval"),
    Layout("scanpy", "names scores", "group", value="scores"),
    Layout("CellMarker", "celltype cellname (gene)?symbol", "cellname", "(gene)?symbol"),
    Layout("PanglaoDB", "officialgenesymbol celltype", "celltype", "officialgenesymbol"),
    Layout("ScType", "tissuetype cellname genesymbolmore1 genesymbolmore2", "cellname", "gene",
           reshape=_sctype),
    Layout("pySCENIC", "tf context targetgenes", "tf", "gene", reshape=_regulons),
    Layout("msigdbr", "gsname genesymbol", "gsname", "genesymbol"),
    Layout("OmniPath", "sourcegenesymbol targetgenesymbol", "sourcegenesymbol", "targetgenesymbol"),
    Layout("DoRothEA", "tf target mor", "tf", "target"),
    Layout("decoupler", "source target", "source", "target"),
    Layout("up and down columns", f"{_NAME} {_UP} {_ANY_DOWN}", "signature", "gene",
           reshape=_halves),
    Layout("up and down columns", f"{_NAME} {_GENE} {_DOWN}", "signature", "gene", reshape=_halves),
)  # fmt: skip
OTHER = Layout("", "", "signature")


def layout_of(header: Iterable[str]) -> Layout:
    """Return the first layout whose columns are all in the header, or else `OTHER`."""
    keys = set(map(keyword, header))
    for layout in LAYOUTS:
        if all(any(re.fullmatch(p, key) for key in keys) for p in layout.header.split()):
            return layout
    return OTHER


_SCANPY_FIELDS = {"n": "names", "s": "scores", "l": "logfoldchanges", "p": "pvals"}
_SCANPY_COLUMN = re.compile(r"(.+?)_([nslp]|names|scores|logfoldchanges|pvals(?:_adj)?|pts)")


def scanpy_groups(header: Iterable[str]) -> dict[str, dict[str, str]]:
    """Sort a header such as ``0_names, 0_scores, 1_names, ...`` by group; ``{}`` for any other."""
    groups: dict[str, dict[str, str]] = {}
    for column in header:
        if match := _SCANPY_COLUMN.fullmatch(column):
            groups.setdefault(match[1], {})[column] = _SCANPY_FIELDS.get(match[2], match[2])
        elif column and not named(ROW_NAMES, [column]):
            return {}
    complete = all("names" in fields.values() and len(fields) > 1 for fields in groups.values())
    return groups if complete else {}
