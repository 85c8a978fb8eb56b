"""Say how the results were made: as a paragraph for a paper, and as a table of parameters."""

from __future__ import annotations

import platform
from importlib.metadata import version

import pandas as pd

from ._chunks import Json, frame
from ._results import graph_label
from ._shared import Shared

#: What the table calls each step, by its name and kind.
_STEPS = {
    ("signatures", ""): "Scores",
    ("latent", ""): "Latent space",
    ("graphs", ""): "Neighbours",
    ("autocorr", "signatures"): "Test of signatures",
    ("modules", ""): "Modules",
    ("audit", ""): "Audit",
}


def paragraph(shared: Shared) -> str:
    """Return a sentence on each step that was run."""
    versions = ", ".join(f"{name} {version(name)}" for name in ("scanpy", "anndata", "numpy"))
    return (
        f"We analysed {shared.adata.n_obs:,} cells with vision_sc {version('vision_sc')}, which "
        f"builds on VISION (DeTomaso et al. 2019), using Python {platform.python_version()}, "
        f"{versions}."
    )


def parameters(shared: Shared) -> Json:
    rows = []
    for step, kind, key, name, value in shared.parameters().itertuples(index=False):
        if title := _STEPS.get((step, kind)):
            label = f"{title}: {graph_label(key).lower()}" if key else title
            rows.append((label, name, str(value)))
    return frame(pd.DataFrame(rows, columns=["step", "name", "value"]))
