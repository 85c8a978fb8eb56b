"""Each scoring method, written slowly and plainly."""

import numpy as np
from oracle import standardise
from scipy import stats


def transformed(e, method, max_rank=None):
    e = np.asarray(e, np.float64)
    if method.startswith("znorm_rows"):
        e = standardise(e.T).T
    if method in ("vision", "ulm", "znorm_columns", "znorm_rows_then_columns"):
        return standardise(e)
    if method == "rank_norm_columns":
        return stats.rankdata(e, "min", axis=1).astype(float)
    if method == "ucell":
        return np.where(e == 0, 0, np.maximum(max_rank - stats.rankdata(-e, axis=1), 0))
    if method == "aucell":
        worth = np.maximum(max_rank - stats.rankdata(-e, "ordinal", axis=1), 0)
        return np.array(
            [[w[row == x].mean() for x in row] for row, w in zip(e, worth, strict=True)]
        )
    return e


def scores(e, w, method, max_rank=None):
    """Cells × sets, for sets × genes weights."""
    x, w = transformed(e, method, max_rank), np.asarray(w, np.float64)
    if method == "vision":
        return x @ w.T / np.sqrt((w**2).sum(axis=1))
    if method == "ulm":
        r = x @ standardise(w).T / (w.shape[1] - 1)
        return r * np.sqrt((w.shape[1] - 2) / (1 - r**2))
    if method in ("aucell", "ucell"):

        def half(members):
            best = [sum(max(max_rank - r, 0) for r in range(1, n + 1)) for n in members.sum(axis=1)]
            return x @ members.T / np.maximum(best, 1)

        difference = half(w > 0) - half(w < 0)
        return np.maximum(difference, 0) if method == "ucell" else difference
    return x @ w.T / np.abs(w).sum(axis=1)
