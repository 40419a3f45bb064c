"""Processors of other vector widths, by compiling for them."""

import os
import subprocess

import pytest

import mfsim
from mfsim.lanes import instruction_set
from mfsim.transport import launch_command
from tests.support import assert_identical, command

pytestmark = [pytest.mark.alone, pytest.mark.skipif(instruction_set() not in ("avx", "avx512f"), reason="needs AVX2")]

# Half the width of this processor's vectors, as far as the engine knows.
NARROWER = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+avx,+fma,+sse2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4",
}
if instruction_set() == "avx":
    NARROWER = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+fma,+sse2"}
NOT_FUSED = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2"}

BOARD = {
    "problem.kind": "queens",
    "problem.n": 18,
    "modules.count": 2,
    "exchange.t_com": 0.2,
    "output.final_state": True,
}


def beside_this_processor(other, settings):
    line = command("run", "-o", "run.h5", settings={key: str(value).lower() for key, value in settings.items()})
    foreign = ["/usr/bin/env", *(f"{name}={value}" for name, value in other.items()), *line]
    subprocess.run([*launch_command(1, *line[1:]), ":", "-n", "1", *foreign], check=True, env=os.environ, timeout=200)
    return mfsim.load("run.h5")


@pytest.mark.parametrize("trials", [1, 40])
def test_ranks_of_two_widths_give_the_bits_of_one(trials):
    settings = BOARD | {"run.trials": trials, "run.t_max": 8, "dynamics.noise": 0.01}
    run = beside_this_processor(NARROWER, settings)
    assert len(run.provenance["instruction_set"].split(", ")) == 2
    assert_identical(run, mfsim.run(None, settings))


def test_without_fused_multiply_add_the_run_is_right_and_says_so():
    run = beside_this_processor(NOT_FUSED, BOARD)
    assert run.success_rate > 0.9
    assert "no fused multiply-add" in run.remarks[-1]
