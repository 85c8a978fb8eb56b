"""The view of the comparisons between conditions, in a browser."""

import re

import numpy as np
import pytest

import vision_sc as vs

expect = pytest.importorskip("playwright.sync_api").expect


def test_tiles_print_what_python_found(app, study):
    app.tab("Comparisons")
    wanted = vs.get.compare(study).set_index(["name", "group"])
    expect(app.lists).to_contain_text("stim vs ctrl")
    heading, tile = app.lists.locator("th").nth(1), app.rows.first.locator("td").nth(1)
    group, samples = heading.inner_text().splitlines()
    row = wanted.loc[app.names()[0], group]
    assert samples == f"n = {row['n_condition']} vs {row['n_reference']}"
    printed = re.findall(r"-?[\d.]+(?:e-\d+)?", tile.inner_text().replace("−", "-"))
    numbers = np.array(printed, float)
    np.testing.assert_allclose(
        numbers[:3], row[["effect", "ci_low", "ci_high"]].astype(float), atol=0.06
    )
    np.testing.assert_allclose(numbers[3:], row[["fdr", "fdr_random"]].astype(float), rtol=0.5)
    assert tile.locator("div").evaluate("tile => tile.scrollWidth <= tile.clientWidth")

    table = app.csv()
    for column in ("name", "group"):
        table[column] = table[column].str.removeprefix("'")
    assert set(table.columns) >= set(wanted.columns)
    assert list(table["name"].unique()[:10]) == app.names()[:10]
    table = table.set_index(["name", "group"]).loc[wanted.index]
    for column in wanted.select_dtypes(["number", "bool"]):
        np.testing.assert_allclose(
            table[column].astype(float), wanted[column].astype(float), rtol=1e-4, atol=1e-37
        )
