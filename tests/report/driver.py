"""Use a report as its reader does, and read what its files hold."""

import base64
import io
import json
import re
import zlib
from contextlib import contextmanager

import numpy as np
import pandas as pd
from PIL import Image

SCRIPT = "</script><img src=x onerror=alert(1)> \"a\" 'b'"
GREEK = "TGF-β/NF-κB"
FORMULA = "=1+1"
ODD_GROUP = "=T/NK <γδ>"
LONG = "GSE00000_" + "UNSTIMULATED_VERSUS_STIMULATED_" * 3 + "AFTER_24_HOURS"
SIZES = [(1280, 720), (1440, 900)]
BUSY = "[aria-busy=true], .loading"
LEFT_HALF = [(0.01, 0.01), (0.5, 0.01), (0.5, 0.99), (0.01, 0.99)]


class Driver:
    def __init__(self, browser, url, *, before=None, size=SIZES[0]):
        context = browser.new_context(viewport={"width": size[0], "height": size[1]})
        self.page = page = context.new_page()
        self.problems = problems = []
        own = ("blob:", "data:", url.partition("#")[0].rpartition("/")[0])
        page.set_default_timeout(20_000)
        page.on("console", lambda m: problems.append(m.text) if m.type == "error" else None)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("request", lambda r: None if r.url.startswith(own) else problems.append(r.url))
        if before:
            page.add_init_script(before)
        page.goto(url)
        self.lists, self.details = page.locator("nav"), page.get_by_role("complementary")
        self.rows, self.headline = self.lists.locator("tbody tr"), page.get_by_role("status")

    def drawn(self):
        self.page.wait_for_selector(".stage")
        self.page.wait_for_selector(f"body:not(:has({BUSY}))")
        self.settle()
        return self

    def settle(self):
        """Let some frames pass: a table measures its box in one, and draws its rows in the next."""
        self.page.evaluate(
            "async () => { for (let i = 0; i < 4; i++) await new Promise(requestAnimationFrame); }"
        )

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def tab(self, name):
        self.button(name, self.page.get_by_role("group", name="View")).click()
        self.settle()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label, exact=True).last.select_option(label=option)

    def pick(self, label, name):
        box = self.page.get_by_role("combobox", name=label, exact=True).last
        box.fill(name)
        box.press("Enter")
        self.drawn()

    def search(self, text):
        self.lists.get_by_role("searchbox").fill(text)

    def names(self):
        self.settle()
        return self.rows.locator("td:first-child").evaluate_all("all => all.map(td => td.title)")

    def download(self, button):
        self.settle()
        with self.page.expect_download() as download:
            button.click()
        return download.value.path()

    def csv(self, within=None):
        """Export the table or chart in a part of the page; by default, the main table."""
        button = (within or self.lists).locator("button", has_text=re.compile("^CSV$"))
        return pd.read_csv(self.download(button), encoding="utf-8-sig")

    def ranking(self, kind):
        self.button(kind, self.page.get_by_role("group", name="Rank")).click()
        self.page.get_by_role("table", name=re.compile(f"^{kind}: .* vs ")).wait_for()
        table = self.csv()
        return table.set_index(table["name"].str.removeprefix("'"))

    def card(self, name):
        return self.details.get_by_role("region", name=name, exact=True)

    def picture(self, panel=0):
        """The pixels of a panel, as rows × columns × RGB."""
        self.settle()
        canvas = self.page.locator(".stage canvas").nth(panel)
        return pixels(canvas.evaluate("canvas => canvas.toDataURL()"))

    def stages(self):
        return [stage.bounding_box() for stage in self.page.locator(".stage").all()]

    def place_of(self, name, panel=0):
        """Find a cell by its name, and return where the page marks it."""
        self.tab("Cells")
        self.page.get_by_label("Name of a cell").fill(name)
        self.page.keyboard.press("Enter")
        ring = self.page.locator(".ring.clicked").nth(panel).bounding_box()
        self.button("Close the cell").click()
        return ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2

    @contextmanager
    def step(self):
        """Wait for what is done inside to become an entry in the browser's history."""
        with self.page.expect_event("framenavigated"):
            yield

    def lasso(self, corners):
        """Drag through points given as shares of the first panel's width and height."""
        box = self.page.locator(".stage").first.bounding_box()
        points = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners]
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in [*points[1:], points[0]]:
            self.page.mouse.move(*point, steps=3)
        self.page.mouse.up()


def pixels(data_url):
    with Image.open(io.BytesIO(base64.b64decode(data_url.partition(",")[2]))) as image:
        return np.asarray(image.convert("RGB")).astype(int)


def inked(picture):
    """Which pixels are clearly not white."""
    return picture.min(axis=-1) < 200


def manifest(page):
    return json.loads(re.search(r'id="manifest">(.*?)</script>', page.read_text("utf-8"))[1])


def everything(page):
    """The manifest and the unpacked chunks of a single file."""
    texts = re.findall(rb'id="chunk-\d+">(.)(.*?)</script>', page.read_bytes())
    chunks = [(zlib.decompress if how == b"z" else bytes)(base64.b64decode(t)) for how, t in texts]
    return b"\n".join([json.dumps(manifest(page)).encode(), *chunks])
