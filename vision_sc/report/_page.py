"""The HTML around the app, and how a report is recognised on disk."""

from __future__ import annotations

import html
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from ._chunks import Json, to_json

INDEX = "index.html"
_START = b'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="vision_sc-report"'
_DATA = re.compile(rb' content="(data-[0-9a-f]{8}) (\d{1,9})"')
#: The page may run what it holds and what lies beside it, and can reach nothing else.
_POLICY = (
    "default-src 'none'; script-src 'self' file: 'unsafe-inline'; "
    "worker-src blob:; style-src 'unsafe-inline'; img-src data:"
)
_ICON = (
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 8 8'%3E"
    "%3Ccircle cx='4' cy='4' r='3' fill='%2321918c'/%3E%3C/svg%3E"
)


@dataclass(frozen=True)
class Report:
    """A report on disk: its page, and the folder and number of its chunks if they lie apart."""

    page: Path
    folder: str = ""
    n_chunks: int = 0

    @classmethod
    def at(cls, page: Path) -> Report | None:
        """Return the report whose page this is, or `None` if it is no report's."""
        if not page.is_file():
            return None
        with page.open("rb") as file:
            start = file.read(len(_START) + 64)
        if not start.startswith(_START):
            return None
        data = _DATA.match(start, len(_START))
        return cls(page, data[1].decode(), int(data[2])) if data else cls(page)

    def chunk_files(self) -> list[str]:
        """Return the paths of the chunks, from the page's folder."""
        return [f"{self.folder}/{number}.js" for number in range(self.n_chunks)]

    def remove_chunks(self) -> None:
        """Delete the chunks, and their folder unless someone put a file in it."""
        for name in self.chunk_files():
            (self.page.parent / name).unlink(missing_ok=True)
        with suppress(OSError):
            (self.page.parent / self.folder).rmdir()

    def remove(self) -> None:
        """Delete a folder report, and the folder if that leaves it empty."""
        self.remove_chunks()
        self.page.unlink()
        with suppress(OSError):
            self.page.parent.rmdir()


def head(title: str, folder: str = "", n_chunks: int = 0) -> bytes:
    """Return the page up to where chunks may go."""
    rest = f""" content="{f"{folder} {n_chunks}" if folder else ""}">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="{_ICON}">
<title>{html.escape(title)}</title>
<style>{_static("app.css")}</style>
<body>
<div id="app"><noscript>This report needs JavaScript. Open it in a web browser.</noscript></div>
"""
    return _START + rest.encode()


def inline_chunk(number: int, text: bytes) -> bytes:
    return b'<script type="text/plain" id="chunk-%d">%b</script>\n' % (number, text)


def chunk_file(text: bytes) -> bytes:
    return b"visionChunk(()=>{/*%b*/})\n" % text


def tail(manifest: Json) -> bytes:
    """Return the rest of the page: the manifest, the licences and the app."""
    return f"""<script type="application/json" id="manifest">{to_json(manifest).decode()}</script>
<div hidden id="licences">{html.escape(_static("LICENSES.txt"))}</div>
<script>{_static("app.js")}</script>
</body>
</html>
""".encode()


def _static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")
