"""Every form of a library gives the same signatures, or an error that names the cause."""

import contextlib
import gzip

import pandas as pd
import pytest
import scanpy as sc
from hypothesis import given
from hypothesis import strategies as st

import vision_sc as vs
from vision_sc import InputError, MissingFileError, TooLargeError
from vision_sc.io._signatures import _members
from vision_sc.io._tabular import _text

RIGHT = {"IFN": (("ISG15", "MX1"), ("CCR7",)), "T cell": (("CD3E",), ())}
GMT = "IFN_UP\tna\tISG15\tMX1\nIFN_DN\tna\tCCR7\nT cell\t\tCD3E\n"
LONG = "name,gene,direction\nIFN,ISG15,up\nIFN,MX1,up\nIFN,CCR7,down\nT cell,CD3E,up\n"
COLUMNS = "IFN_UP,IFN_DN,T cell\nISG15,CCR7,CD3E\nMX1,,\n"
FILES = {
    "a.gmt": GMT,
    "no_extension": GMT,
    "untidy.gmt": "\ufeff# note\r\n" + GMT.replace("MX1", " MX1 \tMX1\t").replace("\n", "\r\n\r\n"),
    "weights.txt": "IFN\t\tISG15,2.5\tMX1,1\tCCR7,-0.1\tACTB,0\t\nT cell\t\tCD3E,1.0\n",
    "a.gmx": "IFN_plus\tIFN_minus\tT cell\nx\ty\tz\nISG15\tCCR7\tCD3E\nMX1\t\t\n",
    "r.txt": "IFN\tPlus\tISG15\nIFN\tplus\tMX1\nIFN\tMinus\tCCR7\nT cell\tboth\tCD3E\n",
    "long.csv": LONG,
    "titled.csv": "My sets\n\n" + LONG.replace(",", "; ").replace("gene", "GENE"),
    "net.csv": "source;target;weight\nIFN;ISG15;0,5\nIFN;MX1;2\nIFN;CCR7;-1,5\nT cell;CD3E;1\n",
    "columns.csv": COLUMNS,
    "titled.tsv": "My sets\n\n" + COLUMNS.replace(",", "\t"),
    "a.json": '{"IFN": {"ISG15": 1, "MX1": 1, "CCR7": -1}, "T cell": {"geneSymbols": ["CD3E"]}}',
}


def genes(source, **options):
    return {name: (s.up, s.down) for name, s in vs.io.read_signatures(source, **options).items()}


def save(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize("name", FILES)
def test_files_plain_and_gzipped(tmp_path, name):
    assert genes(save(tmp_path, name, FILES[name])) == RIGHT
    assert genes(save(tmp_path, f"{name}.gz", gzip.compress(FILES[name].encode()))) == RIGHT


@pytest.mark.parametrize("text", [LONG, COLUMNS])
def test_frames_and_workbooks(tmp_path, text):
    frame = pd.read_csv(save(tmp_path, "a.csv", text))
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    assert genes(frame) == genes(tmp_path / "a.xlsx") == RIGHT


def test_dicts_and_lists():
    assert (
        genes([{"IFN": {"up": ["ISG15", "MX1"], "down": ["CCR7"]}}, {"T cell": {"CD3E"}}]) == RIGHT
    )
    assert genes(["MX1", "MX1", None]) == {"signature": (("MX1",), ())}
    assert genes({"A_DN": ["X"], "none": []}) == {"A_DN": (("X",), ()), "none": ((), ())}
    halves = vs.io.read_signatures({"A_UP": ["X"], "A_DN": ["Y"]}, pair=False)
    assert list(vs.io.read_signatures(halves)) == ["A_UP", "A_DN"]


def test_one_name_in_two_files_loses_neither(tmp_path):
    a, b = save(tmp_path, "a.gmt", "S\tna\tX\n"), save(tmp_path, "b.gmt", "S\tna\tY\n")
    assert genes([a, b, a]) == {"S": (("X",), ()), "S (b.gmt)": (("Y",), ())}


def test_dates_and_contradictions_are_reported(caplog):
    assert genes({"A_UP": ["X", "2-Sep"], "A_DN": ["X"]}) == {"A": (("2-Sep",), ())}
    assert "look like dates: '2-Sep'" in caplog.text
    assert "X in A" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (LONG.replace("down", "left"), "line 4: 'left'"),
        (LONG.encode("utf-16"), "UTF-8"),
        ("a,b\nIFN,MX1\nIFN,ISG15\nIFN,CCR7\n", "long table"),
    ],
)
def test_errors_name_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        genes(save(tmp_path, "a.csv", content))


@pytest.mark.parametrize("source", ["nowhere", ["nowhere.gmt"]])
def test_a_missing_path_is_not_a_gene(source):
    with pytest.raises(MissingFileError):
        genes(source)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(_text, "MAX_BYTES", 8000)
    monkeypatch.setattr(_members, "MAX_SIGNATURES", 2)
    pd.DataFrame({"A": ["X"] * 300}).to_excel(tmp_path / "a.xlsx", index=False)
    packed = save(tmp_path, "a.gz", gzip.compress(b"X\n" * 5000))
    for source in (packed, tmp_path / "a.xlsx", save(tmp_path, "a.gmt", GMT)):
        with pytest.raises(TooLargeError, match="limit"):
            genes(source)


PIECES = [
    *'\t\t,,;\n\n\n"# {é',
    "gene",
    "name",
    "up",
    "down",
    "weight",
    "-1",
    "MX1",
    "A_UP",
    "A_DN",
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), max_size=8))
def test_only_our_errors_are_raised(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("text")
    for text in texts:
        for name in ("a.gmt", "a.gmx", "a.grp", "a.csv"):
            with contextlib.suppress(InputError):
                assert all(genes(save(folder, name, text)))


def test_gmt_round_trip(tmp_path):
    library = {"A": {"X": 1, "Y": -1}, "A_DN": ["Z"], "B": {"Y": -1}, "empty": []}
    vs.io.write_gmt(library, tmp_path / "a.gmt")
    assert genes(tmp_path / "a.gmt") == genes(library)


def test_markers_agree_with_scanpy(cells):
    sc.pp.log1p(cells)
    sc.tl.rank_genes_groups(cells, "cell_type", method="t-test")
    markers = vs.io.signatures_from_rank_genes_groups(cells, n_genes=5, signed=True)
    for group in cells.obs["cell_type"].cat.categories:
        table = sc.get.rank_genes_groups_df(cells, group, pval_cutoff=0.05)
        assert list(markers[group].up) == list(table.query("scores > 0")["names"][:5])
        assert list(markers[group].down) == list(table.query("scores < 0")["names"][::-1][:5])


def test_public_gmt_files(shared):
    folder = shared / "data/signatures"
    for path in [*folder.glob("*.symbols.gmt"), *folder.glob("Disease*")]:
        rows = [line.split("\t") for line in path.read_text().splitlines() if line.strip()]
        expected = {row[0]: {g.split(",")[0] for g in row[2:] if g} for row in rows}
        assert {k: set(up) for k, (up, _) in genes(path, pair=False).items()} == expected


def test_other_public_files(shared):
    folder = shared / "data/signatures"
    net = pd.read_csv(folder / "progeny_human.csv").groupby("source")
    assert genes(folder / "progeny_human.csv") == {
        k: (tuple(t.target[t.weight > 0]), tuple(t.target[t.weight < 0])) for k, t in net
    }
    halves = zip(*genes(folder / "tcga_sigs.txt").values(), strict=True)
    assert [sum(map(len, half)) for half in halves] == [685, 2675]
    assert genes(folder / "sigs_w_values.gmt")["sig2"] == (("gene3",), ("gene2",))
    assert len(genes(folder / "lm_epsilon_n978.grp")["lm_epsilon_n978"][0]) == 978
    columns = pd.read_csv(folder / "randomSets.gmx", sep="\t")[1:]
    assert genes(folder / "randomSets.gmx") == {
        k: (tuple(column.dropna().unique()), ()) for k, column in columns.items()
    }
    reactome = genes(next(folder.glob("*.json")))
    assert (len(reactome), len(reactome["REACTOME_INTERLEUKIN_6_SIGNALING"][0])) == (28, 11)
