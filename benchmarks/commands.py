"""Whole processes: the import and the commands, with and without compiled kernels."""

import os
import subprocess
import sys
import tempfile

import workload


def measure(folder, n_cells):
    workload.compile_umap()
    with tempfile.TemporaryDirectory() as scratch:

        def python(*arguments, **environment):
            options = {"cwd": scratch, "env": os.environ | environment, "capture_output": True}
            command = [sys.executable, *arguments]
            return workload.seconds(subprocess.run, command, check=True, **options)

        analyze = "-m", "vision_sc", "analyze", folder / "cells.h5ad"
        analyze += "-s", folder / "signatures.gmt"
        yield "`vision-sc analyze`", python(*analyze)
        if n_cells <= 100_000:  # the rest does not depend on the data
            yield "The same, compiling the kernels", python(*analyze, NUMBA_CACHE_DIR=scratch)
            yield "`vision-sc demo`", python("-m", "vision_sc", "demo")
            yield "`vision-sc --help`", python("-m", "vision_sc", "--help")
            yield "`import vision_sc`", python("-c", "import vision_sc")
            yield (
                "The same, and first use of `tl.analyze`",
                python("-c", "import vision_sc; vision_sc.tl.analyze"),
            )
