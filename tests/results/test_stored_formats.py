"""Files written by released versions. They must open whole for ever, so never regenerate them."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import mfsim
from mfsim import report
from mfsim.config import Config
from mfsim.studies.first_sample import FirstSample
from mfsim.studies.prepare import prepare
from mfsim.transport import Group
from tests.oracle import is_solved_board
from tests.results.stored_runs import (
    BOARD_SWEEP,
    MISREAD,
    MISREAD_FILES,
    MISREAD_INPUT,
    QUIET_SWEEP,
    STARTED_WITH,
    SWEEP,
)
from tests.support import assert_identical

FORMAT_1, FORMAT_2 = FORMATS = [Path(__file__).parent / f"format_{number}" for number in (1, 2)]
INTERRUPTED = [
    (folder, name) for folder in FORMATS for name in STARTED_WITH if (folder / "interrupted" / f"{name}.h5").exists()
]
# Version 0.1.0 drew other random numbers, so its noisy runs go on with the same physics to other ends.
OTHER_NOISE = [(FORMAT_1, "mean_field"), (FORMAT_1, "tour")]


def label(value):
    return getattr(value, "name", value)


def copy_interrupted(folder, name):
    """With its parts or its spool."""
    for path in (folder / "interrupted").glob(f"{name}.h5*"):
        (shutil.copytree if path.is_dir() else shutil.copy)(path, path.name)
    return f"{name}.h5"


def assert_whole(run, group):
    for name in "trials", "trace", "network":
        assert getattr(run, name).keys() == group[name].keys()
        for key, dataset in group[name].items():
            stored = dataset[()].astype(str) if dataset.dtype.kind == "S" else dataset[()]
            np.testing.assert_array_equal(getattr(run, name)[key], stored)
    assert run.summary | {"output": None} == json.loads(group["summary"][()]) | {"output": None}


def assert_same_settings(run, expected):
    for section in "problem", "dynamics", "modules", "run":
        assert run.config[section].items() >= expected.config[section].items()


def assert_same_end(run, expected):
    assert run.statuses == expected.statuses
    for group in "trials", "trace":
        for key in getattr(expected, group).keys() - {"status"}:
            np.testing.assert_allclose(run[f"{group}/{key}"], expected[f"{group}/{key}"], atol=1e-4, err_msg=key)


@pytest.mark.parametrize("folder", FORMATS, ids=label)
def test_every_file_opens_whole(folder):
    for path in (*folder.glob("*.h5"), *folder.glob("*interrupted/*.h5")):
        result = mfsim.load(path)
        with h5py.File(path) as file:
            if file.attrs["kind"] == "run":
                assert_whole(result, file)
            for row, group in file.get("points", {}).items():
                assert_whole(result[int(row)], group)


@pytest.mark.parametrize("folder", FORMATS, ids=label)
def test_a_run_has_its_figures(folder):
    run = mfsim.load(folder / "run.h5")
    assert (run.summary["trials"], run.modules, run.success_rate) == (4, 2, 1)
    assert run.config["exchange"]["t_com"] == 0.1
    assert is_solved_board(run.best_solution)
    assert report.energy(run).has_data()


@pytest.mark.parametrize("folder", FORMATS, ids=label)
def test_a_sweep_has_its_figures(folder):
    sweep = mfsim.load(folder / "sweep.h5")
    assert sweep.table["exchange.t_com"].tolist() == [0.1, 5]
    assert sweep.table["success_rate"].tolist() == [1, 0]
    assert report.success(sweep).has_data()


def test_an_unfinished_run_resumes_from_its_own_config():
    shutil.copy(FORMAT_1 / "unfinished.h5", "run.h5")
    saved = mfsim.load("run.h5")
    assert saved.statuses == {"unfinished": 4}
    assert mfsim.run(saved.config, out="run.h5", resume=True).statuses == {"settled": 4}


@pytest.mark.parametrize(("folder", "name"), [case for case in INTERRUPTED if case not in OTHER_NOISE], ids=label)
def test_the_command_that_started_a_run_resumes_it_to_the_end_that_it_would_have_had(folder, name):
    path = copy_interrupted(folder, name)
    expected = mfsim.load(folder / "uninterrupted" / path)
    for _ in range(2):  # as a requeued job would
        run = mfsim.run(STARTED_WITH[name], out=path, resume=True)
        assert_same_settings(run, expected)
        assert_same_end(run, expected)
    assert list(Path().iterdir()) == [Path(path)]


@pytest.mark.parametrize(("folder", "name"), OTHER_NOISE, ids=label)
def test_a_noisy_run_of_the_first_release_resumes_with_its_settings(folder, name):
    """Its further trials show that it has the physics of a fresh run with the recorded values."""
    path = copy_interrupted(folder, name)
    expected = mfsim.load(folder / "uninterrupted" / path)
    run = mfsim.run(STARTED_WITH[name], {"run.trials": 8}, out=path, resume=True)
    assert run.complete
    assert run.config["dynamics"] == expected.config["dynamics"]
    assert run.exchanges == expected.exchanges
    np.testing.assert_allclose(run.trace.energy[0, :3], expected.trace.energy[0])
    fresh = mfsim.run(expected.config, {"run.trials": 8})
    np.testing.assert_array_equal(run.trace.energy[:, 3:], fresh.trace.energy[:, 3:])


@pytest.mark.parametrize("name", ["ignored_pm1", "bisection", "cim"])
def test_the_config_of_a_loaded_run_repeats_it(name):
    stored = mfsim.load(FORMAT_2 / "uninterrupted" / f"{name}.h5")
    assert_same_end(mfsim.run(stored.config), stored)


def test_a_recorded_pm1_that_meant_one_opens_as_one():
    assert mfsim.load(FORMAT_2 / "interrupted" / "ignored_pm1.h5").config["problem"]["distribution"] == 1


def test_a_run_can_go_on_from_a_stored_one():
    stored = mfsim.load(FORMAT_2 / "run.h5")
    run = mfsim.run(stored.config, {"run.initial": FORMAT_2 / "run.h5", "run.t_max": 1})
    np.testing.assert_array_equal(run.trials.solution, stored.trials.solution)


@pytest.mark.parametrize("folder", FORMATS, ids=label)
@pytest.mark.parametrize("change", [{"exchange.delay": 1}, {"exchange.t_com": 2}, {"dynamics.eta": 0.3}], ids=str)
def test_an_old_run_still_refuses_a_changed_setting(folder, change):
    path = copy_interrupted(folder, "mean_field")
    with pytest.raises(mfsim.InputError, match=f"{next(iter(change))} was"):
        mfsim.run(STARTED_WITH["mean_field"], change, out=path, resume=True)


def test_work_on_inputs_that_were_misread_is_not_mixed_with_new():
    for name, text in MISREAD_FILES.items():
        Path(name).write_text(text)
    with pytest.raises(mfsim.InputError, match=r"0\.2\.0 read these inputs in another way"):
        mfsim.run(MISREAD, out=copy_interrupted(FORMAT_2, "misread"), resume=True)
    with pytest.raises(mfsim.InputError, match=r"0\.2\.0 read these inputs in another way"):
        mfsim.run(MISREAD_INPUT, out=copy_interrupted(FORMAT_2, "misread_input"), resume=True)
    with pytest.raises(mfsim.InputError, match=r"0\.2\.0 read these inputs in another way"):
        mfsim.sweep(MISREAD, sweep={"run.seed": [0, 1]}, out=copy_interrupted(FORMAT_2, "misread_sweep"), resume=True)


def test_labels_that_may_have_been_misread_are_refused_in_a_run_without_traces():
    for name, text in MISREAD_FILES.items():
        Path(name).write_text(text)
    job = prepare(Config.parse(MISREAD), Group())
    with pytest.raises(mfsim.InputError, match="traced no trial"):
        FirstSample(np.empty(0), np.empty(0)).check_repeated_by(job, Group(), "0.2.0")


def test_an_unfinished_sweep_of_format_1_resumes_with_the_values_that_it_was_started_with():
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


def test_an_unfinished_sweep_of_format_2_resumes_to_the_end_that_it_would_have_had():
    """One point is in its file, one waits in its spool, one has a checkpoint there, and one has not begun."""
    path = copy_interrupted(FORMAT_2, "sweep")
    saved = mfsim.load(path)
    assert saved.table["status"].tolist() == ["done", "done", "missing", "missing"]
    for _ in "resumed", "and again":
        sweep = mfsim.sweep(SWEEP, out=path, resume=True)
        assert [run.seconds for run in sweep[:2]] == [run.seconds for run in saved[:2]]
        for run, expected in zip(sweep, mfsim.load(FORMAT_2 / "uninterrupted" / path), strict=True):
            assert_same_settings(run, expected)
            assert_same_end(run, expected)


def test_a_further_t_com_in_an_old_sweep_has_the_old_defaults():
    path = copy_interrupted(FORMAT_2, "sweep")
    sweep = mfsim.sweep(SWEEP, sweep={"exchange.t_com": [0.2, 1, 2]}, out=path, resume=True)
    assert_identical(sweep[2], mfsim.run(sweep[1].config, {"exchange.t_com": 2}))


def test_a_further_size_in_an_old_sweep_is_refused_where_the_defaults_have_changed():
    path = copy_interrupted(FORMAT_2, "board_sweep")
    with pytest.raises(mfsim.InputError, match="would have other defaults"):
        mfsim.sweep(BOARD_SWEEP, sweep={"problem.n": [5, 6]}, out=path, resume=True)


def test_a_further_size_in_an_old_sweep_has_the_old_meaning():
    path = copy_interrupted(FORMAT_2, "quiet_sweep")
    for _ in "grown", "and again":
        sweep = mfsim.sweep(QUIET_SWEEP, sweep={"problem.n": [12, 16]}, out=path, resume=True)
        assert [run.config["problem"]["distribution"] for run in sweep] == [1, 1]
