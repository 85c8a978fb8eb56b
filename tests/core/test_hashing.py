import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from vision_sc._core.hashing import row_hashes


@given(st.integers(0, 2**32))
def test_a_hash_follows_every_value_and_not_the_format(seed):
    rng = np.random.default_rng(seed)
    dense = rng.poisson(0.5, (20, 70)).astype(np.float32)
    hashes = row_hashes(dense)
    for form in (sparse.csr_matrix, sparse.csc_matrix, np.asfortranarray, np.int64):
        np.testing.assert_array_equal(row_hashes(form(dense)), hashes)
    row, other = rng.integers(20), dense.copy()
    other[row, rng.integers(70)] += 1e-3
    assert np.flatnonzero(row_hashes(other) != hashes).tolist() == [row]
    assert (row_hashes(np.roll(dense, 1, axis=1)) != hashes).all()
