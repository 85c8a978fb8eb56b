"""Serve a report to this computer alone."""

from __future__ import annotations

import os
import shutil
import tempfile
import threading
import weakref
import webbrowser
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from anndata import AnnData

from .._utils._errors import InputError, MissingFileError
from .._utils._settings import logger
from ._page import INDEX, Report
from ._write import write

_HOST = "127.0.0.1"


class Server(ThreadingHTTPServer):
    """A report being served at `url`, until :meth:`close` or the end of a ``with`` block."""

    def __init__(self, page: Path, port: int) -> None:
        self.page = page
        super().__init__((_HOST, port), _Handler)
        self.url = f"http://{_HOST}:{self.server_port}/"
        self.thread = threading.Thread(target=self.serve_forever, args=[0.1], daemon=True)
        self.thread.start()

    def close(self) -> None:
        """Stop serving."""
        self.shutdown()
        self.server_close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<report at {self.url}>"

    def _repr_html_(self) -> str:
        return f'The report is at <a href="{self.url}" target="_blank">{self.url}</a>.'


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        # A web page can point a name of its own at 127.0.0.1, and so read what is served here.
        if self.headers.get("Host", "").partition(":")[0] not in (_HOST, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN, f"Open {self.server.url}")
            return
        page, name = self.server.page, self.path.partition("?")[0].removeprefix("/")
        report = Report.at(page)
        if report and name in ("", page.name):
            self._send(page, "text/html; charset=utf-8")
        elif report and name in report.chunk_files() and (page.parent / name).is_file():
            self._send(page.parent / name, "text/javascript")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, path: Path, content_type: str) -> None:
        with path.open("rb") as file, suppress(ConnectionError):
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(os.fstat(file.fileno()).st_size))
            self.send_header("Cross-Origin-Resource-Policy", "same-origin")
            self.end_headers()
            shutil.copyfileobj(file, self.wfile)

    def log_message(self, format: str, *args: Any) -> None:
        logger.debug(format, *args)


def show(
    source: AnnData | str | os.PathLike[str],
    *,
    port: int | None = None,
    open_browser: bool = True,
    block: bool = False,
    **options: Any,
) -> Server:
    """Serve a report on 127.0.0.1, and open it in the browser.

    Only the report's own files are served, never what lies beside them.

    Parameters
    ----------
    source
        A report's file or folder, or an analysed AnnData, whose report goes to a temporary folder.
    port
        By default, a free one.
    open_browser
        Whether to open the address, which is logged too.
    block
        Whether to wait for Ctrl-C. Otherwise the server runs in the background, as a notebook
        needs, until Python ends.
    options
        For an AnnData, the options of :func:`write`.

    Returns
    -------
    The server, with its ``url`` and a ``close()`` method.

    Examples
    --------
    >>> adata, signatures = vs.datasets.simulate(400)
    >>> vs.tl.score(adata, signatures)
    >>> with vs.report.show(adata, open_browser=False) as server:
    ...     server.url.startswith("http://127.0.0.1:")
    True
    """
    if not isinstance(source, str | os.PathLike):
        folder = tempfile.mkdtemp(prefix="vision_sc-")
        try:
            server = _start(write(source, folder, **options), port)
        except BaseException:
            shutil.rmtree(folder)
            raise
        weakref.finalize(server, shutil.rmtree, folder, ignore_errors=True)
    elif options:
        raise InputError(f"{next(iter(options))}= applies to an AnnData, not to a written report.")
    else:
        server = _start(_page_of(Path(source).expanduser()), port)
    logger.info(f"The report is at {server.url}{' (Ctrl-C stops the server)' * block}")
    if open_browser:
        webbrowser.open(server.url)
    if block:
        with server, suppress(KeyboardInterrupt):
            while server.thread.is_alive():
                server.thread.join(0.5)  # on Windows, Ctrl-C cannot end a wait with no timeout
    return server


def _page_of(path: Path) -> Path:
    if not path.exists():
        raise MissingFileError(f"{str(path)!r} does not exist. Name a report's file or folder.")
    page = path / INDEX if path.is_dir() else path
    if Report.at(page) is None:
        raise InputError(f"{str(path)!r} is not a report. Write one with vs.report.write.")
    return page.resolve()


def _start(page: Path, port: int | None) -> Server:
    try:
        return Server(page, port or 0)
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another.") from None
