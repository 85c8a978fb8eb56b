"""Selections, and steps that must not be lost, in a browser."""

import numpy as np
import pytest
from report.driver import LEFT_HALF, ODD_GROUP
from scipy.stats import mannwhitneyu

import vision_sc as vs

expect = pytest.importorskip("playwright.sync_api").expect


def assert_ranked_as_in_python(app, adata, inside, outside):
    tables = {
        "Signatures": vs.get.scores(adata),
        "Proteins": adata.obsm["protein"],
        "Genes": vs.get.expression(adata, adata.var_names),
        "Meta-data": adata.obs[["skewed", "n_counts"]].replace(np.inf, np.nan),
    }
    for kind, values in tables.items():
        a, b = values[inside], values[outside]
        wins = mannwhitneyu(a, b, nan_policy="omit", method="asymptotic").statistic
        found = app.ranking(kind)
        assert found["auroc"].is_monotonic_decreasing
        assert app.names()[0] == found.index[0]
        found = found.loc[values.columns]
        np.testing.assert_allclose(found["auroc"], wins / (a.count() * b.count()), atol=0.001)
        np.testing.assert_allclose(found["mean_group"], a.mean(), rtol=1e-3, atol=0.01)


def test_lasso_rank_and_export_under_a_name_that_was_only_typed(app, study):
    app.button("Lasso").click()
    app.lasso(LEFT_HALF)
    app.page.get_by_label("Name of the selection").fill("-left/β")
    file = app.download(app.button("Export selections as CSV"))
    assert "'-left/β" in file.read_text("utf-8")

    adata = study.copy()
    assert vs.io.read_selections(adata, file) == ["-left_β"]
    inside, x = adata.obs["-left_β"].to_numpy(), adata.obsm["X_umap"][:, 0]
    along = (x - x.min()) / np.ptp(x)
    assert inside[along < 0.49].all()
    assert not inside[along > 0.51].any()
    assert_ranked_as_in_python(app, adata, inside, ~inside)
    assert len(app.page.workers) == 1
    app.button("Clear the selection").click()
    expect(app.lists).to_contain_text("Select cells")


def test_two_selections_are_named_drawn_and_swapped(app, study):
    types = study.obs["cell_type"]
    other, third = types.cat.categories[1:3]
    app.pick("Colour", "cell_type")
    legend = app.page.get_by_role("group", name="Legend")
    app.button(other, legend).click()
    app.button("Save").click()
    app.button(ODD_GROUP, legend).click()
    app.choose("Compare with", other)
    assert_ranked_as_in_python(app, study, types == ODD_GROUP, types == other)
    assert app.ranking("Meta-data").loc[f"cell_type: {ODD_GROUP}", "auroc"] == 1
    expect(app.lists.locator("th small")).to_have_text([ODD_GROUP, other])
    expect(app.page.locator(".sides .swatch")).to_contain_text([ODD_GROUP, other])
    assert (app.drawn().picture() == (0xE8, 0x59, 0x0C)).all(axis=-1).sum() > 100

    app.button("Swap the two sides").click()
    expect(app.lists.locator("th small")).to_have_text([other, ODD_GROUP])
    row = app.ranking("Meta-data").loc[f"cell_type: {ODD_GROUP}"]
    assert list(row[["auroc", "group", "reference"]]) == [0, other, "'" + ODD_GROUP]
    app.button(third, legend).click()
    expect(app.lists.locator("th small")).to_have_text([third, "rest"])


def test_back_undoes_the_last_step(app, study):
    group, size = study.obs["cell_type"].cat.categories[1], app.lists.locator(".size")
    with app.step():
        app.pick("Colour", "cell_type")
    with app.step():
        app.button(group, app.page.get_by_role("group", name="Legend")).click()
    selected = size.inner_text()
    with app.step():
        app.button("Clear the selection").click()
    steps = app.page.evaluate("history.length")
    for _ in range(2):
        with app.step():
            app.button("Zoom in").click()
    assert app.page.evaluate("history.length") == steps + 1

    app.page.go_back()
    app.page.go_back()
    expect(size).to_have_text(selected)
    app.page.go_back()
    expect(app.lists.get_by_role("table", name="Signatures", exact=True)).to_be_visible()
    expect(app.button("Clear the selection")).to_have_count(0)
    expect(app.headline).to_contain_text("cell_type")
    app.page.go_forward()
    expect(size).to_have_text(selected)


def test_saved_selections_outlive_a_reload_and_load_from_their_file(app, study, tmp_path):
    chips = app.page.locator(".chip")
    app.tab("Cells")
    app.button(ODD_GROUP, app.lists).click()
    app.button("Save").click()
    app.page.reload()
    chip = f"{ODD_GROUP} {(study.obs['cell_type'] == ODD_GROUP).sum()}"
    app.tab("Cells")
    expect(chips).to_have_text([chip])

    text = app.download(app.button("Export selections as CSV")).read_text("utf-8")
    app.button(f"Delete {ODD_GROUP}").click()
    expect(chips).to_have_count(0)
    file, chooser = tmp_path / "selections.csv", app.page.locator("[type=file]")
    resaved = text.replace(",", ";").replace("\n", "\r\n") + "stranger;x\r\n"
    for content in (text, resaved):
        file.write_bytes(content.encode())
        chooser.set_input_files(file)
        expect(chips).to_have_text([chip])
    expect(app.lists).to_contain_text("without 1 cell that this report lacks")
    file.write_text("gene,score\nA,1\n")
    chooser.set_input_files(file)
    expect(app.page.get_by_role("alert")).to_contain_text("needs the columns")
