"""One vocabulary and one layering across the package."""

import inspect
import subprocess
import sys

import pytest

import vision_sc as vs

PUBLIC = [
    (f"{space}.{name}", getattr(getattr(vs, space), name))
    for space in ("pp", "tl", "pl", "get", "io", "datasets", "report", "metrics")
    for name in getattr(vs, space).__all__
]
FUNCTIONS = {name: item for name, item in PUBLIC if inspect.isfunction(item)}
RETURN_NEW = {"pp.micropool", "pp.unpool", "tl.focus"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signatures_follow_scanpy(name):
    parameters = inspect.signature(FUNCTIONS[name]).parameters
    assert sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters.values()) <= 3
    assert not {"seed", "random_state", "inplace", "save", "n_threads"} & set(parameters)
    assert FUNCTIONS[name].__doc__
    if name.startswith(("pp.", "tl.")) and name not in RETURN_NEW:
        assert {"copy", "n_jobs"} <= set(parameters)


def test_importing_loads_nothing_heavy():
    code = "import sys, vision_sc; print(*{'numba', 'anndata', 'matplotlib'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()


@pytest.mark.parametrize("value", [0, 2.5, "3"])
def test_counts_are_checked_alike(cells, library, value):
    for argument, call in {
        "min_genes": lambda **options: vs.tl.score(cells, library, **options),
        "n_comps": lambda **options: vs.pp.latent(cells, **options),
        "n_neighbors": lambda **options: vs.pp.neighbors(cells, **options),
        "cells_per_pool": lambda **options: vs.pp.micropool(cells, **options),
        "n_null": lambda **options: vs.tl.autocorr(cells, **options),
    }.items():
        with pytest.raises(vs.InputError, match=f"{argument}={value!r} must be a whole number"):
            call(**{argument: value})
