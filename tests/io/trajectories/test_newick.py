import gzip

import pytest

from vision_sc import InputError, MissingFileError
from vision_sc.io._trajectories._newick import read_newick


@pytest.mark.parametrize(
    "text",
    [
        "((a:1,b:2):3,c:4);",
        "((a:1,b:2)inner:3,c:4)root:9",
        "(\r\n  (\r\n    a : 1 ,\r\n    b :2e0\r\n  ):3,\r\n\tc:4\r\n) ;\r\n\r\n",
        "[&R] (('a'[it's (odd)]:1,b:[&rate=1,x]2)0.95:3[&&NHX:S=x],c:4);",
    ],
)
def test_spellings_of_one_tree(text, tmp_path):
    (tmp_path / "tree.nwk.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    for source in text, tmp_path / "tree.nwk.gz":
        tree, names = read_newick(source)
        assert tree.parent.tolist() == [-1, 0, 1, 1, 0]
        assert tree.length.tolist() == [0, 3, 1, 2, 4]
        assert tree.cell.tolist() == [-1, -1, 0, 1, 2]
        assert names.tolist() == ["a", "b", "c"]


def test_names_stay_as_written():
    tree, names = read_newick("(AAC-1_x,'it''s (a:b), [c];',two words,007,);")
    assert names.tolist() == ["AAC-1_x", "it's (a:b), [c];", "two words", "007"]
    assert tree.length.tolist() == [0, 1, 1, 1, 1, 1]


def test_a_deep_tree():
    n = 20_000
    tree, names = read_newick("(" * n + "first" + "".join(f",c{i})" for i in range(n)))
    assert (len(names), tree.depth().max()) == (n + 1, n)


@pytest.mark.parametrize("text", ["(a:1,b);", "(a:1,b:-1);", "(a:1,b:nan);"])
def test_bad_lengths_can_be_ignored(text):
    with pytest.raises(InputError, match="branch_lengths=False"):
        read_newick(text)
    assert read_newick(text, branch_lengths=False)[0].length.tolist() == [0, 1, 1]


def test_lengths_that_are_all_zero_count_as_none():
    assert read_newick("(a:0,b:0);")[0].length.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("((a,b),c", "2 opening and 1 closing"),
        ("(a,b);\n(a,b);", "Keep one tree"),
        ("(a,b),(c,d);", "not valid Newick"),
        ("((a,b)(c,d));", "not valid Newick near"),
        ("(a,'b);", "not valid Newick near"),
        ("(a:x,b:1);", "not valid Newick.*'x'"),
        ("(a,a,b);", "several leaves named 'a'"),
        ("(,,);", "fewer than two named leaves"),
        ("#NEXUS\nbegin trees;", "starts with '#NEXUS"),
        ("", "not a Newick tree"),
    ],
)
def test_bad_trees(text, message, tmp_path):
    (tmp_path / "tree.nwk").write_text(text)
    with pytest.raises(InputError, match=message):
        read_newick(tmp_path / "tree.nwk")


def test_a_missing_file():
    with pytest.raises(MissingFileError):
        read_newick("no_such_tree.nwk")
