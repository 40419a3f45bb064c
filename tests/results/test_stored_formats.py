"""Files written by released versions. They must open whole for ever, so never regenerate them."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import mfsim
from mfsim import report
from tests.oracle import is_solved_board
from tests.results import first_noise

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.fixture
def noise_of_then(monkeypatch):
    monkeypatch.setattr("mfsim.engine.assembly.draws", first_noise.draws)


def assert_whole(run, group):
    for name in "trials", "trace", "network":
        assert getattr(run, name).keys() == group[name].keys()
        for key, dataset in group[name].items():
            stored = dataset[()].astype(str) if dataset.dtype.kind == "S" else dataset[()]
            np.testing.assert_array_equal(getattr(run, name)[key], stored)


def test_a_run_opens_whole():
    run = mfsim.load(FORMAT_1 / "run.h5")
    with h5py.File(FORMAT_1 / "run.h5") as file:
        assert_whole(run, file)
    assert (run.summary["trials"], run.modules, run.success_rate) == (4, 2, 1)
    assert run.config["exchange"]["t_com"] == 0.1
    assert is_solved_board(run.best_solution)


def test_a_sweep_opens_whole():
    sweep = mfsim.load(FORMAT_1 / "sweep.h5")
    assert sweep.table["exchange.t_com"].tolist() == [0.1, 5]
    assert sweep.table["success_rate"].tolist() == [1, 0]
    with h5py.File(FORMAT_1 / "sweep.h5") as file:
        for k in range(2):
            assert_whole(sweep[k], file[f"points/{k}"])


def test_an_unfinished_run_opens_and_resumes():
    shutil.copy(FORMAT_1 / "unfinished.h5", "run.h5")
    saved = mfsim.load("run.h5")
    assert saved.statuses == {"unfinished": 4}
    assert mfsim.run(saved.config, out="run.h5", resume=True).statuses == {"settled": 4}


def test_an_unfinished_sweep_resumes_with_the_values_that_it_was_started_with():
    shutil.copy(FORMAT_1 / "unfinished_sweep.h5", "sweep.h5")
    saved = mfsim.load("sweep.h5")
    assert saved.table["status"].tolist() == ["done", "missing", "missing", "missing"]
    with pytest.raises(mfsim.InputError, match="cannot resume"):
        mfsim.sweep(saved.config, {"run.seed": 1}, sweep=saved.axes, out="sweep.h5", resume=True)
    for _ in "resumed", "and again":
        sweep = mfsim.sweep(saved.config, sweep=saved.axes, out="sweep.h5", resume=True)
        assert sweep[0].seconds == saved[0].seconds
        assert [run.config["dynamics"]["beta"] for run in sweep] == saved.outline.automatic["dynamics.beta"]
        assert [run.config["exchange"]["t_com"] for run in sweep[1:]] == [2, 1, 2]  # in format 1, 0 meant one step


STARTED_WITH = {
    "half_ended": {
        "problem": {"kind": "queens", "n": 5},
        "exchange": {"t_com": 0.025, "delay": 2},
        "run": {"trials": 6, "t_max": 30, "stop": "solved"},
        "output": {"final_state": True, "neurons": [3]},
    },
    "mean_field": {  # whose modules did not take turns at T_com = 0
        "problem": {"kind": "maxcut", "n": 24, "degree": 3},
        "dynamics": {"kind": "meanfield"},
        "run": {"trials": 3, "t_max": 60, "stop": "never"},
    },
    "one_trial_avx2": {
        "problem": {"kind": "queens", "n": 5},
        "dynamics": {"kind": "hopfield"},
        "exchange": {"t_com": 0.1},
        "run": {"trials": 1, "t_max": 6, "stop": "never"},
    },
}


@pytest.mark.parametrize("name", STARTED_WITH)
def test_the_command_that_started_a_run_resumes_it_to_the_end_that_it_would_have_had(name, noise_of_then):
    shutil.copy(FORMAT_1 / "interrupted" / f"{name}.h5", "run.h5")
    expected = mfsim.load(FORMAT_1 / "uninterrupted" / f"{name}.h5")
    for _ in range(2):  # as a requeued job would
        run = mfsim.run(STARTED_WITH[name], out="run.h5", resume=True)
        assert run.statuses == expected.statuses
        assert run.config["dynamics"].items() >= expected.config["dynamics"].items()
        for group in "trials", "trace":
            for key in getattr(expected, group).keys() - {"status"}:
                np.testing.assert_allclose(run[f"{group}/{key}"], expected[f"{group}/{key}"], atol=1e-4, err_msg=key)


def test_in_an_old_run_a_t_com_below_one_sweep_is_one_sweep(noise_of_then):
    shutil.copy(FORMAT_1 / "interrupted" / "mean_field.h5", "run.h5")
    with h5py.File("run.h5", "r+") as file:  # the release ran 0.25 as it ran 0, and recorded what it was given
        config = json.loads(file.pop("config")[()])
        file["config"] = json.dumps(config | {"exchange": config["exchange"] | {"t_com": 0.25}})
    expected = mfsim.load(FORMAT_1 / "uninterrupted" / "mean_field.h5")
    for _ in range(2):
        run = mfsim.run(STARTED_WITH["mean_field"], {"exchange.t_com": 0.25}, out="run.h5", resume=True)
        assert (run.config["exchange"]["t_com"], run.exchanges) == (1, expected.exchanges)
        np.testing.assert_allclose(run.trace.energy, expected.trace.energy, atol=1e-4)


def test_an_old_run_still_refuses_a_changed_setting():
    shutil.copy(FORMAT_1 / "interrupted" / "mean_field.h5", "run.h5")
    with pytest.raises(mfsim.InputError, match=r"exchange\.delay was 0"):
        mfsim.run(STARTED_WITH["mean_field"], {"exchange.delay": 1}, out="run.h5", resume=True)


@pytest.mark.parametrize("name", ["run", "sweep"])
def test_it_can_be_drawn(name):
    figure = report.success if name == "sweep" else report.energy
    assert figure(mfsim.load(FORMAT_1 / f"{name}.h5")).has_data()
