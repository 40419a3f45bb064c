import unittest
from datetime import timedelta

import dimod
import dimod.testing
import numpy as np
import pytest

from mfsim import InputError
from mfsim.sampler import MfsimSampler
from mfsim.solver.annealer import TILE
from tests.penalties import choose


@dimod.testing.load_sampler_bqm_tests(MfsimSampler)
class TestDimodsContract(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(MfsimSampler())


def random_model(size, couplings, vartype="SPIN", seed=0):
    normal = np.random.default_rng(seed).standard_normal
    return dimod.generators.gnm_random_bqm(size, couplings, vartype, random_state=seed, bias_generator=normal)


def test_one_read_nearly_always_agrees_with_the_exact_solver():
    """About one in 500 misses."""
    rng, gaps = np.random.default_rng(0), []
    for seed in range(200):
        bqm = random_model(int(rng.integers(1, 13)), int(rng.integers(67)), ["SPIN", "BINARY"][seed % 2], seed)
        gaps.append(MfsimSampler().sample(bqm, seed=seed).first.energy - dimod.ExactSolver().sample(bqm).first.energy)
    assert min(gaps) > -1e-9 and np.count_nonzero(np.greater(gaps, 1e-9)) <= 2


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


def test_num_sweeps_is_the_length_of_a_trial():
    def sample(**length):
        return MfsimSampler().sample(random_model(200, 600), num_reads=64, seed=0, **length)

    assert sample(num_sweeps=3) == sample(num_steps=3)
    assert sample(num_sweeps=300).record.energy.mean() < sample(num_sweeps=3).record.energy.mean()


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_no_read_ends_above_its_initial_state(vartype):
    bqm = random_model(300, 900, vartype).relabel_variables({k: f"v{7 * k % 300}" for k in range(300)})
    good = MfsimSampler().sample(bqm, num_reads=20, seed=0)
    shuffled = [dict(sorted(state.items())) for state in good.samples(sorted_by=None)]
    again = MfsimSampler().sample(bqm, initial_states=shuffled, num_sweeps=1, seed=1)
    assert (bqm.energies(again) <= good.record.energy + 1e-9).all()
    unmoved = MfsimSampler().sample(bqm, initial_states=shuffled, num_sweeps=0)
    assert list(unmoved.samples(sorted_by=None)) == shuffled
    tiled = MfsimSampler().sample(bqm, 45, 1, initial_states=good.truncate(1), initial_states_generator="tile")
    assert len(tiled) == 45 and tiled.record.energy.max() <= good.first.energy + 1e-9
    with pytest.raises(ValueError, match="insufficient"):
        MfsimSampler().sample(bqm, num_reads=21, initial_states=good, initial_states_generator="none")


def test_a_time_limit_ends_the_reads_and_the_best_are_kept():
    bqm, sampler, turns = random_model(100, 300), MfsimSampler(), iter([False, False, True])
    assert 1 <= len(sampler.sample(bqm, num_reads=10**9, time_limit=timedelta(microseconds=1))) <= 16
    assert len(sampler.sample(bqm, num_reads=40, time_limit=1000)) == 40
    few = sampler.sample(bqm, None, 2, 0, time_limit=1000, max_num_samples=3, interrupt_function=turns.__next__)
    every = sampler.sample(bqm, 4 * TILE, 2, 0, time_limit=1000)
    np.testing.assert_array_equal(np.sort(few.record.energy), np.sort(every.record.energy)[:3])


def test_reads_move_along_a_penalty():
    model = choose(np.random.default_rng(0))
    matrix, offset = model.qubo(10**5)
    samples = MfsimSampler().sample(dimod.BQM(matrix, "BINARY"), num_reads=3, seed=0)
    assert (samples.record.energy + offset == model.optimum()).all()


def test_bad_parameters():
    with pytest.raises(InputError, match="num_reads"):
        MfsimSampler().sample_ising({0: 1}, {}, num_reads=0)
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="num_raeds"):
        MfsimSampler().sample_ising({0: 1}, {}, num_raeds=3)
