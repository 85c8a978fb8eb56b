"""The tab of programs, which the report opens on."""

import re

import numpy as np
import pytest
from report.driver import everything, inked, manifest, pixels

import vision_sc as vs

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_first_screen_tells_each_programs_story(visit, address, size, study):
    app = visit(address, size=size).drawn()
    summary, genes = vs.get.program_summary(study), vs.get.programs(study)
    cards = app.lists.get_by_role("article")
    expect(cards).to_have_count(len(summary))
    name, card = summary["c_prime"].idxmax(), cards.first
    expect(app.headline).to_contain_text(name)
    expect(card).to_contain_text(", ".join(genes.query("program == @name")["gene"][:5]))
    scores = vs.get.program_scores(study)[name]
    expect(card).to_contain_text(
        f"High in {scores.groupby(study.obs['cell_type'], observed=True).mean().idxmax()}"
    )
    assert inked(pixels(card.locator("canvas").evaluate("map => map.toDataURL()"))).sum() > 200

    changed = vs.get.compare(study, kind="programs").query("hit and effect > 0")["name"]
    described = set(vs.get.enrichment(study).query("fdr < 0.001")["program"])
    assert len(changed)
    assert described
    for name in summary.index:
        card = app.lists.get_by_role("article", name=name, exact=True)
        card.scroll_into_view_if_needed()
        expect(card).to_contain_text("stim vs ctrl")
        assert ("Resembles" in card.inner_text()) == (name in described)
        assert ("higher" in card.inner_text()) == (name in set(changed))


def test_hits_fold_under_their_program_with_opposite_ones_marked(app, study):
    app.tab("Programs")
    hits = vs.get.autocorr(study)
    name = hits.loc["MIRROR", "program"]
    own = hits[hits["program"] == name]
    card = app.lists.get_by_role("article", name=name, exact=True)
    expect(card).to_contain_text(re.compile("Resembles .*(program 0|TWIN)"))
    card.get_by_role("button", name=re.compile(f"{len(own)} signatures")).click()
    marked = [item.locator(".opposite").count() > 0 for item in card.get_by_role("listitem").all()]
    assert marked == list(own["opposite"])
    assert own.loc["MIRROR", "opposite"]
    card.get_by_role("listitem").filter(has_text="MIRROR").click()
    expect(app.details).to_contain_text(f"Runs opposite to the program {name}")

    card.get_by_role("button").first.click()
    found = app.csv(app.card("Genes in the score"))
    wanted = vs.get.programs(study).query("program == @name")
    assert list(found["name"]) == list(wanted["gene"])
    np.testing.assert_allclose(found["weight"], wanted["weight"], rtol=1e-4)


def test_programs_alone_make_a_report(visit, cells, tmp_path):
    vs.tl.programs(cells)
    app = visit(vs.report.write(cells, tmp_path / "r.html").as_uri()).drawn()
    expect(app.headline).to_contain_text(vs.get.program_summary(cells)["c_prime"].idxmax())
    app.tab("Genes")
    expect(app.rows.first).to_contain_text(vs.get.autocorr(cells, "genes").index[0])


def test_a_programs_name_does_not_give_away_genes_that_are_left_out(study, tmp_path):
    page = vs.report.write(study, tmp_path / "r.html", genes=[])
    assert manifest(page)["shelves"]["programs"]["names"][0] == "Program 1"
    assert not re.search(rb'["+]G\d+["+]', everything(page))
