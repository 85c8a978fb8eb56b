"""The everyday jobs in Firefox, which is driven through Mozilla's Marionette."""

import gc
import shutil

import numpy as np
import pandas as pd
import pytest
from report.driver import BUSY, LEFT_HALF, ODD_GROUP, inked, pixels
from scipy.stats import mannwhitneyu

import vision_sc as vs

marionette = pytest.importorskip("marionette_driver.marionette")
Wait = pytest.importorskip("marionette_driver.wait").Wait
# Marionette leaves a socket open for each try to reach a browser that is still starting.
pytestmark = pytest.mark.filterwarnings("ignore:unclosed <socket.socket:ResourceWarning")


class Firefox:
    def __init__(self, program, folder):
        self.downloads = folder / "downloads"
        prefs = {"browser.download.folderList": 2, "browser.download.dir": str(self.downloads)}
        prefs["browser.download.alwaysOpenPanel"] = False
        log = str(folder / "firefox.log")
        self.driver = marionette.Marionette(
            bin=program, headless=True, port=0, gecko_log=log, prefs=prefs
        )
        self.driver.start_session()
        self.driver.timeout.implicit = 20

    def open(self, url, size):
        self.driver.navigate("about:blank")
        outer, inner = self.driver.window_rect, self.run("return [innerWidth, innerHeight]")
        width, height = np.array([outer["width"], outer["height"]]) - inner + size
        self.driver.set_window_rect(width=int(width), height=int(height))
        self.driver.navigate(url)
        assert tuple(self.run("return [innerWidth, innerHeight]")) == size

    def run(self, script):
        return self.driver.execute_script(script)

    def until(self, condition):
        return Wait(self.driver, timeout=20, interval=0.05).until(lambda _: condition())

    def find(self, selector):
        self.driver.find_element("css selector", f"body:not(:has({BUSY}))")
        return self.driver.find_element("css selector", selector)

    def click(self, text):
        self.driver.find_element("xpath", f"//button[normalize-space() = '{text}']").click()

    def drag(self, points):
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        (x, y), *rest = np.round(points).astype(int).tolist()
        mouse.pointer_move(x, y).pointer_down()
        for x, y in rest:
            mouse.pointer_move(x, y)
        mouse.pointer_up().perform()

    def csv(self):
        self.find("nav footer button").click()
        (file,) = self.until(lambda: [f for f in self.downloads.glob("*.csv") if f.stat().st_size])
        table = pd.read_csv(file, encoding="utf-8-sig")
        file.unlink()
        return table.set_index(table["name"].str.removeprefix("'"))


@pytest.fixture(scope="module")
def _firefox(tmp_path_factory):
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("needs firefox-esr or firefox on the PATH")
    started = Firefox(program, tmp_path_factory.mktemp("firefox"))
    gc.collect()  # those sockets
    yield started
    started.driver.quit(in_app=True)
    started.driver.cleanup()


@pytest.fixture
def firefox(_firefox, address, size):
    _firefox.open(address, size)
    return _firefox


def test_every_tab_draws_and_back_returns(firefox):
    firefox.find(".stage")
    canvas = firefox.run("return document.querySelector('.stage canvas').toDataURL()")
    assert inked(pixels(canvas)).sum() > 1000
    assert firefox.find(".details .chart svg").rect["width"] > 200
    for tab, key in [("Comparisons", "comparisons"), ("Meta-data", "obs"), ("Genes", "genes")]:
        firefox.click(tab)
        assert firefox.find("nav tbody td").text
        firefox.until(lambda key=key: f"tab={key}" in firefox.driver.get_url())
    firefox.driver.go_back()
    assert ODD_GROUP in firefox.find("nav table[aria-label=Meta-data]").get_property("textContent")


def test_lasso_rank_export_and_reload(firefox, study):
    firefox.click("Lasso")
    box = firefox.find(".stage").rect
    firefox.drag(np.array(LEFT_HALF) * (box["width"], box["height"]) + (box["x"], box["y"]))
    size = int(firefox.find(".size").text.split()[0])
    x = study.obsm["X_umap"][:, 0]
    assert abs(size - (x < x.min() + np.ptp(x) / 2).sum()) <= 3

    scores, inside = vs.get.scores(study), x <= np.sort(x)[size - 1]
    wins = mannwhitneyu(scores[inside], scores[~inside]).statistic / (size * (len(x) - size))
    np.testing.assert_allclose(firefox.csv().loc[scores.columns, "auroc"], wins, atol=0.001)
    firefox.click("Save")
    firefox.until(lambda: "tab=cells" in firefox.driver.get_url())
    firefox.driver.refresh()
    assert firefox.find(".chip").text.split() == ["Lasso", str(size)]


def test_a_found_cell_is_under_the_pointer(firefox, study):
    name = study.obs_names[study.obsm["X_umap"][:, 0].argmin()]
    firefox.click("Cells")
    firefox.find("[name=cell]").send_keys(name)
    firefox.click("Find")
    ring = firefox.find(".ring.clicked").rect
    firefox.find("[aria-label='Close the cell']").click()
    firefox.drag([(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)])
    assert firefox.find(".cell h3").text == f"Cell {name}"
