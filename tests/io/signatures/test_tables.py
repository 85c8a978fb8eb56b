"""Tools' exports and other tables are read in the one right way, or stop with a call that works."""

import contextlib
import io
import re

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from hypothesis import given, settings
from hypothesis import strategies as st

import vision_sc as vs
from vision_sc._types._signature import settle_doubtful

TEST = {"a": {"A1": 1, "A2": 1, "B1": -1}}
TWO = {"X": {"A1": 1, "A2": 1}, "Y": {"B1": 1, "B2": 1}}
SIGNED = {"X": {"A1": 1, "A2": 1, "B1": -1}}
DESEQ2 = """"","baseMean","log2FoldChange","lfcSE","stat","pvalue","padj"
"A1",1,9,4,2.2,0.03,NA\n"A2",90,1,0.1,10,1e-9,1e-8\n"B1",90,-2,0.4,-5,1e-5,1e-4\n"C1",0,NA,NA,NA,NA,NA
"""
SEURAT = """,p_val,avg_log2FC,pct.1,pct.2,p_val_adj,cluster,gene,lineage
A1,0,2,1,0,0,0,A1,p\nB1,0,-3,0,1,0,0,B1,p\nA11,1e-9,4,1,0,1e-7,1,A1,q\nB2,0,1,1,0,0,1,B2,q
"""
READ = {
    "DESeq2": (DESEQ2, TEST),
    "edgeR, by write.table": (
        "logFC\tlogCPM\tF\tPValue\tFDR\nA1\t2\t-1\t9\t0\t0\nA2\t1\t3\t9\t0\t0\nB1\t-1\t2\t9\t0\t0\n",
        TEST,
    ),
    "limma, annotated": (
        "ID,logFC,AveExpr,t,P.Value,adj.P.Val,B,strand,significant\n"
        "A1,2,5,9,0,0,-1,-,yes\nA2,1,5,9,0,0,-2,-,no\nB1,-1,5,-9,0,0,3,+,yes\n",
        TEST,
    ),
    "Seurat": (SEURAT, {"0": {"A1": 1, "B1": -1}, "1": {"A1": 1, "B2": 1}}),
    "Seurat, one test": (
        ",p_val,avg_logFC,pct.1,pct.2\nA1,0,Inf,1,0\nA2,0,1,1,0\nB1,0,-1,0,1\n",
        TEST,
    ),
    "scanpy": (",group,names,scores,pvals\n0,X,A1,9,0\n1,X,A2,8,0\n2,X,B1,-7,0\n", SIGNED),
    "scanpy, wide": (",X_n,X_p,Y_n,Y_p\n0,A1,0.1,B1,0.1\n1,A2,0.2,B2,0.2\n", TWO),
    "scanpy, wide with scores": ("X_names,X_scores\nA1,3\nA2,2\nB1,-1\n", SIGNED),
    "CellMarker 2": (
        "tissue_type,cell_type,cell_name,marker,Symbol\nGut,Normal cell,X,CD1,A1\n"
        "Lung,Cancer cell,X,CD2,A2\nGut,Normal cell,Y,CD3,B1\nGut,Normal cell,Y,CD4,B2\n"
        "Gut,Normal cell,Y,Mucin,\n",
        TWO,
    ),
    "CellMarker 1": (
        "cellType\tcellName\tcellMarker\tgeneSymbol\tgeneID\n"
        "Normal cell\tX\tCD1\t[A1, A2], NA\t[1, 2], NA\nNormal cell\tY\tCD3, CD4\tB1, B2\t3, 4\n",
        TWO,
    ),
    "PanglaoDB": (
        "species\tofficial gene symbol\tcell type\torgan\tsensitivity_human\n"
        "Hs\tA1\tX\tGut\t1\nMm\tA2\tX\tGut\tNA\nHs\tB1\tY\tGut\t0\nHs\tB2\tY\tSkin\t0.5\n",
        TWO,
    ),
    "ScType": (
        "tissueType,cellName,geneSymbolmore1,geneSymbolmore2,shortName\n"
        'Gut,X,"A1,A2",B1,x\nGut,Y,B1,,y\nEye,Y,B2,,y\n',
        SIGNED | {"Y (Gut)": {"B1": 1}, "Y (Eye)": {"B2": 1}},
    ),
    "pySCENIC": (
        ",,Enrichment,Enrichment,Enrichment\n,,NES,Context,TargetGenes\nTF,MotifID,,,\n"
        "X,m1,3,frozenset({'activating'}),\"[('A1', 0.5), ('A2', 1.5)]\"\n"
        "X,m2,3,frozenset({'activating'}),\"[('A1', np.float64(2.0))]\"\n"
        "X,m3,3,frozenset({'repressing'}),\"[('B1', 1e-01)]\"\n",
        {"X": {"A1": 2, "A2": 1.5}, "X(-)": {"B1": 0.1}},
    ),
    "cNMF": (
        "\tA1\tA2\tB1\n1\t0.5\t0.25\t-0.1\n2\t0.0\t-0.2\t1e-3\n",
        {"1": {"A1": 0.5, "A2": 0.25}, "2": {"B1": 0.001}},
    ),
    "cNMF, transposed": (
        ",1,2\nA1,0.5,0.0\nA2,0.25,-0.2\nB1,-0.1,1e-3\n",
        {"1": {"A1": 0.5, "A2": 0.25}, "2": {"B1": 0.001}},
    ),
    "msigdbr": (
        "gs_cat,gs_name,gene_symbol,entrez_gene\nH,X,A1,1\nH,X,A2,2\nC2,Y,B1,3\nC2,Y,B2,4\n",
        TWO,
    ),
    "decoupler": (
        "source,target,weight,group\nX,A1,2.5,p\nX,B1,-1,q\nY,B1,1,q\nY,B2,NA,q\n",
        {"X": {"A1": 2.5, "B1": -1}, "Y": {"B1": 1}},
    ),
    "any header over directions": ("signature,gene,change\nX,A1,up\nX,A2,Up\nX,B1,DOWN\n", SIGNED),
    "directions and sizes": (
        "set,gene,trend,weight\nX,A1,+,2\nX,B1,-,3\n",
        {"X": {"A1": 2, "B1": -3}},
    ),
    "any header over names": ("gene,kind\nA1,X\nA2,X\nB1,Y\nB2,Y\n", TWO),
    "a set's own ID": ("pathway,code,gene\nX,p1,A1\nX,p1,A2\nY,p2,B1\nY,p2,B2\n", TWO),
    "a gene's own ID": ("cell type,gene,uniprot\nX,A1,P1\nX,A2,P2\nY,B1,P3\nY,B2,P4\n", TWO),
    "genes as row names": (",module\nA1,X\nA2,X\nB1,Y\nB2,Y\n", TWO),
    "names as row names": (',genes\nX,"A1, A2"\nY,B1 B2\n', TWO),
    "negative markers": ('cell type,markers,negative markers\nX,"A1,A2",B1\n', SIGNED),
    "Entrez IDs": ('signature,gene\nX,"11,12,13"\n', {"X": {"11": 1, "12": 1, "13": 1}}),
    "a total": ("set,gene\nX,A1\nX,A2\nY,B1\nY,B2\nTotal,4\n", TWO),
    "a title": ("Marker genes\n\nX,Y\nA1,B1\nA2,B2\n", TWO),
    "a set named like a total": ("set,gene\nTotal T,CD4\n", {"Total T": {"CD4": 1}}),
    "a vector from R": ("x\n1\tA1\n2\tA2\n", {"a": TWO["X"]}),
    "arrows": ("set,gene,d\nX,A1,↑\nX,A2,↑\nX,B1,↓\n", SIGNED),
    "non-breaking spaces": ("set,gene\nT\xa0cell,A1\nT cell,A2\n", {"T cell": TWO["X"]}),
    "ranks without a header": ("A1\t2.5\nA2\t1.5\nB1\t-0.5\n", TEST),
}
#: A table, what stops it, and what the call in the message gives.
ASKED = [
    ("cell_type,cluster,gene\nX,1,A1\nX,2,A2\nY,1,B1\nY,2,B2\n", "each of", TWO),
    ("pathway,tissue,gene\nX,p,A1\nX,q,A2\nY,p,B1\nY,p,B2\n", "each of", TWO),
    (
        "k,gene,weight\n1,A1,1\n1,A2,1\n2,B1,1\n2,B2,1\n",
        "may or may not",
        {"1": TWO["X"], "2": TWO["Y"]},
    ),
    (
        "avg_logFC,pct.1,pct.2,gene,k\n1,1,0,A1,X\n1,1,0,A2,X\n1,1,0,B1,Y\n1,1,0,B2,Y\n",
        "may or",
        TWO,
    ),
    ("signature,gene,d\nX,A1,Up in gut\nX,A2,Down in gut\n", "rewrite it", {"X": TWO["X"]}),
    ("set,gene,effect\nX,A1,1\nX,A2,1\nX,B1,-1\n", "looks like a direction", SIGNED),
    ("set,gene,call\nX,A1,up\nX,A2,up\nX,B1,down\nX,C1,ns\n", "looks like a direction", SIGNED),
    ("set,gene,level\nX,A1,high\nX,A2,high\nX,B1,low\n", "looks like a direction", SIGNED),
    ("set,gene,is_inhibition\nX,A1,0\nX,A2,0\n", "looks like a direction", {"X": TWO["X"]}),
    ("gene,logFC_a,logFC_b\nA1,1,-1\nA2,1,1\nB1,-1,1\n", "different directions", TEST),
    ("symbol,name\nA1,alpha\nA2,beta\nB1,gamma\n", "may or may not", None),
    ("gene,target\nX,A1\nX,A2\nX,B1\n", "could hold the genes", {"X": TWO["X"] | {"B1": 1}}),
    ("Typ,Gen\nX,A1\nX,A2\nY,B1\nY,B2\n", "mostly repeats", TWO),
    ('Typ,Gen\nX,"A1,A2"\nY,"B1,B2"\n', "holds lists", TWO),
    (
        "avg_log2FC,pct.1,pct.2,cluster,gene,day\n1,1,0,X,A1,d1\n1,1,0,X,A2,d1\n-1,0,1,X,A1,d2\n",
        "several tests",
        {"X d1": TWO["X"], "X d2": {"A1": -1}},
    ),
]
CASES = {
    "cellmarker.csv": {"Tuft cell": "Aa1 Aa2", "Goblet cell": "Bb1 Bb2", "Stem cell": "Cc1 Cc2"},
    "network_with_group.csv": {"TFA": "AA1 -AA2", "TFB": "BB1 BB2"},
    "direction_header.csv": {"T": "AA1 AA2 -BB1"},
    "entrez_list.csv": {"T": "7157 1956 672"},
    "markers.yaml": {"Alpha": "AA1 AA2", "Beta": "BB1 BB2"},
    "no_description.gmt": {"Alpha": "AA1 AA2 AA3", "Beta": "BB1 BB2 BB3"},
    "deseq2.csv": {"deseq2": "AA1 AA2 -BB1"},
    "sctype.csv": {"Tuft cells": "AA1 AA2 AA3 -BB1", "Goblet cells": "BB1 BB2 BB3"},
    "pyscenic_ctx.csv": {"TFA": "AA1 AA2 AA3", "TFB": "BB1 BB2"},
    "ucell.json": {"CD4 T": "CD4 CD40LG -CD8A"},
}


def read(source, **options):
    library = vs.io.read_signatures(source, **options)
    return {name: signature.coefficients() for name, signature in library.items()}


@pytest.fixture
def save(tmp_path):
    def write(text, name="a.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def follow_advice(source, problem):
    with pytest.raises(vs.InputError, match=problem) as error:
        vs.io.read_signatures(source)
    call = re.search(r"vs\.io\.read_signatures\(source, .*?\), or", str(error.value))[0]
    return {name: s.coefficients() for name, s in eval(call.removesuffix(", or")).items()}


@pytest.mark.parametrize("layout", READ)
def test_tables_with_one_reading(save, layout):
    text, right = READ[layout]
    assert read(save(text)) == right


@pytest.mark.parametrize(("text", "problem", "right"), ASKED)
def test_tables_with_several_readings(save, text, problem, right):
    found = follow_advice(save(text), problem)
    assert found == (right or {"a": {"A1": 1, "A2": 1, "B1": 1}})


@pytest.mark.parametrize("name", CASES)
def test_files_that_biologists_keep(shared, name):
    library = vs.io.read_signatures(shared / "cases" / name)
    library = settle_doubtful(library, lambda genes: [gene[:2] in ("AA", "BB") for gene in genes])
    found = {k: " ".join([*s.up, *(f"-{gene}" for gene in s.down)]) for k, s in library.items()}
    assert found == CASES[name]


def test_the_reading_is_logged(save, caplog):
    caplog.set_level("INFO", "vision_sc")
    read(save(SEURAT))
    assert (
        "as Seurat: names from 'cluster', genes from 'gene', signs from 'avg_log2FC'" in caplog.text
    )


def test_frames_with_an_index():
    frame = pd.read_csv(io.StringIO(DESEQ2), index_col=0)
    assert read(frame) == read(frame.reset_index()) == {"signature": TEST["a"]}
    assert read(frame.set_axis([71, 72, 73, 74])) == {"signature": {"71": 1, "72": 1, "73": -1}}
    with pytest.raises(vs.InputError, match="no column of genes"):
        read(frame.reset_index(drop=True))
    text, right = READ["cNMF"]
    assert read(pd.read_csv(io.StringIO(text), sep="\t", index_col=0)) == right
    text, right = READ["pySCENIC"]
    motifs = pd.read_csv(io.StringIO(text), header=[0, 1], index_col=[0, 1])
    motifs["Enrichment", "TargetGenes"] = motifs["Enrichment", "TargetGenes"].map(
        lambda cell: eval(cell, {"np": np})
    )
    assert read(motifs) == right


def test_a_fold_change_is_a_weight_only_if_named(save):
    assert read(save(DESEQ2), weight="log2FoldChange") == {"a": {"A1": 9, "A2": 1, "B1": -2}}
    assert read(save(DESEQ2), weight="") == {"a": dict.fromkeys(["A1", "A2", "B1", "C1"], 1)}
    assert read(save(SEURAT), name="lineage", gene="index")["q"] == {"A11": 1, "B2": 1}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (DESEQ2, {"weight": "log2FoldChang"}, "Did you mean 'log2FoldChange'"),
        (DESEQ2, {"top": 0}, "at least 1"),
        ("set,gene,weight\nX,A1,inf\n", {}, "line 2: 'inf'"),
        ("set,gene,direction\nX,A1,\nX,B1,down\n", {}, "line 2"),
        ("set,gene\n,A1\n,A2\n", {}, "name is empty"),
        (["A1"], {"gene": "symbol"}, "no source is a table"),
    ],
)
def test_mistakes(save, source, options, message):
    with pytest.raises(vs.InputError, match=message):
        read(save(source) if isinstance(source, str) else source, **options)


def test_top_takes_the_strongest(save):
    assert read(save(DESEQ2), top=2) == {"a": {"A2": 1, "B1": -1}}  # not A1's noisy fold change
    assert read(save(DESEQ2), top=1, weight="log2FoldChange") == {"a": {"A1": 9}}
    assert read(save(SEURAT), top=1) == {"0": {"B1": -1}, "1": {"B2": 1}}
    assert read(save("X,Y\nA2,B1\nA1,B2\n"), top=1) == {"X": {"A2": 1}, "Y": {"B1": 1}}
    library = vs.io.read_signatures(save("X\t\tA1,1\tA2,-3\tA3,2\nY\t\tB1\tB2\tB3\n", "a.gmt"))
    assert read(library, top=2) == {"X": {"A3": 2, "A2": -3}, "Y": {"B1": 1, "B2": 1, "B3": 1}}


def test_a_ranking_of_all_genes_needs_top(cells):
    sc.pp.log1p(cells)
    sc.tl.rank_genes_groups(cells, "cell_type", method="t-test")
    table = sc.get.rank_genes_groups_df(cells, None)
    for group, genes in follow_advice(table, "ranks all genes").items():
        scores = table[table["group"] == group].set_index("names")["scores"]
        assert genes == np.sign(scores[scores.abs().nlargest(100).index]).to_dict()
    names = pd.DataFrame(cells.uns["rank_genes_groups"]["names"])
    found = follow_advice(names, "ranks all genes")
    assert {group: list(genes) for group, genes in found.items()} == names[:100].to_dict("list")
    rng = np.random.default_rng(0)
    test = pd.DataFrame({"gene": cells.var_names[:300], "logFC": rng.normal(size=300)})
    assert len(follow_advice(test.assign(pvalue=rng.random(300)), "ranks all")["signature"]) == 100
    assert len(read(test.assign(pvalue=0.001))["signature"]) == 300


def test_workbooks(tmp_path):
    sheets = {
        "Read me": [["Author", "Lab"], ["Smith", "B12"]],
        "Key": [["gene", "the symbol of the gene"], ["set", "the name of its set"]],
        "Gut": [["set", "gene"], ["X", "A1"], ["Y", "B1"], ["Y", "B2"], ["Total", 3]],
        "Eye": [["set", "gene"], ["X", "A2"]],
    }

    def workbook():
        with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
            for title, rows in sheets.items():
                pd.DataFrame(rows).to_excel(book, sheet_name=title, header=False, index=False)
        return tmp_path / "a.xlsx"

    assert read(workbook()) == {"X (Gut)": {"A1": 1}, "Y": TWO["Y"], "X (Eye)": {"A2": 1}}
    sheets["Eye"] = [["set", "gene", "effect"], ["X", "A2", -1]]
    with pytest.raises(vs.InputError, match="sheet Eye"):  # rather than lose its signatures
        read(workbook())


def test_yaml_and_json(save):
    text = (
        "X: [A1+, A2, B1-]\nGut:\n  Y:\n    - NO\n  Z: {genes: [C1], note: new}\nEye:\n  Y: [ON]\n"
    )
    others = {"Y (Gut)": {"NO": 1}, "Z": {"C1": 1}, "Y (Eye)": {"ON": 1}}
    assert read(save(text, "a.yaml")) == SIGNED | others
    records = '[{"name": "X", "genes": ["A1", "A2"]}, {"name": "Y", "genes": ["B1", "B2"]}]'
    assert read(save(records, "a.json")) == read(save(records, "a.yml")) == TWO
    for text, message in {"X: [A1\n": "not valid YAML", "X: [A1]\nX: [A2]\n": "twice"}.items():
        with pytest.raises(vs.InputError, match=message):
            read(save(text, "a.yaml"))


def test_yaml_aliases_count_towards_the_limit(save):
    assert read(save("X: &x [A1, A2]\nY: *x\n", "a.yaml"))["Y"] == TWO["X"]
    lines = ["k0: &k0 [A1]", *(f"k{i + 1}: &k{i + 1} [*k{i}, *k{i}]" for i in range(40))]
    with pytest.raises(vs.TooLargeError, match="limit"):
        read(save("\n".join(lines), "a.yaml"))


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("X_UP\tA1\tA2\nX_DN\tB1,2\tB2\n", {"X": {"A1": 1, "A2": 1, "B1": -2, "B2": -1}}),
        ("X\tfirst\tA1\tA2\nY\tsecond\tB1\tB2\n", TWO),
        ("C1_targets\tC1\tA1\tA2\n", {"C1_targets": TWO["X"]}),
        ("X\tC1\tA1\tA2\nY\tC1\tB1\tB2\n", TWO),
    ],
)
def test_the_data_tell_a_first_gene_from_a_description(save, text, right):
    library = vs.io.read_signatures(save(text, "a.gmt"))
    library = settle_doubtful(library, lambda genes: [gene[0] in "ABC" for gene in genes])
    assert {name: signature.coefficients() for name, signature in library.items()} == right


HEADS = [
    "",
    "signature",
    "gene",
    "cluster",
    "weight",
    "logFC",
    "direction",
    "up",
    "down",
    "X_n",
    "k",
]
CELLS = [
    "",
    "A1",
    "B1",
    "A1,B1",
    "up",
    "down",
    "-",
    "NA",
    "1",
    "2",
    "-1.5",
    "inf",
    "Total",
    "T cell",
]
OPTIONS = [{}, {"top": 1}, {"name": ""}, {"name": "k", "gene": "index"}, {"weight": "k"}]


@settings(max_examples=100)
@given(st.data())
def test_any_table_is_read_or_refused(data):
    header = data.draw(st.lists(st.sampled_from(HEADS), min_size=1, max_size=4))
    row = st.lists(st.sampled_from(CELLS), min_size=len(header), max_size=len(header))
    table = pd.DataFrame(data.draw(st.lists(row, max_size=4)), columns=header)
    with contextlib.suppress(vs.InputError):
        for name, genes in read(table, **data.draw(st.sampled_from(OPTIONS))).items():
            assert name and all(genes) and np.isfinite(list(genes.values())).all()


WEIGHTS = st.floats(1e-30, 1e30) | st.floats(-1e30, -1e-30) | st.sampled_from([1, -1, 12])
MEMBERS = st.dictionaries(st.sampled_from(["A1", "B-2", "7157", "12"]), WEIGHTS)


@given(st.dictionaries(st.sampled_from(["X", "X_DN", "T cell"]), MEMBERS, min_size=1))
def test_gmt_keeps_weights(tmp_path_factory, library):
    path = tmp_path_factory.getbasetemp() / "weights.gmt"
    vs.io.write_gmt(library, path)
    assert read(path) == read(library) == library


@pytest.mark.parametrize("weights", [(1,), (1, -2), (1, float("nan"))])
def test_a_signature_checks_its_weights(weights):
    with pytest.raises(vs.InputError, match="positive number for each of the 2 genes"):
        vs.io.Signature(("A1",), ("B1",), weights=weights)


def test_public_weights(shared):
    folder = shared / "data/signatures"
    net = pd.read_csv(folder / "progeny_human.csv")
    right = {name: t.set_index("target")["weight"].to_dict() for name, t in net.groupby("source")}
    assert read(folder / "progeny_human.csv") == {k: pytest.approx(v) for k, v in right.items()}
    assert read(folder / "sigs_w_values.gmt")["sig2"] == {"gene3": 4, "gene2": -0.5}
    enrichr = read(folder / "Disease_Signatures_from_GEO_up_2014.txt")
    assert enrichr["Actinic keratosis GSE2503"]["SP110"] == 0.796919
