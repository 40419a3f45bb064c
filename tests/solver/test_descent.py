import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mfsim.solver.descent import Landscape, descend, graft


def glass(seed, size=60):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.04), 1)
    return upper + upper.T, rng.normal(size=size) / 4, rng.choice(np.int8([-1, 1]), (size, 16))


def energy(weights, bias, spins):
    return -(spins * (weights @ spins)).sum(axis=0) / 2 - bias @ spins


@given(st.integers(0, 999))
def test_a_descent_ends_lower_where_no_flip_helps(seed):
    weights, bias, spins = glass(seed)
    ends = descend(Landscape.of(sparse.csr_array(weights), bias), spins, lambda: False)
    assert (energy(weights, bias, ends) < energy(weights, bias, spins)).all()
    assert (ends * (weights @ ends + bias[:, None]) >= 0).all()


@given(st.integers(0, 999))
def test_a_graft_is_better_than_both_its_parents(seed):
    weights, bias, spins = glass(seed)
    child = spins[:, 0].copy()
    graft(Landscape.of(sparse.csr_array(weights), bias), child, spins[:, 1])
    assert energy(weights, bias, child) < energy(weights, bias, spins[:, :2]).min()
