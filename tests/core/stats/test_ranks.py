import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata

from vision_sc._core.stats.ranks import as_rankable, rank_rows


def centred(values):
    return rankdata(values, axis=1) - (values.shape[1] + 1) / 2


@given(
    arrays(
        np.float32,
        st.tuples(st.just(2), st.integers(1, 300)),
        elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
    )
)
def test_any_floats_rank_as_scipy_does(values):
    np.testing.assert_array_equal(rank_rows(values.copy()), centred(values))


def awkward_rows(n):
    rng = np.random.default_rng(0)
    rows = [
        rng.normal(size=n),
        rng.standard_cauchy(n) ** 3,
        rng.poisson(0.2, n),
        np.where(rng.random(n) < 0.9, rng.normal(0, 1e-5, n), rng.exponential(50, n)),
        2.0 ** rng.integers(-100, 100, n),
        rng.choice([0.0, -0.0, 1.0], n),
        np.zeros(n),
    ]
    return np.array(rows, np.float32)


def test_outliers_and_ties_rank_exactly():
    values = awkward_rows(40_000)
    np.testing.assert_array_equal(rank_rows(values.copy()), centred(values))


@pytest.mark.parametrize("slack", [2, 40])
def test_slack_bounds_the_error(slack):
    values = awkward_rows(40_000)
    assert np.abs(rank_rows(values.copy(), slack=slack) - centred(values)).max() <= slack / 2


def test_float64_values_keep_their_order():
    values = 1e12 + np.array([3.0, 1.0, 2.0, 1.0])
    assert rank_rows(as_rankable(values)[None]).tolist() == [[1.5, -1, 0.5, -1]]
