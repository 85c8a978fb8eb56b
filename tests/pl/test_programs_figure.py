"""The figure of programs, and the ranking with one hit for each."""

import numpy as np
import pytest
from matplotlib.text import Text

import vision_sc as vs


def test_the_figure_draws_the_named_programs_local_correlations(analysed):
    members, table = vs.get.programs(analysed), vs.get.local_correlation(analysed)
    names = list(members["program"].unique()[[2, 0]])
    ax = vs.pl.programs(analysed, names, show=False)
    genes = [g for name in names for g in members["gene"][members["program"] == name][:10]]
    np.testing.assert_array_equal(ax.collections[0].get_array(), table.loc[genes, genes])
    assert [label.get_text().split()[0] for label in ax.get_yticklabels()] == names
    assert [label.get_text() for label in ax.get_xticklabels()] == ["3", "1"]
    with pytest.raises(vs.NotFoundError, match=names[0].replace("+", r"\+")):
        vs.pl.programs(analysed, names[0][:-1] + "x")


def test_hits_that_do_not_fit_are_listed_one_for_each_program(analysed):
    hits = vs.get.autocorr(analysed).query("hit")
    leaders = list(hits.drop_duplicates("program").index)
    assert len(leaders) < len(hits)

    def rows(**options):
        ax = vs.pl.autocorr(analysed, show=False, **options)
        return [label.get_text() for label in ax.get_yticklabels()]

    assert rows(n=len(leaders)) == leaders
    assert rows(n=len(leaders), by_program=False) == list(hits.index[: len(leaders)])
    assert rows(n=len(hits)) == list(hits.index)


def test_a_programs_title_has_no_p_value(analysed):
    name, row = next(vs.get.program_summary(analysed).iterrows())
    title = vs.pl.signature(analysed, name, show=False).get_title()
    assert title == f"{name}\nC′ = {row['c_prime']:.2f}"


def test_a_program_is_compared_by_its_name_alone(analysed):
    name = vs.get.program_summary(analysed).index[0]
    assert any(
        name in text.get_text()
        for text in vs.pl.compare(analysed, name, return_fig=True).findobj(Text)
    )
