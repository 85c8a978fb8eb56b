"""A browser, a report with awkward names, and the two ways of opening it."""

import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from report.driver import FORMULA, GREEK, LONG, ODD_GROUP, SCRIPT, SIZES, Driver
from scipy import sparse

import vision_sc as vs


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as started:
        flags = ["--disable-gpu", "--disable-quic"]
        launched = started.chromium.launch(executable_path=chromium, args=flags)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Open an address. The test fails if the page logs an error or asks another host."""
    drivers = []

    def open_page(url, **options):
        drivers.append(Driver(browser, url, **options))
        return drivers[-1]

    yield open_page
    for driver in drivers:
        driver.page.context.close()
    assert not [problem for driver in drivers for problem in driver.problems]


@pytest.fixture(scope="package")
def study():
    """Cells with every analysis, on a latent space, a trajectory and a tree."""
    adata, library = vs.datasets.simulate(600, n_genes=800, n_signatures=40, n_proteins=4)
    library = dict(library)
    absent = tuple(f"ABSENT{i}" for i in range(300))  # earns a flag of the audit
    library["TWIN"] = vs.io.Signature(
        library["PROGRAM_0"].up[1:] + absent, (), "A near <b>copy</b>"
    )
    library["MIRROR"] = vs.io.Signature((), library["PROGRAM_0"].up)
    for odd, name in zip((SCRIPT, GREEK, FORMULA), list(library)[1:4], strict=True):
        library[odd] = library.pop(name)
    for odd, name in zip(
        (LONG, "INTERFERON_ALPHA_RESPONSE", "IL2_STAT5"), list(library)[10:13], strict=True
    ):
        library[odd] = library.pop(name)
    silence = np.ones(adata.n_vars, np.float32)
    silence[-1] = 0
    adata.X = sparse.csr_matrix(adata.X.multiply(silence))
    adata.X.eliminate_zeros()
    library["TOO_SHORT"] = ["G1"]
    first = adata.obs["cell_type"].cat.categories[0]
    adata.obs["cell_type"] = adata.obs["cell_type"].cat.rename_categories({first: ODD_GROUP})
    rng = np.random.default_rng(0)
    skewed = rng.lognormal(0, 3, adata.n_obs).round(1)
    skewed[:3], skewed[3:40] = (1e12, -1e9, np.inf), np.nan
    adata.obs["skewed"] = skewed
    adata.uns["title"] = SCRIPT

    vs.pp.trajectory(adata, "pseudotime")
    nodes = list(adata.obs.sort_values("pseudotime").index)
    while len(nodes) > 1:
        nodes = [f"({','.join(nodes[i : i + 3])})" for i in range(0, len(nodes), 3)]
    vs.pp.tree(adata, nodes[0] + ";")
    vs.tl.score(adata, library)
    for key in ("vision_tree", "vision_trajectory"):
        vs.tl.autocorr(adata, neighbors_key=key, n_null=200)
    adata.obsm["score_ulm"] = vs.get.scores(adata)[["PROGRAM_0", "TWIN"]].add_prefix("ulm ") / 2
    vs.tl.analyze(adata, library, proteins="protein", external="score_ulm", n_null=500)
    vs.tl.audit(adata, within="donor")
    vs.tl.compare(adata, "condition", sample="donor", within="cell_type", reference="ctrl")
    return adata


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def static_server(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="package")
def single_file(study, tmp_path_factory):
    return vs.report.write(study, tmp_path_factory.mktemp("report") / "report.html").as_uri()


@pytest.fixture(scope="package")
def served_folder(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    vs.report.write(study, folder / "site")
    with static_server(folder) as url:
        yield url + "site/"


@pytest.fixture(params=SIZES, ids=lambda size: f"{size[0]}x{size[1]}")
def size(request):
    return request.param


@pytest.fixture
def address(request, size):
    """One file on file:// for the small window, and a folder on a static server for the large."""
    return request.getfixturevalue("single_file" if size == SIZES[0] else "served_folder")


@pytest.fixture
def app(visit, address, size):
    """The report, on its table of signatures."""
    return visit(address + "#tab=signatures", size=size).drawn()
