"""The maps, in a browser."""

import re

import numpy as np
import pytest
from PIL import Image
from report.driver import LEFT_HALF, LONG, inked

import vision_sc as vs

expect = pytest.importorskip("playwright.sync_api").expect

#: Notes each text that is drawn on a canvas, and where.
NOTE_TEXTS = """
    window.texts = {};
    const fill = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        const at = this.getTransform().transformPoint({ x, y });
        texts[text] = [at.x, at.y, this.measureText(text).width * this.getTransform().a];
        fill.call(this, text, x, y);
    };"""
#: Takes away what Safari 15.4, iPads, and computers without a graphics driver do not have.
OLD_BROWSER = """
    const get = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
        return kind.includes("webgl") ? null : get.call(this, kind, ...rest);
    };
    for (const f of ["toSorted", "toSpliced", "toReversed", "with"]) delete Array.prototype[f];
    for (const name of ["DecompressionStream", "OffscreenCanvas", "Iterator"]) delete window[name];
    delete Uint8Array.fromBase64; delete Object.groupBy; delete Promise.withResolvers;"""


def test_dragging_moves_the_map_and_shift_makes_it_a_lasso(app, study):
    box = app.page.locator(".stage").bounding_box()
    mouse, x, y = app.page.mouse, box["x"] + 10, box["y"] + 10
    mouse.move(x, y, steps=2)
    mouse.down()
    mouse.move(x + box["width"] / 4, y, steps=8)
    mouse.up()
    app.page.wait_for_url("**cameras**")
    app.page.keyboard.down("Shift")
    app.lasso(LEFT_HALF)
    size = int(app.lists.locator(".size").inner_text().split()[0])
    umap = study.obsm["X_umap"][:, 0]
    along = (umap - umap.min()) / np.ptp(umap)
    assert (along < 0.15).sum() <= size <= (along < 0.3).sum()


def test_a_click_in_an_inactive_panel_opens_the_hovered_cell(app, study):
    name = study.obs_names[study.obsm["X_umap"][:, 0].argmin()]
    app.pick("Colour", LONG)
    app.button("Add panel").click()
    app.pick("Colour", "G7")
    before, point = app.stages(), app.place_of(name)
    app.page.mouse.move(*point, steps=2)
    expect(app.page.get_by_role("tooltip").first).to_contain_text(name)
    app.page.mouse.click(*point)
    expect(app.headline).to_contain_text("24_HOURS")
    card = app.card("Cell")
    expect(card).to_contain_text(name)
    expect(card).to_contain_text(study.obs.loc[name, "donor"])
    assert card.locator("dd").first.bounding_box()["height"] < 20  # a number stays on one line

    app.page.keyboard.down("Shift")
    app.lasso(LEFT_HALF)
    expect(app.button("Clear the selection")).to_be_visible()
    assert app.stages() == before


def test_every_map_and_scale(app, study):
    pictures = [app.picture()]
    app.button("Hide the names of cell_type").click()
    pictures.append(app.drawn().picture())
    rows, columns = np.nonzero(inked(pictures[1]))
    width, height = np.ptp(study.obsm["X_umap"], axis=0)
    assert np.ptp(columns) / np.ptp(rows) == pytest.approx(width / height, rel=0.03)

    app.button("Rank").click()
    expect(app.page.get_by_role("group", name="Legend")).to_contain_text("highest")
    pictures.append(app.drawn().picture())
    for name in ("PCA", "Trajectory", "Tree", "Tree, flat"):
        app.choose("Map", name)
        pictures.append(app.drawn().picture())
    assert min(inked(picture).sum() for picture in pictures) > 1000
    assert len({picture.tobytes() for picture in pictures}) == len(pictures)


def test_groups_on_an_axis_stand_over_their_labels(visit, address, size, study):
    app = visit(address, size=size, before=NOTE_TEXTS).drawn()
    app.choose("Map", "Choose axes…")
    app.pick("X", "cell_type")
    app.page.evaluate("texts = {}")
    app.pick("Y", "n_counts")
    texts, types = app.page.evaluate("texts"), study.obs["cell_type"]
    labels = np.array([texts[name][0] for name in types.cat.categories])
    for group in (0, len(labels) - 1):
        x, _ = app.place_of(study.obs_names[types.cat.codes == group][0])
        assert np.abs(labels - (x - app.stages()[0]["x"])).argmin() == group


def test_an_exported_map_is_sharp_and_names_everything(visit, address, size):
    app = visit(address, size=size, before=NOTE_TEXTS).drawn()
    app.pick("Colour", LONG)
    with app.page.expect_download() as download:
        app.button("Export the map as an image").click()
    assert download.value.suggested_filename == f"{LONG}_on_UMAP.png"
    texts = app.page.evaluate("texts")
    assert f"{LONG} on UMAP" in "".join(texts)
    assert {"UMAP1", "UMAP2"} <= set(texts)
    with Image.open(download.value.path()) as image:
        assert image.width > 2000
        assert all(x + width < image.width for text, (x, _, width) in texts.items() if "_" in text)
        # A dot that was drawn small and then enlarged has no step from white to its colour.
        dots = np.asarray(image.convert("L")).astype(int)[300:-100, 100:2000]
    assert (np.abs(np.diff(dots)) > 100).sum() > 1000


def test_finding_a_cell_by_its_barcode_brings_it_into_view(app, study):
    name = study.obs_names[study.obsm["X_umap"][:, 0].argmin()]
    for _ in range(5):
        app.button("Zoom in").click()
    barcode = next(
        name[i:] for i in range(1, len(name)) if sum(name[i:] in n for n in study.obs_names) == 1
    )
    (x, y), (stage,) = app.place_of(barcode), app.stages()
    assert x == pytest.approx(stage["x"] + stage["width"] / 2, abs=2)
    assert y == pytest.approx(stage["y"] + stage["height"] / 2, abs=2)
    app.page.get_by_label("Name of a cell").fill("nobody")
    app.page.keyboard.press("Enter")
    expect(app.page.get_by_role("alert")).to_contain_text(study.obs_names[0])


def test_a_click_on_a_branch_selects_its_clade(app, study):
    app.choose("Tested on", "Lineage tree")
    expect(app.page.get_by_label("Map", exact=True)).to_have_value("Tree")
    app.choose("Map", "Tree, flat")
    # The tree has three children at each node, so 243 leaves lie below the root's first branch.
    clade = study.obs.sort_values("pseudotime").index[:243]
    app.drawn()
    (leaves, middle), (stage,) = app.place_of(clade[121]), app.stages()
    root = 2 * stage["x"] + stage["width"] - leaves
    app.page.mouse.click(root + (leaves - root) / 12, middle)
    expect(app.lists.locator(".size")).to_have_text("243 cells")
    assert set(
        app.download(app.button("Export selections as CSV")).read_text("utf-8-sig").split()[1:]
    ) == {f"{name},Clade" for name in clade}


def test_a_trajectory_opens_on_its_map(visit, cells, tmp_path):
    vs.pp.trajectory(cells, "pseudotime")
    vs.tl.autocorr(cells, neighbors_key="vision_trajectory")
    app = visit(vs.report.write(cells, tmp_path / "r.html", genes=[]).as_uri()).drawn()
    expect(app.page.get_by_label("Map", exact=True)).to_have_value("Trajectory")


def test_no_tab_or_legend_is_cut_off(app):
    app.button("Add panel").click()
    app.drawn()
    for part in app.page.locator(
        ".top button, .legend > *, .maps > .toolbar > :not(.spacer)"
    ).all():
        expect(part).to_be_in_viewport(ratio=0.99)
    assert app.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_linked_panels_and_the_address(app, visit, size):
    app.search("program")
    for _ in range(3):
        app.button("Add panel").click()
    expect(app.button("Add panel")).to_be_disabled()
    app.pick("Colour", "G7")
    before = app.picture(3).tobytes()
    app.page.locator(".stage canvas").first.press("+")
    app.page.wait_for_url("**cameras**")
    assert app.drawn().picture(3).tobytes() != before

    again = visit(app.page.url, size=size).drawn()
    expect(again.page.get_by_label("Colour", exact=True).nth(3)).to_have_value("G7")
    expect(again.lists.get_by_role("searchbox")).to_have_value("program")
    assert (again.picture(3) == app.picture(3)).all()

    ink = inked(app.picture(3)).sum()
    app.page.get_by_role("group", name="Legend").nth(1).get_by_role("button").first.click()
    assert inked(app.drawn().picture(3)).sum() < 0.7 * ink
    app.button("Close this panel").first.click()
    expect(app.page.locator(".stage")).to_have_count(3)


def test_a_broken_address_gives_the_first_view(visit, single_file):
    first = visit(single_file).drawn().headline.inner_text()
    app = visit(single_file + '#panels=[{"x":1}]&tab=no&cell=99999&comparison=7&cameras=7{').drawn()
    expect(app.headline).to_have_text(first)


def test_an_old_browser_without_webgl(visit, address, size):
    app = visit(address, size=size, before=OLD_BROWSER).drawn()
    app.button("Add panel").click()
    app.button("Close this panel").first.click()
    assert inked(app.drawn().picture()).sum() > 1000
    # Safari before 16.4 cannot parse a regular expression that looks behind.
    assert not re.search(r"\(\?<[=!]", app.page.locator("script").last.text_content())


def test_fingers_move_the_map(app):
    (stage,), session = app.stages(), app.page.context.new_cdp_session(app.page)
    app.page.add_init_script("Object.defineProperty(navigator, 'maxTouchPoints', { value: 5 })")
    app.page.reload()
    app.drawn()
    x, y = stage["x"] + stage["width"] / 2, stage["y"] + stage["height"] / 2
    for kind, reach in [("touchStart", 30), ("touchMove", 60), ("touchMove", 90), ("touchEnd", 0)]:
        fingers = [{"x": x + side * reach, "y": y, "id": side + 1} for side in (-1, 1) if reach]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    app.page.wait_for_url(re.compile(r"cameras=.*%2C3%5D"))
