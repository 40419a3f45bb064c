import unittest

import dimod
import dimod.testing
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfsim import InputError
from mfsim.sampler import MfsimSampler


@dimod.testing.load_sampler_bqm_tests(MfsimSampler)
class TestDimodsContract(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(MfsimSampler())


def random_model(size, couplings, vartype="SPIN", seed=0):
    normal = np.random.default_rng(seed).standard_normal
    return dimod.generators.gnm_random_bqm(size, couplings, vartype, random_state=seed, bias_generator=normal)


@given(st.integers(1, 12), st.integers(0, 66), st.sampled_from(["SPIN", "BINARY"]), st.integers(0, 999))
def test_one_read_agrees_with_the_exact_solver(size, couplings, vartype, seed):
    bqm = random_model(size, couplings, vartype, seed)
    expected = dimod.ExactSolver().sample(bqm).first.energy
    assert MfsimSampler().sample(bqm, seed=seed).first.energy == pytest.approx(expected)


@pytest.mark.parametrize("reads", [1, 17, 1500])
def test_each_read_is_a_sample_with_its_own_energy(reads):
    bqm = random_model(100, 300).relabel_variables({k: f"v{7 * k % 100}" for k in range(100)})
    samples = MfsimSampler().sample(bqm, num_reads=reads, num_steps=2, seed=0)
    assert len(samples) == reads
    assert len(samples.aggregate()) >= min(reads, 3)
    np.testing.assert_allclose(samples.record.energy, bqm.energies(samples))


def test_a_seed_fixes_the_samples_and_one_is_drawn_without_it():
    def sample(seed):
        return MfsimSampler().sample(random_model(200, 600), num_reads=3, num_steps=5, seed=seed)

    drawn = sample(None)
    assert sample(0) == sample(np.int64(0)) != sample(1)
    assert sample(drawn.info["seed"]) == drawn != sample(None)


def test_a_coupling_given_both_ways_adds_up():
    assert MfsimSampler().sample_ising({}, {("a", "b"): 1, ("b", "a"): 2}).first.energy == -3


def test_bad_parameters():
    with pytest.raises(InputError, match="num_reads"):
        MfsimSampler().sample_ising({0: 1}, {}, num_reads=0)
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="num_raeds"):
        MfsimSampler().sample_ising({0: 1}, {}, num_raeds=3)
