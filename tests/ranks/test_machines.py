"""Run under mpiexec: every dynamics, and the flaws and inputs of a machine, give the same bits on any rank count."""

import pytest

import mfsim
from mfsim.transport import Group
from tests.contract import KINDS, settings_of
from tests.support import assert_identical

pytestmark = pytest.mark.mpi(min_size=2)


def assert_as_alone(settings, changes):
    assert_identical(mfsim.run(settings, changes), mfsim.run(settings, changes, comm=Group()))


@pytest.mark.parametrize("kind", KINDS)
def test_a_flawed_and_driven_machine(kind):
    changes = {
        "dynamics.noise": {"mean": 0.1, "spread": 0.3},
        "device": {"weight_bits": 4, "weight_spread": 0.1, "bias_spread": 0.1},
    }
    assert_as_alone(settings_of(kind), changes)


def test_sums_of_several_outputs():
    assert_as_alone(
        settings_of("kuramoto") | {"problem": {"kind": "queens", "n": 5}}, {"dynamics.noise": 0, "run.input": None}
    )
