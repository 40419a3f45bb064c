import os
import subprocess
import sys

import pytest

import mfsim
from mfsim.studies.timing import steps
from mfsim.studies.timing.steps import Lap, undisturbed_laps


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(steps, "_PAUSES", (0, 0))


@pytest.mark.parametrize(
    ("seconds", "kept", "unused"),
    [
        ([1, 2, 3, 4], [1, 2, 3], 1),
        ([1, 35, 2, 36, 3, 4], [1, 2, 3], 1),
        ([35, 1, 36, 2, 37, 38, 3], [1, 2], 1),
        ([39, 1, 38, 37, 36, 35, 40, 2], [1, 35, 36], 1),
    ],
)
def test_disturbed_laps_are_run_again_but_not_for_ever(seconds, kept, unused):
    laps = iter(Lap(total, 0, 0, 1, disturbed=total > 30) for total in seconds)
    assert [lap.total for lap in undisturbed_laps(lambda: next(laps), 3)] == kept
    assert len(list(laps)) == unused


@pytest.mark.alone
def test_a_point_that_shares_its_core_with_other_programs_is_marked():
    cores = os.sched_getaffinity(0)
    config = {"problem": {"kind": "queens", "n": 6}, "run": {"trials": 40, "t_max": 12, "stop": "never"}}
    mfsim.run(config)
    os.sched_setaffinity(0, {min(cores)})
    others = [subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) for _ in range(2)]
    try:
        sweep = mfsim.sweep(config, sweep={"ranks": [1], "timing.repeats": 3})
    finally:
        os.sched_setaffinity(0, cores)
        for other in others:
            other.kill()
            other.wait()
    assert sweep.table["timing"].tolist() == ["disturbed"]
