import io
import sys
import time

import pytest

import vision_sc as vs
from vision_sc._utils import _parallel, _progress


@pytest.fixture
def terminal(monkeypatch):
    """A function that makes stderr a terminal, or a file, and returns it."""

    def attach(watched=True):
        stream = io.StringIO()
        stream.isatty = lambda: watched
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(_progress, "_DELAY", 0.02)
        monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
        return stream

    return attach


def test_a_step_shows_before_its_first_part_ends(terminal):
    stream = terminal()

    def until_shown(text):
        for _ in range(2000):
            if text in stream.getvalue():
                return True
            time.sleep(0.01)
        return False

    assert all(_parallel.run(until_shown, ["0/2", "Slow"], "Slow"))
    with _progress.step("Opaque"):
        assert until_shown("Opaque: 00:")


@pytest.mark.parametrize(("watched", "setting"), [(False, True), (True, False)])
def test_nothing_shows_in_a_log_or_when_turned_off(terminal, monkeypatch, watched, setting):
    stream = terminal(watched)
    monkeypatch.setattr(vs.settings, "progress", setting)
    _parallel.each(time.sleep, [0.15, 0.15], "Slow")
    assert not stream.getvalue()


def test_no_more_threads_run_than_memory_holds(monkeypatch):
    monkeypatch.setattr("vision_sc._utils._memory.available", lambda: 6e9)
    running = set()

    def work(item):
        running.add(item)
        time.sleep(0.02)
        count = len(running)
        running.remove(item)
        return count

    with _parallel.threads(16):
        assert max(_parallel.run(work, range(32), bytes_each=1e9)) <= 3
        assert max(_parallel.run(work, range(32))) > 3
