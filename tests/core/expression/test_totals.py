"""The parts of a pass add up to the plain sums, however they are grouped."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vision_sc._core.expression.blocks import from_dense
from vision_sc._core.expression.totals import by_row, total
from vision_sc._utils._parallel import spans


@given(st.integers(1, 60), st.integers(1, 200), st.integers(1, 4), st.integers(0, 99))
def test_in_one_run_or_in_a_tree(n_rows, size, fan_in, seed):
    rng = np.random.default_rng(seed)
    x = rng.poisson(0.7, (200, 9)).astype(np.float32)
    rows, weights = rng.integers(-1, n_rows, size=200), rng.integers(1, 4, size=200).astype(float)
    parts = [
        (by_row(from_dense(x[s]), rows[s], (n_rows, 9), weights=weights[s]), x[s].sum(0), [s], 1)
        for s in spans(200, size)
    ]
    in_a_tree = total(total(parts[some]) for some in spans(len(parts), fan_in))
    for table, sums, listed, count in in_a_tree, total(parts):  # the first left the parts alone
        np.testing.assert_array_equal(table, (rows == np.arange(n_rows)[:, None]) * weights @ x)
        np.testing.assert_array_equal(sums, x.sum(axis=0))
        assert listed == spans(200, size) and count == len(parts)
