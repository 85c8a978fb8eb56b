"""Limits and settings that belong to the machine or to the process."""

import os
import subprocess
import sys

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from vision_sc import TooLargeError
from vision_sc._utils import _memory, _parallel

CGROUPS = {
    "Docker": {
        "cgroup": "0::/",
        "memory.max": "9000",
        "memory.current": "7000",
        "memory.stat": "anon 6000\nactive_file 300\ninactive_file 700",
    },
    "Slurm": {
        "cgroup": "0::/job/step",
        "job/step/memory.max": "max",
        "job/memory.max": "9000",
        "job/memory.current": "6000",
    },
    "version 1": {
        "cgroup": "5:cpu,cpuacct:/\n4:memory:/job/step",
        "memory/job/step/memory.limit_in_bytes": "9223372036854771712",
        "memory/job/memory.limit_in_bytes": "9000",
        "memory/job/memory.usage_in_bytes": "7000",
        "memory/job/memory.stat": "inactive_file 1\ntotal_inactive_file 1000",
    },
}


@pytest.mark.parametrize("files", CGROUPS.values(), ids=CGROUPS)
def test_a_cgroup_limits_the_free_memory(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(_memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(_memory, "_CGROUPS", tmp_path)
    assert _memory.available() == 3000
    with pytest.raises(TooLargeError):
        _memory.require(3001, "It", "")


def test_passes_that_overlap_give_blas_its_threads_back():
    def n_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    _parallel.each(abs, [0])
    with threadpool_limits(2, "blas"):
        first, second = (_parallel.run(abs, [1, 2]) for _ in range(2))
        assert (next(first), next(second), list(first)) == (1, 1, [2])
        assert 1 in n_threads()
        assert list(second) == [2]
        assert n_threads() == {2}


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    """Files stand where numba would make its folders, which stops the superuser too."""
    package = tmp_path / "package"
    (package / "_utils").mkdir(parents=True)
    for name in "_jit.py", "_files.py", "_errors.py":
        with open(_memory.__file__.replace("_memory.py", name), "rb") as source:  # noqa: PTH123
            (package / "_utils" / name).write_bytes(source.read())
    (package / "_utils/twice.py").write_text(
        "from ._jit import kernel\n@kernel\ndef twice(x):\n    return 2 * x\nprint(twice(21))"
    )
    for blocked in package / "_utils/__pycache__", tmp_path / "home":
        blocked.touch()
    env = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    env |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    command = [sys.executable, "-m", "package._utils.twice"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("42\n", "")
