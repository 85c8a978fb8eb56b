"""Tests of meta-data: calibrated with no effect, and far below any floor with one."""

import numpy as np
import oracle
import pytest
from scipy import sparse, stats

from vision_sc._core.graph.cell_graph import CellGraph
from vision_sc._core.stats import labels
from vision_sc._core.stats.groups import Groups
from vision_sc._core.stats.metadata import neighbours_agree

N = 400
POINTS = np.random.default_rng(0).normal(size=(N, 5))
ONE = np.zeros(N, int)
MAKERS = {
    "two": lambda rng: rng.integers(2, size=N),
    "rare": lambda rng: (rng.random(N) < 0.03).astype(int),
    "clonotypes": lambda rng: rng.zipf(1.4, N) % 150,
    "counts": lambda rng: rng.poisson(0.1, N).astype(float),
}


@pytest.fixture(scope="module")
def agree():
    weights = sparse.csr_matrix(oracle.weights(POINTS, 15), dtype=np.float32)
    return lambda columns, strata=ONE: neighbours_agree(
        columns, CellGraph.of(weights, None, strata)
    )


@pytest.mark.parametrize("kind", MAKERS)
def test_random_columns_pass_at_the_stated_rate(agree, kind):
    rng = np.random.default_rng(1)
    z, p = agree([MAKERS[kind](rng) for _ in range(1200)])
    assert z.std() == pytest.approx(1, abs=0.1)
    assert 0.03 < (p < 0.05).mean() < 0.07
    assert (p < 0.001).mean() < 0.003


def test_a_column_is_the_same_as_numbers_and_as_labels(agree):
    side = POINTS[:, 0] + np.random.default_rng(0).normal(size=N) > 0
    missing = np.arange(N) % 9 == 0
    z, p = agree([np.where(missing, -1, side), np.where(missing, np.nan, side)])
    assert z[0] == pytest.approx(z[1])
    assert p[0] == pytest.approx(p[1])
    assert p[0] < 1e-10


def test_cells_are_permuted_within_strata(agree):
    rng, side = np.random.default_rng(0), (POINTS[:, 0] > 0).astype(int)
    columns = [(rng.random(N) < 0.2 + 0.6 * side).astype(kind) for kind in [int, float] * 300]
    assert agree(columns)[1].max() < 1e-3
    assert 0.02 < (agree(columns, side)[1] < 0.05).mean() < 0.08
    assert np.isnan(agree([side], side)).all()


@pytest.mark.parametrize("kind", ["two", "clonotypes"])
def test_groups_differ_in_random_labels_at_the_stated_rate(kind):
    rng = np.random.default_rng(0)
    groups = Groups(np.repeat(np.arange(5, dtype=np.int32), [12, 25, 40, 100, 223]), 5)
    columns = np.array([MAKERS[kind](rng) for _ in range(2000)], np.int32)
    columns[0, :12] = 1 if kind == "two" else 149
    cramers_v, p = labels.differential(groups, columns, columns.max(axis=1) + 1, paper=False)
    assert p[0, 0] < 0.005
    assert 0.03 < (p < 0.05).mean() < 0.07
    assert (p < 0.001).mean() < 0.002
    table = stats.contingency.crosstab(groups.codes == 2, columns[-1]).count
    assert cramers_v[2, -1] == pytest.approx(stats.contingency.association(table))
