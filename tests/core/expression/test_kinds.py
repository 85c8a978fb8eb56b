"""Real counts, after the recipes that people apply to them."""

import anndata as ad
import numpy as np
import pytest
from scipy import sparse

from vision_sc._core.expression.kinds import kind_of


def normalised(x, total=None):
    depth = x.sum(axis=1, keepdims=True)
    return x * ((total or np.median(depth)) / depth)


def logged(x, total=None):
    return np.log1p(normalised(x, total))


def scaled(x, most=np.inf):
    return np.minimum(x / x.std(axis=0), most)


def less_ambient(x):
    """As SoupX corrects counts."""
    return np.maximum(x - 0.1 * x.sum(axis=1, keepdims=True) * x.sum(axis=0) / x.sum(), 0)


def decontaminated(x):
    """As decontX corrects counts."""
    return x * np.random.default_rng(0).beta(4, 1, x.shape)


def per_length(x):
    return x / np.random.default_rng(0).lognormal(0, 0.7, x.shape[1])


def denoised(x):
    """Dense rows that sum to 1, as scVI gives."""
    logs = logged(x)
    nearest = np.argsort(-np.corrcoef(logs - logs.mean(axis=0)), axis=1)[:, :10]
    return normalised(normalised(x, 1)[nearest].mean(axis=1) + 1e-7, 1)


def under_25(x):
    return x[:, x.max(axis=0) < 24]


def variable(x):
    return x[:, np.argsort(-x.var(axis=0) / (x.mean(axis=0) + 0.02))[:500]]


RECIPES = {
    "counts": lambda x: [x, under_25(x), less_ambient(x), under_25(decontaminated(x))],
    "unlogged": lambda x: [
        normalised(x),
        under_25(normalised(x)),
        variable(normalised(x, 1e4)),
        normalised(per_length(x), 1e6),
        denoised(x) * 1e4,
    ],
    "fractions": lambda x: [normalised(x, 1), logged(x, 1), denoised(x), variable(denoised(x))],
    "log": lambda x: [
        logged(x),
        logged(x)[:12],
        np.log1p(x),
        variable(logged(x, 1e4)),
        logged(x, 1e6) / np.log(2),
        logged(x) / np.log(10),
        logged(x).round(2),
        logged(x, 1e4).astype(np.float16),
        logged(per_length(x), 1e6) / np.log(2),
        variable(logged(less_ambient(x))),
        logged(decontaminated(x)).round(2),
        np.log1p(denoised(x) * 1e4),
    ],
    "scaled": lambda x: [
        logged(x) - logged(x).mean(axis=0),
        scaled(logged(x)),
        scaled(variable(logged(x, 1e4)), 10),
        scaled(logged(x), 10)[:80],
        logged(x) / logged(x).max(axis=0),
    ],
    "mixed": lambda x: [np.r_[x[:50], logged(x)[50:]], np.r_[normalised(x)[:50], logged(x)[50:]]],
}


@pytest.fixture(scope="module", params=["kang2018", "paul2015", "citeseq_pbmc"])
def counts(request, shared):
    matrix = ad.read_h5ad(shared / f"data/{request.param}.h5ad").X[::4][:300]
    genes = np.flatnonzero(matrix.getnnz(axis=0))
    return matrix[:, genes[:: len(genes) // 2000]].toarray().astype(np.float64)


@pytest.mark.parametrize("kind", RECIPES)
def test_recipes(counts, kind):
    found = [kind_of(sparse.csr_matrix(x.astype(np.float32))) for x in RECIPES[kind](counts)]
    assert found == [kind] * len(found)


def test_what_the_values_leave_open_is_not_guessed():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(-3, 0.8, (300, 1)), (300, 1000))
    sample = sparse.csr_matrix(decontaminated(counts))
    assert kind_of(sample) == "unclear"
    assert kind_of(sample, log_recorded=True) == "log"
