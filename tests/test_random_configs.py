import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mfsim
from tests.random_configs import interrupted, random_config
from tests.support import assert_identical


def test_objectives_are_true_and_a_resumed_run_has_the_same_bits(config_seed):
    tables, objective = random_config(config_seed)
    run = mfsim.run(tables)
    for solution, reported in zip(run.trials.solution, run.trials.objective, strict=True):
        if np.isnan(reported):  # the trial showed no valid answer
            continue
        true = objective(solution.astype(float if solution.dtype.kind == "f" else int))
        if run.problem == "queens":  # a solution does not show a row's further queens
            assert true == 0 or reported > 0
        else:
            assert reported == pytest.approx(true, rel=1e-9, abs=1e-12)
    interrupted(tables, meetings=1 + config_seed % 4)
    assert_identical(mfsim.run(tables, out="run.h5", resume=True), run)


def test_no_index_leaves_its_table_in_the_debug_mode():
    command = [sys.executable, "-m", "tests.random_configs", "2"]
    environment = os.environ | {"MFSIM_DEBUG": "1"}
    done = subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 2
