import numpy as np
import pandas as pd
import pytest

import vision_sc as vs


def labels(ticks):
    return [tick.get_text() for tick in ticks]


def test_the_overview_colours_effects_and_marks_hits(analysed, illegible):
    ax = vs.pl.compare(analysed, n=12, show=False)
    rows, columns = labels(ax.get_yticklabels()), labels(ax.get_xticklabels())
    table = vs.get.compare(analysed).pivot(index="name", columns="group")
    mesh, dots = ax.collections
    np.testing.assert_allclose(mesh.get_array(), table["effect"].loc[rows, columns])
    marked = {(rows[int(y)], columns[int(x)]) for x, y in dots.get_offsets()}
    both = ((table["fdr"] < 0.05) & (table["fdr_random"] < 0.05)).stack()
    assert marked == set(both.index[both])
    assert (len(rows), rows[0][:7]) == (12, "PROGRAM")
    assert "stim against ctrl" in ax.get_title("left")
    assert illegible(ax.figure) == []


def test_a_change_that_random_sets_share_is_not_marked(analysed):
    vs.tl.compare(analysed, "condition", sample="donor")
    table = vs.get.compare(analysed, max_fdr=0.3)
    common = table.query("fdr < 0.3 <= fdr_random")["name"]
    assert len(common)
    ax = vs.pl.compare(analysed, names=common, max_fdr=0.3, show=False)
    assert not len(ax.collections[1].get_offsets())


def test_one_signature_has_a_point_per_sample_and_joins_pairs(analysed):
    ax = vs.pl.compare(analysed, "PROGRAM_0", show=False)
    means = vs.get.sample_means(analysed, "PROGRAM_0")
    tests = vs.get.compare(analysed).query("name == 'PROGRAM_0'").set_index("group")
    lines, points, _ = ax.collections
    x, y = np.asarray(points.get_offsets()).T
    rows, row = labels(ax.get_yticklabels()), y.round().astype(int)
    groups = [text.split()[0] for text in rows[::2]]
    np.testing.assert_allclose(x, means["score"])
    assert [groups[r // 2] for r in row] == list(means["group"])
    assert [rows[r].split()[-1] for r in row] == list(means["condition"])
    segments = np.array(lines.get_segments())
    rise = pd.Series(segments[:, 1, 0] - segments[:, 0, 0]).groupby(segments[:, 0, 1].round())
    paired = tests.loc[groups].query("n_pairs > 0")
    assert list(rise.size()) == list(paired["n_pairs"])
    np.testing.assert_allclose(rise.mean(), paired["effect"], rtol=1e-4)
    last_column = ax.texts[-len(rows) - 1 : -1]
    assert [t.get_fontweight() == "bold" for t in last_column[1::2]] == list(tests["hit"][groups])
    assert 0.5 < np.divide(*ax.figure.get_size_inches()) < 2.2


def test_unpaired_samples_in_three_conditions(analysed, illegible):
    analysed.obs["arm"] = np.array(["a", "b", "c"])[analysed.obs["donor"].cat.codes % 3]
    vs.tl.compare(analysed, "arm", sample="donor", reference="b")
    ax = vs.pl.compare(analysed, "PROGRAM_0", show=False)
    assert labels(ax.get_yticklabels()) == ["b", "a", "c"]
    assert ax.collections[0].get_segments() == []
    assert len(ax.collections[1].get_offsets()) == 8
    assert ax.texts[2].get_text() == "n/a"
    assert illegible(ax.figure) == []
    ax = vs.pl.compare(analysed, kind="proteins", show=False)
    assert labels(ax.get_xticklabels()) == ["a", "c"]
    assert "Each arm against b" in ax.get_title("left")


def test_the_kind_follows_from_the_name(analysed):
    for kind, method in (("programs", "Pseudobulk"), ("proteins", "Mean"), ("obs", "Mean")):
        name = vs.get.compare(analysed, kind=kind)["name"].iloc[0]
        ax = vs.pl.compare(analysed, name, show=False)
        expected = vs.get.sample_means(analysed, name, kind=kind)["score"]
        np.testing.assert_allclose(ax.collections[1].get_offsets()[:, 0], expected)
        assert ax.get_xlabel().startswith(method)


def test_an_empty_label_can_be_the_reference(analysed):
    analysed.obs["drug"] = np.where(analysed.obs["condition"] == "stim", "IFN", "")
    vs.tl.compare(analysed, "drug", sample="donor")
    assert labels(vs.pl.compare(analysed, "PROGRAM_0", show=False).get_yticklabels()) == ["", "IFN"]


def test_a_slope(analysed, illegible):
    analysed.obs["age"] = 20 + 7 * analysed.obs["donor"].cat.codes
    vs.tl.compare(analysed, "age", sample="donor", within="condition")
    ax = vs.pl.compare(analysed, "PROGRAM_0", show=False)
    effects = vs.get.compare(analysed).query("name == 'PROGRAM_0'")["effect"]
    slopes = [np.diff(line.get_ydata())[0] / np.diff(line.get_xdata())[0] for line in ax.lines]
    assert slopes == pytest.approx(list(effects))
    assert list(ax.collections[0].get_offsets()[:, 0]) == list(range(20, 70, 7))
    assert "higher age against lower age" in ax.get_title("left")
    assert illegible(ax.figure) == []


def test_an_overview_of_nothing_says_why(analysed):
    analysed.obs["few"] = analysed.obs["donor"] == "D0"
    vs.tl.compare(analysed, "few", sample="donor")
    with pytest.raises(vs.InputError, match="fewer than 3 samples"):
        vs.pl.compare(analysed)
