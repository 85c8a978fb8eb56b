"""Measure the report: its size, the time to write it, and how fast it answers in Chromium.

    python benchmarks/report.py --h5ad lupus.h5ad --signatures hallmark.gmt --form file
    python benchmarks/report.py --cells 50000 --n-signatures 1000
    python benchmarks/report.py --cells 500000 --genes 2000 --n-signatures 50 --scores-only

Times are in seconds. Those in the page are medians, read from its own clock: until a map has all it
needs, and then until it is drawn.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from statistics import median

import anndata as ad
import workload
from playwright.sync_api import sync_playwright

import vision_sc as vs

COLUMNS = {
    "megabytes": "MB",
    "write_s": "Writing",
    "open_data_s": "Opening",
    "open_render_s": "Drawing",
    "click_data_s": "A click's data",
    "click_render_s": "Its drawing",
    "rank_signatures_s": "Ranking signatures",
    "rank_genes_s": "Ranking genes",
}
#: Notes when the map is drawn and when a ranking appears, and the time of each click.
WATCH = """
window.seen = {};
addEventListener("click", () => { seen = { click: performance.now() }; }, true);
new MutationObserver((changes) => {
  const drawn = ({ target }) => target.matches?.(".stage[aria-busy=false]");
  if (changes.some((change) => change.attributeName && drawn(change))) {
    seen.drawn ??= performance.now();
  }
  if (document.querySelector("table[aria-label*=' vs ']")) seen.ranked ??= performance.now();
}).observe(document, { subtree: true, childList: true, attributeFilter: ["aria-busy"] });
"""


def map_times(page):
    """Seconds from the last click, or from opening, until the data; and from then until drawn."""
    page.wait_for_function("seen.drawn")
    seen = page.evaluate("seen")
    data = page.evaluate("performance.getEntriesByName('map-data').at(-1).startTime")
    return (data - seen.get("click", 0)) / 1000, (seen["drawn"] - data) / 1000


def ranking_time(page):
    page.wait_for_function("seen.ranked")
    return page.evaluate("(seen.ranked - seen.click) / 1000")


def one_visit(browser, url):
    page = browser.new_page(viewport={"width": 1366, "height": 768}, bypass_csp=True)
    page.set_default_timeout(300_000)
    page.add_init_script(WATCH)
    page.goto(url)
    times = dict(zip(["open_data_s", "open_render_s"], map_times(page), strict=True))

    page.get_by_role("button", name="Signatures", exact=True).click()
    page.locator("nav .scroller").evaluate("box => box.scrollTo(0, box.scrollHeight)")
    page.wait_for_timeout(1000)
    page.locator("nav tbody tr").last.click()  # a weak signature, whose chunk is not loaded yet
    times |= zip(["click_data_s", "click_render_s"], map_times(page), strict=True)

    page.get_by_role("button", name="Cells", exact=True).click()
    page.locator(".groups button").first.click()
    times["rank_signatures_s"] = ranking_time(page)
    page.get_by_role("group", name="Rank").get_by_role("button", name="Genes").click()
    times["rank_genes_s"] = ranking_time(page)
    page.close()
    return times


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--h5ad", help="cells to use in place of simulated ones")
    parser.add_argument("--signatures", help="the gene sets that go with --h5ad")
    parser.add_argument("--cells", type=int, default=50_000)
    parser.add_argument("--genes", type=int, default=20_000)
    parser.add_argument("--n-signatures", type=int, default=1000)
    parser.add_argument("--form", choices=["file", "folder"], default="folder")
    parser.add_argument("--scores-only", action="store_true", help="skip the graph and its tests")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if bool(args.h5ad) != bool(args.signatures):
        parser.error("--h5ad and --signatures go together")

    if args.h5ad:
        adata, signatures = ad.read_h5ad(args.h5ad), vs.io.read_signatures(args.signatures)
    else:
        adata, signatures = vs.datasets.simulate(
            args.cells, n_genes=args.genes, n_signatures=args.n_signatures
        )
    result = {}

    with tempfile.TemporaryDirectory() as scratch:
        small = vs.datasets.simulate(3000)  # loads the kernels
        workload.core_job(*small)
        vs.report.write(small[0], Path(scratch, "warm-up.html")).unlink()

        if args.scores_only:
            vs.tl.score(adata, signatures)
            vs.tl.differential(adata)
        else:
            vs.tl.analyze(adata, signatures)
        target = Path(scratch, "report.html" if args.form == "file" else "report")
        result["write_s"] = workload.seconds(vs.report.write, adata, target)
        files = [path for path in Path(scratch).rglob("*") if path.is_file()]
        result["megabytes"] = sum(path.stat().st_size for path in files) / 1e6

        url = (target if args.form == "file" else target / "index.html").as_uri()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            visits = [one_visit(browser, url) for _ in range(args.repeats)]
    result |= {name: median(visit[name] for visit in visits) for name in visits[0]}
    print("|", " | ".join(COLUMNS.values()), "|\n" + "|---" * len(COLUMNS) + "|")
    rounded = (float(f"{result[name]:.3g}") for name in COLUMNS)
    print("|", " | ".join(f"{value:g}" for value in rounded), "|")


if __name__ == "__main__":
    main()
