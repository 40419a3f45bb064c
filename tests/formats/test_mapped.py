import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from mfsim.formats import read_matrix


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr("mfsim.formats.numpy_files.MAPPED_FROM", 0)


def stored(matrix):
    sparse.save_npz("w.npz", matrix, compressed=False)
    return read_matrix("w.npz")


@pytest.mark.parametrize("seed", range(4))
def test_a_mapped_matrix_acts_as_the_one_that_was_saved(seed, monkeypatch):
    monkeypatch.setattr("mfsim.formats.mapped.SLAB", 1 + 7 * seed)
    rng = np.random.default_rng(seed)
    plain = (rng.integers(-9, 9, (23, 23)) * (rng.random((23, 23)) < 0.1 * (1 + seed))).astype(np.float32)
    mapped, rows, x = stored(sparse.csr_array(plain)), rng.integers(-23, 23, 30), rng.integers(9, size=23)
    np.testing.assert_array_equal(mapped[rows].toarray(), plain[rows])
    assert mapped[rows[:0]].shape == (0, 23)
    np.testing.assert_array_equal(mapped @ x, plain @ x)
    np.testing.assert_array_equal(mapped.diagonal(), plain.diagonal())
    for axis in None, 0, 1:
        np.testing.assert_array_equal(mapped.sum(axis, dtype=float), plain.sum(axis))
    np.testing.assert_array_equal((abs(mapped) + mapped.T)[rows].toarray(), (abs(plain) + plain.T)[rows])


def test_reading_a_few_rows_copies_no_more_than_those():
    mapped = stored(sparse.csr_array(np.ones((1000, 1000))))
    tracemalloc.start()
    mapped[np.arange(10)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.data.nbytes / 10
