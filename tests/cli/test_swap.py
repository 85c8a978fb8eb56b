"""The folder of results holds one whole run."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

import vision_sc as vs
from vision_sc import InputError
from vision_sc._utils import _files
from vision_sc.cli import _swap, main
from vision_sc.report import _page

RUNS = {
    "old": ["a.csv", "b.csv", "report/data-0000000a/0.js", "report/index.html"],
    "new": ["a.csv", "c.csv", "report/data-0000000b/0.js", "report/index.html"],
}


def fill(draft, run):
    for name in RUNS[run]:
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        data = RUNS[run][2].split("/")[1]
        start = _page.head("", data, 1)[:200] if name.endswith(".html") else b""
        (draft / name).write_bytes(start + run.encode())


def write(folder, run):
    with _swap.replacing(folder) as draft:
        fill(draft, run)


def contents(folder):
    """The run that each file is from. The manifest and the lock are left out."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    found = {path.relative_to(folder).as_posix(): path.read_bytes()[-3:].decode() for path in files}
    return {name: run for name, run in found.items() if name not in (".vision_sc", _swap._LOCK)}


def whole(run):
    return dict.fromkeys(RUNS[run], run) | {"mine.txt": "own", "report/notes.txt": "own"}


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "out", "old")
    for name in "mine.txt", "report/notes.txt":
        (tmp_path / "out" / name).write_text("own")
    return tmp_path / "out"


def before_each_renaming(patch, act):
    replace, steps = Path.replace, count()
    patch.setattr(Path, "replace", lambda *paths: (act(next(steps)), replace(*paths)))


@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
@pytest.mark.parametrize("step", range(11))
def test_a_failure_at_any_step_keeps_the_old_run(folder, monkeypatch, step, error, raised):
    def fail(now):
        if now == step:
            raise error

    before_each_renaming(monkeypatch, fail)
    with pytest.raises(raised):
        write(folder, "new")
    assert contents(folder) == whole("old")


def test_a_kill_at_any_step_mixes_nothing_and_is_cleared(folder, monkeypatch):
    states = []
    with monkeypatch.context() as patch:
        before_each_renaming(
            patch, lambda n: states.append(shutil.copytree(folder, f"{folder}{n}"))
        )
        write(folder, "new")
    assert contents(folder) == whole("new")
    assert len(states) == 11
    for step, state in enumerate(map(Path, states)):
        visible = {run for name, run in contents(state).items() if not name.startswith(".")}
        assert not {"old", "new"} <= visible
        _swap.tidy(state)
        assert contents(state) == whole("new" if step else "old")


def test_a_request_to_stop_keeps_the_old_run(folder, monkeypatch):
    before_each_renaming(
        monkeypatch, lambda step: step == 7 and signal.raise_signal(signal.SIGTERM)
    )
    with pytest.raises(KeyboardInterrupt):
        write(folder, "new")
    assert contents(folder) == whole("old")


def test_a_second_run_waits_for_the_first(folder):
    second = threading.Thread(target=write, args=(folder, "old"))
    with _swap.replacing(folder) as draft:
        second.start()
        second.join(0.2)
        assert second.is_alive()
        fill(draft, "new")
    second.join()
    assert contents(folder) == whole("old")


def test_an_unwritable_folder_is_found_before_the_analysis(tmp_path, monkeypatch, capsys):
    def refuse(**_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(vs.tl, "analyze", None)
    # A folder's mode would not stop the superuser.
    monkeypatch.setattr(_files, "tempfile", SimpleNamespace(TemporaryFile=refuse))
    assert main(["demo", "--out", str(tmp_path / "out")]) == 2
    assert "Cannot write to" in capsys.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_is_one_message_and_keeps_the_old_run(folder, analysed, tmp_path):
    analysed.write_h5ad(tmp_path / "cells.h5ad")
    script = f"""
import resource, sys, anndata, vision_sc as vs
from vision_sc.cli import _commands, _folder, main
adata = anndata.read_h5ad({str(tmp_path / "cells.h5ad")!r})
vs.get.tables(adata)  # numba writes its cache before there is a limit
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
_commands.demo = lambda args: _folder.write(adata, args.out, form="none", extra={{}})
sys.exit(main(["demo", "-q", "--out", {str(folder)!r}]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert "File too large" in done.stderr
    assert contents(folder) == whole("old")
