"""Replace the files of one run with those of the next, all or none.

A run writes into a hidden folder inside the folder of results. When that is whole, the old files
are renamed out and then the new ones in, so files of two runs never lie side by side. Other
files in the folder stay where they are.
"""

from __future__ import annotations

import logging
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from .._utils._errors import InputError
from .._utils._settings import __version__, logger
from ..report._page import INDEX, Report

REPORT_FOLDER = "report"
#: Lists what was written, and so marks a folder whose files a rerun may replace.
_MANIFEST = ".vision_sc"
_LOCK, _DRAFT, _WHOLE, _OLD = (f".vision_sc.{name}" for name in ("lock", "draft", "whole", "old"))


def written(folder: Path) -> list[str]:
    """Return the names of the files that the last run wrote."""
    manifest = folder / _MANIFEST
    return manifest.read_text().splitlines()[1:] if manifest.is_file() else []


def tidy(folder: Path) -> None:
    """Clear what a killed run left, and finish its renaming if it had begun that."""
    if any((folder / name).exists() for name in (_DRAFT, _WHOLE, _OLD)):
        with FileLock(folder / _LOCK):
            _tidy(folder)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Give an empty folder, whose files replace the last run's if the block succeeds.

    A second run on the same folder waits here for the first.
    """
    draft = folder / _DRAFT

    def with_final_paths(record: logging.LogRecord) -> bool:
        record.msg = str(record.msg).replace(str(draft), str(folder))
        return True

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK), _sigterm_as_interrupt():
        _tidy(folder)
        logger.addFilter(with_final_paths)
        try:
            draft.mkdir()
            yield draft
            names = sorted(path.name for path in draft.iterdir() if path.is_file())
            heading = f"Written by vision_sc {__version__}:"
            (draft / _MANIFEST).write_text("\n".join([heading, *names, ""]))
            _rename_all([(draft, folder / _WHOLE), *_moves(draft, folder)])
        except OSError as error:
            raise InputError(
                f"Could not write the results to {folder}: {error.strerror or error}. Its files "
                "are as they were. Make room, or change --out."
            ) from error
        finally:
            logger.removeFilter(with_final_paths)
            _tidy(folder)


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Let a scheduler's request to stop undo the writing, as Ctrl-C does."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield


def _tidy(folder: Path) -> None:
    if (folder / _WHOLE).exists():
        _rename_all(_moves(folder / _WHOLE, folder))
    for name in _DRAFT, _WHOLE, _OLD:
        shutil.rmtree(folder / name, ignore_errors=True)
    with suppress(OSError):
        (folder / REPORT_FOLDER).rmdir()  # only if it is empty


def _moves(new: Path, folder: Path) -> list[tuple[Path, Path]]:
    """Return the renamings that are left to do, once `new` is named `_WHOLE`.

    The manifest goes after the last old file and before the first new one. Whether it has gone
    thus tells how far a killed run had come.
    """
    coming = [path.relative_to(new) for path in (*new.iterdir(), *new.glob(f"{REPORT_FOLDER}/*"))]
    coming = [name for name in coming if name != Path(REPORT_FOLDER)]
    coming.sort(key=lambda name: (name.name != _MANIFEST, name.suffix == ".html"))
    going = []
    if (new / _MANIFEST).exists():
        if report := Report.at(folder / REPORT_FOLDER / INDEX):
            going += [report.page.parent / name for name in (report.folder, INDEX) if name]
        files = [folder / Path(name).name for name in (_MANIFEST, *written(folder), *written(new))]
        going += [file for file in dict.fromkeys(files[::-1]) if file.is_file()]
    out = [(path, folder / _OLD / path.name) for path in going if path.exists()]
    return out + [(folder / _WHOLE / name, folder / name) for name in coming]


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """Do the renamings in order. After an error or Ctrl-C, undo those that were done."""
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(exist_ok=True)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise
