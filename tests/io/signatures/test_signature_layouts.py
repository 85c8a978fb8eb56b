"""The rarer layouts of a library, and the message for each that cannot be read."""

import pandas as pd
import pytest

import vision_sc as vs

ONE = (("ISG15", "MX1"), ("CCR7",))
FILES = {
    "merged.csv": "signature,gene,direction\nIFN,ISG15,up\n,MX1,up\n,CCR7,down\n",
    "halves.csv": 'signature,up,down\nIFN,"ISG15, MX1",CCR7\n',
    "row_names.tsv": "name\tgene\tsign\n1\tIFN\tISG15\t1\n2\tIFN\tMX1\t1\n3\tIFN\tCCR7\t-1\n",
    "header.gmt": "name\tdescription\tgenes\nIFN\tna\tISG15\tMX1\tCCR7,-1\n",
    "IFN.csv": "up,down\nISG15,CCR7\nMX1,\n",
    "IFN.json": '{"up": ["ISG15", "MX1"], "down": ["CCR7"]}',
    "IFN.tsv": "gene\tlog2FC\nISG15\t2\nMX1\t1\nCCR7\t-3\n",
}
REFUSED = {
    "a.csv": ("signature,gene\n,ISG15\nIFN,MX1\n", "line 2: the signature's name is empty"),
    "b.csv": ("kind,gene,lfc\nx,A1,1\nx,A2,2\ny,A3,1\n", "'kind' may or may not name"),
    "c.csv": ("gene,pct\nA1,0.5\nA2,0.1\n", "'pct' could be weights"),
    "d.csv": ("name,gene,sign\nx,A1,up\nx,A2,sideways\n", "line 3: 'sideways' is neither"),
    "e.csv": ("name,gene,Gene\nx,A1,A2\n", "two columns named"),
    "f.csv": ("name,gene\nx,A1\nx,A2,A3\n", "line 3: there are 3 cells"),
    "g.json": ('{"x": ["A1"', "not valid JSON"),
    "h.json": ('{"x": ["A1"], "x": ["A2"]}', "twice, differently"),
    "i.gmt": ("<!DOCTYPE html><p>Log in</p>", "web page"),
    "j.gmt": ("x\tna\tA1\nthis line lost its tabs\n", "line 2"),
    "k.csv": ("name,gene\nGrößen,A1\n".encode("cp1252"), "CSV UTF-8"),
    "l.gmt.gz": (b"\x1f\x8b\x08", "cannot be read"),
}


def genes(source):
    return {name: (s.up, s.down) for name, s in vs.io.read_signatures(source).items()}


@pytest.mark.parametrize("name", FILES)
def test_files(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    assert genes(tmp_path / name) == {"IFN": ONE}


@pytest.mark.parametrize("name", REFUSED)
def test_files_that_are_refused(tmp_path, name):
    content, message = REFUSED[name]
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(vs.InputError, match=message):
        vs.io.read_signatures(tmp_path / name)


def test_objects():
    weights = pd.Series({"ISG15": 2.0, "MX1": 1.0, "CCR7": -1.0}, name="IFN")
    assert genes(weights) == genes({"IFN": weights}) == {"IFN": ONE}
    assert genes(vs.io.Signature(*ONE)) == {"signature": ONE}
    unsigned = {"IFN": (ONE[0], ())}
    assert genes(pd.Series(ONE[0], name="IFN")) == genes({"IFN": "ISG15, MX1"}) == unsigned


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (7, "type int"),
        ({"x": "sets.gmt"}, "is the path"),
        ({"x": [["A1"], ["A2"]]}, "flat list"),
        ({"x": {"A1": "much"}}, "Give each gene a number"),
    ],
)
def test_objects_that_are_refused(source, message):
    with pytest.raises(vs.InputError, match=message):
        vs.io.read_signatures(source)


def test_a_sheet_of_notes_is_passed_over(tmp_path, caplog):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        notes = pd.DataFrame({"Notes": ["Made in the lab", "Ask before use", "Do not edit"]})
        notes.to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame({"Interferon": ONE[0]}).to_excel(book, sheet_name="Sets", index=False)
    assert genes(tmp_path / "a.xlsx") == {"Interferon": (ONE[0], ())}
    assert "A sheet is left out" in caplog.text
