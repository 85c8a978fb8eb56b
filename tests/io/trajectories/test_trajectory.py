import h5py
import numpy as np
import pandas as pd
import pytest

import vision_sc as vs
from vision_sc import InputError, MissingFileError


@pytest.fixture
def tables():
    """A stem, then a region with two arms."""
    edges = [("A", "B", 1.0), ("B", "C", 2.0), ("B", "D", 3.0)]
    rows = [
        ("001", "A", "B", 0.25),
        ("b", "B", "C", 0.5),
        ("b", "B", "D", 0.25),
        ("c", "B", "D", 1),
    ]
    regions = {"divergence_id": "r", "milestone_id": list("BCD"), "is_start": [True, False, False]}
    return {
        "milestone_network": pd.DataFrame(edges, columns=["from", "to", "length"]),
        "progressions": pd.DataFrame(rows, columns=["cell_id", "from", "to", "percentage"]),
        "divergence_regions": pd.DataFrame(regions),
    }


def percentages(rows):
    return pd.DataFrame(rows, columns=["cell_id", "milestone_id", "percentage"])


def assert_holds(trajectory, tables):
    for name in "milestone_network", "progressions":
        assert getattr(trajectory, name).to_numpy().tolist() == tables[name].to_numpy().tolist()


def test_dataframes(tables):
    assert_holds(vs.io.read_trajectory(tables), tables)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".csv", {}),
        (".CSV", {"index": False, "sep": ";", "decimal": ","}),
        (".tsv.gz", {"index": False, "sep": "\t"}),
    ],
)
def test_a_folder(tables, tmp_path, suffix, options):
    for name, table in tables.items():
        table.rename(columns=str.upper).to_csv(tmp_path / f"{name.title()}{suffix}", **options)
    (tmp_path / "._progressions.csv").write_bytes(b"\0")
    assert_holds(vs.io.read_trajectory(tmp_path), tables)


@pytest.mark.parametrize("regions", ["data_frame", "empty", "null"])
def test_dynverse_h5(tables, tmp_path, regions):
    if regions != "data_frame":
        tables["progressions"] = tables["progressions"].drop(2)
        tables["divergence_regions"] = tables["divergence_regions"][:0]
    logical = h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1")
    with h5py.File(tmp_path / "model.h5", "w") as file:
        for name, table in tables.items():
            group = file.create_group(f"data/{name}")
            is_null = name == "divergence_regions" and regions == "null"
            group.attrs["object_class"] = "null" if is_null else "data_frame"
            for column, values in () if is_null else table.items():
                dtype = {"f": float, "b": logical}.get(
                    values.dtype.kind, h5py.string_dtype("ascii")
                )
                group.create_dataset(f"data/{column}", data=values.to_numpy(dtype), dtype=dtype)
    assert_holds(vs.io.read_trajectory(tmp_path / "model.h5"), tables)


def test_milestone_percentages(tables):
    rows = [("001", "B", 0.25), ("001", "A", 0.75), ("b", "B", 0.25), ("b", "C", 0.5)]
    rows += [("b", "D", 0.25), ("c", "A", 0), ("c", "D", 1)]
    given = {**tables, "progressions": None, "milestone_percentages": percentages(rows)}
    assert_holds(vs.io.read_trajectory(given), tables)


@pytest.mark.parametrize("name", ["dyntoy_bifurcating", "dyntoy_disconnected", "paul2015"])
def test_both_tables_of_real_data_give_the_same_shares(shared, name):
    files = {file.stem: file for file in (shared / "data/trajectories" / name).iterdir()}
    expected = pd.read_csv(files["milestone_percentages"]).set_index(["cell_id", "milestone_id"])
    for without in "progressions", "milestone_percentages":
        rows = vs.io.read_trajectory({**files, without: None}).progressions
        left = 1 - rows.groupby(["cell_id", "from"])["percentage"].sum()
        shares = pd.concat([left, rows.set_index(["cell_id", "to"])["percentage"]])
        shares = shares.rename_axis(expected.index.names)
        assert shares.sub(expected["percentage"], fill_value=0).abs().max() < 1e-12


def test_an_edge_may_be_named_backwards(tables):
    backwards = tables["progressions"].copy()
    backwards.loc[0] = "001", "B", "A", 0.75
    assert_holds(vs.io.read_trajectory({**tables, "progressions": backwards}), tables)


@pytest.mark.parametrize(
    ("name", "row", "column", "value", "message"),
    [
        ("milestone_network", 1, "length", -1, "negative length on line 3 .from=B, to=C"),
        ("milestone_network", 1, "length", np.inf, "length that is no number"),
        ("milestone_network", 1, "length", np.nan, "no 'length'"),
        ("milestone_network", 1, "to", "D", "edge given twice"),
        ("progressions", 0, "to", "Z", "unknown milestones: 'Z'.*'A', 'B'"),
        ("progressions", 0, "to", "C", "edge that milestone_network lacks"),
        ("progressions", 0, "percentage", 25, "out of range.*divide by 100"),
        ("progressions", 0, "percentage", -0.1, "out of range"),
        ("progressions", 1, "percentage", 0.9, "add up to more than 1"),
        ("progressions", 0, "cell_id", "c", "second edge"),
        ("progressions", 3, "cell_id", "b", "cell given twice"),
        ("divergence_regions", 1, "is_start", True, "without a single start"),
        ("divergence_regions", 1, "milestone_id", "A", "out of reach"),
        ("divergence_regions", 1, "milestone_id", "Z", "unknown milestones"),
    ],
)
def test_bad_values(tables, name, row, column, value, message):
    tables[name].loc[row, column] = value
    with pytest.raises(InputError, match=message):
        vs.io.read_trajectory(tables)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"milestone_network": None}, "needs the table milestone_network"),
        ({"progressions": None}, "either progressions or"),
        ({"progressions": [1]}, "must be a DataFrame"),
        ({"progressions": pd.DataFrame({"cell_id": ["a"]})}, "progressions: .*'from'"),
        ({"divergence_regions": None}, "one region of divergence_regions"),
    ],
)
def test_bad_tables(tables, change, message):
    with pytest.raises(InputError, match=message):
        vs.io.read_trajectory(tables | change)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "A", 0.5), ("a", "C", 0.5)], "not joined"),
        ([("a", "A", 0.5), ("a", "B", 0.2)], "do not add up to 1"),
        ([], "has no rows"),
    ],
)
def test_bad_percentages(tables, rows, message):
    tables |= {"progressions": None, "milestone_percentages": percentages(rows)}
    with pytest.raises(InputError, match=message):
        vs.io.read_trajectory(tables)


def test_bad_paths(tables, tmp_path):
    with pytest.raises(MissingFileError):
        vs.io.read_trajectory(tmp_path / "nothing")
    h5py.File(tmp_path / "other.h5", "w").close()
    with pytest.raises(InputError, match="not a dynverse trajectory"):
        vs.io.read_trajectory(tmp_path / "other.h5")
    with pytest.raises(InputError, match=r"needs milestone_network\.csv.*'other\.h5'"):
        vs.io.read_trajectory(tmp_path)
    for name in "progressions.csv", "progressions.txt":
        tables["progressions"].to_csv(tmp_path / name)
    with pytest.raises(InputError, match="give their folder"):
        vs.io.read_trajectory(tmp_path / "progressions.csv")
    with pytest.raises(InputError, match="Keep one"):
        vs.io.read_trajectory(tmp_path)
