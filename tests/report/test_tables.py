"""The tables and the details, in a browser."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from report.driver import FORMULA, GREEK, LONG, ODD_GROUP, SCRIPT, manifest

import vision_sc as vs

expect = pytest.importorskip("playwright.sync_api").expect


def test_lists_hits_first_with_their_verdicts(app, study):
    wanted = vs.get.autocorr(study)
    app.rows.first.click()
    expect(app.headline).to_contain_text(wanted.index[0])
    expect(app.details).to_contain_text("A hit.")
    app.page.get_by_label("Fold by").uncheck()
    table = app.csv()
    assert list(table["name"].str.removeprefix("'")) == list(wanted.index)
    numbers = ["concordance", "c_prime", "fdr"]
    np.testing.assert_allclose(table[numbers], wanted[numbers], rtol=1e-4)
    assert list(table["hit"]) == list(wanted["hit"])
    expect(app.rows.first).to_contain_text(f"{wanted['concordance'].iloc[0]:.3f}")
    flags = vs.get.audit(study)["flags"].reindex(wanted.index).fillna("")
    assert list(table["flags"].fillna("")) == list(flags)
    app.search("twin")
    expect(app.lists.locator(".flag")).to_have_attribute("title", flags["TWIN"])

    for tab, kind in [
        ("Meta-data", "obs"),
        ("Proteins", "proteins"),
        ("Outside scores", "external"),
    ]:
        app.tab(tab)
        assert app.names() == list(vs.get.autocorr(study, kind).dropna(subset="fdr").index)
    app.rows.first.click()
    expect(app.page.get_by_role("group", name="Legend")).to_contain_text("score_ulm")
    app.tab("Signatures")
    app.choose("Tested on", "Lineage tree")
    on_tree = vs.get.autocorr(study, neighbors_key="vision_tree")
    np.testing.assert_allclose(app.csv()["c_prime"], on_tree["c_prime"], rtol=1e-4)


def test_folding_and_exports_equal_the_screen(app, study):
    def exported():
        return list(app.csv()["name"].str.removeprefix("'"))

    folded = app.names()
    assert exported()[: len(folded)] == folded
    app.rows.locator(".fold").first.click()
    unfolded = app.names()
    assert len(set(unfolded) - set(folded)) > 0
    assert exported()[: len(unfolded)] == unfolded

    app.choose("Group by", "condition")
    app.button("ctrl", app.lists).click()
    expect(app.rows.locator(".fold")).to_have_count(0)
    table = app.csv()
    assert exported()[:15] == app.names()[:15]
    wanted = vs.get.differential(study, "condition").query("group == 'ctrl'").set_index("name")
    wanted = wanted.loc[exported()]
    for column in ("auroc", "fdr", "fdr_random"):
        np.testing.assert_allclose(table[f"{column} ctrl"], wanted[column], rtol=1e-4, atol=1e-37)
    markers = wanted["hit"].to_numpy()
    assert markers[: markers.sum()].all()


def test_search_takes_names_as_people_type_them(app):
    found = {
        "interferon-alpha": "INTERFERON_ALPHA_RESPONSE",
        "Interferon α": "INTERFERON_ALPHA_RESPONSE",
    }
    found |= {"IL-2": "IL2_STAT5", "NF-kB": GREEK, "tgf beta": GREEK, "TGFb": GREEK}
    for typed, name in found.items():
        app.search(typed)
        assert app.names() == [name]
    app.search("too short")
    expect(app.lists).to_contain_text(re.compile(r"TOO_SHORT was not scored: \w"))
    app.search("program 0")
    assert app.names() == ["PROGRAM_0"]


def test_the_column_of_names_widens(app):
    app.search("24 hours")
    name = app.rows.first.locator(".words")
    is_whole = "words => words.scrollHeight <= words.clientHeight + 1"
    assert not name.evaluate(is_whole)
    for _ in range(4):
        app.button("Drag to widen the list").press("ArrowRight")
    grip = app.button("Drag to widen the names").bounding_box()
    app.page.mouse.move(grip["x"] + 4, grip["y"] + 9)
    app.page.mouse.down()
    app.page.mouse.move(700, grip["y"] + 9, steps=2)
    app.page.mouse.up()
    assert name.evaluate(is_whole)
    assert app.names() == [LONG]


def test_a_link_shows_its_row(app, visit, size, study):
    weakest = vs.get.autocorr(study).index[-1]
    for name in (weakest, "TWIN", "PROGRAM_0"):
        with app.step():
            app.pick("Colour", name)
        again = visit(app.page.url, size=size).drawn()
        expect(again.lists.locator("tr[aria-current]")).to_contain_text(name)
        expect(again.lists.locator("tr[aria-current]")).to_be_in_viewport()


def test_a_click_shows_a_signature(app, study):
    app.search("twin")
    app.rows.first.click()
    expect(app.details).to_contain_text("A near <b>copy</b>")
    groups = study.obs["cell_type"].astype(str).replace(ODD_GROUP, "'" + ODD_GROUP)

    means = app.csv(app.card("Distribution by cell_type")).set_index("group")["mean"]
    wanted = vs.get.scores(study)["TWIN"].groupby(groups).mean()
    np.testing.assert_allclose(means, wanted[means.index], atol=0.01)
    top = app.csv(app.card("Most important genes"))
    assert list(top["gene"]) == list(vs.get.importance(study, "TWIN").index[:12])
    heat = app.csv(app.card("Genes by cell_type")).set_index("gene")
    wanted = vs.get.expression(study, heat.index).groupby(groups).mean().T
    np.testing.assert_allclose(heat, wanted[heat.columns], atol=1e-3)
    effects = app.csv(app.card("Effect of condition: stim vs ctrl"))["effect"]
    wanted = vs.get.compare(study).query("name == 'TWIN'")["effect"]
    np.testing.assert_allclose(effects, wanted, rtol=1e-4)
    audit = vs.get.audit(study).loc["TWIN"]
    expect(app.card("Audit")).to_contain_text(audit["top_gene"])
    shuffled = f"{abs(audit['c_prime_within_donor']):.2f}"
    expect(app.card("Audit")).to_contain_text(re.compile(f"donor alone would give−?{shuffled}"))

    image = app.download(app.button("Export Most important genes as an image"))
    assert {top["gene"][0], "Importance"} <= set(ElementTree.parse(image).getroot().itertext())

    genes = app.card("Genes in the score").locator(".scroller")
    genes.focus()
    for gene in top["gene"][:2]:
        app.page.keyboard.press("ArrowDown")
        expect(app.headline).to_contain_text(f"expression of {gene}.")
    expect(genes).to_be_focused()
    expect(app.details.get_by_role("heading", level=2)).to_have_text("TWIN")


def test_the_gene_heat_map_colours_by_the_size_of_a_change(app):
    app.choose("Group by", "condition")
    app.pick("Colour", "TWIN")
    card = app.card("Genes by condition")
    means = app.csv(card).set_index("gene")
    fills = card.locator("[aria-label=rect] rect").evaluate_all(
        "all => all.map(r => r.getAttribute('fill'))"
    )
    rgb = np.array([re.findall(r"\d+", fill) for fill in fills], float).reshape(len(means), 2, 3)
    contrast = np.abs(rgb[:, 0] - rgb[:, 1]).sum(axis=1)
    assert np.corrcoef(contrast, (means["stim"] - means["ctrl"]).abs())[0, 1] > 0.9


def test_an_exported_chart_has_its_key(app, study):
    app.pick("Colour", "donor")
    image = app.download(app.button("Export Distribution by cell_type as an image"))
    texts = set(ElementTree.parse(image).getroot().itertext())
    assert {*study.obs["donor"], *study.obs["cell_type"], "Share of cells"} <= texts


def test_a_gene_that_no_cell_expresses(app, study):
    app.pick("Colour", study.var_names[-1])
    expect(app.details).to_contain_text("was not detected in any cell")
    expect(app.details.locator(".chart")).to_have_count(0)
    expect(app.page.get_by_role("group", name="Legend")).to_have_text("not detected")


def test_a_gene_leads_to_its_signatures(app, study):
    gene = vs.get.importance(study, "TWIN").index[0]
    app.tab("Genes")
    app.search(gene.lower())
    app.page.keyboard.press("Enter")
    expect(app.headline).to_contain_text(f"expression of {gene}.")
    holders = app.details.locator(".table")
    wanted = vs.get.importance(study).xs(gene, level="gene").index
    programs = vs.get.programs(study).query("gene == @gene")["program"]
    assert set(app.csv(holders)["name"].str.removeprefix("'")) == {*wanted, *programs}
    holders.get_by_title("TWIN", exact=True).click()
    expect(app.headline).to_contain_text("score for TWIN")
    app.button("Open TWIN").click()
    expect(app.details.get_by_role("heading", level=2)).to_have_text("TWIN")


def test_components(app, study):
    app.tab("Components")
    app.choose("Component", "PC2")
    wanted = vs.get.components(study)["PC2"]
    best = wanted.abs().idxmax()
    app.search(best)
    expect(app.rows.first).to_contain_text(f"{abs(wanted[best]):.2f}")
    app.rows.first.click()
    expect(app.page.get_by_label("X", exact=True)).to_have_value("PC2")
    expect(app.page.get_by_label("Y", exact=True)).to_have_value(best)
    maps = app.page.get_by_label("Map", exact=True)
    expect(maps.first).to_have_value("UMAP")
    app.tab("Genes")
    expect(maps).to_have_count(1)
    expect(maps).to_have_value("UMAP")


def test_names_stay_text(app):
    assert app.page.title() == SCRIPT
    app.page.get_by_label("Fold by").uncheck()
    table = app.csv()
    assert {SCRIPT, GREEK, "'" + FORMULA} <= set(table["name"])
    for name in (SCRIPT, GREEK, FORMULA):
        app.pick("Colour", name)
        expect(app.details.get_by_role("heading", level=2)).to_have_text(name)
    assert app.page.locator("img").count() == 0


def test_keyboard_and_methods(app, study):
    keyboard = app.page.keyboard
    app.rows.first.click()
    app.lists.locator(".scroller").focus()
    keyboard.press("ArrowDown")
    expect(app.headline).to_contain_text(app.names()[1])
    keyboard.press("End")
    expect(app.headline).to_contain_text(vs.get.autocorr(study).index[-1])
    expect(app.lists.locator("tr[aria-current]")).to_be_in_viewport()

    app.button("Methods").focus()
    keyboard.press("Enter")
    dialog = app.page.get_by_role("dialog")
    facts = ["min_genes", "TOO_SHORT", vs.__version__, "DeTomaso", "Nothing was left out"]
    for fact in facts:
        expect(dialog).to_contain_text(fact)
    keyboard.press("Escape")
    expect(dialog).to_have_count(0)


def test_ten_thousand_rows_draw_only_those_in_sight(visit, tmp_path):
    adata, _ = vs.datasets.simulate(100, n_genes=300)
    rng = np.random.default_rng(0)
    library = {f"S{i}": list(adata.var_names[rng.choice(300, 8, False)]) for i in range(10_000)}
    vs.tl.score(adata, library, min_detected=0)
    app = visit(vs.report.write(adata, tmp_path / "site").as_uri()).drawn()
    app.lists.locator(".scroller").press("End")
    expect(app.rows.last).to_contain_text("S9999")
    expect(app.headline).to_contain_text("S9999")
    assert app.rows.count() < 60


def test_weights_and_the_unit_of_the_scores(visit, cells, library, tmp_path):
    weights = dict(zip(library["PROGRAM_0"].up, np.arange(1.0, 200) * -0.5, strict=False))
    vs.tl.score(cells, {"weighted": weights}, method="ulm")
    app = visit(vs.report.write(cells, tmp_path / "r.html").as_uri()).drawn()
    expect(app.page.get_by_role("group", name="Legend")).to_contain_text("t-value")
    table = app.csv(app.card("Genes in the score")).set_index("name")
    assert (table["sign"] * table["weight"]).to_dict() == weights


def test_a_report_without_signatures_or_maps(visit, cells, tmp_path):
    vs.tl.autocorr(cells)
    cells.obsm.clear()
    app = visit(vs.report.write(cells, tmp_path / "r.html", genes=[]).as_uri()).drawn()
    expect(app.headline).to_contain_text(vs.get.autocorr(cells, "obs").index[0])
    expect(app.button("Signatures")).to_have_count(0)


def test_the_page_says_what_was_left_out(visit, study, tmp_path):
    app = visit(vs.report.write(study, tmp_path / "r.html", max_size=0.4).as_uri()).drawn()
    app.button("Some data were left out").click()
    expect(app.page.get_by_role("dialog")).to_contain_text("of 800 genes was left out for size")
    app.page.keyboard.press("Escape")
    app.tab("Genes")
    app.rows.filter(has_text="left out").first.click()
    expect(app.page.get_by_role("alert")).to_contain_text("left out to keep this file small")


def test_the_lupus_report_is_small_and_whole(visit, kang_analysed, tmp_path):
    page = vs.report.write(kang_analysed, tmp_path / "lupus.html")
    assert page.stat().st_size <= 12e6
    assert manifest(page)["shelves"]["genes"]["bounds"][-1] == 14_053
    app = visit(page.as_uri()).drawn()
    expect(app.page.get_by_role("banner")).to_contain_text("2,800 cells")
    cards = app.lists.get_by_role("article")
    expect(cards.filter(has_text="ISG15").first).to_be_in_viewport(ratio=0.9)
    expect(cards.filter(has_text="ISG15").first).to_contain_text(
        re.compile("condition = stim.*interferon")
    )
