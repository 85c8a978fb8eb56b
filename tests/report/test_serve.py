import webbrowser
from http.client import HTTPConnection

import pytest
from report.driver import manifest

import vision_sc as vs
from vision_sc import InputError, MissingFileError


def status(server, path, **headers):
    connection = HTTPConnection(*server.server_address)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        response.read()
    connection.close()
    return response.status


def test_only_the_report_is_served(analysed, tmp_path):
    data = manifest(vs.report.write(analysed, tmp_path / "site"))["folder"]
    for name in ("cells.h5ad", "site/cells.h5ad", f"site/{data}/cells.h5ad"):
        (tmp_path / name).write_text("private")
    with vs.report.show(tmp_path / "site", open_browser=False) as server:
        assert server.server_address[0] == "127.0.0.1"
        assert [status(server, path) for path in ("/", f"/{data}/0.js")] == [200, 200]
        for path in ("/cells.h5ad", "/../cells.h5ad", f"/{data}/cells.h5ad", f"/{data}/"):
            assert status(server, path) == 404
        assert status(server, "/", Host="other.invalid") == 403
        with pytest.raises(InputError, match="Choose another"):
            vs.report.show(tmp_path / "site", port=server.server_port, open_browser=False)


def test_an_anndata_opens_in_the_browser(analysed, visit, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    with vs.report.show(analysed, title="Mine") as server:
        assert opened == [server.url]
        assert visit(server.url).drawn().page.title() == "Mine"


def test_what_is_no_report_is_refused(tmp_path):
    with pytest.raises(MissingFileError):
        vs.report.show(tmp_path / "nothing", open_browser=False)
    with pytest.raises(InputError, match="not a report"):
        vs.report.show(tmp_path, open_browser=False)
